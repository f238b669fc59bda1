"""One stage on a cluster: which worker gets which task, and what happens when one goes wrong.

A task is handed over only as a worker has room, so a worker that joins gets the next one.
"""

import math
import queue
import statistics
import time
from collections import Counter, deque
from collections.abc import Generator, Iterable, Mapping, Set
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Generic, Protocol, TypeVar

from seal_py.cluster.attempt import Unfit
from seal_py.cluster.members import Member
from seal_py.core.errors import SealError
from seal_py.core.executors.base import MAX_ATTEMPTS, Work, final_error, is_full, is_worth_retrying

T = TypeVar("T")

# Seconds between looks at the cluster while no task ends.
TICK_SECONDS = 0.25
# Seconds that a task waits for a worker near its data, before any idle one may have it.
LOCAL_WAIT_SECONDS = 5.0
# Tasks that are looked through for one near an idle worker: this many a slot, and no fewer.
LOOKAHEAD_PER_SLOT, LEAST_LOOKAHEAD = 4, 256
# A task gets a second copy once it has run this many times the usual, and this many seconds.
STRAGGLER_FACTOR, STRAGGLER_SECONDS = 3, 3.0
# It gets another, even as the first of its stage, once no copy has been active for these seconds.
STALL_SECONDS = 20.0
# A task that was on this many workers when they were lost is taken for the cause.
MAX_LOST_WORKERS = 4
# Tasks at once that read the client's own pipes, which one program may be filling in turn.
CLIENT_SLOTS = 16


class Progressing(Future[T]):
    """An attempt's result, and when it was last seen active. Cancelling it cancels the attempt."""

    def __init__(self) -> None:
        super().__init__()
        self.started = self.active_at = time.monotonic()


class Workers(Protocol):
    def members(self) -> Mapping[str, Member]:
        """Waits until there is one."""

    def nearest(self, work: Work[T]) -> Mapping[str, int]:
        """The workers nearest to the work's data, each with its distance. Empty if none is near."""

    def in_client(self, work: Work[T]) -> bool:
        """Whether it reads a pipe, which only this process can."""

    def start(self, work: Work[T], member: Member | None) -> Progressing[T]:
        """Without a member, in the client."""


@dataclass(eq=False)
class _Task(Generic[T]):
    turn: int
    work: Work[T]
    in_client: bool
    since: float = field(default_factory=time.monotonic)
    choices: tuple[Set[str], ...] = ()
    """The workers that it may have: the nearest, then the near, then all. Empty until needed."""
    attempts: dict[Progressing[T], Member | None] = field(default_factory=dict)
    failed_on: list[str] = field(default_factory=list)
    lost_workers: int = 0


