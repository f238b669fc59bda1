"""The metrics of four of Picard's tools, at their default settings. None is not computed."""

import math
from collections import Counter

import numpy as np

from seal_py.formats.picard_metrics import Metrics, Row
from seal_py.tools.qc._gather import MAX_DEPTH, MAX_INSERT, MAX_LENGTH
from seal_py.tools.qc.collect import FIRST, SECOND, UNPAIRED, Counts
from seal_py.tools.qc.flags import DUPLICATE, EXTRA, PAIRED, QC_FAIL, READ_1, UNMAPPED
from seal_py.tools.qc.histogram import Histogram

WGS_CAP = 250
WGS_DEPTHS = (1, 5, 10, 15, 20, 25, 30, 40, 50, 60, 70, 80, 90, 100)
HS_DEPTHS = (1, 2, 10, 20, 30, 40, 50, 100, 250, 500, 1000, 2500, 5000, 10000, 25000, 50000, 100000)
ORIENTATIONS = ("FR", "RF", "TANDEM")
# An orientation with a smaller share of the pairs gets no row.
LEAST_ORIENTATION_SHARE = 0.05
# Inserts further above the median, in median deviations, are left out of the mean.
DEVIATIONS = 10
WIDTH_PERCENTS = (10, 20, 30, 40, 50, 60, 70, 80, 90, 95, 99)

_WHOSE: Row = dict.fromkeys(["SAMPLE", "LIBRARY", "READ_GROUP"])
_SENSITIVITY: Row = dict.fromkeys(["HET_SNP_SENSITIVITY", "HET_SNP_Q"])


def _ratio(part: float, whole: float) -> float:
    return part / whole if whole else 0


def fold(mean: float, depths: Histogram, percent: int) -> float:
    """How many times more reads would lift `percent` of the bases to today's mean."""
    depth = depths.percentile(100 - percent)
    return mean / depth if depth else math.inf


def wgs_metrics(counts: Counts) -> Metrics:
    depths, totals = Histogram(counts.strict_depths).capped(WGS_CAP), counts.totals
    mean = depths.mean or 0
    left_out = {
        "MAPQ": totals["low_mapq"],
        "DUPE": totals["duplicate"],
        "UNPAIRED": totals["unpaired"],
        "BASEQ": totals["low_quality"],
        "OVERLAP": totals["overlap"],
        "CAPPED": int(counts.strict_bases.sum()) - depths.sum,
    }
    left_out["TOTAL"] = sum(left_out.values())
    bases = depths.sum + left_out["TOTAL"]
    row: Row = {
        "GENOME_TERRITORY": depths.total,
        "MEAN_COVERAGE": mean,
        "SD_COVERAGE": depths.deviation,
        "MEDIAN_COVERAGE": depths.median,
        "MAD_COVERAGE": depths.median_deviation,
        "PCT_EXC_ADAPTER": None,
        **{f"PCT_EXC_{why}": _ratio(count, bases) for why, count in left_out.items()},
        **{f"PCT_{depth}X": depths.share_from(depth) or 0 for depth in WGS_DEPTHS},
        **{f"FOLD_{each}_BASE_PENALTY": fold(mean, depths, each) for each in (80, 90, 95)},
        **_SENSITIVITY,
    }
    return Metrics(
        "CollectWgsMetrics", "analysis.WgsMetrics", [row], _depth_columns("coverage", depths)
    )


