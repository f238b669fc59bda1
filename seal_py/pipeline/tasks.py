"""What the fused run's tasks do to each batch."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from seal_py.core.batch import Column
from seal_py.core.run import Run
from seal_py.core.task import Tallies, Task
from seal_py.stages.steps import Interval, Pass, Step
from seal_py.tools.qc.collect import Collector, RangeFigures
from seal_py.tools.qc.plan import QcPlan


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
