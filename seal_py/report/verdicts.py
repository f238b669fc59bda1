"""One sample's verdict, and the findings behind it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, get_args

from seal_py.report.findings import MIXED, STARVED, UNCHECKED, Finding
from seal_py.report.measures import InLane, Measure
from seal_py.report.sample import SampleFigures
from seal_py.report.thresholds import DEFAULT_THRESHOLDS, LANE_THRESHOLD, is_default

Verdict = Literal["failed", "no reads", "check", "not judged", "pass"]
VERDICTS: tuple[Verdict, ...] = get_args(Verdict)
# All that is known of a sample that is delivered as FASTQ.
UNALIGNED_MEASURES = ("reads", "q30_percent", "lane_share_percent")
MEANINGS = {
    "calling_depth": " Many variants will be missed.",
    "mixed_site_percent": " It looks like more than one strain.",
}


@dataclass(eq=False)
class Judged:
    number: int
    """Its place in the run, from 0."""
    figures: SampleFigures
    label: str
    """Its name, with its project if the name recurs."""
    lanes: Sequence[InLane]
    measures: Mapping[str, Measure]
    of_identity: list[Finding] = field(default_factory=list)

    @cached_property
    def values(self) -> dict[str, float | None]:
        sample = self.figures
        return {
            key: measure.of(sample, self.lanes)
            if sample.reads or key in UNALIGNED_MEASURES
            else None
            for key, measure in self.measures.items()
        }

    @property
    def sex(self) -> str | None:
        """The sex that the reads show."""
        inferred = self.figures.figure("qc", "identity", "sex") or "unknown"
        return inferred if self.figures.reads else None

    @cached_property
    def thresholds(self) -> dict[str, float]:
        """The sample's thresholds: all that were asked for, and the defaults that suit it."""
        sample, given = self.figures, self.figures.thresholds
        unsuited = {
            "max_duplicate_percent": sample.has_umis or sample.is_amplicon,
            "min_calling_depth": "min_mean_depth" in given or not sample.figure("variants"),
            "max_mixed_site_percent": self.values["mixed_site_percent"] is None,
        }
        return {
            name: limit
            for name, limit in given.items()
            if name != LANE_THRESHOLD and not (unsuited.get(name) and is_default(name, limit))
        }

    @cached_property
    def findings(self) -> list[Finding]:
        """What is wrong with the sample, the worst first."""
        if self.figures.failure:
            return [Finding("failed", "", 0, "", self.figures.failure)]
        if self.values["reads"] == 0:
            return [Finding("no_reads", "reads", 0, "No reads.", self._no_reads_advice())]
        if self.values["reads"] is None:
            return []
        found = [*self.of_identity, *self._shortfalls(self.values["reads"])]
        return sorted(found, key=lambda each: -each.weight)

    @property
    def verdict(self) -> Verdict:
        if self.figures.failure:
            return "failed"
        if not self.values["reads"]:
            return "not judged" if self.values["reads"] is None else "no reads"
        return "check" if self.findings else "pass"

    @property
    def rank(self) -> tuple[int, list[float]]:
        return VERDICTS.index(self.verdict), [*(-each.weight for each in self.findings), 0]

    @property
    def flagged(self) -> set[str]:
        return {each.column for each in self.findings}

    def reasons(self, for_the_centre: bool = True) -> list[str]:
        both = (
            f"{each.text} {each.for_the_centre * for_the_centre}".strip() for each in self.findings
        )
        return [text or "It failed to run." for text in both]

    def _shortfalls(self, reads: float) -> Iterator[Finding]:
        thresholds = self.thresholds
        too_few = reads < min(thresholds.get("min_reads", 0), DEFAULT_THRESHOLDS["min_reads"])
        for threshold, limit in thresholds.items():
            side, key = threshold.split("_", 1)
            if key not in UNALIGNED_MEASURES and (too_few or not self.figures.aligned):
                continue
            measure, value = self.measures[key], self.values[key]
            if value is None:
                if not is_default(threshold, limit):
                    text = f"{measure.title} has a threshold, but is not known."
                    yield Finding(f"{threshold}_unchecked", key, UNCHECKED, text)
            elif value < limit if side == "min" else value > limit:
                yield Finding(threshold, key, *self._shortfall(key, value, limit, too_few))

    def _shortfall(
        self, key: str, value: float, limit: float, too_few: bool
    ) -> tuple[float, str, str]:
        """A finding's weight and its two texts."""
        measure = self.measures[key]
        shown = measure.text_apart(value, limit, 0)
        miss = f"{'below' if value < limit else 'above'} {limit:,.15g}{measure.unit}"
        distance = 1 - min(value, limit) / max(value, limit)
        if key == "reads" and too_few:
            return STARVED + distance, f"Too few reads to judge: {shown}, {miss}.", ""
        if key == "lane_share_percent":
            lane = next(each for each in self.lanes if each.percent_of_even_share == value)
            text = f"Got {shown} of an even share of {lane.title}, {miss}."
            return STARVED + distance / 2, text, _paste_advice([lane])
        weight = distance + MIXED * (key in ("contamination_percent", "mixed_site_percent"))
        return weight, f"{measure.title}: {shown}, {miss}.{MEANINGS.get(key, '')}", ""

    def _no_reads_advice(self) -> str:
        if not self.lanes:
            return "Its FASTQ files are empty."
        return _paste_advice(self.lanes) or "Check the indexes in the sample sheet, and the pool."


def _paste_advice(lanes: Sequence[InLane]) -> str:
    for each in lanes:
        if near := each.near_barcode:
            indexes = f"Index {near.i7}" + f" and Index2 {near.i5}" * bool(near.i5)
            return (
                f"In {each.title}, {near.clusters:,} unknown clusters have {near.relation}. "
                f"If they are its own, give it {indexes} in the sheet."
            )
    return ""
