"""A cleaned run stays among a folder's inputs until it is dropped, with or without its run folder.

Its lanes are then those of the last plan, as if its fastq_list.csv were given.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

from seal_py.core import storage
from seal_py.core.errors import InputError
from seal_py.formats.identity import Identity
from seal_py.tools.demux.run_info import UNKNOWN_RUN
from seal_py.workflow.config import Config
from seal_py.workflow.fastq_lists import LIST
from seal_py.workflow.flowcells import choices_of, sheet_of
from seal_py.workflow.given import version_of
from seal_py.workflow.input_rows import InputRow, sheet_rows
from seal_py.workflow.jobs import Demux
from seal_py.workflow.plan import CleanedRun, Flowcell, Lane, Plan
from seal_py.workflow.records import EMPTY_CRC32, Records
from seal_py.workflow.unrecorded import earlier_run, records_in


@dataclass(frozen=True)
class CleanedRuns:
    earlier: Plan
    records: Records

    @classmethod
    def of(cls, output: Path) -> Self:
        run = earlier_run(output)
        return cls(run["plan"] if run else Plan.empty(), records_in(output, run))

    @cached_property
    def folders(self) -> set[str]:
        """The FASTQ folders of which some lanes are cleaned."""
        cleaned = {_folder(lane) for lane in self.earlier.lanes if lane.holder(self.records)}
        # If the last plan's sheet was not yet applied, its names may stand for others' reads.
        demuxes = Demux.all_in(self.earlier)
        return cleaned - {job.name for job in demuxes if not job.is_current(self.records)}

    @cached_property
    def runs(self) -> dict[str, CleanedRun]:
        """How those folders were made, as far as that is known."""
        runs = self.earlier.cleaned_runs | {
            name: CleanedRun.of(each, self.earlier.versions.get(each.sample_sheet, ""))
            for name, each in self.earlier.flowcells.items()
        }
        return {name: run for name, run in runs.items() if name in self.folders}

    def made_from(self, run_folder: str) -> list[str]:
        """The FASTQ folders that were made from this run folder, which may be gone."""
        if not self.runs:
            return []
        if not storage.exists(run_folder):  # The results may have moved with it.
            name = storage.base_name(run_folder.rstrip("/"))
            return [key for key, run in self.runs.items() if storage.base_name(run.folder) == name]
        info = _content(f"{run_folder}/RunInfo.xml")
        own = {
            key: _content(f"{self.records.output}/{key}/Reports/RunInfo.xml") for key in self.runs
        }
        return [key for key in own if info and own[key] == info]

    def sheet_rows(self, config: Config, flowcells: dict[str, Flowcell]) -> list[InputRow]:
        """The rows of the runs that can be read. A cleaned one that can't is passed over."""
        rows, unread = [], []
        for entry in config.get("runs", []):
            try:
                rows += sheet_rows(entry, self.records, flowcells)
            except InputError as error:
                if not self.made_from(entry["folder"]):
                    raise
                unread.append((entry, error))
        taken = {*flowcells}
        for entry, cause in unread:
            if not (folders := [f for f in self.made_from(entry["folder"]) if f not in taken]):
                raise cause
            if not (same := [f for f in folders if _is_unchanged(self.runs[f], entry)]):
                raise InputError(
                    f"{cause} If the run's base calls are gone, no other sheet or options can be "
                    "applied to it. To rename, move or leave out its cleaned samples, give an "
                    f"edited copy of {self.records.output / folders[0] / LIST} in its place."
                )
            taken.add(same[0])
        return rows

    def lacking_rows(self, given: Sequence[InputRow], dropped: Sequence[str]) -> list[InputRow]:
        """The rows of the cleaned runs of which `given` has nothing."""
        if not self.folders:
            return []
        lanes = [row.lane for row in given]
        runs = {*dropped, *(lane.run for lane in lanes if lane.run != UNKNOWN_RUN)} - {""}
        folders = self.folders - {_folder(lane) for lane in lanes}
        folders -= {name for name, run in self.runs.items() if run.id in dropped}
        # FASTQ that was copied away before it was cleaned must not count twice.
        sizes = {tuple(map(storage.size, e.files)) for e in lanes if _is_others_fastq(e)}
        folders -= {_folder(lane) for lane in self.earlier.lanes if self._sizes(lane) in sizes}
        return [row for row in self._rows_in(folders) if row.lane.run not in runs]

    def without_own_alignments(self, rows: Sequence[InputRow]) -> list[InputRow]:
        """A row may name a cleaned sample's own alignments. They stand for its earlier lanes, so
        if the other rows have all of those, only the row's settings are left to take."""
        rest = [row for row in rows if not self._own_stem(row)]
        by_name = defaultdict(list)
        for number, row in enumerate(rest):
            by_name[row.identity.sample].append(number)
        for row, stem in ((row, stem) for row in rows if (stem := self._own_stem(row))):
            own = [n for n in by_name[row.identity.sample] if self._is_of(rest[n], stem)]
            given = {_files(rest[n].lane) for n in own}
            if all(_files(lane) in given for lane in self.earlier.samples[stem].lanes):
                rest[own[0]] = replace(rest[own[0]], settings=row.settings | rest[own[0]].settings)
            else:
                rest.append(row)
        return rest

    def among(self, lanes: Sequence[Lane]) -> dict[str, CleanedRun]:
        """For the next plan: the runs whose lanes it has without their run folders."""
        used = {_folder(lane) for lane in lanes if lane.archived}
        return {name: run for name, run in self.runs.items() if name in used}

    def _sizes(self, lane: Lane) -> tuple[int, ...]:
        made = self.records.of_fastq(_folder(lane)) if lane.our_files else {}
        files = (made[name] for name in lane.our_files if name in made)
        return tuple(each.size for each in files if each.crc32 != EMPTY_CRC32)

    def _rows_in(self, folders: set[str]) -> Iterator[InputRow]:
        output = self.records.output.absolute()
        for sample in self.earlier.samples.values():
            for lane in (lane for lane in sample.lanes if lane.our_files):
                # A table of the user's own may have settings, so it must be given again.
                own_list = f"{_folder(lane)}/{LIST}"
                if _folder(lane) in folders and (not lane.table or lane.table.endswith(own_list)):
                    is_default = lane.library == sample.identity.name
                    library = "" if is_default else lane.library
                    files = [str(output / name) for name in lane.our_files]
                    yield InputRow(
                        str(output / own_list),
                        Identity(sample.name, sample.project or "", library),
                        Lane(files, "", archived=lane.our_files, run=lane.run),
                    )

    def _own_stem(self, row: InputRow) -> str | None:
        """The cleaned sample that the row is of, if it names that sample's alignments."""
        path = Path(row.lane.files[0])
        if not self.folders or not row.lane.table or path.suffix not in (".bam", ".cram"):
            return None
        stem = path.stem
        is_own = (
            path.parent.name == "bam"
            and path.resolve().is_relative_to(self.records.output.resolve())
            and self._is_of(row, stem)
            and any(lane.holder(self.records) for lane in self.earlier.samples[stem].lanes)
        )
        return stem if is_own else None

    def _is_of(self, row: InputRow, stem: str) -> bool:
        sample = self.earlier.samples.get(stem)
        return sample is not None and (
            row.identity.sample == sample.name and row.identity.project in ("", sample.project)
        )


def notes_on(rows: Sequence[InputRow]) -> list[str]:
    """For `lacking_rows`, which the user has not named."""
    return [
        f"The run {run} is cleaned, and its reads stay among the inputs until you --drop it."
        for run in dict.fromkeys(row.lane.run for row in rows)
    ]


def _is_unchanged(run: CleanedRun, entry: Config) -> bool:
    sheet = sheet_of(entry)
    if storage.exists(sheet):
        is_same_sheet = version_of(sheet, False, run.sheet_version) == run.sheet_version
    else:
        is_same_sheet = storage.base_name(sheet) == storage.base_name(run.sample_sheet)
    return is_same_sheet and choices_of(entry) == run.choices


def _folder(lane: Lane) -> str:
    """The FASTQ folder that a lane was demultiplexed into, or ''."""
    return [*lane.demultiplexed_as, ""][0].partition("/")[0]


def _is_others_fastq(lane: Lane) -> bool:
    return not lane.demultiplexed_as and lane.files[0].endswith(".gz")


def _files(lane: Lane) -> tuple[str, ...]:
    return tuple(lane.our_files or lane.files)


def _content(url: str) -> bytes:
    return storage.read_bytes(url) if storage.exists(url) else b""
