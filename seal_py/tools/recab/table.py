"""A recalibration table. It holds just what its report says, so either gives the same qualities."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from seal_py.core.task import Tallies
from seal_py.tools.recab._kernels import ERROR_UNIT, MAX_QUALITY
from seal_py.tools.recab.counting import LONGEST_READ, Counting, tally_name
from seal_py.tools.recab.estimate import empirical_quality, error_rate, quantize
from seal_py.tools.recab.options import CountOptions

QUALITIES = np.arange(MAX_QUALITY + 1)


@dataclass(frozen=True)
class Counts:
    """One event in one read group. Each array's first axis is observations, then errors."""

    reported_quality: float
    total: NDArray[np.float64]
    by_quality: NDArray[np.float64]
    by_context: NDArray[np.float64]
    """By quality and context."""
    by_cycle: NDArray[np.float64]
    """By mate, quality and cycle. It may stop after the highest quality seen."""


@dataclass(frozen=True)
class Table:
    options: CountOptions
    counts: dict[tuple[str, str], Counts]
    """By read group and event."""
    histogram: list[int]
    """Bases at each empirical quality."""
    bins: list[int]
    longest_read: int

    @classmethod
    def from_tallies(cls, counting: Counting, tallies: Tallies) -> Self:
        longest = len(tallies.get(LONGEST_READ, ()))
        counts = {
            (group, event): _counts(tallies, group, event, longest)
            for group in counting.names
            for event in counting.options.context_sizes
            if tally_name(group, f"{event}-context") in tallies
        }
        histogram = np.zeros(len(QUALITIES), np.int64)
        for each in counts.values():
            observations = each.by_quality[0].astype(np.int64)
            np.add.at(histogram, empirical_quality(each.by_quality, QUALITIES), observations)
        bins = quantize(histogram.tolist(), counting.options.quantizing_levels)
        return cls(counting.options, counts, histogram.tolist(), bins, longest)


def _counts(tallies: Tallies, group: str, event: str, longest: int) -> Counts:
    by_context = _all_qualities(tallies[tally_name(group, f"{event}-context")])[:, 0]
    # Very short reads have no cycles for indels.
    by_cycle = tallies.get(tally_name(group, f"{event}-cycle"), np.zeros((2, 2, 0, 0), np.int64))
    by_quality = by_context.sum(axis=2)
    total = by_quality.sum(axis=1)
    expected = math.fsum(
        n * error_rate(quality) for quality, n in enumerate(by_quality[0].tolist())
    )
    return Counts(
        abs(round(10 * math.log10(expected / total[0]), 4)),
        _rounded(total),
        _rounded(by_quality),
        _rounded(by_context[:, :, :-1]),
        _rounded(by_cycle[..., :longest]),
    )


def _all_qualities(tally: NDArray[np.int64]) -> NDArray[np.int64]:
    return np.pad(tally, [(0, 0), (0, 0), (0, len(QUALITIES) - tally.shape[2]), (0, 0)])


def _rounded(tally: NDArray[np.int64]) -> NDArray[np.float64]:
    """The report gives errors to two decimals."""
    hundredth = ERROR_UNIT // 100
    return np.array([tally[0], (tally[1] + hundredth // 2) // hundredth / 100], np.float64)
