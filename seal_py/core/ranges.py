"""The reduce side of a shuffle: cutting the spills into ranges of keys, from their indexes."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from seal_py.core.batch import Batch, Column, Offsets
from seal_py.core.sorting import key_order
from seal_py.core.spill import Spent, Spill, SpillSlice, read_spills
from seal_py.core.split import Split
from seal_py.core.task import Task

# Uncompressed bytes in a range: at most a second or two of work to lose or to wait for...
USUAL_RANGE_BYTES = 64 << 20
# ...unless that reads fewer blocks than this from each spill, as the blocks at its ends are shared.
BLOCKS_PER_SPILL = 16
# Ranges for each core, so that the cores finish together.
RANGES_PER_SLOT = 4


class Bounds(NamedTuple):
    """The keys with `low <= key < high`. None is no limit."""

    low: bytes | None
    high: bytes | None


Reach = Callable[[Bounds], Bounds]
"""A function from the keys that a range owns to those that it reads, which must include them."""


@dataclass(frozen=True)
class KeyRange(Split):
    """One reducer's keys, and the blocks that hold them.

    The offsets of all its slices lie in one array, as a thousand small ones are slow to send.
    """

    own: Bounds
    read: Bounds
    prefix_bytes: int
    urls: list[str]
    offsets: Offsets
    ends: Offsets

    def __str__(self) -> str:
        return f"the keys from {(self.own.low or b'')[:32]!r}"

    def batches(self, task: Task) -> Iterator[Batch]:
        """The records that it reads, in order."""
        spans = zip(self.urls, pairwise([0, *self.ends.tolist()]), strict=True)
        slices = [SpillSlice(url, self.offsets[start:end]) for url, (start, end) in spans]
        return task.until_cancelled(read_spills(slices, task.budget, *self.read, self.prefix_bytes))


def suggested_range_count(spills: Sequence[Spill], slots: int) -> int:
    blocks = sum(len(spill.raw_sizes) for spill in spills) // (len(spills) or 1)
    total = sum(int(spill.raw_sizes.sum()) for spill in spills)
    by_size = min(total // USUAL_RANGE_BYTES, blocks // BLOCKS_PER_SPILL)
    to_end_together = min(RANGES_PER_SLOT * slots, blocks // 2)
    count = max(by_size, to_end_together, min(slots, blocks), 1)
    return count - count % slots or count  # Whole waves, as the ranges take equally long.


class KeyRanges(Sequence[KeyRange]):
    """The ranges between `cuts`. Each is put together only when it is asked for."""

    def __init__(
        self,
        spills: Sequence[Spill],
        cuts: Sequence[bytes],
        prefix_bytes: int = 0,
        reach: Reach | None = None,
    ) -> None:
        self._urls = np.array([spill.url for spill in spills], object)
        self._offsets = np.concatenate([np.zeros(0, np.int64), *(s.offsets for s in spills)])
        self._prefix_bytes = prefix_bytes
        self._own = [Bounds(*pair) for pair in pairwise([None, *cuts, None])]
        self._read = list(map(reach, self._own)) if reach else self._own
        self._starts, self._stops = _blocks_within(spills, self._read)

    def __len__(self) -> int:
        return len(self._own)

    def __getitem__(self, number: int) -> KeyRange:  # type: ignore[override]
        starts, stops = self._starts[number], self._stops[number]
        used = starts < stops
        counts = (stops - starts + 1)[used]
        ends = counts.cumsum()
        rows = np.repeat(starts[used] - (ends - counts), counts) + np.arange(counts.sum())
        bounds, urls = (self._own[number], self._read[number]), self._urls[used].tolist()
        return KeyRange(*bounds, self._prefix_bytes, urls, self._offsets[rows], ends)

    def unshared(self, number: int) -> Spent:
        """The blocks that no other range reads."""
        read_before, read_after = self._others
        starts = np.maximum(self._starts[number], read_before[number])
        stops = np.minimum(self._stops[number], read_after[number])
        used = starts < stops
        spans = self._offsets[starts[used]], self._offsets[stops[used]]
        return Spent(self._urls[used].tolist(), spans)

    @cached_property
    def _others(self) -> tuple[Offsets, Offsets]:
        """For each range and spill, where earlier ranges' blocks end and later ones' start."""
        before = np.maximum.accumulate(np.vstack([self._starts[:1], self._stops[:-1]]))
        after = np.minimum.accumulate(np.vstack([self._stops[-1:], self._starts[:0:-1]]))
        return before, after[::-1]


def _blocks_within(spills: Sequence[Spill], bounds: Sequence[Bounds]) -> tuple[Offsets, Offsets]:
    """For each range and spill, its first block and the one after its last, among all offsets."""
    edges = sorted({key for pair in bounds for key in pair if key is not None})
    numbers = {key: number for number, key in enumerate(edges)}
    lows = np.array([0 if low is None else numbers[low] + 1 for low, _ in bounds])
    highs = np.array([len(edges) if high is None else numbers[high] for _, high in bounds])
    keys = Column.of(edges)
    starts, stops = np.empty((2, len(bounds), len(spills)), np.int64)
    before = 0
    for column, spill in enumerate(spills):
        starts[:, column] = before + _range_of(spill.last_keys, keys).searchsorted(lows)
        stops[:, column] = before + _range_of(spill.first_keys, keys).searchsorted(highs, "right")
        before += len(spill.offsets)
    return starts, stops


def _range_of(sorted_keys: Column, cuts: Column) -> Offsets:
    """How many of the cuts are at or below each key."""
    is_cut = key_order(Column.concatenate([cuts, sorted_keys])) < len(cuts)
    return np.cumsum(is_cut, dtype=np.int64)[~is_cut]