class Dispatcher(Generic[T]):
    def __init__(self, workers: Workers, work: Iterable[Work[T]]) -> None:
        self._workers = workers
        self._undrawn = enumerate(work)
        self._drawn = 0
        self._waiting: list[_Task[T]] = []
        self._running: dict[Progressing[T], _Task[T]] = {}
        self._ended: queue.SimpleQueue[Progressing[T]] = queue.SimpleQueue()
        self._load: Counter[str | None] = Counter()
        self._present: Mapping[str, Member] = {}
        self._members: Mapping[str, Member] = {}
        """Those of the present that are fit."""
        self._unfit: dict[str, BaseException] = {}
        self._failures: dict[int, BaseException] = {}
        self._durations: deque[float] = deque(maxlen=200)
        self._speculated = time.monotonic()

    def results(self) -> Generator[tuple[int, T], None, None]:
        try:
            finished: list[tuple[int, T]] = []
            while self._draw(1) or self._running or finished:
                if self._waiting or self._running:
                    self._follow_members()
                    self._assign()
                    self._speculate()
                yield from finished  # The workers are busy again while these are committed.
                finished = self._collect() if self._waiting or self._running else []
        finally:
            for future in self._running:
                future.cancel()
        if self._failures:
            # A fault in the input also breaks the splits after it; the first one names the cause.
            raise self._failures[min(self._failures)]

    def _draw(self, count: int) -> bool:
        """Whether `count` tasks are waiting, after drawing up to that."""
        while len(self._waiting) < count and not self._failures:
            try:
                turn, work = next(self._undrawn)
            except StopIteration:
                break
            except Exception as error:
                self._fail(self._drawn, error)
            else:
                self._drawn += 1
                self._waiting.append(_Task(turn, work, self._workers.in_client(work)))
        return len(self._waiting) >= count

    def _follow_members(self) -> None:
        present = self._workers.members()
        if present is self._present:
            return
        self._present = present
        for future, task in list(self._running.items()):
            was = task.attempts.get(future)
            if was and (was.id not in present or present[was.id].address != was.address):
                self._forget(future)
                task.lost_workers += 1
                self._try_again(task)
        fit = {name: each for name, each in present.items() if name not in self._unfit}
        if not fit:
            raise self._unfit[next(iter(present))]
        if fit.keys() != self._members.keys():
            for task in self._waiting:
                task.choices = ()
        self._members = fit

    def _assign(self) -> None:
        slots = sum(member.threads for member in self._members.values())
        lookahead = max(LOOKAHEAD_PER_SLOT * slots, LEAST_LOOKAHEAD)
        # Idle threads take what is near them, then what has waited long. Then, while there is
        # plenty, each worker gets one to spare, which it starts the moment a thread is free.
        long_ago = time.monotonic() - LOCAL_WAIT_SECONDS
        for spare, overdue in ((0, -math.inf), (0, long_ago), (1, -math.inf)):
            free = {name for name in self._members if self._room(name) + spare > 0}
            position = 0
            while free and position < lookahead and self._draw(position + 1 + spare * slots):
                task = self._waiting[position]
                if task.in_client:
                    if self._load[None] == CLIENT_SLOTS:
                        return
                    self._start(self._waiting.pop(position), None)
                elif name := self._choose(task, free, anywhere=task.since < overdue):
                    self._start(self._waiting.pop(position), self._members[name])
                    if self._room(name) + spare <= 0:
                        free.remove(name)
                else:
                    position += 1

    def _choose(self, task: _Task[T], free: set[str], anywhere: bool) -> str | None:
        task.choices = task.choices or self._choices(task)
        for choices in task.choices if anywhere else task.choices[:1]:
            if not free.isdisjoint(choices):
                return max(free.intersection(choices), key=self._room)
        return None

    def _choices(self, task: _Task[T]) -> tuple[Set[str], ...]:
        fresh = self._members.keys() - task.failed_on or set(self._members)
        near = {
            name: far for name, far in self._workers.nearest(task.work).items() if name in fresh
        }
        closest = min(near.values(), default=0)
        return {name for name in near if near[name] == closest} or fresh, set(near), fresh

    def _speculate(self) -> None:
        now = time.monotonic()
        if now - self._speculated < TICK_SECONDS or self._failures:
            return
        self._speculated = now
        idle = [each for each in self._members.values() if self._room(each.id) > 0]
        usual = statistics.median(self._durations or [math.inf])
        late = now - max(STRAGGLER_FACTOR * usual, STRAGGLER_SECONDS)
        for task in dict.fromkeys(self._running.values()) if idle else ():
            first, *copies = task.attempts
            straggles = not copies and first.started < late
            stalls = all(each.active_at < now - STALL_SECONDS for each in task.attempts)
            if (straggles or stalls) and not task.in_client and len(task.attempts) < MAX_ATTEMPTS:
                self._copy(task, idle)

    def _copy(self, task: _Task[T], idle: list[Member]) -> None:
        """On another node if it can be, as a mount that hangs does so for all the workers there."""
        tried = list(filter(None, task.attempts.values()))
        shunned, hosts = {*task.failed_on, *(m.id for m in tried)}, {m.host for m in tried}
        others = [each for each in idle if each.id not in shunned and self._room(each.id) > 0]
        if others:
            self._start(task, min(others, key=lambda each: each.host in hosts))

    def _collect(self) -> list[tuple[int, T]]:
        try:
            ended = [self._ended.get(timeout=TICK_SECONDS)]
        except queue.Empty:
            return []
        ended += (self._ended.get() for _ in range(self._ended.qsize()))
        finished = []
        for future in ended:
            if future not in self._running:
                continue
            task = self._running[future]
            member = self._forget(future)
            if error := future.exception():
                self._failed(task, member, error)
            else:
                self._durations.append(time.monotonic() - future.started)
                for twin in list(task.attempts):
                    self._forget(twin)
                finished.append((task.work.index, future.result()))
        return finished

    def _failed(self, task: _Task[T], member: Member | None, error: BaseException) -> None:
        if member is None:  # What it took from its pipe can't be read again.
            self._fail(task.turn, final_error(task.work.label, error, attempts=1))
        elif isinstance(error, Unfit) or is_full(error):
            self._unfit[member.id] = final_error(task.work.label, error)
            self._present = {}
            self._try_again(task)
        elif is_worth_retrying(error) and len(task.failed_on) + 1 < MAX_ATTEMPTS:
            task.failed_on.append(member.id)
            self._try_again(task)
        else:
            self._fail(task.turn, final_error(task.work.label, error))

    def _try_again(self, task: _Task[T]) -> None:
        if task.lost_workers >= MAX_LOST_WORKERS:
            failure = SealError(
                f"{task.work.label} was running on {task.lost_workers} workers when they died or "
                "hung. It may be the cause, perhaps by running out of memory; see their logs."
            )
            self._fail(task.turn, failure)
        elif not task.attempts and task.turn < min(self._failures, default=self._drawn):
            task.choices, task.since = (), time.monotonic()
            self._waiting.insert(0, task)

    def _fail(self, turn: int, error: BaseException) -> None:
        """The tasks before it run on, since one of them may fail with a better reason."""
        self._failures[turn] = error
        self._waiting = [task for task in self._waiting if task.turn < turn]
        for future, task in list(self._running.items()):
            if task.turn >= turn:
                self._forget(future)

    def _start(self, task: _Task[T], member: Member | None) -> None:
        future = self._workers.start(task.work, member)
        self._running[future] = task
        task.attempts[future] = member
        self._load[member.id if member else None] += 1
        future.add_done_callback(lambda _: self._ended.put(future))

    def _forget(self, future: Progressing[T]) -> Member | None:
        """Returns the worker that had it."""
        future.cancel()
        member = self._running.pop(future).attempts.pop(future)
        self._load[member.id if member else None] -= 1
        return member

    def _room(self, name: str) -> int:
        return self._members[name].threads - self._load[name]
