"""The fused run's stages: align, find the duplicates and the assay, count, write."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from itertools import chain
from typing import Any

from seal_py.core.batch import Batch, Column
from seal_py.core.run import Run
from seal_py.core.spill import SpillGroup, SpillSlice
from seal_py.core.stage import Shuffled, Stage
from seal_py.core.storage import absolutes, beside, is_stream
from seal_py.core.task import MAIN, Task
from seal_py.formats.alignments.header import Header
from seal_py.pipeline.align import Survey
from seal_py.pipeline.consensus import consensus_reads
from seal_py.pipeline.heteroplasmy import SamplePlan
from seal_py.pipeline.inputs import ReadInput
from seal_py.pipeline.options import SeqalOptions
from seal_py.pipeline.packing import PACKED_SHUFFLE, RecordUnpacker
from seal_py.pipeline.workload import Workload
from seal_py.stages.alignment_output import AlignmentOutput
from seal_py.stages.assay import Assay, find_assay
from seal_py.stages.steps import Step, Steps
from seal_py.tools.markdup.marker import Marker
from seal_py.tools.markdup.rules import DuplicateRules
from seal_py.tools.markdup.stages import SIGNATURE_SHUFFLES, find_duplicates
from seal_py.tools.qc.step import QcStep
from seal_py.tools.recab.accuracy import Recount
from seal_py.tools.recab.counting import Counting, plan_counting
from seal_py.tools.recab.header import marked_recalibrated
from seal_py.tools.recab.notes import NOT_RECALIBRATED, note_counting, too_few_places
from seal_py.tools.recab.recalibrator import Recalibrator
from seal_py.tools.recab.report_writer import report_bytes
from seal_py.tools.recab.step import Recalibrate
from seal_py.tools.recab.table import Table

METRICS_SUFFIX, TABLE_SUFFIX = "duplicates.txt", "recal.table"


@dataclass
class FusedPlan:
    run: Run
    settings: SeqalOptions
    reference: str
    header: Header
    reads: ReadInput
    output: str
    figures: dict[str, Any] = field(default_factory=dict)
    """For the job's record."""

    def align_only(self) -> None:
        out = self._open_output(self.header.with_order("unsorted", group="query"))
        if self.settings.consensus:
            self._take_consensus()
        self.run.map(
            "align", self.reads.splits, partial(self.reads.align.write, out.writer), deliver=out.add
        )
        self.reads.free(self.run)
        out.finish()

    def align_and_finish(self) -> None:
        # Whatever can refuse an input comes before the alignment.
        out = self._open_output(self.header.with_order("coordinate"))
        qc = QcStep.plan(self.run, self.header, self.reference, self.settings, self.output)
        counting, calling = self._plan_counting(), self._plan_calling()
        survey = calling.sex_survey() if calling else None
        workload = Workload.of(self.header) if calling else None

        rules = self.reads.duplicate_rules(self.settings) if self.settings.mark_duplicates else None
        if self.settings.consensus:  # Each consensus read is a molecule, so none is a duplicate.
            self._take_consensus()
            rules = None
        aligned = self._align(rules, [each for each in (survey, workload) if each])
        unpacker = RecordUnpacker.share(self.run, self.reads.align.index, aligned.values)
        marker, assay = self._find_duplicates(rules, aligned, unpacker)
        records = aligned.shuffled[MAIN]
        recalibration = self._count(counting, records, unpacker, marker, out) if counting else []
        copies = survey.copies(aligned.tallies) if survey else None
        call = [calling.step(assay.is_amplicon, copies)] if calling else []

        if self.settings.keep_qualities:
            steps = Steps([qc], out, unwritten=[*recalibration, *call])
        else:
            steps = Steps([*recalibration, qc, *call], out)
        records = workload.balanced(records, aligned) if workload else records
        prepare = partial(_marked, unpacker, marker)
        self.figures |= steps.over_ranges(self.run, "write", records, prepare)

    def _open_output(self, header: Header) -> AlignmentOutput:
        return AlignmentOutput(self.run, self.output, header, self.reference)

    def _add_side_file(self, suffix: str, content: bytes) -> None:
        if not is_stream(self.output):
            self.run.outputs.append(beside(self.output, suffix), content)

    def _plan_counting(self) -> Counting | None:
        sites, targets = absolutes(self.settings.known_sites), absolutes(self.settings.intervals)
        return (
            plan_counting(self.run, self.header, self.reference, sites, targets) if sites else None
        )

    def _plan_calling(self) -> SamplePlan | None:
        if not (options := self.settings.calling):
            return None
        vcf, sites = beside(self.output, options.suffix[1:]), absolutes(self.settings.known_sites)
        return SamplePlan(self.run, self.header, self.reference, vcf, options, sites)

    def _take_consensus(self) -> None:
        self.reads, raw_metrics = consensus_reads(self.run, self.reads, self.settings)
        self.figures |= raw_metrics.figures()
        if self.settings.mark_duplicates and not self.settings.unsorted:
            self._add_side_file(METRICS_SUFFIX, raw_metrics.picard_text(self.output))

    def _align(self, rules: DuplicateRules | None, surveys: list[Survey]) -> Stage[bytes]:
        shuffles = {MAIN: PACKED_SHUFFLE, **(SIGNATURE_SHUFFLES if rules else {})}
        emit = partial(self.reads.align.emit, rules, surveys)
        aligned = self.run.map("align", self.reads.splits, emit, shuffles)
        self.reads.free(self.run)
        return aligned

    def _find_duplicates(
        self, rules: DuplicateRules | None, aligned: Stage[bytes], unpacker: RecordUnpacker
    ) -> tuple[Marker, Assay]:
        stated = (self.settings.calling or self.settings).stated_assay
        spills, read = aligned.shuffled[MAIN].splits(), partial(_records, unpacker, Marker())
        find = partial(find_assay, self.run, stated, spills, read)
        if rules:
            found = find_duplicates(self.run, rules, aligned, find_assay=find)
            self._add_side_file(METRICS_SUFFIX, found.metrics.picard_text(self.output))
            self.figures |= found.metrics.figures()
            marker, assay = found.marker, found.assay
        elif self.settings.call or stated != "auto":
            marker, assay = Marker(), find()
        else:  # Nothing depends on the assay, so no pass is spent on it.
            return Marker(), Assay()
        self.figures["assay"] = asdict(assay)
        return marker, assay

    def _count(
        self,
        counting: Counting,
        records: Shuffled,
        unpacker: RecordUnpacker,
        marker: Marker,
        out: AlignmentOutput,
    ) -> list[Step[Any]]:
        count = partial(_count_bases, unpacker, marker, counting)
        counted = self.run.map("count", self.run.groups("count", records), count)
        note_counting(self.run, counting, counted.tallies)
        if reason := too_few_places(counted.tallies):
            self.run.note(f"{reason} {NOT_RECALIBRATED}")
        table = Table.from_tallies(counting, {} if reason else counted.tallies)
        self._add_side_file(TABLE_SUFFIX, report_bytes(table))
        keep_unknown = replace(self.settings.recalibration, allow_missing_read_group=True)
        recalibrator = Recalibrator.build(table, self.header, keep_unknown)
        if recalibrator.changes_qualities and not self.settings.keep_qualities:
            out.change_header(marked_recalibrated)
        recalibrate = Recalibrate(replace(recalibrator, just_aligned=True))
        return [recalibrate, Recount.plan(counting, table)]


def _marked(
    unpacker: RecordUnpacker, marker: Marker, packed: Iterator[Batch], task: Task
) -> Iterator[Batch]:
    return map(marker.mark, unpacker.batches(packed, task))


def _records(
    unpacker: RecordUnpacker, marker: Marker, spill: SpillSlice, task: Task
) -> Iterator[Column]:
    return marker.records(unpacker.of_spill(spill, task))


def _count_bases(
    unpacker: RecordUnpacker, marker: Marker, counting: Counting, spills: SpillGroup, task: Task
) -> None:
    each = (_records(unpacker, marker, spill, task) for spill in spills.slices)
    counting.count(chain.from_iterable(each), task)
