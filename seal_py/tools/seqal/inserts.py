"""A library's insert sizes, from the quartiles of a sample, and its distance from the reference."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from seal_py.tools.seqal._native import MAX_INSERT_SIZE

# With fewer pairs than this, quartiles say too little to narrow the search.
MIN_PAIRS = 100
# A normal distribution's quartiles are this many standard deviations from its median.
QUARTILE_DEVIATIONS = 0.6745
# Bases. Amplicons all have one size, yet an indel between the mates must not unpair them.
MIN_SPREAD = 15
# A proper pair lies within this many interquartile ranges of the quartiles, as in bwa mem.
PROPER_RANGES = 3


@dataclass(frozen=True)
class InsertSizes:
    """The defaults suit any short-insert library, and favour no size."""

    median: int = 400
    spread_below: int = MAX_INSERT_SIZE
    spread_above: int = MAX_INSERT_SIZE
    low: int = 1
    high: int = 1000
    """Proper pairs have sizes from `low` to `high`."""
    divergence: int = 0
    """Points that the usual read loses in 100 bases: 25 if it is 5% from the reference."""
    diverged: bool = False
    """Whether reads that fit poorly get a harder search."""

    def __post_init__(self) -> None:
        if not (0 < self.high <= MAX_INSERT_SIZE and min(self.spread_below, self.spread_above) > 0):
            raise ValueError(f"Impossible insert sizes: {self}")

    @classmethod
    def of(cls, sizes: NDArray[np.int32]) -> "InsertSizes":
        sizes = np.sort(sizes[sizes <= MAX_INSERT_SIZE])
        if len(sizes) < MIN_PAIRS:
            return cls()
        lower, median, upper = (int(sizes[len(sizes) * i // 4]) for i in (1, 2, 3))
        reach = PROPER_RANGES * max(upper - lower, 2 * MIN_SPREAD)
        return cls(
            median,
            spread_below=max(round((median - lower) / QUARTILE_DEVIATIONS), MIN_SPREAD),
            spread_above=max(round((upper - median) / QUARTILE_DEVIATIONS), MIN_SPREAD),
            low=max(lower - reach, 1),
            high=min(upper + reach, MAX_INSERT_SIZE),
        )
