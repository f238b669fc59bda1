"""Where the caller will have most to do, so that ranges are cut by work and not only by bytes."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from seal_py.core.batch import Column, Offsets
from seal_py.core.partition import BalancedRanges
from seal_py.core.stage import Shuffled, Stage
from seal_py.core.task import Task
from seal_py.formats.alignments.header import Header
from seal_py.pipeline._workload import add_doubtful

DOUBTFUL = "doubtful-reads"
# Some 30 for each range of a human genome on 64 cores.
BINS = 8192
# Records for each one that is looked at. It is odd, so that both mates are.
STRIDE = 7
# What the caller spends on a read with a gap, a clip or several edits, over all that the last
# stage spends on a plain one. It is 5 to 20 on real reads.
DOUBTFUL_READ_WORK = 8


@dataclass(frozen=True)
class Workload:
    contig_starts: Offsets
    """In the contigs laid end to end, with the end of the last."""

    @classmethod
    def of(cls, header: Header) -> Self:
        return cls(np.cumsum([0, *header.contig_lengths]))

    @property
    def _bin_bases(self) -> int:
        return int(self.contig_starts[-1]) // BINS + 1

    def count(self, records: Column, task: Task) -> None:
        bins = np.zeros(BINS, np.int64)
        add_doubtful(records, STRIDE, self.contig_starts, self._bin_bases, bins)
        task.tally(DOUBTFUL, bins)

    def balanced(self, records: Shuffled, aligned: Stage[bytes]) -> Shuffled:
        """The same records, with the work that `aligned` has counted added to their bytes."""
        if (counts := aligned.tallies.get(DOUBTFUL)) is None or not counts.any():
            return records
        starts = np.flatnonzero(counts) * self._bin_bases
        contigs = self.contig_starts.searchsorted(starts, "right") - 1
        keys = contigs << 32 | 2 * (starts - self.contig_starts[contigs] + 1)
        total = sum(int(spill.raw_sizes.sum()) for spill in records.spills)
        work = counts[counts > 0] * (DOUBTFUL_READ_WORK * total // aligned.counters["records"])
        extra = Column.of_rows(keys.astype(">i8")), work
        return replace(records, partition=BalancedRanges(extra=extra))
