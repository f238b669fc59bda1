"""A table of reads: Seal's own, nf-core/sarek's sheet, or BCL Convert's fastq_list.csv."""

import difflib
import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from unicodedata import normalize

from seal_py.core import storage
from seal_py.core.errors import InputError
from seal_py.formats.identity import NO_LIBRARY, OWN_NAME_COLUMN, PROJECT_COLUMN
from seal_py.formats.tables import FAILED_FORMULA, Row, find_header, from_text, key_of, read_rows
from seal_py.workflow.config import locate, sample_settings, schema
from seal_py.workflow.options import SAMPLE_OPTIONS
from seal_py.workflow.sample_fields import OTHER_WORDS, refuse_hidden_characters, sex_of

_SAMPLE_KEYS = schema()["$defs"]["analysis"]
_THRESHOLDS = _SAMPLE_KEYS["thresholds"]["properties"]
# Each column, then what other programs call it.
COLUMNS = {
    "sample": ("RGSM", "Sample_ID"),
    "fastq_1": ("Read1File",),
    "fastq_2": ("Read2File",),
    "bam": (),
    "cram": (),
    "lane": (),
    "library": ("RGLB",),
    "project": (PROJECT_COLUMN,),
    OWN_NAME_COLUMN: (),
    "patient": ("Patient_ID",),
    **dict.fromkeys([*_SAMPLE_KEYS, *_THRESHOLDS], ()),
    "individual": ("Individual_ID",),
    "father": ("Father_ID", "Paternal_ID"),
    "mother": ("Mother_ID", "Maternal_ID"),
    "family": ("Family_ID",),
    "sex": ("gender",),
    "centre": ("center",),
}
_COLUMN_OF = {key_of(name): ours for ours, others in COLUMNS.items() for name in (ours, *others)}
_DEPTH_THRESHOLD = re.compile(r"minpercentat([0-9]+)x")
_READ_COLUMNS = ("fastq_1", "bam", "cram")
_NAME_COLUMNS = (
    *("sample", "library", "project", OWN_NAME_COLUMN, "patient", "individual"),
    *("father", "mother", "family", "cohort"),
)
# What spreadsheets and R write where there is no value. To a demultiplexer, they are names.
_BLANKS = {"na", "n/a", "nan", "null", "none", "-"}
_BETWEEN_ITEMS = re.compile(r"\s*[;,|]\s*")
_FASTQ_NAME = re.compile(r"\.(fastq|fq)(\.(gz|bz2|xz|zst))?$", re.IGNORECASE)


@dataclass(frozen=True)
class TableRow:
    where: str
    sample: str
    files: list[str]
    library: str | None = None
    project: str | None = None
    read_group: dict[str, str] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)
    """Of its sample, by their keys in the config."""
    cells: dict[str, str] = field(default_factory=dict)
    """As they stand, by `key_of` their columns' names."""


@dataclass(frozen=True)
class Table:
    rows: list[TableRow]
    is_fastq_list: bool
    names_projects: bool


def read_samples_table(url: str, start: Path) -> Table:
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
    is_list = {"rgsm", "read1file"} <= set(header.keys)
    found = []
    for row in body:
        where = f"{url}, row {row.number}"
        read = _table_row(where, _cells(where, row, columns, is_list), folders)
        found.append(replace(read, cells=dict(zip(header.keys, row.cells, strict=False))))
    return Table(found, is_list, bool({"project", "patient"} & set(columns)))


def _is_comment(row: Row) -> bool:
    return row.cells[0].startswith("#") and (len(row.cells) == 1 or row.cells[0][1:2] in ("", " "))


def _column_of(key: str) -> str | None:
    depth = _DEPTH_THRESHOLD.fullmatch(key)
    return f"min_percent_at_{depth[1]}x" if depth else _COLUMN_OF.get(key)


def _columns(where: str, header: Row) -> list[str | None]:
    """What each column holds. Others are the lab's own, unless they look like a slip."""
    columns = [_column_of(key.lstrip("#")) for key in header.keys]
    absent = {key_of(name): name for name in COLUMNS if name not in columns}
    for cell, key, column in zip(header.cells, header.keys, columns, strict=True):
        if column and columns.count(column) > 1:
            raise InputError(f"{where}: two columns give the {column}. Remove or rename one.")
        if not column and (close := difflib.get_close_matches(key, absent, 1, 0.85)):
            raise InputError(f"{where}: unknown column {cell!r}. Did you mean {absent[close[0]]}?")
    for needed in (("sample",), _READ_COLUMNS):
        if not set(needed) & set(columns):
            raise InputError(
                f"{where}: no column is called {needed[0]}. A samples table needs sample, and "
                "fastq_1 and fastq_2 or else bam or cram; for a sample sheet, give its run folder."
            )
    return columns


