"""One attempt at one split: what a mapper or reducer can do, and what it leaves behind."""

import threading
import time
import uuid
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from seal_py.core import storage
from seal_py.core.allocator import release_surplus
from seal_py.core.batch import Batch
from seal_py.core.budget import Budget
from seal_py.core.errors import SealError
from seal_py.core.locality import this_thread
from seal_py.core.shuffle import Shuffle, SortBuffer
from seal_py.core.spill import Spill
from seal_py.core.work_file import WorkFileWriter

T = TypeVar("T")
Tallies = dict[str, NDArray[np.int64]]

MAIN = "main"


class Cancelled(BaseException):
    """The run no longer wants this attempt."""


@dataclass(frozen=True)
class Outcome:
    """A finished attempt. It counts only once the run commits it."""

    value: Any
    counters: Counter[str]
    tallies: Tallies
    spills: dict[str, Spill]
    files: dict[str, int]
    """The size of each work file that it wrote."""
    cpu_seconds: float
    reads: Counter[str]


@dataclass(frozen=True)
class StagePlan:
    """What the tasks of a stage have in common."""

    function: Callable[[Any, "Task"], Any]
    shuffles: Mapping[str, Shuffle]
    folder: str
    budget: Budget

    def attempt(self, index: int, split: object, cancelled: threading.Event) -> Outcome:
        """Run one task. Attempts write under names of their own, so two never meet."""
        return Task(self, index, cancelled).perform(split)


class Task:
    """The second argument of every mapper and reducer."""

    def __init__(self, plan: StagePlan, index: int, cancelled: threading.Event) -> None:
        self.index = index
        """The split's or the range's number, from 0."""
        self.first_position = index << 32
        """The input position of its first record. Those of all tasks rise in the input's order."""
        self.budget = plan.budget
        self.cancelled = cancelled
        self._plan = plan
        self._stem = f"{plan.folder}/{index:06d}-{uuid.uuid4().hex[:12]}"
        self._created = 0
        self._files: dict[str, int] = {}
        self._counters: Counter[str] = Counter()
        self._tallies: Tallies = {}
        self._buffers = {name: SortBuffer(each, self) for name, each in plan.shuffles.items()}

    def emit(self, batch: Batch, to: str = MAIN) -> None:
        """Send records into the shuffle called `to`. Don't change the batch afterwards."""
        self.check_cancelled()
        if len(batch):
            self._buffers[to].add(batch)
        buffers = self._buffers.values()
        if sum(buffer.held_bytes for buffer in buffers) > self.budget.sort_bytes:
            max(buffers, key=lambda buffer: buffer.held_bytes).spill()

    def count(self, name: str, amount: int = 1) -> None:
        self._counters[name] += int(amount)

    def tally(self, name: str, counts: NDArray[np.int64]) -> None:
        """Add to an array of counters. Where shapes differ, the sum takes the larger."""
        add_tallies(self._tallies, {name: counts})

    @contextmanager
    def create(self, suffix: str = "", stripe: int | None = None) -> Iterator[WorkFileWriter]:
        """Write a work file. Return its `file` for a later stage or an output to use.

        On a cluster it goes to this worker's disk, unless it has a `stripe`: those are dealt
        round the workers, and equal ones land together.
        """
        self.check_cancelled()  # Or it could bring back a work folder that has been removed.
        url = storage.place(f"{self._stem}-{self._created}{suffix}", stripe)
        self._created += 1
        self._files[url] = 0
        with storage.naming(url), storage.open_write(url) as stream:
            writer = WorkFileWriter(url, stream)
            yield writer
        self._files[url] = writer.file.size

    def discard(self, url: str) -> None:
        """Remove a work file that this task wrote for itself."""
        storage.remove(url)
        del self._files[url]

    def check_cancelled(self) -> None:
        """Call this every second or so in a long task that emits nothing."""
        if self.cancelled.is_set():
            raise Cancelled

    def until_cancelled(self, items: Iterable[T]) -> Iterator[T]:
        for item in items:
            self.check_cancelled()
            yield item

    def perform(self, split: object) -> Outcome:
        started = time.thread_time()
        reads = this_thread.reads = Counter()
        try:
            value = self._plan.function(split, self)
            spills = {name: each.finish() for name, each in self._buffers.items() if each.is_used}
        except BaseException:
            for url in self._files:
                with suppress(OSError, SealError):
                    storage.remove(url)
            raise
        finally:
            self._buffers.clear()  # They point back at the task, and may hold much memory.
            release_surplus()
        seconds = time.thread_time() - started
        return Outcome(value, self._counters, self._tallies, spills, self._files, seconds, reads)


def add_tallies(totals: Tallies, more: Tallies) -> None:
    for name, counts in more.items():
        total = totals.get(name, np.zeros((0,) * counts.ndim, np.int64))
        shape = tuple(map(max, total.shape, counts.shape))
        if shape != total.shape:
            smaller, total = total, np.zeros(shape, np.int64)
            total[tuple(map(slice, smaller.shape))] = smaller
        total[tuple(map(slice, counts.shape))] += counts
        totals[name] = total
