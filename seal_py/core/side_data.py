"""Read-only files that every task of a stage needs: an index, a mask, a table."""

import random
import shutil
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import accumulate
from pathlib import Path
from typing import Any, BinaryIO, TypeVar, cast

from seal_py.core import storage
from seal_py.core.cache import node_cache
from seal_py.core.errors import LostWork
from seal_py.core.work_file import FETCH_BYTES, READ_BYTES, WorkFile

T = TypeVar("T")

# What a process keeps loaded, for as many jobs as share a worker.
MOST_LOADED = 16

_loading = threading.RLock()
_loaded: dict[tuple["SideData", Callable[[str], Any]], Any] = {}


@dataclass(frozen=True)
class SideData:
    """A small handle, from `Run.share` or `Run.share_bytes`, that travels with a task."""

    url: str
    version: str
    pieces: tuple[WorkFile, ...] = field(default=(), compare=False)
    """A copy of a local file, for the nodes that can't see it."""

    def is_here(self) -> bool:
        """Whether this node has the file without fetching it."""
        return self._is_in_place() or bool(node_cache().find("side", (self.url, self.version)))

    def path(self) -> str:
        """The file on this node. One from elsewhere is fetched once for all its workers."""
        if self._is_in_place():
            return self.url
        return node_cache().get("side", (self.url, self.version), [], self._write_copy)

    def load(self, loader: Callable[[str], T]) -> T:
        """`loader(path)`, called once in each process. Pass a class or a module's function."""
        with _loading:
            key = self, loader
            _loaded[key] = _loaded.pop(key) if key in _loaded else loader(self.path())
            if len(_loaded) > MOST_LOADED:
                del _loaded[next(iter(_loaded))]
            return cast(T, _loaded[key])

    def _is_in_place(self) -> bool:
        with suppress(OSError):
            return storage.is_local(self.url) and storage.fingerprint(self.url) == self.version
        return False

    def _write_copy(self, path: Path) -> None:
        with path.open("wb") as target:
            self._fetch(target)

    def _fetch(self, target: BinaryIO) -> None:
        """Copy the file here. Nodes take its pieces in random order, or all would queue for one."""
        if self.url.startswith(storage.STORE_SCHEME):
            with storage.open_read(self.url) as source:
                for start in _shuffled(range(0, storage.size(self.url), FETCH_BYTES)):
                    source.seek(start)
                    target.seek(start)
                    target.write(source.read(FETCH_BYTES))
        elif not storage.is_local(self.url):
            with storage.open_read(self.url) as source:
                shutil.copyfileobj(source, target, READ_BYTES)
        elif self.pieces:
            starts = accumulate((piece.size for piece in self.pieces), initial=0)
            for start, piece in _shuffled(list(zip(starts, self.pieces, strict=False))):
                target.seek(start)
                target.writelines(piece.chunks())
        else:
            raise LostWork(self.url)  # This worker joined after the others were asked.


def _shuffled(items: Sequence[T]) -> list[T]:
    return random.SystemRandom().sample(items, len(items))


def release_side_data(folder: str) -> None:
    """Drop what this process has loaded from under `folder`."""
    with _loading:
        for key in [key for key in _loaded if key[0].url.startswith(f"{folder}/")]:
            del _loaded[key]
