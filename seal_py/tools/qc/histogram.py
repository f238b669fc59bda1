"""Statistics of counted whole numbers, as Picard takes them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from seal_py.core.batch import Offsets


def share(part: float, whole: float) -> float | None:
    return part / whole if whole else None


@dataclass(frozen=True)
class Histogram:
    counts: Offsets
    """Item `i` is how often `i` was seen."""

    @property
    def total(self) -> int:
        return int(self.counts.sum())

    @property
    def seen(self) -> Offsets:
        return np.flatnonzero(self.counts)

    @property
    def sum(self) -> int:
        return int(self.counts @ np.arange(len(self.counts)))

    @property
    def mean(self) -> float | None:
        return share(self.sum, self.total)

    @property
    def deviation(self) -> float | None:
        squares, total = sum(value * value * count for value, count in self.pairs()), self.total
        variance = share(total * squares - self.sum**2, total * (total - 1))
        return None if variance is None else variance**0.5

    @property
    def median(self) -> float | None:
        return _median(np.arange(len(self.counts)), self.counts)

    @property
    def median_deviation(self) -> float | None:
        distances = np.abs(self.seen - (self.median or 0))
        order = np.argsort(distances)
        return _median(distances[order], self.counts[self.seen[order]])

    def percentile(self, percent: int) -> int:
        return int(np.searchsorted(100 * np.cumsum(self.counts), percent * self.total))

    def share_from(self, value: int) -> float | None:
        return share(int(self.counts[value:].sum()), self.total)

    def capped(self, most: int) -> "Histogram":
        return Histogram(np.append(self.counts[:most], self.counts[most:].sum()))

    def without_lowest(self, count: int) -> "Histogram":
        return Histogram(np.diff(np.maximum(np.cumsum(self.counts) - count, 0), prepend=0))

    def pairs(self) -> list[list[int]]:
        pairs: list[list[int]] = np.column_stack([self.seen, self.counts[self.seen]]).tolist()
        return pairs


def _median(values: NDArray[np.number], counts: Offsets) -> float | None:
    total = int(counts.sum())
    if not total:
        return None
    middle = float(
        values[np.searchsorted(np.cumsum(counts), [(total + 1) // 2, total // 2 + 1])].mean()
    )
    return int(middle) if middle.is_integer() else middle
