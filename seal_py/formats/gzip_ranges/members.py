"""Checking members against their trailers, though a member may lie in many ranges."""

from collections.abc import Iterable
from dataclasses import dataclass

from seal_py.core.batch import Bytes
from seal_py.core.fast_zlib import joined_crc32, zlib
from seal_py.formats.gzip_ranges.reading import Unsplittable


@dataclass(frozen=True)
class Checksum:
    """Of some text. The sum of two is that of the one text followed by the other."""

    crc32: int = 0
    size: int = 0

    def __add__(self, other: "Checksum") -> "Checksum":
        crc32 = joined_crc32(self.crc32, other.crc32, other.size)
        return Checksum(crc32, self.size + other.size)

    def expect(self, crc32: int, length: int) -> None:
        if (self.crc32, self.size % 2**32) != (crc32, length):
            raise Unsplittable


@dataclass
class Members:
    """What one range's text says of the members in it."""

    whole: Checksum = Checksum()
    first: tuple[Checksum, int, int] | None = None
    """The text before the first trailer, and that trailer: its member may have begun earlier."""
    unended: Checksum = Checksum()

    def add(self, text: Bytes, trailers: Iterable[tuple[int, int, int]]) -> None:
        start = 0
        for end, crc32, length in trailers:
            self._extend(text[start:end])
            if self.first:
                self.unended.expect(crc32, length)
            else:
                self.first = self.unended, crc32, length
            start, self.unended = end, Checksum()
        self._extend(text[start:])

    def _extend(self, text: Bytes) -> None:
        more = Checksum(zlib.crc32(text.data), len(text))
        self.whole += more
        self.unended += more


def check_members(ranges: Iterable[Members]) -> None:
    """Those that the ranges of a file, in order, could not check alone."""
    unended = Checksum()
    for members in ranges:
        if members.first:
            text, crc32, length = members.first
            (unended + text).expect(crc32, length)
            unended = Checksum()
        unended += members.unended
