"""One sample's verdict, and the findings behind it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple, get_args

from seal_py.report.measures import InLane, Measure
from seal_py.report.sample import SampleFigures
from seal_py.report.thresholds import DEFAULT_THRESHOLDS, LANE_THRESHOLD, is_default
from seal_py.tools.qc.relations import DIFFERENT

Verdict = Literal["failed", "no reads", "check", "not judged", "pass"]
VERDICTS: tuple[Verdict, ...] = get_args(Verdict)
# A missed threshold weighs from 0 to 1, by how far it is missed. These are worse.
WRONG_PERSON, MIXED, STARVED = 4, 3, 2
# All that is known of a sample that is delivered as FASTQ.
UNALIGNED_MEASURES = ("reads", "q30_percent", "lane_share_percent")
MOST_NAMES = 3


class Finding(NamedTuple):
    key: str
    """The column that it is about."""
    weight: float
    text: str
    for_the_lab: str = ""
    """More, which a project's own report leaves out."""


@dataclass(eq=False)
class Judged:
    number: int
    """Its place in the run, from 0."""
    figures: SampleFigures
    label: str
    """Its name, with its project if the name recurs."""
    lanes: Sequence[InLane]
    measures: Mapping[str, Measure]
    by_comparison: list[Finding] = field(default_factory=list)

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
        """As inferred."""
        inferred = self.figures.figure("qc", "identity", "sex") or "unknown"
        return inferred if self.figures.reads else None

    @cached_property
    def findings(self) -> list[Finding]:
        """The worst first."""
        if self.figures.failure:
            return [Finding("", 0, "", self.figures.failure)]
        if self.values["reads"] == 0:
            return [Finding("reads", 0, "No reads.", self._no_reads_advice())]
        found = [*self.by_comparison, *self._identity(), *self._shortfalls()]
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
        return {each.key for each in self.findings}

    def reasons(self, for_the_lab: bool = True) -> list[str]:
        both = (f"{each.text} {each.for_the_lab * for_the_lab}".strip() for each in self.findings)
        return [text or "It failed to run." for text in both]

    def _identity(self) -> Iterator[Finding]:
        stated = self.figures.sex
        if stated and self.sex not in (None, "unknown", stated):
            yield Finding("sex", WRONG_PERSON, f"Stated to be {stated}, but is {self.sex}.")
        lanes = self.figures.figure("qc", "identity", "lanes") or []
        if pairs := [f"{p['a']} and {p['b']}" for p in lanes if p["relation"] in DIFFERENT]:
            text = "Its lanes are of different people."
            yield Finding("lanes", WRONG_PERSON, text, f"These differ: {some(pairs, '; ')}.")

    def _shortfalls(self) -> Iterator[Finding]:
        reads, thresholds = self.values["reads"], self.figures.thresholds
        if reads is None:
            return
        too_few = reads < min(thresholds.get("min_reads", 0), DEFAULT_THRESHOLDS["min_reads"])
        for threshold, limit in thresholds.items():
            side, key = threshold.split("_", 1)
            has_it = key in UNALIGNED_MEASURES or (self.figures.aligned and not too_few)
            if threshold == LANE_THRESHOLD or not has_it:
                continue
            measure, value = self.measures[key], self.values[key]
            if value is None:
                if not is_default(threshold, limit):
                    yield Finding(key, 0, f"{measure.title} has a threshold, but is not known.")
            elif value < limit if side == "min" else value > limit:
                yield self._shortfall(key, value, limit, too_few)

    def _shortfall(self, key: str, value: float, limit: float, too_few: bool) -> Finding:
        measure = self.measures[key]
        shown = measure.text_apart(value, limit, 0)
        miss = f"{'below' if value < limit else 'above'} {limit:,.15g}{measure.unit}"
        distance = 1 - min(value, limit) / max(value, limit)
        if key == "reads" and too_few:
            return Finding(key, STARVED + distance, f"Too few reads to judge: {shown}, {miss}.")
        if key == "lane_share_percent":
            lane = next(each for each in self.lanes if each.percent_of_even_share == value)
            text = f"Got {shown} of an even share of {lane.title}, {miss}."
            return Finding(key, STARVED + distance / 2, text, _paste_advice([lane]))
        weight = distance + MIXED * (key == "contamination_percent")
        return Finding(key, weight, f"{measure.title}: {shown}, {miss}.")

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


def some(names: Sequence[str], separator: str = ", ") -> str:
    more = len(names) - MOST_NAMES
    return separator.join(names[:MOST_NAMES]) + f"{separator}and {more:,} more" * (more > 0)