def _check_no_stray_mates(
    url: str, header: Row, columns: list[str | None], body: list[Row]
) -> None:
    """Mates under a name that we don't know would be left out unseen."""
    for row in body:
        for name, column, cell in zip(header.cells, columns, row.cells, strict=False):
            if not column and _FASTQ_NAME.search(storage.base_name(cell)):
                raise InputError(
                    f"{url}, row {row.number} has a FASTQ file in the column {name!r}. "
                    "If it holds the mates, call it fastq_2."
                )


def _cells(where: str, row: Row, columns: list[str | None], is_list: bool) -> dict[str, str]:
    """Those that have a value, by their columns."""
    if len(row.cells) > len(columns):
        raise InputError(f"{where} has more cells than the header. Quote a cell that has a comma.")
    cells = {}
    for column, cell in zip(columns, row.cells, strict=False):
        is_name = column == "sample" or (is_list and column in _NAME_COLUMNS)
        is_word = is_name or (column, cell.casefold()) == ("call", "none")
        is_blank = cell.casefold() in {"", NO_LIBRARY.casefold(), *(() if is_word else _BLANKS)}
        if is_blank or column in (None, "lane"):  # The reads' names know their lane better.
            continue
        if FAILED_FORMULA.fullmatch(cell):
            raise InputError(f"{where} has {cell} as its {column}. Mend the spreadsheet's formula.")
        if "\N{REPLACEMENT CHARACTER}" in cell:
            raise InputError(
                f"{where} has a letter that is not UTF-8. Save the table as CSV UTF-8."
            )
        if column in _NAME_COLUMNS:
            refuse_hidden_characters(cell, f"{where}: the {column}")
            cell = normalize("NFC", from_text(cell))
        cells[str(column)] = cell
    return cells


def _table_row(where: str, cells: dict[str, str], folders: list[Path]) -> TableRow:
    if "sample" not in cells:
        raise InputError(f"{where} has no sample. Fill it in, or remove the row.")
    sample, project = cells["sample"], cells.get("project") or cells.get("patient")
    if sample == f"{project}.{cells.get(OWN_NAME_COLUMN)}":
        sample = cells[OWN_NAME_COLUMN]
    settings = _settings(where, cells, folders)
    files = [locate(cells[column], folders) for column in _read_columns(where, cells)]
    fields = settings.pop("read_group", {})
    return TableRow(where, sample, files, cells.get("library"), project, fields, settings)


def _settings(where: str, cells: dict[str, str], folders: list[Path]) -> dict[str, Any]:
    """Every key of a sample is a column, and so is each threshold."""
    texts: dict[str, Any] = {key: cell for key, cell in cells.items() if key in _SAMPLE_KEYS}
    if "patient" in cells:
        texts.setdefault("individual", cells["patient"])
    if texts.get("status", "").casefold() not in OTHER_WORDS["status"]:
        texts.pop("status", None)  # Labs have columns of that name for much else.
    if sex := sex_of(texts.pop("sex", "unknown"), where):
        texts["sex"] = sex
    for key, cell in texts.items():
        if (option := SAMPLE_OPTIONS.get(key)) and option.repeats and option.is_file:
            texts[key] = [name.strip("'\"") for name in _BETWEEN_ITEMS.split(cell.strip("[] "))]
    pairs = filter(None, _BETWEEN_ITEMS.split(texts.pop("thresholds", "").strip("{} ")))
    limits = dict(_threshold(where, pair) for pair in pairs)
    limits |= {
        key: cell
        for key, cell in cells.items()
        if key.startswith(("min_", "max_")) and key not in texts
    }
    try:
        return sample_settings(texts | ({"thresholds": limits} if limits else {}), where, folders)
    except InputError as error:
        raise InputError(f"{error} If the column is not meant for Seal, rename it.") from None


def _threshold(where: str, text: str) -> tuple[str, str]:
    if not (match := re.fullmatch(r"(\w+)\s*[:=]\s*(.*)", text)):
        raise InputError(
            f"{where}: the thresholds have {text!r}. Write them like min_reads=50; max_fold_80=2."
        )
    return match[1].lower(), match[2]


def _read_columns(where: str, cells: dict[str, str]) -> list[str]:
    """A row that has FASTQ files may note what was made of them, in its bam or cram column."""
    if "fastq_1" in cells:
        return ["fastq_1", *(["fastq_2"] if "fastq_2" in cells else [])]
    given: list[str] = [column for column in ("bam", "cram") if column in cells]
    if "fastq_2" in cells or not given:
        raise InputError(f"{where} has no fastq_1. Fill it in, or remove the row.")
    if len(given) > 1:
        raise InputError(f"{where} has both a bam and a cram. Give each a row, or remove one.")
    return given
