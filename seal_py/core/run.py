"""A run: the stages of one command, with one work folder, and outputs committed on success."""

import hashlib
import math
import time
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeVar, cast

from seal_py import __version__
from seal_py.core import storage
from seal_py.core.budget import Budget
from seal_py.core.errors import InputError, LostWork, SealError, UsageError, explain_os_error
from seal_py.core.executors import open_executor
from seal_py.core.executors.threads import ThreadExecutor
from seal_py.core.job import Job, Reducer
from seal_py.core.journal import Journal
from seal_py.core.locality import locality
from seal_py.core.options import JobOptions
from seal_py.core.outputs import Outputs
from seal_py.core.ranges import KeyRange, KeyRanges, suggested_range_count
from seal_py.core.shuffle import Shuffle, merge_spills
from seal_py.core.side_data import SideData
from seal_py.core.spill import Spill, read_spills
from seal_py.core.split import Extent
from seal_py.core.stage import Shuffled, Stage, StageRunner
from seal_py.core.task import MAIN, StagePlan, Task
from seal_py.core.work_folder import WORK_FORMAT, choose_work_folder, claim_work_folder

S = TypeVar("S")
T = TypeVar("T")


class Run:
    """`Run(...).perform(plan)` calls `plan(run)`, which runs stages and names the outputs.

    Finished tasks are reused while the inputs, the version and the `repr` of `settings` are the
    same, so `settings` must hold every option that changes what a task makes. `output` is the
    main file or folder, beside which the work folder goes.
    """

    def __init__(
        self,
        name: str,
        options: JobOptions,
        *,
        inputs: Sequence[str],
        output: str | None,
        settings: object = None,
    ) -> None:
        storage.cluster_in_use = options.cluster or storage.cluster_in_use
        self.name = name
        self.options = options
        self.stages: list[Stage[Any]] = []
        self.notes: list[str] = []
        self._inputs = inputs
        self._settings = settings
        self._folder = choose_work_folder(name, output, options.work_dir)
        self._reads_a_pipe = any(map(storage.is_stream, inputs))
        self._resumable = not (self._reads_a_pipe or output is None or storage.is_stream(output))
        self._started = time.monotonic()
        self.outputs = Outputs(inputs, self._folder)
        self._input_sizes = _local_sizes(inputs)
        for url in inputs:
            if url != "-" and not storage.exists(url):
                raise InputError(f"{url} does not exist. Check its name and folder.")
        if output is not None:
            self.outputs.check(output)
            storage.exists(output)  # Fails now, not after the work, if its storage is out of reach.

    def perform(self, plan: Callable[["Run"], T]) -> T:
        """`plan` is called again if work files are lost, and then skips the tasks still whole."""
        try:
            with (
                claim_work_folder(self._folder),
                open_executor(self.options) as self.executor,
            ):
                self.budget = Budget(self.executor.task_memory)
                self._scratch = self.executor.scratch(self._folder)
                self._open_journal()
                return self._perform_and_tidy(plan)
        except BrokenPipeError:
            raise
        except OSError as error:
            raise explain_os_error(error) from error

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
        spills = [spill for spill in shuffled.spills if len(spill.raw_sizes)]
        count = suggested_range_count(spills, self.executor.slots)
        ranges = KeyRanges(
            spills, self.remember(f"{name}-cuts", lambda: shuffled.partition.cuts(spills, count))
        )
        reduce_range = partial(_reduce_range, reducer, shuffled.partition.prefix_bytes)

        def frees(index: int) -> Iterable[Extent]:
            # On a shared file system, one client would spend minutes on a cluster's spills.
            is_near = self.executor.on_this_machine and storage.is_local(self._scratch)
            return ranges[index].own_extents() if is_near else ()

        return self._stage(name, ranges, reduce_range, shuffles or {}, deliver, frees)

    def free(self, stage: str) -> None:
        """Give back the disk under a stage's work files, once no later stage needs them."""
        self._journal.free(stage)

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

    def share_bytes(self, name: str, content: bytes | memoryview) -> SideData:
        """Content that an earlier stage led to, for every task to map."""
        url = f"{self._folder}/side/{name}"
        with storage.naming(url):
            storage.write_atomically(url, content)
        return self.share(url)

    def note(self, message: str) -> None:
        """Tell the user, and keep it for the run's record."""
        if message not in self.notes:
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
            "cluster": self.options.cluster,
            "wall_seconds": round(time.monotonic() - self._started, 3),
            "counters": dict(sorted(self.counters.items())),
            **({"reads": locality(reads)} if reads else {}),
            "stages": [stage.summary() for stage in self.stages],
            "notes": self.notes,
        }

    def _open_journal(self) -> None:
        self._journal = Journal(f"{self._folder}/journal")
        files = [url for url in self._inputs if not storage.is_stream(url)]
        facts = (
            (WORK_FORMAT, __version__, self.name, self._settings, self._scratch),
            (self.options.compression_level, self.budget.split_bytes, self.executor.in_process),
            [(storage.absolute(url), storage.fingerprint(url)) for url in files],
        )
        identity = hashlib.sha256(ascii(facts).encode()).hexdigest()
        if not self._resumable or self._journal.get("identity") != identity:
            self._remove_work()
            self._journal.put("identity", identity if self._resumable else None)

    def _remove_work(self) -> None:
        self.executor.settle()
        for url in (f"{self._folder}/journal", f"{self._folder}/side", self._scratch):
            storage.remove(url)

    def _perform_and_tidy(self, plan: Callable[["Run"], T]) -> T:
        try:
            result = self._perform_until_whole(plan)
        except BaseException as error:
            if isinstance(error, InputError | UsageError) or not self._resumable:
                with suppress(OSError, SealError):
                    self._remove_work()
            raise
        self._remove_work()
        return result

    def _perform_until_whole(self, plan: Callable[["Run"], T]) -> T:
        while True:
            self.stages = []
            self.outputs.clear()
            try:
                result = plan(self)
                self._refuse_changed_inputs()
                self.outputs.publish(self.executor, ThreadExecutor(self.options))
                return result
            except LostWork as lost:
                if self._reads_a_pipe or self.outputs.has_streamed:
                    raise SealError(
                        f"{lost} A pipe can't be replayed; run the command again."
                    ) from lost
                self.options.progress.note(f"{lost} Making it again.")
                self._journal.recover(lost.url)

    def _refuse_changed_inputs(self) -> None:
        """By size, as a backup or a `touch` may change a file's times at any moment."""
        for url, size in _local_sizes(self._input_sizes).items():
            if size != self._input_sizes[url]:
                raise InputError(
                    f"{url} changed while it was being read. If it is still being written or "
                    "copied, wait for that to end, and run the command again."
                )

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
        progress = self.options.progress
        StageRunner(stage, plan, self.executor, self._journal, progress, deliver, frees).run(splits)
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


def _local_sizes(urls: Iterable[str]) -> dict[str, int]:
    local = (url for url in urls if storage.is_local(url) and not storage.is_stream(url))
    return {url: storage.size(url) for url in local if Path(url).is_file()}


def _reduce_range(reducer: Reducer[T], key_skip: int, keys: KeyRange, task: Task) -> T:
    batches = read_spills(keys.slices(), task.budget, keys.low, keys.high, key_skip)
    return reducer(task.until_cancelled(batches), task)
