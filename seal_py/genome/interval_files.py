"""Files of intervals: BED, Picard's interval lists, lists of `chr1:100-200`, and spreadsheets."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import takewhile
from typing import NamedTuple

from seal_py.core.errors import InputError
from seal_py.formats.tables import INVISIBLE, key_of
from seal_py.formats.unzipped import open_unzipped
from seal_py.genome.contigs import FileContigs, Lengths
from seal_py.genome.loci import locus

MAX_LINE_LENGTH = 1 << 20
# Lines of title and column names that may stand above the first interval.
MAX_TITLE_LINES = 20

# The comma comes last, as it may also part a number's thousands.
_SEPARATORS = "\t;| ,"
# All that a row of empty cells may hold.
_FILLING = f'{_SEPARATORS}"' + "".join(filter(str.isspace, map(chr, range(0x3001))))
_BLANKS = re.compile(r" *\t *| +")
_CONTIG = re.compile(r'[^\s,"]+')
_REGION = re.compile(r"([^\s,]+):([\d,]+)(?:[-\u2013]([\d,]+))?")
# 1,000 from a spreadsheet, 1000.0 from pandas and 1e+03 from R. Excel's 1.2E+08 has lost digits.
_GROUPED = re.compile(r"[1-9][0-9]{0,2}([,'\u2019\s][0-9]{3}){1,3}")
_IN_GROUPS = re.compile(r"\d{1,3}(,\d{3})*")
_DECIMAL = re.compile(r"\d{1,12}[.,]00?|\d(\.\d{1,4})?e\+0[4-9]", re.ASCII)
_HEADINGS = (
    {"chrom", "chr", "chromosome", "contig", "seqname", "seqnames"},
    {"start", "chromstart"},
    {"end", "stop", "chromend"},
)

Note = Callable[[str], object]
"""Takes what the user should be told, as `Run.note` does."""


class Row(NamedTuple):
    """From 0, and without its end, as in BED."""

    contig: str
    start: int
    end: int
    line: int
    extras: Sequence[str] = ()
    """The other cells. In BED they are the name, a score, the strand and so on."""

    @property
    def name(self) -> str:
        return self.extras[0] if self.extras else ""


def read_rows(url: str, lengths: Lengths, note: Note) -> Iterator[tuple[int, int, Row]]:
    """Each row on the reference's contigs, after its first locus and its end."""
    contigs, points = FileContigs(url, lengths), []
    with open_unzipped(url) as stream:
        for row in parse_intervals(url, stream, contigs.lengths):
            contigs.count(row.contig, 1)
            if (number := contigs.number_of(row.contig)) < 0:
                continue
            start, end, length = row.start, row.end, contigs.lengths[row.contig]
            if end > length:
                raise InputError(
                    f"{url}, line {row.line:,}: the interval ends at {end:,}, but {row.contig} has "
                    f"only {length:,} bases. Is the file for another build of the reference?"
                )
            if start == end:
                start, end = max(start - 1, 0), min(end + 1, length)
                points.append(row.line)
            yield locus(number, start), locus(number, end), row
    for left_out in contigs.judge():
        note(left_out)
    if points:
        more = f" and {len(points) - 1:,} more" if points[1:] else ""
        note(
            f"{url}, line {points[0]:,}{more}: the start equals the end, which in BED is a point "
            "between two bases. Both bases are taken."
        )
    if not contigs.records:
        raise InputError(f"{url} holds no intervals. Each line needs a contig, a start and an end.")


def parse_intervals(url: str, stream: io.BufferedReader, contigs: Lengths) -> Iterator[Row]:
    """Every interval, in the file's order and on any contig."""
    table = _Table(url, contigs)
    encoding = json.detect_encoding(stream.peek())
    with io.TextIOWrapper(stream, encoding, errors="replace") as file:
        for line, text in enumerate(iter(partial(file.readline, MAX_LINE_LENGTH), ""), 1):
            if "\0" in text or len(text) == MAX_LINE_LENGTH:
                raise InputError(
                    f"{url}, line {line:,}, is not plain text or is longer than "
                    f"{MAX_LINE_LENGTH:,} characters. Save the file as UTF-8 text."
                )
            visible = text if text.isascii() else text.translate(INVISIBLE)
            if row := table.row(line, visible.strip(" \n\x1a")):
                yield row


