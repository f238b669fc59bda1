"""Heteroplasmy, as a step over sorted reads.

The reads at the circle's two ends belong together, so the step emits the contig's reads, unrolled,
into a shuffle of its own. The reduce of that finds the candidates.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from seal_py.calling.alleles import Allele
from seal_py.calling.engine import MARGIN
from seal_py.core.batch import Column
from seal_py.core.run import Run
from seal_py.core.shuffle import FAST, Shuffle
from seal_py.core.stage import Shuffled
from seal_py.core.task import Tallies, Task
from seal_py.formats.alignments.keys import coordinate_batch
from seal_py.formats.variants.writer import VariantWriter
from seal_py.genome.loci import contig_of
from seal_py.stages.sorted_input import locus_of_record
from seal_py.stages.steps import Interval, Pass, Step, Steps
from seal_py.stages.variant_output import reserve_variants
from seal_py.tools.somatic.circle import Circle
from seal_py.tools.somatic.filtering import filter_candidates, learn, verdicts_on, write_calls
from seal_py.tools.somatic.finding import Finder, Finding, Found, Scope

SHUFFLE = "mitochondrion"
# Bases with ten reads. With fewer, a sample's mitochondrion is called only if that is asked for.
ENOUGH_BASES = 500
_FIGURES = "candidates", "passing", "snvs", "mnvs", "indels", "filters", "shares", "callable_bases"


class Heteroplasmy(NamedTuple):
    figures: dict[str, Any]
    """For the job's record."""
    passing: list[Allele]


@dataclass(frozen=True)
class MitochondrionStep(Step[None]):
    finder: Finder
    filters: tuple[str, ...]
    output: str
    reserved: VariantWriter | None = None
    """The output's, if it is asked for. Else it is written only if there are enough reads."""

    @property
    def shuffles(self) -> Mapping[str, Shuffle]:
        return {SHUFFLE: Shuffle(spill_level=FAST)}

    def start(self, interval: Interval, task: Task) -> Pass[None]:
        circle = self.finder.scope.load(Scope.load).circle
        assert circle
        return _Unrolling(circle, task)

    def reduce(self, run: Run, shuffled: Mapping[str, Shuffled]) -> dict[str, Any]:
        return self.call(run, shuffled[SHUFFLE]).figures

    def join(self, run: Run, results: Sequence[None], tallies: Tallies) -> dict[str, Any]:
        return {}

    def call(self, run: Run, reads: Shuffled) -> Heteroplasmy:
        with run.scope(SHUFFLE):
            found: list[Found] = []
            if any(len(spill.raw_sizes) for spill in reads.spills):
                found = Steps([_FindStep(self.finder)]).over_ranges(run, "find", reads)["found"]
            if sum(each.callable_bases for each in found) < ENOUGH_BASES and not self.reserved:
                return Heteroplasmy({}, [])
            writer = self.reserved or reserve_variants(run, self.output)
            judge = learn(found, self.filters, is_mitochondrion=True)
            parts, figures = filter_candidates(run, found, judge, self.finder.scope, writer)
        write_calls(run, self.output, writer, self.finder.scope, parts)
        lot = [part for each in found for part in each.candidates]
        passing = list(verdicts_on(judge, lot).passing_alleles()) if lot else []
        return Heteroplasmy({"mitochondrion": {key: figures[key] for key in _FIGURES}}, passing)


class _Unrolling(Pass[None]):
    def __init__(self, circle: Circle, task: Task) -> None:
        self._circle, self._task, self._position = circle, task, task.first_position

    def add(self, records: Column) -> Column:
        ends = [contig_of(locus_of_record(records[row])) for row in (0, -1) if records]
        if ends and ends[0] <= self._circle.contig <= ends[1]:
            unrolled = self._circle.unroll(records)
            self._task.emit(coordinate_batch(unrolled, self._position), SHUFFLE)
            self._position += len(unrolled)
        return records

    def finish(self) -> None:
        return None


@dataclass(frozen=True)
class _FindStep(Step[Found]):
    finder: Finder

    @property
    def margin(self) -> int:
        return MARGIN

    def start(self, interval: Interval, task: Task) -> Pass[Found]:
        return Finding(self.finder, interval, task)

    def join(self, run: Run, results: Sequence[Found], tallies: Tallies) -> dict[str, Any]:
        return {"found": list(results)}
