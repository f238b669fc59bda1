"""Runs each job in a process of its own, one at a time, and stops it at its limits."""

import os
import pickle
import queue
import shutil
import subprocess
import threading
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import psutil

from seal_py.core import storage
from seal_py.core.errors import UsageError
from seal_py.core.options import JobOptions
from seal_py.core.progress import Progress
from seal_py.core.secrets import masked
from seal_py.script.child import describe_exit, python_command
from seal_py.web.options import Limits, WebOptions
from seal_py.web.runner import RESULT, Request
from seal_py.web.store import Job, JobSpec, JobStore, read_json

# Seconds between looks at a job's time, memory and disk.
POLL_SECONDS = 0.2
# Seconds that a job gets to stop by itself, which lets it give back a cluster's workers.
GRACE_SECONDS = 5
# Tests hold a request's thread while they run, so some threads must be left for the pages.
TESTS_AT_ONCE = 2
# Bytes that a test may write.
TEST_OUTPUT = 64 << 20


class Supervisor:
    def __init__(self, store: JobStore, web: WebOptions, options: JobOptions) -> None:
        self._store = store
        self._limits = limits = web.limits
        given = [storage.absolute(folder).rstrip("/") for folder in web.data]
        self._unmasked = {masked(url): url for url in (*given, *storage.absolutes(web.reference))}
        # The other half of the limit is for whatever the user's own code holds.
        memory = options.memory or limits.memory // 2
        cluster = options.cluster
        self._options = replace(
            options,
            memory=memory,
            progress=Progress(),
            cluster=storage.absolute(cluster) if cluster and Path(cluster).exists() else cluster,
        )
        self._lock = threading.Lock()
        self._cancels: dict[str, threading.Event] = {}
        self._waiting: queue.SimpleQueue[tuple[Job, threading.Event] | None] = queue.SimpleQueue()
        self._closing = threading.Event()
        self._tests = threading.Semaphore(TESTS_AT_ONCE)
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def submit(self, job: Job) -> None:
        """Queue a job. One that has run before carries on from its finished tasks."""
        with self._lock:
            if job.id not in self._cancels:
                job.state, job.error, job.started, job.ended = "queued", "", None, None
                job.save()
                self._cancels[job.id] = threading.Event()
                self._waiting.put((job, self._cancels[job.id]))

    def cancel(self, job_id: str) -> None:
        with self._lock:
            job = self._store.get(job_id)
            if job and job_id in self._cancels:
                self._cancels[job_id].set()
                if job.state == "queued":
                    del self._cancels[job_id]
                    job.state = "cancelled"
                    job.save()

    def test(self, job: Job) -> dict[str, Any]:
        """What each step makes of the start of the input, and any `error`."""
        if not self._tests.acquire(blocking=False):
            raise UsageError("Other tests are still running. Try again in a few seconds.")
        try:
            limits = self._limits
            limits = replace(
                limits, seconds=limits.test_seconds, output=min(limits.output, TEST_OUTPUT)
            )
            request = Request(self._located(job), self._options, limits, is_test=True)
            return _run(job.folder, request, self._closing)
        finally:
            self._tests.release()

    def close(self) -> None:
        with self._lock:
            self._closing.set()
            for cancel in self._cancels.values():
                cancel.set()
        self._waiting.put(None)
        self._thread.join()
        for _ in range(TESTS_AT_ONCE):
            self._tests.acquire()

    def _located(self, job: Job) -> JobSpec:
        """The job with the passwords and signatures that only the server's options hold."""
        spec = job.spec
        if spec.source == "dataset":
            folder, slash, name = job.input.rpartition("/")
            spec = replace(spec, input=f"{self._unmasked.get(folder, folder)}{slash}{name}")
        return replace(spec, reference=self._unmasked.get(spec.reference or "", spec.reference))

    def _serve(self) -> None:
        for job, cancel in iter(self._waiting.get, None):
            with suppress(OSError):  # A full disk fails this job, but not those after it.
                self._perform(job, cancel)

    def _perform(self, job: Job, cancel: threading.Event) -> None:
        result: dict[str, Any] = {"error": "It could not be started."}
        with self._lock:
            if cancel.is_set():
                return
            job.state, job.started = "running", time.time()
            job.save()
        try:
            request = Request(self._located(job), self._options, self._limits)
            result = _run(job.folder, request, cancel)
        finally:
            with self._lock:
                del self._cancels[job.id]
                job.ended = time.time()
                if "error" in result and cancel.is_set():
                    job.state = "interrupted" if self._closing.is_set() else "cancelled"
                else:
                    job.error = result.get("error", "")
                    job.state = "failed" if job.error else "done"
                job.save()


