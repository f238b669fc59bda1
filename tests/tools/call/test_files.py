"""What other programs make of the outputs, and what bad inputs get."""

import random
import subprocess
from dataclasses import replace

import numpy as np
import pysam
import pytest

from seal_py.core.batch import Column
from seal_py.core.errors import InputError, UsageError
from seal_py.core.options import JobOptions
from seal_py.formats.alignments.index import IndexEntries
from seal_py.formats.variants.writer import Encoder, Lines, VariantWriter
from tests.support import program, seal, shared
from tests.tools.call.donor import (
    Case,
    Read,
    crowded,
    diploid,
    lines_in,
    random_bases,
    snp,
    tiled,
)

REFERENCE = random_bases(1000)
SMALL_TASKS = JobOptions(threads=1, memory=1 << 20)


def bcftools(*arguments):
    """What it prints, which must come with no warning."""
    done = subprocess.run(
        [program("bcftools"), *map(str, arguments)], capture_output=True, text=True
    )
    complaints = [line for line in done.stderr.splitlines() if not line.startswith("Lines ")]
    assert (done.returncode, complaints) == (0, [])
    return done.stdout


@pytest.fixture(scope="module")
def case(tmp_path_factory):
    reference = random_bases(70_000)
    reads = [
        replace(read, contig=1)
        for start in (0, 15_500, 66_000)
        for read in diploid(reference, *crowded(reference), span=(start, start + 2500))
    ]
    return Case(tmp_path_factory.mktemp("case"), [REFERENCE, reference], reads)


@pytest.mark.parametrize("gvcf", [False, True])
@pytest.mark.parametrize(("name", "index"), [("x.vcf.gz", "tbi"), ("x.bcf", "csi")])
def test_an_index_finds_what_a_scan_does(case, name, index, gvcf):
    plain, path = case.write(gvcf=gvcf), case.write(name, SMALL_TASKS, gvcf=gvcf)
    assert path.with_name(f"{name}.{index}").exists()
    assert bcftools("view", "-H", path) == bcftools("view", "-H", plain)
    assert sum(map(int, bcftools("index", "-s", path).split()[2::3])) == len(lines_in(plain))
    for region in ["one", "two:300-400", "two:16380-16500", "two:40000-40001", "two:66500-"]:
        scanned = bcftools("view", "-H", "-t", region, "--targets-overlap", 1, plain)
        assert bcftools("view", "-H", "-r", region, path) == scanned


def test_contigs_past_512_mb_get_a_csi_index(tmp_path):
    writer, start = VariantWriter("vcf.gz", None), 600_000_000
    header = b"##fileformat=VCFv4.2\n##contig=<ID=a>\n##contig=<ID=b>\n"
    header += b"#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n"
    line = f"b\t{start + 1}\t.\tA\tC\t.\t.\t.\n"
    encoder = Encoder(writer, header)
    part, entries = encoder.part(
        Lines(Column.of([line.encode()]), np.array([[1, start, start + 1]]))
    )
    (tmp_path / "x.vcf.gz").write_bytes(encoder.start() + part + writer.end)
    entries = IndexEntries.join([entries], [len(encoder.start())])
    extension, index = writer.index(entries, ["a", "b"], [10, 2 * start])
    (tmp_path / "x.vcf.gz.csi").write_bytes(index)
    assert extension == "csi"
    assert bcftools("view", "-H", "-r", f"b:{start + 1}", tmp_path / "x.vcf.gz") == line


@pytest.mark.parametrize("gvcf", [False, True])
def test_bcftools_normalises_and_merges_without_a_warning(case, tmp_path, gvcf):
    path = case.write("first.vcf.gz", gvcf=gvcf)
    normal = bcftools("norm", "-f", case.fasta, "--no-version", path)
    assert normal == bcftools("view", "--no-version", path)
    reference = case.fasta.read_text().split()[3]
    reads = [
        replace(r, contig=1) for r in diploid(reference, *crowded(reference, 2), span=(0, 2000))
    ]
    other = Case(tmp_path, [REFERENCE, reference], reads, ["other"]).write("x.bcf", gvcf=gvcf)
    merged = bcftools("merge", *(["--gvcf", case.fasta] if gvcf else []), path, other)
    assert "FORMAT\tdonor\tother\n" in merged


@pytest.mark.parametrize("name", ["x.vcf.gz", "x.bcf"])
def test_an_empty_bam_gives_a_valid_empty_file(tmp_path, name):
    case = Case(tmp_path, REFERENCE, [])
    assert bcftools("view", "-H", "-r", "one", case.write(name)) == ""
    assert case.record["variants"]["ti_tv"] is None
    assert bcftools("view", "-H", "-r", "one:500", case.write(name, gvcf=True)).count("\n") == 1


def test_without_a_read_group_the_sample_is_named_after_the_file(tmp_path):
    case = Case(tmp_path, REFERENCE, tiled(REFERENCE), samples=[])
    assert bcftools("query", "-l", case.write()) == "reads\n"


