"""The duplicates of a run: a bit for each input position, 100 MB for 400 million pairs.

The file is little-endian 64-bit numbers, then bytes:

    version | number of splits | where each split's bits start, and where the last end | bits

A split's bits stop after its last duplicate.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter

import numpy as np
from numpy.typing import NDArray

from seal_py.core.batch import Batch, Bytes, Column, Offsets
from seal_py.core.partition import BalancedRanges
from seal_py.core.run import Run
from seal_py.core.shuffle import Shuffle
from seal_py.core.side_data import SideData
from seal_py.core.sorting import group_starts
from seal_py.core.stage import Shuffled
from seal_py.core.task import Task
from seal_py.core.work_file import WorkFile
from seal_py.tools.markdup import _kernels

VERSION = 1
SPLIT_BYTES = 4
POSITION_SHUFFLE = Shuffle(BalancedRanges(group_bytes=SPLIT_BYTES))


@dataclass(frozen=True)
class DuplicateSet:
    """A small handle that travels with a task."""

    file: SideData

    def mark(self, batch: Batch, remove: bool = False) -> Batch:
        """Set or clear the flag of each record, whose key must end in its input position.

        The records are changed in place, if they can be written to.
        """
        if not batch.values.data.flags.writeable:
            batch = Batch(batch.keys, Column(batch.values.data.copy(), batch.values.offsets))
        marked = _kernels.mark(batch, *self.file.load(_open)).view(np.uint8)
        if remove and marked.any():
            return Batch(*(_kernels.without(each, marked) for each in (batch.keys, batch.values)))
        return batch


def share_duplicates(run: Run, positions: Shuffled) -> DuplicateSet:
    """`positions` has a key for each duplicate record, sent through `POSITION_SHUFFLE`."""
    parts = run.reduce("duplicate-set", positions, _pack_bits).values
    sizes = {split: size for _, part_sizes in parts for split, size in part_sizes.items()}
    count = max(sizes, default=-1) + 1
    starts = np.cumsum([0, *(sizes.get(split, 0) for split in range(count))])
    content = bytearray(np.array([VERSION, count, *starts], "<i8").tobytes())
    for file, _ in parts:
        for chunk in file.chunks():
            content += chunk
    return DuplicateSet(run.share_bytes("duplicates", memoryview(content)))


def _pack_bits(batches: Iterator[Batch], task: Task) -> tuple[WorkFile, dict[int, int]]:
    sizes = {}
    with task.create(".bits") as out:
        for split, pieces in groupby(_rows_by_split(batches), itemgetter(0)):
            rows = np.concatenate([rows for _, rows in pieces])
            is_duplicate = np.zeros(int(rows[-1]) + 1, np.bool_)
            is_duplicate[rows] = True
            bits = np.packbits(is_duplicate, bitorder="little")
            out.write(bits)
            sizes[split] = len(bits)
    return out.file, sizes


def _rows_by_split(batches: Iterator[Batch]) -> Iterator[tuple[int, NDArray[np.uint32]]]:
    for batch in batches:
        positions = batch.keys.data.view(">u4").reshape(-1, 2)
        for piece in np.split(positions, group_starts(batch.keys, SPLIT_BYTES)):
            if len(piece):
                yield int(piece[0, 0]), piece[:, 1]


def _open(path: str) -> tuple[Offsets, Bytes]:
    content = np.asarray(np.memmap(path, np.uint8, "r"))
    bits_start = 8 * (3 + int(content[8:16].view("<i8")[0]))
    return content[16:bits_start].view("<i8"), content[bits_start:]
