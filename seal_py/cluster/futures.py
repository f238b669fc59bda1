"""One stage as futures. Dask places, steals and retries them, and runs a lost worker's again.

This adds a last try on another worker, and copies of the tasks that straggle or stall.
"""

import math
import pickle
import queue
import statistics
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Generic, TypeVar

from distributed import KilledWorker

from seal_py.cluster.attempt import Failed, Unfit
from seal_py.cluster.nearness import Nearness
from seal_py.cluster.scheduler_plugin import Load
from seal_py.cluster.session import Session
from seal_py.core import storage
from seal_py.core.cache import CacheError
from seal_py.core.errors import SealError, is_full
from seal_py.core.executors.base import MAX_ATTEMPTS, Work, final_error, is_worth_retrying

T = TypeVar("T")

# Seconds between looks at the cluster.
TICK_SECONDS = 0.5
# Tasks that Dask has at once: this many a thread, and no fewer. An adaptive cluster grows by them.
BACKLOG_PER_SLOT, LEAST_BACKLOG = 4, 256
# A task gets a second copy once it has run this many times the usual, and this many seconds.
STRAGGLER_FACTOR, STRAGGLER_SECONDS = 3, 3.0
# It gets another, even as the first of its stage, once no copy has been active for these seconds.
STALL_SECONDS = 20.0
# Seconds for which every worker may be paused, and running nothing that could free its memory.
PAUSE_SECONDS = 60.0
# Tasks at once that read the client's own pipes, which one program may be filling in turn.
CLIENT_SLOTS = 16


@dataclass(eq=False)
class _Task(Generic[T]):
    turn: int
    work: Work[T]
    attempts: dict[Future[tuple[T, float]], Any] = field(default_factory=dict)
    """The Dask key of each running attempt."""
    failed_on: str | None = None


