"""The splits of a tumour's and a normal's sorted files, as intervals of the genome.

    tumour     |------ 1 ------|------ 2 ------|------ 3 ------|------ 4 ...
    normal     |---------- 1 ----------|---------- 2 ----------|------ 3 ...
    intervals  |=============== 1 ================|=========== 2 ===========

A task reads from the split of each file that holds the start of its margin, and stops at the end of
the other margin. So that no disorder goes unseen, one task reads each split to its end.
"""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from seal_py.core.batch import Column
from seal_py.core.split import Extent, Split
from seal_py.core.task import Task
from seal_py.genome.loci import END_OF_GENOME
from seal_py.stages.alignment_input import AlignmentSplit
from seal_py.stages.sorted_input import BATCH_BYTES, SortedInput, locus_of_record
from seal_py.stages.steps import Interval

# A task reads half a split in vain, so it gets several: more as long as there are this many tasks.
ENOUGH_TASKS, LEAST_SPLITS, MOST_SPLITS = 256, 3, 12
# An interval is at least this many margins long, or a deep stretch would be read many times.
LEAST_MARGINS = 8


class _Reading(NamedTuple):
    whole: Sequence[AlignmentSplit]
    following: Sequence[AlignmentSplit]


@dataclass(frozen=True)
class PairSplit(Split):
    interval: Interval
    limit: int
    """The locus up to which reads are needed."""
    samples: Sequence[_Reading]

    def __str__(self) -> str:
        return " and ".join(str(split) for each in self.samples for split in each.whole[:1])

    def extents(self) -> list[Extent]:
        return [e for each in self.samples for split in each.whole for e in split.extents()]

    def records(self, sample: int, task: Task) -> Iterator[Column]:
        """In batches, of which none is empty."""
        whole, following = self.samples[sample] if sample < len(self.samples) else ([], [])
        size = min(task.budget.batch_bytes, BATCH_BYTES)
        for number, split in enumerate([*whole, *following]):
            for records in task.until_cancelled(filter(len, split.records(size))):
                if number < len(whole):
                    task.count("records", len(records))
                yield records
                if number >= len(whole) and locus_of_record(records[-1]) >= self.limit:
                    return


def split_pair(samples: Sequence[SortedInput], margin: int) -> list[PairSplit]:
    firsts = sorted(first for each in samples for first in each.firsts[1:])
    step = min(max(len(firsts) // ENOUGH_TASKS, LEAST_SPLITS), MOST_SPLITS)
    cuts = [0]
    for cut in ((first // margin + 2) * margin for first in firsts[step - 1 :: step]):
        if cuts[-1] + LEAST_MARGINS * margin <= cut < END_OF_GENOME:
            cuts.append(cut)
    return [
        PairSplit(
            Interval(*edges), edges[1] + margin, [_reading(s, *edges, margin) for s in samples]
        )
        for edges in pairwise([*cuts, END_OF_GENOME])
    ]


def _reading(reads: SortedInput, start: int, end: int, margin: int) -> _Reading:
    first, last = (max(bisect_left(reads.firsts, edge - margin) - 1, 0) for edge in (start, end))
    if end == END_OF_GENOME:
        last = len(reads.splits)
    stop = max(bisect_left(reads.firsts, end + margin), last + 1)
    return _Reading(reads.splits[first:last], reads.splits[last:stop])
