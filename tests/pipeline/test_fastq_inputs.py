"""FASTQ as other instruments and tools write it, through the fused run."""

import lzma

import pytest

from seal_py.core.errors import InputError
from seal_py.formats.sniff import kind_of_reads
from seal_py.pipeline.options import SeqalOptions
from seal_py.pipeline.seqal import seqal
from tests.pipeline.bams import first_records, lines_in, read_groups_in, reads_in, write_fastq
from tests.support import seal


@pytest.fixture
def mates(sample):
    return first_records(sample.first, 12), first_records(sample.second, 12)


@pytest.fixture
def align(sample, tmp_path):
    """Aligns files of these records into x.bam, and gives the job's notes."""

    def align(*files, names=None, **settings):
        first, *second = (
            write_fastq(tmp_path / f"s_R{n}.fq", f, names) for n, f in enumerate(files, 1)
        )
        settings = SeqalOptions(unsorted=True, **settings)
        return seqal(sample.reference, first, second, tmp_path / "x.bam", settings)["notes"]

    return align


def test_mates_in_one_file_are_paired_unasked_and_the_rest_are_single(align, mates, tmp_path):
    align(mates[0][:1])
    single = [line.split("\t")[:11] for line in lines_in(tmp_path / "x.bam")]
    align(mates[0][1:], mates[1][1:])
    pairs = [line.split("\t")[:11] for line in lines_in(tmp_path / "x.bam")]
    assert kind_of_reads(str(tmp_path / "s_R1.fq")) == "single"
    notes = align(
        [mates[0][0], *(read for pair in [*zip(*mates, strict=True)][1:] for read in pair)]
    )
    assert [line.split("\t")[:11] for line in lines_in(tmp_path / "x.bam")] == single + pairs
    assert "so they are paired" in notes[0]
    assert notes[1] == "Reads that have no mate are aligned as single reads: 1."
    assert kind_of_reads(str(tmp_path / "s_R1.fq")) == "interleaved"
    assert kind_of_reads(str(tmp_path / "x.bam")) == "alignments"


def test_a_file_with_no_mates_is_not_taken_as_interleaved(align, mates):
    with pytest.raises(InputError, match="is not interleaved: none of its first 12 reads"):
        align(mates[0], interleaved=True)


def test_reads_that_all_have_one_name_stay_single(align, mates, tmp_path):
    align(mates[0], names=["read"] * 12)
    assert [read.is_paired for read in reads_in(tmp_path / "x.bam")] == [False] * 12


@pytest.mark.parametrize("flags", [(), ("--cluster", "local:1")])
def test_a_compressed_pipe_is_paired(sample, mates, tmp_path, flags):
    records = [read for pair in zip(*mates, strict=True) for read in pair]
    packed = lzma.compress(write_fastq(tmp_path / "i.fq", records).read_bytes())
    flags = ["-r", sample.reference, "-1", "-", *flags, "-o", tmp_path / "x.bam"]
    seal("seqal", *flags, input=packed, text=False)
    assert [read.is_proper_pair for read in reads_in(tmp_path / "x.bam")] == [True] * 24


@pytest.mark.parametrize("copy", [False, True])
def test_a_comments_umi_is_always_kept_and_its_other_tags_when_asked(align, mates, tmp_path, copy):
    notes = align(
        *mates,
        names=[f"r{n}\tRX:Z:AAAC{'CG'[n % 2]}C\tCB:Z:GG" for n in range(12)],
        copy_comments=copy,
    )
    read = reads_in(tmp_path / "x.bam")[3]
    assert (read.get_tag("RX"), read.has_tag("CB"), notes) == ("AAACGC", copy, [])


@pytest.mark.parametrize(
    ("name", "is_noted"),
    [
        ("{umi}:r{n}", True),
        ("r{n}|{umi}", True),
        ("r{n} UMI:{umi}", True),
        ("r{n}_{umi}", False),
        ("r{n} 1:N:0:{umi}", False),
        ("ACGTAC.r{n}", False),
    ],
)
def test_what_looks_like_a_umi_and_is_not_used_gets_a_note(align, mates, name, is_noted):
    notes = align(mates[0], names=[name.format(n=n, umi=mates[0][n][1][:8]) for n in range(12)])
    assert ["looks like a UMI" in note for note in notes] == [True] * is_noted


def test_elements_qualities_and_platform_are_kept(align, mates, tmp_path):
    records = [[name, bases, "+", "IPX" * 50] for name, bases, *_ in mates[0]]
    names = [f"AV230001:run1:2300000001:1:10102:{x:04}:0007 1:N:0:ACGT" for x in range(12)]
    assert align(records, names=names, centre="Ours") == []
    assert {read.qual for read in reads_in(tmp_path / "x.bam")} == {"IPX" * 50, "XPI" * 50}
    (group,) = read_groups_in(tmp_path / "x.bam")
    assert (group["ID"], group["PL"], group["CN"]) == ("2300000001.1.s", "ELEMENT", "Ours")
