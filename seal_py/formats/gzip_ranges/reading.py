"""Inflating from a block whose start is known. Positions count bits."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import zstandard
from numpy.typing import NDArray

from seal_py.core import storage
from seal_py.core.batch import Bytes
from seal_py.core.split import Extent, Split
from seal_py.formats.gzip_ranges._inflate import WINDOW, Inflater, first_block

# Bytes read at a time, and so the largest block. Compressors' blocks have some tens of KB.
READ_BYTES = 4 << 20
# Bytes of text in the largest block. Pages that aren't reached cost nothing.
BLOCK_TEXT_BYTES = 8 << 20
# Bytes that hold a file's header: its extra field has 64 KB at most, and its name is short.
HEADER_BYTES = 128 << 10
# Bytes after a block's last whole one that the inflater loads.
LOOKAHEAD_BYTES = 9


class Unsplittable(Exception):
    """The file is damaged, or has a huge block, or a guess at a block's start was wrong."""


@dataclass(frozen=True)
class Range(Split):
    """The blocks from `start` to the first dynamic one at or after `stop`, or the file's end."""

    url: str
    file_bytes: int
    start: int
    stop: int
    window: bytes = field(repr=False)
    """As `pack_window` gives it."""

    @classmethod
    def whole(cls, url: str) -> "Range":
        size, start = storage.size(url), first_block(storage.read_range(url, 0, HEADER_BYTES))
        if start < 0:
            raise Unsplittable
        return cls(url, size, start, 8 * size, pack_window(np.zeros(WINDOW, np.uint8)))

    def extent(self) -> Extent:
        return Extent(self.url, self.start // 8, self.stop // 8)

    def __str__(self) -> str:
        return f"{self.url} from byte {self.start // 8:,}"

    def pieces(self, piece_bytes: int, dtype: type = np.uint8) -> Iterator[tuple[int, Inflater]]:
        """Where each ends, and the inflater, which holds it until the next is drawn."""
        window = unpack_window(self.window, dtype)
        inflater = Inflater(window, piece_bytes + BLOCK_TEXT_BYTES, keep_trailers=True)
        at = self.start
        while True:
            first, read_from = at // 8, at
            data = storage.read_range(self.url, first, min(first + READ_BYTES, self.file_bytes))
            ends_file = first + len(data) == self.file_bytes
            while True:
                end, arrived = inflater.inflate(
                    data, ends_file, at - 8 * first, self.stop - 8 * first, piece_bytes
                )
                if 8 * first + end == at and not arrived:
                    break
                at = 8 * first + end
                yield at, inflater
                if arrived:
                    return
            if at == read_from:
                raise Unsplittable(at)


def inflate_between(url: str, start: int, end: int, window: bytes, size: int) -> Bytes:
    """The `size` bytes of some pieces in a row. Nothing here checks them."""
    first = start // 8
    data = storage.read_range(url, first, end // 8 + LOOKAHEAD_BYTES)
    inflater = Inflater(unpack_window(window, np.uint8), size)
    inflater.inflate(data, True, start % 8, end - 8 * first, size)
    return inflater.text


def pack_window(window: NDArray[Any]) -> bytes:
    return zstandard.ZstdCompressor(1, write_checksum=True).compress(window.data)


def unpack_window(packed: bytes, dtype: type) -> NDArray[Any]:
    return np.frombuffer(zstandard.decompress(packed), dtype)
