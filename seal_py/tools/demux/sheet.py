"""Sample sheets: v1, v2 and CASAVA's. Reading one finds all that is wrong in each row alone."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any

from seal_py.core.errors import InputError
from seal_py.formats.identity import NO_LIBRARY
from seal_py.formats.tables import FAILED_FORMULA, Row, find_header, key_of, read_rows, whole_number
from seal_py.tools.demux._kernels import LONGEST_INDEX
from seal_py.tools.demux.run_info import MAX_LANES
from seal_py.tools.demux.settings import (
    NO_VALUE,
    WHOLE_SHEET,
    Settings,
    asks_for_ora,
    is_setting,
    parse_setting,
)

UNDETERMINED = "Undetermined"
MAX_SHOWN_PROBLEMS = 500
SAMPLE_ID = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,99}")
PROJECT = re.compile(r"\w[\w .,()&+'-]{0,59}")
MAX_LIBRARY_LENGTH = 200
# 10x Genomics' name for a well of an index plate: SI-TT-B3, SI-GA-A1.
INDEX_SET = re.compile(r"SI[-_][A-Z0-9]{2,3}[-_][A-H]\d\d?")

# The columns that Seal reads, by each of their keys.
COLUMNS = {
    "sampleid": "Sample_ID",
    "lane": "Lane",
    "fcid": "FCID",
    "rgsm": "RGSM",
    "rglb": "RGLB",
    **dict.fromkeys(("index", "index1", "i7", "i7index"), "Index"),
    **dict.fromkeys(("index2", "i5", "i5index"), "Index2"),
    **dict.fromkeys(("sampleproject", "project"), "Sample_Project"),
}


@dataclass(frozen=True)
class SheetRow:
    number: int
    lane: int | None
    """The lane's number, or None for every lane."""
    sample: str
    project: str
    indexes: tuple[str, str]
    """The i7 and i5 as written. Either may be empty."""
    settings: Settings
    read_group_sample: str
    """RGSM, or else the Sample_ID. Rows with one, in one project, are one sample's libraries."""
    library: str
    """RGLB, or empty."""

    def __str__(self) -> str:
        return f"{self.sample} ({'+'.join(filter(None, self.indexes)) or 'no index'})"


@dataclass
class Sheet:
    url: str
    rows: list[SheetRow] = field(default_factory=list)
    settings: Settings = field(default_factory=Settings)
    cycles: dict[str, int] = field(default_factory=dict)
    """What a v2 sheet's [Reads] says, by key."""
    flowcells: dict[str, int] = field(default_factory=dict)
    """CASAVA's FCIDs, each with its first row."""
    problems: dict[tuple[int, str], None] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def fault(self, row: int, message: str) -> None:
        self.problems[row, message] = None

    def refuse_if_faulty(self) -> None:
        """Raise InputError with every problem, by row. One that rows share is told once."""
        rows: dict[str, list[int]] = {}
        for row, message in sorted(self.problems):
            rows.setdefault(message, []).append(row)
        lines = [f"  {_name_rows(numbers)}: {message}" for message, numbers in rows.items()]
        if len(lines) > MAX_SHOWN_PROBLEMS:
            lines[MAX_SHOWN_PROBLEMS:] = [f"  and {len(lines) - MAX_SHOWN_PROBLEMS:,} more."]
        if lines:
            count = "a problem" if len(rows) == 1 else f"{len(rows):,} problems"
            raise InputError("\n".join([f"{self.url} has {count}:", *lines]))


def _name_rows(numbers: list[int]) -> str:
    more = f" and {len(numbers) - 10:,} more" if len(numbers) > 10 else ""
    return f"row{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers[:10]))}{more}"


def read_sheet(url: str) -> Sheet:
    """Rows with problems are left out of `rows`; the caller adds its own and then refuses."""
    sheet = Sheet(url)
    sections = _sections(read_rows(url, COLUMNS))
    for row in sections.get("reads", []):
        if count := whole_number(row.cells[-1]):
            sheet.cycles[row.keys[0]] = count
    _read_settings(sheet, sections)
    data = sections.get("bclconvertdata") or sections.get("data") or sections[""]
    at = find_header(data, COLUMNS)
    if at is None or "sampleid" not in data[at].keys:
        raise InputError(
            f"{url} has no Sample_ID column under [Data] or [BCLConvert_Data]. "
            "Check that it is the run's sample sheet."
        )
    _read_samples(sheet, data[at], data[at + 1 :])
    return sheet


