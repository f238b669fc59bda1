"""Index hopping: undetermined reads with one sample's i7 and another's i5."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from functools import cache, partial

import numpy as np

from seal_py.core.batch import Batch, Bytes, Offsets
from seal_py.core.sorting import groups_of
from seal_py.tools.demux._kernels import Pool
from seal_py.tools.demux.barcodes import Barcode, build_pools
from seal_py.tools.demux.lane import Lane

# A lane's i7s times its i5s. Each may need a row in the report, and 384 unique pairs have 147,456.
MAX_COMBINATIONS = 1_000_000

Hops = dict[int, Counter[tuple[str, str]]]
"""By lane: the reads of each i7 and i5, as the sheet has them."""


def single_indexes(lane: Lane) -> list[list[Barcode]]:
    """The distinct i7s and i5s of the rows that have both; or nothing, if hops aren't counted."""
    dual = [row.barcode for row in lane.rows if len(row.barcode.indexes) == 2]
    sides = [
        {(each.indexes[side], each.spans[side]): each.mismatches[side] for each in dual}
        for side in (0, 1)
    ]
    if not 0 < len(sides[0]) * len(sides[1]) <= MAX_COMBINATIONS or len(lane.unknown_indexes) < 2:
        return []
    return [
        [Barcode(at, (index,), (span,), (most,)) for at, ((index, span), most) in enumerate(own)]
        for own in (side.items() for side in sides)
    ]


class HopCounter:
    def __init__(self, lanes: Mapping[int, Lane]) -> None:
        self._lanes = lanes
        self._sides = cache(partial(_sides, lanes))
        self.counts: Hops = defaultdict(Counter)

    def add(self, batch: Batch) -> Batch:
        """Count a batch of sorted unknown barcodes, and pass it on."""
        keys = batch.keys
        starts, counts = groups_of(keys)
        firsts = keys.offsets[starts]
        for number in np.unique(keys.data[firsts]).tolist():
            if self._sides(number):
                own = keys.data[firsts] == number
                self._count(self._lanes[number], keys.data, firsts[own], counts[own])
        return batch

    def _count(self, lane: Lane, keys: Bytes, firsts: Offsets, counts: Offsets) -> None:
        i7, i5 = lane.unknown_indexes
        windows = np.lib.stride_tricks.sliding_window_view(keys, 2 + i7.length + i5.length)[firsts]
        letters = windows[:, 1 : 1 + i7.length], windows[:, 2 + i7.length :]
        clusters = lane.clusters_with((i7, i5), letters)
        (i7s, i7_pools), (i5s, i5_pools) = self._sides(lane.number)
        first, second = (clusters.match(pools, -1)[0] for pools in (i7_pools, i5_pools))
        hopped = np.flatnonzero((first >= 0) & (second >= 0))
        kinds, which = np.unique(first[hopped] * len(i5s) + second[hopped], return_inverse=True)
        totals = np.bincount(which, counts[hopped]).astype(np.int64)
        for kind, total in zip(kinds.tolist(), totals.tolist(), strict=True):
            self.counts[lane.number][i7s[kind // len(i5s)], i5s[kind % len(i5s)]] += total


def _sides(lanes: Mapping[int, Lane], number: int) -> list[tuple[list[str], list[Pool]]]:
    return [
        ([each.indexes[0] for each in side], build_pools(side))
        for side in single_indexes(lanes[number])
    ]


def merge_hops(parts: Iterable[Hops]) -> Hops:
    merged: Hops = defaultdict(Counter)
    for part in parts:
        for lane, counts in part.items():
            merged[lane].update(counts)
    return merged
