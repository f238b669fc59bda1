"""Sets of loci, held as intervals."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from seal_py.genome.contigs import Lengths
from seal_py.genome.interval_files import Note, read_rows
from seal_py.genome.loci import Loci, contig_of, locus, position_of


@dataclass(frozen=True)
class Intervals:
    """Sorted intervals that neither overlap nor touch. `|`, `&` and `-` work as on sets."""

    rows: Loci
    """Each one's first locus, and the one after its last: an `interval` of loci.h."""

    @classmethod
    def of(cls, rows: ArrayLike = ()) -> Self:
        """The loci that any of the rows hold. They may come in any order, and overlap."""
        given = np.asarray(rows, np.int64).reshape(-1, 2)
        edges = np.sort(given[given[:, 0] < given[:, 1]], axis=0).ravel()
        # With starts and ends sorted apart, a gap lies wherever a start follows the end before it.
        kept = np.ones(len(edges), bool)
        kept[1:-1] = np.repeat(edges[2::2] > edges[1:-1:2], 2)
        return cls(edges[kept].reshape(-1, 2))

    @classmethod
    def whole(cls, lengths: Lengths, wanted: ArrayLike = True) -> Self:
        """All contigs, or those that are `wanted`, by a flag for each."""
        starts = locus(np.arange(len(lengths)))
        ends = starts + np.array(list(lengths.values()), np.int64) * np.asarray(wanted, bool)
        return cls.of(np.column_stack([starts, ends]))

    def __len__(self) -> int:
        return len(self.rows)

    def __or__(self, other: Self) -> Self:
        return self.of(np.vstack([self.rows, other.rows]))

    def __and__(self, other: Self) -> Self:
        starts, ends = np.sort(np.vstack([self.rows, other.rows]), axis=0).T
        return self.of(np.column_stack([starts[1:], ends[:-1]]))

    def __sub__(self, other: Self) -> Self:
        return self & self.of(np.concatenate([[0], other.rows.ravel(), [np.iinfo(np.int64).max]]))

    @property
    def contigs(self) -> Loci:
        """Each interval's contig, by its number in the reference."""
        return contig_of(self.rows[:, 0])

    @property
    def starts(self) -> Loci:
        """Positions on the contig, as are `ends`."""
        return position_of(self.rows[:, 0])

    @property
    def ends(self) -> Loci:
        return position_of(self.rows[:, 1])

    @property
    def bases(self) -> int:
        return int(np.diff(self.rows).sum())

    def contain(self, loci: Loci) -> NDArray[np.bool_]:
        return np.asarray(self.rows.ravel().searchsorted(loci, "right") % 2 == 1)

    def padded(self, bases: int, lengths: Lengths) -> Self:
        limits = np.array(list(lengths.values()), np.int64)[self.contigs, None]
        positions = np.clip(position_of(self.rows) + np.array([-bases, bases]), 0, limits)
        return self.of(locus(self.contigs[:, None], positions))

    def in_pieces(self, size: int) -> Loci:
        """The rows, each cut every `size` bases from its start."""
        counts = -((self.rows[:, 0] - self.rows[:, 1]) // size)
        starts, ends = np.repeat(self.rows, counts, axis=0).T
        numbers = np.arange(len(starts)) - np.repeat(np.cumsum(counts) - counts, counts)
        starts = starts + size * numbers
        return np.column_stack([starts, np.minimum(starts + size, ends)])

    def cut_at(self, loci: Loci) -> Loci:
        """The rows, cut so that each of `loci` that they hold starts one."""
        # Without counts, `unique` takes 8 ms to import numpy.ma.
        edges, _ = np.unique(np.append(self.rows, loci), return_counts=True)
        return np.column_stack([edges[:-1], edges[1:]])[self.contain(edges[:-1])]


def union(sets: Iterable[Intervals]) -> Intervals:
    return Intervals.of(np.vstack([Intervals.of().rows, *(each.rows for each in sets)]))


def read_intervals(url: str, lengths: Lengths, note: Note = str) -> Intervals:
    """The file's intervals, merged. `note` hears of those that were left out."""
    return Intervals.of([(start, end) for start, end, _ in read_rows(url, lengths, note)])
