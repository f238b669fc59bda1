"""The reduce side of a shuffle: cutting the spills into ranges of keys, from their indexes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from seal_py.core.batch import Column, Offsets
from seal_py.core.sorting import key_order
from seal_py.core.spill import Spill, SpillSlice
from seal_py.core.split import Extent, Split

# Uncompressed bytes in a range: at most a second or two of work to lose or to wait for...
USUAL_RANGE_BYTES = 64 << 20
# ...unless that reads fewer blocks than this from each spill, as the blocks at its ends are shared.
BLOCKS_PER_SPILL = 16
# Ranges for each core, so that the cores finish together.
RANGES_PER_SLOT = 4


@dataclass(frozen=True)
class KeyRange(Split):
    """The records with `low <= key < high`, and the blocks that hold them.

    The offsets of all its slices lie in one array, as a thousand small ones are slow to send.
    """

    low: bytes | None
    high: bytes | None
    urls: list[str]
    offsets: Offsets
    ends: Offsets

    def __str__(self) -> str:
        return f"the keys from {(self.low or b'')[:32]!r}"

    def slices(self) -> list[SpillSlice]:
        return [SpillSlice(url, self.offsets[start:end]) for url, start, end in self._spans()]

    def own_extents(self) -> Iterator[Extent]:
        """The blocks that no other range reads."""
        for url, start, end in self._spans():
            if end - start > 3:
                yield Extent(url, int(self.offsets[start + 1]), int(self.offsets[end - 2]))

    def _spans(self) -> Iterator[tuple[str, int, int]]:
        ends = self.ends.tolist()
        return zip(self.urls, [0, *ends], ends, strict=False)


def suggested_range_count(spills: Sequence[Spill], slots: int) -> int:
    blocks = sum(len(spill.raw_sizes) for spill in spills) // (len(spills) or 1)
    total = sum(int(spill.raw_sizes.sum()) for spill in spills)
    by_size = min(total // USUAL_RANGE_BYTES, blocks // BLOCKS_PER_SPILL)
    to_end_together = min(RANGES_PER_SLOT * slots, blocks // 2)
    count = max(by_size, to_end_together, min(slots, blocks), 1)
    return count - count % slots or count  # Whole waves, as the ranges take equally long.


class KeyRanges(Sequence[KeyRange]):
    """The ranges between `cuts`. Each is put together only when it is asked for."""

    def __init__(self, spills: Sequence[Spill], cuts: Sequence[bytes]) -> None:
        self._urls = np.array([spill.url for spill in spills], object)
        self._offsets = np.concatenate([np.zeros(0, np.int64), *(s.offsets for s in spills)])
        self._bounds = [None, *cuts, None]
        numbers, cut_keys = np.arange(len(cuts) + 1), Column.of(cuts)
        # For each range and spill, its first block and the one after its last, in `_offsets`.
        self._blocks = np.empty((len(numbers), 2, len(spills)), np.int64)
        before = 0
        for column, spill in enumerate(spills):
            starts = _range_of(spill.last_keys, cut_keys).searchsorted(numbers)
            stops = _range_of(spill.first_keys, cut_keys).searchsorted(numbers, "right")
            self._blocks[:, :, column] = before + np.column_stack([starts, stops])
            before += len(spill.offsets)

    def __len__(self) -> int:
        return len(self._bounds) - 1

    def __getitem__(self, number: int) -> KeyRange:  # type: ignore[override]
        starts, stops = self._blocks[number]
        used = starts < stops
        counts = (stops - starts + 1)[used]
        ends = counts.cumsum()
        rows = np.repeat(starts[used] - (ends - counts), counts) + np.arange(counts.sum())
        low, high = self._bounds[number], self._bounds[number + 1]
        return KeyRange(low, high, self._urls[used].tolist(), self._offsets[rows], ends)


def _range_of(sorted_keys: Column, cuts: Column) -> Offsets:
    """How many of the cuts are at or below each key."""
    is_cut = key_order(Column.concatenate([cuts, sorted_keys])) < len(cuts)
    return np.cumsum(is_cut, dtype=np.int64)[~is_cut]
