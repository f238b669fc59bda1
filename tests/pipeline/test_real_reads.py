"""The fused run on real reads, judged by samtools, Picard and bwa."""

import gzip
from collections import Counter

import pytest

from tests.pipeline.bams import read_groups_in, reads_in
from tests.support import run, seal, shared


def unzipped_reference(name, folder):
    reference = folder / "ref.fa"
    reference.write_bytes(gzip.decompress(shared(f"{name}/ref.fa.gz").read_bytes()))
    return reference


def primaries(path):
    reads = (read for read in reads_in(path) if not read.flag & 0x904)
    return {(read.query_name, read.is_read1): read for read in reads}


@pytest.fixture(scope="module")
def fastqs():
    return [shared(f"human/NA12878_R{mate}.fastq.gz") for mate in (1, 2)]


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    return unzipped_reference("human", tmp_path_factory.mktemp("human"))


@pytest.fixture(scope="module")
def bam(reference, fastqs):
    bam = reference.with_name("x.bam")
    seal("seqal", "-r", reference, "-1", fastqs[0], "-2", fastqs[1], "-o", bam)
    return bam


def test_samtools_and_picard_accept_the_bam(bam, reference):
    run("samtools", "quickcheck", bam)
    run("samtools", "faidx", reference)
    run("samtools", "dict", reference, "-o", reference.with_suffix(".dict"))
    report = run("PicardCommandLine", "ValidateSamFile", "-I", bam, "-R", reference)
    assert "No errors found" in report


def test_calmd_changes_no_nm_or_md(bam, reference, tmp_path):
    def tags(path):
        return [(r.get_tag("NM"), r.get_tag("MD")) for r in reads_in(path) if r.is_mapped]

    (tmp_path / "again.sam").write_text(run("samtools", "calmd", bam, reference))
    assert tags(tmp_path / "again.sam") == tags(bam)


def test_reads_lie_where_bwa_mem_is_sure_of_them(bam, reference, fastqs, tmp_path):
    def place(read):
        start = read.reference_start - read.query_alignment_start
        return read.reference_id, read.is_reverse, start

    run("bwa", "index", reference)
    (tmp_path / "bwa.sam").write_text(run("bwa", "mem", "-t2", reference, *fastqs))
    ours = {key: place(read) for key, read in primaries(bam).items()}
    sure = {k: r for k, r in primaries(tmp_path / "bwa.sam").items() if r.mapping_quality >= 20}
    assert len(sure) > 50_000
    assert sum(ours.get(key) == place(read) for key, read in sure.items()) >= 0.995 * len(sure)


def test_picard_marks_the_same_duplicates(bam, tmp_path):
    def duplicates(path):
        return {key for key, read in primaries(path).items() if read.is_duplicate}

    again = tmp_path / "picard.bam"
    run("PicardCommandLine", "MarkDuplicates", "-I", bam, "-O", again, "-M", tmp_path / "metrics")
    assert len(duplicates(bam)) > 100
    assert duplicates(bam) == duplicates(again)


def test_five_lanes_give_five_read_groups_of_one_library(tmp_path):
    rows = [line.split("\t") for line in shared("lanes/lanes.tsv").read_text().splitlines()[1:]]
    flags = ["-r", unzipped_reference("lanes", tmp_path), "-o", tmp_path / "x.bam"]
    for first, second, *_ in rows:
        flags += ["-1", shared(f"lanes/{first}"), "-2", shared(f"lanes/{second}")]
    for sites in sorted(shared("lanes").glob("*.vcf.gz")):
        flags += ["--known-sites", sites]
    seal("seqal", *flags)
    reads = (read for read in reads_in(tmp_path / "x.bam") if not read.is_supplementary)
    assert Counter(read.get_tag("RG").rpartition(".")[0] for read in reads) == {
        f"{unit.replace(':', '.')}.tiny_n": 2 * int(pairs) for _, _, unit, pairs, *_ in rows
    }
    assert {(g["SM"], g["LB"]) for g in read_groups_in(tmp_path / "x.bam")} == {("tiny_n",) * 2}