def hs_metrics(counts: Counts, bait_set: str) -> Metrics:
    """Picard's HsMetrics. The targets serve as the baits too."""
    depths, totals = Histogram(counts.strict_depths), counts.totals
    territory, on_target = depths.total, int(counts.strict_bases.sum())
    aligned, on_bait = totals["aligned"], totals["on_bait"]
    selected, bases = on_bait + totals["near_bait"], sum(each["bases"] for each in counts.reads)
    reads, passed = counts.flagged(0, EXTRA), counts.flagged(0, EXTRA | QC_FAIL)
    unique = counts.flagged(0, EXTRA | QC_FAIL | DUPLICATE)
    unique_aligned = counts.flagged(0, EXTRA | QC_FAIL | DUPLICATE | UNMAPPED)
    deepest = int(depths.seen[-1])
    row: Row = {
        "BAIT_SET": bait_set,
        "BAIT_TERRITORY": territory,
        "BAIT_DESIGN_EFFICIENCY": 1,
        "ON_BAIT_BASES": on_bait,
        "NEAR_BAIT_BASES": totals["near_bait"],
        "OFF_BAIT_BASES": aligned - selected,
        "PCT_SELECTED_BASES": _ratio(selected, aligned),
        "PCT_OFF_BAIT": _ratio(aligned - selected, aligned),
        "ON_BAIT_VS_SELECTED": _ratio(on_bait, selected),
        "MEAN_BAIT_COVERAGE": on_bait / territory,
        "PCT_USABLE_BASES_ON_BAIT": _ratio(on_bait, bases),
        "PCT_USABLE_BASES_ON_TARGET": _ratio(on_target, bases),
        "FOLD_ENRICHMENT": _ratio(on_bait * counts.layout.genome_size, aligned * territory),
        # MultiQC fails on an unknown HS_PENALTY or PCT_TARGET_BASES, so those are left out whole.
        "HS_LIBRARY_SIZE": None,
        "TARGET_TERRITORY": territory,
        "GENOME_SIZE": counts.layout.genome_size,
        "TOTAL_READS": reads,
        "PF_READS": passed,
        "PF_BASES": bases,
        "PF_UNIQUE_READS": unique,
        "PF_UQ_READS_ALIGNED": unique_aligned,
        "PF_BASES_ALIGNED": aligned,
        "PF_UQ_BASES_ALIGNED": aligned - totals["duplicate"],
        "ON_TARGET_BASES": on_target,
        "PCT_PF_READS": _ratio(passed, reads),
        "PCT_PF_UQ_READS": _ratio(unique, reads),
        "PCT_PF_UQ_READS_ALIGNED": _ratio(unique_aligned, unique),
        "MEAN_TARGET_COVERAGE": on_target / territory,
        "MEDIAN_TARGET_COVERAGE": depths.median,
        "MAX_TARGET_COVERAGE": deepest if deepest < MAX_DEPTH else None,
        "MIN_TARGET_COVERAGE": int(depths.seen[0]),
        "ZERO_CVG_TARGETS_PCT": float(np.mean(counts.strict_bases == 0)),
        "PCT_EXC_DUPE": _ratio(totals["duplicate"], aligned),
        "PCT_EXC_ADAPTER": None,
        "PCT_EXC_MAPQ": _ratio(totals["low_mapq"], aligned),
        "PCT_EXC_BASEQ": _ratio(totals["low_quality"], aligned),
        "PCT_EXC_OVERLAP": _ratio(totals["overlap"], aligned),
        "PCT_EXC_OFF_TARGET": _ratio(totals["good"] - on_target, aligned),
        "FOLD_80_BASE_PENALTY": fold(on_target / territory, depths, 80),
        **{
            f"PCT_TARGET_BASES_{depth}X": depths.share_from(depth)
            for depth in HS_DEPTHS
            if min(depth, deepest) < MAX_DEPTH
        },
        "AT_DROPOUT": None,
        "GC_DROPOUT": None,
        **_SENSITIVITY,
        **_WHOSE,
    }
    columns = _depth_columns("coverage_or_base_quality", depths.capped(deepest))
    return Metrics("CollectHsMetrics", "analysis.directed.HsMetrics", [row], columns)


def _depth_columns(title: str, depths: Histogram) -> dict[str, list[int]]:
    counts = depths.counts.tolist()
    return {title: list(range(len(counts))), "high_quality_coverage_count": counts}


def insert_size_metrics(counts: Counts) -> Metrics:
    rows: list[Row] = []
    columns = {}
    for name, sizes, largest in zip(
        ORIENTATIONS, counts.inserts, counts.largest_inserts, strict=True
    ):
        inserts = Histogram(sizes)
        median, deviation = inserts.median, inserts.median_deviation or 0
        if median is None or inserts.total < LEAST_ORIENTATION_SHARE * counts.inserts.sum():
            continue
        usual = Histogram(sizes * (np.arange(len(sizes)) <= median + DEVIATIONS * deviation))
        sized: Row = {
            "MEDIAN_INSERT_SIZE": median,
            "MODE_INSERT_SIZE": int(sizes[:MAX_INSERT].argmax()),
            "MEDIAN_ABSOLUTE_DEVIATION": deviation,
            "MIN_INSERT_SIZE": int(inserts.seen[0]),
        }
        rows.append(
            {
                **(sized if median + deviation < MAX_INSERT else dict.fromkeys(sized)),
                "MAX_INSERT_SIZE": largest,
                "MEAN_INSERT_SIZE": usual.mean,
                "STANDARD_DEVIATION": usual.deviation,
                "READ_PAIRS": inserts.total,
                "PAIR_ORIENTATION": name,
                **_widths(inserts, median),
                **_WHOSE,
            }
        )
        columns[f"All_Reads.{name.lower()}_count"] = usual.counts
    seen = np.flatnonzero(sum(columns.values()))
    histogram = {"insert_size": seen.tolist()} | {k: n[seen].tolist() for k, n in columns.items()}
    return Metrics("CollectInsertSizeMetrics", "analysis.InsertSizeMetrics", rows, histogram)


