import random
import struct
import zlib

import pytest

from seal_py.core.errors import InputError
from seal_py.formats import bgzf
from seal_py.formats.bgzf_end import check_end
from seal_py.formats.fasta import read_fasta
from seal_py.formats.text_stream import TextStream
from tests.support import run

RNG = random.Random(1)
READS = [
    b"@M1:7:FC:1:1101:%d:5 1:N:0:AC\n%s\n+\n%s\n"
    % (x, bytes(RNG.choices(b"ACGT", k=150)), b"F" * 150)
    for x in range(1500)
]
READERS = [check_end, lambda url: list(TextStream(url, 100_000))]


def block(content):
    body = zlib.compress(content, 1, wbits=-15)
    trailer = struct.pack("<II", zlib.crc32(content), len(content))
    return bgzf.EOF[:16] + struct.pack("<H", len(body) + 25) + body + trailer


def as_bcl2fastq(reads):
    """Blocks of whole reads, up to 65,494 bytes, and no block that marks the end."""
    contents = [b""]
    for read in reads:
        if len(contents[-1]) + len(read) > 65_494:
            contents.append(b"")
        contents[-1] += read
    return b"".join(map(block, contents))


def cuts_of(content):
    """The file as a killed writer leaves it, with a full block at the least."""
    blocks = bgzf.Blocks.find(content, "x")
    ends = zip(blocks.offsets[:-2], blocks.content_offsets, strict=False)
    return [content[:end] for end, size in ends if size > 60_000]


@pytest.mark.parametrize("read", READERS)
@pytest.mark.parametrize("writer", ["bgzip", "seal", "joined"])
def test_a_file_cut_between_blocks_is_refused(tmp_path, read, writer):
    path = tmp_path / "x"
    path.write_bytes(b"".join(READS))
    whole = bgzf.compress(path.read_bytes()) + bgzf.EOF
    before = whole if writer == "joined" else b""
    if writer != "seal":
        run("bgzip", path)
        whole = (tmp_path / "x.gz").read_bytes()
    assert len(cuts_of(whole)) == 7
    for cut in cuts_of(whole):
        path.write_bytes(before + cut)
        with pytest.raises(InputError, match="lacks the end-of-file block"):
            read(str(path))
    path.write_bytes(before + whole)
    read(str(path))


@pytest.mark.parametrize("read", READERS)
def test_bcl2fastqs_files_are_read_however_full_their_last_block(tmp_path, read):
    for count in [1, *range(385, 395)]:
        (tmp_path / "x").write_bytes(as_bcl2fastq(READS[:500]) + as_bcl2fastq(READS[:count]))
        read(str(tmp_path / "x"))


def test_a_cut_reference_is_refused_too(tmp_path):
    (tmp_path / "x").write_bytes(cuts_of(bgzf.compress(b">c\n" + b"A" * 200_000) + bgzf.EOF)[-1])
    with pytest.raises(InputError, match="lacks the end-of-file block"):
        list(read_fasta(str(tmp_path / "x")))


@pytest.mark.parametrize("read", READERS)
@pytest.mark.parametrize("level", [0, 1, 6])
def test_seals_own_fastq_is_refused_when_cut_after_a_short_block(tmp_path, read, level):
    path, lots = tmp_path / "x", [READS[:3], READS[3:400], READS[400:410]]
    pieces = [bgzf.deflater(level).compress(b"".join(lot), fastq=True).tobytes() for lot in lots]
    for count in (1, 2, 3):
        path.write_bytes(b"".join(pieces[:count]))
        with pytest.raises(InputError, match="lacks the end-of-file block"):
            read(str(path))
    path.write_bytes(b"".join(pieces) + bgzf.EOF)
    assert run("bgzip", "-dc", path).encode() == b"".join(READS[:410])
    path.write_bytes(path.read_bytes() + as_bcl2fastq(READS[:9]))
    read(str(path))