class StageFutures(Generic[T]):
    def __init__(self, session: Session, pack: Callable[[Work[T]], bytes]) -> None:
        self._session = session
        self._pack = pack
        self._nearness = Nearness()
        self._is_stream = cache(storage.is_stream)
        self._running: dict[Future[tuple[T, float]], _Task[T]] = {}
        self._in_client: set[_Task[T]] = set()
        self._ended: queue.SimpleQueue[Future[tuple[T, float]]] = queue.SimpleQueue()
        self._unfit: dict[str, BaseException] = {}
        self._failures: dict[int, BaseException] = {}
        self._durations: deque[float] = deque(maxlen=200)
        self._unpaused_at = time.monotonic()

    def results(self, work: Iterable[Work[T]]) -> Generator[tuple[int, T], None, None]:
        undrawn, looked = enumerate(work), time.monotonic()
        try:
            while self._draw(undrawn):
                with suppress(queue.Empty):
                    if (future := self._ended.get(timeout=TICK_SECONDS)) in self._running:
                        yield from self._collect(future)
                if time.monotonic() - looked > TICK_SECONDS and self._running:
                    self._look()
                    looked = time.monotonic()
        finally:
            for future in self._running:
                future.cancel()
        if self._failures:
            # A fault in the input also breaks the splits after it; the first one names the cause.
            raise self._failures[min(self._failures)]

    def _draw(self, undrawn: "enumerate[Work[T]]") -> bool:
        """Fill the backlog. Returns whether anything is running."""
        backlog = max(BACKLOG_PER_SLOT * self._session.slots(), LEAST_BACKLOG)
        while len(self._running) < backlog and len(self._in_client) < CLIENT_SLOTS:
            try:
                drawn = None if self._failures else next(undrawn, None)
            except Exception as error:
                drawn, self._failures[1 << 62] = None, error
            if drawn is None:
                break
            task = _Task(*drawn)
            if any(self._is_stream(extent.url) for extent in task.work.extents):
                self._in_client.add(task)
                self._follow(task, None, self._session.start_here(task.work))
            else:
                self._submit(task)
        return bool(self._running)

    def _submit(self, task: _Task[T], on: str | None = None) -> None:
        """Start an attempt. Its workers are only a wish, so it never waits for one that is gone."""
        view = self._session.link.view()
        everyone = {each.address for each in view.members.values()}
        fit = everyone - self._unfit.keys()
        fit = fit - {task.failed_on} or fit
        wanted = {on} if on else self._nearness.workers(task.work.extents, view.members) & fit
        wanted = wanted or fit
        key = self._session.new_key(task.work)
        future: Future[tuple[T, float]] = self._session.submit(
            self._pack(task.work),
            key,
            workers=None if wanted == everyone and not view.refusals else sorted(wanted) or None,
            retries=0 if task.failed_on else MAX_ATTEMPTS - 2,
            priority=int(bool(on or task.failed_on)),
        )
        self._follow(task, key, future)

    def _follow(self, task: _Task[T], key: Any, future: Future[tuple[T, float]]) -> None:
        task.attempts[future] = key
        self._running[future] = task
        future.add_done_callback(self._ended.put)

    def _collect(self, future: Future[tuple[T, float]]) -> Iterable[tuple[int, T]]:
        task = self._running.pop(future)
        del task.attempts[future]
        if error := future.exception():
            self._failed(task, error)
            return []
        self._drop(task)
        value, seconds = future.result()
        self._durations.append(seconds)
        return [(task.work.index, value)]

    def _failed(self, task: _Task[T], error: BaseException) -> None:
        label = task.work.label
        if task in self._in_client:  # What it took from its pipe can't be read again.
            return self._fail(task, final_error(label, error, attempts=1))
        if isinstance(error, KilledWorker):
            reason = (
                f"{label} was running on {error.allowed_failures + 1} workers when they died or "
                "hung. It may be the cause, perhaps by running out of memory; see their logs."
            )
            return self._fail(task, SealError(reason))
        if isinstance(error, Failed):
            address, error = error.address, pickle.loads(error.error)
            if isinstance(error, Unfit | CacheError) or is_full(error):
                self._unfit[address] = final_error(label, error)
                self._check_fitness()
            elif is_worth_retrying(error) and not task.failed_on:
                task.failed_on = address
            else:
                return self._fail(task, final_error(label, error))
        elif not isinstance(error, ImportError):  # That is a worker without Seal.
            raise self._session.link.lost() from error
        if not task.attempts:
            self._submit(task)

    def _fail(self, task: _Task[T], error: BaseException) -> None:
        """Give the task up. Those before it run on, as one may fail with a better reason."""
        self._failures[task.turn] = error
        for each in {each for each in self._running.values() if each.turn >= task.turn}:
            self._drop(each)

    def _drop(self, task: _Task[T]) -> None:
        self._in_client.discard(task)
        for future in task.attempts:
            del self._running[future]
            future.cancel()

    def _check_fitness(self) -> None:
        addresses = [each.address for each in self._session.members().values()]
        if all(address in self._unfit for address in addresses):
            raise self._unfit[addresses[0]]

    def _check_pauses(self, loads: list[Load]) -> None:
        advice = (
            "Dask counts the shared index against each worker's memory limit. "
            "Start the workers with --memory-limit 0, or with a higher one."
        )
        if any(load.is_paused for load in loads):
            self._session.tell(f"Dask has paused a worker that is short of memory. {advice}")
        usable = [load for load in loads if load.address not in self._unfit]
        if not usable or any(load.is_executing or not load.is_paused for load in usable):
            self._unpaused_at = time.monotonic()
        elif time.monotonic() - self._unpaused_at > PAUSE_SECONDS:
            raise SealError(
                f"Dask has kept every worker paused for {PAUSE_SECONDS:.0f} seconds. {advice} "
                "Then run the same command to carry on."
            )

    def _look(self) -> None:
        self._check_fitness()
        loads: list[Load] = self._session.link.ask("loads")
        self._check_pauses(loads)
        places = {key: load for load in loads for key in load.tasks}
        working = (
            load for load in loads if load.idle_seconds < STALL_SECONDS and not load.is_paused
        )
        free = [load for load in working for _ in range(load.free_threads)]
        usual = statistics.median(self._durations or [math.inf])
        late = max(STRAGGLER_FACTOR * usual, STRAGGLER_SECONDS)
        for task in dict.fromkeys(self._running.values()):
            keys = list(task.attempts.values())
            if len(keys) == MAX_ATTEMPTS or not all(key in places for key in keys):
                continue
            tried = [places[key] for key in keys]
            straggles = len(keys) == 1 and tried[0].tasks[keys[0]] > late
            if straggles or all(w.idle_seconds > STALL_SECONDS or w.is_paused for w in tried):
                shunned = {task.failed_on, *self._unfit, *(load.address for load in tried)}
                if others := [load for load in free if load.address not in shunned]:
                    # On another node if it can be: a mount hangs for all the workers there.
                    hosts = {load.host for load in tried}
                    free.remove(chosen := min(others, key=lambda load: load.host in hosts))
                    self._submit(task, chosen.address)
