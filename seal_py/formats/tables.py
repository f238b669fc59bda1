"""Tables as people type them and spreadsheets save them, and tables for spreadsheets to open."""

import csv
import io
import json
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

from seal_py.core import storage
from seal_py.core.errors import InputError

# Bytes. A sheet of 100,000 samples takes a fifth of this.
MAX_TABLE_BYTES = 64 << 20
SEPARATORS = ",\t;|"
WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
# What comes along, unseen, with text pasted from a web page or from another file.
INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200e\u200f\u2060\ufeff\x1a"))
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
# What a spreadsheet saves for a formula that failed: #N/A, #REF!, #DIV/0!, #NAME?
FAILED_FORMULA = re.compile(r"#(N/A|[A-Z][A-Z0-9/]+[!?])")


@dataclass(frozen=True)
class Row:
    """A row that is not blank, without spaces around its cells or empty cells at its end."""

    number: int
    """From 1, as a spreadsheet shows it."""
    cells: tuple[str, ...]

    @property
    def keys(self) -> list[str]:
        return [key_of(cell) for cell in self.cells]


def key_of(name: str) -> str:
    """The same for `Sample_ID`, `sample id` and `SampleID`: `sampleid`."""
    return re.sub(r"[\s_.-]", "", name).casefold()


def read_rows(url: str, columns: Collection[str]) -> list[Row]:
    """The file's rows. Its separator is the one that shows a header with the most of `columns`."""
    text = read_text(url)
    keys = {key_of(name) for name in columns}
    separator = max(SEPARATORS, key=lambda each: _most_keys_in_a_line(text, each, keys))
    return list(_rows(url, text, separator))


def find_header(rows: Sequence[Row], columns: Collection[str]) -> int | None:
    """Which of `rows` first names the most of `columns`. Those above it are titles."""
    keys = {key_of(name) for name in columns}
    counts = [len(keys.intersection(row.keys)) for row in rows]
    return counts.index(max(counts)) if any(counts) else None


def whole_number(cell: str) -> int | None:
    """The number in `2`, `02`, or the `2.0` of a column with decimals; else None."""
    match = re.fullmatch(r"([0-9]{1,18})(?:[.,]0{1,2})?", cell)
    return int(match[1]) if match else None


def table_bytes(rows: Iterable[Iterable[object]], separator: str = ",") -> bytes:
    """CSV or TSV. Text that a spreadsheet would run as a formula gets a `'` in front."""
    out = io.StringIO()
    writer = csv.writer(out, delimiter=separator, lineterminator="\n")
    writer.writerows(map(as_text, row) for row in rows)
    return out.getvalue().encode(errors="surrogateescape")


def as_text(cell: object) -> object:
    """A cell that a spreadsheet won't run as a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(FORMULA_STARTS) else cell


def from_text(cell: str) -> str:
    """A cell of ours as it was before `as_text`."""
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(FORMULA_STARTS) else cell


def read_text(url: str) -> str:
    try:
        with storage.open_read(url) as file:
            data = file.read(MAX_TABLE_BYTES + 1)
    except OSError as error:
        raise InputError(f"Can't read {url}: {error.strerror or error}.") from None
    if len(data) > MAX_TABLE_BYTES:
        raise InputError(f"{url} is over {MAX_TABLE_BYTES >> 20} MB. Is it the right file?")
    if data.startswith(WORKBOOK_STARTS):
        raise InputError(f"{url} is a workbook, not text. Save it as CSV.")
    text = data.decode(json.detect_encoding(data), errors="replace")
    if "\0" in text:
        raise InputError(f"{url} is not text. Give a table saved as CSV.")
    return text.translate(INVISIBLE)


def _most_keys_in_a_line(text: str, separator: str, keys: set[str]) -> int:
    lines = (line.split(separator) for line in text.replace('"', "").splitlines())
    wide = (cells for cells in lines if len(cells) > 1)
    return max((len(keys.intersection(map(key_of, cells))) for cells in wide), default=0)


def _rows(url: str, text: str, separator: str) -> Iterator[Row]:
    # A last row of our own shows whether a quote was left open, which would swallow rows.
    lines = io.StringIO(text + "\n\0", newline=None)
    number, cells = 0, [""]
    try:
        for number, raw in enumerate(
            csv.reader(lines, delimiter=separator, skipinitialspace=True), 1
        ):
            cells = [re.sub(r'^="(.*)"$', r"\1", cell.strip()) for cell in raw]
            while cells and not cells[-1]:
                cells.pop()
            if cells and cells != ["\0"]:
                yield Row(number, tuple(cells))
    except csv.Error:
        number += 1
    if cells != ["\0"]:
        raise InputError(f'{url}, row {number}: a quote (") is never closed. Close or remove it.')
