"""The step under the names that the fused run has yet to let go of."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from seal_py.core.run import Run
from seal_py.formats.alignments.header import Header
from seal_py.tools.qc.collect import Collector, RangeCounts
from seal_py.tools.qc.layout import read_layout
from seal_py.tools.qc.options import QcOptions
from seal_py.tools.qc.step import QcStep


@dataclass(frozen=True)
class QcPlan:
    step: QcStep

    @classmethod
    def prepare(cls, run: Run, header: Header, intervals: str | None = None) -> Self:
        return cls(QcStep.plan(run, header, None, QcOptions(intervals), "-"))

    def collector(self) -> Collector:
        return Collector(self.step.layout.load(read_layout))

    def figures(self, ranges: Sequence[RangeCounts]) -> dict[str, Any]:
        return dict(self.step.join(None, ranges, {})["qc"])  # type: ignore[arg-type]
