"""Seal's part of a worker: it serves the worker's disk, and takes its tasks."""

import asyncio
import os
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

from distributed import Worker, WorkerPlugin
from distributed.comm.addressing import get_address_host

from seal_py import __version__
from seal_py.cluster import calls
from seal_py.cluster.feed import FEED, FeedServer
from seal_py.cluster.link import Link
from seal_py.cluster.members import Member
from seal_py.core import storage
from seal_py.core.options import JobOptions
from seal_py.core.resources import granted_cores
from seal_py.core.side_data import SideData
from seal_py.store.disk import Disk
from seal_py.store.holder import Holder

# The name of the figure that each heartbeat carries.
FREE_BYTES = "seal_free_bytes"
# Of a worker's memory limit, the share for its tasks. Dask counts the mapped index there too.
LIMIT_SHARE = 0.3


class Agent(WorkerPlugin):
    """Without a `disk` it keeps work files, and nothing else, in Dask's own temporary folder."""

    name = calls.SEAL

    def __init__(self, disk: Disk | None = None, rack: str = "", task_memory: int = 0) -> None:
        self._disk = disk
        self._rack = rack
        self._task_memory = task_memory
        self.told_to_leave = False
        self.refusal: str | None = None

    def setup(self, worker: Worker) -> None:
        self._worker = worker
        disk = self._disk or Disk(Path(worker.local_directory, "seal"), lasting=False)
        self._member = Member(
            id=disk.id,
            address=worker.address,
            host=get_address_host(worker.address),
            rack=self._rack,
            pid=os.getpid(),
            threads=worker.state.nthreads,
            task_memory=self._task_memory or _task_memory(worker),
            memory_limit=worker.memory_manager.memory_limit or 0,
            folder=str(disk.folder),
            lasting=disk.lasting,
            free_bytes=disk.free_bytes(),
        )
        loop = asyncio.get_running_loop()
        link = Link(loop, worker.rpc, worker.scheduler.address, self._member, disk)
        Link.of_this_worker = link
        holder = Holder(disk, link)
        self._upkeep = loop.create_task(holder.maintain())
        worker.metrics[FREE_BYTES] = lambda _: disk.free_bytes()
        self._feeds = FeedServer(worker.executor)
        worker.handlers[FEED] = self._feeds.serve
        worker.handlers[calls.SEAL] = calls.handler(
            *(self.version, self.describe, self.leave),
            *(holder.fetch_block, holder.check_blocks, holder.read_block),
            *map(_in_a_thread, disk.methods()),
            *(_in_a_thread(storage.stamp), _in_a_thread(SideData.is_here)),
        )

    def teardown(self, worker: Worker) -> None:
        self._upkeep.cancel()
        self._feeds.close()

    async def version(self) -> str:
        return __version__

    async def describe(self) -> Member:
        return self._member

    async def leave(self, refusal: str | None = None) -> None:
        self.told_to_leave, self.refusal = True, refusal
        self._worker.loop.call_later(0.05, self._worker.close, executor_wait=False)


def _task_memory(worker: Worker) -> int:
    """Other workers may share the node, so one gets no more than its threads' part."""
    threads = worker.state.nthreads
    memory = JobOptions(cluster=None).task_memory(max(threads, granted_cores()))
    limit = worker.memory_manager.memory_limit
    return min(memory, int(limit * LIMIT_SHARE / threads)) if limit else memory


def _in_a_thread(function: Callable[..., Any]) -> calls.Method:
    @wraps(function)
    async def method(*arguments: object) -> Any:
        return await asyncio.to_thread(function, *arguments)

    return method
