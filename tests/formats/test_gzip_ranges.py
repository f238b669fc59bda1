import gzip
import random
import zlib
from itertools import pairwise
from types import SimpleNamespace

import deflate
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from seal_py.core.errors import InputError
from seal_py.core.split import Extent
from seal_py.formats import bgzf, gzip_ranges
from seal_py.formats.gzip_ranges import Members, Unsplittable, reading
from seal_py.formats.text_stream import TextStream

TASK = SimpleNamespace(until_cancelled=iter)
GZIP_WINDOW = 31
STRATEGIES = [zlib.Z_DEFAULT_STRATEGY, zlib.Z_FIXED, zlib.Z_HUFFMAN_ONLY, zlib.Z_RLE]
FLUSHES = [zlib.Z_NO_FLUSH, zlib.Z_SYNC_FLUSH, zlib.Z_FULL_FLUSH, zlib.Z_PARTIAL_FLUSH]


def some_text(seed, size):
    """Bytes of skewed frequencies, so some get long codes, with repeats of any length and reach."""
    rng, text = random.Random(seed), bytearray()
    weights = [0.6 ** min(byte, 18) for byte in range(256)]
    letters = bytes(rng.choices(range(256), weights, k=20_000))
    while len(text) < size:
        text += letters[(at := rng.randrange(20_000)) : at + rng.randrange(1, 60)]
        repeat = text[-rng.choice([1, 2, 7, 15, 16, 33, 32_768, rng.randrange(1, 32_768)]) :]
        text += (repeat[:300] * 300)[: rng.choice([3, 4, 9, 40, 258, rng.randrange(300)])]
    return bytes(text[:size])


def member(text, level=6, strategy=zlib.Z_DEFAULT_STRATEGY, flush=zlib.Z_NO_FLUSH):
    """In small blocks. pigz joins its threads' work by such flushes."""
    packer = zlib.compressobj(level, wbits=GZIP_WINDOW, memLevel=3, strategy=strategy)
    parts = (text[at : at + 9000] for at in range(0, len(text), 9000))
    return b"".join(packer.compress(part) + packer.flush(flush) for part in parts) + packer.flush()


