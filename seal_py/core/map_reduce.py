"""What a plan chains together: maps, shuffles and reduces."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from itertools import accumulate, groupby
from operator import itemgetter
from typing import Any, TypeVar

from seal_py.core import storage
from seal_py.core.budget import Budget
from seal_py.core.executors.base import Executor
from seal_py.core.job import Job, Reducer
from seal_py.core.options import JobOptions
from seal_py.core.ranges import RANGES_PER_SLOT, KeyRange, KeyRanges, Reach, suggested_range_count
from seal_py.core.shuffle import Shuffle, merge_spills
from seal_py.core.spill import Spent, Spill, SpillGroup
from seal_py.core.stage import Shuffled, Stage, StageRunner
from seal_py.core.task import MAIN, StagePlan, Task
from seal_py.core.work_folder import (
    WorkFolder,
)

S = TypeVar("S")
T = TypeVar("T")

# A few seconds of work to lose or to wait for.
SPILLS_PER_GROUP = 8


class MapReduce:
    """The stages of a `Run`, each with a name by which the journal knows it."""

    executor: Executor
    budget: Budget
    _work: WorkFolder

    def __init__(self, name: str, options: JobOptions) -> None:
        self.name = name
        self.options = options
        self.stages: list[Stage[Any]] = []
        self._scope = ""

    @contextmanager
    def scope(self, name: str) -> Iterator[None]:
        """In this block, names of stages, decisions, side data and counters start with `name.`.

        So a plan can run the same stages twice, as when it aligns reads and then their consensus.
        """
        outer, self._scope = self._scope, f"{self._scope}{name}."
        try:
            yield
        finally:
            self._scope = outer

    def job(self, job: Job[T], deliver: Callable[[T], None] | None = None) -> Stage[T]:
        shuffle = Shuffle(job.partition, job.combine, job.spill_level)
        mapped = self.map(f"{job.name}-map", job.splits, job.map, {MAIN: shuffle})
        return self.reduce(f"{job.name}-reduce", mapped.shuffled[MAIN], job.reduce, deliver)

    def map(
        self,
        name: str,
        splits: Iterable[S],
        mapper: Callable[[S, Task], T],
        shuffles: Mapping[str, Shuffle] | None = None,
        deliver: Callable[[T], None] | None = None,
    ) -> Stage[T]:
        """Call `mapper` on every split. `deliver` gets the results in order, as they come."""
        return self._stage(self._scoped(name), splits, mapper, shuffles or {}, deliver)

    def reduce(
        self,
        name: str,
        shuffled: Shuffled,
        reducer: Reducer[T],
        deliver: Callable[[T], None] | None = None,
        shuffles: Mapping[str, Shuffle] | None = None,
    ) -> Stage[T]:
        """Call `reducer` on every range of keys. It may emit into further `shuffles`."""
        return self.reduce_ranges(name, shuffled, partial(_reduce, reducer), deliver, shuffles)

    def reduce_ranges(
        self,
        name: str,
        shuffled: Shuffled,
        reducer: Callable[[KeyRange, Task], T],
        deliver: Callable[[T], None] | None = None,
        shuffles: Mapping[str, Shuffle] | None = None,
        reach: Reach | None = None,
    ) -> Stage[T]:
        """`reduce`, for a reducer that must know its bounds, or that reads past them by `reach`."""
        ranges = self.ranges(name, shuffled, reach)

        def frees(index: int) -> Spent:
            # On a shared file system, one client would spend minutes on a cluster's spills.
            is_near = self.executor.on_this_machine and storage.is_local(self._work.scratch)
            return ranges.unshared(index) if is_near else Spent()

        return self._stage(self._scoped(name), ranges, reducer, shuffles or {}, deliver, frees)

    def ranges(self, name: str, shuffled: Shuffled, reach: Reach | None = None) -> KeyRanges:
        """A shuffle's records as splits, in order. They are the same when the run resumes."""
        spills = [spill for spill in shuffled.spills if len(spill.raw_sizes)]
        count = suggested_range_count(spills, self.executor.slots)
        cuts = self.remember(f"{name}-cuts", lambda: shuffled.partition.cuts(spills, count))
        return KeyRanges(spills, cuts, shuffled.partition.prefix_bytes, reach)

    def groups(self, name: str, shuffled: Shuffled) -> list[SpillGroup]:
        """`shuffled.splits()` in groups of about equal size, for a map whose tasks are dear to
        start and to commit. On a cluster each stays alone, as it lies on a worker of its own."""
        slices = shuffled.splits()
        count = max(RANGES_PER_SLOT * self.executor.slots, len(slices) // SPILLS_PER_GROUP)

        def group_numbers() -> list[int]:
            *starts, total = [0, *accumulate(int(each.offsets[-1]) for each in slices)]
            if not self.executor.in_process:
                return list(range(len(slices)))
            return [start * count // (total or 1) for start in starts]

        # A spill that is made again, with other memory, may differ in size.
        numbers = self.remember(f"{name}-groups", group_numbers)
        groups = groupby(zip(numbers, slices, strict=True), itemgetter(0))
        return [SpillGroup([each for _, each in group]) for _, group in groups]

    def free(self, stage: str) -> None:
        """Give back the disk under a stage's work files, once no later stage needs them."""
        stage = self._scoped(stage)
        for each in self.stages:
            if each.name == stage or each.name.startswith(f"{stage}-merge-"):
                self._work.journal.free(each.name)

    def remember(self, name: str, decide: Callable[[], T]) -> T:
        """`decide()`, or what it gave before the run was interrupted."""
        return self._work.remember(self._scoped(name), decide)

    @property
    def counters(self) -> Counter[str]:
        """The stages' sums. A scope's have its name in front, as the same reads may pass twice."""
        total: Counter[str] = Counter()
        for stage in self.stages:
            total.update({stage.scope + name: count for name, count in stage.counters.items()})
        return total

    def _scoped(self, name: str) -> str:
        return self._scope + name

    def _stage(
        self,
        name: str,
        splits: Iterable[S],
        function: Callable[[S, Task], T],
        shuffles: Mapping[str, Shuffle],
        deliver: Callable[[T], None] | None = None,
        frees: Callable[[int], Spent] = lambda index: Spent(),
    ) -> Stage[T]:
        if any(stage.name == name for stage in self.stages):
            raise ValueError(f"This run already has a stage called {name}. Use Run.scope.")
        stage: Stage[T] = Stage(name, self._scope)
        self.stages.append(stage)
        plan = StagePlan(function, shuffles, f"{self._work.scratch}/{name}", self.budget)
        StageRunner(
            self.name,
            stage,
            plan,
            self.executor,
            self._work.journal,
            self.options.progress,
            deliver,
            frees,
        ).run(splits)
        for key, shuffle in shuffles.items():
            spills = stage.shuffled[key].spills
            spills = self._bound_fan_in(f"{name}-merge-{key}", spills, shuffle.spill_level)
            stage.shuffled[key] = Shuffled(spills, shuffle.partition)
        return stage

    def _bound_fan_in(self, name: str, spills: list[Spill], level: int) -> list[Spill]:
        """Merge neighbouring spills until one task can read from them all at once."""
        fan_in = self._work.remember(f"{name}-fan-in", lambda: self.budget.fan_in)
        if len(spills) <= fan_in:
            return spills
        size = min(math.ceil(len(spills) / fan_in), fan_in)
        slices = [spill.whole() for spill in spills]
        groups = [slices[start : start + size] for start in range(0, len(slices), size)]
        merged = self._stage(
            name,
            groups,
            partial(merge_spills, level=level),
            {},
            frees=lambda index: Spent([spill.url for spill in groups[index]]),
        )
        return self._bound_fan_in(f"{name}-again", merged.values, level)


def _reduce(reducer: Reducer[T], keys: KeyRange, task: Task) -> T:
    return reducer(keys.batches(task), task)
