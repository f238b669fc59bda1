"""What a fastq_list.csv leaves unsaid, from where its files lie.

BCL Convert's lists, and those of Seal 0.1, name no projects, and no library that was set in the
config. Taken at their word, they would merge two patients' samples of one name.
"""

import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

from seal_py.core import storage
from seal_py.core.errors import InputError
from seal_py.workflow.plan import read_record
from seal_py.workflow.samples_table import TableRow

_NUMBER_IN_SHEET = re.compile(r"_S(\d+)(?:_L\d{3})?_R1_001\.fastq")


def completed(rows: list[TableRow], names_projects: bool) -> list[TableRow]:
    root_of, libraries_in = cache(_demultiplexed_into), cache(_libraries_on_record)
    found, unplaced = [], []
    for row in rows:
        folder = _parent(row.files[0])
        root = root_of(folder)
        if root and root != folder and not names_projects:
            row = replace(row, project=storage.base_name(folder))
        if root and storage.is_local(root) and not row.library:
            libraries = libraries_in(Path(root).resolve().parent)
            row = replace(row, library=libraries.get(Path(row.files[0]).resolve()))
        found.append(row)
        unplaced += [] if root or names_projects else [row]
    _refuse_possible_namesakes(unplaced)
    return found


def _parent(url: str) -> str:
    return url.partition("?")[0].rpartition("/")[0] if "://" in url else str(Path(url).parent)


def _demultiplexed_into(folder: str) -> str | None:
    """The folder with Reports/, in which a project's files have a folder of their own."""
    for place in (folder, _parent(folder)):
        with suppress(OSError):
            if storage.exists(f"{place}/Reports/fastq_list.csv"):
                return place
    return None


def _libraries_on_record(output: Path) -> dict[Path, str]:
    """By the first files of their lanes, if `output` is a folder of seal run."""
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
