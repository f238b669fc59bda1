"""Alignments back to the reads that they were made from, as a shuffle by name.

The map keys each primary record's read by its lane and a hash of its name. There is no reduce: the
shuffle's ranges are the splits of whichever stage wants the reads, and its tasks join the mates.
"""

from collections.abc import Iterable, Iterator, Sequence, Sized
from dataclasses import dataclass

import numpy as np

from seal_py.core.batch import Batch
from seal_py.core.partition import BalancedRanges
from seal_py.core.ranges import KeyRange, KeyRanges
from seal_py.core.run import Run
from seal_py.core.shuffle import FAST, Shuffle
from seal_py.core.split import WrappedSplit
from seal_py.core.task import MAIN, Task
from seal_py.formats.alignments.source import AlignmentSplit, Source
from seal_py.formats.reads import Mates
from seal_py.formats.templates._kernels import KEY_PREFIX_BYTES, Oddity
from seal_py.formats.templates.unaligning import (
    GroupLanes,
    concatenated,
    first_key,
    join_lane,
    joined,
    stripped,
)

COLLATING = "collate"

_NOTES = {
    Oddity.HARD_CLIPPED: "are hard-clipped are aligned without the bases that were cut",
    Oddity.WITHOUT_QUALITIES: "have no qualities are given Q1",
    Oddity.UNLISTED_GROUP: "name a read group absent from the header are given a new one",
}


@dataclass(frozen=True)
class CollatedRange(WrappedSplit):
    split: KeyRange
    sources: Sequence[str]
    """The name of each lane's files."""

    def templates(self, task: Task) -> Iterator[tuple[int, Mates]]:
        return joined(self.split.batches(task), self.sources)


@dataclass(frozen=True)
class CollatedLane(WrappedSplit):
    split: KeyRange
    source: str

    def sample(self, reads: int, task: Task) -> Mates:
        """A sample of at most so many reads, from all over the input."""
        batches: list[Batch] = []
        for batch in self.split.batches(task):
            batches.append(batch.first(min(reads, len(batch))))
            if not (reads := reads - len(batches[-1])):
                break
        return join_lane(concatenated(batches), self.source)


@dataclass(frozen=True)
class Collated:
    ranges: list[CollatedRange]
    """Ranges that hold every read once."""
    lanes: list[CollatedLane]
    lane_reads: list[int]
    without_originals: list[int]
    """How many of each lane's reads have qualities, but none in OQ."""


@dataclass(frozen=True)
class _Records(WrappedSplit):
    split: AlignmentSplit
    url: str
    groups: GroupLanes
    is_aligned: bool


def collate(
    run: Run, inputs: Sequence[tuple[Source, GroupLanes]], sources: Sequence[str]
) -> Collated:
    """Mates are joined within a lane, though they be in two inputs. `sources` names each lane."""
    splits: Iterable[_Records] = (
        _Records(split, source.url, groups, bool(source.header.contigs))
        for source, groups in inputs
        for split in source.splits
    )
    if all(isinstance(source.splits, Sized) for source, _ in inputs):
        splits = list(splits)
    shuffle = Shuffle(BalancedRanges(KEY_PREFIX_BYTES), spill_level=FAST)
    stage = run.map(COLLATING, splits, _emit_reads, {MAIN: shuffle})
    for oddity, words in _NOTES.items():
        if count := stage.counters[_counter(oddity)]:
            run.note(f"Reads that {words}: {count:,}.")
    shuffled, counts = stage.shuffled[MAIN], stage.tallies.get("lanes", np.zeros((0, 2), np.int64))
    lanes = KeyRanges(
        [each for each in shuffled.spills if len(each.raw_sizes)],
        [first_key(lane) for lane in range(1, len(sources))],
    )
    return Collated(
        [CollatedRange(keys, sources) for keys in run.ranges(COLLATING, shuffled)],
        list(map(CollatedLane, lanes, sources)),
        *np.pad(counts, [(0, len(sources) - len(counts)), (0, 0)]).T.tolist(),
    )


def _emit_reads(part: _Records, task: Task) -> None:
    for records in part.split.records(task.budget.batch_bytes):
        rows, lane_reads, oddities = stripped(records, part.groups, part.is_aligned, part.url)
        task.emit(rows.first(len(rows)))
        task.tally("lanes", lane_reads)
        task.count("reads_to_realign", len(rows))
        for oddity in Oddity:
            task.count(_counter(oddity), oddities[oddity])


def _counter(oddity: Oddity) -> str:
    return f"reads_{oddity.name.lower()}"
