"""A job's work files on the workers' disks, with one copy: `seal-work://DISK/RUN/NAME`.

The name says where the file is, so thousands of spills cost the catalogue nothing, and workers
without a lasting folder can hold them too. One whose disk is away counts as missing.
"""

import errno
import random
from functools import partial
from typing import Any, BinaryIO, cast

from fsspec.spec import AbstractBufferedFile, AbstractFileSystem

from seal_py.core import storage
from seal_py.store.link import Link, link_to
from seal_py.store.members import Member
from seal_py.store.reading import count_read, open_ranges

# Bytes sent at once to another worker's disk.
SEND_BYTES = 4 << 20
# A disk with fewer bytes free gets others' files only if no disk has much more.
ROOM_BYTES = 1 << 30


class WorkFiles(AbstractFileSystem):
    """The file system of `seal-work://`, with as much as `storage` uses."""

    protocol = "seal-work"

    def __init__(self, cluster: Link | str | None = None, **options: Any) -> None:
        super().__init__(**options)
        self.link = link_to(cluster)

    def place(self, path: str, stripe: int | None) -> str:
        """`path` on the writer's own disk, or on that of `stripe`. A client has none of its own."""
        holder = self.link.home
        if stripe is not None or holder is None:
            members = self.link.view().members
            if not members:
                raise ConnectionError("The cluster has no workers")
            least = min(ROOM_BYTES, max(each.free_bytes for each in members.values()) // 4)
            names = sorted(name for name, each in members.items() if each.free_bytes >= least)
            holder = members[random.choice(names) if stripe is None else names[stripe % len(names)]]
        return f"{holder.id}/{path.partition('/')[2]}"

    def _open(self, path: str, mode: str, **_: Any) -> BinaryIO:
        if mode == "rb":
            return open_ranges(partial(self.cat_file, path), self.size(path))
        disk, _slash, name = path.partition("/")
        if self.link.disk and self.link.disk.id == disk:
            return storage.open_write(self.link.disk.work_path(name))
        return cast(BinaryIO, _Sender(self, path, "wb", SEND_BYTES, holder=self._holder(path)))

    def cat_file(self, path: str, start: int, end: int) -> bytes:
        data: bytes = self._call(path, "read_work", start, end)
        count_read(self.link, self._holder(path), len(data))
        return data

    def size(self, path: str) -> int:
        return int(self._call(path, "size_of_work"))

    def rm(self, path: str, **_: object) -> None:
        disk, _slash, name = path.partition("/")
        if disk == storage.ANY_DISK:
            self.link.call_all("remove_work", name)
        else:
            self._call(path, "remove_work")

    def _holder(self, path: str) -> Member:
        disk, home = path.partition("/")[0], self.link.home
        holder = home if home and home.id == disk else self.link.member(disk)
        if holder is None:
            raise _missing(path)
        return holder

    def _call(self, path: str, method: str, *arguments: object) -> Any:
        holder, name = self._holder(path), path.partition("/")[2]
        try:
            if holder is self.link.home:
                return getattr(self.link.disk, method)(name, *arguments)
            return self.link.call(holder, method, name, *arguments)
        except OSError as error:
            raise _missing(path) from error


class _Sender(AbstractBufferedFile):
    def _upload_chunk(self, final: bool = False) -> None:
        holder, name = self.kwargs["holder"], self.path.partition("/")[2]
        try:
            self.fs.link.call(holder, "write_work", name, self.offset, self.buffer.getvalue())
        except OSError as error:
            # Not as it is: a full disk over there must not count against the writer's own.
            raise ConnectionError(f"Can't write to worker {holder}: {error}") from error


def _missing(path: str) -> OSError:
    return FileNotFoundError(errno.ENOENT, "Its worker has lost it", storage.WORK_SCHEME + path)
