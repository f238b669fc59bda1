"""The sheet fitted to the run: all that is decided, and refused, before a base is read."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from itertools import groupby

from seal_py.core.errors import InputError
from seal_py.formats.identity import Identity
from seal_py.tools.demux.barcodes import Barcode, collisions
from seal_py.tools.demux.lane import Lane, LaneRow, LaneSample, SampleFiles
from seal_py.tools.demux.layout import CycleLayout, lay_out
from seal_py.tools.demux.options import DemuxOptions
from seal_py.tools.demux.run_info import RunInfo, RunRead
from seal_py.tools.demux.settings import Settings
from seal_py.tools.demux.sheet import UNDETERMINED, Sheet, SheetRow

# Rows of one lane. Each is compared with every other, which takes seconds at this size.
MAX_LANE_ROWS = 100_000
RECORD, INVENTORY = "Reports/job.json", "Reports/.files.json"
REPORTS = (
    "RunInfo.xml",
    "fastq_list.csv",
    "Top_Unknown_Barcodes.csv",
    "Index_Hopping_Counts.csv",
    "Adapter_Metrics.csv",
    "Quality_Metrics.csv",
    "Demultiplex_Stats.csv",
)


@dataclass(frozen=True)
class Plan:
    run: RunInfo
    sheet: Sheet
    lanes: dict[int, Lane]
    notes: list[str]
    options: DemuxOptions

    @property
    def flowcell(self) -> str:
        return self.run.flowcell

    @cached_property
    def outputs(self) -> list[SampleFiles]:
        found = (sample.output for lane in self.lanes.values() for sample in lane.samples)
        return list(dict.fromkeys(found))

    @property
    def samples(self) -> list[SampleFiles]:
        """The files that each sample will get, by lane and then in the sheet's order."""
        return [output for output in self.outputs if output.number]

    @property
    def undetermined(self) -> list[SampleFiles]:
        return [output for output in self.outputs if not output.number]

    @property
    def fastq_files(self) -> list[str]:
        return [path for output in self.outputs for path in output.files.values()]

    @property
    def files(self) -> list[str]:
        """Every path that the job writes in its folder."""
        return [INVENTORY, *self.fastq_files, *(f"Reports/{name}" for name in REPORTS), RECORD]

    @cached_property
    def listed(self) -> list[tuple[Identity, SampleFiles]]:
        """Whose reads each set of files holds. A set has the lane and barcode of its first row."""
        found: dict[SampleFiles, Identity] = {}
        for lane in self.lanes.values():
            for sample in lane.samples:
                if sample.output.number and sample.output not in found:
                    found[sample.output] = self._identity(lane, lane.rows[sample.first_row])
        return [(identity, output) for output, identity in found.items()]

    def _identity(self, lane: Lane, row: LaneRow) -> Identity:
        source = row.source
        sample = source.read_group_sample
        library = source.library or ("" if source.sample == sample else source.sample)
        if self.options.library:
            library = f"{library or sample}.{self.options.library}"
        barcode = "+".join(row.barcode.indexes)
        return Identity(sample, source.project, library, self.flowcell, str(lane.number), barcode)


def make_plan(run: RunInfo, sheet: Sheet, options: DemuxOptions | None = None) -> Plan:
    planner = _Planner(run, sheet, options or DemuxOptions())
    lanes = {number: planner.lane(number, rows) for number, rows in planner.rows_by_lane().items()}
    planner.check_flowcell()
    sheet.refuse_if_faulty()
    if not lanes:
        raise InputError(f"{sheet.url} has no samples in the lanes chosen, or in those of the run.")
    return Plan(
        run, sheet, lanes, sheet.notes + list(dict.fromkeys(planner.notes)), planner.options
    )


