"""Files of intervals: BED, Picard's interval lists, and lists of `chr1:100-200`."""

import io
import re
from collections.abc import Container, Iterator, Mapping
from functools import partial
from typing import BinaryIO, NamedTuple

from seal_py.core.errors import InputError

MAX_LINE_LENGTH = 1 << 20
# Lines of title and column names that may stand above the first interval.
MAX_TITLE_LINES = 20

_SEPARATORS = re.compile(r"\s*[,;|]\s*|\s+")
_REGION = re.compile(r"(\S+):([\d,]+)(?:-([\d,]+))?")
# 1,000 from a spreadsheet, 1000.0 from pandas and 1e+03 from R. Excel's 1.2E+08 has lost digits.
_NUMBER = re.compile(r"\d{1,12}(\.00?)?|\d{1,3}(,\d{3}){1,3}|\d(\.\d{1,4})?e\+0[4-9]", re.ASCII)


class Row(NamedTuple):
    """From 0, and without its end, as in BED."""

    contig: str
    start: int
    end: int
    line: int


def parse_intervals(url: str, stream: BinaryIO, contigs: Mapping[str, int]) -> Iterator[Row]:
    """Every interval that holds a base, in the file's order and on any contig."""
    from_one = url.lower().removesuffix(".gz").endswith(".interval_list")
    titles_left = MAX_TITLE_LINES
    for line, text in _lines(url, stream):
        fields = _fields(text)
        if not fields or fields[0].startswith("#") or fields[0].split()[0] in ("track", "browser"):
            continue
        if text.startswith("@"):
            from_one = True
            _check_dictionary_line(f"{url}, line {line:,}", fields, contigs)
            continue
        found = _columns(fields, from_one) or _region(text.strip('" \t\n'), contigs)
        if found is None and titles_left and _is_title(fields, contigs):
            titles_left -= 1
            continue
        if found is None or not 0 <= found[1] <= found[2]:
            raise InputError(
                f"{url}, line {line:,}: {text.strip()[:80]!r} is not an interval. It needs a "
                "contig, then a start and an end that are whole numbers, the smaller first."
            )
        titles_left = 0
        if found[1] < found[2]:
            yield Row(*found, line)


def _lines(url: str, stream: BinaryIO) -> Iterator[tuple[int, str]]:
    with io.TextIOWrapper(stream, encoding="utf-8-sig", errors="replace") as file:
        for line, text in enumerate(iter(partial(file.readline, MAX_LINE_LENGTH), ""), 1):
            if "\0" in text or len(text) == MAX_LINE_LENGTH:
                raise InputError(
                    f"{url}, line {line:,}, is not plain text or is longer than "
                    f"{MAX_LINE_LENGTH:,} characters. Save the file as UTF-8 text."
                )
            yield line, text


def _fields(text: str) -> list[str]:
    fields = text.split("\t") if "\t" in text.strip() else _SEPARATORS.split(text)
    return [bare for field in fields if (bare := field.strip().strip('"'))]


def _number(text: str) -> int | None:
    return round(float(text.replace(",", ""))) if _NUMBER.fullmatch(text) else None


def _columns(fields: list[str], from_one: bool) -> tuple[str, int, int] | None:
    if len(fields) < 3 or (start := _number(fields[1])) is None:
        return None
    return None if (end := _number(fields[2])) is None else (fields[0], start - from_one, end)


def _region(text: str, contigs: Mapping[str, int]) -> tuple[str, int, int] | None:
    if text in contigs:
        return text, 0, contigs[text]
    match = _REGION.fullmatch(text)
    return match and _columns([match[1], match[2], match[3] or match[2]], from_one=True)


def _is_title(fields: list[str], contigs: Container[str]) -> bool:
    return not any(field in contigs for field in fields[:2])


def _check_dictionary_line(where: str, fields: list[str], contigs: Mapping[str, int]) -> None:
    tags = {field[:2]: field[3:] for field in fields[1:]}
    name, length = tags.get("SN", ""), _number(tags.get("LN", ""))
    if fields[0] == "@SQ" and length and length != contigs.get(name, length):
        raise InputError(
            f"{where}: {name} has {length:,} bases here, but {contigs[name]:,} in the reference. "
            "The file is for another build."
        )