def refused(case, message, **options):
    with pytest.raises(InputError, match=message):
        case.write("x.vcf.gz", **options)
    assert not list(case.folder.glob("*x.vcf*"))


@pytest.mark.parametrize("seed", range(4))
def test_an_unsorted_file_is_refused_wherever_the_fault_is(tmp_path, seed):
    reference = random_bases(30_000)
    reads, rng = tiled(reference), random.Random(seed)
    reads.insert(rng.randrange(1500, len(reads) + 1), reads.pop(rng.randrange(1400)))
    case = Case(tmp_path, reference, reads, sort=False)
    refused(case, "reads.bam is not in coordinate order.*seal readsort", job=SMALL_TASKS)


@pytest.mark.parametrize(
    ("fasta", "message"),
    [
        (f">one\n{random_bases(1000, 9)}\n", "ref.fa is not the reference of .*reads.bam: on one"),
        (f">one\n{REFERENCE}A\n", "one has 1,000 bases in the reads' header, but 1,001 in"),
        (
            f">chr1\n{REFERENCE}\n",
            "none of the reads' contigs: its first is chr1, and theirs is one",
        ),
        (f">two\n{REFERENCE}\n", "read read0 at one:1 lies on a contig that .*ref.fa lacks"),
    ],
    ids=["bases", "length", "names", "missing"],
)
def test_the_wrong_reference_is_refused(tmp_path, fasta, message):
    case = Case(tmp_path, [REFERENCE, REFERENCE], tiled(REFERENCE))
    case.fasta.write_text(fasta)
    refused(case, message)


def test_several_samples_are_refused(tmp_path):
    refused(Case(tmp_path, REFERENCE, [], ["mother", "child"]), r"2 samples \(child, mother\)")


def test_reads_without_qualities_are_refused(tmp_path):
    reads = [replace(read, qualities="*") for read in tiled(REFERENCE)]
    refused(Case(tmp_path, REFERENCE, reads), "read read0 at one:1 has no base qualities")


def test_long_reads_are_refused(tmp_path):
    refused(Case(tmp_path, REFERENCE * 2, [Read(5, "1001M", "A" * 1001)]), "1,001 bases, but")


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([(9, "one"), (3, "one")], "line 3 .*out of order"),
        ([(3, "chrone")], "has the contig chrone where the reference has one"),
        ([("x", "one")], "line 2 .*POS"),
        ([(position, "one") for position in range(2000, 2010)], "for another build"),
    ],
)
def test_a_dbsnp_that_does_not_fit_is_refused(tmp_path, rows, message):
    case = Case(tmp_path, REFERENCE, [])
    text = "".join(f"{contig}\t{position}\trs1\tN\tA\n" for position, contig in rows)
    refused(case, message, dbsnp=case.file("dbsnp.vcf", f"##fileformat=VCFv4.2\n{text}"))


def test_an_unknown_format_or_ploidy_is_refused(tmp_path):
    case = Case(tmp_path, REFERENCE, [])
    with pytest.raises(UsageError, match=r"End its name in \.vcf\.gz"):
        case.write("calls.txt")
    done = seal("call", case.bam, "-r", case.fasta, "-o", "-", "--ploidy", 3, status=2)
    assert "--ploidy must be 1 or 2" in done.stderr


def test_unplaced_reads_at_the_end_are_passed_over(tmp_path):
    case = Case(tmp_path, REFERENCE, diploid(REFERENCE, [snp(REFERENCE, 500)]))
    expected = case.calls()
    with pysam.AlignmentFile(case.bam) as file:
        header, reads = file.header, list(file)
    line = "\t".join(["lost", "4", "*", "0", "0", "*", "*", "0", "0", REFERENCE, "*"])
    with pysam.AlignmentFile(case.bam, "wb", header=header) as out:
        for read in reads + [pysam.AlignedSegment.fromstring(line, header)] * 600:
            out.write(read)
    assert case.calls(job=SMALL_TASKS) == expected != []


def test_a_real_dbsnp_with_stray_contigs_and_wrong_alleles_is_taken(tmp_path):
    fasta, dbsnp = shared("lanes/ref.fa.gz"), shared("lanes/dbsnp_138.b37.small.vcf.gz")
    with pysam.FastaFile(fasta) as file:
        reference, sizes = file.fetch("1"), dict(zip(file.references, file.lengths, strict=True))
    known = next(
        r for r in pysam.VariantFile(dbsnp).fetch("1", 100_000) if r.rlen == len(r.alts[0]) == 1
    )
    sam = f"@SQ\tSN:1\tLN:{sizes['1']}\n"
    for read in tiled(
        reference,
        [(known.start, known.ref, known.alts[0])],
        5,
        span=(known.start - 95, known.start + 95),
    ):
        sam += f"r\t0\t1\t{read.start + 1}\t60\t100M\t*\t0\t0\t{read.bases}\t{'?' * 100}\n"
    done = seal("call", "-", "-r", fasta, "--dbsnp", dbsnp, "-o", "-", input=sam)
    assert known.id in done.stdout.splitlines()[-1].split("\t")[2].split(";")
    assert "on contigs that the reference lacks (Y)" in done.stderr
