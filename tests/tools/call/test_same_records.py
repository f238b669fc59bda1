"""The records depend on the reads alone: not on cuts, threads, memory, CPU, executor or kills."""

import signal
import subprocess
import time
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import pysam
import pytest

from seal_py.calling.engine import Settings
from seal_py.core.batch import Column
from seal_py.core.options import JobOptions
from seal_py.core.run import Run
from seal_py.formats.alignments import bam_reader
from seal_py.genome.loci import END_OF_GENOME
from seal_py.genome.reference import Reference, compile_reference
from seal_py.genome.territory import RegionFiles, Territory
from seal_py.stages.steps import WHOLE_GENOME, Interval, SortedRecords, Steps
from seal_py.tools.call._native import Caller
from seal_py.tools.call.options import CallOptions
from seal_py.tools.call.plan import CallPlan
from tests.support import PROJECT, SEAL, held_at, program, run, seal, shared
from tests.tools.call.donor import (
    Case,
    crowded,
    deletion,
    diploid,
    lines_in,
    random_bases,
    with_errors,
)

LENGTH = 16_000


@pytest.fixture(scope="module")
def case(tmp_path_factory):
    """Clusters of variants that are longer than any region, a repeat, a pile and a gap."""
    first = random_bases(6500) + "ATTTC" * 30 + random_bases(LENGTH - 6650, 2)
    second = random_bases(3000, 3)
    reads = diploid(first, *crowded(first), step=8, span=(0, 13_000))
    reads += diploid(first, *crowded(first), span=(15_000, 15_800))
    reads += [replace(reads[900]) for _ in range(400)]
    reads += [replace(read, contig=1) for read in diploid(second, *crowded(second))]
    return Case(tmp_path_factory.mktemp("case"), [first, second], with_errors(reads, 0.004))


@pytest.fixture(scope="module")
def whole(case):
    lines = lines_in(case.write("whole.vcf", gvcf=True))
    assert sum("END=" not in line for line in lines) > 300
    return lines


def header_and_records(bam):
    source = bam_reader.open_file(str(bam), 1 << 30)
    batches = [batch for split in source.splits for batch in split.records()]
    return source.header, Column.concatenate(batches)


def called_in_intervals(case, cuts, is_amplicon=False, **options):
    """Each task gets only the records that a step is promised."""
    header, records = header_and_records(case.bam)
    with pysam.AlignmentFile(case.bam) as file:
        places = np.array([read.reference_id << 32 | read.reference_start for read in file])
    output = str(case.folder / "cut.vcf")

    def plan(job):
        calling = CallOptions(gvcf=True, **options)
        step = CallPlan(job, header, str(case.fasta), output, calling).step(is_amplicon)

        def read(interval, task):
            needed = places.searchsorted([interval.start - step.margin, interval.end + step.margin])
            return interval, [SortedRecords(records.slice(*needed))]

        intervals = [Interval(*each) for each in pairwise([0, *cuts, END_OF_GENOME])]
        Steps([step]).over_splits(job, "call", intervals, read)

    Run("call", JobOptions(threads=1), inputs=[], output=output).perform(plan)
    return lines_in(output)


@pytest.mark.parametrize(
    "cuts",
    [
        range(7100, 7140),
        range(5000, LENGTH, 397),
        [8191, 8192, 8192, 14_000, LENGTH, LENGTH + 5, 1 << 32, 1 << 32 | 1500],
    ],
)
def test_cuts_move_through_clusters_of_variants_without_a_trace(case, whole, cuts):
    assert called_in_intervals(case, cuts) == whole


@pytest.mark.parametrize("is_amplicon", [False, True])
def test_cuts_move_through_deep_piles_and_targets_edges_without_a_trace(tmp_path, is_amplicon):
    reference = random_bases(12_000)
    gone = deletion(reference, 6390, 25)
    first, second = ([v for v in each if not 6350 < v[0] < 6450] for each in crowded(reference))
    piles = diploid(reference, [*first, gone], [*second, gone], step=70, span=(5000, 7500))
    reads = [replace(read) for at, read in enumerate(piles) for _ in range(at % 3 * 70 + 5)]
    case = Case(tmp_path, reference, with_errors(reads, 0.004))
    options = {"intervals": case.file("targets.bed", "one\t0\t6300\none\t6400\t12000\n")}
    whole = called_in_intervals(case, [], is_amplicon, **options)
    assert sum(6380 < int(line.split()[1]) <= 6391 for line in whole) == 1
    cuts = [*range(900, 12_000, 1111), 6395]
    assert called_in_intervals(case, sorted(cuts), is_amplicon, **options) == whole


