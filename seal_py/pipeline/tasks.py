"""What the fused run's tasks do to each batch."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from seal_py.core.batch import Batch, Column
from seal_py.core.side_data import SideData
from seal_py.core.spill import SpillSlice, read_spills
from seal_py.core.task import Task
from seal_py.formats.alignments.keys import coordinate_batch
from seal_py.formats.fastq import FastqSplit
from seal_py.pipeline.lanes import Lane
from seal_py.stages.alignment_output import AlignmentWriter, Part
from seal_py.tools.markdup.duplicate_set import DuplicateSet
from seal_py.tools.markdup.rules import DuplicateRules
from seal_py.tools.markdup.stages import signed
from seal_py.tools.qc.collect import Collector, RangeFigures
from seal_py.tools.qc.plan import QcPlan
from seal_py.tools.recab.accuracy import Recount
from seal_py.tools.recab.counting import Counting
from seal_py.tools.recab.recalibrator import Recalibrator
from seal_py.tools.seqal import Index, align


@dataclass(frozen=True)
class Align:
    index: SideData
    lanes: Sequence[Lane]

    def emit(self, rules: DuplicateRules | None, split: FastqSplit, task: Task) -> None:
        """Emit the records by coordinate and, with `rules`, each template's signature."""
        batches, position = self._records(split, task), task.index << 32
        for records in signed(rules, batches, task) if rules else batches:
            task.emit(coordinate_batch(records, position))
            position += len(records)

    def write(self, writer: AlignmentWriter, split: FastqSplit, task: Task) -> Part:
        return writer.write_part(self._records(split, task), task)

    def _records(self, split: FastqSplit, task: Task) -> Iterator[Column]:
        index, lane = self.index.load(Index), self.lanes[split.lane]
        for chunk in task.until_cancelled(split.chunks()):
            first, *rest = chunk.reads(lane.encoding)
            second = rest[0] if rest else None
            records = align(index, first, second, lane.inserts, lane.read_group["ID"])
            task.count("pairs" if rest else "single_reads", len(first))
            task.count("records", len(records))
            yield records


@dataclass(frozen=True)
class Marker:
    duplicates: DuplicateSet | None = None
    remove: bool = False

    def records(self, batches: Iterable[Batch]) -> Iterator[Column]:
        for batch in batches:
            yield (self.duplicates.mark(batch, self.remove) if self.duplicates else batch).values

    def count_bases(self, counting: Counting, spill: SpillSlice, task: Task) -> None:
        counting.count(self.records(read_spills([spill], task.budget)), task)


@dataclass(frozen=True)
class WriteRange:
    marker: Marker
    recalibration: tuple[Recalibrator, Recount] | None
    qc: QcPlan
    writer: AlignmentWriter

    def __call__(self, batches: Iterator[Batch], task: Task) -> tuple[Part, RangeFigures]:
        records = self.marker.records(batches)
        if self.recalibration:
            recalibrator, recount = self.recalibration
            records = recount.watch((recalibrator.apply(each, task) for each in records), task)
        collector = self.qc.collector()
        return self.writer.write_part(_collected(records, collector), task), collector.finish()


def _collected(batches: Iterable[Column], collector: Collector) -> Iterator[Column]:
    for records in batches:
        collector.add(records)
        yield records
