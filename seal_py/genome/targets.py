"""A panel's targets as its file lists them: named, and free to touch or overlap."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from seal_py.genome.contigs import Lengths
from seal_py.genome.interval_files import Note, read_rows
from seal_py.genome.intervals import Intervals
from seal_py.genome.loci import Loci


@dataclass(frozen=True)
class Targets:
    rows: Loci
    """Each one's first locus and its end, sorted. A row that the file repeats is here once."""
    names: list[str]
    """Empty where the file gives none."""

    @classmethod
    def read(cls, url: str, lengths: Lengths, note: Note = str) -> Self:
        rows = sorted({(start, end, row.name) for start, end, row in read_rows(url, lengths, note)})
        names = ["" if name == "." else name for *_, name in rows]
        return cls(np.array([row[:2] for row in rows], np.int64), names)

    @property
    def merged(self) -> Intervals:
        return Intervals.of(self.rows)
