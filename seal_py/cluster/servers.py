"""A scheduler and a worker, each of which takes over the process that calls it."""

import asyncio
import logging
from dataclasses import replace
from pathlib import Path

import dask.config
from distributed import Scheduler, Worker
from distributed.comm.addressing import get_address_host, get_address_host_port
from distributed.utils import get_ip

from seal_py.cluster import calls
from seal_py.cluster.agent import Agent
from seal_py.cluster.connection import Connection
from seal_py.cluster.keeper import Keeper
from seal_py.cluster.link import ClusterLost, connect
from seal_py.core import storage
from seal_py.core.allocator import reuse_freed_memory
from seal_py.core.errors import SealError
from seal_py.store.disk import Disk

logger = logging.getLogger(__name__)

LOOPBACK = "127.0.0.1"
# Seconds between a worker's tries to find its scheduler again.
REJOIN_SECONDS = 1

DASK_SETTINGS = {
    # These sample the process many times a second, each time with the GIL.
    "distributed.worker.profile.enabled": False,
    "distributed.admin.system-monitor.gil.enabled": False,
    "distributed.admin.system-monitor.interval": "5s",
    "distributed.admin.tick.interval": "500ms",
    # Seal says where each task runs, and leaves no results with Dask.
    "distributed.scheduler.work-stealing": False,
    "distributed.scheduler.active-memory-manager.start": False,
    # These pages would ask for no keys.
    "distributed.scheduler.http.routes": ["distributed.http.statics"],
    "distributed.worker.http.routes": [],
}


def start_logging() -> None:
    """For a process that only serves: joins, refusals, bad copies and Dask's warnings."""
    logging.basicConfig(format="%(asctime)s %(process)d %(message)s")
    logging.getLogger("seal_py").setLevel(logging.INFO)
    logging.getLogger("distributed").setLevel(logging.WARNING)


def serve_scheduler(
    file: Path, keeper: Keeper, host: str, port: int | None, dashboard: int | None
) -> None:
    """Write the connection `file`, and serve until told to stop.

    An earlier file's keys and port are kept, so that its copies on other nodes stay good.
    """
    earlier = Connection.find(file) if file.exists() else None
    connection = earlier or Connection.with_new_keys("")
    if port is None:
        port = get_address_host_port(earlier.address)[1] if earlier else 0

    async def serve() -> None:
        async with Scheduler(
            host=host,
            port=port,
            protocol="tls",
            security=connection.security(),
            dashboard=dashboard is not None,
            dashboard_address=f"{LOOPBACK}:{dashboard or 0}",
            plugins=[keeper],
        ) as scheduler:
            replace(connection, address=scheduler.address).write(file)
            await scheduler.finished()

    with dask.config.set(DASK_SETTINGS):
        asyncio.run(serve())


def serve_worker(
    file: storage.Location, disk: Disk, rack: str, threads: int, task_memory: int, host: str | None
) -> None:
    """Serve until the cluster is stopped. A scheduler that is lost is waited for."""
    reuse_freed_memory(task_memory)

    async def serve_once() -> bool:
        connection = await asyncio.to_thread(_find_scheduler, file)
        agent = Agent(disk, rack, task_memory)
        async with Worker(
            connection.address,
            security=connection.security(),
            # Left to itself, Dask would listen on every interface.
            host=host or get_ip(get_address_host(connection.address)),
            nthreads=threads,
            memory_limit=0,
            local_directory=str(disk.folder),
            dashboard_address=f"{LOOPBACK}:0",
            death_timeout=30,
            plugins=(agent,),
            startup_information={calls.SEAL: lambda _: True},
        ) as worker:
            await worker.finished()
        if agent.refusal:
            raise SealError(f"The worker in {disk.folder} is refused: {agent.refusal}")
        return agent.told_to_leave

    async def serve() -> None:
        told_to_leave = await serve_once()
        while not told_to_leave:
            await asyncio.sleep(REJOIN_SECONDS)
            try:
                told_to_leave = await serve_once()
            except (ClusterLost, OSError, RuntimeError) as error:
                logger.info("Waiting for the scheduler: %s", error)

    with dask.config.set(DASK_SETTINGS):
        asyncio.run(serve())


def _find_scheduler(file: storage.Location) -> Connection:
    """The file is read each time, as a scheduler that lost its disk writes a new one."""
    try:
        connection = Connection.find(file)
    except SealError as error:
        raise ClusterLost(str(error)) from error
    connect(connection).close()
    return connection