@pytest.mark.parametrize(
    "job", [{"threads": 3, "memory": 1 << 20}, {"cluster": "local:2", "memory": 1 << 20}]
)
def test_many_small_tasks_give_the_records_of_one(case, whole, job):
    assert lines_in(case.write("small.vcf.gz", JobOptions(**job), gvcf=True)) == whole
    assert case.record["stages"][-1]["tasks"] > 3


def test_cram_and_a_pipe_give_the_records_of_bam(case, whole):
    cram, output = case.folder / "reads.cram", case.folder / "other.vcf"
    run("samtools", "view", "-T", case.fasta, "-o", cram, case.bam)
    seal("call", cram, "-r", case.fasta, "--gvcf", "-o", output)
    assert lines_in(output) == whole
    sam = run("samtools", "view", "-h", case.bam)
    printed = seal("call", "-", "-r", case.fasta, "--gvcf", "-o", "-", input=sam).stdout
    assert [line for line in printed.splitlines() if line[0] != "#"] == whole


def test_a_killed_run_carries_on(tmp_path):
    flags = ["call", shared("calls/NA12878.bam"), "-r", shared("human/ref.fa.gz"), "--gvcf"]
    seal(*flags, "-o", tmp_path / "whole.vcf")
    flags += ["-t", 1, "--memory", "1M", "-o", tmp_path / "killed.vcf.gz"]
    with subprocess.Popen([*SEAL, *map(str, flags)], env=held_at("call/3")) as process:
        while not list(tmp_path.glob("*/journal/call/2")):
            assert process.poll() is None
            time.sleep(0.002)
        process.send_signal(signal.SIGKILL)
    assert not (tmp_path / "killed.vcf.gz").exists()
    seal(*flags)
    assert lines_in(tmp_path / "killed.vcf.gz") == lines_in(tmp_path / "whole.vcf")


def test_the_fused_run_gives_the_records_of_the_separate_command(tmp_path):
    (fasta := tmp_path / "ref.fa.gz").symlink_to(shared("human/ref.fa.gz"))
    first, second = (shared(f"human/NA12878_R{mate}.fastq.gz") for mate in (1, 2))
    flags = ["--known-sites", shared("human/known_sites.vcf.gz"), "--call", "gvcf", "-t", 2]
    seal("seqal", "-r", fasta, "-1", first, "-2", second, *flags, "-o", tmp_path / "x.bam")
    seal("call", tmp_path / "x.bam", "-r", fasta, "--gvcf", "-o", tmp_path / "apart.vcf")
    assert len(lines_in(tmp_path / "apart.vcf")) > 1000
    assert lines_in(tmp_path / "x.g.vcf.gz") == lines_in(tmp_path / "apart.vcf")


@pytest.fixture(scope="module")
def arrays(case):
    _, records = header_and_records(case.bam)
    codes = Reference(compile_reference(str(case.fasta), []))
    files = RegionFiles(codes.lengths, None, {})
    return codes.codes, Territory.plan(None, files, codes, "", CallOptions()), records


def native_text(arrays, plain=False):
    codes, territory, records = arrays
    settings = Settings(codes, territory, plain_kernels=plain)
    caller = Caller(settings, WHOLE_GENOME, CallOptions(gvcf=True))
    assert caller.add(records) == caller.finish() == 0
    return caller.take_lines(0)[0]


def test_the_vector_kernels_agree_with_the_plain_ones(arrays):
    assert native_text(arrays) == native_text(arrays, plain=True)


@pytest.mark.parametrize(
    ("other", "cpu", "kernels"), [("aarch64", "max", "neon"), ("x86_64", "max,-avx512dq", "avx2")]
)
def test_other_cpus_give_the_same_bytes(arrays, tmp_path, other, cpu, kernels):
    sources = [Path(__file__).with_name("driver.c")]
    for folder in ("calling", "tools/call"):
        sources += PROJECT.glob(f"seal_py/{folder}/native/*.c")
    flags = ["-O1", "-std=gnu11", "-ffp-contract=off", f"-I{PROJECT}/seal_py", "-static"]
    run(f"{other}-linux-gnu-gcc", *flags, *sources, "-lm", "-o", tmp_path / "driver")
    codes, territory, records = arrays
    names = np.frombuffer(territory.name_bytes, np.uint8)
    given = [codes, territory.rows, names, territory.targets, records.data, records.offsets]
    for number, array in enumerate(given):
        array.tofile(tmp_path / str(number))
    command = [program(f"qemu-{other}"), "-cpu", cpu, "driver", "1", *"012345"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True)
    assert (done.stderr.decode(), done.stdout) == (kernels, native_text(arrays))
