"""One holder at a time, on any storage. A kill frees the lock.

The lock is a lease: a file that only one can create, which names its holder and is written again
every few seconds. It is free once its holder has ended, or, seen from another machine, has stopped
writing. `flock` is taken too where it exists, since it also stands while a holder is suspended. It
can't replace the lease: on BeeGFS, and on some mounts of NFS and Lustre, it holds within one node.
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
from seal_py.core.processes import start_time, this_kernel, this_machine
from seal_py.core.remote import reaching

# Seconds between a holder's writes, and of silence before another machine takes its lease.
RENEW_SECONDS, LAPSE_SECONDS = 5, 90
# Seconds of silence that are enough if the lease's time, which another clock set, says so too.
STALE_SECONDS = 15
LOOK_SECONDS = 0.25
# What an S3 server answers to the second of two that create an object.
CONFLICT_STATUSES = 409, 412

IsHeld = Callable[[], bool]


@contextmanager
def locked(location: storage.Location, *, wait: bool = True) -> Iterator[IsHeld]:
    """Hold a lock file. Without `wait`, one that is taken raises BlockingIOError.

    Gives a function that says if it is still held, as a holder that was paused may have lost it.
    """
    url = os.fspath(location)
    with _flocked(url, wait) as mount, _leased(f"{url}.lease", wait, mount) as is_held:
        yield is_held


def is_locked(path: storage.Location) -> bool:
    """Whether someone holds this local lock. A lease from another machine goes by its time."""
    mount = ""
    try:
        with open(path, "rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            mount = _mount_of(file.fileno())
    except BlockingIOError:
        return True
    except OSError:
        pass
    with suppress(OSError):
        is_alive = _is_alive(Path(lease := f"{path}.lease").read_bytes(), mount)
        return not _is_stale(lease) if is_alive is None else is_alive
    return False


@contextmanager
def _flocked(url: str, wait: bool) -> Iterator[str]:
    """Gives the mount within which nobody else has the lock, or nothing if there is no `flock`."""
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
                yield _mount_of(file.fileno())
            finally:
                with suppress(OSError):
                    Path(url).unlink()
            return
    yield ""


def _mount_of(descriptor: int) -> str:
    return f"{this_kernel()}:{os.fstat(descriptor).st_dev}"


def _flock(descriptor: int, wait: bool) -> None:
    if not wait:
        with suppress(BlockingIOError):
            return fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        time.sleep(LOOK_SECONDS)  # It may be only `is_locked` that has it.
    return fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))


def _still_names(path: str, descriptor: int) -> bool:
    """Whether `path` is still the open file. NFS renames one that is removed while open."""
    try:
        return os.path.samestat(Path(path).stat(), os.fstat(descriptor))
    except FileNotFoundError:
        return False


@contextmanager
def _leased(url: str, wait: bool, mount: str) -> Iterator[IsHeld]:
    process = f"{this_machine()} {os.getpid()} {start_time(os.getpid())}"
    holder = f"{process} {mount}/{uuid.uuid4().hex}".encode()
    while not _create(url, holder + b" 0"):
        _await_release(url, wait, mount)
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


def _await_release(url: str, wait: bool, mount: str) -> None:
    """Return once the lease is gone, and remove it if it has lapsed."""
    seen, since = _read(url), time.monotonic()
    while seen is not None:
        is_alive, silence = _is_alive(seen, mount), time.monotonic() - since
        has_lapsed = silence > LAPSE_SECONDS or (silence > STALE_SECONDS and _is_stale(url))
        if is_alive is False or (is_alive is None and has_lapsed):
            # One at a time, or a slow second taker would remove the first one's new lease.
            with _leased(f"{url}.taker", True, mount):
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


def _is_alive(lease: bytes, mount: str) -> bool | None:
    """Whether the holder lives, or None if unknown. The caller has the `flock` on `mount`."""
    match lease.decode(errors="replace").split():
        case [machine, process, started, _, _] if machine == this_machine():
            return str(start_time(int(process))) == started
        case [_, _, _, token, _] if mount and token.startswith(f"{mount}/"):
            return False  # It was another user's or container's, and would still have the flock.
    return None


def _is_stale(url: str) -> bool:
    with suppress(OSError):
        return storage.is_local(url) and time.time() - Path(url).stat().st_mtime > LAPSE_SECONDS
    return False


def _create(url: str, content: bytes) -> bool:
    try:
        if storage.is_local(url):
            _create_local(url, content)
        else:
            with reaching(url) as (filesystem, path):
                filesystem.pipe_file(path, content, mode="create")
    except OSError as error:
        if isinstance(error, FileExistsError) or (url.startswith("s3://") and _is_conflict(error)):
            return _read(url) == content  # Ours, if the request was sent twice.
        raise
    return True


def _is_conflict(error: OSError) -> bool:
    """s3fs gives FileExistsError only for AWS's own wording, which MinIO does not use."""
    answer = getattr(error.__cause__, "response", None) or {}
    return answer.get("ResponseMetadata", {}).get("HTTPStatusCode") in CONFLICT_STATUSES


def _create_local(path: str, content: bytes) -> None:
    with storage.naming(path), open(path, "xb", buffering=0) as file:
        try:
            file.write(content)
        except BaseException:
            Path(path).unlink()  # An empty lease names nobody, and would have to lapse.
            raise


def _read(url: str) -> bytes | None:
    try:
        return storage.read_bytes(url)
    except FileNotFoundError:
        return None
    except LostBlock:
        return b""
