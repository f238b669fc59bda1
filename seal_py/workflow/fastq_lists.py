"""A fastq_list.csv: where its files are now, and what it leaves unsaid.

The next flowcell's files often get the same names, so a path alone does not say whose reads it is.
BCL Convert's lists, and those of Seal 0.1, name no projects, and no library that was set in the
config. Taken at their word, they would merge two patients' samples of one name.
"""

import json
import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from seal_py.core import storage
from seal_py.core.errors import InputError
from seal_py.formats.identity import CHECKSUM_COLUMN, FOLDER_COLUMN, listed_checksums
from seal_py.formats.tables import key_of
from seal_py.workflow.plan import DEMUX_RECORD, read_record
from seal_py.workflow.samples_table import Table, TableRow

LIST = "Reports/fastq_list.csv"
_NUMBER_IN_SHEET = re.compile(r"_S(\d+)(?:_L\d{3})?_R1_001\.fastq")


@dataclass(frozen=True)
class Origin:
    """What `seal demux` recorded of a FASTQ file."""

    run: str
    path: str
    """In its output folder."""
    crc32: str


class DemuxFolders:
    """The output folders of demultiplexers in which a table's files lie. Each is read once."""

    def __init__(self) -> None:
        self._has_list = cache(_has_list)
        self._record_in = cache(_record_in)

    def root_of(self, file: str) -> str | None:
        """The folder with Reports/, in which a project's files have a folder of their own."""
        return next(filter(self._has_list, [_parent(file), _parent(_parent(file))]), None)

    def origin_of(self, file: str) -> Origin | None:
        if root := self.root_of(file):
            record, path = self._record_in(root), file.removeprefix(f"{root}/")
            if crc32 := record.get("crc32", {}).get(path):
                return Origin(record["run"], path, crc32)
        return None


def listed_rows(url: str, table: Table, folders: DemuxFolders) -> list[TableRow]:
    """A list's rows, with their files' present places, their projects and their libraries."""
    if {key_of(CHECKSUM_COLUMN), key_of(FOLDER_COLUMN)} & {*table.rows[0].cells}:
        rows = [_found_by_checksum(url, row, folders) for row in table.rows]
    else:
        rows = _moved_with(url, table.rows, folders)
    libraries_in = cache(_libraries_on_record)
    found, unplaced = [], []
    for row in rows:
        folder, root = _parent(row.files[0]), folders.root_of(row.files[0])
        if root and root != folder and not table.names_projects:
            row = replace(row, project=storage.base_name(folder))
        if root and storage.is_local(root) and not row.library:
            libraries = libraries_in(Path(root).resolve().parent)
            row = replace(row, library=libraries.get(Path(row.files[0]).resolve()))
        found.append(row)
        unplaced += [] if root or table.names_projects else [row]
    _refuse_possible_namesakes(unplaced)
    return found


def _found_by_checksum(url: str, row: TableRow, folders: DemuxFolders) -> TableRow:
    """Seal's paths count from Reports/. A copy of the list finds them where it was written."""
    cells = [row.cells[key] for key in ("read1file", "read2file")[: len(row.files)]]
    listed = row.cells.get(key_of(CHECKSUM_COLUMN))
    beside = _parent(_parent(url))
    for root in filter(None, [beside, row.cells.get(key_of(FOLDER_COLUMN))]):
        places = zip(cells, row.files, strict=True)
        files = [root + cell[2:] if cell.startswith("../") else file for cell, file in places]
        origins = [origin for file in files if (origin := folders.origin_of(file))]
        if origins:
            is_meant = not listed or listed.startswith(listed_checksums(o.crc32 for o in origins))
        else:
            is_meant = root == beside and storage.exists(files[0])
        if is_meant:
            return replace(row, files=files)
    raise InputError(
        f"{row.where}: the reads that this list was written for are no longer at {files[0]}. "
        f"Give the {LIST} of the folder that holds them now."
    )


def _moved_with(url: str, rows: list[TableRow], folders: DemuxFolders) -> list[TableRow]:
    """A list with full paths, in a folder that has moved, still means that folder's files."""
    home, old_homes = _parent(_parent(url)), set()
    for file in (row.files[0] for row in rows if url == f"{home}/{LIST}"):
        # If the user has edited the list to name other files, no Reports/ lies beside those.
        if not file.startswith(f"{home}/") and (folders.root_of(file) or not storage.exists(file)):
            for old in (_parent(_parent(file)), _parent(file)):
                now = home + file.removeprefix(old)
                if folders.origin_of(now) or storage.exists(now):
                    old_homes.add(old)
                    break
    if len(old_homes) != 1 or any(row.files[0].startswith(f"{home}/") for row in rows):
        return rows
    pattern = re.compile(f"^{re.escape(old_homes.pop())}(?=/)")
    return [replace(row, files=[pattern.sub(lambda _: home, f) for f in row.files]) for row in rows]


def _parent(url: str) -> str:
    return url.partition("?")[0].rpartition("/")[0] if "://" in url else str(Path(url).parent)


def _has_list(folder: str) -> bool:
    with suppress(OSError):
        return storage.exists(f"{folder}/{LIST}")
    return False


def _record_in(folder: str) -> dict[str, Any]:
    with suppress(OSError, ValueError):
        return dict(json.loads(storage.read_bytes(f"{folder}/{DEMUX_RECORD}")))
    return {}


def _libraries_on_record(output: Path) -> dict[Path, str]:
    """Lanes' libraries by their first files, if `output` is a folder of seal run."""
    with suppress(InputError, OSError):
        return {
            (output / lane.files[0]).resolve(): lane.library
            for sample in read_record(output)["plan"].samples.values()
            for lane in sample.lanes
            if lane.library not in (sample.name, sample.identity.name)
        }
    return {}


def _refuse_possible_namesakes(rows: list[TableRow]) -> None:
    """A sheet gives a name two numbers only in two projects. But these may also be two runs."""
    numbers: defaultdict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    for row in rows:
        if match := _NUMBER_IN_SHEET.search(storage.base_name(row.files[0])):
            folder = _parent(row.files[0])
            seen = numbers[row.sample, _parent(folder)]
            seen[match[1]] = folder
            if len({*seen.values()}) > 1:
                raise InputError(
                    f"{row.where}: {row.sample} has files in {' and '.join(seen.values())}, which "
                    "may be two projects' folders. Add a column called project, to say whether "
                    "they are one sample."
                )
