"""Seal's part of the scheduler: it admits workers, and keeps the store's catalogue."""

import asyncio
import logging
import pickle
import time
from collections.abc import Coroutine
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from distributed import Scheduler, SchedulerPlugin
from distributed.scheduler import WorkerState

from seal_py import __version__
from seal_py.cluster import calls
from seal_py.cluster.agent import FREE_BYTES, Agent
from seal_py.cluster.members import PATIENCE, Member, View
from seal_py.core.errors import SealError
from seal_py.store.catalogue import Catalogue

T = TypeVar("T")

logger = logging.getLogger(__name__)

# Seconds for which the list of members is reused: the store asks for it at every block.
MEMBERS_SECONDS = 0.1
# Seconds after a client's last look at the workers for which its job counts as running.
IN_USE_SECONDS = 60


class Keeper(SchedulerPlugin):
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
        self._tasks: set[asyncio.Task[Any]] = set()

    async def start(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler
        self._joined: dict[str, Member] = {}
        self._members: dict[str, Member] = {}
        self._members_until = 0.0
        self._in_use_until = 0.0
        self._refusals: dict[str, str] = {}
        self._catalogue = Catalogue(self, self.folder, self.patience)
        scheduler.handlers[calls.SEAL] = calls.handler(
            self.version, self.view, self.stop, *self._catalogue.methods()
        )
        self.in_background(self._catalogue.maintain())
        for address in scheduler.workers:
            self.add_worker(scheduler, address)

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()

    def add_worker(self, scheduler: Scheduler, worker: str) -> None:
        self.in_background(self._admit(worker))

    def remove_worker(self, scheduler: Scheduler, worker: str, **_: Any) -> None:
        self._joined.pop(worker, None)
        self._members_until = 0.0
        self._refusals.pop(worker, None)

    def valid_workers_downscaling(
        self, scheduler: Scheduler, workers: list[WorkerState]
    ) -> list[WorkerState]:
        """An adaptive cluster must not shrink under a job, whose tasks and spills it can't see."""
        return [] if time.monotonic() < self._in_use_until else workers

    async def version(self) -> str:
        return __version__

    async def view(self) -> View:
        self._in_use_until = time.monotonic() + IN_USE_SECONDS
        self._scheduler.idle_since = None  # Or a centre's idle timeout would end it under a job.
        refusals = list(self._refusals.values())
        return View(
            self.members(), refusals, self.on_one_machine, self.promised_slots, self.failure
        )

    async def stop(self) -> None:
        if self.folder is None:
            raise SealError(
                "`seal cluster start` did not start this cluster, so Seal leaves it be."
            )
        farewells = (self.call(member, "leave") for member in self.members().values())
        await asyncio.gather(*farewells, return_exceptions=True)
        self._scheduler.loop.call_later(0.1, self._scheduler.close)

    def members(self) -> dict[str, Member]:
        """The workers that Dask has heard from lately."""
        if time.monotonic() > self._members_until:
            self._members_until = time.monotonic() + MEMBERS_SECONDS
            self._members = {
                member.id: replace(member, free_bytes=self._free_bytes(member))
                for address, member in self._joined.items()
                if self._is_heard(address)
            }
        return self._members

    async def call(
        self, member: Member, method: str, *arguments: object, seconds: float = calls.CALL_SECONDS
    ) -> Any:
        async def alive() -> bool:
            return self._is_heard(member.address)

        return await calls.call_while(
            alive, self._scheduler.rpc, member.address, method, *arguments, seconds=seconds
        )

    def in_background(self, coroutine: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        task = asyncio.create_task(coroutine)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    def _is_heard(self, address: str) -> bool:
        worker = self._scheduler.workers.get(address)
        return worker is not None and time.time() - worker.last_seen < self.patience

    def _free_bytes(self, member: Member) -> int:
        metrics = self._scheduler.workers[member.address].metrics
        return int(metrics.get(FREE_BYTES, member.free_bytes))

    async def _admit(self, address: str) -> None:
        while address in self._scheduler.workers:
            try:
                await self._join(await self._meet(address))
                self._refusals.pop(address, None)
                return
            except Exception as error:
                logger.warning("The worker at %s is refused: %s", address, error)
                self._refusals[address] = f"The worker at {address} is refused: {error}"
                if not isinstance(error, calls.Unreachable):
                    return
            await asyncio.sleep(self.patience / 4)

    async def _meet(self, address: str) -> Member:
        pool = self._scheduler.rpc
        # Sent to each worker, not registered for all: a worker without Seal would then not start.
        if calls.SEAL not in self._scheduler.workers[address].extra:
            plugin = pickle.dumps(Agent())
            answer = await calls.send(
                pool, address, op="plugin-add", plugin=plugin, name=calls.SEAL
            )
            if answer["status"] != "OK":
                raise SealError(f"it can't load Seal ({answer['exception_text']}).")
        version = await calls.call(pool, address, "version")
        if version != __version__:
            raise SealError(f"it has Seal {version}, and the cluster has {__version__}.")
        member: Member = await calls.call(pool, address, "describe")
        return replace(member, address=address)

    async def _join(self, member: Member) -> None:
        twin = self.members().get(member.id)
        if twin:
            # It may be this worker's own earlier life, which will fall silent.
            raise calls.Unreachable(f"its data folder is, or is a copy of, that of {twin}.")
        if member.lasting:
            try:
                await self._catalogue.join(member)
            except SealError as error:
                await self.call(member, "leave", str(error))
                raise
        self._joined = {at: each for at, each in self._joined.items() if each.id != member.id}
        self._joined[member.address] = member
        self._members_until = 0.0
        logger.info("Worker %s joined", member)