def _widths(inserts: Histogram, median: float) -> Row:
    """The widths of the bins around the median that hold each share of the pairs.

    Picard steps out from a median between two sizes as from the smaller.
    """
    distances = np.abs(np.arange(len(inserts.counts)) - int(median))
    around = Histogram(np.bincount(distances, inserts.counts).astype(np.int64))
    reaches = {percent: around.percentile(percent) for percent in WIDTH_PERCENTS}
    return {
        f"WIDTH_OF_{percent}_PERCENT": 2 * reach + 1 if median + reach + 1 < MAX_INSERT else None
        for percent, reach in reaches.items()
    }


def alignment_summary_metrics(counts: Counts) -> Metrics:
    categories = {"FIRST_OF_PAIR": [FIRST], "SECOND_OF_PAIR": [SECOND], "PAIR": [FIRST, SECOND]}
    by_kind = [
        counts.flagged(PAIRED | READ_1, EXTRA),
        counts.flagged(PAIRED, EXTRA | READ_1),
        counts.flagged(0, EXTRA | PAIRED),
    ]
    if not by_kind[FIRST]:
        categories = {}
    if by_kind[UNPAIRED] or not categories:
        categories["UNPAIRED"] = [UNPAIRED]
    rows = [
        {"CATEGORY": name} | _summary(counts, kinds, sum(by_kind[kind] for kind in kinds))
        for name, kinds in categories.items()
    ]
    return Metrics("CollectAlignmentSummaryMetrics", "analysis.AlignmentSummaryMetrics", rows)


def _summary(counts: Counts, kinds: list[int], reads: int) -> Row:
    n = sum((counts.reads[kind] for kind in kinds), Counter[str]())
    lengths = Histogram(counts.lengths[kinds].sum(0))
    errors: Row = {
        "PF_HQ_MEDIAN_MISMATCHES": Histogram(counts.mismatches[kinds].sum(0)).median,
        "PF_MISMATCH_RATE": _ratio(n["mismatches"], n["aligned_bases"]),
        "PF_HQ_ERROR_RATE": _ratio(n["good_mismatches"], n["good_bases"]),
    }
    spread: Row = {
        "SD_READ_LENGTH": lengths.deviation,
        "MEDIAN_READ_LENGTH": lengths.median,
        "MAD_READ_LENGTH": lengths.median_deviation,
        "MIN_READ_LENGTH": min(lengths.seen.tolist(), default=None),
        "MAX_READ_LENGTH": max(lengths.seen.tolist(), default=None),
    }
    return {
        "TOTAL_READS": reads,
        "PF_READS": n["reads"],
        "PCT_PF_READS": _ratio(n["reads"], reads),
        "PF_NOISE_READS": 0,  # Only the XN tag marks a read as noise, and no aligner sets it.
        "PF_READS_ALIGNED": n["mapped"],
        "PCT_PF_READS_ALIGNED": _ratio(n["mapped"], n["reads"]),
        "PF_ALIGNED_BASES": n["aligned_bases"],
        "PF_HQ_ALIGNED_READS": n["good_reads"],
        "PF_HQ_ALIGNED_BASES": n["good_bases"],
        "PF_HQ_ALIGNED_Q20_BASES": n["good_q20_bases"],
        **(dict.fromkeys(errors) if n["without_edits"] else errors),
        "PF_INDEL_RATE": _ratio(n["indels"], n["aligned_bases"]),
        "MEAN_READ_LENGTH": _ratio(n["bases"], n["reads"]),
        **(dict.fromkeys(spread) if lengths.counts[MAX_LENGTH] else spread),
        "MEAN_ALIGNED_READ_LENGTH": _ratio(n["aligned_bases"] + n["inserted_bases"], n["reads"]),
        "READS_ALIGNED_IN_PAIRS": n["with_mapped_mate"],
        "PCT_READS_ALIGNED_IN_PAIRS": _ratio(n["with_mapped_mate"], n["mapped"]),
        "PF_READS_IMPROPER_PAIRS": n["improper"],
        "PCT_PF_READS_IMPROPER_PAIRS": _ratio(n["improper"], n["mapped"]),
        "BAD_CYCLES": None,
        "STRAND_BALANCE": _ratio(n["forward"], n["mapped"]),
        "PCT_CHIMERAS": _ratio(n["chimeras"], n["judged_for_chimeras"]),
        "PCT_ADAPTER": None,
        "PCT_SOFTCLIP": _ratio(n["soft_clipped"], n["bases"]),
        "PCT_HARDCLIP": _ratio(n["hard_clipped"], n["bases"]),
        "AVG_POS_3PRIME_SOFTCLIP_LENGTH": _ratio(n["clipped_3_prime"], n["reads_clipped_3_prime"]),
        **_WHOSE,
    }
