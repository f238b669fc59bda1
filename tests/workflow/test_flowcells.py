"""What happens to a run folder in a lab: a wrong sheet, a top-up, a failed pool."""

import shutil
from collections import Counter, namedtuple

import pytest

from seal_py.core.errors import InputError, SealError
from seal_py.tools.demux.barcodes import reverse_complement
from seal_py.workflow.checks import check_inputs
from seal_py.workflow.config import load_config
from seal_py.workflow.jobs import Demux
from seal_py.workflow.planning import make_plan
from tests.support import run, shared
from tests.workflow.runs import (
    ODD,
    modified,
    names_in,
    names_of,
    read_groups,
    records,
    sequence,
    verdicts,
    write_reference,
    write_sheet,
)
from tests.workflow.warm import seal

SAMPLES = ("007", "a.b_S1_c", "third")


@pytest.fixture
def lab(tmp_path):
    return tmp_path / ODD


def edit_sheet(run_folder, *changes):
    sheet = run_folder / "SampleSheet.csv"
    text = sheet.read_text()
    for old, new in changes:
        assert old in text
        text = text.replace(old, new)
    sheet.write_text(text)


def test_a_corrected_sheet_and_a_top_up_redo_only_the_samples_that_they_touch(lab):
    first = sequence(lab, "first", SAMPLES, lanes=2)
    second = sequence(lab, "second", samples=("007",), seed=1)
    common, out = ["-r", "ref.fa", "-o", "out"], lab / "out"
    edit_sheet(lab / "first", ("third", "wrong"))
    seal("run", "first", *common, cwd=lab)
    before = modified(out)
    for sample in SAMPLES[:2]:
        groups = [(g["ID"], g["SM"], g["LB"]) for g in read_groups(out / f"bam/{sample}.bam")]
        assert groups == [(f"FIRST.{lane}.{sample}", sample, sample) for lane in (1, 2)]

    edit_sheet(lab / "first", ("wrong", "third"))
    assert "superseded" in seal("run", "first", *common, cwd=lab).stderr
    assert names_in(out / "bam/third.bam") == names_of(first, "third")
    assert modified(out)["bam/007.bam"] == before["bam/007.bam"]
    assert not list(out.glob("[bfq]*/wrong*"))
    assert [path.name for path in out.glob("superseded/*/*.bam")] == ["wrong.bam"]
    assert not list(out.glob("superseded/*/fastq"))

    before = modified(out)
    assert "To add to them, give" in seal("run", "second", *common, cwd=lab, status=1).stderr
    assert modified(out) == before

    seal("run", "second", "first", *common, cwd=lab)
    assert names_in(out / "bam/007.bam") == names_of(first, "007") | names_of(second, "007")
    groups = {(group["ID"], group["LB"]) for group in read_groups(out / "bam/007.bam")}
    assert groups == {(f"{unit}.007", "007") for unit in ("FIRST.1", "FIRST.2", "SECOND.1")}
    for kept in ("bam/third.bam", "bam/a.b_S1_c.bam", "fastq/checksums.md5"):
        assert modified(out)[kept] == before[kept]
    run("md5sum", "--check", "checksums.md5", cwd=out)


def test_a_forgotten_row_changes_neither_the_other_samples_fastq_nor_their_bams(lab):
    truth = sequence(lab, "first", samples=("a", "late"), clusters=15_000)
    command, out = ["run", "first", "-r", "ref.fa", "-o", "out", "--memory", "64M"], lab / "out"
    edit_sheet(lab / "first", ("late,", "#late,"))
    seal(*command, cwd=lab)
    fastq = out / "fastq/a_S1_L001_R1_001.fastq.gz"
    written, compressed = modified(out)["bam/a.bam"], fastq.read_bytes()
    edit_sheet(lab / "first", ("#late,", "late,"))
    seal(*command, cwd=lab)
    assert fastq.read_bytes() == compressed
    assert modified(out)["bam/a.bam"] == written
    assert names_in(out / "bam/late.bam") == names_of(truth, "late")
    run("md5sum", "--check", "checksums.md5", cwd=out)


def test_swapped_barcodes_set_their_bams_aside_but_renumbered_rows_do_not(lab):
    truth = sequence(lab, "first", samples=("gone", "a", "b", "kept"))
    command, out = ["run", "first", "-r", "ref.fa", "-o", "out"], lab / "out"
    seal(*command, cwd=lab)
    gone, a, b, _ = (",".join(indexes) for indexes in truth.indexes)
    edit_sheet(lab / "first", (f"gone,{gone}\n", ""), (f"a,{a}", f"a,{b}"), (f"b,{b}", f"b,{a}"))
    seal(*command, cwd=lab)
    assert {path.stem for path in out.glob("superseded/*/*.bam")} == {"gone", "a", "b"}
    for name, true in {"a": "b", "b": "a", "kept": "kept"}.items():
        assert names_in(out / f"bam/{name}.bam") == names_of(truth, true)