def _sections(rows: list[Row]) -> dict[str, list[Row]]:
    """Rows by the key of their section. Those above all sections are under ''."""
    sections: dict[str, list[Row]] = {"": []}
    current = sections[""]
    # A sheet that a spreadsheet holds from its second column on.
    indent = min((next(i for i, c in enumerate(row.cells) if c) for row in rows), default=0)
    for row in rows:
        row = Row(row.number, row.cells[indent:])
        if title := re.fullmatch(r"\[([^]]*)\][,;\s]*", row.cells[0]):
            current = sections.setdefault(key_of(title[1]), [])
        elif not row.cells[0].startswith("#") or FAILED_FORMULA.fullmatch(row.cells[0]):
            current.append(row)
    return sections


def _read_settings(sheet: Sheet, sections: dict[str, list[Row]]) -> None:
    values: dict[str, Any] = {}
    for section in ("settings", "bclconvertsettings"):
        for row in sections.get(section, []):
            name, *cells = row.cells
            # OverrideCycles falls apart into cells where the sheet's separator is a semicolon.
            text = ";".join(cells)
            if asks_for_ora(name, text):
                sheet.notes.append(
                    f"{sheet.url}, row {row.number}: {name} is {text}, but Seal writes no ORA. "
                    "The same reads are written as gzip."
                )
            try:
                for key, value in parse_setting(name, text).items():
                    if values.setdefault(key, value) != value:
                        sheet.fault(row.number, f"{name} is set twice, differently. Keep one.")
            except ValueError as error:
                sheet.fault(row.number, str(error))
            except KeyError as error:
                if section == "settings":
                    sheet.notes.append(f"{sheet.url}, row {row.number}: {error.args[0]}; ignored.")
                else:
                    sheet.fault(row.number, f"{error.args[0]}. Correct or remove it.")
    sheet.settings = Settings(**values)


def _read_samples(sheet: Sheet, header: Row, rows: list[Row]) -> None:
    names = [
        COLUMNS.get(key) or (cell if is_setting(key) else "")
        for key, cell in zip(header.keys, header.cells, strict=True)
    ]
    for key, count in Counter(map(key_of, names)).items():
        if key and count > 1:
            sheet.fault(header.number, f"{count} columns give the {key}. Keep one.")
    for cell in header.cells:
        if re.fullmatch("RG[A-Z]{2}", cell.upper()) and key_of(cell) not in COLUMNS:
            sheet.notes.append(f"{sheet.url}: the column {cell} is not used. RGSM and RGLB are.")
    rows = [row for row in rows if row.keys != header.keys]
    if not rows:
        sheet.fault(header.number, "no samples follow this header.")
    records = [
        {name: cell for name, cell in zip(names, row.cells, strict=False) if name and cell}
        for row in rows
    ]
    by_lane = any("Lane" in record for record in records)
    for row, record in zip(rows, records, strict=True):
        before = len(sheet.problems)
        if len(row.cells) > len(names):
            sheet.fault(
                row.number,
                "there are more cells than the header has names, so they may have shifted. "
                "Put a cell that holds the separator in quotes, or name the extra column.",
            )
            continue
        sample = _read_sample(sheet, row.number, record, by_lane)
        if len(sheet.problems) == before:
            sheet.rows.append(sample)


