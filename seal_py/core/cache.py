"""Files that are derived from others, made once and kept: a mask, a summary, a fetched copy.

An entry is a file or a folder, named for a digest of all that it depends on. It is made under a
name of its own and then renamed, so readers see it whole, even if two nodes make it at once.
"""

import hashlib
import os
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import filterfalse
from pathlib import Path

from seal_py.core import storage
from seal_py.core.errors import InputError, SealError
from seal_py.core.locks import locked
from seal_py.core.versions import version

DAY_SECONDS = 24 * 3600


class CacheError(SealError):
    """The cache can't be written. A caller that needs no file may do without it."""


@dataclass(frozen=True)
class Cache:
    folder: Path
    kept_days: int
    """An entry that has been unused for this long goes when another is made."""

    def find(self, kind: str, facts: object, sources: Sequence[str] = ()) -> str | None:
        """The entry's path, if `get` would not have to make it."""
        path = self._path(kind, facts, sources)
        return str(path) if os.path.exists(path) else None  # noqa: PTH110 - Path's may raise

    def get(
        self, kind: str, facts: object, sources: Sequence[str], make: Callable[[Path], object]
    ) -> str:
        """The path of the entry that `make(path)` writes, which is called if there is none.

        The entry depends on the files in `sources` and on the `repr` of `facts`, which must hold
        the version of its format. One made from a pipe is made each time, and kept only once.
        """
        path = self._path(kind, facts, sources)
        with self._explaining():
            if not path.exists():
                self.folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                self.folder.mkdir(exist_ok=True)
                with locked(path.with_suffix(".lock")):
                    if not path.exists():
                        self._evict()
                        path = _publish(path, make, any(map(storage.is_stream, sources)))
        with suppress(OSError):  # The cache may be read-only.
            _mark_of(path).touch()
        return str(path)

    def _path(self, kind: str, facts: object, sources: Sequence[str]) -> Path:
        key = ascii((kind, facts, [_identity(url) for url in sources]))
        return self.folder / f"{hashlib.sha256(key.encode()).hexdigest()}.{kind}"

    def _evict(self) -> None:
        for path in sorted(self.folder.iterdir(), key=lambda path: path.suffix == ".used"):
            days = 1 if path.suffix == ".partial" else self.kept_days
            with suppress(OSError):
                used = _mark_of(path) if _mark_of(path).exists() else path
                if time.time() - used.lstat().st_mtime > days * DAY_SECONDS:
                    # Renamed first, so that nobody finds half of a folder.
                    storage.remove(str(path.rename(_partial_of(path))))

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            named = Path(str(error.filename))
            if not (named.is_relative_to(self.folder) or named in self.folder.parents):
                raise
            raise CacheError(
                f"Can't write to the cache in {self.folder}: {error.strerror}. "
                "Set SEAL_CACHE to a folder of yours with more room."
            ) from error


def user_cache() -> Cache:
    """The cache for what is slow to make. Nodes may share it."""
    return Cache(_user_folder() / "derived", kept_days=30)


def node_cache() -> Cache:
    """The cache for fetched copies. A home folder is seldom on the node's own disk."""
    folder = Path(os.environ.get("SEAL_CACHE") or tempfile.gettempdir(), f"seal-side-{os.getuid()}")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if folder.lstat().st_uid != os.getuid():
        raise SealError(f"{folder} belongs to another user. Set SEAL_CACHE to a folder of yours.")
    return Cache(folder, kept_days=1)


def _user_folder() -> Path:
    base = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("SEAL_CACHE") or base / "seal")


def cache_folder() -> Path:
    """`SEAL_CACHE`, or the user's cache, for files that are not a `Cache`'s entries."""
    (folder := _user_folder()).mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def _identity(url: str) -> object:
    if storage.is_stream(url):
        return uuid.uuid4()  # A pipe's content is unknown until it is read.
    if not storage.exists(url):
        raise InputError(f"{url} does not exist. Check its name and folder.")
    real = os.path.realpath(url) if storage.is_local(url) else url
    return real, storage.fingerprint(url), version(url)


def _publish(path: Path, make: Callable[[Path], object], by_content: bool) -> Path:
    partial = _partial_of(path)
    try:
        with storage.naming(str(partial)):
            make(partial)
            files = partial.iterdir() if partial.is_dir() else [partial]
            for each in filterfalse(Path.is_symlink, files):
                with each.open("rb") as file:
                    os.fsync(file.fileno())
                    if by_content:
                        path = path.with_stem(hashlib.file_digest(file, "sha256").hexdigest())
        if not path.exists():  # Another node's may be in use by now.
            partial.rename(path)
        return path
    finally:
        storage.remove(str(partial))


def _partial_of(path: Path) -> Path:
    return path.with_name(f"{uuid.uuid4().hex}.partial")


def _mark_of(path: Path) -> Path:
    """The file whose time is an entry's last use. Running jobs rely on the entry's own times."""
    return path.with_suffix(".used")
