"""Starting and stopping clusters."""

import json
import math
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

from seal_py.cluster.connection import CONNECTION_FILE, Connection
from seal_py.cluster.members import PATIENCE, View
from seal_py.core import storage
from seal_py.core.errors import SealError, UsageError
from seal_py.core.options import PROCESS_MEMORY, JobOptions

MAX_LOCAL_WORKERS = 256
# One process's Python keeps about this many threads busy.
THREADS_PER_WORKER = 16
START_SECONDS = 120
# What the client has imported of these, its tasks are made of.
TASK_PACKAGES = ("seal_py.core.", "seal_py.formats.", "seal_py.tools.", "seal_py.pipeline.")


@dataclass(frozen=True)
class Layout:
    """A scheduler and its workers on this machine."""

    folder: str
    workers: int
    threads: int
    task_memory: int
    temporary: bool = False
    host: str = "127.0.0.1"
    port: int | None = None
    dashboard: int | None = None
    rack: str = ""
    patience: float = PATIENCE
    modules: Sequence[str] = ()
    """Those that the tasks will need, to be imported once for all the workers."""

    @property
    def file(self) -> Path:
        return Path(self.folder, CONNECTION_FILE)

    @property
    def log(self) -> Path:
        return Path(self.folder, "cluster.log")

    @property
    def lock(self) -> Path:
        return Path(self.folder, "cluster.lock")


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
    host: str = Layout.host,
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
    layout = Layout(
        str(folder), workers, threads, task_memory, False, host, port, dashboard, rack, patience
    )
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if _is_running(layout.lock):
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
    from seal_py.cluster.link import connect

    with closing(connect(Connection.find(where))) as link:
        return link.view()


def stop_cluster(where: storage.Location) -> None:
    """Stop the scheduler and every worker. Their folders stay, and so does the store."""
    from seal_py.cluster.link import connect

    with closing(connect(Connection.find(where))) as link:
        link.ask("stop")
    folder = Path(where) if Path(where).is_dir() else Path(where).parent
    lock = Layout(str(folder), 0, 0, 0).lock
    deadline = time.monotonic() + START_SECONDS
    while _is_running(lock) and time.monotonic() < deadline:
        time.sleep(0.05)


def _is_running(lock: Path) -> bool:
    try:
        if lock.exists():
            with storage.locked(lock, wait=False):
                pass
    except BlockingIOError:
        return True
    return False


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
    modules = [name for name in list(sys.modules) if name.startswith(TASK_PACKAGES)]
    folder = tempfile.mkdtemp(prefix="seal-cluster-")
    layout = Layout(folder, int(count), *shares, temporary=True, modules=modules)
    with _start(layout):  # Leaving closes its input, at which it ends all and removes its folder.
        yield layout.file


def _start(layout: Layout) -> subprocess.Popen[bytes]:
    """Returns once every worker has joined."""
    environment = {"OPENBLAS_NUM_THREADS": "1", **os.environ}
    environment.pop("SEAL_CLUSTER", None)
    if layout.temporary:  # So that the workers can import whatever the caller's job is made of.
        environment["PYTHONPATH"] = os.pathsep.join(path or "." for path in sys.path)
    earlier = layout.file.stat().st_ino if layout.file.exists() else None
    with layout.log.open("ab") as log:
        logged = log.tell()
        supervisor = subprocess.Popen(
            [sys.executable, "-Pm", "seal_py.cluster.supervisor", json.dumps(asdict(layout))],
            stdin=subprocess.PIPE if layout.temporary else subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            env=environment,
            start_new_session=True,
        )
    with layout.log.open(errors="replace") as log:
        log.seek(logged)
        deadline = time.monotonic() + START_SECONDS
        try:
            for _ in _until_whole(layout, earlier):
                errors = [line for line in log.readlines() if re.match(r"\w*Error: ", line)]
                if errors or supervisor.poll() is not None:
                    reason = errors[0].partition(": ")[2].strip() if errors else log.name
                    raise SealError(f"The cluster did not start: {reason}")
                if time.monotonic() > deadline:
                    raise SealError(f"The cluster did not start in time. See {layout.log}.")
                time.sleep(0.01)
        except BaseException:
            supervisor.terminate()
            supervisor.wait()
            raise
    return supervisor


def _until_whole(layout: Layout, earlier_file: int | None) -> Iterator[None]:
    from seal_py.cluster.link import connect  # While the supervisor imports Dask too.

    while not layout.file.exists() or layout.file.stat().st_ino == earlier_file:
        yield
    with closing(connect(Connection.find(layout.file))) as link:
        folders = {f"{layout.folder}/worker-{number + 1}" for number in range(layout.workers)}
        while folders - {member.folder for member in link.view(0).members.values()}:
            yield
