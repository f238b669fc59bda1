"""One stage: a task for each split, each committed as it ends and skipped if it was before."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sized
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from contextvars import copy_context
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Generic, TypeVar

from seal_py.core.errors import SealError
from seal_py.core.executors.base import Executor, Work
from seal_py.core.journal import Journal
from seal_py.core.locality import locality
from seal_py.core.partition import Partitioner
from seal_py.core.progress import Progress
from seal_py.core.spill import Spent, Spill, SpillSlice
from seal_py.core.split import Split
from seal_py.core.task import Outcome, StagePlan, Tallies, add_tallies

T = TypeVar("T")

MOST_FREEING_THREADS = 8


@dataclass(frozen=True)
class Shuffled:
    """A shuffle's records on disk. `Run.reduce` reads them in order, once, and frees them."""

    spills: list[Spill]
    partition: Partitioner

    def splits(self) -> list[SpillSlice]:
        """The records in no useful order, as splits for another map before the reduce."""
        return [spill.whole() for spill in self.spills]


@dataclass
class Stage(Generic[T]):
    """What a stage's committed tasks add up to."""

    name: str
    scope: str = ""
    """What `Run.scope` has put at the start of its name."""
    values: list[T] = field(default_factory=list)
    """What each task returned, in the order of the splits."""
    counters: Counter[str] = field(default_factory=Counter)
    tallies: Tallies = field(default_factory=dict)
    shuffled: dict[str, Shuffled] = field(default_factory=dict)
    reads: Counter[str] = field(default_factory=Counter)
    """Bytes read from workers' disks, by distance. Unlike the counters, they vary between runs."""
    resumed_tasks: int = 0
    task_cpu_seconds: list[float] = field(default_factory=list)
    wall_seconds: float = 0.0
    client_cpu_seconds: float | None = None
    """On a cluster, what handing out the tasks and committing them cost. No node can share it."""

    def summary(self) -> dict[str, Any]:
        client = self.client_cpu_seconds
        return {
            "name": self.name,
            "tasks": len(self.values),
            "resumed_tasks": self.resumed_tasks,
            "wall_seconds": round(self.wall_seconds, 3),
            "cpu_seconds": round(sum(self.task_cpu_seconds), 3),
            "longest_task_cpu_seconds": round(max(self.task_cpu_seconds, default=0), 3),
            **({} if client is None else {"client_cpu_seconds": round(client, 4)}),
            "counters": dict(sorted(self.counters.items())),
            **({"reads": locality(self.reads)} if self.reads else {}),
        }


@dataclass
class StageRunner(Generic[T]):
    job: str
    stage: Stage[T]
    plan: StagePlan
    executor: Executor
    journal: Journal
    progress: Progress
    deliver: Callable[[T], None] | None = None
    frees: Callable[[int], Spent] = lambda index: Spent()

    def run(self, splits: Iterable[Any]) -> None:
        """Fills in `stage`. Its `shuffled` gets a spill from each task that emitted into it."""
        started, cpu_at_start = time.monotonic(), time.process_time()
        self.stage.shuffled = {
            name: Shuffled([], shuffle.partition) for name, shuffle in self.plan.shuffles.items()
        }
        self._waiting: dict[int, tuple[T, dict[str, Spill]]] = {}
        self._resumed: set[int] = set()
        self._shares: dict[int, float | None] = {}
        self._share_done = 0.0
        self._count = len(splits) if isinstance(splits, Sized) else None
        self.progress.start(self.stage.name)
        try:
            self._resume()
            if self.journal.get(f"{self.stage.name}/count") != len(self.stage.values):
                self._run_the_rest(splits)
                self.journal.flush()
                self.journal.put(f"{self.stage.name}/count", len(self.stage.values))
        finally:
            with suppress(OSError, SealError):  # Keep what was done, if the failure allows.
                self.journal.flush()
            self.progress.finish()
        self.stage.wall_seconds = time.monotonic() - started
        if not self.executor.in_process:
            self.stage.client_cpu_seconds = time.process_time() - cpu_at_start

    def _resume(self) -> None:
        for index, outcome in self.journal.committed(self.stage.name):
            self._resumed.add(index)
            self._accept(index, outcome)
        self.stage.resumed_tasks = len(self._resumed)

    def _run_the_rest(self, splits: Iterable[Any]) -> None:
        # Freeing the page cache takes over 1% of a job, which is too much for this one thread.
        with (
            ThreadPoolExecutor(min(self.executor.slots, MOST_FREEING_THREADS)) as freeing,
            closing(self.executor.run(self._work(splits))) as results,
        ):
            for index, outcome in results:
                spent = self.frees(index)
                self.journal.commit(self.stage.name, index, outcome, list(spent.urls))
                if spent.urls:
                    freeing.submit(copy_context().run, spent.free)
                self._accept(index, outcome)
                self._report(index)

    def _work(self, splits: Iterable[Any]) -> Iterator[Work[Outcome]]:
        # A stream's split holds its data, so no name here may keep one while the next is drawn.
        return filter(None, map(self._work_for, range(1 << 62), splits))

    def _work_for(self, index: int, split: object) -> Work[Outcome] | None:
        share = split.share() if isinstance(split, Split) else None
        if index in self._resumed:
            self._share_done += share or 0
            return None
        self._shares[index] = share
        label = f"Task {index} of stage {self.stage.name} ({str(split)[:200]})"
        extents = split.extents() if isinstance(split, Split) else ()
        call = partial(self.plan.attempt, index, split)
        return Work(index, label, call, extents, f"{self.job}-{self.stage.name}")

    def _accept(self, index: int, outcome: Outcome) -> None:
        stage = self.stage
        stage.counters.update(outcome.counters)
        stage.reads.update(outcome.reads)
        add_tallies(stage.tallies, outcome.tallies)
        stage.task_cpu_seconds.append(outcome.cpu_seconds)
        self._waiting[index] = outcome.value, outcome.spills
        while len(stage.values) in self._waiting:
            value, spills = self._waiting.pop(len(stage.values))
            stage.values.append(value)
            for name, spill in spills.items():
                stage.shuffled[name].spills.append(spill)
            if self.deliver:
                self.deliver(value)

    def _report(self, index: int) -> None:
        done = len(self.stage.task_cpu_seconds)
        share = self._shares.pop(index)
        if self._count:
            share = done / self._count
        elif share is not None:
            self._share_done += share
            share = min(self._share_done, 1)
        self.progress.advance(done, share, self.stage.counters)
