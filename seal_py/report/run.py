"""A whole run's figures, and what they say of each sample and lane."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property

from seal_py.report.cohort import CohortFigures
from seal_py.report.comparison import Comparison
from seal_py.report.flowcell import FlowcellFigures
from seal_py.report.identity import identity_findings
from seal_py.report.measures import InLane, Measure, measures_for
from seal_py.report.sample import SampleFigures
from seal_py.report.somatic import TumourFigures
from seal_py.report.thresholds import LANE_THRESHOLD
from seal_py.report.timing import StageTime
from seal_py.report.verdicts import Judged


@dataclass(frozen=True)
class RunFigures:
    title: str
    started: datetime
    samples: Sequence[SampleFigures]
    flowcells: Sequence[FlowcellFigures]
    times: Sequence[StageTime]
    versions: dict[str, str]
    mode: str
    notes: Sequence[str]
    cohorts: Sequence[CohortFigures] = ()
    tumours: Sequence[TumourFigures] = ()

    @cached_property
    def measures(self) -> dict[str, Measure]:
        return measures_for({each for sample in self.samples for each in sample.thresholds})

    @property
    def judged(self) -> list[Judged]:
        """Each sample with its verdict, in the order of `samples`."""
        return self._compared[0]

    @property
    def comparison(self) -> Comparison:
        return self._compared[1]

    @cached_property
    def lane_findings(self) -> dict[str, str]:
        """By title, the lanes that are more undetermined than any of their samples allows."""
        limits = defaultdict(list)
        for sample in self.judged:
            if (limit := sample.figures.thresholds.get(LANE_THRESHOLD)) is not None:
                for each in sample.lanes:
                    limits[each.title].append((limit, each.lane))
        found = {}
        for title, allowed in limits.items():
            limit, lane = min(allowed, key=lambda each: each[0])
            if 100 * lane.undetermined > limit * lane.clusters:
                percent = 100 * lane.undetermined / lane.clusters
                found[title] = (
                    f"Undetermined: {percent:.1f}%, above {limit:.15g}%. "
                    "Compare its top unknown barcodes with the sample sheet."
                )
        return found

    def samples_in_cohorts(self) -> list[SampleFigures]:
        """Each sample, with what `cohorts` say of it in its record."""
        found = {stem: own for c in self.cohorts for stem, own in c.figures_by_stem().items()}
        return [
            replace(s, record=s.record | {"cohort": found[s.stem]}) if s.stem in found else s
            for s in self.samples
        ]

    def lane_title(self, flowcell: FlowcellFigures, number: int) -> str:
        return f"lane {number}" + f" of {flowcell.id}" * (len(self.flowcells) > 1)

    @cached_property
    def _compared(self) -> tuple[list[Judged], Comparison]:
        lanes = defaultdict(list)
        for flowcell in self.flowcells:
            for number, lane in flowcell.lanes.items():
                for key in lane.samples:
                    lanes[key[1]].append(InLane(self.lane_title(flowcell, number), lane, key))
        names = Counter(sample.name for sample in self.samples)
        typed = Counter(sample.sample or sample.name for sample in self.samples)
        judged = []
        for number, sample in enumerate(self.samples_in_cohorts()):
            name, project = sample.sample or sample.name, sample.project or ""
            # A row without a project belongs to the one sample of its name.
            own = [each for each in lanes[name] if typed[name] == 1 or each.key[0] == project]
            recurs = names[sample.name] > 1 and project
            label = f"{sample.name} ({project})" if recurs else sample.name
            judged.append(Judged(number, sample, label, own, self.measures))
        comparison = Comparison(judged)
        for each, finding in identity_findings(judged, comparison, self.tumours):
            each.of_identity.append(finding)
        return judged, comparison
