"""A scheduler with its local workers, or one worker. Each takes over the process that calls it."""

import asyncio
import logging
import os
import shutil
import signal
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, TextIO

import dask.config
import psutil
from distributed import LocalCluster, Worker
from distributed.comm.addressing import get_address_host, get_address_host_port
from distributed.utils import get_ip

from seal_py.cluster.agent import Agent
from seal_py.cluster.layout import LOCK_FILE, LOOPBACK, ClusterLayout
from seal_py.cluster.scheduler_plugin import SealSchedulerPlugin
from seal_py.cluster.session import connect_with_plugin
from seal_py.core import storage
from seal_py.core.allocator import reuse_freed_memory
from seal_py.core.errors import SealError
from seal_py.core.locks import locked
from seal_py.core.secrets import masked
from seal_py.store.connection import Connection
from seal_py.store.disk import Disk
from seal_py.store.link import ClusterLost

logger = logging.getLogger(__name__)

# Seconds between a worker's tries to find its scheduler again, and that each may take.
REJOIN_SECONDS, JOIN_SECONDS = 1, 120

DASK_SETTINGS = {
    # These sample the process many times a second, each time with the GIL.
    "distributed.worker.profile.enabled": False,
    "distributed.admin.system-monitor.gil.enabled": False,
    "distributed.admin.system-monitor.interval": "5s",
    "distributed.admin.tick.interval": "500ms",
    "distributed.worker.daemon": False,  # Or a user's mapper could start no process of its own.
    # No result stays with Dask.
    "distributed.scheduler.active-memory-manager.start": False,
    # These pages would ask for no keys.
    "distributed.scheduler.http.routes": ["distributed.http.statics"],
    "distributed.worker.http.routes": [],
}


class _Masking(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return masked(super().format(record))

    def formatException(self, info: Any) -> str:
        """Dask logs a traceback for every lost peer."""
        return super().formatException(info) if os.environ.get("SEAL_DEBUG") else repr(info[1])


def start_logging() -> None:
    """Log joins, refusals, bad copies and Dask's warnings, in a process that only serves."""
    logging.basicConfig()
    for handler in logging.root.handlers + logging.getLogger("distributed").handlers:
        handler.setFormatter(_Masking("%(asctime)s %(process)d %(message)s"))
    logging.getLogger("seal_py").setLevel(logging.INFO)
    logging.getLogger("distributed").setLevel(logging.WARNING)


class LocalAgent(Agent):
    """The agent of a `ClusterLayout`'s workers, which Dask names by their numbers."""

    def __init__(self, layout: ClusterLayout) -> None:
        super().__init__(None, layout.rack, layout.task_memory)
        self._layout = layout

    async def setup(self, worker: Worker) -> None:
        start_logging()
        reuse_freed_memory(self.task_memory, worker.state.nthreads)
        if not self._layout.temporary:
            self.disk = Disk(Path(self._layout.folder, f"worker-{worker.name + 1}"))
        await super().setup(worker)


async def _run_cluster(layout: ClusterLayout, report: TextIO) -> None:
    """Serve, with an earlier file's keys and port, so that its copies elsewhere stay good."""
    earlier = Connection.find(layout.file) if layout.file.exists() else None
    connection = earlier or Connection.with_new_keys("")
    folder = None if layout.temporary else Path(layout.folder)
    cluster: Any = await LocalCluster(
        n_workers=layout.workers,
        threads_per_worker=layout.threads,
        memory_limit=0,
        local_directory=layout.folder,
        plugins=(LocalAgent(layout),),
        host=layout.host,
        scheduler_port=layout.port or (get_address_host_port(earlier.address)[1] if earlier else 0),
        security=connection.security(),
        scheduler_kwargs={
            "dashboard": layout.dashboard is not None,
            "dashboard_address": f"{LOOPBACK}:{layout.dashboard or 0}",
            "plugins": [
                SealSchedulerPlugin(folder, layout.patience, on_one_machine=layout.temporary)
            ],
        },
        asynchronous=True,
    )
    replace(connection, address=cluster.scheduler_address).write(layout.file)
    print(file=report, flush=True)
    await cluster.scheduler.finished()


def serve_cluster(layout: ClusterLayout, start_method: str, report: TextIO) -> None:
    start_logging()
    dask.config.set(DASK_SETTINGS)
    dask.config.set({"distributed.scheduler.worker-ttl": f"{layout.patience}s"})
    dask.config.set({"distributed.worker.multiprocessing-method": start_method})
    stack = ExitStack()

    def end() -> None:
        """End this process at once, with the programs that a user's mapper may have started."""
        for process in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                if "resource_tracker" not in " ".join(process.cmdline()):  # It tidies, and ends.
                    process.kill()
        stack.close()
        os._exit(0)

    async def serve() -> None:
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, end)
        try:
            if layout.temporary:  # Its standard input is a pipe from its owner, and ends with that.
                stack.callback(shutil.rmtree, layout.folder, ignore_errors=True)
                asyncio.get_running_loop().add_reader(0, end)
            stack.enter_context(locked(Path(layout.folder, LOCK_FILE), wait=False))
            await _run_cluster(layout, report)
        except Exception as error:
            print(_first_cause(error), file=report, flush=True)
        finally:
            end()

    asyncio.run(serve())


def serve_worker(
    file: storage.Location, disk: Disk, rack: str, threads: int, task_memory: int, host: str | None
) -> None:
    """Serve until the cluster is stopped. A scheduler that is lost is waited for."""
    reuse_freed_memory(task_memory, threads)

    async def serve_once() -> bool:
        connection = await asyncio.to_thread(_find_scheduler, file)
        agent = Agent(disk, rack, task_memory)
        try:
            async with Worker(
                connection.address,
                security=connection.security(),
                # Left to itself, Dask would listen on every interface.
                host=host or get_ip(get_address_host(connection.address)),
                nthreads=threads,
                memory_limit=0,
                local_directory=str(disk.folder),
                dashboard_address=f"{LOOPBACK}:0",
                death_timeout=JOIN_SECONDS,
                plugins=(agent,),
            ) as worker:
                await worker.finished()
        except (OSError, RuntimeError) as error:
            if type(cause := _first_cause(error)) is SealError:
                raise SealError(f"The worker in {disk.folder} is refused: {cause}") from None
            raise ClusterLost(str(cause)) from None
        return agent.told_to_leave

    async def serve() -> None:
        told_to_leave = await serve_once()
        while not told_to_leave:
            await asyncio.sleep(REJOIN_SECONDS)
            try:
                told_to_leave = await serve_once()
            except ClusterLost as error:
                logger.info("Waiting for the scheduler: %s", error)

    with dask.config.set(DASK_SETTINGS):
        asyncio.run(serve())


def _find_scheduler(file: storage.Location) -> Connection:
    """The connection, read afresh, as a scheduler that lost its disk writes a new file."""
    try:
        connection = Connection.find(file)
    except SealError as error:
        raise ClusterLost(str(error)) from error
    connect_with_plugin(connection).close()
    return connection


def _first_cause(error: BaseException) -> BaseException:
    """The error inside those in which Dask wraps whatever stops a server from starting."""
    while type(error) is RuntimeError and error.__cause__:
        error = error.__cause__
    return error
