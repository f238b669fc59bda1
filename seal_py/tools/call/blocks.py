"""The gVCF blocks at the ends of ranges, which are joined so that the cuts leave no trace."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from seal_py.core.batch import Column
from seal_py.formats.variants.writer import Lines
from seal_py.genome.loci import contig_of, position_of
from seal_py.tools.call._native import block_fields


@dataclass(frozen=True)
class Block:
    start: int
    end: int
    """Both are loci."""
    base: str
    band: int
    likelihoods: tuple[int, ...]
    depths: Mapping[int, int]
    """How many bases have each."""

    def is_continued_by(self, after: Self) -> bool:
        ours = self.end, self.band, len(self.likelihoods)
        return ours == (after.start, after.band, len(after.likelihoods))

    def joined(self, after: Self) -> Self:
        return replace(
            self,
            end=after.end,
            likelihoods=tuple(map(min, self.likelihoods, after.likelihoods)),
            depths=Counter(self.depths) + Counter(after.depths),
        )

    def as_lines(self, names: Sequence[str]) -> Lines:
        contig, start = contig_of(self.start), position_of(self.start)
        line = b"%s\t%d\t%s\n" % (names[contig].encode(), start + 1, block_fields(self))
        return Lines(Column.of([line]), np.array([[contig, start, start + self.end - self.start]]))
