"""The map side of a shuffle: what a task emits becomes one sorted spill."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from seal_py.core._blocks import FAST as FAST
from seal_py.core._blocks import LIGHT as LIGHT
from seal_py.core._blocks import STORED as STORED
from seal_py.core._rows import Rows
from seal_py.core.allocator import release_surplus
from seal_py.core.batch import Batch
from seal_py.core.partition import BalancedRanges, Partitioner
from seal_py.core.sorting import sort_batches
from seal_py.core.spill import Spill, Spiller, SpillSlice, read_spills, write_spill

# Bytes that sorting takes for each record, beside the record.
SORT_BYTES_PER_ROW = 58


@dataclass(frozen=True)
class Shuffle:
    """How emitted records reach their reducers. Equal keys arrive in the order of the input."""

    partition: Partitioner = field(default_factory=BalancedRanges)
    combine: Callable[[Batch], Batch] | None = None
    """Shrinks a sorted batch before it is spilled. It may see any part of a key's records."""
    spill_level: int = LIGHT


class SortBuffer:
    """An external sort of one task's output, inside the task's memory."""

    def __init__(self, shuffle: Shuffle, task: Spiller) -> None:
        self._shuffle = shuffle
        self._task = task
        self._batches: list[Batch] = []
        self._spills: list[SpillSlice] = []
        self.held_bytes = 0
        self.is_used = False

    def add(self, batch: Batch) -> None:
        if not self._shuffle.combine:
            batch = self._shuffle.partition.route(batch)
        self._batches.append(batch)
        self.is_used = True
        copies = 2 if self._shuffle.combine else 1
        self.held_bytes += copies * batch.nbytes + SORT_BYTES_PER_ROW * len(batch)

    def spill(self) -> None:
        self._spills.append(self._write_held().whole())
        release_surplus()

    def finish(self) -> Spill:
        if not self._spills:
            return self._write_held()
        self.spill()
        spills, fan_in = self._spills, self._task.budget.fan_in
        while len(spills) > fan_in:
            groups = (spills[start : start + fan_in] for start in range(0, len(spills), fan_in))
            spills = [self._merge(group).whole() for group in groups]
        return self._merge(spills)

    def _write_held(self) -> Spill:
        batches, self._batches, self.held_bytes = self._batches, [], 0
        if self._shuffle.combine and batches:
            batches = [sort_batches(batches)]
            batches = [self._shuffle.partition.route(self._shuffle.combine(batches.pop()))]
        return write_spill([Rows(batches)], self._task, self._shuffle.spill_level)

    def _merge(self, spills: Sequence[SpillSlice]) -> Spill:
        merged = merge_spills(spills, self._task, self._shuffle.spill_level)
        for spill in spills:
            self._task.discard(spill.url)
        return merged


def merge_spills(spills: Sequence[SpillSlice], task: Spiller, level: int) -> Spill:
    merged = read_spills(spills, task.budget)
    return write_spill((Rows([batch], in_order=True) for batch in merged), task, level)
