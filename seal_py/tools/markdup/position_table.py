"""A fact for each input position, in a file that every task maps.

Being a duplicate takes a bit, so 100 MB for 400 million pairs. A molecule's label takes 4 bytes.
The file is little-endian 64-bit numbers, and then bytes:

    number of splits | where each split's bytes start, and where the last end | bytes

A split's bytes stop after its last record that has the fact.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, groupby, pairwise

import numpy as np
from numpy.typing import NDArray

from seal_py.core.batch import Batch, Bytes, Column, Offsets
from seal_py.core.partition import BalancedRanges
from seal_py.core.run import Run
from seal_py.core.shuffle import FAST, Shuffle
from seal_py.core.side_data import SideData
from seal_py.core.sorting import group_starts
from seal_py.core.stage import Shuffled
from seal_py.core.task import Task
from seal_py.core.work_file import WorkFile

SPLIT_BYTES = 4
POSITION_SHUFFLE = Shuffle(BalancedRanges(group_bytes=SPLIT_BYTES), spill_level=FAST)

Pack = Callable[[NDArray[np.uint32], Bytes], Bytes]
"""A split's bytes, from its rows that have the fact, ascending, and their values back to back."""


def by_position(positions: NDArray[np.uint64], values: NDArray[np.generic]) -> Batch:
    """What to send through `POSITION_SHUFFLE`. `values` has a row for each big-endian position."""
    return Batch(Column.of_rows(positions), Column.of_rows(values))


def share_table(run: Run, name: str, facts: Shuffled, pack: Pack) -> SideData:
    parts = run.reduce(name, facts, partial(_pack_splits, pack)).values
    sizes = {split: size for _, part_sizes in parts for split, size in part_sizes.items()}
    count = max(sizes, default=-1) + 1
    starts = np.cumsum([0, *(sizes.get(split, 0) for split in range(count))])
    header = np.array([count, *starts], "<i8").tobytes()
    return run.share_bytes(name, chain([header], *(file.chunks() for file, _ in parts)))


def open_table(path: str) -> tuple[Offsets, Bytes]:
    content = np.asarray(np.memmap(path, np.uint8, "r"))
    header_bytes = 8 * (2 + int(content[:8].view("<i8")[0]))
    return content[8:header_bytes].view("<i8"), content[header_bytes:]


def _pack_splits(
    pack: Pack, batches: Iterator[Batch], task: Task
) -> tuple[WorkFile, dict[int, int]]:
    sizes = {}
    with task.create(".table") as out:
        for split, pieces in groupby(_pieces(batches), lambda piece: piece[0]):
            _, rows, values = zip(*pieces, strict=True)
            content = pack(np.concatenate(rows), np.concatenate(values))
            out.write(content)
            sizes[split] = len(content)
    return out.file, sizes


def _pieces(batches: Iterator[Batch]) -> Iterator[tuple[int, NDArray[np.uint32], Bytes]]:
    for batch in batches:
        positions = batch.keys.data.view(">u4").reshape(-1, 2)
        bounds = sorted({0, *group_starts(batch.keys, SPLIT_BYTES).tolist(), len(batch)})
        for start, stop in pairwise(bounds):
            values = batch.values.slice(start, stop).data
            yield int(positions[start, 0]), positions[start:stop, 1], values
