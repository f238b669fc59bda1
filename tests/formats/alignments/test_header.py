import struct

import pytest

from seal_py.core.errors import InputError
from seal_py.formats.alignments.header import Header

TEXT = (
    "@HD\tVN:1.5\tSO:queryname\tSS:queryname:natural\n"
    "@SQ\tSN:chr1\tLN:100\txx:kept\n"
    "@RG\tID:a\tSM:Zoë\n"
    "@PG\tID:seal\tPN:seal\n"
    "@PG\tID:bwa\tCL:bwa mem\tPP:seal\txx:kept\n"
    "@CO\tany\ttext\n"
)


def test_text_and_bam_keep_every_field():
    header = Header.from_text(TEXT)
    assert header.to_text() == TEXT
    assert Header.from_bam(header.to_bam() + b"more", "x") == (header, len(header.to_bam()))


def test_a_bam_header_that_is_not_all_there_asks_for_more():
    data = Header.from_text(TEXT).to_bam()
    assert all(Header.from_bam(data[:size], "x") is None for size in range(len(data)))


def test_contigs_come_from_the_binary_list_when_the_text_has_none():
    data = b"BAM\1" + struct.pack("<III", 0, 1, 3) + b"c1\0" + struct.pack("<I", 77)
    assert Header.from_bam(data, "x")[0].to_text() == "@SQ\tSN:c1\tLN:77\n"


@pytest.mark.parametrize("lengths", [(2**32 - 1, 0), (0, 2**31)])
def test_a_lying_length_is_refused_at_once(lengths):
    with pytest.raises(InputError, match="corrupt"):
        Header.from_bam(b"BAM\1" + struct.pack("<II", *lengths), "x")


def test_a_program_gets_a_new_id_and_follows_the_last():
    program = Header.from_text(TEXT).with_program("seal", "seal x").programs[-1]
    assert (program["ID"], program["PP"], program["CL"]) == ("seal.1", "bwa", "seal x")


def test_a_command_line_cannot_add_a_field_or_a_line():
    text = Header().with_program("seal", "seal -o 'a\tID:b\n@SQ'").to_text()
    assert text.endswith("\tCL:seal -o 'a\\tID:b\\n@SQ'\n")


def test_tabs_that_an_aligner_left_in_its_command_line_stay_in_it():
    header = Header.from_text("@PG\tID:bwa\tCL:bwa mem -R @RG\tID:a\tSM:s ref.fa\n")
    assert header.programs == ({"ID": "bwa", "CL": "bwa mem -R @RG\tID:a\tSM:s ref.fa"},)


def test_a_new_order_drops_the_old_claims():
    header = Header.from_text(TEXT).with_order("coordinate")
    assert header.top == {"VN": "1.5", "SO": "coordinate"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("@CO\tx\n@SQ SN:a LN:1\n", "line 2 .* between tabs"),
        ("@SQ\tSN:a\n", "needs LN"),
        ("@SQ\tSN:a\tLN:many\n", "LN must be"),
        ("@SQ\tSN:a\tLN:3000000000\n", "LN must be"),
        ("@SQ\tSN:a\tLN:1\n@SQ\tSN:a\tLN:2\n", "two different contigs called a"),
        ("@RG\tID:a\tSM:1\n@RG\tID:a\tSM:2\n", "two different read groups called a"),
    ],
)
def test_a_bad_line_is_named(text, cause):
    with pytest.raises(InputError, match=cause):
        Header.from_text(text, "x.sam")


@pytest.mark.parametrize(("piece", "count"), [("@CO\n", 2_100_001), ("\t", 12_600_001)])
def test_a_header_that_would_not_fit_in_memory_is_refused(piece, count):
    with pytest.raises(InputError, match="over 2,100,000 lines"):
        Header.from_text(piece * count)
