"""A process's way to the cluster. Its blocking calls are safe from any thread but the loop's."""

import asyncio
import logging
import math
import os
import ssl
import time
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

from distributed.core import ConnectionPool
from fsspec.asyn import get_loop

from seal_py import __version__
from seal_py.core.errors import SealError, UsageError
from seal_py.store import calls
from seal_py.store.connection import Connection
from seal_py.store.disk import Disk
from seal_py.store.members import Member, View

T = TypeVar("T")

CONNECT_SECONDS = 5
# Seconds for which a worker's address is trusted. A call that is slow looks again itself.
MEMBER_SECONDS = 5
# The scheduler answers for its view at once, so one that takes this many seconds is hung.
SCHEDULER_SECONDS = 30


class ClusterLost(SealError):
    """The scheduler doesn't answer."""


@dataclass(eq=False, repr=False)
class Link:
    """`home` and `disk` are the worker's own, in a worker."""

    loop: asyncio.AbstractEventLoop
    pool: ConnectionPool
    scheduler: str
    home: Member | None = None
    disk: Disk | None = None
    _viewed = -math.inf

    def wait(self, coroutine: Coroutine[Any, Any, T]) -> T:
        future = asyncio.run_coroutine_threadsafe(coroutine, self.loop)
        try:
            return future.result()
        finally:
            future.cancel()

    def view(self, age: float = calls.LOOK_SECONDS) -> View:
        """The cluster as it was at most `age` seconds ago."""
        return self._view if time.monotonic() - self._viewed < age else self.wait(self._look(age))

    def member(self, name: str) -> Member | None:
        """The worker that has the disk called `name` now."""
        return self.view(MEMBER_SECONDS).members.get(name) or self.view(0).members.get(name)

    def ask(self, method: str, *arguments: object) -> Any:
        """Call Seal's plugin in the scheduler."""
        return self.wait(self.asking(method, *arguments))

    def call(self, member: Member, method: str, *arguments: object) -> Any:
        """Call a worker's agent. Raises Unreachable if the worker is lost."""
        return self.wait(self.calling(member, method, *arguments))

    def call_all(
        self, method: str, *arguments: object, seconds: float = calls.CALL_SECONDS
    ) -> dict[Member, Any]:
        """The answer of every worker that gives one."""
        members = self.view(0).members.values()

        async def gather() -> list[Any]:
            requests = (self.calling(each, method, *arguments, seconds=seconds) for each in members)
            return await asyncio.gather(*requests, return_exceptions=True)

        answers = zip(members, self.wait(gather()), strict=True)
        return {member: each for member, each in answers if not isinstance(each, BaseException)}

    def close(self) -> None:
        self.wait(self.pool.close())

    async def asking(self, method: str, *arguments: object) -> Any:
        """Call the scheduler. Its view comes at once, which tells a busy one from a hung one."""
        limits = (SCHEDULER_SECONDS, None) if method == "view" else (math.inf, self._look)
        try:
            return await calls.call(self.pool, self.scheduler, (method, arguments), *limits)
        except calls.Unreachable as error:
            raise self.lost() from error

    async def calling(
        self, member: Member, method: str, *arguments: object, seconds: float = calls.CALL_SECONDS
    ) -> Any:
        async def alive() -> bool:
            now = (await self._look()).members.get(member.id)
            return now is not None and now.address == member.address

        return await calls.call(self.pool, member.address, (method, arguments), seconds, alive)

    async def _look(self, age: float = calls.LOOK_SECONDS) -> View:
        if time.monotonic() - self._viewed >= age:
            self._view: View = await self.asking("view")
            self._viewed = time.monotonic()
        return self._view

    def lost(self) -> ClusterLost:
        return ClusterLost(
            f"Lost the scheduler at {self.scheduler}. When the cluster is up again, run the same "
            "command to carry on."
        )


def _no_store() -> None:
    raise SealError("This cluster has no store. Start one that has with `seal cluster start`.")


def connect(connection: Connection, without_plugin: Callable[[], None] = _no_store) -> Link:
    """A client's link, to a scheduler whose plugin has this version of Seal."""

    async def open_link() -> tuple[Link, str | None]:
        arguments = connection.security().get_connection_args("client")
        pool = await ConnectionPool(connection_args=arguments, timeout=CONNECT_SECONDS)
        link = Link(get_loop(), pool, connection.address)
        if connection.certificate is None:  # A centre's own, which logs a call that it lacks.
            await asyncio.wait_for(
                calls.send(pool, link.scheduler, op="identity"), SCHEDULER_SECONDS
            )
            return link, None
        return link, await calls.call(pool, link.scheduler, ("version", ()), SCHEDULER_SECONDS)

    try:
        link, version = asyncio.run_coroutine_threadsafe(open_link(), get_loop()).result()
    except (OSError, TypeError, ValueError, RuntimeError) as error:
        raise ClusterLost(_why_not(connection, error)) from error
    if version is None:
        without_plugin()
        version = link.ask("version")
    if version != __version__:
        raise SealError(
            f"The cluster at {connection.address} runs Seal {version}, and refuses this one, "
            f"{__version__}. Install the same version everywhere, and restart the cluster."
        )
    return link


def link_to(cluster: "Link | str | os.PathLike[str] | None") -> Link:
    """The link for a file system's `cluster`. One that this opens stays open, and is shared."""
    if isinstance(cluster, Link):
        return cluster
    if not (where := cluster or os.environ.get("SEAL_CLUSTER")):
        raise UsageError("seal:// is a cluster's store. Name it with --cluster or SEAL_CLUSTER.")
    return _lasting_link(Connection.find(where))


_lasting_link = cache(connect)


@contextmanager
def quiet_dask() -> Iterator[None]:
    """Dask logs a traceback for every lost peer. Seal recovers, or says itself what is wrong."""
    names = ("distributed", "distributed.client", "tornado", "tornado.application", "asyncio")
    loggers = [logging.getLogger(name) for name in names]
    levels = [logger.level for logger in loggers]
    for logger in [] if os.environ.get("SEAL_DEBUG") else loggers:
        logger.setLevel(logging.CRITICAL + 1)
    try:
        yield
    finally:
        for logger, level in zip(loggers, levels, strict=True):
            logger.setLevel(level)


def _why_not(connection: Connection, error: BaseException) -> str:
    start = f"Can't connect to the scheduler at {connection.address}"
    if connection.certificate is None and isinstance(error, TypeError):
        return f"{start}: it admits only those who have its keys. Name its connection file."
    cause: BaseException | None = error
    while cause and not isinstance(cause, ssl.SSLError):
        cause = cause.__cause__ or cause.__context__
    if cause:
        return f"{start}: these are not its keys. Use the connection file that it wrote."
    return f"{start}. Check that it is running, and that this is its latest connection file."
