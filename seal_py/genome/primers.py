"""The primers of an amplicon panel, from a BED file."""

import re
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from seal_py.core.errors import InputError
from seal_py.genome.contigs import Lengths
from seal_py.genome.interval_files import Note, Row, read_rows

FORWARD, REVERSE, EITHER = 1, -1, 0
# Bases. Primers have 15 to 40, so a longer row is an amplicon or an insert.
LONGEST_PRIMER = 70

# ARTIC's nCoV-2019_7_LEFT_alt0 and SARS-CoV-2_3_RIGHT_1; others' KRAS_2_F and exon3-rev.
_SIDE = re.compile(
    r".*[^a-z](?:(left|forward|fwd?|f)|(right|reverse|rev|r)|(probe))(?:[_.-]?alt)?[_.-]?\d*", re.I
)


def read_primers(url: str, lengths: Lengths, note: Note = str) -> NDArray[np.int64]:
    """Sorted rows of first locus, end and strand. They may overlap.

    A row of the file is one primer, or an amplicon whose insert is in columns 7 and 8, or a pair
    of primers as in BEDPE.
    """
    rows = []
    for first, _, row in read_rows(url, lengths, note):
        for start, end, strand in _primers_in(row):
            if not 0 <= end - start <= LONGEST_PRIMER:
                raise InputError(
                    f"{url}, line {row.line:,}: {end - start:,} bases can't be a primer. Give the "
                    "primers' own places, as in ARTIC's primer.bed, not the amplicons or inserts."
                )
            if start < end:
                rows.append((first + start - row.start, first + end - row.start, strand))
    if not rows:
        raise InputError(f"{url} holds no primers. Each needs a start, and an end after it.")
    return np.unique(np.array(rows, np.int64), axis=0)


def _primers_in(row: Row) -> Iterator[tuple[int, int, int]]:
    if row.name == row.contig and (mate := _span(row, 1)):
        left, right = sorted([(row.start, row.end), mate])
        yield from ((*left, FORWARD), (*right, REVERSE))
    elif (insert := _span(row, 3)) and row.start < insert[0] < insert[1] < row.end:
        yield from ((row.start, insert[0], FORWARD), (insert[1], row.end, REVERSE))
    elif not ((side := _SIDE.fullmatch(row.name[-40:])) and side[3]):
        named = EITHER if not side else FORWARD if side[1] else REVERSE
        strands = ({"+": FORWARD, "-": REVERSE}.get(cell) for cell in row.extras[2::-1])
        yield row.start, row.end, next(filter(None, strands), named)


def _span(row: Row, column: int) -> tuple[int, int] | None:
    cells = row.extras[column : column + 2]
    if len(cells) == 2 and all(re.fullmatch("[0-9]{1,10}", cell) for cell in cells):
        return int(cells[0]), int(cells[1])
    return None
