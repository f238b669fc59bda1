"""The process behind `local:N` and `seal cluster start`: it forks a scheduler and its workers.

Forking after the imports starts a worker in milliseconds, and lets all share those pages.
The one argument is a `Layout`, as JSON.
"""

import ctypes
import gc
import json
import multiprocessing
import os
import shutil
import signal
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from functools import partial
from importlib import import_module
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess
from pathlib import Path

import psutil
from distributed.versions import get_versions

from seal_py.cluster.keeper import Keeper
from seal_py.cluster.launch import Layout
from seal_py.cluster.servers import serve_scheduler, serve_worker, start_logging
from seal_py.core import storage
from seal_py.core.errors import SealError
from seal_py.store.disk import Disk

Server = Callable[[], None]

_PR_SET_PDEATHSIG = 1


def supervise(layout: Layout) -> None:
    """Restart workers that are killed, until the scheduler or a temporary cluster's owner ends."""
    children: dict[BaseProcess, Server] = {}

    def start(server: Server) -> BaseProcess:
        child = multiprocessing.get_context("fork").Process(target=_child, args=(server,))
        gc.freeze()  # Or the child's collector would copy every page that it shares.
        child.start()
        children[child] = server
        return child

    try:
        _run(layout, start, children)
    finally:
        _end(children)


def _run(
    layout: Layout, start: Callable[[Server], BaseProcess], children: dict[BaseProcess, Server]
) -> None:
    folder = None if layout.temporary else Path(layout.folder)
    keeper = Keeper(folder, layout.patience, on_one_machine=layout.temporary)
    scheduler = partial(
        serve_scheduler, layout.file, keeper, layout.host, layout.port, layout.dashboard
    )
    earlier = _version_of(layout.file)
    first = start(scheduler)
    for name in layout.modules:
        import_module(name)
    while _version_of(layout.file) == earlier:
        if wait([first.sentinel], 0.005):
            return
    for number in range(layout.workers):
        start(partial(_work, layout, number + 1))
    # Our standard input is a pipe from the owner, and so ends when the owner does.
    owner = [sys.stdin.fileno()] if layout.temporary else []
    while sys.stdin.fileno() not in wait([*owner, *(child.sentinel for child in children)]):
        for child in [each for each in children if wait([each.sentinel], 0)]:
            server = children.pop(child)
            child.join()
            if server is scheduler:
                return
            if (child.exitcode or 0) < 0 and child.exitcode != -signal.SIGTERM:
                time.sleep(0.1)
                start(server)


def _version_of(file: Path) -> str | None:
    return storage.fingerprint(str(file)) if file.exists() else None


def _work(layout: Layout, number: int) -> None:
    disk = Disk(Path(layout.folder, f"worker-{number}"), lasting=not layout.temporary)
    serve_worker(layout.file, disk, layout.rack, layout.threads, layout.task_memory, None)


def _child(server: Server) -> None:
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    try:
        server()
    except (SealError, OSError, RuntimeError) as error:
        print(f"Error: {error.__cause__ or error}", file=sys.stderr, flush=True)
        os._exit(1)
    os._exit(0)  # A task's thread may still be running.


def _end(children: Iterable[BaseProcess]) -> None:
    """With the programs that a user's mapper may have started."""
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            process.kill()
    for child in children:
        child.join()


def main() -> None:
    layout = Layout(**json.loads(sys.argv[1]))
    start_logging()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    get_versions()  # Dask remembers them, and would otherwise look them up in every process.
    with ExitStack() as stack:
        if layout.temporary:
            stack.callback(shutil.rmtree, layout.folder, ignore_errors=True)
        stack.enter_context(storage.locked(layout.lock, wait=False))
        supervise(layout)
    os._exit(0)  # The owner is waiting, and unloading Dask takes a tenth of a second.


if __name__ == "__main__":
    main()
