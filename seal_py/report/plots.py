"""Which charts the page has, and what is in them."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import pairwise
from statistics import median
from typing import Any

import numpy as np

from seal_py.genome.contigs import plain_name
from seal_py.report.charts import (
    FEW,
    LEFT,
    LETTER_WIDTH,
    RIGHT,
    Axis,
    Bar,
    BarChart,
    LineChart,
    Point,
    Series,
)
from seal_py.report.flowcell import LaneFigures
from seal_py.report.multiqc import shares_at_depth
from seal_py.report.verdicts import Judged

# On a curve. More would only make the page larger.
POINTS = 60
# The part of a sample's pairs, bases or families that a chart may leave out.
TAIL = 0.005
# A quality with fewer errors than this, both seen and expected, has no reliable empirical value.
LEAST_ERRORS = 10
# An axis ignores samples with under this part of the typical reads, and goes at most so many times
# as far as most samples need.
TINY, ROOM = 0.05, 3
GC_STEP, LEAST_TILES = 5, 20
MOST_CONTIGS, LEAST_CONTIG_SHARE = 26, 0.0005
MOST_ALLELE_COUNTS = 16
OUTLIER_STYLES = "colour-5", "colour-2", "colour-1"

Samples = Sequence[Judged]
Curves = Mapping[Judged, Sequence[Point]]


def balance_chart(lane: LaneFigures, samples: Samples) -> BarChart | None:
    bars = []
    for sample in samples:
        for own in (each for each in sample.lanes if each.lane is lane and lane.clusters):
            limit = sample.thresholds.get("min_lane_share_percent", 0)
            style = "flagged" if own.percent_of_even_share < limit else "plain"
            percent = 100 * own.clusters / lane.clusters
            even = 100 * lane.samples.total() / len(lane.samples) / lane.clusters
            text = f"{own.clusters:,} clusters, {percent:.2f}%"
            bars.append(Bar(sample.label, style, percent, text, sample.number, even))
    if not bars:
        return None
    y = Axis.spanning("% of the lane", 0, max(bar.value for bar in bars), upright=True)
    return BarChart(y, bars, "An even share")


def measure_chart(samples: Samples, key: str) -> BarChart | None:
    values = {s: value for s in samples if (value := s.values[key]) is not None}
    if not values:
        return None
    measure = samples[0].measures[key]
    limits = {s: s.thresholds.get(f"min_{key}", s.thresholds.get(f"max_{key}")) for s in values}
    least = 1 if measure.decimals else 5  # Or a trace would fill the chart.
    outliers = _outliers(values, least)
    bars = []
    for sample, value in values.items():
        style = "flagged" if key in sample.flagged else "outlier" if sample in outliers else "plain"
        text = measure.text(value)
        bars.append(Bar(sample.label, style, value, text, sample.number, limits[sample]))
    highest = max(least, *values.values(), *filter(None, limits.values()))
    title = measure.title + f" ({measure.unit})" * bool(measure.unit)
    return BarChart(Axis.spanning(title, 0, highest, upright=True), bars, "Threshold")


def _outliers(values: Mapping[Judged, float], least_gap: float = 0) -> list[Judged]:
    """Among many samples, those at a multiple or a fraction of their project's median. The
    furthest come first. A project of a few is held against the whole run."""
    if len(values) <= FEW:
        return []
    projects = defaultdict(list)
    for sample, value in values.items():
        projects[sample.figures.project].append(value)
    overall = median(values.values())
    medians = {name: median(own) if len(own) > FEW else overall for name, own in projects.items()}
    pairs = {s: sorted([value, medians[s.figures.project]]) for s, value in values.items()}
    far = {s: low / high for s, (low, high) in pairs.items() if high > max(ROOM * low, least_gap)}
    return sorted(far, key=far.__getitem__)


def insert_chart(samples: Samples) -> LineChart | None:
    histograms = _figures(samples, "qc", "insert_size", "histogram")
    return _distributions(histograms, "Insert size (bases)", "% of pairs per 10 bases", 1000)


def family_chart(samples: Samples) -> LineChart | None:
    sizes = _figures(samples, "umi_families", "sizes")
    histograms = {sample: [row[:2] for row in rows] for sample, rows in sizes.items()}
    return _distributions(histograms, "Read pairs in a family", "% of families", 100, first=1)


def coverage_chart(samples: Samples) -> LineChart | None:
    shares = {s: shares_at_depth(each) for s, each in _figures(samples, "qc", "coverage").items()}
    if not shares:
        return None
    deepest = _reach({s: sum(share >= TAIL for share in each) for s, each in shares.items()})
    x = Axis.spanning("Depth", 0, max(deepest, 5), upright=False)
    depths = range(0, int(x.high) + 1, math.ceil(x.high / POINTS))
    curves = {
        sample: [(depth, 100 * each[depth] if depth < len(each) else 0) for depth in depths]
        for sample, each in shares.items()
    }
    means = {sample: sample.values["mean_depth"] or 0 for sample in curves}
    return _lines(curves, x, "% of bases at least this deep", _outliers(means))


def gc_chart(samples: Samples) -> LineChart | None:
    curves = {}
    for sample, bias in _figures(samples, "qc", "gc_bias").items():
        steps = (np.arange(len(bias["tiles"])) + GC_STEP // 2) // GC_STEP
        tiles, reads = (np.bincount(steps, bias[key]) for key in ("tiles", "reads"))
        shown = np.flatnonzero(tiles >= max(TAIL * tiles.sum(), LEAST_TILES))
        depths = reads[shown] / tiles[shown] * tiles.sum() / reads.sum()
        curves[sample] = list(zip((GC_STEP * shown).tolist(), depths.tolist(), strict=True))
    x = Axis.spanning("GC content (%)", 0, 100, upright=False)
    return _lines(curves, x, "Depth over the mean")


def contig_chart(samples: Samples) -> LineChart | None:
    depths = {}
    for sample, contigs in _figures(samples, "qc", "coverage", "contigs").items():
        coverage = sample.figures.figure("qc", "coverage")
        depths[sample] = {
            each["name"]: each["bases"] / each["territory"] / coverage["mean"]
            for each in contigs
            if each["territory"] >= LEAST_CONTIG_SHARE * coverage["territory"]
            and plain_name(each["name"]) != "m"
            and coverage["mean"]
        }
    names = [*dict.fromkeys(name for each in depths.values() for name in each)][:MOST_CONTIGS]
    if len(names) < 2:
        return None
    letters = max((RIGHT - LEFT) // len(names) // LETTER_WIDTH, 2)
    labels = [
        name if len(name) <= letters else name.removeprefix("chr")[-letters:] for name in names
    ]
    if letters == 2:  # They would touch.
        labels = ["" if n % 2 == 0 and len(each) > 1 else each for n, each in enumerate(labels)]
    curves = {
        sample: [(n, each[name]) for n, name in enumerate(names) if name in each]
        for sample, each in depths.items()
    }
    return _lines(curves, Axis.naming("Chromosome", labels), "Depth over the mean")


def sex_chart(samples: Samples) -> LineChart | None:
    series = [
        Series(s.label, "flagged" if "sex" in s.flagged else "plain", [(x, y or 0)], s.number)
        for s in sorted(samples, key=lambda sample: "sex" in sample.flagged)
        for x, y in [(s.values["x_copies"], s.values["y_copies"])]
        if x is not None
    ]
    x_axis = Axis.spanning("Copies of X", 0, 3, upright=False)
    y_axis = Axis.spanning("Copies of Y", 0, 2, upright=True)
    legend = (
        {"Its sex needs a check": "flagged"} if any("sex" in s.flagged for s in samples) else {}
    )
    return LineChart(x_axis, y_axis, series, legend, dots=True) if series else None


def spectrum_chart(spectrum: Mapping[int, int]) -> BarChart | None:
    """A large cohort's counts are in bins that double."""
    if not spectrum:
        return None
    most = max(spectrum)
    is_binned = most > MOST_ALLELE_COUNTS
    starts = [2**n for n in range(most.bit_length())] if is_binned else range(1, most + 1)
    bars = []
    for start, end in pairwise([*starts, most + 1]):
        alleles = sum(spectrum.get(count, 0) for count in range(start, end))
        counts = f"{start:,}" + f" to {end - 1:,}" * (end > start + 1)
        label = str(start) if start < 1024 else f"{start // 1024}k"
        bars.append(Bar(label, "plain", alleles, f"{alleles:,} alleles have a count of {counts}"))
    y = Axis.spanning("Alleles", 0, max(5, *(bar.value for bar in bars)), upright=True)
    return BarChart(y, bars, x_title="Allele count" + ", up to the next" * is_binned)


