"""How many copies a sample has of each locus."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from seal_py.genome.intervals import Intervals
from seal_py.genome.loci import Loci


@dataclass(frozen=True)
class Ploidy:
    usual: int = 2
    regions: tuple[tuple[Intervals, int], ...] = ()
    """Where it is otherwise. Of two that hold a locus, the later counts."""

    def with_region(self, region: Intervals, copies: int) -> Self:
        return replace(self, regions=(*self.regions, (region, copies)))

    def at(self, loci: Loci) -> NDArray[np.int64]:
        found = np.full(len(loci), self.usual, np.int64)
        for region, copies in self.regions:
            found[region.contain(loci)] = copies
        return found

    def over(self, wanted: Intervals) -> NDArray[np.int64]:
        """Sorted rows of first locus, end and ploidy, for the loci that the sample has."""
        edges = np.vstack([wanted.rows[:0], *(each.rows for each, _ in self.regions)]).ravel()
        rows = wanted.cut_at(edges[self.at(edges - 1) != self.at(edges)])
        copies = self.at(rows[:, 0])
        return np.column_stack([rows, copies])[copies > 0]
