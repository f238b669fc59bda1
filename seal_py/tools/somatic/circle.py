"""A mitochondrion's contig, unrolled as native/circle.h shows."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from seal_py.core.batch import Bytes, Column
from seal_py.genome._sites import pack
from seal_py.genome.contigs import Lengths, chromosome_of
from seal_py.genome.loci import contig_of, locus
from seal_py.genome.reference import MARGIN, Reference
from seal_py.genome.territory import Territory
from seal_py.stages.steps import Interval
from seal_py.tools.somatic._native import unroll

# Bases put at each end: more than a region and the reads that reach into it.
LEAD = 1024
# As in the references of yeast, the worm and the fly.
_OTHER_NAMES = re.compile(r"(?i)(chr)?(mito|mtdna|mitochondri\w+)")
_BAM_CODES = bytes.maketrans(b"ACGTN", bytes([1, 2, 4, 8, 15]))


def mitochondrion_in(lengths: Lengths) -> str | None:
    found = (n for n in lengths if chromosome_of(n, lengths[n]) == "m" or _OTHER_NAMES.fullmatch(n))
    return next(found, None)


@dataclass(frozen=True)
class Circle:
    contig: int
    lead: int
    letters: bytes
    """Of the unrolled contig."""

    @classmethod
    def of(cls, reference: Reference, name: str, contig: int) -> Self:
        bases = reference.bases(name)
        lead = min(LEAD, len(bases) // 2)
        return cls(contig, lead, bases[len(bases) - lead :] + bases + bases[:lead])

    @property
    def length(self) -> int:
        return len(self.letters) - 2 * self.lead

    @cached_property
    def codes(self) -> Bytes:
        """As a compiled reference has them."""
        return np.pad(np.frombuffer(pack(np.frombuffer(self.letters, np.uint8)), np.uint8), MARGIN)

    def unroll(self, records: Column) -> Column:
        """Those of the records that lie on it, where they now belong."""
        bases = np.frombuffer(self.letters.translate(_BAM_CODES), np.uint8)
        return unroll(records, bases, self.contig, self.lead)

    def own_part(self, interval: Interval) -> Interval:
        """Without the bases that were put at the ends."""
        start = locus(self.contig, self.lead)
        return Interval(*(min(max(each, start), start + self.length) for each in interval))

    def moved(self, rows: NDArray[np.int64]) -> NDArray[np.int64]:
        """Sorted rows that start with two loci. Those that lie on it come once for each turn."""
        own = rows[contig_of(rows[:, 0]) == self.contig]
        turns = [
            own + at * np.array([1, 1, 0]) for at in self.lead + self.length * np.arange(-1, 2)
        ]
        every, first = np.vstack(turns), locus(self.contig)
        every[:, :2] = every[:, :2].clip(first, first + len(self.letters))
        return np.ascontiguousarray(every[every[:, 0] < every[:, 1]])

    def unrolled(self, territory: Territory) -> Territory:
        rows, targets = territory.rows.copy(), self.moved(territory.targets)
        rows[self.contig, :2] = 2 * MARGIN, len(self.letters)
        # Targets that meet at the origin are one, so that no region is cut there.
        is_joined = np.append(False, targets[1:, 0] == targets[:-1, 1])[: len(targets)]
        joined = targets[~is_joined]
        joined[:, 1] = targets[~np.roll(is_joined, -1), 1]
        return replace(territory, rows=rows, targets=joined)
