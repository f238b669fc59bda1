"""A centre's routine: a run waits for its instrument, tells of its stages, lists its files for a
LIMS, and is cleaned and topped up."""

import csv
import shutil
import time

import pysam
import pytest

from seal_py.cli import progress as cli_progress
from seal_py.core.errors import InputError, UsageError
from seal_py.core.options import JobOptions
from seal_py.core.progress import Progress
from seal_py.genome.reference_folder import fasta_of
from seal_py.pipeline.reference import build_reference
from seal_py.simulate import Flowcell, Genome, Variants, write_flowcell
from seal_py.workflow import launch, waiting
from seal_py.workflow.launch import run_workflow
from seal_py.workflow.waiting import QUIET_SECONDS, seconds_to_wait
from tests.script.jobs import write
from tests.workflow.checksums import check_sums
from tests.workflow.reads import reads_in_alignments, reads_in_fastq
from tests.workflow.runs import sequence, write_sheet
from tests.workflow.unprivileged import output_of, unprivileged_user
from tests.workflow.warm import seal

CALLS = "Data/Intensities/BaseCalls/L001/C1.1"


@pytest.mark.parametrize(
    ("files", "at_once", "when_quiet"),
    [
        (["a.cbcl"], False, False),
        (["a.cbcl", "RTAComplete.txt"], False, False),
        (["a.cbcl", "RTAComplete.txt", "CopyComplete.txt"], True, True),
        (["CopyComplete.txt"], False, False),
        (["CopyComplete.txt", "a.cbcl"], False, True),
        (["a.bcl"], False, False),
        (["a.bcl", "RTAComplete.txt"], False, True),
    ],
)
def test_a_run_is_ready_by_the_order_of_its_files(
    tmp_path, monkeypatch, files, at_once, when_quiet
):
    for name in files:
        write(tmp_path / (name if "Complete" in name else f"{CALLS}/{name}"), "")
        time.sleep(0.02)  # Longer than a tick of the file system's clock.
    assert (seconds_to_wait(str(tmp_path)) == 0) == at_once
    later = time.time() + QUIET_SECONDS
    monkeypatch.setattr(time, "time", lambda: later)
    assert (seconds_to_wait(str(tmp_path)) == 0) == when_quiet


def test_a_slip_is_refused_before_any_waiting(tmp_path):
    with pytest.raises(InputError, match=r"slip\.fa does not exist"):
        run_workflow(tmp_path, tmp_path / "out", reference=tmp_path / "slip.fa", wait=True)
    with pytest.raises(UsageError, match="--wait is for run folders"):
        run_workflow(tmp_path / "slip", tmp_path / "out", wait=True)


def test_a_jobs_share_of_its_stage_is_reported_and_shown(monkeypatch, capsys):
    monkeypatch.setattr(cli_progress, "REPORT_INTERVAL", 0)
    job, shown = cli_progress.ReportingLog((reports := []).append), cli_progress.Log()
    job.start("align")
    job.advance(3, 0.42, {})
    assert reports == ["align", "align 42%"]
    shown.start("workflow")
    shown.detail("a: align 42%")
    shown.advance(0, None, {"samples_finished": 0})
    shown.finish()
    assert "workflow: 0 samples finished; a: align 42% in" in capsys.readouterr().err


