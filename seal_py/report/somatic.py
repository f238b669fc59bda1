"""A tumour's calls, from the record of `seal somatic`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from seal_py.report.charts import Axis, Bar, BarChart


@dataclass(frozen=True)
class TumourFigures:
    tumour: str
    normal: str | None
    """Both are stems."""
    counts: Mapping[str, Any]

    @property
    def shares_chart(self) -> BarChart | None:
        counts = self.counts["shares"]
        step = 100 // len(counts)
        bars = [
            Bar(f"{n * step}", "plain", count, f"{count:,} at {n * step}% to {(n + 1) * step}%")
            for n, count in enumerate(counts)
        ]
        return _chart("Alleles", bars, "Share of the tumour's fragments, from (%)")

    @property
    def spectrum_chart(self) -> BarChart | None:
        """Of the six changes, whatever their neighbours. The record has all 96."""
        bars = []
        for colour, change in enumerate(("C>A", "C>G", "C>T", "T>A", "T>C", "T>G")):
            found = {key: n for key, n in self.counts["spectrum"].items() if change in key}
            count, commonest = sum(found.values()), max(found, key=found.__getitem__)
            text = f"{count:,} SNVs" + f", most often {commonest}" * bool(count)
            bars.append(Bar(change, f"colour-{colour}", count, text))
        return _chart("SNVs", bars, "Change")


def _chart(title: str, bars: list[Bar], x_title: str) -> BarChart | None:
    if not (most := max(bar.value for bar in bars)):
        return None
    return BarChart(Axis.spanning(title, 0, max(5, most), upright=True), bars, x_title=x_title)
