"""Which disk is at which of the scheduler's workers. Dask's heartbeats say who is alive."""

import asyncio
import time
from collections.abc import Coroutine
from dataclasses import replace
from typing import Any, TypeVar

from distributed import Scheduler

from seal_py.store import calls
from seal_py.store.members import Member

T = TypeVar("T")

# The name of the figure that each heartbeat carries.
FREE_BYTES = "seal_free_bytes"
# Seconds for which the list of members is reused: the store asks for it at every block.
MEMBERS_SECONDS = 0.1


class Roll:
    def __init__(self, scheduler: Scheduler, patience: float) -> None:
        self.patience = patience
        self.joined: dict[str, tuple[Member, float]] = {}
        self.background: set[asyncio.Task[Any]] = set()
        self._scheduler = scheduler
        self._members: dict[str, Member] = {}
        self._members_until = 0.0

    def add(self, member: Member) -> None:
        self.joined[member.address] = member, time.time()
        self._members_until = 0.0

    def remove(self, address: str) -> None:
        self.joined.pop(address, None)
        self._members_until = 0.0

    def members(self) -> dict[str, Member]:
        """The workers that Dask has heard from lately, by their ids."""
        if time.monotonic() > self._members_until:
            self._members_until = time.monotonic() + MEMBERS_SECONDS
            heard = (member for member, _ in self.joined.values() if self._is_heard(member))
            self._members = {member.id: self._refreshed(member) for member in heard}
        return self._members

    async def call(
        self, member: Member, method: str, *arguments: object, seconds: float = calls.CALL_SECONDS
    ) -> Any:
        async def alive() -> bool:
            return self._is_heard(member)

        pool = self._scheduler.rpc
        return await calls.call(pool, member.address, (method, arguments), seconds, alive)

    def in_background(self, coroutine: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        task = asyncio.create_task(coroutine)
        self.background.add(task)
        task.add_done_callback(self.background.discard)
        return task

    def _is_heard(self, member: Member) -> bool:
        """Whether it was heard from lately. A worker joins a moment before Dask lists it."""
        _, joined = self.joined.get(member.address, (member, 0))
        worker = self._scheduler.workers.get(member.address)
        return time.time() - (worker.last_seen if worker else joined) < self.patience

    def _refreshed(self, member: Member) -> Member:
        worker = self._scheduler.workers.get(member.address)
        metrics = worker.metrics if worker else {}
        return replace(member, free_bytes=metrics.get(FREE_BYTES, member.free_bytes))
