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
from typing import Self

from seal_py.core.errors import InputError
from seal_py.core.run import Run
from seal_py.core.split import WrappedSplit
from seal_py.core.task import Task
from seal_py.genome.loci import END_OF_GENOME, locus
from seal_py.stages.alignment_input import AlignmentSplit
from seal_py.stages.steps import WHOLE_GENOME, Interval, SortedRecords

# Bytes of records read at a time from a split of which only the start is needed.
PEEK_BYTES = 1 << 16
# Bytes of records that a step gets at a time, at most: they are still in the L2 cache.
BATCH_BYTES = 1 << 19

_CONTIG_AND_POSITION = struct.Struct("<4xii")


@dataclass(frozen=True)
class Assignment(WrappedSplit):
    split: AlignmentSplit
    following: Sequence[AlignmentSplit]
    interval: Interval
    limit: int
    """The locus up to which the following splits are needed."""


@dataclass(frozen=True)
class SortedInput:
    splits: Sequence[AlignmentSplit]
    """Those that have records."""
    firsts: Sequence[int]
    """The locus of each one's first record."""

    @classmethod
    def survey(cls, run: Run, splits: Sequence[AlignmentSplit], source: str) -> Self:
        found = run.map("survey", splits, _first_locus).values
        filled = [split for split, first in zip(splits, found, strict=True) if first is not None]
        firsts = [first for first in found if first is not None]
        for split, (before, first) in zip(filled[1:], pairwise(firsts), strict=True):
            if first < before:
                raise unsorted(source, f"the reads in {split} lie before earlier ones")
        return cls(filled, firsts)

    def assignments(self, margin: int) -> list[Assignment | None]:
        """A task for each split. If there is none, one task with nothing to read."""
        # Intervals start at multiples of the margin, so that few tasks read all of a deep pile.
        cuts = [min((first // margin + 2) * margin, END_OF_GENOME) for first in self.firsts[1:]]
        tasks: list[Assignment | None] = []
        for number, (split, edges) in enumerate(
            zip(self.splits, pairwise([0, *cuts, END_OF_GENOME]), strict=False), 1
        ):
            # Even without an interval, a task checks its split's order against the next's start.
            limit = min(edges[1] + margin, END_OF_GENOME) if edges[0] < edges[1] else 0
            following = self.splits[number : max(bisect_left(self.firsts, limit), number + 1)]
            tasks.append(Assignment(split, following, Interval(*edges), limit))
        return tasks or [None]


def read(assignment: Assignment | None, task: Task) -> tuple[Interval, Iterable[SortedRecords]]:
    if assignment is None:
        return WHOLE_GENOME, []
    return assignment.interval, _records(assignment, task)


def unsorted(source: str, where: str) -> InputError:
    return InputError(f"{source} is not in coordinate order: {where}. Sort it with seal readsort.")


def _records(assignment: Assignment, task: Task) -> Iterator[SortedRecords]:
    for records in assignment.split.records(min(task.budget.batch_bytes, BATCH_BYTES)):
        task.count("records", len(records))
        yield SortedRecords(records)
    for split in assignment.following:
        for records in filter(len, split.records(PEEK_BYTES)):
            yield SortedRecords(records, is_own=False)
            if locus_of_record(records[-1]) >= assignment.limit:
                return


def _first_locus(split: AlignmentSplit, task: Task) -> int | None:
    return next(
        (locus_of_record(records[0]) for records in split.records(PEEK_BYTES) if len(records)), None
    )


def locus_of_record(record: bytes) -> int:
    contig, position = _CONTIG_AND_POSITION.unpack_from(record)
    return END_OF_GENOME if contig < 0 else int(locus(contig, max(position, 0)))
