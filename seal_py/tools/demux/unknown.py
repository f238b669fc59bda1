"""Counting the barcodes that match no sample, exactly, in a shuffle of their own."""

import heapq
from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from seal_py.core.batch import Batch, Column, Offsets
from seal_py.core.sorting import groups_of
from seal_py.core.task import Task
from seal_py.tools.demux._kernels import Clusters
from seal_py.tools.demux.hopping import HopCounter, Hops
from seal_py.tools.demux.lane import Lane

UNKNOWN = "unknown"
# Barcodes reported for each lane.
TOP = 1000

Counted = dict[int, list[tuple[int, bytes]]]
"""By lane: the commonest barcodes, each as its count, negated so as to sort first, and `i7+i5`."""


def barcode_batch(lane: Lane, clusters: Clusters, members: Offsets) -> Batch:
    """A key for each cluster: a byte for its lane, and then its barcode."""
    columns = []
    for byte, span in zip((lane.number, ord("+")), lane.unknown_indexes, strict=False):
        columns += [np.full((len(members), 1), byte, np.uint8), clusters.bases(span, members)]
    nothing = np.empty((len(members), 0), np.uint8)
    return Batch(Column.of_rows(np.hstack(columns)), Column.of_rows(nothing))


def count_barcodes(
    lanes: Mapping[int, Lane], batches: Iterator[Batch], task: Task
) -> tuple[Counted, Hops]:
    hops = HopCounter(lanes)
    return _commonest(map(hops.add, batches)), hops.counts


def _commonest(batches: Iterator[Batch]) -> Counted:
    """A range's commonest barcodes. Its keys come in order, so equal ones are neighbours."""
    top: Counted = {}
    last, last_count = b"", 0
    for batch in batches:
        keys = batch.keys
        starts, counts = groups_of(keys)
        found = []
        if keys[0] == last:
            counts[0] += last_count
        elif last:
            found.append((last, last_count))
        last, last_count = keys[int(starts[-1])], int(counts[-1])
        lanes = keys.data[keys.offsets[starts[:-1]]]
        for lane in np.unique(lanes).tolist():
            # A later barcode must beat the list's last outright, as ties go to the earlier.
            bar = -top[lane][-1][0] if len(top.get(lane, ())) == TOP else 0
            own = np.flatnonzero((lanes == lane) & (counts[:-1] > bar))
            best = own[np.argsort(-counts[own], kind="stable")[:TOP]]
            found += [(keys[int(starts[at])], int(counts[at])) for at in best]
        top = merge_counts([top, _by_lane(found)])
    return merge_counts([top, _by_lane([(last, last_count)] if last else [])])


def merge_counts(parts: Iterable[Counted]) -> Counted:
    """The commonest in all the parts, of which no two have the same barcode."""
    merged: Counted = {}
    for part in parts:
        for lane, barcodes in part.items():
            merged[lane] = heapq.nsmallest(TOP, merged.get(lane, []) + barcodes)
    return merged


def _by_lane(counts: list[tuple[bytes, int]]) -> Counted:
    found: Counted = {}
    for key, count in counts:
        found.setdefault(key[0], []).append((-count, key[1:]))
    return found
