"""`seal run --estimate`. Nothing here asserts a time."""

import bz2
import gzip
import lzma
import os
import shutil
from types import SimpleNamespace

import pysam
import pytest
import zstandard
from click.testing import CliRunner

from seal_py.bench.measure import final_bytes
from seal_py.cli.run import command
from seal_py.core import storage
from seal_py.core.errors import InputError
from seal_py.core.options import JobOptions
from seal_py.pipeline.options import SeqalOptions
from seal_py.pipeline.seqal import seqal
from seal_py.simulate import Genome, write_fastq_pairs
from seal_py.workflow.cleaning import clean
from seal_py.workflow.estimate import sampling
from seal_py.workflow.estimate.run import estimate_workflow
from tests.support import shared
from tests.workflow import warm
from tests.workflow.runs import modified, sequence, write_sheet, write_table

PAIRS = 12_000
BASES = 300 * PAIRS
ONE_THREAD = JobOptions(threads=1)


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """One sample's reads, and what Seal makes of them."""
    lab, genome = tmp_path_factory.mktemp("lab"), Genome.random()
    genome.write(lab / "ref.fa")
    write_fastq_pairs(lab / "1.fq.gz", lab / "2.fq.gz", genome, PAIRS)
    write_table(lab / "samples.csv", [("a", "1.fq.gz", "2.fq.gz")])
    for name in ("a.bam", "a.cram", "a.sam"):
        seqal(lab / "ref.fa", lab / "1.fq.gz", lab / "2.fq.gz", lab / name, options=ONE_THREAD)
    return lab


def estimate(lab, table="samples.csv", **settings):
    return estimate_workflow(lab / table, lab / "out", reference=lab / "ref.fa", **settings)


def totals_of(path):
    return sampling.of_files([str(path)])[str(path)]


def test_it_writes_nothing_and_then_counts_only_what_is_left(tmp_path, monkeypatch):
    monkeypatch.setenv("SEAL_CACHE", str(tmp_path / "cache"))
    truth = sequence(tmp_path, "run", ("a", "b"), clusters=12_000, tiles=2, shares=(0.7, 0.3))
    output, flags = tmp_path / "out", ("-r", "ref.fa", "-o", "out", "--call", "joint")
    before = set(tmp_path.rglob("*"))
    done = warm.seal("run", "run", *flags, "--estimate", cwd=tmp_path)
    assert set(tmp_path.rglob("*")) == before
    titles = [line.partition(":")[0] for line in done.stdout.splitlines()]
    assert titles == ["To do", "CPU time", "Memory", "Scratch", "Final disk", "Index"]
    assert "5 of 5 jobs" in done.stdout and "no index" in done.stderr

    def left(**settings):
        return estimate(tmp_path, "run", **{"call": "joint"} | settings)

    whole = left()
    warm.seal("run", "run", *flags, cwd=tmp_path)
    assert whole.disk_bytes == pytest.approx(final_bytes(output), rel=0.3)
    assert whole.index_bytes == pytest.approx((tmp_path / "ref.fa.seal").stat().st_size, rel=0.3)
    written, nothing = modified(output), left()
    assert (nothing.jobs_to_do, nothing.disk_bytes, nothing.scratch_bytes) == (0, 0, 0)
    assert modified(output) == written
    assert left(format="cram").jobs_to_do == 3
    assert left(call="vcf").scratch_bytes == 0  # The samples are only called again.

    lost = (output / "bam/b.bam").rename(tmp_path / "b.bam")
    assert left().jobs_to_do == 2  # With its cohort.
    assert left().bases == pytest.approx(300 * sum(map(len, map(truth.reads_of, "ab"))), rel=0.1)
    assert 1 < left().disk_bytes / lost.stat().st_size < 2
    lost.rename(output / "bam/b.bam")

    write_sheet(tmp_path / "run", [("a", *truth.indexes[0], ""), ("b", "A" * 10, "C" * 10, "")])
    assert left().jobs_to_do == 3  # The reads of a stay the same.


def test_a_top_up_counts_the_reads_that_only_a_cram_now_holds(tmp_path):
    runs = {name: sequence(tmp_path, name, ("a",), clusters=4000) for name in ("first", "second")}
    warm.seal("run", "first", "-r", "ref.fa", "--format", "cram", "-o", "out", cwd=tmp_path)
    clean(tmp_path / "out", yes=True)
    assert not list(tmp_path.glob("out/fastq/a_*"))
    settings = {"output": tmp_path / "out", "reference": tmp_path / "ref.fa", "format": "cram"}
    assert estimate_workflow(tmp_path / "first", **settings).jobs_to_do == 0
    assert estimate_workflow(tmp_path / "first", call="vcf", **settings).jobs_to_do == 1
    both = estimate_workflow([tmp_path / name for name in runs], **settings)
    assert both.jobs_to_do == 2
    pairs = sum(len(truth.reads_of("a")) for truth in runs.values())
    assert both.bases == pytest.approx(300 * pairs, rel=0.05)


