import gzip
import os
import struct
import threading
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from seal_py.core.batch import Column
from seal_py.core.errors import InputError, UsageError
from seal_py.formats import bgzf
from seal_py.formats.alignments._records import BadRecord, print_sam, whole_records
from seal_py.formats.alignments.header import Header
from seal_py.formats.alignments.sam import SamParser
from tests.formats.alignments.samples import (
    CONTIGS,
    copy,
    header,
    line,
    random_lines,
    view,
    write_sam,
)

LINES = list(random_lines(3000))
HEADER = Header.from_text(header())
EVERY_TAG = line(
    *("r", 0, "chr1", 5, "1S2M1I", "ACGN", "XA:A:x", "Xc:i:-1", "Xs:i:-300", "Xi:i:-2147483648"),
    *("XS:i:300", "XI:i:4294967295", "Xf:f:1.5", "XZ:Z:a b", "XE:Z:", "XH:H:1AE3", "Bc:B:c,-128"),
    *("BS:B:S,1,65535", "Bf:B:f,0.5,-2", "BE:B:I"),
)


def records_of(lines):
    return SamParser.of(HEADER, "x.sam").parse("".join(lines).encode(), [])


def raw_bam(lines):
    return HEADER.to_bam() + records_of(lines).data.tobytes()


def blocked(content, block_bytes=bgzf.CONTENT_BYTES, level=1):
    """With no regard for where records end, as htsjdk writes."""
    starts = range(0, len(content), block_bytes)
    return (
        b"".join(bgzf.compress(content[at : at + block_bytes], level) for at in starts) + bgzf.EOF
    )


def fed(path, content):
    def feed():
        with suppress(BrokenPipeError):
            path.write_bytes(content)

    os.mkfifo(path)
    threading.Thread(target=feed, daemon=True).start()
    return path


def read(tmp_path, content, pipe=False):
    if pipe:
        fed(tmp_path / "in", content)
    else:
        (tmp_path / "in").write_bytes(content)
    copy([tmp_path / "in"], tmp_path / "out.sam")
    lines = (tmp_path / "out.sam").read_text().splitlines(keepends=True)
    return [each for each in lines if not each.startswith("@")]


ENCODINGS = {
    "sam": lambda lines: (header() + "".join(lines)).encode(),
    "sam.gz": lambda lines: gzip.compress(ENCODINGS["sam"](lines), 1),
    "sam.bgz": lambda lines: blocked(ENCODINGS["sam"](lines)),
    "bam": lambda lines: blocked(raw_bam(lines)),
    "bam in tiny blocks": lambda lines: blocked(raw_bam(lines), 501),
    "bam with empty blocks": lambda lines: blocked(raw_bam(lines), 9000).replace(
        bgzf.EOF[:16], bgzf.EOF + bgzf.EOF[:16]
    ),
    "bam, not compressed": raw_bam,
}


@pytest.mark.parametrize("pipe", [False, True])
@pytest.mark.parametrize("encoding", ENCODINGS)
def test_every_record_is_read_once_and_in_order(tmp_path, encoding, pipe):
    assert read(tmp_path, ENCODINGS[encoding](LINES), pipe) == LINES


@pytest.mark.parametrize("pipe", [False, True])
@pytest.mark.parametrize("encoding", ENCODINGS)
def test_a_header_alone_is_a_file_with_no_records(tmp_path, encoding, pipe):
    assert read(tmp_path, ENCODINGS[encoding]([]), pipe) == []


@pytest.mark.parametrize("encoding", ["sam", "bam"])
def test_records_may_be_longer_than_a_split(tmp_path, encoding):
    long = line("long", 4, "*", 0, "*", "ACGT" * 200_000)
    lines = [long, *LINES[:900], long, long, *LINES[900:], long]
    assert read(tmp_path, ENCODINGS[encoding](lines)) == lines


def nesting(count):
    """Reads that each carry `count` other records in a tag."""
    inner = ",".join(map(str, records_of(LINES[:count]).data))
    return [
        line(f"r{n}", 0, "chr1", 1, "4M", "ACGT", f"XB:B:C,{inner}", "XC:i:1") for n in range(9)
    ]


def test_records_inside_a_tag_are_not_taken_for_a_boundary(tmp_path):
    assert read(tmp_path, blocked(raw_bam(nesting(200)), 3000, level=0)) == nesting(200)


