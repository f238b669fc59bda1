"""Seal's part of the scheduler: it admits workers, holds those with spills, and keeps the store."""

import asyncio
import logging
import pickle
import time
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from distributed import Scheduler, SchedulerPlugin, Status
from distributed.scheduler import WorkerState

from seal_py import __version__
from seal_py.cluster.agent import HAS_WORK_FILES, IDLE_SECONDS, Agent
from seal_py.core.errors import SealError
from seal_py.store import calls
from seal_py.store.catalogue import Catalogue
from seal_py.store.members import PATIENCE, Member, View
from seal_py.store.namespace import Change
from seal_py.store.roll import Roll

logger = logging.getLogger(__name__)

# The name of each job's Dask client, which its id holds.
CLIENT_NAME = "seal-job"


class Load(NamedTuple):
    """A worker, as Dask last heard of it."""

    address: str
    host: str
    free_threads: int
    idle_seconds: float
    """Seconds since one of its tasks was last seen to use the CPU."""
    tasks: dict[Any, float]
    """The most seconds that each may have run, by its key."""
    is_paused: bool
    """Whether Dask gives it no task, for want of memory."""
    is_executing: bool


class SealSchedulerPlugin(SchedulerPlugin):
    """`folder` is the scheduler's own, in a cluster that Seal started to last."""

    name = calls.SEAL
    idempotent = True

    def __init__(
        self, folder: Path | None = None, patience: float = PATIENCE, on_one_machine: bool = False
    ) -> None:
        self.folder = folder
        self.patience = patience
        self.on_one_machine = on_one_machine
        self.promised_slots = 0
        self.failure: str | None = None
        self._refusals: dict[str, str] = {}

    async def start(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler
        self._roll = Roll(scheduler, self.patience)
        self._catalogue = Catalogue(self._roll, self.folder)
        scheduler.handlers[calls.SEAL] = calls.handler(
            *(self.version, self.join, self.view, self.loads, self.stop),
            *self._catalogue.methods(),
        )
        self._roll.in_background(self._catalogue.maintain())
        for address in scheduler.workers:
            self.add_worker(scheduler, address)

    async def close(self) -> None:
        for task in self._roll.background:
            task.cancel()

    def add_worker(self, scheduler: Scheduler, worker: str) -> None:
        if worker not in self._roll.joined:
            self._roll.in_background(self._send_agent(worker))

    def remove_worker(self, scheduler: Scheduler, worker: str, **_: Any) -> None:
        self._roll.remove(worker)
        self._refusals.pop(worker, None)

    def valid_workers_downscaling(
        self, scheduler: Scheduler, workers: list[WorkerState]
    ) -> list[WorkerState]:
        """While a job runs, those with spills stay, and one more for what the client may write."""
        if any(CLIENT_NAME in client for client in scheduler.clients):
            return [each for each in workers if not each.metrics.get(HAS_WORK_FILES)][1:]
        return workers

    async def version(self) -> str:
        return __version__

    async def join(self, version: str, member: Member, log: list[Change], held: list[str]) -> None:
        if version != __version__:
            raise SealError(f"it has Seal {version}, and the cluster has {__version__}.")
        deadline = time.monotonic() + self.patience + 1
        while twin := self._roll.members().get(member.id):  # Its earlier life will fall silent.
            if time.monotonic() > deadline:
                raise SealError(f"its data folder is, or is a copy of, that of {twin}.")
            await asyncio.sleep(0.1)
        if member.lasting:
            self._catalogue.join(member.id, log, held)
        self._roll.add(replace(member, address=self._scheduler.coerce_address(member.address)))
        logger.info("Worker %s joined", member)

    async def view(self) -> View:
        members, refusals = self._roll.members(), list(self._refusals.values())
        return View(members, refusals, self.on_one_machine, self.promised_slots, self.failure)

    async def loads(self) -> list[Load]:
        """Each worker's load; none while every thread is at work, as no task could get a copy."""
        workers = [w for at, w in self._scheduler.workers.items() if at in self._roll.joined]
        now = time.time()
        if all(len(w.processing) >= w.nthreads and w.status != Status.paused for w in workers):
            return []
        return [
            Load(
                each.address,
                each.host,
                each.nthreads - len(each.processing),
                each.metrics.get(IDLE_SECONDS, 0) + now - each.last_seen,
                {t.key: each.executing.get(t, 0) + now - each.last_seen for t in each.processing},
                each.status == Status.paused,
                bool(each.executing),
            )
            for each in workers
        ]

    async def stop(self) -> None:
        if self.folder is None:
            raise SealError(
                "`seal cluster start` did not start this cluster, so Seal leaves it be."
            )
        farewells = (self._roll.call(each, "leave") for each in self._roll.members().values())
        await asyncio.gather(*farewells, return_exceptions=True)
        self._scheduler.loop.call_later(0.1, self._scheduler.close)

    async def _send_agent(self, address: str) -> None:
        """Give one worker its agent. A plugin for all would stop those that lack Seal."""
        message = {"op": "plugin-add", "plugin": pickle.dumps(Agent()), "name": calls.SEAL}
        try:
            answer = await calls.send(self._scheduler.rpc, address, **message)
        except calls.Unreachable as error:
            answer = {"exception_text": error}
        if (reason := answer.get("exception_text")) and address in self._scheduler.workers:
            self._refusals[address] = f"The worker at {address} can't work for Seal: {reason}"
