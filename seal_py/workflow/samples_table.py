"""A table of FASTQ files: Seal's own, nf-core/sarek's sheet, or BCL Convert's fastq_list.csv."""

import difflib
from dataclasses import dataclass
from pathlib import Path
from unicodedata import normalize

from seal_py.core import storage
from seal_py.core.errors import InputError
from seal_py.formats.tables import FAILED_FORMULA, Row, find_header, key_of, read_rows
from seal_py.workflow.config import locate

# Each column, then what other programs call it.
COLUMNS = {
    "sample": ("RGSM", "Sample_ID"),
    "fastq_1": ("Read1File",),
    "fastq_2": ("Read2File",),
    "lane": (),
    "library": ("RGLB",),
    "project": ("patient", "Sample_Project"),
    "reference": (),
    "intervals": (),
}
_COLUMN_OF = {key_of(name): ours for ours, others in COLUMNS.items() for name in (ours, *others)}
_PATH_COLUMNS = ("fastq_1", "fastq_2", "reference", "intervals")
# What spreadsheets, R and BCL Convert write where there is no value.
_BLANKS = {"na", "n/a", "nan", "null", "none", "-", "unknownlibrary"}


@dataclass(frozen=True)
class TableRow:
    where: str
    sample: str
    fastq_1: str
    fastq_2: str | None = None
    library: str | None = None
    project: str | None = None
    reference: str | None = None
    intervals: str | None = None


def read_samples_table(url: str, start: Path) -> list[TableRow]:
    """Relative paths count from the table's folder, or failing that from `start`."""
    rows = read_rows(url, _COLUMN_OF)
    at = find_header(rows, _COLUMN_OF)
    if at is None:
        raise InputError(f"{url} has no header. It needs the columns sample, fastq_1 and fastq_2.")
    header = rows[at]
    columns = _columns(f"{url}, row {header.number}", header)
    folders = [Path(url).parent, start] if storage.is_local(url) else [start]
    body = [row for row in rows[at + 1 :] if row.keys != header.keys and not _is_comment(row)]
    if not body:
        raise InputError(f"{url} lists no samples. Add a row for each pair of FASTQ files.")
    if "fastq_2" not in columns:
        _check_no_stray_mates(url, header, columns, body)
    return [_table_row(f"{url}, row {row.number}", row, columns, folders) for row in body]


def _is_comment(row: Row) -> bool:
    return row.cells[0].startswith("#") and (len(row.cells) == 1 or row.cells[0][1:2] in ("", " "))


def _columns(where: str, header: Row) -> list[str | None]:
    """What each column holds. Others are the lab's own, unless they look like a slip."""
    columns = [_COLUMN_OF.get(key.lstrip("#")) for key in header.keys]
    absent = {key_of(name): name for name in COLUMNS if name not in columns}
    for cell, key, column in zip(header.cells, header.keys, columns, strict=True):
        if column and columns.count(column) > 1:
            raise InputError(f"{where}: two columns give the {column}. Remove or rename one.")
        if not column and (close := difflib.get_close_matches(key, absent, 1, 0.85)):
            raise InputError(f"{where}: unknown column {cell!r}. Did you mean {absent[close[0]]}?")
    for needed in ("sample", "fastq_1"):
        if needed not in columns:
            raise InputError(
                f"{where}: no column is called {needed}. A samples table needs sample, fastq_1 "
                "and fastq_2; for a sample sheet, give its run folder."
            )
    return columns


def _check_no_stray_mates(
    url: str, header: Row, columns: list[str | None], body: list[Row]
) -> None:
    """Mates under a name that we don't know would be left out unseen."""
    for row in body:
        for name, column, cell in zip(header.cells, columns, row.cells, strict=False):
            if not column and cell.lower().removesuffix(".gz").endswith((".fastq", ".fq")):
                raise InputError(
                    f"{url}, row {row.number} has a FASTQ file in the column {name!r}. "
                    "If it holds the mates, call it fastq_2."
                )


def _table_row(where: str, row: Row, columns: list[str | None], folders: list[Path]) -> TableRow:
    if len(row.cells) > len(columns):
        raise InputError(f"{where} has more cells than the header. Quote a cell that has a comma.")
    cells = {
        column: cell
        for column, cell in zip(columns, row.cells, strict=False)
        if column and cell and (column == "sample" or cell.casefold() not in _BLANKS)
    }
    for needed in ("sample", "fastq_1"):
        if needed not in cells:
            raise InputError(f"{where} has no {needed}. Fill it in, or remove the row.")
    cells.pop("lane", None)  # The reads' names know it better.
    for column, cell in cells.items():
        if FAILED_FORMULA.fullmatch(cell):
            raise InputError(f"{where} has {cell} as its {column}. Mend the spreadsheet's formula.")
    if any("\N{REPLACEMENT CHARACTER}" in cell for cell in cells.values()):
        raise InputError(f"{where} has a letter that is not UTF-8. Save the table as CSV UTF-8.")
    names = {column: normalize("NFC", cell) for column, cell in cells.items()}
    paths = {name: locate(cells[name], folders) for name in _PATH_COLUMNS if name in cells}
    return TableRow(where, **names | paths)
