"""Whether alignments hold the reads of FASTQ files, or of other alignments.

Each side is a map with no shuffle. It sums hashes of the reads as aligning them again would take
them: primary records, turned back to the sequencer's strand, with the qualities in OQ if it is set.
"""

from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass
from functools import partial
from typing import Self

import numpy as np
from numpy.typing import NDArray

from seal_py.core import storage
from seal_py.core.errors import InputError
from seal_py.core.options import JobOptions
from seal_py.core.run import Run
from seal_py.core.task import Task
from seal_py.formats.alignments.source import AlignmentSplit
from seal_py.formats.fastq import FastqFiles, FastqSplit
from seal_py.formats.templates._kernels import sum_mates, sum_rows, with_tags
from seal_py.formats.templates.unaligning import MAX_LANES, GroupLanes, stripped
from seal_py.stages.alignment_input import open_apart
from seal_py.stages.fastq import open_fastq

_NOTHING = "0" * 16
# What a difference in each of the sums after `names` means, in their order.
_LACKS = (
    "every base",
    "every UMI",
    "the sequencer's qualities",
    "the marks of the reads that failed the sequencer's filter",
)


@dataclass(frozen=True)
class ReadSum:
    """A lane's or a read group's reads, in any order. Each sum is 64 bits, in hexadecimal."""

    reads: int = 0
    names: str = _NOTHING
    bases: str = _NOTHING
    umis: str = _NOTHING
    qualities: str = _NOTHING
    failed: str = _NOTHING
    """Of the names of the reads that failed the sequencer's filter."""

    @classmethod
    def of(cls, sums: NDArray[np.int64] | None) -> Self:
        reads, *hashes = [0] if sums is None else sums.view(np.uint64).tolist()
        return cls(reads, *(f"{each:016x}" for each in hashes))


def sum_fastq(lanes: Sequence[Sequence[str]], options: JobOptions) -> list[ReadSum]:
    """Each lane's sums. A lane is R1 and any R2, in Phred+33."""
    files = [FastqFiles(tuple(map(storage.absolute, urls))) for urls in lanes]

    def plan(run: Run) -> list[ReadSum]:
        stage = run.map("sum-fastq", open_fastq(run, files).splits, _sum_fastq)
        return [ReadSum.of(stage.tallies.get(str(lane))) for lane in range(len(files))]

    inputs = [url for each in files for url in each.urls]
    return Run("sum-fastq", options, inputs=inputs, output=None).perform(plan)


def sum_alignments(url: str, reference: str | None, options: JobOptions) -> dict[str, ReadSum]:
    """The sums of the header's read groups, by their IDs. It decodes every record."""
    url = storage.absolute(url)

    def plan(run: Run) -> dict[str, ReadSum]:
        source = open_apart(run, url, reference, "-r", "input", None)
        ids = [group["ID"] for group in source.header.read_groups]
        if len(ids) >= MAX_LANES:
            raise InputError(f"{url} has {len(ids):,} read groups, which are too many to check.")
        groups = GroupLanes.of({each: number for number, each in enumerate(ids)}, len(ids))
        stage = run.map("sum-alignments", source.splits, partial(_sum_records, url, groups))
        sums = stage.tallies.get("groups", [None] * len(ids))
        return {each: ReadSum.of(sums[number]) for number, each in enumerate(ids)}

    return Run("sum-alignments", options, inputs=[url], output=None).perform(plan)


def groups_holding(lanes: Sequence[ReadSum], groups: Mapping[str, ReadSum], url: str) -> list[str]:
    """For each lane, the ID of a read group of its own with the same reads. A lane without reads
    may get ''. The error says what `url`, which has the `groups`, lacks."""
    spare, found = dict(groups), []
    for lane in lanes:
        group = next((each for each, sums in spare.items() if sums == lane), "")
        if not spare.pop(group, None) and lane.reads:
            raise InputError(f"{url} does not hold {_lack(lane, list(spare.values()))}.")
        found.append(group)
    return found


def _lack(lane: ReadSum, groups: Sequence[ReadSum]) -> str:
    alike = (group for group in groups if (group.reads, group.names) == (lane.reads, lane.names))
    for group in alike:
        for what, ours, theirs in zip(_LACKS, astuple(lane)[2:], astuple(group)[2:], strict=True):
            if ours != theirs:
                return what
    return "every read"


def _sum_fastq(split: FastqSplit, task: Task) -> None:
    for chunk in task.until_cancelled(split.chunks()):
        mates = with_tags(chunk.reads(), False)
        task.tally(str(split.lane), sum_mates(mates))
        task.count("reads", len(chunk) * len(mates))


def _sum_records(url: str, groups: GroupLanes, split: AlignmentSplit, task: Task) -> None:
    for records in task.until_cancelled(split.records()):
        rows, _, _ = stripped(records, groups, True, url)
        task.tally("groups", sum_rows(rows, groups.other_lane + 1))
        task.count("reads", len(rows))
