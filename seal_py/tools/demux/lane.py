"""One lane's part of the plan: its samples, their barcodes, and the files that they get."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from seal_py.core.batch import Bytes
from seal_py.formats.reads import READ_FIELDS, Reads
from seal_py.tools.demux._kernels import LONGEST_INDEX, Clusters, Pool
from seal_py.tools.demux.barcodes import Barcode, build_pools
from seal_py.tools.demux.layout import CycleLayout, Span
from seal_py.tools.demux.run_info import RunRead
from seal_py.tools.demux.sheet import SheetRow


@dataclass(frozen=True)
class SampleFiles:
    """The FASTQ files of one sample in one lane, or in all if `lane` is None."""

    sample: str
    project: str
    number: int
    lane: int | None
    labels: tuple[str, ...]

    @cached_property
    def files(self) -> dict[str, str]:
        """Paths in the output folder, by read: R1, R2, I1."""
        folder = f"{self.project}/" if self.project else ""
        lane = f"_L{self.lane:03d}" if self.lane else ""
        stem = f"{folder}{self.sample}_S{self.number}{lane}"
        return {label: f"{stem}_{label}_001.fastq.gz" for label in self.labels}


@dataclass(frozen=True)
class LaneRow:
    """A row of the sheet, fitted to the run."""

    source: SheetRow
    layout: CycleLayout
    barcode: Barcode


@dataclass(frozen=True)
class LaneSample:
    """A sample's rows are neighbours, from `first_row` on, with a layout each."""

    output: SampleFiles
    first_row: int
    layouts: tuple[CycleLayout, ...]


@dataclass(frozen=True)
class Lane:
    """Undetermined comes last in `samples`, as row `len(rows)`, unless the lane has no indexes."""

    number: int
    reads: Sequence[RunRead]
    rows: list[LaneRow]
    samples: list[LaneSample]

    @cached_property
    def pools(self) -> list[Pool]:
        return build_pools([row.barcode for row in self.rows])

    def clusters_with(self, spans: Sequence[Span], letters: Sequence[Bytes]) -> Clusters:
        """Clusters of which only these cycles are known. `letters` have a row for each cluster."""
        count = len(letters[0])
        reads = [Reads(np.zeros(1, np.uint8), np.zeros(count, READ_FIELDS)) for _ in self.reads]
        for span, known in zip(spans, letters, strict=True):
            rows = np.pad(known, ((0, 0), (span.start, 0)), constant_values=ord("N"))
            fields = np.zeros(count, READ_FIELDS)
            fields["bases"] = fields["qualities"] = np.arange(count) * rows.shape[1]
            fields["length"] = rows.shape[1]
            reads[span.read] = Reads(rows.reshape(-1), fields)
        return Clusters.of_reads(reads, np.zeros(count, np.bool_))

    @cached_property
    def layouts(self) -> set[CycleLayout]:
        return {layout for sample in self.samples for layout in sample.layouts}

    @cached_property
    def labels(self) -> list[str]:
        return sorted({label for layout in self.layouts for label in layout.labels})

    @property
    def unknown_indexes(self) -> tuple[Span, ...]:
        """The cycles by which the undetermined reads are reported."""
        return self.samples[-1].layouts[0].indexes

    @cached_property
    def index_reads(self) -> list[Span]:
        """The whole of each read, or at least the start, that some sample has an index in."""
        used = sorted({span.read for layout in self.layouts for span in layout.indexes})
        return [Span(read, 0, min(self.reads[read].cycles, LONGEST_INDEX)) for read in used]

    @cached_property
    def cycles(self) -> list[int]:
        """The run's cycles, from 0, that must be read."""
        spans = set(self.index_reads)
        for layout in self.layouts:
            spans.update(layout.indexes, layout.umis, *(read.body for read in layout.reads))
        counts = [read.cycles for read in self.reads]
        return sorted(
            {
                sum(counts[: span.read]) + cycle
                for span in spans
                for cycle in range(span.start, min(span.start + span.length, counts[span.read]))
            }
        )
