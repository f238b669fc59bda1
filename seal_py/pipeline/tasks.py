"""What the fused run's tasks do to each batch."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from seal_py.core.batch import Batch, Column
from seal_py.core.run import Run
from seal_py.core.spill import SpillSlice, read_spills
from seal_py.core.task import Tallies, Task
from seal_py.stages.steps import Interval, Pass, Step
from seal_py.tools.markdup.duplicate_set import DuplicateSet
from seal_py.tools.qc.collect import Collector, RangeFigures
from seal_py.tools.qc.plan import QcPlan
from seal_py.tools.recab.counting import Counting


@dataclass(frozen=True)
class Marker:
    duplicates: DuplicateSet | None = None
    remove: bool = False

    def batches(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        for batch in batches:
            yield self.duplicates.mark(batch, self.remove) if self.duplicates else batch

    def count_bases(self, counting: Counting, spill: SpillSlice, task: Task) -> None:
        marked = self.batches(read_spills([spill], task.budget))
        counting.count((batch.values for batch in marked), task)


@dataclass(frozen=True)
class Measure(Step[RangeFigures]):
    plan: QcPlan

    def start(self, interval: Interval, task: Task) -> Pass[RangeFigures]:
        return _Measuring(self.plan.collector())

    def join(self, run: Run, results: Sequence[RangeFigures], tallies: Tallies) -> dict[str, Any]:
        return {"qc": self.plan.figures(results)}


@dataclass
class _Measuring(Pass[RangeFigures]):
    collector: Collector

    def add(self, records: Column) -> Column:
        self.collector.add(records)
        return records

    def finish(self) -> RangeFigures:
        return self.collector.finish()
