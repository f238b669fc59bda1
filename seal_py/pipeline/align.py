"""The fused run's map: what a task does with its split of the reads."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from seal_py.core.batch import Column
from seal_py.core.side_data import SideData
from seal_py.core.task import Task
from seal_py.formats.alignments.keys import coordinate_batch
from seal_py.formats.fastq import FastqSplit
from seal_py.pipeline.lanes import Lane
from seal_py.stages.alignment_output import AlignmentWriter, Part
from seal_py.tools.markdup.rules import DuplicateRules
from seal_py.tools.markdup.stages import signed
from seal_py.tools.seqal import Index, align


@dataclass(frozen=True)
class Align:
    index: SideData
    lanes: Sequence[Lane]

    def emit(self, rules: DuplicateRules | None, split: FastqSplit, task: Task) -> None:
        """Emit the records by coordinate and, with `rules`, each template's signature."""
        batches, position = self._records(split, task), task.first_position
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
