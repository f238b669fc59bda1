"""Starting and stopping clusters."""

import json
import math
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict
from importlib import import_module
from pathlib import Path

from seal_py.cluster.layout import LOCK_FILE, LOG_FILE, LOOPBACK, ClusterLayout
from seal_py.core import storage
from seal_py.core.errors import SealError, UsageError
from seal_py.core.locks import is_locked
from seal_py.core.options import PROCESS_MEMORY, JobOptions
from seal_py.store.connection import CONNECTION_FILE, Connection
from seal_py.store.members import PATIENCE, View

MAX_LOCAL_WORKERS = 256
# One process's Python keeps about this many threads busy.
THREADS_PER_WORKER = 16
STOP_SECONDS = 120
# What the client has imported of these, its tasks are made of.
TASK_PACKAGES = ("seal_py.stages.", "seal_py.tools.", "seal_py.pipeline.")


@contextmanager
def open_cluster(options: JobOptions) -> Iterator[str | None]:
    """A `--cluster` that any number of commands can share while the block lasts.

    `local:N` and `slurm:N` are started here and become a connection file; others stay as they are.
    """
    where = options.cluster
    kind = re.match(r"\s*(local|slurm)\s*:\s*(.*)", where or "", re.IGNORECASE)
    if where is None or kind is None:
        yield str(Path(where).absolute()) if where and Path(where).exists() else where
    elif kind[1].lower() == "local":
        with _local_cluster(kind[2].strip(), options) as file:
            yield str(file)
    else:
        from seal_py.cluster.slurm import SlurmRequest, slurm_cluster

        with slurm_cluster(SlurmRequest.parse(kind[2], options)) as file:
            yield str(file)


def start_cluster(
    folder: storage.Location,
    workers: int | None = None,
    options: JobOptions | None = None,
    *,
    host: str = LOOPBACK,
    port: int | None = None,
    dashboard: int | None = None,
    rack: str = "",
    patience: float = PATIENCE,
) -> Path:
    """Start a scheduler and workers in the background, and return their connection file.

    The workers share the threads and memory of `options`. By default there are as many as the
    folder had before, so that none of the store is left behind.
    """
    options = options or JobOptions()
    folder = Path(folder).absolute()
    if workers is None:
        workers = len(list(folder.glob("worker-*/")))
        if not workers and not (folder / CONNECTION_FILE).exists():
            workers = math.ceil(options.threads / THREADS_PER_WORKER)
    threads, task_memory = _share_out(options, max(workers, 1))
    layout = ClusterLayout(
        str(folder), workers, threads, task_memory, False, host, port, dashboard, rack, patience
    )
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if is_locked(folder / LOCK_FILE):
        raise SealError(f"A cluster is already running in {folder}. Use it, or stop it first.")
    _start(layout)
    return layout.file


def run_worker(
    file: storage.Location,
    folder: storage.Location,
    options: JobOptions | None = None,
    *,
    rack: str = "",
    host: str | None = None,
) -> None:
    """Be a worker, with its data in `folder`, until the cluster is stopped."""
    from seal_py.cluster.servers import serve_worker
    from seal_py.store.disk import Disk

    Connection.find(file)
    serve_worker(file, Disk(Path(folder)), rack, *_share_out(options or JobOptions(), 1), host)


def cluster_view(where: storage.Location) -> View:
    from seal_py.cluster.session import connect_with_plugin

    with closing(connect_with_plugin(Connection.find(where))) as link:
        return link.view()


def stop_cluster(where: storage.Location) -> None:
    """Stop the scheduler and every worker. Their folders stay, and so does the store."""
    from seal_py.cluster.session import connect_with_plugin

    with closing(connect_with_plugin(Connection.find(where))) as link:
        link.ask("stop")
    folder = Path(where) if Path(where).is_dir() else Path(where).parent
    deadline = time.monotonic() + STOP_SECONDS
    while is_locked(folder / LOCK_FILE) and time.monotonic() < deadline:
        time.sleep(0.05)


def _share_out(options: JobOptions, workers: int) -> tuple[int, int]:
    """Each worker's threads, and each task's memory."""
    if workers > MAX_LOCAL_WORKERS:
        raise UsageError(f"One machine takes at most {MAX_LOCAL_WORKERS} workers, not {workers}.")
    threads = max(options.threads // workers, 1)
    # Each process has an interpreter, and Dask is as large again.
    return threads, options.task_memory(threads * workers, 2 * PROCESS_MEMORY * workers)


@contextmanager
def _local_cluster(count: str, options: JobOptions) -> Iterator[Path]:
    if not count.isdecimal() or int(count) < 1:
        raise UsageError(f"In --cluster local:{count}, give the number of workers, as in local:4.")
    shares = _share_out(options, int(count))
    folder = tempfile.mkdtemp(prefix="seal-cluster-")
    modules = [name for name in list(sys.modules) if name.startswith(TASK_PACKAGES)]
    layout = ClusterLayout(folder, int(count), *shares, temporary=True, modules=modules)
    with _start(layout):  # Leaving closes its input, at which it ends all and removes its folder.
        yield layout.file


def _start(layout: ClusterLayout) -> subprocess.Popen[str]:
    """Returns once every worker has joined."""
    environment = {"OPENBLAS_NUM_THREADS": "1", **os.environ}
    environment.pop("SEAL_CLUSTER", None)
    if layout.temporary:  # So that the workers can import whatever the caller's job is made of.
        environment["PYTHONPATH"] = os.pathsep.join(path or "." for path in sys.path)
    # An open log would keep NFS from removing a temporary folder.
    with open(os.devnull if layout.temporary else Path(layout.folder, LOG_FILE), "ab") as log:
        head = subprocess.Popen(
            [sys.executable, "-Pm", "seal_py.cluster.head", json.dumps(asdict(layout))],
            stdin=subprocess.PIPE if layout.temporary else subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=None if layout.temporary and os.environ.get("SEAL_DEBUG") else log,
            env=environment,
            start_new_session=True,
            text=True,
        )
    try:
        if layout.temporary:
            import_module("distributed")  # While the cluster does, as the job will need it too.
        if (reason := head.stdout and head.stdout.readline()) != "\n":
            raise SealError(f"The cluster did not start: {str(reason).strip() or 'it was killed.'}")
    except BaseException:
        head.terminate()
        head.wait()
        raise
    return head
