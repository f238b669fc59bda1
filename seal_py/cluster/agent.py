"""Seal's part of a worker: it serves the worker's disk, and tells tasks that they are cancelled."""

import asyncio
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from pathlib import Path
from typing import Any

from distributed import Worker, WorkerPlugin
from distributed.comm.addressing import get_address_host

from seal_py import __version__
from seal_py.core import storage
from seal_py.core.options import JobOptions
from seal_py.core.resources import granted_cores
from seal_py.core.side_data import SideData, release_side_data
from seal_py.store import calls
from seal_py.store.disk import Disk
from seal_py.store.holder import Holder
from seal_py.store.link import Link
from seal_py.store.members import Member
from seal_py.store.roll import FREE_BYTES

# The names of figures that each heartbeat carries.
HAS_WORK_FILES, IDLE_SECONDS = "seal_has_work_files", "seal_idle_seconds"
# CPU seconds between two heartbeats that show a task to be active.
ACTIVE_SECONDS = 0.005
# Of a worker's memory limit, the share for its tasks. Dask counts the mapped index there too.
LIMIT_SHARE = 0.3


class Agent(WorkerPlugin):
    """The worker plugin. Without a `disk` it keeps only work files, in Dask's temporary folder."""

    name = calls.SEAL

    def __init__(self, disk: Disk | None = None, rack: str = "", task_memory: int = 0) -> None:
        self.disk = disk
        self.rack = rack
        self.task_memory = task_memory
        self.link: Link | None = None
        """Set once the cluster has admitted the worker."""
        self.has_asked = self.told_to_leave = False
        self._upkeep: asyncio.Task[None] | None = None
        self._cancels: dict[Any, threading.Event] = {}
        self._clocks: set[int] = set()
        self._cpu_seconds: dict[int, float] = {}
        """CPU seconds at the last heartbeat, by the clock of each task's thread."""
        self._active_at = 0.0

    async def setup(self, worker: Worker) -> None:
        disk = self.disk or Disk(Path(worker.local_directory, "seal"), lasting=False)
        address = worker.contact_address or worker.address
        member = Member(
            id=disk.id,
            address=address,
            host=get_address_host(address),
            rack=self.rack,
            pid=os.getpid(),
            threads=worker.state.nthreads,
            task_memory=self.task_memory or _task_memory(worker),
            memory_limit=worker.memory_manager.memory_limit or 0,
            folder=str(disk.folder),
            lasting=disk.lasting,
            free_bytes=disk.free_bytes(),
        )
        link = Link(asyncio.get_running_loop(), worker.rpc, worker.scheduler.address, member, disk)
        holder = Holder(disk, link)
        worker.handlers[calls.SEAL] = calls.handler(
            *(self.leave, self.is_running),
            *(holder.fetch_block, holder.check_blocks, holder.read_block),
            *map(_in_a_thread, disk.methods()),
            *(_in_a_thread(storage.stamp), _in_a_thread(SideData.is_here)),
            _in_a_thread(release_side_data),
        )
        try:
            await link.asking("join", __version__, member, disk.log.read_log(), disk.list_blocks())
            self.link = link
        finally:
            self.has_asked = True
        worker.metrics[FREE_BYTES] = lambda _: disk.free_bytes()
        worker.metrics[HAS_WORK_FILES] = lambda _: disk.has_work_files()
        worker.metrics[IDLE_SECONDS] = lambda _: self._idle_seconds()
        self._upkeep = asyncio.create_task(holder.maintain())

    def teardown(self, worker: Worker) -> None:
        if self._upkeep:
            self._upkeep.cancel()
        for cancel in list(self._cancels.values()):
            cancel.set()

    def transition(self, key: Any, start: str, finish: str, **_: Any) -> None:
        """Dask lets a cancelled task run on, and only drops its result."""
        if finish == "executing":
            self._cancels[key] = threading.Event()
        elif finish == "released" and key in self._cancels:
            self._cancels[key].set()
        elif finish in ("memory", "error", "rescheduled"):
            self._cancels.pop(key, None)

    @contextmanager
    def watching(self, key: Any) -> Iterator[threading.Event]:
        """Watch this thread's CPU time. Gives an event that is set if the task is cancelled."""
        clock = time.pthread_getcpuclockid(threading.get_ident())
        self._clocks.add(clock)
        try:
            yield self._cancels.setdefault(key, threading.Event())
        finally:
            self._clocks.remove(clock)

    async def is_running(self, job: str) -> bool:
        return any(job in str(key) for key in list(self._cancels))

    async def leave(self) -> None:
        self.told_to_leave = True

    def _idle_seconds(self) -> float:
        before = self._cpu_seconds
        now = self._cpu_seconds = {each: time.clock_gettime(each) for each in list(self._clocks)}
        if not now or any(now[each] - before.get(each, -1) > ACTIVE_SECONDS for each in now):
            self._active_at = time.monotonic()
        return time.monotonic() - self._active_at


def _task_memory(worker: Worker) -> int:
    """Bytes for a task. Other workers may share the node, so each takes only its threads' part."""
    threads = worker.state.nthreads
    memory = JobOptions(cluster=None).task_memory(max(threads, granted_cores()))
    limit = worker.memory_manager.memory_limit
    return min(memory, int(limit * LIMIT_SHARE / threads)) if limit else memory


def _in_a_thread(function: Callable[..., Any]) -> calls.Method:
    @wraps(function)
    async def method(*arguments: object) -> Any:
        return await asyncio.to_thread(function, *arguments)

    return method
