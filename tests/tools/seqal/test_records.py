"""Whole batches: valid records, the same whatever the batch, thread, kernels or CPU."""

import platform
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import astuple, replace
from pathlib import Path

import pysam
import pytest

from seal_py.core.batch import Column
from seal_py.tools.seqal import InsertSizes, align, estimate_inserts
from seal_py.tools.seqal.index_file import read_summary
from tests.support import PROJECT, program, run, shared
from tests.tools.seqal.helpers import INSERTS, Reference, reads_in


def records_of(awkward, start=0, stop=None, **options):
    reference, *mates = awkward
    first, second = (reads.slice(start, stop) for reads in mates)
    return align(reference.index, first, second, INSERTS, "lane", **options)


def test_the_awkward_pairs_reach_every_kind_of_record(awkward):
    reference, *mates = awkward
    records = reference.records(*mates)
    assert {op for record in records for op, _ in record.cigartuples or ()} == {0, 1, 2, 4, 5}
    assert len({record.flag for record in records}) > 30


def test_calmd_changes_nothing(awkward):
    reference, *mates = awkward
    bam = reference.bam(*mates)
    recomputed = run("samtools", "calmd", "--no-PG", bam, reference.fasta)
    assert recomputed == run("samtools", "view", "-h", "--no-PG", bam)


def test_picard_finds_no_fault(awkward):
    reference, *mates = awkward
    # Picard wants a flow signal for a read of no bases.
    arguments = [
        "-I",
        reference.bam(*mates),
        "-IGNORE",
        "EMPTY_READ",
        "-IGNORE",
        "QUALITY_NOT_STORED",
    ]
    assert "No errors found" in run("PicardCommandLine", "ValidateSamFile", *arguments)


def test_a_template_does_not_depend_on_its_batch_or_thread(awkward):
    cuts = [0, 0, 1, 2, 5, *range(10, len(awkward[1]), 97), None]
    with ThreadPoolExecutor(4) as pool:
        batches = list(pool.map(lambda *cut: records_of(awkward, *cut), cuts, cuts[1:]))
    assert list(Column.concatenate(batches)) == list(records_of(awkward))


def test_a_single_read_among_pairs_is_aligned_as_if_alone(awkward):
    reference, first, second = awkward
    fields = second.fields.copy()
    fields[::3] = 0
    mixed = reference, first, replace(second, fields=fields)
    expected = [
        align(reference.index, first.slice(row, row + 1), None, None, "lane")
        if row % 3 == 0
        else records_of(awkward, row, row + 1)
        for row in range(300)
    ]
    assert list(records_of(mixed, 0, 300)) == list(Column.concatenate(expected))
    paired = (replace(reads, fields=reads.fields[fields["name_length"] > 0]) for reads in mixed[1:])
    among_singles, alone = (
        estimate_inserts(reference.index, *each) for each in (mixed[1:], paired)
    )
    assert astuple(among_singles)[:5] == astuple(alone)[:5] != astuple(InsertSizes())[:5]


def test_every_record_carries_its_own_reads_tags(awkward):
    reference, *mates = awkward
    tagged = [
        replace(
            reads, tags=Column.of([b"COZread%d/%d\0" % (row, mate) for row in range(len(reads))])
        )
        for mate, reads in enumerate(mates)
    ]
    records = reference.records(*tagged)
    assert all(each.get_tag("CO") == f"{each.query_name}/{each.is_read2:d}" for each in records)


def test_the_vector_kernels_agree_with_the_plain_ones(awkward):
    assert list(records_of(awkward)) == list(records_of(awkward, plain_kernels=True))


def compile_driver(compiler, folder, *flags):
    sources = [
        Path(__file__).with_name("driver.c"),
        *PROJECT.glob("seal_py/tools/seqal/native/*.c"),
    ]
    common = ["-O1", "-std=gnu11", "-ffp-contract=off", f"-I{PROJECT}/seal_py"]
    run(compiler, *common, *flags, *sources, "-o", folder / "driver")
    return folder / "driver"


def drive(command, awkward, folder):
    """The name of the kernels that the driver chose, and its records."""
    reference, *mates = awkward
    arrays = [array for reads in mates for array in (reads.text, reads.fields)]
    paths = [folder / f"array{i}" for i in range(len(arrays))]
    for array, path in zip(arrays, paths, strict=True):
        array.tofile(path)
    summary = read_summary(reference.index_path)
    numbers = [*summary.sections, summary.shard_table, summary.shard_count, len(mates[0])]
    sizes = map(int, astuple(INSERTS))
    arguments = [*command, reference.index_path, *paths, *numbers, *sizes]
    done = subprocess.run(list(map(str, arguments)), capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return done.stderr.decode(), done.stdout


def test_the_other_architecture_gives_the_same_bytes(awkward, tmp_path):
    if platform.machine() == "x86_64":
        other, cpus = "aarch64", {"max": "neon"}
    else:
        other, cpus = "x86_64", {"max": "avx2", "Nehalem": "plain"}
    driver = compile_driver(f"{other}-linux-gnu-gcc", tmp_path, "-static")
    expected = records_of(awkward).data.tobytes()
    for cpu, kernels in cpus.items():
        command = [program(f"qemu-{other}"), "-cpu", cpu, driver]
        assert drive(command, awkward, tmp_path) == (kernels, expected)


def test_sanitizers_find_no_fault(awkward, tmp_path):
    driver = compile_driver(
        "gcc", tmp_path, "-fsanitize=address,undefined", "-fno-sanitize-recover"
    )
    assert drive([driver], awkward, tmp_path)[1] == records_of(awkward).data.tobytes()


def test_real_reads_go_where_bwa_mem_puts_them(tmp_path):
    fastqs = [shared(f"human/NA12878_R{mate}.fastq.gz") for mate in (1, 2)]
    (fasta := tmp_path / "ref.fa.gz").symlink_to(shared("human/ref.fa.gz"))
    reference, mates = Reference.at(fasta), list(map(reads_in, fastqs))
    ours = reference.records(*mates, estimate_inserts(reference.index, *mates))
    run("bwa", "index", fasta)
    run("bwa", "mem", "-o", tmp_path / "bwa.sam", fasta, *fastqs)
    with pysam.AlignmentFile(tmp_path / "bwa.sam") as theirs:
        primaries = [[r for r in each if not r.is_supplementary] for each in (ours, theirs)]
    sure = [(a, b) for a, b in zip(*primaries, strict=True) if b.mapping_quality >= 20]
    same = sum((a.pos, a.cigarstring, a.flag) == (b.pos, b.cigarstring, b.flag) for a, b in sure)
    assert same / len(sure) == pytest.approx(1, abs=0.003)
