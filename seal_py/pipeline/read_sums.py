"""Whether alignments hold the reads of FASTQ files, or of other alignments.

Each side is a map with no shuffle. It sums hashes of the reads as aligning them again would take
them: primary records, turned back to the sequencer's strand, with the qualities in OQ if it is set.
"""

from collections import Counter
from collections.abc import Sequence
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

    reads: int
    names: str
    bases: str
    umis: str
    qualities: str
    failed: str
    """Of the names of the reads that failed the sequencer's filter."""

    @classmethod
    def of(cls, sums: NDArray[np.int64]) -> Self:
        reads, *hashes = sums.view(np.uint64).tolist()
        return cls(reads, *(f"{each:016x}" for each in hashes))


def sum_fastq(lanes: Sequence[Sequence[str]], options: JobOptions) -> list[ReadSum]:
    """The sums of the lanes that have reads. A lane is R1 and any R2, in Phred+33."""
    files = [FastqFiles(tuple(map(storage.absolute, urls))) for urls in lanes]

    def plan(run: Run) -> list[ReadSum]:
        stage = run.map("sum-fastq", open_fastq(run, files).splits, _sum_fastq)
        return _with_reads([stage.tallies.get(str(lane), ()) for lane in range(len(files))])

    inputs = [url for each in files for url in each.urls]
    return Run("sum-fastq", options, inputs=inputs, output=None).perform(plan)


def sum_alignments(url: str, reference: str | None, options: JobOptions) -> list[ReadSum]:
    """The sums of the read groups that have reads. It decodes every record."""
    url = storage.absolute(url)

    def plan(run: Run) -> list[ReadSum]:
        source = open_apart(run, url, reference, "-r", "input", None)
        ids = [group["ID"] for group in source.header.read_groups]
        if len(ids) >= MAX_LANES:
            raise InputError(f"{url} has {len(ids):,} read groups, which are too many to check.")
        groups = GroupLanes.of({each: number for number, each in enumerate(ids)}, len(ids))
        stage = run.map("sum-alignments", source.splits, partial(_sum_records, url, groups))
        return _with_reads(list(stage.tallies.get("groups", ())))

    return Run("sum-alignments", options, inputs=[url], output=None).perform(plan)


def shortfall(wanted: Sequence[ReadSum], found: Sequence[ReadSum]) -> str:
    """What is lacking, such as "every base", unless each of `wanted` is one of `found`."""
    spare = Counter(found) - Counter(wanted)
    for lacking in Counter(wanted) - Counter(found):
        for other in (each for each in spare if each.names == lacking.names):
            for what, ours, theirs in zip(
                _LACKS, astuple(lacking)[2:], astuple(other)[2:], strict=True
            ):
                if ours != theirs:
                    return what
        return "every read"
    return ""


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


def _with_reads(sums: Sequence[NDArray[np.int64] | tuple[()]]) -> list[ReadSum]:
    return [ReadSum.of(np.asarray(each)) for each in sums if np.any(each)]
