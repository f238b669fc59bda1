"""The folder that holds a run's journal and work files. Seal makes it, so it may remove it."""

import hashlib
import os
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from seal_py.core import storage
from seal_py.core.errors import SealError

# The version of everything in a work folder: the journal, and the spills' blocks.
WORK_FORMAT = 2
_LOCK = "lock"


def choose_work_folder(name: str, output: str | None, work_dir: storage.Location | None) -> str:
    """The same command gets the same folder, and no other command does."""
    if output is None or storage.is_stream(output):
        parent = storage.absolute(work_dir or tempfile.gettempdir())
        return f"{parent}/seal-{name}-{uuid.uuid4().hex[:16]}"
    output = storage.absolute(output).rstrip("/")
    if work_dir is None:
        return f"{output}.seal-work"
    digest = hashlib.sha256(os.fsencode(output)).hexdigest()[:16]
    return f"{storage.absolute(work_dir).rstrip('/')}/seal-{name}-{digest}"


@contextmanager
def claim_work_folder(folder: str) -> Iterator[None]:
    """Keep other runs out of the folder, and remove it afterwards if it is empty."""
    if not storage.is_local(folder):
        yield
        return
    path = Path(folder)
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    # The journal is unpickled, so whoever can write it could run code as this user. Some network
    # file systems show another owner, so compare with a file that we have just made.
    with tempfile.TemporaryFile(dir=path) as ours:
        if path.lstat().st_uid != os.fstat(ours.fileno()).st_uid:
            raise SealError(f"{folder} belongs to another user. Choose a --work-dir of your own.")
    with ExitStack() as stack:
        stack.callback(_remove_if_empty, path)
        try:
            stack.enter_context(storage.locked(path / _LOCK, wait=False))
        except BlockingIOError:
            raise SealError(
                f"Another run is writing the same output (it holds {folder}). "
                "Wait for it, or choose another output."
            ) from None
        yield


def _remove_if_empty(path: Path) -> None:
    with suppress(OSError):
        path.rmdir()