def test_a_run_waits_for_its_last_cycle_shows_stages_and_lists_files(tmp_path, monkeypatch):
    sequence(tmp_path, "run", ("a",))
    folder, out, details = tmp_path / "run", tmp_path / "out", set()
    build_reference(tmp_path / "ref.fa", tmp_path / "genome", options=JobOptions(threads=1))
    (tmp_path / "ref.fa").unlink()
    late = next(folder.glob("Data/Intensities/BaseCalls/L001/C9.1"))
    late.rename(tmp_path / "late")

    class Instrument(Progress):
        detail = staticmethod(details.add)

        def note(self, message):
            if message.startswith("Waiting"):
                (tmp_path / "late").rename(late)
                (folder / "CopyComplete.txt").touch()

    monkeypatch.setattr(waiting, "POLL_SECONDS", 0.01)
    monkeypatch.setattr(launch, "POLL_SECONDS", 0.03)
    options = JobOptions(threads=1, progress=Instrument())
    run_workflow(
        folder, out, reference=tmp_path / "genome", call="joint", wait=True, options=options
    )
    # Without its file of progress, a job is shown by its rule's name.
    stages = {text.split()[1] for text in details if text.startswith("a: ")}
    assert stages - {"index", "demux", "seqal"}
    assert not list(out.glob(".seal/progress/*/*"))
    with (out / "qc/samples.csv").open() as table:
        [row] = csv.DictReader(table)
    files = [row[key] for key in ("alignments", "variants", "joint_variants")]
    assert files == ["bam/a.bam", "vcf/a.g.vcf.gz", "vcf/joint.vcf.gz"]
    reads = sorted(str(path.relative_to(out)) for path in out.glob("fastq/**/a_S1_*"))
    assert row["fastq"].split(";") == reads != []


def sequence_one_person(centre, runs):
    """Flowcells of one sample, whose variants are known sites."""
    genome = Genome.random((30_000,))
    variants = Variants.random(genome)
    genome.write(centre / "ref.fa")
    variants.write_vcf(centre / "sites.vcf")
    for seed, name in enumerate(runs):
        flowcell = Flowcell(("a",), tiles=1, clusters=1500, id=name.upper(), seed=seed)
        indexes = write_flowcell(centre / name, variants.donor(), flowcell).indexes
        write_sheet(centre / name, [["a", *indexes[0], "P"]])


def calls_in(results):
    with pysam.VariantFile(results / "vcf/a.vcf.gz") as calls:
        return list(map(str, calls))


def test_a_user_without_root_goes_from_a_shared_reference_to_a_cleaned_top_up():
    with unprivileged_user() as user:
        centre, results, genome = user.folder, user.home / "results", user.folder / "genome"
        sequence_one_person(centre, ["first", "second"])
        seal("reference", "ref.fa", "--known-sites", "sites.vcf", "-o", genome, "-t1", cwd=centre)
        for path in (genome, *genome.rglob("*")):
            path.chmod(path.stat().st_mode & ~0o222)
        flags = ["-r", genome, "--format", "cram", "--keep-qualities", "--call", "vcf", "-t2"]
        seal("run", "first", "second", *flags, "-o", "fresh", cwd=centre)
        for name in ("ref.fa", "sites.vcf"):
            (centre / name).unlink()
        rights = "import os, sys; print(os.geteuid() == 0, os.access(sys.argv[1], os.W_OK))"
        assert output_of(user.start("-c", rights, genome)) == "False False\n"

        command = ["-m", "seal_py", "run", centre / "first", *flags, "-o", results, "--wait"]
        with user.start(*command) as run:
            try:
                assert "Waiting" in run.stderr.readline()
                assert not results.exists()
            finally:
                (centre / "first/CopyComplete.txt").touch()
            output_of(run)
        first_calls = calls_in(results)

        assert "projects/P/fastq/a_S1_L001_R1_001" in user.seal("clean", results, "--yes")
        assert not list(results.rglob("a_*.fastq.gz"))
        check_sums(results)
        shutil.rmtree(centre / "first")

        user.seal("run", centre / "second", *flags, "-o", results)
        assert calls_in(results) == calls_in(centre / "fresh") != first_calls
        user.seal("clean", results, "--yes")
        assert not list(results.rglob("a_*.fastq.gz"))
        check_sums(results)
        [only_copy] = results.glob("only-copies/*.cram")
        assert only_copy.samefile(results / "projects/P/bam/a.cram")
        fastq = centre.glob("fresh/fastq*/P/a_*.fastq.gz")
        assert reads_in_alignments(only_copy, fasta_of(genome)) == reads_in_fastq(fastq)
