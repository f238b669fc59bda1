"""Spills: sorted records on disk.

A spill is a row of zstd frames, each a checksummed block of records. Its sparse index, the first
and last key of every block, is kept in the task's commit, so a reader asks only for its blocks.
"""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from seal_py.core import storage
from seal_py.core._blocks import BadBlock, LocalBlocks, Merge, Packer
from seal_py.core._local_files import punch_holes
from seal_py.core._rows import Rows
from seal_py.core.batch import Batch, Column, Offsets
from seal_py.core.budget import Budget
from seal_py.core.errors import LostWork, SealError
from seal_py.core.split import Extent, Split
from seal_py.core.work_file import WorkFileWriter, read_work


class Spiller(Protocol):
    """The part of a task that writing spills needs."""

    budget: Budget

    def create(self, suffix: str) -> AbstractContextManager[WorkFileWriter]: ...
    def discard(self, url: str) -> None: ...
    def check_cancelled(self) -> None: ...


@dataclass(frozen=True)
class SpillSlice(Split):
    """Neighbouring blocks of one spill: block `i` runs from `offsets[i]` to `offsets[i + 1]`."""

    url: str
    offsets: Offsets

    def extent(self) -> Extent:
        return Extent(self.url, int(self.offsets[0]), int(self.offsets[-1]))

    def __str__(self) -> str:
        return self.url

    def frames(self, read_bytes: int) -> LocalBlocks | Iterator[bytes]:
        """Whole blocks, up to `read_bytes` at a time. No file stays open in between."""
        if storage.is_local(self.url):
            return LocalBlocks(self.url, self.offsets, read_bytes)
        return self._fetched(read_bytes)

    def _fetched(self, read_bytes: int) -> Iterator[bytes]:
        offsets, block = self.offsets.tolist(), 0
        while block < len(offsets) - 1:
            start = offsets[block]
            block = max(bisect_right(offsets, start + read_bytes) - 1, block + 1)
            yield read_work(self.url, start, offsets[block])


@dataclass(frozen=True)
class SpillGroup(Split):
    """Spills that one task reads, one after another."""

    slices: Sequence[SpillSlice]

    def extents(self) -> list[Extent]:
        return [each.extent() for each in self.slices]

    def __str__(self) -> str:
        return str(self.slices[0])


@dataclass(frozen=True)
class Spill:
    url: str
    offsets: Offsets
    raw_sizes: Offsets
    first_keys: Column
    last_keys: Column

    def whole(self) -> SpillSlice:
        return SpillSlice(self.url, self.offsets)


@dataclass(frozen=True)
class Spent:
    """Work files that nothing needs once a task is committed, or else a span of each."""

    urls: Sequence[str] = ()
    spans: tuple[Offsets, Offsets] | None = None
    """Their starts and their ends, in local files."""

    def free(self) -> None:
        """What can't be freed now goes with the work folder."""
        if self.spans:
            punch_holes(self.urls, *self.spans)
            return
        for url in self.urls:
            with suppress(OSError, SealError):
                storage.remove(url)


def write_spill(runs: Iterable[Rows], task: Spiller, level: int) -> Spill:
    """Write sorted rows. Each of `runs` must follow the one before in order."""
    budget = task.budget
    sizes, raw_sizes = [np.zeros(1, np.int64)], [np.zeros(0, np.int64)]
    first_keys, last_keys = [], []
    with task.create(".spill") as out:
        for rows in runs:
            packer = Packer(rows, level, budget.block_bytes, budget.batch_bytes)
            for frames, its_sizes, its_raw_sizes, firsts, lasts in packer:
                task.check_cancelled()
                out.write(frames)
                sizes.append(its_sizes)
                raw_sizes.append(its_raw_sizes)
                first_keys += firsts
                last_keys += lasts
    return Spill(
        out.file.url,
        np.concatenate(sizes).cumsum(),
        np.concatenate(raw_sizes),
        Column.of(first_keys),
        Column.of(last_keys),
    )


def read_spills(
    spills: Sequence[SpillSlice],
    budget: Budget,
    low: bytes | None = None,
    high: bytes | None = None,
    key_skip: int = 0,
) -> Iterator[Batch]:
    """The records with `low <= key < high`, merged, less each key's first `key_skip` bytes."""
    read_bytes = budget.read_bytes(len(spills) or 1)
    streams = [spill.frames(read_bytes) for spill in spills]
    try:
        yield from Merge(streams, budget.batch_bytes, low, high, key_skip)
    except BadBlock as error:
        raise LostWork(spills[error.args[0]].url) from error
