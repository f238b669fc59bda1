"""An output's pieces, cut by bytes into stretches that many tasks write at once.

A cut may fall inside a work file, so each task returns checksums, and those are joined and checked.
"""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from seal_py.core.errors import LostWork
from seal_py.core.fast_zlib import joined_crc32, zlib
from seal_py.core.split import Extent
from seal_py.core.task import Cancelled
from seal_py.core.work_file import WorkFile

Piece = bytes | WorkFile


def size_of(piece: Piece) -> int:
    return piece.size if isinstance(piece, WorkFile) else len(piece)


class Written(NamedTuple):
    receipt: Any
    checksums: list[tuple[int, int]]
    """The CRC-32 and size of what it took from each work file."""


@dataclass(frozen=True)
class Stretch:
    spans: list[bytes | tuple[WorkFile, int, int]]

    def extents(self) -> list[Extent]:
        return [Extent(span[0].url, *span[1:]) for span in self.spans if isinstance(span, tuple)]

    def write(self, store: Callable[[Iterable[bytes]], Any], cancel: threading.Event) -> Written:
        checksums: list[tuple[int, int]] = []
        return Written(store(self._chunks(checksums, cancel)), checksums)

    def _chunks(self, checksums: list[tuple[int, int]], cancel: threading.Event) -> Iterator[bytes]:
        for span in self.spans:
            if not isinstance(span, tuple):
                yield span
                continue
            file, start, end = span
            crc32 = 0
            for chunk in file.stretch(start, end):
                if cancel.is_set():
                    raise Cancelled
                crc32 = zlib.crc32(chunk, crc32)
                yield chunk
            checksums.append((crc32, end - start))


def cut(pieces: Iterable[Piece], size: int) -> list[Stretch]:
    """Stretches of exactly `size` bytes, but for the last. An empty output has one too."""
    stretches, room = [Stretch([])], size
    for piece in pieces:
        start = 0
        while start < size_of(piece):
            if not room:
                stretches.append(Stretch([]))
                room = size
            end = min(start + room, size_of(piece))
            span = (piece, start, end) if isinstance(piece, WorkFile) else piece[start:end]
            stretches[-1].spans.append(span)
            room, start = room - (end - start), end
    return stretches


def check_whole(pieces: Iterable[Piece], written: Sequence[Written]) -> None:
    checksums = (checksum for each in written for checksum in each.checksums)
    for file in (piece for piece in pieces if isinstance(piece, WorkFile)):
        crc32 = size = 0
        while size < file.size:
            more, more_bytes = next(checksums)
            crc32, size = joined_crc32(crc32, more, more_bytes), size + more_bytes
        if crc32 != file.crc32:
            raise LostWork(file.url)
