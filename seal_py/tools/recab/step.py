"""Applying a table, as a step of `recab apply` and of the fused run."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from seal_py.core.batch import Column
from seal_py.core.run import Run
from seal_py.core.task import Tallies, Task
from seal_py.stages.steps import Interval, Pass, Step
from seal_py.tools.recab.notes import note_applying
from seal_py.tools.recab.recalibrator import Recalibrator


@dataclass(frozen=True)
class Recalibrate(Step[None]):
    recalibrator: Recalibrator

    def start(self, interval: Interval, task: Task) -> Pass[None]:
        return _Recalibrating(self.recalibrator, task)

    def join(self, run: Run, results: Sequence[None], tallies: Tallies) -> dict[str, Any]:
        note_applying(run, self.recalibrator)
        return {}


@dataclass
class _Recalibrating(Pass[None]):
    recalibrator: Recalibrator
    task: Task

    def add(self, records: Column) -> Column:
        return self.recalibrator.apply(records, self.task)

    def add_margin(self, records: Column) -> Column:
        return self.recalibrator.apply(records)

    def finish(self) -> None:
        pass
