"""What one task gathers from its range of sorted records, and the sum over all ranges."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from seal_py.core.batch import Column, Offsets
from seal_py.core.errors import InputError
from seal_py.genome.copies import COUNTS
from seal_py.genome.sex import Copies
from seal_py.stages.steps import Pass
from seal_py.tools.qc._gather import Gatherer
from seal_py.tools.qc.layout import Layout, lengths_of

FIRST, SECOND, UNPAIRED = range(3)


@dataclass(frozen=True)
class RangeCounts:
    """Kept small, as a genome has thousands of ranges."""

    totals: list[dict[str, int]]
    largest_inserts: list[int]
    counts: dict[str, tuple[NDArray[np.integer], NDArray[np.integer]]]
    """Of each array, where it is not 0 and what it is there."""
    edges: tuple[int, int, list[bytes], bytes] | None
    floors: NDArray[np.integer]
    """For each segment that has any depth: its number, its covered bases and their least depth."""


@dataclass(frozen=True)
class Counts:
    """The same wherever the ranges were cut. gather.h and reads.h name the totals."""

    layout: Layout
    totals: Counter[str]
    reads: list[Counter[str]]
    """The totals of FIRST, SECOND and UNPAIRED reads, as are the next two's rows."""
    lengths: Offsets
    mismatches: Offsets
    inserts: Offsets
    """A row for each of FR, RF and tandem pairs."""
    largest_inserts: list[int]
    flags: Offsets
    reads_by_gc: Offsets
    tiles_by_gc: Offsets
    plain_depths: Offsets
    plain_bases: Offsets
    """By interval of the territory."""
    strict_depths: Offsets
    strict_bases: Offsets
    target_bases: Offsets
    """The strict depth's sum in each of the layout's named targets."""
    least_depths: Offsets
    """Its least in each."""
    alleles: Offsets
    """By site, read group and allele."""
    copies: Copies

    def flagged(self, wanted: int, barred: int) -> int:
        """The records with all of the first flags and none of the second."""
        return int(self.flags[np.arange(len(self.flags)) & (wanted | barred) == wanted].sum())


class Collector(Pass[RangeCounts]):
    """It needs the duplicate flags to be set."""

    def __init__(self, layout: Layout) -> None:
        self._gatherer, self._counter = Gatherer(layout), layout.copy_counter
        self._copy_counts = np.zeros(COUNTS, np.int64)

    def add(self, records: Column) -> Column:
        if not self._gatherer.add(records.data, records.offsets):
            raise _not_sorted()
        if self._counter:
            self._copy_counts += self._counter.count(records)
        return records

    def finish(self) -> RangeCounts:
        gatherer = self._gatherer
        edges, counts = gatherer.close_range(), {}
        for name, array in (gatherer.counts() | {"copy_counts": self._copy_counts}).items():
            places = np.flatnonzero(array != 0)
            counts[name] = _narrowed(places), _narrowed(array.ravel()[places])
        covered = np.flatnonzero(gatherer.floors[:, 0])
        floors = _narrowed(np.column_stack([covered, gatherer.floors[covered]]))
        return RangeCounts(gatherer.totals(), gatherer.largest_inserts(), counts, edges, floors)


def join_counts(layout: Layout, ranges: Sequence[RangeCounts]) -> Counts:
    joined = Gatherer(layout)
    for each in ranges:
        if each.edges and not joined.add_edges(*each.edges):
            raise _not_sorted()
    joined.close_edges()
    totals = [Counter(each) for each in joined.totals()]
    arrays = {name: array.copy() for name, array in joined.counts().items()}
    arrays["copy_counts"] = copy_counts = np.zeros(COUNTS, np.int64)
    for each in ranges:
        for total, more in zip(totals, each.totals, strict=True):
            total.update(more)
        for name, (places, counts) in each.counts.items():
            arrays[name].ravel()[places] += counts.astype(np.int64)
    for track, territory in zip(("plain", "strict"), layout.territories, strict=True):
        depths = arrays[f"{track}_depths"]
        depths[0] = lengths_of(territory).sum() - depths[1:].sum()
    for name in ("plain_bases", "strict_bases", "alleles"):
        arrays[name] = arrays[name][:-1]
    del arrays["copy_counts"]
    sums, targets = (
        arrays["strict_bases"],
        layout.targets.rows if layout.targets else layout.strict[:0],
    )
    arrays["strict_bases"] = _over(np.add, sums, layout, layout.strict[:-1])
    least = _least_depths(layout, joined.floors, ranges) if layout.targets else sums
    largest = np.max([joined.largest_inserts(), *(each.largest_inserts for each in ranges)], axis=0)
    return Counts(
        layout,
        totals[0],
        totals[1:],
        largest_inserts=largest.tolist(),
        tiles_by_gc=joined.count_tiles(),
        target_bases=_over(np.add, sums, layout, targets),
        least_depths=_over(np.minimum, least, layout, targets),
        copies=layout.copy_counter.copies(copy_counts) if layout.copy_counter else Copies(),
        **arrays,
    )


def _least_depths(layout: Layout, at_edges: Offsets, ranges: Sequence[RangeCounts]) -> Offsets:
    """Of each segment."""
    covered, least = at_edges[:-1].T.copy()
    least[covered == 0] = np.iinfo(np.int64).max
    for each in ranges:
        numbers, more, depths = each.floors.astype(np.int64).T
        covered[numbers] += more
        least[numbers] = np.minimum(least[numbers], depths)
    return np.where(covered < lengths_of(layout.segments), 0, least)


def _over(join: np.ufunc, values: Offsets, layout: Layout, rows: Offsets) -> Offsets:
    """Join the values of the segments that make up each row."""
    bounds = layout.segments[:, 0].searchsorted(rows).ravel()
    return np.asarray(join.reduceat(np.append(values, 0), bounds)[::2])


def _narrowed(values: NDArray[np.integer]) -> NDArray[np.integer]:
    return values.astype(np.min_scalar_type(values.max(initial=0)))


def _not_sorted() -> InputError:
    return InputError("The alignments are not in coordinate order. Sort them with seal readsort.")
