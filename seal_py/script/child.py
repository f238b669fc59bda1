"""A task's child process: it is fed and read at once, and never outlives the task.

With a process to each task, Python mappers use every core, and a crash, an endless loop or a
change of folder in the user's code can't reach Seal or a cluster's worker.
"""

import errno
import fcntl
import os
import re
import selectors
import signal
import subprocess
import sys
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import seal_py
from seal_py.core.task import Task

PIPE_BYTES = 1 << 20
# Seconds between checks for a cancelled task.
POLL_SECONDS = 0.1
# Bytes. The end of what a task prints is kept, to be shown to the user.
LOG_BYTES = 16 << 10

_REPORTER = re.compile(
    rb"^reporter:(?:counter:(.*),(.*),\s*([-+]?\d{1,19})\s*|status:(.*))\n", re.M
)
# A shell reports a signal as 128 plus its number.
_KILLED = {
    status
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGKILL, signal.SIGTERM)
    for status in (-number, 128 + number)
}
# A program's words are all that tells of a full disk.
_DISK_IS_FULL = os.strerror(errno.ENOSPC), os.strerror(errno.EDQUOT)


class JobFailure(Exception):
    """The user's code failed. It may have depended on something passing, so it is tried again."""


class JobHindered(JobFailure):
    """Through no fault of its own: it was killed, or had no room on the disk."""


def python_command(module: str, function: str) -> list[str]:
    """Calls one of Seal's functions in a new interpreter, from any folder."""
    home = str(Path(seal_py.__file__).resolve().parents[1])
    code = f"import sys; sys.path.append({home!r}); import {module}; {module}.{function}()"
    return [sys.executable, "-P", "-c", code]


class Children:
    """Runs one task's processes, and keeps what they say on standard error."""

    def __init__(self, task: Task, place: str, folder: str, environment: Mapping[str, str]) -> None:
        """`place` names the task's input, for a failure that can't name the record."""
        self.status = ""
        self._place = place
        self._task = task
        self._folder = folder
        # A fixed hash seed gives sets the same order, and `hash` the same value, in every task.
        self._environment = {**os.environ, "PYTHONHASHSEED": "0", **environment}
        self._log = b""
        self._unfinished = b""

    @property
    def log(self) -> str:
        text = self._log + self._unfinished
        if len(text) > LOG_BYTES:
            text = b"[...]\n" + text[-LOG_BYTES:]
        return text.decode(errors="replace").rstrip()

    def failure(self, message: str, status: int = 0) -> JobFailure:
        message += f"\nIt printed:\n{self.log}" if self.log else ""
        is_hindered = status in _KILLED or any(words in message for words in _DISK_IS_FULL)
        return (JobHindered if is_hindered else JobFailure)(message)

    def exit_failure(self, name: str, status: int, advice: str = "") -> JobFailure:
        return self.failure(f"The {name} {describe_exit(status)} on {self._place}.{advice}", status)

    def pipe(
        self, command: Sequence[str], feed: Iterable[bytes | memoryview]
    ) -> Generator[bytes, None, None]:
        """The command's output as it comes. Raises CalledProcessError at the end if it fails."""
        with subprocess.Popen(
            command,
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            cwd=self._folder,
            env=self._environment,
            process_group=0,
        ) as process:
            try:
                yield from self._exchange(process, iter(feed))
                while process.poll() is None:
                    self._task.check_cancelled()
                    with suppress(subprocess.TimeoutExpired):
                        process.wait(POLL_SECONDS)
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
        self._hear(b"\n" if self._unfinished else b"")
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, command)

    def _exchange(
        self, process: subprocess.Popen[bytes], feed: Iterator[bytes | memoryview]
    ) -> Iterator[bytes]:
        assert process.stdin and process.stdout and process.stderr
        os.set_blocking(process.stdin.fileno(), False)
        for pipe in process.stdin, process.stdout:
            with suppress(PermissionError):
                fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, PIPE_BYTES)
        unsent: memoryview | None = memoryview(b"")
        with selectors.DefaultSelector() as selector:
            selector.register(process.stdin, selectors.EVENT_WRITE)
            selector.register(process.stdout, selectors.EVENT_READ)
            selector.register(process.stderr, selectors.EVENT_READ)
            while selector.get_map():
                self._task.check_cancelled()
                ended = process.poll() is not None
                ready = selector.select(POLL_SECONDS)
                if ended and not ready:
                    return  # Something that it left in the background holds the pipes open.
                for key, _ in ready:
                    if key.fileobj is process.stdin:
                        if (unsent := _send(key.fd, unsent, feed)) is None:
                            selector.unregister(key.fd)
                            process.stdin.close()
                    elif not (data := os.read(key.fd, PIPE_BYTES)):
                        selector.unregister(key.fd)
                    elif key.fileobj is process.stdout:
                        yield data
                    else:
                        self._hear(data)

    def _hear(self, data: bytes) -> None:
        lines, newline, rest = (self._unfinished + data).rpartition(b"\n")
        self._unfinished = rest[-LOG_BYTES - 1 :]
        self._log = (self._log + _REPORTER.sub(self._obey, lines + newline))[-LOG_BYTES - 1 :]

    def _obey(self, report: re.Match[bytes]) -> bytes:
        group, name, amount, status = (
            text.decode(errors="replace").strip() for text in report.groups(b"")
        )
        if amount:
            self._task.count(f"{group}.{name}", int(amount))
        else:
            self.status = status
        return b""


def _send(
    pipe: int, unsent: memoryview | None, feed: Iterator[bytes | memoryview]
) -> memoryview | None:
    """What is left to write of the current chunk, or None when there is no more to do."""
    if not unsent:
        chunk = next(feed, None)
        return None if chunk is None else memoryview(chunk)
    try:
        return unsent[os.write(pipe, unsent) :]
    except BrokenPipeError:
        return None  # Like `head`, it has read all that it wants.


def describe_exit(status: int) -> str:
    if status >= 0:
        return f"ended with exit status {status}"
    cause = "perhaps for lack of memory" if status == -signal.SIGKILL else signal.strsignal(-status)
    return f"was killed by signal {-status} ({cause})"
