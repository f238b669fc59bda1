"""One holder at a time, on any storage. A kill frees the lock.

Where the file system has `flock`, that is the lock. Elsewhere, as on Lustre without it or on S3, it
is a lease: a file that only one can create, which names its holder and is written again every few
seconds. It is free once its holder has ended, or, seen from another machine, has stopped writing.
No two clocks are compared.
"""

import fcntl
import os
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import copy_context
from itertools import count
from pathlib import Path

from seal_py.core import storage
from seal_py.core.errors import LostBlock, SealError
from seal_py.core.processes import start_time, this_machine
from seal_py.core.remote import reaching

# Seconds between a holder's writes, and of silence before another machine takes its lease.
RENEW_SECONDS, LAPSE_SECONDS = 5, 90
LOOK_SECONDS = 0.25

IsHeld = Callable[[], bool]


@contextmanager
def locked(location: storage.Location, *, wait: bool = True) -> Iterator[IsHeld]:
    """Hold a lock file. Without `wait`, one that is taken raises BlockingIOError.

    Gives a function that says if it is still held, as a holder that was paused may have lost it.
    """
    url = os.fspath(location)
    while storage.is_local(url):
        with open(url, "ab") as file:
            try:
                _flock(file.fileno(), wait)
            except BlockingIOError:
                raise
            except OSError:
                storage.remove_file(url)
                break
            if not _still_names(url, file.fileno()):
                continue  # The last holder removed this file while we waited for it.
            try:
                yield lambda: True
            finally:
                with suppress(OSError):
                    Path(url).unlink()
            return
    with _leased(f"{url}.lease", wait) as is_held:
        yield is_held


def is_locked(path: storage.Location) -> bool:
    """Whether someone holds this local lock. A lease from another machine goes by its time."""
    with suppress(OSError):
        lease = Path(f"{path}.lease")
        is_alive = _is_alive(lease.read_bytes())
        return time.time() - lease.stat().st_mtime < LAPSE_SECONDS if is_alive is None else is_alive
    try:
        with open(path, "rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def _flock(descriptor: int, wait: bool) -> None:
    if not wait:
        with suppress(BlockingIOError):
            return fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        time.sleep(LOOK_SECONDS)  # It may be only `is_locked` that has it.
    return fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))


def _still_names(path: str, descriptor: int) -> bool:
    """Not by its count of links: NFS renames a file that is removed while open."""
    try:
        return os.path.samestat(Path(path).stat(), os.fstat(descriptor))
    except FileNotFoundError:
        return False


@contextmanager
def _leased(url: str, wait: bool) -> Iterator[IsHeld]:
    holder = f"{this_machine()} {os.getpid()} {start_time(os.getpid())} {uuid.uuid4().hex}".encode()
    while not _create(url, holder + b" 0"):
        _await_release(url, wait)
    released = threading.Event()

    def is_held() -> bool:
        # One that can't be read was not taken: a store may have lost the block that held it.
        return (lease := _read(url)) is not None and holder.startswith(lease.rpartition(b" ")[0])

    def renew() -> None:
        for number in count(1):
            if released.wait(RENEW_SECONDS):
                return
            with suppress(OSError, SealError):
                if is_held():
                    storage.write_atomically(url, b"%s %d" % (holder, number))

    renewer = threading.Thread(target=copy_context().run, args=[renew], daemon=True)
    renewer.start()
    try:
        yield is_held
    finally:
        released.set()
        renewer.join(RENEW_SECONDS)
        with suppress(OSError, SealError):
            if is_held():
                storage.remove(url)


def _await_release(url: str, wait: bool) -> None:
    """Return once the lease is gone, and remove it if it has lapsed."""
    seen, since = _read(url), time.monotonic()
    while seen is not None:
        is_alive = _is_alive(seen)
        if is_alive is False or (is_alive is None and time.monotonic() - since > LAPSE_SECONDS):
            # One at a time, or a slow second taker would remove the first one's new lease.
            with _leased(f"{url}.taker", wait=True):
                if _read(url) == seen:
                    storage.remove(url)
            return
        if is_alive and not wait:
            raise BlockingIOError(url)
        time.sleep(LOOK_SECONDS)
        if (now := _read(url)) != seen:
            if now and not wait:
                raise BlockingIOError(url)
            seen, since = now, time.monotonic()


def _is_alive(lease: bytes) -> bool | None:
    """None if its holder can't be looked up from here."""
    match lease.decode(errors="replace").split():
        case [machine, process, started, _, _] if machine == this_machine():
            return str(start_time(int(process))) == started
    return None


def _create(url: str, content: bytes) -> bool:
    try:
        if storage.is_local(url):
            with open(url, "xb") as file:
                file.write(content)
        else:
            with reaching(url) as (filesystem, path):
                filesystem.pipe_file(path, content, mode="create")
    except FileExistsError:
        return False
    return True


def _read(url: str) -> bytes | None:
    try:
        return storage.read_bytes(url)
    except FileNotFoundError:
        return None
    except LostBlock:
        return b""