def test_the_advice_for_a_wrong_i5_or_a_damaged_cycle_is_shown_and_can_be_followed(lab):
    truth = sequence(lab, "first", samples=("a",))
    edit_sheet(lab / "first", (truth.indexes[0][1], reverse_complement(truth.indexes[0][1])))
    next(lab.glob("first/**/C7.1/*.cbcl")).unlink()
    command = ["run", "first", "-r", "ref.fa", "-o", "out", "--ignore-damaged-files"]
    notes = seal(*command, cwd=lab).stderr
    assert "cycle 7 has N" in notes
    assert "Give --i5 reverse-complement" in notes
    seal(*command, "--i5", "reverse-complement", cwd=lab)
    assert names_in(lab / "out/bam/a.bam") == names_of(truth, "a")


def test_a_runs_own_qualities_are_never_taken_for_phred_64(lab):
    write_reference(lab)
    run("tar", "xzf", shared("illumina/runs/nextseq_bgzf_noindex/run.tar.gz"), cwd=lab)
    [info] = lab.glob("*/RunInfo.xml")
    seal("run", info.parent, "--tiles", "11101", "-r", "ref.fa", "-o", "out", cwd=lab)
    reads = records(lab / "out/bam/lib01.bam")
    assert (len(reads), max(max(read.query_qualities) for read in reads)) == (2 * 260, 63)


def test_fastq_written_without_lane_splitting_keeps_all_reads_and_claims_no_lane(lab):
    truth = sequence(lab, "first", samples=("007",), lanes=2)
    sheet = "first/SampleSheet.csv"
    seal("demux", "first", "--sample-sheet", sheet, "--no-lane-splitting", "-o", "fq", cwd=lab)
    seal("run", "fq/Reports/fastq_list.csv", "-r", "ref.fa", "-o", "out", cwd=lab)
    assert names_in(lab / "out/bam/007.bam") == names_of(truth, "007")
    groups = [(g["ID"], g["SM"], g["LB"]) for g in read_groups(lab / "out/bam/007.bam")]
    assert groups == [("FIRST.007", "007", "007")]


def test_hundreds_of_samples_without_reads_get_empty_bams_and_a_flag(lab):
    samples = tuple(f"s{number}" for number in range(201))
    sequence(lab, "failed", samples, shares=(1,) + (0,) * 200, clusters=1000)
    seal("run", "failed", "-r", "ref.fa", "-o", "out", cwd=lab)
    assert Counter(verdicts(lab / "out").values()) == {"pass": 1, "no reads": 200}
    run("samtools", "quickcheck", *lab.glob("out/bam/*.bam"))
    assert run("samtools", "view", "-c", lab / "out/bam/s200.bam", "chr1") == "0\n"
    assert read_groups(lab / "out/bam/s200.bam")[0]["SM"] == "s200"


def test_an_archived_run_keeps_its_projects_samples_and_libraries(lab):
    truth = sequence(lab, "first", ("a", "b", "c", "d"))
    rows = [("Tumour", "PatientA", "", ""), ("Tumour", "NA", "", "=1+1")]
    rows += [("c", "NA", "Normal", ""), ("d", "NA", "Normal", "")]
    rows = [(row[0], *indexes, *row[1:]) for row, indexes in zip(rows, truth.indexes, strict=True)]
    write_sheet(
        lab / "first", rows, ("Sample_ID", "Index", "Index2", "Sample_Project", "RGSM", "RGLB")
    )
    (lab / "config.yaml").write_text("runs: [{folder: first, library: new}]")
    out = lab / "out"

    def delivered():
        bams = sorted(out.glob("bam/*.bam"))
        groups = {bam.stem: [(g["SM"], g["LB"]) for g in read_groups(bam)] for bam in bams}
        files = sorted(path.relative_to(out) for path in out.glob("projects/*/*/*"))
        return groups, [records(bam) for bam in bams], files

    seal("run", "config.yaml", "-r", "ref.fa", "-o", "out", cwd=lab)
    first = delivered()
    assert first[0] == {
        "NA.Tumour": [("NA.Tumour", "=1+1.new")],
        "Normal": [("Normal", "c.new"), ("Normal", "d.new")],
        "PatientA.Tumour": [("PatientA.Tumour", "Tumour.new")],
    }
    assert names_in(out / "bam/NA.Tumour.bam") == names_of(truth, "b")
    ids = [group["ID"] for bam in out.glob("bam/*.bam") for group in read_groups(bam)]
    assert len(set(ids)) == 4

    shutil.rmtree(lab / "first")
    seal("run", "out/fastq/Reports/fastq_list.csv", "-r", "ref.fa", "-o", "out", cwd=lab)
    assert delivered() == first
    assert not (out / "superseded").exists()
    run("md5sum", "--check", "checksums.md5", cwd=out)


