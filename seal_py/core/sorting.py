"""Sorting in memory. Every sort is stable and compiled."""

import sys
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from seal_py.core._rows import Rows, group_starts
from seal_py.core.batch import Batch, Column, Offsets

__all__ = ["group_starts", "groups_of", "key_order", "sort_batches", "sorted_pieces"]


def key_order(keys: Column) -> NDArray[np.uint32]:
    """The keys' row numbers, in key order."""
    return Rows([Batch(keys, keys)]).order


def groups_of(sorted_keys: Column) -> tuple[Offsets, Offsets]:
    """The first row of each group of equal keys, and its count of rows."""
    starts = group_starts(sorted_keys)
    return starts, np.diff(starts, append=len(sorted_keys))


def sort_batches(batches: Sequence[Batch]) -> Batch:
    return Rows(batches).gather(0, sys.maxsize)


def sorted_pieces(batches: Sequence[Batch], piece_bytes: int) -> Iterator[Batch]:
    """The records in key order, a piece at a time, so that no second copy of them all is made."""
    rows = Rows(batches)
    start = 0
    while start < len(rows):
        piece = rows.gather(start, piece_bytes)
        start += len(piece)
        yield piece