def _read_sample(sheet: Sheet, number: int, cells: dict[str, str], by_lane: bool) -> SheetRow:
    sample, project = cells.pop("Sample_ID", ""), cells.pop("Sample_Project", "")
    project = unicodedata.normalize("NFC", project)
    if not sample:
        sheet.fault(number, "Sample_ID is empty. Fill it in, or remove the row.")
    in_read_group = cells.pop("RGSM", "")
    for column, name in (("Sample_ID", sample), ("RGSM", in_read_group)):
        if name and not SAMPLE_ID.fullmatch(name):
            sheet.fault(
                number,
                f"{column} {name[:120]!r} can't name a file{_unseen(name)}. Use 1 to 100 letters, "
                "digits, _, - and ., with no - or . first.",
            )
        if name.lower() == UNDETERMINED.lower():
            sheet.fault(number, f"{UNDETERMINED} is the name of the reads that match no sample.")
    if project and (not PROJECT.fullmatch(project) or project.lower() == "reports"):
        sheet.fault(
            number,
            f"Sample_Project {project[:120]!r} can't name a folder in the output{_unseen(project)}."
            " Use up to 60 letters, digits, spaces, _ and -, and not the name Reports.",
        )
    lane = whole_number(lane_text := cells.pop("Lane", ""))
    if by_lane and not 0 < (lane or 0) <= MAX_LANES:
        sheet.fault(number, f"Lane is {lane_text[:20]!r}. Give each row one lane's number.")
    if "FCID" in cells:
        sheet.flowcells.setdefault(cells.pop("FCID"), number)
    indexes = _read_indexes(sheet, number, cells.pop("Index", ""), cells.pop("Index2", ""))
    library = _read_library(sheet, number, cells.pop("RGLB", ""))
    settings = _read_own_settings(sheet, number, cells)
    return SheetRow(
        number, lane, sample, project, indexes, settings, in_read_group or sample, library
    )


def _read_library(sheet: Sheet, number: int, name: str) -> str:
    if len(name) > MAX_LIBRARY_LENGTH or not name.isprintable() or FAILED_FORMULA.fullmatch(name):
        sheet.fault(
            number,
            f"RGLB {name[:120]!r} can't name a library{_unseen(name)}. "
            f"Use up to {MAX_LIBRARY_LENGTH} characters of plain text.",
        )
    return "" if name.lower() in (*NO_VALUE, NO_LIBRARY.lower()) else name


def _read_own_settings(sheet: Sheet, number: int, cells: dict[str, str]) -> Settings:
    own: dict[str, Any] = {}
    for name, text in cells.items():
        try:
            own.update(parsed := parse_setting(name, text))
            if parsed.keys() & WHOLE_SHEET:
                sheet.fault(number, f"{name} holds for a whole sheet. Move it to the settings.")
        except ValueError as error:
            sheet.fault(number, str(error))
    return replace(sheet.settings, **own)


def _unseen(text: str) -> str:
    """Names a character that looks like another or like none, such as a no-break space."""
    odd = next((each for each in text if not each.isprintable()), None)
    return f": it has a {unicodedata.name(odd, 'control character').lower()}" if odd else ""


def _read_indexes(sheet: Sheet, number: int, *cells: str) -> tuple[str, str]:
    i7, i5 = ("" if cell.lower() in (*NO_VALUE, "noindex") else cell.upper() for cell in cells)
    if not i5 and (both := re.fullmatch(r"([ACGTN]+)[-+]([ACGTN]+)", i7)):
        i7, i5 = both.groups()
    for name, index in (("Index", i7), ("Index2", i5)):
        if INDEX_SET.fullmatch(index):
            sheet.fault(
                number,
                f"{name} {index} is the name of a 10x Genomics index set, not its bases. Copy them "
                "from the kit's index table: one row for a dual index, or four with the same "
                "Sample_ID for a single one.",
            )
        elif wrong := re.search("[^ACGT]", index):
            advice = {
                "N": "N is no wildcard: leave it out, or skip cycles with OverrideCycles.",
                " ": "Remove the spaces.",
            }.get(wrong[0], "Give its bases, as A, C, G and T.")
            fault = f"has {wrong[0]!r} in it{_unseen(wrong[0])}"
            sheet.fault(number, f"{name} {index[:60]!r} {fault}. {advice}")
        elif len(index) > LONGEST_INDEX:
            sheet.fault(number, f"{name} has over {LONGEST_INDEX} bases, which is Seal's limit.")
    return i7, i5
