import gzip
import random
import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from seal_py.core.batch import Column
from seal_py.core.errors import InputError
from seal_py.formats import bgzf
from seal_py.formats.alignments.bam_reader import read_stream
from tests.support import shared

TEXT = bytes(random.Random(0).choices(b"ACGT\n", k=300_000))


def inflate(data, step=1000):
    chunks = (data[at : at + step] for at in range(0, len(data), step))
    return b"".join(blocks.inflate().tobytes() for blocks in bgzf.blocks_in(chunks, "x.gz"))


@pytest.mark.parametrize("level", [None, *range(10)])
@pytest.mark.parametrize(
    "content", [b"", b"a", TEXT, bytes(200_000), random.Random(1).randbytes(140_000)], ids=len
)
def test_gzip_reads_what_is_compressed(content, level):
    data = bgzf.compress(content, level) + bgzf.EOF
    assert gzip.decompress(data) == inflate(data) == content


def test_plain_gzip_is_not_bgzf():
    assert bgzf.is_bgzf(bgzf.compress(TEXT)[:18])
    assert not bgzf.is_bgzf(gzip.compress(TEXT))


def test_the_next_block_is_found_from_any_offset(tmp_path):
    data = bgzf.compress(TEXT) + bgzf.EOF
    (tmp_path / "x.gz").write_bytes(data)
    starts = bgzf.Blocks.find(data, "x.gz").offsets.tolist()
    for offset in {*range(0, len(data), 997), *starts, *(start + 1 for start in starts[:-1])}:
        expected = min(start for start in starts if start >= offset)
        assert bgzf.next_block(str(tmp_path / "x.gz"), offset, len(data)) == expected


def test_a_cut_block_is_refused():
    with pytest.raises(InputError, match="cut short"):
        inflate(bgzf.compress(TEXT)[:-1])


@given(st.integers(0, 1000), st.integers(1, 255), st.sampled_from([0, 1, 6]))
def test_a_changed_byte_never_changes_the_content(offset, change, level):
    data = bytearray(bgzf.compress(TEXT[:2000], level) + bgzf.EOF)
    data[offset % len(data)] ^= change
    try:
        assert inflate(bytes(data)) == TEXT[:2000]
    except InputError as error:
        assert "x.gz" in str(error)


def test_highly_compressed_blocks_are_inflated_a_few_at_a_time():
    data = bgzf.compress(bytes(bgzf.CONTENT_BYTES)) * 200
    sizes = [blocks.content_size for blocks in bgzf.blocks_in([data], "x.gz")]
    assert sum(sizes) == 200 * bgzf.CONTENT_BYTES
    assert max(sizes) < bgzf.PIECE_BYTES + bgzf.MAX_BLOCK_BYTES


def record(position, bases, qualities, tags):
    fields = [0, position, 2, 0, 0, 0, 0, len(qualities), -1, -1, 0]
    body = struct.pack("<iiBBHHHiiii", *fields) + b"r\0" + bases + qualities + tags
    return struct.pack("<I", len(body)) + body


@given(st.integers(0, 1 << 32), st.sampled_from([0, 1, 7, 150, 3000, 50_000]))
def test_zlib_inflates_whatever_records_the_fast_encoder_is_given(seed, longest):
    chance = random.Random(seed)
    genome = chance.randbytes(longest + 500)
    records = []
    for number in range(chance.randrange(1, 4 + 300_000 // (longest + 100))):
        length, start = chance.randint(0, longest), number % 400 + chance.randrange(40)
        noise = chance.randbytes(length)
        tables = [bytes(range(kinds)) * (256 // kinds) for kinds in (1, 2, 4, 64, 256)]
        qualities = noise.translate(chance.choice(tables))
        tags = chance.choice([b"", b"RGZa\0", noise[:300], bytes(600)])
        records.append(record(2 * start, genome[start:][: (length + 1) // 2], qualities, tags))
    blocks, cuts, offsets = bgzf.deflater(1).compress_records(Column.of(records))
    assert gzip.decompress(blocks.tobytes()) == b"".join(records)
    found = bgzf.Blocks.find(blocks, "x")
    assert (found.offsets.tolist(), found.content_offsets.tolist()) == (list(offsets), list(cuts))


@given(st.integers(0, 1 << 32), st.sampled_from([0, 3, 80, 300, 40_000]))
def test_zlib_inflates_whatever_lines_the_fast_encoder_is_given(seed, longest):
    chance, deflater = random.Random(seed), bgzf.deflater(1)
    kinds = [chance.randbytes(longest), bytes(longest), b"0/0:30\t" * (longest // 7)]
    for count in (0, 1, chance.randrange(150_000 // (longest + 100))):
        lines = (chance.choice(kinds)[chance.randrange(9) :] for _ in range(count))
        text = b"\n".join(lines)
        assert gzip.decompress(deflater.compress(text, lines=True).tobytes()) == text


def test_the_fast_encoder_is_within_12_percent_of_samtools_default_on_real_reads():
    content = np.frombuffer(gzip.decompress(shared("markdup/na12878.bam").read_bytes()), np.uint8)
    (records,) = read_stream(iter([content]), "x")[1]
    ours = bgzf.deflater(1).compress_records(records)[0]
    assert len(ours) < 1.12 * len(bgzf.compress(records.data, 7))  # htslib's 6 is libdeflate's 7.
