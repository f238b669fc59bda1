"""A run: the stages of one command, with one work folder, and outputs committed on success."""

import hashlib
import math
import time
import uuid
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, TypeVar, cast

from seal_py import __version__
from seal_py.core import storage
from seal_py.core.budget import Budget
from seal_py.core.errors import LostWork, SealError, explain_os_error
from seal_py.core.executors import open_executor
from seal_py.core.executors.threads import ThreadExecutor
from seal_py.core.job import Job, Reducer
from seal_py.core.journal import Journal
from seal_py.core.locality import locality
from seal_py.core.options import LEAST_TASK_MEMORY, PROCESS_MEMORY, JobOptions
from seal_py.core.outputs import Outputs
from seal_py.core.ranges import KeyRange, KeyRanges, Reach, suggested_range_count
from seal_py.core.remote import using_cluster
from seal_py.core.secrets import masked
from seal_py.core.shuffle import Shuffle, merge_spills
from seal_py.core.side_data import SideData
from seal_py.core.spill import Spill
from seal_py.core.split import Extent
from seal_py.core.stage import Shuffled, Stage, StageRunner
from seal_py.core.task import MAIN, StagePlan, Task
from seal_py.core.versions import Inputs
from seal_py.core.work_folder import (
    WORK_FORMAT,
    choose_work_folder,
    claim_work_folder,
    remove_patiently,
)

S = TypeVar("S")
T = TypeVar("T")

# Bytes. What `PROCESS_MEMORY` leaves for a plan.
NEGLIGIBLE_BYTES = 16 << 20


