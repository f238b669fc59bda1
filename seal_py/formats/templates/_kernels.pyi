from collections.abc import Sequence
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from seal_py.core.batch import Batch, Column
from seal_py.formats.reads import Mates, Reads
from seal_py.formats.templates.unaligning import GroupLanes

NO_LANE: int
LANE_BYTES: int
KEY_PREFIX_BYTES: int

class Oddity(IntEnum):
    HARD_CLIPPED = 0
    WITHOUT_QUALITIES = 1
    UNLISTED_GROUP = 2

class BadRow(ValueError):
    """Its arguments are the row, and perhaps what is wrong with it."""

def are_mates(reads: Reads, row: int) -> bool:
    """Whether the read after `row` could be its mate."""

def pair_neighbours(reads: Reads) -> Mates:
    """Raises BadRow for the first of three reads with one name."""

def with_tags(mates: Sequence[Reads], copy_comments: bool) -> Mates:
    """FASTQ reads, with RX and perhaps their comments' other tags."""

def strip_records(
    records: Column, groups: GroupLanes, is_aligned: bool
) -> tuple[Batch, NDArray[np.int64], NDArray[np.int64]]:
    """The primary records' reads, and how many there are of each lane and of each `Oddity`.

    A lane has two counts: all its reads, and those that have qualities but none in OQ.
    """

def join_mates(batch: Batch) -> Mates:
    """Raises BadRow where a name is not that of one pair."""

def sum_rows(batch: Batch, lane_count: int) -> NDArray[np.int64]:
    """For rows from `strip_records`, each lane's sums. They wrap around, and add up as they are."""

def sum_mates(mates: Mates) -> NDArray[np.int64]:
    """The same sums for FASTQ reads from `with_tags`, which are all pairs or all single."""
