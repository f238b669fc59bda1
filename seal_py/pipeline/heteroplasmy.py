"""A sample's calls: its germline variants and, beside them, its mitochondrion's heteroplasmy."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from seal_py.calling.alleles import Allele
from seal_py.core.batch import Column
from seal_py.core.run import Run
from seal_py.core.shuffle import Shuffle
from seal_py.core.stage import Shuffled
from seal_py.core.storage import is_stream
from seal_py.core.task import Tallies, Task
from seal_py.genome.contigs import lengths_in
from seal_py.genome.sex import Copies
from seal_py.stages.steps import Interval, Pass, Step
from seal_py.tools.call.options import MITO_SUFFIX, beside_calls
from seal_py.tools.call.plan import CallPlan
from seal_py.tools.call.step import Called, CallStep
from seal_py.tools.somatic.circle import mitochondrion_in
from seal_py.tools.somatic.mitochondria import SHUFFLE, MitochondrionStep
from seal_py.tools.somatic.options import SomaticOptions
from seal_py.tools.somatic.plan import Reads, SomaticPlan


class SamplePlan(CallPlan):
    def step(self, is_amplicon: bool = False, copies: Copies | None = None) -> Step[Called]:
        germline, lengths = self.germline_step(is_amplicon, copies), lengths_in(self._header)
        name = mitochondrion_in(lengths)
        if not name or name not in self._reference.contigs or is_stream(self._output):
            return germline
        run, output = self._run, beside_calls(self._output, MITO_SUFFIX)
        reads, options = Reads(self._source, self._header), self._options
        # An exome's targets leave it out, though its reads are there.
        own = SomaticOptions(pcr_free=options.pcr_free)
        with run.scope(SHUFFLE):
            plan = SomaticPlan(run, [reads], self._fasta, own, name, self._codes, self._primers)
            finder = plan.finder(is_amplicon)
        circle = MitochondrionStep(*finder, output)
        return _BothSteps(replace(germline, mitochondrion=list(lengths).index(name)), circle)


@dataclass(frozen=True)
class _BothSteps(Step[Called]):
    germline: CallStep
    mitochondrion: MitochondrionStep
    alleles: list[Allele] = field(default_factory=list)
    """What `reduce` found, for `join`."""

    @property
    def margin(self) -> int:
        return self.germline.margin

    @property
    def shuffles(self) -> Mapping[str, Shuffle]:
        return self.mitochondrion.shuffles

    def start(self, interval: Interval, task: Task) -> Pass[Called]:
        passes = self.germline.start(interval, task), self.mitochondrion.start(interval, task)
        return _BothPasses(*passes)

    def reduce(self, run: Run, shuffled: Mapping[str, Shuffled]) -> dict[str, Any]:
        figures, self.alleles[:] = self.mitochondrion.call(run, shuffled[SHUFFLE])
        return figures

    def join(self, run: Run, results: Sequence[Called], tallies: Tallies) -> dict[str, Any]:
        return self.germline.join(run, results, tallies, self.alleles)


@dataclass(frozen=True)
class _BothPasses(Pass[Called]):
    germline: Pass[Called]
    mitochondrion: Pass[None]

    def add(self, records: Column) -> Column:
        return self.mitochondrion.add(self.germline.add(records))

    def add_margin(self, records: Column) -> Column:
        return self.germline.add_margin(records)

    def finish(self) -> Called:
        self.mitochondrion.finish()
        return self.germline.finish()