class _Planner:
    def __init__(self, run: RunInfo, sheet: Sheet, options: DemuxOptions) -> None:
        self.run, self.sheet, self.options = run, sheet, options
        self.reads = _oriented(run.reads, sheet.settings, options)
        self.lay_out = cache(partial(lay_out, self.reads))
        self.merges_lanes = options.no_lane_splitting or sheet.settings.no_lane_splitting
        self.notes: list[str] = []
        self.numbers: dict[tuple[str, str], int] = {}
        self._labels: dict[tuple[int, int | None], list[str]] = {}
        self._first_rows: dict[object, SheetRow] = {}
        projects: dict[str, str] = {}
        for row in sheet.rows:
            self.numbers.setdefault((row.project, row.sample), len(self.numbers) + 1)
            if projects.setdefault(row.sample, row.project) != row.project:
                self.notes.append(f"{row.sample} is in several projects, and gets files in each.")

    def rows_by_lane(self) -> dict[int, list[SheetRow]]:
        listed = sorted({row.lane for row in self.sheet.rows if row.lane})
        lanes = self.run.lanes or listed or [1]
        if absent := set(self.options.lanes or ()).difference(lanes):
            raise InputError(f"--lanes asks for lane {min(absent)}, which the run doesn't have.")
        found: dict[int, list[SheetRow]] = {n: [] for n in lanes if self.options.selects_lane(n)}
        for row in self.sheet.rows:
            for lane in [row.lane] if row.lane else found:
                if lane in found:
                    found[lane].append(row)
                elif self.options.selects_lane(lane) and self.run.xml:
                    self.sheet.fault(row.number, f"the run has no lane {lane}.")
                elif self.options.selects_lane(lane):
                    self.notes.append(f"There are no files for lane {lane} of the sheet.")
        for lane, rows in found.items():
            if not rows:
                self.notes.append(f"The sheet has no samples in lane {lane}, so it is left out.")
            if len(rows) > MAX_LANE_ROWS:
                raise InputError(f"{self.sheet.url} has over {MAX_LANE_ROWS:,} rows for one lane.")
        return {lane: rows for lane, rows in found.items() if rows}

    def check_flowcell(self) -> None:
        for name, row in self.sheet.flowcells.items():
            if self.run.xml and not _same_flowcell(name.upper(), self.run.flowcell.upper()):
                message = f"FCID is {name[:40]!r}, but the run's flowcell is {self.run.flowcell}."
                self.sheet.fault(row, f"{message} Check that the sheet is this run's.")

    def lane(self, number: int, sources: list[SheetRow]) -> Lane:
        rows = sorted(filter(None, map(self._fit, sources)), key=lambda row: row.barcode.sample)
        self._check_barcodes(rows)
        lane = None if self.merges_lanes else number
        samples, first_row = [], 0
        for sample, group in groupby(rows, lambda row: row.barcode.sample):
            own = list(group)
            for row in own:
                self._check_labels(row, lane)
                self._check_identity(row.source, lane)
            source, layouts = own[0].source, tuple(row.layout for row in own)
            labels = tuple(layouts[0].labels)
            output = SampleFiles(source.sample, source.project, sample, lane, labels)
            samples.append(LaneSample(output, first_row, layouts))
            first_row += len(own)
        if any(row.barcode.indexes for row in rows):
            layout = self._undetermined_layout(rows)
            output = SampleFiles(UNDETERMINED, "", 0, lane, tuple(layout.labels))
            samples.append(LaneSample(output, first_row, (layout,)))
            self._check_labels(replace(rows[0], layout=layout), lane, 0)
        elif rows and any(read.is_index for read in self.reads):
            self.notes.append(f"{rows[0].source.sample} gets all of lane {number}, by no index.")
        return Lane(number, self.reads, rows, samples)

    def _fit(self, row: SheetRow) -> LaneRow | None:
        try:
            layout = self.lay_out(row.settings, (len(row.indexes[0]), len(row.indexes[1])))
        except ValueError as error:
            self.sheet.fault(row.number, str(error))
            return None
        allowed = row.settings.mismatches1, row.settings.mismatches2
        if self.options.mismatches is not None:
            allowed = self.options.mismatches, self.options.mismatches
        indexes = tuple(filter(None, row.indexes))
        barcode = Barcode(
            self.numbers[row.project, row.sample],
            indexes,
            layout.indexes if indexes else (),
            tuple(most for most, index in zip(allowed, row.indexes, strict=True) if index),
        )
        return LaneRow(row, layout, barcode)

    def _undetermined_layout(self, rows: list[LaneRow]) -> CycleLayout:
        """The samples' cycles where they agree, and else the whole reads."""
        cycles = {row.layout.cycles for row in rows}
        shared = cycles.pop() if len(cycles) == 1 else ""
        return self.lay_out(replace(self.sheet.settings, override_cycles=shared), (0, 0))

    def _check_labels(self, row: LaneRow, lane: int | None, sample: int | None = None) -> None:
        """Files that share a stem must hold the same clusters, or their reads would not pair."""
        key = row.barcode.sample if sample is None else sample, lane
        if self._labels.setdefault(key, row.layout.labels) != row.layout.labels:
            name = row.source.sample if sample is None else UNDETERMINED
            self.sheet.fault(
                row.source.number,
                f"{name} would get the files {', '.join(row.layout.labels)} here, and "
                f"{', '.join(self._labels[key])} from an earlier row. Make their reads agree.",
            )

    def _check_identity(self, row: SheetRow, lane: int | None) -> None:
        """A Sample_ID is one sample's, and its rows in a lane share their files."""
        anywhere = self._first_rows.setdefault((row.project, row.sample), row)
        in_files = self._first_rows.setdefault((row.project, row.sample, lane), row)
        for column, first, own, other in (
            ("RGSM", anywhere, row.read_group_sample, anywhere.read_group_sample),
            ("RGLB", in_files, row.library, in_files.library),
        ):
            if own != other:
                self.sheet.fault(
                    row.number,
                    f"{row.sample} has the {column} {own!r} here, and {other!r} in row "
                    f"{first.number}. Make them agree, or give each a Sample_ID of its own.",
                )

    def _check_barcodes(self, rows: list[LaneRow]) -> None:
        seen: dict[object, SheetRow] = {}
        for row in rows:
            barcode, source = row.barcode, row.source
            first = seen.setdefault((barcode.sample, barcode.indexes, barcode.spans), source)
            if first is not source:
                self.sheet.fault(source.number, f"{source} repeats row {first.number}.")
        for *places, apart in collisions([row.barcode for row in rows]):
            first, second = sorted((rows[at].source for at in places), key=lambda row: row.number)
            self.sheet.fault(second.number, _collision(first, second, apart))


