"""A sample's figures, as its job's record gives them."""

import math
from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np

from seal_py.formats.picard_metrics import Metrics
from seal_py.tools.qc._gather import TILE
from seal_py.tools.qc.collect import Counts
from seal_py.tools.qc.flags import FLAG_COUNTS
from seal_py.tools.qc.histogram import Histogram, share
from seal_py.tools.qc.layout import lengths_of

QC_FORMAT = 2
DEPTH_STEPS = (1, 10, 20, 30, 100)
# Bases. Mates further apart are chimeras, not the library's fragments.
LONGEST_FRAGMENT = 2000
# The record names this many of the longest contigs, and of the targets that have no depth.
MOST_CONTIGS, MOST_TARGETS = 100, 20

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
        "coverage": _coverage(counts),
        "targets": _targets(counts, picard["hs_metrics"]) if targeted else None,
        "gc_bias": _gc_bias(counts),
        "picard": {
            name: [{key: _finite(value) for key, value in row.items()} for row in metrics.rows]
            for name, metrics in picard.items()
        },
    }


def _finite(value: object) -> object:
    return None if value == math.inf else value


def _coverage(counts: Counts) -> Figures:
    depths, layout = Histogram(counts.plain_depths), counts.layout
    contigs = layout.plain[:-1, 0] >> 32
    lengths, bases = (
        np.bincount(contigs, each).astype(np.int64)
        for each in (lengths_of(layout.plain), counts.plain_bases)
    )
    longest = np.sort(np.argsort(-lengths, kind="stable")[:MOST_CONTIGS]).tolist()
    return {
        "of": "targets" if layout.has_targets else "reference",
        "territory": depths.total,
        "mean": share(int(bases.sum()), depths.total) or 0.0,
        "median": depths.median,
        "share_at": {str(depth): depths.share_from(depth) for depth in DEPTH_STEPS},
        "histogram": depths.pairs() or [[0, 0]],
        "contigs": [
            {"name": layout.contigs[n], "territory": int(lengths[n]), "bases": int(bases[n])}
            for n in longest
            if lengths[n]
        ],
    }


def _targets(counts: Counts, metrics: Metrics) -> Figures:
    layout = counts.layout
    uncovered = layout.strict[np.flatnonzero(counts.strict_bases == 0)]
    return {
        "count": len(counts.strict_bases),
        "uncovered": len(uncovered),
        "first_uncovered": [
            f"{layout.contigs[start >> 32]}:{start % 2**32 + 1}-{end % 2**32}"
            for start, end in uncovered[:MOST_TARGETS].tolist()
        ],
        "fold_80": _finite(metrics.rows[0]["FOLD_80_BASE_PENALTY"]),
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
