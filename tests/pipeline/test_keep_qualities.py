"""A file that keeps the sequencer's qualities gives the calls of a recalibrated one."""

import gzip

import pysam
import pytest

from seal_py.api import CallOptions, JobOptions, SeqalOptions, call, seqal, somatic
from seal_py.core.errors import InputError, UsageError
from tests.support import seal, shared

GVCF = CallOptions(gvcf=True)


def align(output, **settings):
    reads = [shared(f"human/NA12878_R{mate}.fastq.gz") for mate in (1, 2)]
    reference, options = shared("human/ref.fa.gz"), JobOptions(3)
    seqal(reference, *reads, output, SeqalOptions(**settings), options=options)


def call_from(alignments, output, table=None):
    call(alignments, output, reference=shared("human/ref.fa.gz"), calling=GVCF, recal_table=table)
    return calls_in(output)


def calls_in(path):
    return [line for line in gzip.decompress(path.read_bytes()).splitlines() if line[:2] != b"##"]


def records_in(path):
    with pysam.AlignmentFile(path) as file:
        return [read.to_string() for read in file]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, sites = tmp_path_factory.mktemp("kept"), [shared("human/known_sites.vcf.gz")]
    align(folder / "plain.bam")
    align(folder / "recal.bam", known_sites=sites, call=GVCF)
    align(folder / "kept.bam", known_sites=sites, call=GVCF, keep_qualities=True)
    return folder


def test_the_file_has_the_sequencers_qualities_and_the_table_lies_beside_it(folder):
    kept = records_in(folder / "kept.bam")
    assert kept == records_in(folder / "plain.bam") != records_in(folder / "recal.bam")
    assert (folder / "kept.recal.table").read_text() == (folder / "recal.recal.table").read_text()


def test_the_calls_are_the_same_fused_and_through_the_table(folder, tmp_path):
    expected, out = calls_in(folder / "recal.g.vcf.gz"), tmp_path / "x.g.vcf.gz"
    assert calls_in(folder / "kept.g.vcf.gz") == expected
    assert call_from(folder / "kept.bam", out, folder / "kept.recal.table") == expected
    assert call_from(folder / "kept.bam", out) != expected


def test_a_tumour_and_its_normal_are_called_through_their_tables(folder, tmp_path):
    """The normal is some first reads of the same sample, under another name."""
    reference, sites = shared("human/ref.fa.gz"), [shared("human/known_sites.vcf.gz")]
    normal = tmp_path / "normal.fastq"
    lines = gzip.decompress(shared("human/NA12878_R1.fastq.gz").read_bytes()).splitlines(True)
    normal.write_bytes(b"".join(lines[: 4 * 12_000]))
    for name in "recal", "kept":
        settings = SeqalOptions(known_sites=sites, keep_qualities=name == "kept", sample="n")
        seqal(reference, normal, None, tmp_path / f"{name}.bam", settings)
    expected, out = tmp_path / "recal.vcf.gz", tmp_path / "kept.vcf.gz"
    somatic(folder / "recal.bam", expected, reference=reference, normal=tmp_path / "recal.bam")
    command = (
        *("somatic", folder / "kept.bam", "--normal", tmp_path / "kept.bam", "-r", reference),
        *("--recal-table", folder / "kept.recal.table", "-o", out),
    )
    seal(*command, "--normal-recal-table", tmp_path / "kept.recal.table")
    assert calls_in(out) == calls_in(expected)
    seal(*command)
    assert calls_in(out) != calls_in(expected)


def test_a_table_is_not_applied_twice_or_to_other_reads(folder, tmp_path):
    with pytest.raises(InputError, match="is recalibrated already"):
        call_from(folder / "recal.bam", tmp_path / "x.vcf.gz", folder / "recal.recal.table")
    with pytest.raises(InputError, match="has none of the read groups"):
        call_from(folder / "kept.bam", tmp_path / "x.vcf.gz", shared("bqsr/chr17.table.gz"))
    assert not list(tmp_path.iterdir())


def test_there_is_nothing_to_keep_without_known_sites():
    with pytest.raises(UsageError, match="needs --known-sites"):
        SeqalOptions(keep_qualities=True)
