"""A whole gzip file by this package's inflater, with a library's to fall back on."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Protocol

import numpy as np

from seal_py.core.batch import Bytes
from seal_py.core.fast_zlib import zlib
from seal_py.formats.gzip_ranges.members import Members, check_members
from seal_py.formats.gzip_ranges.reading import READ_BYTES, Range, Unsplittable

# Bytes. Less at a time would not hold every usual block.
LEAST_READ_BYTES = 1 << 20


class Fillable(Protocol):
    def readinto(self, buffer: Bytes, /) -> int: ...


class InOrder:
    """`library` reads the same file from its start. It takes over at whatever is `Unsplittable`,
    so it is the one judge of a faulty file. `reached` is told how far the file has been read."""

    def __init__(
        self, url: str, step_bytes: int, library: Fillable, reached: Callable[[int], None]
    ) -> None:
        self._library = library
        self._step_bytes = step_bytes
        self._texts = self._inflate(url, reached)
        self._rest: Bytes = np.empty(0, np.uint8)

    def readinto(self, buffer: Bytes) -> int:
        if not len(self._rest):
            self._rest = next(filter(len, self._texts), self._rest)
        size = min(len(buffer), len(self._rest))
        buffer[:size], self._rest = self._rest[:size], self._rest[size:]
        return size

    def _inflate(self, url: str, reached: Callable[[int], None]) -> Iterator[Bytes]:
        members, read_bytes = Members(), min(max(self._step_bytes, LEAST_READ_BYTES), READ_BYTES)
        given = members.whole
        with suppress(Unsplittable):
            for end, piece in Range.whole(url).pieces(self._step_bytes, read_bytes=read_bytes):
                members.add(piece.text, piece.trailers)
                given = members.whole
                reached(end // 8)
                yield piece.text
            check_members([members])
            return
        buffer, crc32, left = np.empty(read_bytes, np.uint8), 0, given.size
        while left and (size := self._library.readinto(buffer[:left])):
            crc32, left = zlib.crc32(buffer[:size].data, crc32), left - size
        if left or crc32 != given.crc32:
            raise zlib.error("two readings of it differ")
        while size := self._library.readinto(buffer):
            yield buffer[:size]
