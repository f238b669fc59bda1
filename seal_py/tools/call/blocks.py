"""The gVCF blocks at the ends of ranges, which are joined so that the cuts leave no trace."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from seal_py.core.batch import Column
from seal_py.formats.variants.writer import Lines

HIGHEST_QUALITY = 99


@dataclass(frozen=True)
class Block:
    start: int
    end: int
    """Both are places."""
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
        """As `write_block` in native/lines.c."""
        contig, start = divmod(self.start, 1 << 32)
        size = self.end - self.start
        depths, counts = np.array(sorted(self.depths.items())).T
        low, high = depths[counts.cumsum().searchsorted([(size + 1) // 2, size // 2 + 1])]
        sample = [
            "/".join("0" * (len(self.likelihoods) - 1)),
            (low + high + 1) // 2,
            min(*self.likelihoods[1:], HIGHEST_QUALITY),
            depths[0],
            ",".join(map(str, self.likelihoods)),
        ]
        line = (
            f"{names[contig]}\t{start + 1}\t.\t{self.base}\t<NON_REF>\t.\t.\tEND={start + size}\t"
            f"GT:DP:GQ:MIN_DP:PL\t{':'.join(map(str, sample))}\n"
        )
        return Lines(Column.of([line.encode()]), np.array([[contig, start, start + size]]))
