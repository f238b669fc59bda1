"""The splits of a tumour's and a normal's sorted files, as intervals of the genome.

    tumour     |------ 1 ------|------ 2 ------|------ 3 ------|------ 4 ...
    normal     |---------- 1 ----------|---------- 2 ----------|------ 3 ...
    intervals  |=============== 1 ================|=========== 2 ===========

A task reads from the split of each file that holds the start of its margin, and stops at the end of
the other margin. So that no disorder goes unseen, one task reads each split to its end. A BAM's
split is first cut again just before each margin, or two tasks would inflate its first part.
"""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, pairwise, product
from typing import NamedTuple

from seal_py.core.batch import Column
from seal_py.core.run import Run
from seal_py.core.split import Extent, Split, WrappedSplit
from seal_py.core.task import Task
from seal_py.formats.alignments.bam_reader import BamSplit
from seal_py.genome.loci import END_OF_GENOME
from seal_py.stages.alignment_input import AlignmentSplit
from seal_py.stages.sorted_input import BATCH_BYTES, PEEK_BYTES, SortedInput, locus_of_record
from seal_py.stages.steps import Interval

# A task reads its margins in vain, so it gets several splits: more if enough tasks are left.
ENOUGH_TASKS, LEAST_SPLITS, MOST_SPLITS = 256, 3, 12
# An interval is at least this many margins long, or a deep stretch would be read many times.
LEAST_MARGINS = 8
# Bytes of a BAM. To halve a shorter stretch costs about as much as it saves.
LEAST_HALVED_BYTES = 1 << 18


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


def split_pair(run: Run, samples: Sequence[SortedInput], margin: int) -> list[PairSplit]:
    firsts = sorted(first for each in samples for first in each.firsts[1:])
    step = min(max(len(firsts) // ENOUGH_TASKS, LEAST_SPLITS), MOST_SPLITS)
    cuts = [0]
    for cut in ((first // margin + 2) * margin for first in firsts[step - 1 :: step]):
        if cuts[-1] + LEAST_MARGINS * margin <= cut < END_OF_GENOME:
            cuts.append(cut)
    samples = _cut_before(run, samples, [cut - margin for cut in cuts[1:]])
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


@dataclass(frozen=True)
class _Search(WrappedSplit):
    split: BamSplit
    first: int
    wanted: int


def _cut_before(run: Run, samples: Sequence[SortedInput], loci: Sequence[int]) -> list[SortedInput]:
    """The same records, in splits of which one starts shortly before each of the loci."""
    searches = []
    for reads, wanted in product(samples, loci):
        number = bisect_left(reads.firsts, wanted) - 1
        if number >= 0 and isinstance(split := reads.splits[number], BamSplit):
            searches.append(_Search(split, reads.firsts[number], wanted))
    starts: dict[tuple[str, int], dict[int, int]] = {}
    for search, (offset, first) in zip(
        searches, run.map("seek", searches, _seek).values, strict=True
    ):
        starts.setdefault((search.split.url, search.split.start), {})[offset] = first

    def pieces(split: AlignmentSplit, first: int) -> list[tuple[AlignmentSplit, int]]:
        if not isinstance(split, BamSplit):
            return [(split, first)]
        firsts = {split.start: first} | starts.get((split.url, split.start), {})
        spans = pairwise([*sorted(firsts), split.end])
        return [(replace(split, start=start, end=end), firsts[start]) for start, end in spans]

    cut = [list(chain(*map(pieces, reads.splits, reads.firsts))) for reads in samples]
    return [SortedInput([s for s, _ in each], [first for _, first in each]) for each in cut]


def _seek(search: _Search, task: Task) -> tuple[int, int]:
    """A late offset whose first record lies before the wanted locus, and that record's locus."""
    low, high, first = search.split.start, search.split.end, search.first
    while high - low >= LEAST_HALVED_BYTES:
        rest = replace(search.split, start=(low + high) // 2)
        records = next(rest.records(PEEK_BYTES), None)
        if records and first <= (found := locus_of_record(records[0])) < search.wanted:
            low, first = rest.start, found
        else:
            high = rest.start
    return low, first