def _run(folder: Path, request: Request, cancel: threading.Event) -> dict[str, Any]:
    (folder / RESULT).unlink(missing_ok=True)
    (folder / "tmp").mkdir(exist_ok=True)
    with subprocess.Popen(
        python_command("seal_py.web.runner", "main"),
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        cwd=folder,
        env={**os.environ, "TMPDIR": str(folder / "tmp"), "OPENBLAS_NUM_THREADS": "1"},
        start_new_session=True,
    ) as process:
        assert process.stdin
        try:
            pickle.dump(request, process.stdin)
            process.stdin.flush()
            stopped = _watch(process, folder, request.limits, cancel)
        finally:
            _stop(process)
    is_too_large = _written(folder) > request.limits.output
    for name in ("tmp", *(("output", "output.seal-work") if is_too_large else ())):
        # On NFS, a file stays until the process that had it open is quite gone.
        shutil.rmtree(folder / name, ignore_errors=True)
    result: dict[str, Any] | None = read_json(folder / RESULT)
    if stopped or result is None:
        return {"error": stopped or f"The job's process {describe_exit(process.returncode)}."}
    return result


def _watch(
    process: subprocess.Popen[bytes], folder: Path, limits: Limits, cancel: threading.Event
) -> str | None:
    """Why the job must be stopped, or None once it has ended within its limits."""
    deadline = time.monotonic() + limits.seconds
    while True:
        with suppress(subprocess.TimeoutExpired):
            process.wait(POLL_SECONDS)
        if _written(folder) > limits.output:
            return limits.too_much_output()
        if process.returncode is not None:
            return None
        if cancel.is_set():
            return "Cancelled."
        if time.monotonic() > deadline:
            return (
                f"Stopped at the time limit of {limits.seconds:g} seconds. "
                "Look for an endless loop."
            )
        if sum(map(_memory, _family(process))) > limits.memory:
            return limits.too_much_memory()


def _stop(process: subprocess.Popen[bytes]) -> None:
    family = _family(process)
    process.terminate()
    with suppress(subprocess.TimeoutExpired):
        process.wait(GRACE_SECONDS)
    for member in family | _family(process):
        with suppress(psutil.Error):
            member.kill()


def _family(process: subprocess.Popen[bytes]) -> set[psutil.Process]:
    """The process, its descendants, and those of its session whose parents have gone."""
    members: set[psutil.Process] = set()
    for pid in psutil.pids():
        with suppress(OSError, psutil.Error):
            if os.getsid(pid) == process.pid:
                members.add(psutil.Process(pid))
    if process.returncode is None:
        with suppress(psutil.Error):
            members.update(psutil.Process(process.pid).children(recursive=True))
    return members


def _memory(process: psutil.Process) -> int:
    try:
        usage = process.memory_info()
    except psutil.Error:
        return 0
    return int(usage.rss - usage.shared)


def _written(folder: Path) -> int:
    total = 0
    for parent, folders, files in os.walk(folder):
        if parent == str(folder) and "input" in folders:
            folders.remove("input")
        for name in files:
            with suppress(OSError):
                status = Path(parent, name).lstat()
                total += min(status.st_size, status.st_blocks * 512)
    return total