def test_a_boundary_that_was_guessed_wrong_is_caught_and_a_pipe_gets_past_it(tmp_path):
    content = blocked(raw_bam(nesting(2000)), 3000, level=0)
    with pytest.raises(InputError, match="through a pipe"):
        read(tmp_path, content)
    (tmp_path / "in").unlink()
    assert read(tmp_path, content, pipe=True) == nesting(2000)


def test_a_long_cigar_and_every_tag_survive_as_samtools_reads_them(tmp_path):
    lines = [
        EVERY_TAG,
        line("long", 0, "chr1", 9, "1M1I" * 40_000, "AC" * 40_000, "NM:i:3"),
        line("bare", 256, "chr1", 9, "4M", "*"),
        "unscored\t0\tchr1\t9\t0\t3M\t=\t20\t-5\tACG\t*\n",
    ]
    copy([write_sam(tmp_path / "in.sam", lines)], tmp_path / "out.bam")
    assert view(tmp_path / "out.bam") == lines
    assert read(tmp_path, (tmp_path / "out.bam").read_bytes()) == lines


def test_sam_may_have_a_byte_order_mark_windows_line_ends_and_blank_lines(tmp_path):
    text = "\ufeff" + header() + "\n" + "".join(LINES[:5]) + "\n" + LINES[5].rstrip()
    assert read(tmp_path, text.replace("\n", "\r\n").encode()) == LINES[:6]


def test_stray_spaces_are_dropped_except_from_a_text_tag(tmp_path):
    noted = line().replace("\n", "\tXZ:Z:a \n")
    text = " \n" + header() + " \t\n" + LINES[0].replace("\n", "  \n") + "  \n" + noted
    assert read(tmp_path, text.encode()) == [LINES[0], noted]


@pytest.mark.parametrize("pipe", [False, True])
@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ("r\t0\tchr1\n", "fewer than 11 fields"),
        ("@RG\tID:late\n", "header line"),
        (line(contig="chr9"), "no @SQ line"),
        (line(cigar="5M"), "differ in length"),
        (line(cigar="4Q"), "CIGAR is malformed"),
        (line(position=2**31), "POS"),
        (line(flag="x"), "FLAG"),
        (line().replace("IIII", "III"), "qualities differ"),
        (line().replace("\n", "\tXB:B:c,200\n"), "tag"),
    ],
)
def test_a_bad_line_is_named_by_its_number(tmp_path, bad, cause, pipe):
    with pytest.raises(InputError, match=f"line 3,004 .*{cause}"):
        read(tmp_path, ENCODINGS["sam"]([*LINES, bad, *LINES[:9]]), pipe)
    assert not (tmp_path / "out.sam").exists()


@pytest.mark.parametrize("pipe", [False, True])
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (blocked(raw_bam(LINES))[: -len(bgzf.EOF)], "cut short"),
        (blocked(raw_bam(LINES))[:50_000], "cut short|partial copy"),
        (blocked(raw_bam(LINES)[:-5]), "middle of a record|runs past"),
        (blocked(HEADER.to_bam()[:-5]), "middle of its header"),
        (blocked(raw_bam(LINES[:9]) + struct.pack("<I", 2**31) + bytes(99)), "record 10 .*256 MB"),
        (b"@read1\nACGT\n+\nIIII\n", "FASTQ"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_broken_file_is_refused(tmp_path, content, cause, pipe):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, content, pipe)


def test_one_file_cannot_be_given_twice(tmp_path):
    (tmp_path / "link").symlink_to(write_sam(tmp_path / "in.sam", LINES[:1]))
    with pytest.raises(UsageError, match="same file"):
        copy([tmp_path / "in.sam", tmp_path / "link"], tmp_path / "out.sam")


CHANGES = st.lists(st.tuples(st.integers(0, 999), st.integers(0, 255)), min_size=1, max_size=3)
NAMES = Column.of([name.encode() for name in CONTIGS])


def changed(data, changes):
    data = bytearray(data)
    for offset, value in changes:
        data[offset % len(data)] = value
    return data


@given(CHANGES)
def test_a_changed_record_is_refused_or_prints_as_one_line(changes):
    data = np.frombuffer(changed(records_of([EVERY_TAG]).data, changes), np.uint8)
    with suppress(BadRecord):
        records = whole_records(data, len(CONTIGS))
        assert print_sam(records, NAMES, 5).tobytes().count(b"\n") == len(records)


@given(CHANGES)
def test_a_changed_line_is_refused_or_gives_valid_records(changes):
    with suppress(InputError):
        records = SamParser.of(HEADER, "x").parse(bytes(changed(EVERY_TAG.encode(), changes)), [])
        assert list(whole_records(records.data, len(CONTIGS))) == list(records)