class _Table:
    """Reads a line at a time, by what the lines above have shown of the file's columns."""

    def __init__(self, url: str, contigs: Lengths) -> None:
        self._url, self._contigs = url, contigs
        self._from_one = url.lower().removesuffix(".gz").endswith(".interval_list")
        self._titles_left = MAX_TITLE_LINES
        self._headed: list[int] = []
        """The columns of the contig, start and end, if a header names them."""
        self._indent: int | None = None
        """The empty columns on the left."""

    def row(self, line: int, text: str) -> Row | None:
        bare = text.strip(_FILLING)
        if text.startswith("@"):
            self._from_one = True
            self._check_dictionary_line(line, text.split("\t"))
        elif not bare or bare[0] == "#" or bare.split(maxsplit=1)[0] in ("track", "browser"):
            self._take_header(text)
        elif row := self._region(line, bare) or self._columns(line, text):
            if 0 <= row.start <= row.end:
                self._titles_left = 0
                return row
            raise self._not_an_interval(line, text)
        elif not self._take_header(text):
            if not self._titles_left or not self._is_title(bare):
                raise self._not_an_interval(line, text)
            self._titles_left -= 1
        return None

    def _region(self, line: int, text: str) -> Row | None:
        if text in self._contigs:
            return Row(text, 0, self._contigs[text], line)
        if ":" in text and (match := _REGION.fullmatch(text)):
            start, end = _number(match[2]), _number(match[3] or match[2])
            if start is not None and end is not None:
                return Row(match[1], start - 1, end, line)
        return None

    def _columns(self, line: int, text: str) -> Row | None:
        for separator, cells in _ways_to_split(text):
            indent = self._indent
            if indent is None:
                indent = sum(1 for _ in takewhile(lambda cell: not cell, cells))
            for columns in (self._headed, [indent, indent + 1, indent + 2]):
                if row := self._from_cells(line, cells, columns):
                    self._indent = indent
                    if separator == "," and _may_be_thousands(text.split(",")[columns[1] :]):
                        raise InputError(
                            f"{self._url}, line {line:,}: in {text[:80]!r}, commas may part either "
                            "cells or thousands. Save the file with tabs between its columns."
                        )
                    return row
        return None

    def _from_cells(self, line: int, cells: list[str], columns: list[int]) -> Row | None:
        if not columns or (last := max(columns)) >= len(cells):
            return None
        contig = cells[columns[0]]
        start, end = _number(cells[columns[1]]), _number(cells[columns[2]])
        if start is None or end is None or not _CONTIG.fullmatch(contig):
            return None
        extras = cells[last + 1 :] or list(filter(None, cells[: min(columns)]))
        if self._from_one and len(extras) > 1:
            extras = [extras[1], "0", extras[0]]  # Picard has the strand, and then the name.
        return Row(contig, start - self._from_one, end, line, extras)

    def _take_header(self, text: str) -> bool:
        for _, cells in _ways_to_split(text.lstrip("# ")):
            keys = [key_of(cell) for cell in cells]
            found = [next((i for i, k in enumerate(keys) if k in each), -1) for each in _HEADINGS]
            if -1 not in found:
                self._headed = found
                return True
        return False

    def _is_title(self, text: str) -> bool:
        """Not if it may be an interval that lacks a cell."""
        cells = [cell for each in re.split(r"[\t;|,]", text) if (cell := each.strip('" '))]
        return not (
            any(each in self._contigs for each in (*cells[:2], text.split()[0]))
            or _number(cells[0]) is not None
            or sum(_number(cell) is not None for cell in cells) > 1
        )

    def _not_an_interval(self, line: int, text: str) -> InputError:
        return InputError(
            f"{self._url}, line {line:,}: {text[:80]!r} is not an interval. It needs a contig, "
            "then a start and an end that are whole numbers without dots, the smaller first, and "
            "no empty cell among them."
        )

    def _check_dictionary_line(self, line: int, fields: list[str]) -> None:
        tags = {field[:2]: field[3:].strip() for field in fields[1:]}
        name, length = tags.get("SN", ""), _number(tags.get("LN", ""))
        if fields[0] == "@SQ" and length and length != self._contigs.get(name, length):
            raise InputError(
                f"{self._url}, line {line:,}: {name} has {length:,} bases here, but "
                f"{self._contigs[name]:,} in the reference. The file is for another build."
            )


def _ways_to_split(text: str) -> Iterator[tuple[str, list[str]]]:
    for separator in filter(text.__contains__, _SEPARATORS):
        if separator == " ":
            cells = _BLANKS.split(text)
        elif '"' in text and len(text) < csv.field_size_limit():
            cells = next(csv.reader([text], delimiter=separator, skipinitialspace=True))
        else:
            cells = text.split(separator)
        yield separator, [cell.strip().strip('"') for cell in cells]


def _number(text: str) -> int | None:
    if text.isascii() and text.isdigit():
        return int(text) if len(text) <= 12 else None
    if _GROUPED.fullmatch(text):
        return int(re.sub(r"\D", "", text))
    return round(float(text.replace(",", "."))) if _DECIMAL.fullmatch(text) else None


def _may_be_thousands(cells: list[str]) -> bool:
    """Whether cells such as 10,500,10,900 also read as one start and a later end."""
    for last in range(3, min(len(cells), 7) + 1):
        for cut in range(1, last):
            both = ",".join(cells[:cut]), ",".join(cells[cut:last])
            start, end = (_number(each) if _IN_GROUPS.fullmatch(each) else None for each in both)
            if start is not None and end is not None and start <= end:
                return True
    return False
