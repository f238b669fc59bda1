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
# Lines within which a heading is looked for.
_TITLE_ROWS = 5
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
    """A line is a path, or a name and a path in either order, which its index's may follow."""
    rows = list(_rows(url))
    for index, (_, cells) in enumerate(rows[:_TITLE_ROWS]):
        if any(key_of(cell) in _PATH_HEADINGS and not _find(url, cell) for cell in cells[:2]):
            rows = rows[index + 1 :]
            break
    given = []
    for number, (*names, cell), more in ((n, cells[:2], cells[2:]) for n, cells in rows):
        if not (path := _find(url, cell)) and names and (path := _find(url, names[0])):
            names = [cell]
        if not path or not all(names):
            raise InputError(
                f"{url}, line {number:,}: {cell[:500]} is no file. Give a gVCF's path, or a "
                "sample's name, a tab and a path. Start any other line with #."
            )
        indexes = (_find(url, each) for each in more if re.search(r"\.(tbi|csi)(\?|$)", each))
        given.append(Given(path, names[0] if names else None, next(indexes, None)))
    if not given:
        raise InputError(f"{url} lists no gVCFs. Give a path on each line.")
    return given


def _rows(url: str) -> Iterator[tuple[int, list[str]]]:
    for number, whole in enumerate(read_text(url).splitlines(), 1):
        line = whole.strip(" \t,;\xa0")
        if not line or line.startswith("#"):
            continue
        if "\t" in line:
            cells = line.split("\t")
        elif _find(url, line.strip('"')):
            cells = [line]
        else:
            cells = re.split("[,;]", line) if re.search("[,;]", line) else line.split()
        yield number, [cell.strip().strip('"') for cell in cells]


def _find(url: str, path: str) -> str | None:
    """From the working folder, as GATK has it, or else from the folder of the list at `url`."""
    if re.match(r"\w+://", path):
        return absolute(path)
    folder = url.rpartition("/")[0]
    for each in (path, f"{folder}/{path}"):
        if os.path.isfile(os.path.expanduser(each)):  # noqa: PTH111, PTH113 - Path's may fail
            return absolute(each)
    return None
