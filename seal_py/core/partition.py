"""Partitioners: which reduce task gets which keys.

Every partition is a range of sorted keys. Numbered partitions become ranges by carrying their
number in front of the key, where the reducer never sees it.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from seal_py.core._rows import hash_keys, prefix_keys
from seal_py.core.batch import Batch, Column, Offsets
from seal_py.core.sorting import key_order
from seal_py.core.spill import Spill


class Partitioner(ABC):
    prefix_bytes: ClassVar[int] = 0

    def route(self, batch: Batch) -> Batch:
        """The batch with the keys that the shuffle sorts by."""
        return batch

    @abstractmethod
    def cuts(self, spills: Sequence[Spill], suggested_count: int) -> list[bytes]:
        """The lowest key of every range but the first, in order."""


@dataclass(frozen=True)
class BalancedRanges(Partitioner):
    """Ranges of about equal size, so that the reducers' outputs are in order, end to end.

    Equal keys stay together, as do keys that agree in their first `group_bytes`. `count` fixes
    the number of ranges; some may then be empty.
    """

    group_bytes: int | None = None
    count: int | None = None
    extra: tuple[Column, Offsets] | None = None
    """Keys at which a reducer has more to do than the bytes show, and how many bytes' worth."""

    def cuts(self, spills: Sequence[Spill], suggested_count: int) -> list[bytes]:
        count = self.count or suggested_count
        if not spills:
            return [b""] * (count - 1)
        weighed = [(spill.first_keys, spill.raw_sizes) for spill in spills]
        weighed += [self.extra] if self.extra else []
        keys = Column.concatenate([keys for keys, _ in weighed])
        order = key_order(keys)
        ends = np.cumsum(np.concatenate([sizes for _, sizes in weighed])[order])
        picks = np.searchsorted(ends, ends[-1] * np.arange(1, count) // count, side="right")
        cuts = [keys[int(block)][: self.group_bytes] for block in order[picks]]
        return cuts if self.count else sorted(set(cuts))


@dataclass(frozen=True)
class NumberedPartitions(Partitioner):
    """`count` partitions, each sorted by key. Subclass it to choose each key's."""

    count: int
    prefix_bytes: ClassVar[int] = 4

    @abstractmethod
    def assign(self, keys: Column) -> NDArray[np.uint32]:
        """Each key's partition, below `count`."""

    def route(self, batch: Batch) -> Batch:
        return Batch(prefix_keys(batch.keys, self.assign(batch.keys)), batch.values)

    def cuts(self, spills: Sequence[Spill], suggested_count: int) -> list[bytes]:
        return [number.to_bytes(self.prefix_bytes) for number in range(1, self.count)]


class HashPartitions(NumberedPartitions):
    def assign(self, keys: Column) -> NDArray[np.uint32]:
        return hash_keys(keys) % np.uint32(self.count)