def read_in_ranges(path, content, count, piece_bytes=5000):
    """The text, as read from the start of each piece, and how many ranges there were."""
    path.write_bytes(content)
    url, size = str(path), len(content)
    cuts = sorted({size * cut // count for cut in range(count + 1)} | {0, 1})
    surveys = [gzip_ranges.survey(Extent(url, *ends), size, TASK) for ends in pairwise(cuts)]
    texts, checks = [], []
    for blocks in gzip_ranges.link(url, size, surveys):
        start, window = blocks.start, blocks.window
        checks.append(Members())
        for end, piece in blocks.pieces(piece_bytes):
            checks[-1].add(piece.text, piece.trailers)
            texts.append(gzip_ranges.inflate_between(url, start, end, window, len(piece.text)))
            assert np.array_equal(texts[-1], piece.text)
            texts[-1] = texts[-1].tobytes()
            start, window = end, gzip_ranges.pack_window(piece.window)
    gzip_ranges.check_members(checks)
    return b"".join(texts), len(checks)


TEXT = some_text(1, 300_000)
members = st.builds(
    lambda at, size, zeros, **how: member(TEXT[at : at + size], **how) + bytes(zeros),
    at=st.integers(0, 100_000),
    size=st.sampled_from([0, 1, 500, 40_000, 150_000]),
    zeros=st.sampled_from([0, 0, 1, 700]),
    level=st.sampled_from([0, 1, 6, 9]),
    strategy=st.sampled_from(STRATEGIES),
    flush=st.sampled_from(FLUSHES),
)


@given(st.lists(members, min_size=1, max_size=4), st.integers(1, 40), st.integers(1, 70_000))
def test_any_members_in_any_ranges_give_the_text_that_zlib_does(tmp_path, parts, count, piece):
    content = b"".join(parts)
    assert read_in_ranges(tmp_path / "x", content, count, piece)[0] == gzip.decompress(content)


@pytest.mark.parametrize(
    "pack",
    [
        member,
        lambda text: member(text, flush=zlib.Z_SYNC_FLUSH) + bytes(999),
        lambda text: bytes(deflate.gzip_compress(text, 9)),
        lambda text: b"".join(gzip.compress(text[at : at + 4000]) for at in range(0, 10**6, 4000)),
        lambda text: bgzf.compress(text) + bgzf.EOF * 600,
    ],
    ids=["zlib", "pigz", "libdeflate", "members", "bgzf"],
)
def test_usual_files_are_really_split_though_read_a_little_at_a_time(tmp_path, monkeypatch, pack):
    monkeypatch.setattr(reading, "READ_BYTES", 60_000)
    text = some_text(2, 1_000_000)
    assert read_in_ranges(tmp_path / "x", pack(text), 3) == (text, 4)


def test_every_field_of_a_header_is_passed_over(tmp_path):
    header = b"\x1f\x8b\x08\x1e" + bytes(6) + b"\x03\0a\0b" + b"name\0" + b"comment\0"
    content = header + zlib.crc32(header).to_bytes(4, "little")[:2] + member(TEXT)[10:]
    assert read_in_ranges(tmp_path / "x", content * 2, 5)[0] == TEXT * 2


def test_blocks_that_are_only_the_content_of_a_stored_one_are_not_trusted(tmp_path):
    decoy = member(TEXT)
    text, ranges = read_in_ranges(tmp_path / "x", member(decoy, level=0), 20)
    assert (text, ranges) == (decoy, 1)


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: content[:5],
        lambda content: content[:-1],
        lambda content: content[:-8],
        lambda content: content[: len(content) // 2],
        lambda content: content[:-5] + bytes([content[-5] ^ 1]) + content[-4:],
        lambda content: content[:-1] + b"\1",
        lambda content: content + b"rubbish after the end",
        lambda content: content + content[:10],
        lambda content: content + gzip.compress(b"text")[:-4] + bytes(4) + content,
    ],
)
@pytest.mark.parametrize("count", [1, 9])
def test_a_cut_file_a_wrong_trailer_and_rubbish_are_refused(tmp_path, damage, count):
    with pytest.raises(Unsplittable):
        read_in_ranges(tmp_path / "x", damage(member(TEXT)), count)
    with pytest.raises(InputError, match=r"x (ends in the middle of its|has corrupt) gzip data"):
        list(TextStream(str(tmp_path / "x"), 7000 * count))


def test_no_flipped_bit_changes_the_text_unnoticed(tmp_path):
    rng, text, refused = random.Random(1), TEXT[:40_000], 0
    content = member(text) + member(text[:999], 0) + member(text[:999], 6, zlib.Z_FIXED)
    for _ in range(200):
        damaged = bytearray(content)
        damaged[rng.randrange(len(content))] ^= 1 << rng.randrange(8)
        try:
            assert read_in_ranges(tmp_path / "x", damaged, 4)[0] == text + 2 * text[:999]
        except Unsplittable:
            refused += 1
    assert refused > 180


def test_a_block_too_large_for_memory_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "BLOCK_TEXT_BYTES", 100_000)
    with pytest.raises(Unsplittable):
        read_in_ranges(tmp_path / "x", gzip.compress(bytes(1_000_000)), 2)


def test_a_stream_is_cut_at_the_same_bytes_whatever_its_members(tmp_path):
    content, text = member(TEXT) + gzip.compress(b"") + member(TEXT), TEXT + TEXT
    (tmp_path / "x").write_bytes(content + bytes(9))
    stream = TextStream(str(tmp_path / "x"), 7000)
    assert list(map(bytes, stream)) == [text[at : at + 7000] for at in range(0, len(text), 7000)]
    assert stream.position == len(content) + 9
