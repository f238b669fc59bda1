"""Files that tasks write for later stages, each with its size and checksum."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import BinaryIO

from seal_py.core import storage
from seal_py.core._local_files import WRITE_BYTES, write_summed
from seal_py.core.batch import Bytes
from seal_py.core.errors import LostWork
from seal_py.core.fast_zlib import zlib

# Bytes. Few enough for the L3 cache, and enough to keep Python's steps under the GIL few.
READ_BYTES = 4 << 20
# Bytes. Enough to be worth a round trip.
FETCH_BYTES = 8 << 20


@dataclass(frozen=True, slots=True)
class WorkFile:
    url: str
    size: int
    crc32: int

    def chunks(self) -> Iterator[bytes]:
        """The content. If it is not what was written, LostWork follows the last chunk."""
        crc32 = 0
        for chunk in self.stretch(0, self.size):
            crc32 = zlib.crc32(chunk, crc32)
            yield chunk
        if crc32 != self.crc32:
            raise LostWork(self.url)

    def stretch(self, start: int, end: int) -> Iterator[bytes]:
        """A part of the content. Only the checksums of all parts, joined, can check it."""
        step = READ_BYTES if storage.is_local(self.url) else FETCH_BYTES
        for first in range(start, end, step):
            yield read_work(self.url, first, min(first + step, end))

    def read(self) -> bytes:
        return b"".join(self.chunks())


def read_work(url: str, start: int, end: int) -> bytes:
    """Bytes that a task has written, and that must therefore be there."""
    with suppress(FileNotFoundError):
        if len(data := storage.read_range(url, start, end)) == end - start:
            return data
    raise LostWork(url)


class WorkFileWriter:
    """The writer from `Task.create`. After its `with` block, `file` names what was written."""

    def __init__(self, url: str, stream: BinaryIO) -> None:
        self._stream = stream
        self.file = WorkFile(url, 0, 0)

    def write(self, data: bytes | bytearray | memoryview | Bytes) -> None:
        view = memoryview(data)  # type: ignore[arg-type]
        url, size, crc32 = self.file.url, self.file.size, self.file.crc32
        if view.nbytes > WRITE_BYTES and storage.is_local(url):
            self._stream.flush()
            crc32 = write_summed(self._stream.fileno(), view.cast("B"), crc32)
        else:
            self._stream.write(view)
            crc32 = zlib.crc32(view, crc32)
        self.file = WorkFile(url, size + view.nbytes, crc32)