def quality_chart(samples: Samples) -> LineChart | None:
    series = [
        Series(f"{when.capitalize()} recalibration", style, points)
        for when, style in (("before", "flagged"), ("after", "plain"))
        if (points := _empirical_qualities(samples, when))
    ]
    if not series:
        return None
    highest = max(value for each in series for point in each.points for value in point)
    x = Axis.spanning("Reported quality", 0, highest, upright=False)
    y = Axis.spanning("Empirical quality", 0, highest, upright=True)
    ideal = Series("Ideal", "ideal", [(0, 0), (x.high, y.high)])
    legend = {each.label: each.style for each in (*series, ideal)}
    # The samples' own curves show only when they are marked.
    own = [
        Series(f"{sample.label}, before recalibration", "unseen", points, sample.number)
        for sample in samples
        if (points := _empirical_qualities([sample], "before"))
    ]
    return LineChart(x, y, [ideal, *series, *own], legend, dots=True)


def _empirical_qualities(samples: Samples, when: str) -> list[Point]:
    bases, errors = Counter[int](), Counter[int]()
    for rows in _figures(samples, "recalibration", when).values():
        for quality, seen, wrong in rows:
            bases[quality] += seen
            errors[quality] += wrong
    return [
        (quality, -10 * math.log10((errors[quality] + 1) / (seen + 2)))
        for quality, seen in sorted(bases.items())
        if max(errors[quality], seen * 10 ** (-quality / 10)) >= LEAST_ERRORS
    ]


