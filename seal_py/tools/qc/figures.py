"""A sample's figures, as its job's record gives them."""

import math
from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np

from seal_py.core.batch import Offsets
from seal_py.formats.picard_metrics import Metrics
from seal_py.genome.loci import Loci, contig_of, position_of
from seal_py.tools.qc._gather import TILE
from seal_py.tools.qc.collect import Counts
from seal_py.tools.qc.flags import FLAG_COUNTS
from seal_py.tools.qc.histogram import Histogram, share
from seal_py.tools.qc.layout import lengths_of
from seal_py.tools.qc.picard import fold

QC_FORMAT = 2
DEPTH_STEPS = (1, 10, 20, 30, 100)
# Bases. Mates further apart are chimeras, not the library's fragments.
LONGEST_FRAGMENT = 2000
# The record names this many of the longest contigs, of the targets that have no depth, and of the
# shallowest of the others.
MOST_CONTIGS, MOST_TARGETS, MOST_SHALLOW_TARGETS = 100, 20, 5
# Of the other chromosomes' depth. Reads of X that stray to a woman's Y give it less than this.
STRAYS_ON_Y = 1 / 8

Figures = dict[str, Any]


def sample_figures(counts: Counts, picard: Mapping[str, Metrics]) -> Figures:
    n = {name: counts.flagged(*flags) for name, flags in FLAG_COUNTS.items()}
    for name in ("mapq_20", "mate_on_other_contig", "mate_on_other_contig_mapq_5", "bases"):
        n[name] = counts.totals[name]
    reads, targeted = sum(counts.reads, Counter[str]()), counts.layout.has_targets
    inserts = Histogram(counts.inserts[0, : LONGEST_FRAGMENT + 1])
    return {
        "format": QC_FORMAT,
        "counts": n,
        "mapped_share": share(n["mapped"], n["reads"]),
        "duplicate_share": share(n["mapped_duplicates"], n["mapped"]),
        "properly_paired_share": share(n["properly_paired"], n["paired"]),
        "error_rate": share(reads["edits"], reads["aligned_bases"] + reads["inserted_bases"]),
        "on_target_share": share(counts.totals["on_target"], n["mapped"]) if targeted else None,
        "q30_share": share(reads["q30_bases"], reads["bases"]),
        "adapter_share": share(reads["with_adapter"], reads["reads"]),
        "clipped_share": share(reads["soft_clipped"], reads["bases"]),
        "chimeric_share": share(reads["chimeras"], reads["judged_for_chimeras"]),
        "insert_size": {
            "pairs": inserts.total,
            "mean": inserts.mean,
            "median": Histogram(counts.inserts[0]).median,
            "histogram": inserts.pairs(),
        },
        "coverage": _coverage(counts) | {"contigs": _contigs(counts)},
        "targets": _targets(counts),
        "without_y": _without_y(counts),
        "gc_bias": _gc_bias(counts),
        "picard": {
            name: [{key: _finite(value) for key, value in row.items()} for row in metrics.rows]
            for name, metrics in picard.items()
        },
    }


def _finite(value: object) -> object:
    return None if value == math.inf else value


def _without_y(counts: Counts) -> Figures | None:
    """The depth that a woman is judged by, if Y is measured and has next to no reads."""
    layout, y = counts.layout, counts.layout.y_contig
    on_y = contig_of(layout.plain[:-1, 0]) == y
    if not on_y.any() or on_y.all():
        return None
    coverage = _coverage(counts, y)
    depth = counts.plain_bases[on_y].sum() / lengths_of(layout.plain)[on_y].sum()
    if depth > STRAYS_ON_Y * coverage["mean"]:
        return None
    return {"coverage": coverage, "targets": _targets(counts, y)}


def _depths(
    territory: Loci, depths: Offsets, bases: Offsets, empty_contig: int | None
) -> tuple[Histogram, float]:
    """The depths and their mean. An `empty_contig` is taken to have the shallowest bases."""
    left_out = contig_of(territory[:-1, 0]) == empty_contig
    kept = Histogram(depths).without_lowest(lengths_of(territory)[left_out].sum())
    return kept, share(int(bases[~left_out].sum()), kept.total) or 0.0


def _coverage(counts: Counts, empty_contig: int | None = None) -> Figures:
    layout = counts.layout
    depths, mean = _depths(layout.plain, counts.plain_depths, counts.plain_bases, empty_contig)
    return {
        "of": "targets" if layout.has_targets else "reference",
        "territory": depths.total,
        "mean": mean,
        "median": depths.median,
        "share_at": {str(depth): depths.share_from(depth) for depth in DEPTH_STEPS},
        "histogram": depths.pairs() or [[0, 0]],
    }


def _contigs(counts: Counts) -> list[Figures]:
    layout = counts.layout
    lengths, bases = (
        np.bincount(contig_of(layout.plain[:-1, 0]), each).astype(np.int64)
        for each in (lengths_of(layout.plain), counts.plain_bases)
    )
    longest = np.sort(np.argsort(-lengths, kind="stable")[:MOST_CONTIGS]).tolist()
    return [
        {"name": layout.contigs[n], "territory": int(lengths[n]), "bases": int(bases[n])}
        for n in longest
        if lengths[n]
    ]


def _targets(counts: Counts, empty_contig: int | None = None) -> Figures | None:
    layout = counts.layout
    if not (targets := layout.targets):
        return None
    depths, mean = _depths(layout.strict, counts.strict_depths, counts.strict_bases, empty_contig)
    starts, ends = targets.rows.T
    means, least = counts.target_bases / (ends - starts), counts.least_depths
    counted = np.flatnonzero(contig_of(starts) != empty_contig)
    uncovered, covered = counted[means[counted] == 0], counted[means[counted] > 0]
    shallowest = covered[np.lexsort((means[covered], least[covered]))[:MOST_SHALLOW_TARGETS]]

    def label(row: int) -> str:
        start, end = targets.rows[row].tolist()
        place = f"{layout.contigs[contig_of(start)]}:{position_of(start) + 1}-{position_of(end)}"
        return f"{targets.names[row]} ({place})" if targets.names[row] else place

    return {
        "count": len(counted),
        "uncovered": len(uncovered),
        "first_uncovered": [label(row) for row in uncovered[:MOST_TARGETS]],
        "least_depth": min(least[counted].tolist(), default=None),
        "shallowest": [
            {"target": label(row), "least": int(least[row]), "mean": round(float(means[row]), 1)}
            for row in shallowest
        ],
        "fold_80": _finite(fold(mean, depths, 80)),
    }


def _gc_bias(counts: Counts) -> Figures | None:
    """Dropout is the percentage of reads that AT-rich or GC-rich tiles are short of."""
    tiles, reads = counts.tiles_by_gc[: TILE + 1], counts.reads_by_gc[: TILE + 1]
    if not reads.any():
        return None
    whole = int(tiles.sum()) * int(reads.sum())
    short = [
        max(t * int(reads.sum()) - r * int(tiles.sum()), 0)
        for t, r in zip(tiles.tolist(), reads.tolist(), strict=True)
    ]
    return {
        "at_dropout": 100 * sum(short[: TILE // 2 + 1]) / whole,
        "gc_dropout": 100 * sum(short[TILE // 2 + 1 :]) / whole,
        "tiles": tiles.tolist(),
        "reads": reads.tolist(),
    }