@pytest.mark.parametrize("pack", [bytes, bz2.compress, lzma.compress, zstandard.compress])
def test_fastq_is_counted_in_any_compression(lab, tmp_path, pack):
    text = gzip.decompress((lab / "1.fq.gz").read_bytes())
    (tmp_path / "reads").write_bytes(pack(text[: len(text) // 4]))
    assert totals_of(tmp_path / "reads").reads == pytest.approx(PAIRS / 4, rel=0.02)


@pytest.mark.parametrize("name", ["a.bam", "a.cram", "a.sam", "a.sam.gz", "old.cram"])
def test_alignments_give_their_fastqs_totals_without_a_reference(lab, tmp_path, name):
    path = lab / name if (lab / name).exists() else tmp_path / name
    if name == "a.sam.gz":
        path.write_bytes(gzip.compress((lab / "a.sam").read_bytes(), 1))
    if name == "old.cram":
        fasta = shutil.copy(lab / "ref.fa", tmp_path)
        flags = ("-T", fasta, "-O", "cram,version=2.1", "-o", str(path))
        pysam.view(*flags, str(lab / "a.bam"), catch_stdout=False)
        (tmp_path / "ref.fa").unlink()
    found, first = totals_of(path), totals_of(lab / "1.fq.gz")
    assert found.uncollated == found.bases == pytest.approx(BASES, rel=0.15)
    assert found.modelled_qualities == pytest.approx(2 * first.modelled_qualities, rel=0.15)


def test_of_many_large_files_only_the_starts_of_a_few_are_read(lab, tmp_path, monkeypatch):
    monkeypatch.setattr(sampling, "MOST_FILES", 3)
    paths = [shutil.copy(lab / "1.fq.gz", str(tmp_path / f"{n}.fq.gz")) for n in range(1, 9)]
    for number, path in enumerate(paths, 1):
        os.truncate(path, number << 30)
    asked, read_range = [], storage.read_range

    def counted(url, start, end):
        asked.append(end - start)
        return read_range(url, start, end)

    monkeypatch.setattr(storage, "read_range", counted)
    monkeypatch.delattr(storage, "open_read")  # A remote file's reader fetches far ahead.
    reads = [each.reads for each in sampling.of_files(paths).values()]
    assert sum(asked) < 1 << 20
    a_gigabyte = PAIRS * (1 << 30) / (lab / "1.fq.gz").stat().st_size
    assert reads == pytest.approx([number * a_gigabyte for number in range(1, 9)], rel=0.05)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"format": "cram"},
        {"known_sites": True},
        {"known_sites": True, "format": "cram", "keep_qualities": True},
        {"known_sites": True, "emit_original_quals": True},
        {"known_sites": True, "static_quantized_quals": [10, 20, 30]},
    ],
    ids=" ".join,
)
def test_real_reads_take_the_disk_that_it_says(tmp_path, settings):
    reference = shutil.copy(shared("human/ref.fa.gz"), tmp_path)
    reads = [shared(f"human/NA12878_R{mate}.fastq.gz") for mate in (1, 2)]
    if "known_sites" in settings:
        settings = settings | {"known_sites": [shared("human/known_sites.vcf.gz")]}
    (tmp_path / "covered.bed").write_text("chr20_slice\t5000\t105000\n")
    settings = settings | {"intervals": tmp_path / "covered.bed"}
    table, output = write_table(tmp_path / "t.csv", [("a", *reads)]), tmp_path / "out"
    stated = estimate_workflow(table, output, reference=reference, **settings)
    name = f"a.{settings.pop('format', 'bam')}"
    seqal(reference, *reads, output / name, SeqalOptions.from_flags(**settings), options=ONE_THREAD)
    assert stated.disk_bytes == pytest.approx(final_bytes(output), rel=0.3)


def test_each_further_file_takes_further_disk(lab):
    (lab / "panel.bed").write_text("chr1\t0\t5000\n")
    sizes = [
        estimate(lab, **settings).disk_bytes
        for settings in (
            {"consensus": "simplex", "read_structure": ["8M+T", "+T"]},
            {},
            {"call": "vcf"},
            {"call": "gvcf"},
            {"call": "joint"},
            {"call": "joint", "mode": "steps"},
        )
    ]
    assert sizes == sorted({*sizes})
    assert estimate(lab, call="gvcf", intervals=lab / "panel.bed").disk_bytes < sizes[3]


def test_it_says_what_it_assumes_of_consensus(lab):
    [note] = estimate(lab, consensus="duplex", read_structure=["8M+T", "+T"]).notes
    assert "8 raw reads" in note


def test_a_sample_that_is_not_aligned_takes_its_files_room(lab):
    given = sum((lab / name).stat().st_size for name in ("1.fq.gz", "2.fq.gz"))
    found = estimate_workflow(lab / "samples.csv", lab / "out", align=False)
    assert found.disk_bytes == pytest.approx(given, rel=0.1)
    assert found.scratch_bytes == 0


def test_memory_keeps_to_the_cap(lab):
    small, large = (estimate(lab, options=JobOptions(1, size << 20)) for size in (16, 1024))
    assert small.memory_bytes < large.memory_bytes < 1 << 30


@pytest.mark.parametrize("spare", [-200_000, 1])
def test_a_disk_must_hold_the_results_and_the_scratch(lab, monkeypatch, spare):
    whole = estimate(lab)
    free = whole.disk_bytes + whole.scratch_bytes + spare
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=free))
    flags = [lab / "samples.csv", "-r", lab / "ref.fa", "-o", lab / "out", "--estimate"]
    done = CliRunner().invoke(command, list(map(str, flags)))
    assert "Final disk" in done.stdout
    assert (f"on the disk of {lab / 'out'}" in str(done.exception)) == (spare < 0)
    assert not estimate(lab, profile="slurm").shortages  # Its scratch is on the nodes.


def test_a_file_without_reads_costs_nothing_and_a_wrong_one_is_named(lab, tmp_path):
    (tmp_path / "empty.fq.gz").write_bytes(gzip.compress(b""))
    (tmp_path / "notes.fq").write_text("These\nare\nno\nreads\n")
    table = write_table(tmp_path / "t.csv", [("a", "empty.fq.gz", "")])
    assert estimate(lab, table, call="joint").bases == 0
    write_table(table, [("a", lab / "1.fq.gz", "notes.fq")])
    with pytest.raises(InputError, match=r"notes\.fq, read 1"):
        estimate(lab, table)
