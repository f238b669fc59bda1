"""Running a command, and what it cost."""

import os
import shlex
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from seal_py.core.errors import SealError

Command = Sequence[object]
# Given the first command's process id, returns amounts whose peaks are wanted.
Probe = Callable[[int], Mapping[str, float]]

PROBE_SECONDS = 0.05
LOG_TAIL_BYTES = 2000
# A process that uses less than this share of a core is idle.
IDLE_SHARE = 0.02


@dataclass(frozen=True)
class Cost:
    command: str
    cpu: float
    """Seconds, user and system, of the commands and the children that they waited for."""
    wall: float
    peaks: dict[str, float]
    """`memory` is the resident bytes of the largest command, mapped files included."""
    log: str
    """The end of what the commands printed."""
    system: float = 0.0
    """The part of `cpu` that the kernel took."""


def run(
    *pipeline: Command,
    output: Path | None = None,
    environment: Mapping[str, str] | None = None,
    probe: Probe | None = None,
) -> Cost:
    """Run commands joined by pipes. The last one's standard output goes to `output`."""
    commands = [[str(word) for word in command] for command in pipeline]
    text = " | ".join(map(shlex.join, commands)) + (f" > {output}" if output else "")
    with ExitStack() as stack:
        log = stack.enter_context(tempfile.TemporaryFile())
        last_output = stack.enter_context(open(output, "wb")) if output else log
        started = time.monotonic()
        processes: list[subprocess.Popen[bytes]] = []
        for command in commands:
            source = processes[-1].stdout if processes else None
            process = subprocess.Popen(
                command,
                stdin=source or subprocess.DEVNULL,
                stdout=last_output if command is commands[-1] else subprocess.PIPE,
                stderr=log,
                env={**os.environ, **(environment or {})},
            )
            stack.callback(process.wait)
            stack.callback(process.terminate)
            processes.append(process)
            if source:
                source.close()
        watcher = _Watcher([process.pid for process in processes], probe)
        stack.callback(watcher.stop)
        user, system = map(sum, zip(*map(_wait, processes), strict=True))
        wall = time.monotonic() - started
        log.seek(max(log.tell() - LOG_TAIL_BYTES, 0))
        printed = log.read().decode(errors="replace")
    if any(process.returncode for process in processes):
        raise SealError(f"This command failed: {text}\n{printed}")
    return Cost(text, user + system, wall, watcher.peaks, printed, system)


class StallGuard:
    """Its `look` is a probe that ends a command which has stopped using the CPU."""

    def __init__(self, patience: float) -> None:
        self.cpu, self.fired = 0.0, False
        self._patience = patience
        self._since = time.monotonic()

    def look(self, pid: int) -> Mapping[str, float]:
        with suppress(psutil.Error):
            process = psutil.Process(pid)
            cpu = sum(process.cpu_times()[:2])
            waits_its_turn = process.status() != psutil.STATUS_SLEEPING  # For a core or a disk.
            if waits_its_turn or abs(cpu - self.cpu) > IDLE_SHARE * self._patience:
                self.cpu, self._since = cpu, time.monotonic()
            elif time.monotonic() - self._since > self._patience:
                self.fired = True
                process.kill()
        return {}


def disk_used(folder: Path) -> int:
    """Bytes in use under a folder that is changing. A file's holes don't count."""
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(FileNotFoundError):
                total += Path(parent, name).stat().st_blocks * 512
    return total


def final_bytes(folder: Path) -> int:
    """The sizes of the files under a folder. One with several names counts once."""
    files = (path.stat() for path in folder.rglob("*") if path.is_file())
    return sum({each.st_ino: each.st_size for each in files}.values())


def status_bytes(pid: int, name: str) -> int:
    """A size in the kernel's status of a process, or 0 once that has ended."""
    with suppress(OSError, IndexError):
        return int(Path(f"/proc/{pid}/status").read_text().split(f"{name}:")[1].split()[0]) * 1024
    return 0


def family_usage(pid: int) -> dict[str, float]:
    """Of a process and its descendants: their `own` memory, and the most `files` open in one."""
    own = files = 0
    with suppress(psutil.Error):
        first = psutil.Process(pid)
        for process in (first, *first.children(recursive=True)):
            own += status_bytes(process.pid, "RssAnon")
            with suppress(psutil.Error):
                files = max(files, process.num_fds())
    return {"own": own, "files": files}


def _wait(process: subprocess.Popen[bytes]) -> tuple[float, float]:
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    return usage.ru_utime, usage.ru_stime


class _Watcher:
    """Reads the kernel's high-water mark, as `ru_maxrss` starts from that of this process."""

    def __init__(self, pids: Sequence[int], probe: Probe | None) -> None:
        self.peaks = {"memory": 0.0}
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._watch, args=(pids, probe))
        self._thread.start()

    def stop(self) -> None:
        self._stopped.set()
        self._thread.join()

    def _watch(self, pids: Sequence[int], probe: Probe | None) -> None:
        while not self._stopped.wait(PROBE_SECONDS):
            memory = max(status_bytes(pid, "VmHWM") for pid in pids)
            now = {"memory": memory, **(probe(pids[0]) if probe else {})}
            for name, amount in now.items():
                self.peaks[name] = max(self.peaks.get(name, 0), amount)
