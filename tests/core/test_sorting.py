import random
from contextlib import suppress
from itertools import pairwise

import numpy as np
import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from seal_py.core._blocks import LIGHT, STORED, BadBlock, LocalBlocks, Merge, Packer
from seal_py.core._rows import Rows
from seal_py.core.batch import Column
from seal_py.core.sorting import group_starts, key_order, sort_batches, sorted_pieces
from tests.core.jobs import batch_of, pairs_in

# Long shared prefixes and zero bytes are where a word-at-a-time sort goes wrong.
KEYS = st.lists(st.sampled_from([b"\0", b"a", b"\xff", b"\0" * 7]), max_size=5).map(b"".join)
PAIRS = st.lists(st.tuples(KEYS, st.binary(max_size=9)), max_size=150)
SIZES = st.integers(1, 400)


def by_key(pairs):
    return sorted(pairs, key=lambda pair: pair[0])


@given(st.lists(PAIRS, max_size=3))
def test_the_sort_is_stable_and_bytewise(lists):
    assert pairs_in([sort_batches([batch_of(pairs) for pairs in lists])]) == by_key(
        pair for pairs in lists for pair in pairs
    )


def test_many_numbers_sort_as_numpy_sorts_them():
    numbers = np.random.default_rng(1).integers(0, 1 << 40, 50_000).astype(">u8") >> 8 << 8
    keys = Column.of_rows(numbers.astype(">u8"))
    assert np.array_equal(key_order(keys), np.argsort(numbers, kind="stable"))


def test_very_long_equal_keys_keep_their_order():
    pairs = [(b"k" * 3_000_000, b"%d" % row) for row in range(3)]
    assert pairs_in([sort_batches([batch_of(pairs)])]) == pairs


@given(PAIRS, SIZES)
def test_pieces_hold_all_the_records_in_order(pairs, piece_bytes):
    assert pairs_in(sorted_pieces([batch_of(pairs)], piece_bytes)) == by_key(pairs)


def packed(pairs, block_bytes, level=LIGHT):
    return Packer(Rows([batch_of(pairs)]), level, block_bytes, 3 * block_bytes)


def blocks_of(pairs, block_bytes, level=LIGHT):
    return (frames.tobytes() for frames, *_ in packed(pairs, block_bytes, level))


@given(st.lists(PAIRS, max_size=6), SIZES, SIZES, st.none() | KEYS, st.none() | KEYS)
def test_the_merge_is_stable_and_keeps_to_its_range(lists, block_bytes, batch_bytes, low, high):
    levels = [STORED, LIGHT] * 3
    streams = [blocks_of(p, block_bytes, level) for p, level in zip(lists, levels, strict=False)]
    merged = Merge(streams, batch_bytes, low, high)
    everything = by_key(pair for pairs in lists for pair in pairs)
    assert pairs_in(merged) == [
        (key, value)
        for key, value in everything
        if (low or b"") <= key < (b"\xff" * 40 if high is None else high)
    ]


@given(PAIRS, SIZES)
def test_a_block_is_indexed_by_its_first_and_last_keys(pairs, block_bytes):
    for frames, sizes, *facts in packed(pairs, block_bytes):
        blocks = map(bytes, np.split(frames, sizes.cumsum()[:-1]))
        for block, raw_size, first, last in zip(blocks, *facts, strict=True):
            held = pairs_in(Merge([[block]], 1000))
            assert (first, last) == (held[0][0], held[-1][0])
            assert len(zstandard.decompress(block)) == raw_size


@pytest.mark.parametrize("block", [b"", b"\0" * 4, b"\xff" * 64, b"\1\0\0\0" + b"\xff" * 9])
def test_a_block_with_lying_sizes_is_refused(block):
    with pytest.raises(BadBlock):
        Merge([[zstandard.compress(block)]], 1000)


@pytest.mark.parametrize("level", [LIGHT, STORED])
def test_a_block_with_any_byte_changed_or_cut_off_is_refused_or_unharmed(level):
    pairs = [(b"%03d" % row, b"value") for row in range(20)]
    [block] = blocks_of(pairs, 1 << 20, level)
    for at in range(len(block)):
        with pytest.raises(BadBlock):
            Merge([[block[:at]]], 1000)
        with suppress(BadBlock):
            changed = block[:at] + bytes([block[at] ^ 4]) + block[at + 1 :]
            assert pairs_in(Merge([[changed]], 1000)) == pairs


@pytest.mark.parametrize("width", [3, 8, 16])
def test_many_spills_of_keys_with_a_shared_start_merge_in_order(width):
    chance = random.Random(width)
    keys = [(b"\xff" * 12 + chance.randbytes(2) + b"\0\0")[-width:] for _ in range(6000)]
    pairs = [(key, b"%d" % row * (row % 3)) for row, key in enumerate(keys)]
    bounds = [0, *range(5000, 6001, 40)]
    streams = [blocks_of(pairs[start:end], 5000, STORED) for start, end in pairwise(bounds)]
    assert pairs_in(Merge(streams, 10_000)) == by_key(pairs)


def test_a_local_spill_is_read_in_parts_and_refused_if_short_or_gone(tmp_path):
    pairs, path = [(b"%03d" % row, b"value") for row in range(200)], tmp_path / "spill"
    frames, sizes, *_ = next(Packer(Rows([batch_of(pairs)]), STORED, 200, 1 << 20))

    def read():
        return pairs_in(Merge([LocalBlocks(str(path), np.append(0, sizes.cumsum()), 500)], 1000))

    path.write_bytes(frames)
    assert read() == pairs
    for spoil in (lambda: path.write_bytes(frames[:-1]), path.unlink):
        spoil()
        with pytest.raises(BadBlock):
            read()
    path.mkdir()
    with pytest.raises(IsADirectoryError, match="spill"):
        read()


def test_groups_start_where_the_leading_bytes_change():
    keys = Column.of([b"", b"", b"a", b"ab1", b"ab2", b"ab2", b"b"])
    assert group_starts(keys).tolist() == [0, 2, 3, 4, 6]
    assert group_starts(keys, 2).tolist() == [0, 2, 3, 6]
