"""How each kind of storage takes a file: tasks write its stretches at once, and then it appears."""

import io
import os
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from seal_py.core import storage
from seal_py.core.direct_writes import write_directly
from seal_py.core.stretches import Piece, size_of
from seal_py.core.work_file import WorkFile

# Bytes. A multiple of every page and block size: NFS clients write whole pages, so two hosts that
# shared one would undo each other's bytes.
STRETCH_BYTES = 64 << 20


class Destination(ABC):
    """An output on one kind of storage. It travels with the tasks that `write`, perhaps twice."""

    stretch_bytes = STRETCH_BYTES
    """What one task writes, but for the last."""
    workers_can_write = True

    def __init__(self, url: str) -> None:
        self.url = url

    @abstractmethod
    def write(self, number: int, start: int, chunks: Iterable[bytes]) -> Any:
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
        size = sum(map(size_of, pieces))
        self._is_large = size > self.stretch_bytes
        with storage.naming(url):
            storage.open_write(hidden).close()
            storage.keep_private(hidden, url)
            only = pieces[0] if len(pieces) == 1 else None
            self._linked = isinstance(only, WorkFile) and _link_over(hidden, only.url)
            # Or a host that lengthens it could write zeros where it takes the end to be.
            if not self._linked:
                os.truncate(hidden, size)

    def write(self, number: int, start: int, chunks: Iterable[bytes]) -> None:
        if self._is_large and not self._linked:
            with storage.naming(self.url):
                return write_directly(self._hidden, start, chunks)
        with storage.naming(self.url), open(self._hidden, "r+b") as file:
            file.seek(start)
            for chunk in chunks:  # Reading a work file checks it.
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


def _link_over(path: str, source: str) -> bool:
    """Make the empty `path` a link to `source`, if they have the same group, mode and ACL."""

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


class S3Object(Destination):
    """A multipart upload, which needs no rename: the object appears on completion."""

    # S3 takes at most 10,000 parts.
    MAX_PARTS = 9000
    # Bytes. A part is held in memory, and S3 takes none under 5 MB.
    stretch_bytes = 16 << 20

    def __init__(self, url: str, size: int) -> None:
        super().__init__(url)
        self.stretch_bytes = max(self.stretch_bytes, -(-size // self.MAX_PARTS))
        self._upload = self._call("create_multipart_upload")["UploadId"]

    def write(self, number: int, start: int, chunks: Iterable[bytes]) -> Any:
        held = io.BytesIO()
        held.writelines(chunks)
        body = held.getvalue()  # It hands over its buffer, where a join would make a copy.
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

    stretch_bytes = 1 << 62
    workers_can_write = False

    def write(self, number: int, start: int, chunks: Iterable[bytes]) -> Any:
        filesystem, path = storage.remote(self.url)
        file = filesystem.open(path, "wb", autocommit=False)
        try:
            for chunk in chunks:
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