class Run:
    """`Run(...).perform(plan)` calls `plan(run)`, which runs stages and names the outputs.

    Finished tasks are reused while the inputs, the version and the `repr` of `settings` are the
    same, so `settings` must hold every option that changes what a task makes. `output` is the
    main file or folder, beside which the work folder goes. `many_inputs` are like `inputs`, but
    too many to open each for a sample of its content.
    """

    def __init__(
        self,
        name: str,
        options: JobOptions,
        *,
        inputs: Sequence[str],
        output: str | None,
        settings: object = None,
        many_inputs: Sequence[str] = (),
    ) -> None:
        self.name = name
        self.options = options
        self.stages: list[Stage[Any]] = []
        self.notes: list[str] = []
        self._output = output
        self._settings = settings
        self._folder = choose_work_folder(name, output, options.work_dir)
        self._reads_a_pipe = any(map(storage.is_stream, inputs))
        self._resumable = not (self._reads_a_pipe or output is None or storage.is_stream(output))
        self._started = time.monotonic()
        with using_cluster(options.cluster), _explaining():
            self._inputs = Inputs(inputs, many_inputs)
            self.outputs = Outputs(name, [*inputs, *many_inputs], self._folder)
            if output is not None:
                self.outputs.check(output)
                storage.exists(output)  # Fails now if its storage is out of reach.

    def perform(self, plan: Callable[["Run"], T]) -> T:
        """`plan` is called again if work files are lost, and then skips the tasks still whole."""
        with (
            _explaining(),
            using_cluster(self.options.cluster),
            claim_work_folder(self._folder, self._output) as self._check_claim,
            open_executor(self.options) as self.executor,
        ):
            self._scratch = self.executor.scratch(self._folder)
            self._open_journal()
            return self._perform_and_tidy(plan)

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
        return self._stage(name, splits, mapper, shuffles or {}, deliver)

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

        def frees(index: int) -> Iterable[Extent]:
            # On a shared file system, one client would spend minutes on a cluster's spills.
            is_near = self.executor.on_this_machine and storage.is_local(self._scratch)
            return ranges.unshared(index) if is_near else ()

        return self._stage(name, ranges, reducer, shuffles or {}, deliver, frees)

    def ranges(self, name: str, shuffled: Shuffled, reach: Reach | None = None) -> KeyRanges:
        """A shuffle's records as splits, in order. They are the same when the run resumes."""
        spills = [spill for spill in shuffled.spills if len(spill.raw_sizes)]
        count = suggested_range_count(spills, self.executor.slots)
        cuts = self.remember(f"{name}-cuts", lambda: shuffled.partition.cuts(spills, count))
        return KeyRanges(spills, cuts, shuffled.partition.prefix_bytes, reach)

    def free(self, stage: str) -> None:
        """Give back the disk under a stage's work files, once no later stage needs them."""
        for each in self.stages:
            if each.name == stage or each.name.startswith(f"{stage}-merge-"):
                self._journal.free(each.name)

    def remember(self, name: str, decide: Callable[[], T]) -> T:
        """`decide()`, or what it gave before the run was interrupted."""
        entry = self._journal.get(f"{name}.decision")
        if entry is None:
            entry = [decide()]
            self._journal.put(f"{name}.decision", entry)
        return cast(T, entry[0])

    def share(self, url: str) -> SideData:
        """A file for every task to map."""
        return self.executor.share(storage.absolute(url), self._scratch)

    def share_bytes(self, name: str, content: bytes | memoryview | Iterator[bytes]) -> SideData:
        """Content that an earlier stage led to, for every task to map."""
        url = f"{self._folder}/side/{self._identity[:16]}-{name}"
        storage.write_atomically(url, content)
        return self.share(url)

    def set_aside(self, size: int, what: str) -> None:
        """Memory that the plan holds for `what`. Tasks get less, or the user is told the least."""
        self._aside[what] = size
        total, cap = sum(self._aside.values()), self.options.memory
        if cap is None or total < NEGLIGIBLE_BYTES:
            return
        if self.executor.in_process:
            whole = self.executor.task_memory
            left = max(whole - total // self.executor.slots, LEAST_TASK_MEMORY)
            self.budget = Budget(left, whole - left)
        if (least := PROCESS_MEMORY + total) > cap:
            self.note(
                f"With {' and '.join(name for name, its in self._aside.items() if its >> 20)}, "
                f"this job needs about {least >> 20:,} MB at the least, which is over --memory."
            )

    def note(self, message: str) -> None:
        """Tell the user, and keep it for the run's record."""
        if (message := masked(message)) not in self.notes:
            self.notes.append(message)
            self.options.progress.note(message)

    @property
    def counters(self) -> Counter[str]:
        total: Counter[str] = Counter()
        for stage in self.stages:
            total.update(stage.counters)
        return total

    def record(self) -> dict[str, Any]:
        """Counters, times and versions so far, ready for JSON."""
        reads = sum((stage.reads for stage in self.stages), Counter[str]())
        return {
            "job": self.name,
            "seal_version": __version__,
            "threads": self.options.threads,
            "cluster": self.options.cluster and masked(self.options.cluster),
            "wall_seconds": round(time.monotonic() - self._started, 3),
            "counters": dict(sorted(self.counters.items())),
            **({"reads": locality(reads)} if reads else {}),
            "stages": [stage.summary() for stage in self.stages],
            "notes": self.notes,
        }

    def _open_journal(self) -> None:
        split_bytes = Budget(self.executor.task_memory).split_bytes
        facts = (
            (WORK_FORMAT, __version__, self.name, self._settings, self._scratch),
            (self.options.compression_level, split_bytes, self.executor.in_process),
            self._inputs.state if self._resumable else uuid.uuid4(),
        )
        self._identity = hashlib.sha256(ascii(facts).encode()).hexdigest()
        self._journal = Journal(f"{self._folder}/journal", self._identity)
        if not self._journal.resume():
            self._remove_work()
            self._journal.begin()

    def _remove_work(self) -> None:
        """As far as it can. What stays is harmless, since a journal's pages name their job."""
        self._check_claim()
        self.executor.settle()
        self.executor.release(self._folder)
        storage.remove(f"{self._folder}/journal/identity")
        for url in (f"{self._folder}/journal", f"{self._folder}/side", self._scratch):
            try:
                remove_patiently(url)
            except OSError as error:
                self.options.progress.note(masked(f"{url} is left behind: {error.strerror}."))

    def _perform_and_tidy(self, plan: Callable[["Run"], T]) -> T:
        is_over = True
        try:
            return self._perform_blaming_changes(plan)
        except BaseException as error:
            is_over = not self._resumable or (isinstance(error, SealError) and not error.keeps_work)
            raise
        finally:
            if is_over:
                with suppress(OSError, SealError):
                    self._remove_work()

    def _perform_blaming_changes(self, plan: Callable[["Run"], T]) -> T:
        """A file that is replaced while it is read would seem to be damaged."""
        try:
            return self._perform_until_whole(plan)
        except SealError:
            with suppress(OSError):
                self._inputs.refuse_changes()
            raise

    def _perform_until_whole(self, plan: Callable[["Run"], T]) -> T:
        while True:
            self.stages = []
            self._aside: dict[str, int] = {}
            self.budget = Budget(self.executor.task_memory)
            self.outputs.clear()
            try:
                result = plan(self)
                self.outputs.publish(self.executor, ThreadExecutor(self.options), self._last_check)
                return result
            except LostWork as lost:
                if self._reads_a_pipe or self.outputs.has_streamed:
                    raise SealError(
                        f"{lost} A pipe can't be replayed; run the command again."
                    ) from lost
                self.options.progress.note(f"{lost} Making it again.")
                self._journal.recover(lost.url)

    def _last_check(self) -> None:
        self._inputs.refuse_changes()
        self._check_claim()

    def _stage(
        self,
        name: str,
        splits: Iterable[S],
        function: Callable[[S, Task], T],
        shuffles: Mapping[str, Shuffle],
        deliver: Callable[[T], None] | None = None,
        frees: Callable[[int], Iterable[str | Extent]] = lambda index: (),
    ) -> Stage[T]:
        if any(stage.name == name for stage in self.stages):
            raise ValueError(f"This run already has a stage called {name}")
        stage: Stage[T] = Stage(name)
        self.stages.append(stage)
        plan = StagePlan(function, shuffles, f"{self._scratch}/{name}", self.budget)
        StageRunner(
            self.name,
            stage,
            plan,
            self.executor,
            self._journal,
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
        fan_in = self.remember(f"{name}-fan-in", lambda: self.budget.fan_in)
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
            frees=lambda index: [spill.url for spill in groups[index]],
        )
        return self._bound_fan_in(f"{name}-again", merged.values, level)


@contextmanager
def _explaining() -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise explain_os_error(error) from error


def _reduce(reducer: Reducer[T], keys: KeyRange, task: Task) -> T:
    return reducer(keys.batches(task), task)
