"""How each kind of storage takes a file: tasks write its stretches at once, and then it appears."""

import os
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from seal_py.core import storage
from seal_py.core.errors import LostBlock, LostWork
from seal_py.core.task import Cancelled
from seal_py.core.work_file import WorkFile

Piece = bytes | WorkFile


def size_of(piece: Piece) -> int:
    return piece.size if isinstance(piece, WorkFile) else len(piece)


def chunks_of(pieces: Iterable[Piece], cancel: threading.Event | None = None) -> Iterator[bytes]:
    for piece in pieces:
        for chunk in piece.chunks() if isinstance(piece, WorkFile) else [piece]:
            if cancel and cancel.is_set():
                raise Cancelled
            yield chunk


class Destination(ABC):
    """It travels with the tasks that call `write`, each of which may run twice."""

    stretch_bytes: float = 64 << 20
    """The least that one task writes, but for the last."""
    workers_can_write = True

    def __init__(self, url: str) -> None:
        self.url = url

    @abstractmethod
    def write(
        self, number: int, start: int, pieces: Sequence[Piece], cancel: threading.Event
    ) -> Any:
        """Store a stretch, safe but unseen. Returns a receipt."""

    @abstractmethod
    def show(self, receipts: list[Any]) -> None:
        """Make the whole file appear."""

    @abstractmethod
    def abandon(self, receipts: list[Any]) -> None:
        """Remove what was written."""


class LocalFile(Destination):
    """A hidden file beside the output, which is renamed.

    If the output is one local work file, it is a hard link to that: no copy, and no more disk.
    """

    def __init__(self, url: str, hidden: str, pieces: Sequence[Piece]) -> None:
        super().__init__(url)
        self._hidden = hidden
        with storage.naming(url):
            storage.open_write(hidden).close()
            _keep_private(hidden, url)
            only = pieces[0] if len(pieces) == 1 else None
            self._linked = isinstance(only, WorkFile) and _link_over(hidden, only.url)

    def write(
        self, number: int, start: int, pieces: Sequence[Piece], cancel: threading.Event
    ) -> None:
        with storage.naming(self.url), open(self._hidden, "r+b") as file:
            file.seek(start)
            for chunk in chunks_of(pieces, cancel):  # Reading a work file checks it.
                if not self._linked:
                    file.write(chunk)
            file.flush()
            os.fsync(file.fileno())

    def show(self, receipts: list[Any]) -> None:
        os.utime(self._hidden)  # Readers distrust an index that is older than its data.
        Path(self._hidden).replace(os.path.realpath(self.url))
        self.abandon(receipts)  # A rename onto another link to the same file leaves both.

    def abandon(self, receipts: list[Any]) -> None:
        storage.remove(self._hidden)


def _keep_private(path: str, old: str) -> None:
    """Give others no access to `path` that they lack to the `old` file that it will replace."""
    with suppress(OSError):
        Path(path).chmod(Path(path).stat().st_mode & (Path(old).stat().st_mode | 0o700))


def _link_over(path: str, source: str) -> bool:
    """Only if `source` has the group, mode and ACL that the empty `path` got from its folder."""

    def access(name: str) -> object:
        status = Path(name).stat()
        extras = {key: os.getxattr(name, key) for key in os.listxattr(name)}
        return status.st_dev, status.st_gid, status.st_mode, extras

    with suppress(OSError):
        if access(source) == access(path):
            Path(path).unlink()
            os.link(source, path)
            return True
    Path(path).touch()
    return False


class StoreFile(Destination):
    """Each task makes blocks of its own, and the manifest strings them together."""

    def write(
        self, number: int, start: int, pieces: Sequence[Piece], cancel: threading.Event
    ) -> Any:
        filesystem, path = storage.remote(self.url)
        with filesystem.open(path, "wb", autocommit=False) as file:
            file.writelines(chunks_of(pieces, cancel))
        return file.blocks

    def show(self, receipts: list[Any]) -> None:
        filesystem, path = storage.remote(self.url)
        try:
            filesystem.link.ask("commit", path, [b for blocks in receipts for b in blocks], True)
        except LostBlock as error:  # With its workers, or by a scheduler that has restarted.
            raise LostWork(self.url) from error

    def abandon(self, receipts: list[Any]) -> None:
        filesystem, _ = storage.remote(self.url)
        filesystem.link.ask("abandon", [block for blocks in receipts for block in blocks])


class S3Object(Destination):
    """A multipart upload, which needs no rename: the object appears on completion."""

    # S3 takes at most 10,000 parts.
    MAX_PARTS = 9000

    def __init__(self, url: str, size: int) -> None:
        super().__init__(url)
        self.stretch_bytes = max(self.stretch_bytes, size / self.MAX_PARTS)
        self._upload = self._call("create_multipart_upload")["UploadId"]

    def write(
        self, number: int, start: int, pieces: Sequence[Piece], cancel: threading.Event
    ) -> Any:
        body = b"".join(chunks_of(pieces, cancel))
        part = self._call("upload_part", UploadId=self._upload, PartNumber=number + 1, Body=body)
        return {"PartNumber": number + 1, "ETag": part["ETag"]}

    def show(self, receipts: list[Any]) -> None:
        parts = {"Parts": receipts}
        self._call("complete_multipart_upload", UploadId=self._upload, MultipartUpload=parts)

    def abandon(self, receipts: list[Any]) -> None:
        self._call("abort_multipart_upload", UploadId=self._upload)

    def _call(self, method: str, **arguments: Any) -> Any:
        with storage.reaching(self.url) as (filesystem, path):
            bucket, key, _ = filesystem.split_path(path)
            return filesystem.call_s3(method, Bucket=bucket, Key=key, **arguments)


class OtherFile(Destination):
    """Whatever else fsspec knows: one stream, committed by that file system's own means."""

    stretch_bytes = float("inf")
    workers_can_write = False

    def write(
        self, number: int, start: int, pieces: Sequence[Piece], cancel: threading.Event
    ) -> Any:
        filesystem, path = storage.remote(self.url)
        file = filesystem.open(path, "wb", autocommit=False)
        try:
            for chunk in chunks_of(pieces, cancel):
                file.write(chunk)
            file.close()
        except BaseException:
            with suppress(Exception):
                file.discard()
            raise
        return file

    def show(self, receipts: list[Any]) -> None:
        receipts[0].commit()

    def abandon(self, receipts: list[Any]) -> None:
        for file in receipts:
            file.discard()