def _figures(samples: Samples, *keys: str) -> dict[Judged, Any]:
    return {s: found for s in samples if s.figures.reads and (found := s.figures.figure(*keys))}


def _distributions(
    histograms: Mapping[Judged, Any], x_title: str, y_title: str, scale: int, first: int = 0
) -> LineChart | None:
    counts = {sample: np.bincount(*np.array(rows).T) for sample, rows in histograms.items()}
    if not counts:
        return None
    ends = {s: int(np.searchsorted(np.cumsum(n), (1 - TAIL) * n.sum())) for s, n in counts.items()}
    x = Axis.spanning(x_title, 0, max(_reach(ends), 5), upright=False)
    width = math.ceil(x.high / POINTS)
    curves = {}
    for sample, each in counts.items():
        bins = np.bincount(np.arange(len(each) - first) // width, each[first:], POINTS) / each.sum()
        middles = first + width * np.arange(len(bins)) + (width - 1) / 2
        points = zip(middles.tolist(), (scale * bins / width).tolist(), strict=True)
        curves[sample] = [point for point in points if point[0] <= x.high]
    return _lines(curves, x, y_title, _outliers(_without_tiny(ends)))


def _without_tiny(values: Mapping[Judged, float]) -> dict[Judged, float]:
    typical = np.quantile([sample.figures.reads or 0 for sample in values], 0.5, method="higher")
    return {s: value for s, value in values.items() if (s.figures.reads or 0) >= TINY * typical}


def _reach(needs: Mapping[Judged, float]) -> float:
    """How far an axis goes, so that no odd sample flattens the others."""
    usual = list(_without_tiny(needs).values())
    return min(max(usual), ROOM * float(np.quantile(usual, 0.75, method="lower")))


def _lines(curves: Curves, x: Axis, y_title: str, outliers: Samples = ()) -> LineChart | None:
    """A few samples get a colour each. Among many, those to check are drawn last and stand out,
    and the furthest `outliers` get a colour and a name."""
    curves = {sample: points for sample, points in curves.items() if len(points) > 1}
    if not curves:
        return None
    peaks = {sample: max(y for _, y in points) for sample, points in curves.items()}
    y = Axis.spanning(y_title, 0, _reach(peaks), upright=True)
    if len(curves) <= FEW:
        styles = {sample: f"colour-{n}" for n, sample in enumerate(curves)}
        legend = {sample.label: style for sample, style in styles.items()}
    else:
        legend = {"Pass": "plain faint", "Check": "flagged thin"}
        seen = _without_tiny(peaks)  # The others are mere noise, until they are marked.
        too_high = [sample for sample, peak in seen.items() if peak > y.high]
        odd = dict.fromkeys(each for each in (*outliers, *too_high) if each in curves)
        named = dict(zip(odd, OUTLIER_STYLES, strict=False))
        styles = {
            sample: legend[sample.verdict.capitalize()] if sample in seen else "unseen"
            for sample in sorted(curves, key=lambda each: (each in named, each.verdict != "pass"))
        }
        styles |= named
        legend |= {sample.label: style for sample, style in named.items()}
    series = [Series(s.label, style, curves[s], s.number) for s, style in styles.items()]
    return LineChart(x, y, series, legend)
