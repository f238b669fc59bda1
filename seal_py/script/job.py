"""What scripts and streaming jobs share: inputs, the choice of partitions, and the output."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seal_py.core.batch import Batch, Column
from seal_py.core.errors import SealError
from seal_py.core.options import JobOptions
from seal_py.core.partition import BalancedRanges, HashPartitions, NumberedPartitions, Partitioner
from seal_py.core.run import Run
from seal_py.core.shuffle import Shuffle
from seal_py.core.storage import Location
from seal_py.core.task import MAIN, Task
from seal_py.core.work_file import WorkFile
from seal_py.script.child import JobFailure, JobHindered
from seal_py.script.input_split import InputSplit
from seal_py.script.inputs import list_inputs, split_inputs
from seal_py.script.options import UserJobOptions
from seal_py.script.parts import RECORD, Parts
from seal_py.script.side_files import SideFiles

INPUT_FILE_SETTING = "mapreduce.map.input.file"


class CodeError(SealError):
    """The user's code failed. They may mend that in a file or a database that Seal can't watch,
    and the finished tasks would then be out of date."""

    keeps_work = False


@dataclass(frozen=True)
class Report:
    """What a task hands back: its part of the output, if it made one, and its last words."""

    part: WorkFile | None
    status: str
    log: str


class UserTasks(ABC):
    """A user's code, as the functions that tasks call."""

    partition: Partitioner | None
    """The partitioner, or None for a map-only job."""

    @abstractmethod
    def map(self, split: InputSplit, task: Task) -> Report: ...

    @abstractmethod
    def reduce(self, batches: Iterator[Batch], task: Task) -> Report: ...


class ChosenPartitions(NumberedPartitions):
    """A partitioner for keys whose last four bytes are the number of their partition."""

    def assign(self, keys: Column) -> NDArray[np.uint32]:
        ends = keys.offsets[1:, None] - np.arange(4, 0, -1)
        return keys.data.take(ends.ravel()).view(np.uint32)


def choose_partitioner(count: int | None, total_order: bool, chosen: bool) -> Partitioner:
    if chosen:
        return ChosenPartitions(count or 1)
    return BalancedRanges(count=count) if total_order or not count else HashPartitions(count)


def run_user_job(
    name: str,
    prepare: Callable[[Run, SideFiles], UserTasks],
    inputs: Sequence[Location],
    output: Location,
    job: UserJobOptions,
    options: JobOptions,
    side_files: Mapping[str, str],
    other_files: Sequence[str] = (),
) -> dict[str, Any]:
    """A change to one of `other_files`, as to an input or a side file, starts the job afresh."""
    urls, folder = list_inputs(inputs), os.fspath(output)

    @_naming_failures()
    def plan(run: Run) -> dict[str, Any]:
        parts = Parts(run, folder)
        tasks = prepare(run, SideFiles.share(run, side_files))
        splits = split_inputs(run, urls, job)
        if tasks.partition is None:
            run.map("map", splits, tasks.map, deliver=_Listener(run, "Map", parts))
        else:
            shuffles = {MAIN: Shuffle(tasks.partition)}
            mapped = run.map("map", splits, tasks.map, shuffles, _Listener(run, "Map", parts))
            run.reduce(
                "reduce", mapped.shuffled[MAIN], tasks.reduce, _Listener(run, "Reduce", parts)
            )
        return parts.finish()

    files = [*urls, *side_files.values(), *other_files, *filter(None, [job.reference])]
    settings = job, urls, list(side_files)
    record = f"{folder.rstrip('/')}/{RECORD}"
    run = Run(name, options, inputs=files, output=folder, settings=settings, record=record)
    return run.perform(plan)


@contextmanager
def _naming_failures() -> Iterator[None]:
    try:
        yield
    except SealError as error:
        if isinstance(cause := error.__cause__, JobFailure):  # It names its place better.
            raise (SealError if isinstance(cause, JobHindered) else CodeError)(
                str(cause)
            ) from cause
        raise


class _Listener:
    """Passes a stage's parts to the output, and what its tasks said to the user."""

    def __init__(self, run: Run, stage: str, parts: Parts) -> None:
        self._note = run.options.progress.note
        self._stage = stage
        self._parts = parts
        self._index = 0
        self._status = ""

    def __call__(self, report: Report) -> None:
        if report.log:
            self._note(f"{self._stage} task {self._index} printed:\n{report.log}")
        if report.status not in ("", self._status):
            self._status = report.status
            self._note(f"{self._stage} task {self._index}: {report.status}")
        if report.part:
            self._parts.add(report.part)
        self._index += 1
