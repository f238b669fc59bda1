"""The folder that holds a run's journal and work files. Seal makes it, so it may remove it."""

import errno
import hashlib
import os
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TypeVar, cast

from seal_py.core import storage
from seal_py.core.errors import SealError
from seal_py.core.executors.base import Executor
from seal_py.core.journal import Journal
from seal_py.core.locks import locked
from seal_py.core.progress import Progress
from seal_py.core.secrets import masked

T = TypeVar("T")

# The version of everything in a work folder: the journal, the spills' blocks and packed records.
WORK_FORMAT = 6
# Seconds before each further try to remove a folder. NFS and FUSE keep a removed file under
# another name until they hear that it is closed.
TIDYING_PAUSES = (0.01, 0.05, 0.2, 1)
_SUFFIX = ".seal-work"


class WorkFolder:
    """A claimed folder, with the journal of the run that has this `identity`."""

    def __init__(
        self,
        url: str,
        identity: str,
        executor: Executor,
        progress: Progress,
        check_claim: Callable[[], None],
    ) -> None:
        self._url, self._identity = url, identity
        self._executor, self._progress = executor, progress
        self.check_claim = check_claim
        self.scratch = executor.scratch(url)
        """Where tasks write. On a cluster, that is the workers' own disks."""
        self.journal = Journal(f"{url}/journal", identity)
        if not self.journal.resume():
            self.clear()
            self.journal.begin()

    def remember(self, name: str, decide: Callable[[], T]) -> T:
        entry = self.journal.get(f"{name}.decision")
        if entry is None:
            entry = [decide()]
            self.journal.put(f"{name}.decision", entry)
        return cast(T, entry[0])

    def side_url(self, name: str) -> str:
        return f"{self._url}/side/{self._identity[:16]}-{name}"

    def clear(self) -> None:
        """Remove the work. What stays is harmless, since a journal's pages name their job."""
        self.check_claim()
        self._executor.settle()
        self._executor.release(self._url)
        storage.remove(f"{self._url}/journal/identity")
        if self._executor.in_process and storage.is_local(self.scratch):
            _unlink_in_parallel(self.scratch, self._executor.slots)
        for url in (f"{self._url}/journal", f"{self._url}/side", self.scratch):
            try:
                remove_patiently(url)
            except OSError as error:
                self._progress.note(masked(f"{url} is left behind: {error.strerror}."))


def choose_work_folder(name: str, output: str | None, work_dir: storage.Location | None) -> str:
    """The work folder's URL. The same command gets the same one, and no other command does."""
    if output is None or storage.is_stream(output):
        parent = storage.absolute(work_dir or tempfile.gettempdir())
        return f"{parent}/seal-{name}-{uuid.uuid4().hex[:16]}"
    output = storage.absolute(output).rstrip("/")
    if work_dir is None:
        return output + _SUFFIX
    digest = hashlib.sha256(os.fsencode(output)).hexdigest()[:16]
    return f"{storage.absolute(work_dir).rstrip('/')}/seal-{name}-{digest}"


@contextmanager
def claim_work_folder(folder: str, output: str | None) -> Iterator[Callable[[], None]]:
    """Keep other runs out of the folder, and off the output whatever their `--work-dir`.

    Gives a check that the claim still stands.
    """
    with ExitStack() as stack:
        claims = []
        if output is not None and not storage.is_stream(output):
            beside = choose_work_folder("", output, None)
            if beside != folder:
                with suppress(OSError):  # That may be why the user named a --work-dir.
                    claims.append(stack.enter_context(_claimed(beside, is_private=False)))
        claims.append(stack.enter_context(_claimed(folder, is_private=True)))

        def check() -> None:
            if not all(is_held() for is_held in claims):
                raise SealError(f"Another run has taken over {output} while this one was paused.")

        yield check


def remove_patiently(url: str, remove: Callable[[str], None] = storage.remove) -> None:
    for pause in TIDYING_PAUSES:
        try:
            return remove(url)
        except OSError as error:
            if error.errno not in (errno.ENOTEMPTY, errno.EBUSY):
                raise
        time.sleep(pause)
    return remove(url)


def _unlink_in_parallel(folder: str, threads: int) -> None:
    """A genome's parts would take one thread seconds. It follows no link, and may leave files."""
    with ThreadPoolExecutor(threads) as pool:
        for parent, _, names in () if Path(folder).is_symlink() else os.walk(folder):
            for name in names:
                pool.submit(Path(parent, name).unlink)


@contextmanager
def _claimed(folder: str, is_private: bool) -> Iterator[Callable[[], bool]]:
    with ExitStack() as stack:
        if storage.is_local(folder):
            Path(folder).mkdir(mode=0o700, parents=True, exist_ok=True)
            if is_private:
                _refuse_another_owner(Path(folder))
            stack.callback(_remove_if_empty, Path(folder))
        try:
            is_held = stack.enter_context(locked(f"{folder}/lock", wait=False))
        except BlockingIOError:
            raise SealError(
                f"Another run is writing the same output (it holds {folder}). "
                "Wait for it, or choose another output."
            ) from None
        yield is_held


def _refuse_another_owner(folder: Path) -> None:
    """The journal is unpickled, so whoever can write it could run code as this user.

    Some network file systems show another owner, so compare with a file that we have just made.
    """
    with tempfile.TemporaryFile(dir=folder) as ours:
        if folder.lstat().st_uid != os.fstat(ours.fileno()).st_uid:
            raise SealError(f"{folder} belongs to another user. Choose a --work-dir of your own.")


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        if all(entry.name.startswith(".") for entry in folder.iterdir()):
            remove_patiently(str(folder), os.rmdir)
