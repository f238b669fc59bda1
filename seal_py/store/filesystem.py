"""`seal://`, for fsspec."""

import errno
import io
import posixpath
from functools import partial
from typing import Any, cast

from fsspec import AbstractFileSystem
from fsspec.core import get_compression

from seal_py.store.catalogue import Entry, Located
from seal_py.store.link import Link, link_to
from seal_py.store.reading import open_ranges, read_blocks
from seal_py.store.upkeep import Status
from seal_py.store.writing import BLOCK_BYTES, COPIES, BlockWriter, StoreFile, TextWriter


class SealFileSystem(AbstractFileSystem):
    """The store of `cluster`, which is a connection file; by default that of `SEAL_CLUSTER`.

    Folders are implied by the names of files. `open` takes `copies` and `block_size`.
    """

    protocol = "seal"
    destination = StoreFile

    def __init__(self, cluster: Link | str | None = None, **options: Any) -> None:
        super().__init__(**options)
        self._cluster = cluster

    @property
    def link(self) -> Link:
        return link_to(self._cluster)

    @classmethod
    def _strip_protocol(cls, path: Any) -> Any:
        if isinstance(path, list):
            return [cls._strip_protocol(each) for each in path]
        return posixpath.normpath("/" + str(path).removeprefix("seal://")).strip("/")

    @classmethod
    def url(cls, path: str) -> str:
        return f"seal://{cls._strip_protocol(path)}"

    def info(self, path: str, **_: Any) -> dict[str, Any]:
        return _details(self.link.ask("stat", self._strip_protocol(path)))

    def exists(self, path: str, **_: Any) -> bool:
        """Whether the path exists. Unlike fsspec's own, it raises if the cluster is down."""
        try:
            return bool(self.info(path))
        except FileNotFoundError:
            return False

    def entries(self, path: str, recursive: bool = False) -> list[Entry]:
        return list(self.link.ask("listing", self._strip_protocol(path), recursive))

    def ls(self, path: str, detail: bool = True, **_: Any) -> list[Any]:
        return [_details(entry) if detail else entry.path for entry in self.entries(path)]

    def ukey(self, path: str) -> str:
        return str(self.info(path)["version"])

    def locate(self, path: str, start: int = 0, end: int | None = None) -> list[Located]:
        return list(self.link.ask("locate", self._strip_protocol(path), start, end))

    def holders(self, paths: list[str]) -> list[list[tuple[int, int, list[str]]]]:
        """For each file, where each block starts and ends, and the disks that have it."""
        return list(self.link.ask("holders", self._strip_protocol(paths)))

    def cat_file(
        self, path: str, start: int | None = None, end: int | None = None, **_: Any
    ) -> bytes:
        if start is None or end is None or start < 0 or end < 0:
            start, end, _step = slice(start, end).indices(self.size(path))
        blocks = self.locate(path, start, end)
        return read_blocks(self.link, self._strip_protocol(path), blocks, start, end)

    def pipe_file(self, path: str, value: bytes, mode: str = "overwrite", **options: Any) -> None:
        """Write a whole file. Of two that create one at once, one gets FileExistsError."""
        with self.open(path, "xb" if mode == "create" else "wb", **options) as file:
            file.write(value)

    def open(self, path: str, mode: str = "rb", *more: Any, **options: Any) -> Any:
        if "r" not in mode and get_compression(path, options.get("compression")):
            # Closing the compressor would not close the file, which would then never appear.
            raise io.UnsupportedOperation("To compress what you write, use `fsspec.open`.")
        file = super().open(path, mode, *more, **options)
        if "r" in mode or "b" in mode:
            return file
        return TextWriter(file.detach(), file.encoding, file.errors, options.get("newline"))

    def mv(self, path1: str, path2: str, **_: Any) -> None:
        self.link.ask("move", self._strip_protocol(path1), self._strip_protocol(path2))

    def rm(
        self, path: str | list[str], recursive: bool = False, forever: bool = False, **_: Any
    ) -> None:
        """Move files to the trash, or remove them `forever`."""
        for each in self._strip_protocol(path if isinstance(path, list) else [path]):
            if not recursive and self.info(each)["type"] == "directory":
                raise IsADirectoryError(errno.EISDIR, "It is a folder; give -r", f"seal://{each}")
            self.link.ask("remove", each, forever)

    def rm_file(self, path: str) -> None:
        self.rm(path)

    def restore(self, path: str) -> int:
        """Undo the latest removal of a file or a folder. Returns the number of files."""
        return int(self.link.ask("restore", self._strip_protocol(path)))

    def trash(self, path: str = "") -> list[Entry]:
        """The removed files, under their old names and with the times of their removal."""
        return list(self.link.ask("trash", self._strip_protocol(path)))

    def status(self) -> Status:
        return cast(Status, self.link.ask("status"))

    def check(self) -> int:
        """Read every copy now, and mend what can be. Returns the number of bad copies."""
        return int(self.link.ask("check"))

    def balance(self) -> int:
        """Even out the disks. Returns the number of blocks moved."""
        return sum(iter(partial(self.link.ask, "balance"), 0))

    def drain(self, worker: str) -> None:
        self.link.ask("drain", worker)

    def _open(
        self,
        path: str,
        mode: str = "rb",
        block_size: int | None = None,
        autocommit: bool = True,
        copies: int = COPIES,
        kin: str | None = None,
        **_: Any,
    ) -> Any:
        if mode == "rb":
            blocks = self.locate(path)
            size = sum(located.block.size for located in blocks)
            return open_ranges(partial(read_blocks, self.link, path, blocks), size)
        if mode not in ("wb", "xb"):
            raise io.UnsupportedOperation("A file in the store is written once, from its start.")
        return BlockWriter(
            self.link,
            path,
            copies=copies,
            block_size=block_size or BLOCK_BYTES,
            overwrite=mode == "wb",
            autocommit=autocommit,
            kin=kin,
        )


def _details(entry: Entry) -> dict[str, Any]:
    return {
        "name": entry.path,
        "type": "file" if entry.version else "directory",
        "size": entry.size,
        "mtime": entry.time,
        "version": entry.version,
        "copies": entry.copies,
    }
