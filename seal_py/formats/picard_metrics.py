"""Picard's metrics files, as both Picard and MultiQC parse them."""

import csv
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import takewhile

from seal_py import __version__
from seal_py.formats.tables import as_text

# Picard parses an empty cell only in these columns. In one of real numbers, "?" is unknown.
_MAY_BE_EMPTY = re.compile(r"SAMPLE|LIBRARY|READ_GROUP|\w+_LIBRARY_SIZE")
# It has no word for an unknown integer, so such a column is left out.
_INTEGERS = re.compile(r"BAD_CYCLES|MAX_TARGET_COVERAGE|MIN_INSERT_SIZE|WIDTH_OF_\w+")
_ROWS, _HISTOGRAM = "## METRICS CLASS", "## HISTOGRAM"

Row = dict[str, str | float | None]


@dataclass(frozen=True)
class Metrics:
    tool: str
    kind: str
    """The Java class of the rows, under `picard`."""
    rows: Sequence[Row]
    """A value that is not known is None."""
    histogram: Mapping[str, Sequence[float]] = field(default_factory=dict)
    """By column. The first has the bins."""
    columns: Sequence[str] = ()
    """Needed only if there may be no rows."""

    def to_bytes(self, alignments: str) -> bytes:
        """MultiQC names the sample after `alignments`, up to its first space."""
        name = re.sub(r"\s", "_", alignments)
        columns = [
            column
            for column in self.columns or self.rows[0]
            if not (_INTEGERS.fullmatch(column) and any(row[column] is None for row in self.rows))
        ]
        lines = [
            "## htsjdk.samtools.metrics.StringHeader",
            f"# {self.tool} INPUT={name}",
            "## htsjdk.samtools.metrics.StringHeader",
            f"# Written by Seal {__version__}",
            "",
            f"{_ROWS}\tpicard.{self.kind}",
            "\t".join(columns),
            *("\t".join(_cell(row[each], each) for each in columns) for row in self.rows),
            "",
        ]
        if self.histogram:
            bins, *counts = self.histogram.values()
            are_real = any(isinstance(each, float) for each in bins)
            lines.append(f"{_HISTOGRAM}\tjava.lang.{'Double' if are_real else 'Integer'}")
            lines.append("\t".join(self.histogram))
            for row in zip(bins, *counts, strict=True):
                lines.append("\t".join([str(row[0]), *map(_cell, row[1:])]))
        return "\n".join([*lines, "", ""]).encode(errors="surrogateescape")


def read_metrics(content: bytes) -> tuple[list[dict[str, str]], list[dict[str, str]]]:
    """The rows of the metrics, and those of the histogram."""
    text = content.decode(errors="surrogateescape")

    def rows_after(title: str) -> list[dict[str, str]]:
        lines = takewhile(bool, text.partition(f"\n{title}\t")[2].split("\n")[1:])
        cells = list(csv.reader(lines, delimiter="\t"))
        return [dict(zip(cells[0], row, strict=True)) for row in cells[1:]]

    return rows_after(_ROWS), rows_after(_HISTOGRAM)


def _cell(value: str | float | None, column: str = "") -> str:
    if value is None or value == math.inf:
        return "" if _MAY_BE_EMPTY.fullmatch(column) else "?"
    if isinstance(value, float):
        return f"{value:.6f}".rstrip("0").removesuffix(".")
    text = re.sub(r"[\t\r\n]", "_", str(as_text(value)))
    # A spreadsheet would take leading quotes off, and run what they hold.
    return '"{}"'.format(text.replace('"', '""')) if text.startswith('"') else text
