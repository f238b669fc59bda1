"""A sorted file's splits as intervals of the genome, with no shuffle and no index.

A task can't see the reads before its split, so it owns an interval that starts a margin after its
first read, and reads on into the next splits until it is a margin past that interval's end:

    splits     |--------- 1 ---------|--------- 2 ---------|---------- 3 ...
    intervals  |=========== 1 ===========|========= 2 =========|======= 3 ...
    task 2 reads                     |-----------------------------|
"""

import struct
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from seal_py.core.run import Run
from seal_py.core.split import WrappedSplit
from seal_py.core.task import Task
from seal_py.stages.alignment_input import AlignmentSplit
from seal_py.stages.steps import END_OF_GENOME, Interval, Stretch
from seal_py.tools.call._native import MARGIN
from seal_py.tools.call.refusals import unsorted

# Intervals start at multiples of this, so that few of the tasks in a deep pile read all of it.
GRID = MARGIN
# Bytes of records read at a time from a split of which only the start is needed.
PEEK_BYTES = 1 << 16
# Bytes of records that the caller gets at a time, at most: they are still in the L2 cache.
BATCH_BYTES = 1 << 19

_PLACE = struct.Struct("<4xii")


@dataclass(frozen=True)
class Assignment(WrappedSplit):
    split: AlignmentSplit
    following: Sequence[AlignmentSplit]
    interval: Interval
    limit: int
    """The place up to which the following splits are needed."""


def assign(run: Run, splits: Sequence[AlignmentSplit], source: str) -> list[Assignment | None]:
    """A task for each split that has records. If none has, one task with nothing to read."""
    firsts = run.map("survey", splits, _first_place).values
    filled = [split for split, first in zip(splits, firsts, strict=True) if first is not None]
    places = [first for first in firsts if first is not None]
    for split, (before, place) in zip(filled[1:], pairwise(places), strict=True):
        if place < before:
            raise unsorted(source, f"the reads in {split} lie before earlier ones")
    cuts = [min(((place + MARGIN) // GRID + 1) * GRID, END_OF_GENOME) for place in places[1:]]
    tasks: list[Assignment | None] = []
    for number, (split, edges) in enumerate(
        zip(filled, pairwise([0, *cuts, END_OF_GENOME]), strict=False), 1
    ):
        # Even without an interval, a task checks its split's order against the next one's start.
        limit = min(edges[1] + MARGIN, END_OF_GENOME) if edges[0] < edges[1] else 0
        following = filled[number : max(bisect_left(places, limit), number + 1)]
        tasks.append(Assignment(split, following, Interval(*edges), limit))
    return tasks or [None]


def read(assignment: Assignment | None, task: Task) -> tuple[Interval, Iterable[Stretch]]:
    if assignment is None:
        return Interval(0, END_OF_GENOME), []
    return assignment.interval, _stretches(assignment, task)


def _stretches(assignment: Assignment, task: Task) -> Iterator[Stretch]:
    for records in assignment.split.records(min(task.budget.batch_bytes, BATCH_BYTES)):
        task.count("records", len(records))
        yield Stretch(records)
    for split in assignment.following:
        for records in filter(len, split.records(PEEK_BYTES)):
            yield Stretch(records, is_own=False)
            if _place(records[-1]) >= assignment.limit:
                return


def _first_place(split: AlignmentSplit, task: Task) -> int | None:
    return next((_place(records[0]) for records in split.records(PEEK_BYTES) if len(records)), None)


def _place(record: bytes) -> int:
    contig, position = _PLACE.unpack_from(record)
    return END_OF_GENOME if contig < 0 else int(contig << 32 | max(position, 0))
