"""How true the qualities are before and after recalibration, for a run's report."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seal_py.core.batch import Column
from seal_py.core.run import Run
from seal_py.core.task import Tallies, Task
from seal_py.stages.steps import Interval, Pass, Step
from seal_py.tools.recab._kernels import ERROR_UNIT
from seal_py.tools.recab.counting import BaseCounter, Counting, tally_name
from seal_py.tools.recab.table import QUALITIES, Table

# The recount takes this share of the reads, or more if that gives fewer than LEAST_BASES.
# A million bases at quality 40 hold 100 errors, which fix that quality to within half a point.
LEAST_SHARE = 1 / 64
LEAST_BASES = 4_000_000
AFTER = "recab/after"
_ALL = "all"


@dataclass(frozen=True)
class Recount(Step[None]):
    """Counts a sample of the recalibrated records again, as they pass on their way out."""

    counting: Counting
    share: float
    before: NDArray[np.float64]
    """The table's observations and errors at each quality."""

    @classmethod
    def plan(cls, counting: Counting, table: Table) -> "Recount":
        before = _by_quality(table)
        bases = float(before[0].sum())
        # One table for all read groups, or every task would hold one for each.
        groups = replace(counting.groups, numbers=np.zeros_like(counting.groups.numbers))
        pooled = replace(counting, names=(_ALL,), groups=groups)
        return cls(pooled, max(LEAST_SHARE, LEAST_BASES / max(bases, LEAST_BASES)), before)

    def start(self, interval: Interval, task: Task) -> Pass[None]:
        return _Recounting(BaseCounter(self.counting, self.share), task)

    def join(self, run: Run, results: Sequence[None], tallies: Tallies) -> dict[str, Any]:
        """Rows of quality, observations and errors, over all read groups."""
        after = tallies.get(AFTER, np.zeros((2, 0))) / [[1], [ERROR_UNIT]]
        figures = {
            "before": _rows(self.before),
            "after": _rows(after),
            "after_share_of_reads": round(self.share, 4),
        }
        return {"recalibration": figures}


@dataclass
class _Recounting(Pass[None]):
    counter: BaseCounter
    task: Task

    def add(self, records: Column) -> Column:
        self.counter.add(records)
        return records

    def finish(self) -> None:
        if (counts := self.counter.tallies().get(tally_name(_ALL, "M-context"))) is not None:
            self.task.tally(AFTER, counts.sum(axis=(1, 3)))


def _by_quality(table: Table) -> NDArray[np.float64]:
    each = (counts.by_quality for (_, event), counts in table.counts.items() if event == "M")
    return sum(each, np.zeros((2, len(QUALITIES))))


def _rows(counts: NDArray[np.float64]) -> list[list[int]]:
    return [[q, round(n), round(wrong)] for q, (n, wrong) in enumerate(counts.T.tolist()) if n]
