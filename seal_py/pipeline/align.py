"""The fused run's map: what a task does with its split of the reads."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from seal_py.core.batch import Column
from seal_py.core.side_data import SideData
from seal_py.core.task import Task
from seal_py.formats.fastq import FastqSplit
from seal_py.formats.read_structure import ReadStructures
from seal_py.formats.reads import Mates
from seal_py.formats.templates._kernels import with_tags
from seal_py.genome.copies import SexSurvey
from seal_py.pipeline.lanes import Lane, templates_in
from seal_py.pipeline.packing import RecordPacker
from seal_py.pipeline.workload import Workload
from seal_py.stages.alignment_output import AlignmentWriter, Part
from seal_py.stages.collate import CollatedRange
from seal_py.tools.consensus.stages import FamilyRange
from seal_py.tools.markdup.rules import DuplicateRules
from seal_py.tools.markdup.stages import signed
from seal_py.tools.seqal import AlignerOptions, Index, align

ReadSplit = FastqSplit | CollatedRange | FamilyRange
Survey = SexSurvey | Workload
"""What the caller needs to know of all the records before it starts."""


@dataclass(frozen=True)
class Align:
    index: SideData
    options: AlignerOptions
    copy_comments: bool
    fastq_lanes: Sequence[Lane]
    collated_lanes: Mapping[int, Lane]
    structures: ReadStructures

    def emit(
        self, rules: DuplicateRules | None, surveys: Sequence[Survey], split: ReadSplit, task: Task
    ) -> bytes:
        """Emit the records by coordinate and, with `rules`, each template's signature.

        Returns the model by which the records are packed.
        """
        batches, packer = self._records(split, task), RecordPacker(self.index.load(Index), task)
        for records in signed(rules, batches, task) if rules else batches:
            packer.emit(records)
            for survey in surveys:
                survey.count(records, task)
        return packer.model

    def write(self, writer: AlignmentWriter, split: ReadSplit, task: Task) -> Part:
        return writer.write_part(self._records(split, task), task)

    def _records(self, split: ReadSplit, task: Task) -> Iterator[Column]:
        return (records for _, records in self.by_lane(split, task))

    def by_lane(self, split: ReadSplit, task: Task) -> Iterator[tuple[Lane, Column]]:
        index = self.index.load(Index)
        for lane, mates in task.until_cancelled(self._templates(split, task)):
            first, *rest = self.structures.apply(mates)
            second = rest[0] if rest else None
            records = align(index, first, second, lane.inserts, lane.read_group["ID"], self.options)
            pairs = int(np.count_nonzero(second.fields["name_length"])) if second else 0
            for name, count in [("pairs", pairs), ("single_reads", len(first) - pairs)]:
                if count:
                    task.count(name, count)
            task.count("records", len(records))
            yield lane, records

    def _templates(self, split: ReadSplit, task: Task) -> Iterator[tuple[Lane, Mates]]:
        if not isinstance(split, FastqSplit):
            return ((self.collated_lanes[lane], mates) for lane, mates in split.templates(task))
        lane = self.fastq_lanes[split.lane]
        return (
            (lane, with_tags(templates_in(chunk, lane.encoding), self.copy_comments))
            for chunk in split.chunks()
        )