def test_a_copied_run_is_no_change_and_a_dropped_lane_or_a_lost_file_leaves_nothing_stale(lab):
    truth = sequence(lab, "first", ("a",), lanes=2)
    common, out = ["-r", "ref.fa", "-o", "out"], lab / "out"
    seal("run", "first", *common, cwd=lab)
    before = modified(out)
    shutil.copytree(lab / "first", lab / "other disk")
    seal("run", "other disk", *common, cwd=lab)
    kept = ("bam/a.bam", "fastq/a_S1_L002_R1_001.fastq.gz")
    assert [modified(out)[name] for name in kept] == [before[name] for name in kept]

    (out / kept[1]).write_bytes(b"")
    assert "fastq/ is not whole" in seal("report", out, status=1).stderr
    assert not (out / "checksums.md5").exists()
    seal("run", "first", *common, cwd=lab)
    run("md5sum", "--check", "checksums.md5", cwd=out)
    assert modified(out)["bam/a.bam"] == before["bam/a.bam"]
    assert "up to date" in seal("run", "first", *common, cwd=lab).stderr

    seal("run", "first", "--lanes", "1", *common, cwd=lab)
    assert not list(out.glob("fastq/*L002*"))
    [whole] = out.glob("superseded/*/a.bam")
    assert names_in(out / "bam/a.bam") < names_in(whole) == names_of(truth, "a")
    assert (whole.parent / kept[1]).stat().st_size


def plan_of(lab, **config):
    return make_plan(load_config([], {"reference": "ref.fa", **config}, lab), lab, lab / "out")


def test_a_new_preparation_is_a_library_of_its_own(lab):
    sequence(lab, "first", SAMPLES), sequence(lab, "second", SAMPLES)
    lanes = plan_of(lab, runs=["first", {"folder": "second", "library": "b"}]).samples["007"].lanes
    assert [(lane.flowcell, lane.library) for lane in lanes] == [
        ("fastq", "007"),
        ("fastq-2", "007.b"),
    ]


def test_a_runs_entry_gives_demux_its_flags(lab):
    sequence(lab, "first", SAMPLES)
    entry = {"folder": "first", "mismatches": "0", "lanes": "1", "ignore_damaged_files": "No"}
    words = list(Demux(plan_of(lab, runs=[entry | {"i5": "As-Read"}]), "fastq").words({}))
    assert words[2:] == ["--mismatches=0", "--lanes=1", "--i5=as-read"]


def test_a_copy_of_a_run_is_not_a_top_up(lab):
    sequence(lab, "first", SAMPLES)
    shutil.copytree(lab / "first", lab / "copy")
    with pytest.raises(InputError, match="given twice"):
        plan_of(lab, runs=["first", "copy"])


def test_a_faulty_sheet_or_run_is_refused_before_anything_is_written(lab):
    truth = sequence(lab, "first", SAMPLES)
    next(lab.glob("first/**/C7.1/*.cbcl")).unlink()
    with pytest.raises(InputError, match=r"C7\.1"):
        plan_of(lab, runs="first")
    edit_sheet(lab / "first", *zip(truth.indexes[1], truth.indexes[0], strict=True))
    refusal = seal("run", "first", "-r", "ref.fa", "-o", "out", cwd=lab, status=1).stderr
    assert "same index" in refusal
    assert not (lab / "out").exists()


def test_known_sites_of_another_reference_stop_the_run_before_any_job(lab):
    sequence(lab, "first", SAMPLES)
    header = "##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n"
    (lab / "b37.vcf").write_text(header + "1\t100\t.\tA\tC\t.\t.\t.\n")
    command = ["run", "first", "-r", "ref.fa", "--known-sites", "b37.vcf", "-o", "out"]
    refusal = seal(*command, cwd=lab, status=1).stderr
    assert refusal.startswith("Error: ")
    assert "where the reference has chr1" in refusal
    assert modified(lab / "out") == {}


def test_targets_of_another_reference_and_a_full_disk_are_refused(lab, monkeypatch):
    sequence(lab, "first", SAMPLES)
    (lab / "long.bed").write_text("chr1\t0\t99999\n")
    with pytest.raises(InputError, match="another build"):
        check_inputs(plan_of(lab, runs="first", intervals="long.bed"), lab)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: namedtuple("Usage", "free")(20_000))
    with pytest.raises(SealError, match="needs at least"):
        check_inputs(plan_of(lab, runs="first"), lab)
