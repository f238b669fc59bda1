"""Files that are derived from others, made once and kept: a mask, a summary, a fetched copy.

An entry is a file or a folder, named for a digest of all that it depends on. It is made under a
name of its own and then renamed, so readers see it whole, even if two nodes make it at once.

A local source is known by its content, so a link or a copy finds the original's entries. Entries
may also lie beside their sources, in `seal-derived`, as they do in a reference folder.
"""

import hashlib
import os
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from functools import lru_cache
from itertools import filterfalse
from pathlib import Path

from seal_py.core import storage
from seal_py.core.errors import InputError, SealError, UsageError
from seal_py.core.locks import locked
from seal_py.core.options import parse_size
from seal_py.core.versions import WHOLE_BYTES, version

DAY_SECONDS = 24 * 3600
# Room for all that two or three human references need.
DEFAULT_SIZE = "40G"
BESIDE_SOURCES = "seal-derived"

_filled: ContextVar[Path | None] = ContextVar("filled", default=None)


class CacheError(SealError):
    """The cache can't be written. A caller that needs no file may do without it."""


@dataclass(frozen=True)
class Cache:
    folder: Path
    kept_days: int
    """An entry that has been unused for this long goes when another is made."""
    most_bytes: int | None = None
    """Past this the least recently used go too, but none of the last day's: jobs may need those."""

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
        return self._get(self._path(kind, facts, sources), make, sources)

    def discard(self, kind: str, facts: object, sources: Sequence[str]) -> None:
        """Remove an entry from this cache, so that it is made again."""
        with self._explaining():
            storage.remove(str(self.folder / self._name(kind, facts, sources)))

    def _get(self, path: Path, make: Callable[[Path], object], sources: Sequence[str] = ()) -> str:
        if path.parent != self.folder:
            return str(path)
        with self._explaining():
            if not path.exists():
                self.folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                self.folder.mkdir(exist_ok=True)
                with locked(path.with_suffix(".lock")):
                    if not path.exists():
                        self._evict()
                        path = _publish(path, make, any(map(storage.is_stream, sources)))
                        self._shrink()
        with suppress(OSError):  # The cache may be read-only.
            _mark_of(path).touch()
        return str(path)

    def _path(self, kind: str, facts: object, sources: Sequence[str]) -> Path:
        name = self._name(kind, facts, sources)
        own = self.folder / name
        return own if _filled.get() or os.path.exists(own) else _beside(sources, name) or own  # noqa: PTH110

    def _name(self, kind: str, facts: object, sources: Sequence[str]) -> str:
        return _entry_name(kind, facts, [self._identity(url) for url in sources])

    def _identity(self, url: str) -> object:
        if storage.is_stream(url):
            return uuid.uuid4()  # A pipe's content is unknown until it is read.
        if not storage.exists(url):
            raise InputError(f"{url} does not exist. Check its name and folder.")
        if not storage.is_local(url):
            return url, storage.fingerprint(url), version(url)
        real = Path(url).resolve()
        if not real.is_file():
            raise InputError(f"{url} is not a file. Check its name.")
        # The name may tell the format, and is in the notes that an entry keeps.
        return real.name, self._checksum(str(real))

    def _checksum(self, path: str) -> str:
        """A digest of all of a file. A large one is read once, and its digest is an entry."""
        sampled = version(path)
        if storage.size(path) <= WHOLE_BYTES:
            return sampled
        # A reference folder is never edited, and may be moved.
        portable = _entry_name("sha256", Path(path).name, sampled)
        if found := _beside([path], portable):
            return found.read_text()
        state = storage.fingerprint(path), sampled
        name = portable if _filled.get() else _entry_name("sha256", path, state)
        try:
            entry = self._get(self.folder / name, lambda new: new.write_text(_sha256(path, state)))
        except CacheError:
            return _sha256(path, state)
        return Path(entry).read_text()

    def _evict(self) -> None:
        for path in sorted(self.folder.iterdir(), key=lambda path: path.suffix == ".used"):
            days = 1 if path.suffix == ".partial" else self.kept_days
            with suppress(OSError):
                if _idle_seconds(path) > days * DAY_SECONDS:
                    _remove(path)

    def _shrink(self) -> None:
        entries = []
        for path in self.folder.iterdir() if self.most_bytes is not None else ():
            with suppress(OSError):
                files = path.iterdir() if path.is_dir() else [path]
                size = sum(file.lstat().st_size for file in files)
                entries.append((_idle_seconds(path), size, path))
        excess = sum(size for _, size, _ in entries) - (self.most_bytes or 0)
        for idle, size, path in sorted(entries, reverse=True):
            if size and excess > 0 and idle > DAY_SECONDS:
                with suppress(OSError):
                    _remove(path)
                    excess -= size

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
    if folder := _filled.get():
        return Cache(folder, kept_days=30)
    size = os.environ.get("SEAL_CACHE_SIZE") or DEFAULT_SIZE
    try:
        return Cache(_user_folder() / "derived", kept_days=30, most_bytes=parse_size(size))
    except UsageError:
        raise UsageError(f"SEAL_CACHE_SIZE must be a size such as 40G, not {size!r}.") from None


@contextmanager
def keeping_beside(sources: Path) -> Iterator[None]:
    """What this thread derives meanwhile is kept in the folder of its `sources`, for good."""
    token = _filled.set(folder := sources / BESIDE_SOURCES)
    try:
        yield
    finally:
        _filled.reset(token)
    for mark in folder.glob("*.used"):
        mark.unlink()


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


def _entry_name(kind: str, *key: object) -> str:
    return f"{hashlib.sha256(ascii((kind, *key)).encode()).hexdigest()}.{kind}"


def _beside(sources: Sequence[str], name: str) -> Path | None:
    folders = (Path(url).resolve().parent for url in filter(storage.is_local, sources))
    return next(filter(os.path.exists, (each / BESIDE_SOURCES / name for each in folders)), None)


@lru_cache(maxsize=64)
def _sha256(path: str, _state: object) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _idle_seconds(path: Path) -> float:
    used = _mark_of(path) if _mark_of(path).exists() else path
    return time.time() - used.lstat().st_mtime


def _remove(path: Path) -> None:
    """Renamed first, so that nobody finds half of a folder."""
    storage.remove(str(path.rename(_partial_of(path))))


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
