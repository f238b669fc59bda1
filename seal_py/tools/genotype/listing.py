"""Which gVCFs the user gave: on the command line, or in a list."""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from seal_py.core import storage
from seal_py.core.errors import InputError, UsageError
from seal_py.core.storage import Locations, absolute, absolutes
from seal_py.formats.tables import key_of, read_text

# Samples. Each has a column in every line, and some memory in every task.
MAX_SAMPLES = 200_000
_PATH_HEADINGS = ("path", "file", "gvcf", "vcf", "url", "uri", "gvcfpath", "filename")


class Given(NamedTuple):
    url: str
    sample: str | None = None
    """In place of the name in its header."""
    index_url: str | None = None


def given_gvcfs(urls: Locations, listed: str | None) -> list[Given]:
    given = [*map(Given, absolutes(urls)), *(_read_list(listed) if listed else ())]
    if not given:
        raise UsageError("Give the gVCFs to genotype, or a file of their paths with --list.")
    if len(given) > MAX_SAMPLES:
        raise UsageError(f"{len(given):,} gVCFs are too many. Give at most {MAX_SAMPLES:,}.")
    if pipe := next((each.url for each in given if storage.is_stream(each.url)), None):
        raise UsageError(f"A gVCF is read in many places, so {pipe} can't be a pipe.")
    return given


def _read_list(url: str) -> list[Given]:
    """A line is a path, or a name and a path and perhaps its index's."""
    rows = list(_rows(url))
    headings = [i for i, (_, cells) in enumerate(rows[:3]) if _is_heading(url, cells)]
    given = []
    for number, cells in rows[headings[0] + 1 if headings else 0 :]:
        if len(cells) > 3 or not all(cells):
            raise InputError(
                f"{url}, line {number:,}: give a gVCF's path, or a sample's name, a tab and a path."
            )
        path, *index = (_resolved(url, cell) for cell in cells[1:] or cells)
        if storage.is_local(path) and not _is_file(url, path):
            raise InputError(f"{url}, line {number:,}: {path} does not exist, or is no file.")
        given.append(Given(path, cells[0] if cells[1:] else None, *index))
    if not given:
        raise InputError(f"{url} lists no gVCFs. Give a path on each line.")
    return given


def _rows(url: str) -> Iterator[tuple[int, list[str]]]:
    for number, whole in enumerate(read_text(url).splitlines(), 1):
        line = whole.strip(" \t,;\xa0")
        if not line or line.startswith("#"):
            continue
        separator = (
            r"\s*\t\s*" if "\t" in line else r"\s*[,;]\s*" if re.search("[,;]", line) else r"\s+"
        )
        is_path = re.match(r"\w+://", line) or _is_file(url, line.strip('"'))
        cells = [line] if is_path and "\t" not in line else re.split(separator, line)
        yield number, [cell.strip('"') for cell in cells]


def _is_heading(url: str, cells: list[str]) -> bool:
    return any(
        key_of(cell) in _PATH_HEADINGS and not _is_file(url, cell) for cell in cells[1:2] or cells
    )


def _is_file(url: str, path: str) -> bool:
    return os.path.isfile(_resolved(url, path))  # noqa: PTH113 - Path's fails on a long name


def _resolved(url: str, path: str) -> str:
    """From the working folder, as GATK has it, or else from the list's own."""
    here = absolute(path)
    if not storage.is_local(here) or os.path.exists(here):  # noqa: PTH110
        return here
    beside = f"{url.rpartition('/')[0]}/{path}"
    is_there = os.path.exists(beside) if storage.is_local(url) else path[:1] != "/"  # noqa: PTH110
    return beside if is_there else here