def _collision(first: SheetRow, second: SheetRow, apart: int) -> str:
    both = f"{second} and {first} of row {first.number}"
    if not all(any(row.indexes) for row in (first, second)):
        return f"{both} share a lane, so each needs an index."
    if not apart:
        return f"{both} have the same index in the cycles that both use. No setting can part them."
    most = (apart - 1) // 2
    return (
        f"{both} collide: their indexes differ in only {apart} base{'s' * (apart > 1)}. They can "
        f"be told apart with --mismatches {most}, or BarcodeMismatchesIndex1 and 2 set to {most}."
    )


def _oriented(
    reads: Sequence[RunRead], settings: Settings, options: DemuxOptions
) -> tuple[RunRead, ...]:
    """--i5 overrules the sheet's settings, and they overrule RunInfo.xml."""
    oriented = list(reads)
    for at in [number for number, read in enumerate(reads) if read.is_index][1:2]:
        read, listed = settings.i5_read_reversed, settings.i5_listed_reversed
        if options.i5 != "auto":
            read, listed = options.i5 == "reverse-complement", False
        read = reads[at].reverse_complement if read is None else read
        oriented[at] = replace(reads[at], reverse_complement=read, listed_reversed=listed)
    return tuple(oriented)


def _same_flowcell(first: str, second: str) -> bool:
    """Whether two ids name one flowcell. One may start with the side's letter, or MiSeq's zeros."""
    return first.endswith(second) or second.endswith(first)
