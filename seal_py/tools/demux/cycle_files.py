"""One cycle of one tile, in a BCL, BGZF or CBCL file, read a piece at a time."""

import struct
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from seal_py.core import storage
from seal_py.core.batch import Bytes
from seal_py.core.errors import InputError
from seal_py.core.fast_zlib import GZIP_WINDOW, zlib
from seal_py.formats import bgzf
from seal_py.tools.demux._kernels import pick, unpack

# Compressed bytes that an inflater is given at once. It copies what it leaves of them.
FEED_BYTES = 1 << 16
# Bytes of a cycle that are read at once, where memory allows. They are held for hundreds of cycles.
LEAST_READ_BYTES = 320 << 10
# A BCL file starts with its number of clusters.
COUNT_BYTES = 4
# Bytes. A header lists a surface's tiles, in 16 bytes each.
MAX_CBCL_HEADER, USUAL_CBCL_HEADER = 1 << 20, 16 << 10
# A tile's part of a CBCL file, as CycleData has it. A flowcell has millions. `end` is 0 for none.
CBCL_PLACE = np.dtype(
    [("start", "i8"), ("end", "i8"), ("clusters", "u4"), ("bins", "V16"), ("passing_only", "?")]
)


class DamagedFile(InputError):
    @classmethod
    def at(cls, url: str, fault: str) -> Self:
        return cls(
            f"{url} {fault}. If the run is still being copied, wait; else copy the file again. "
            "--ignore-damaged-files goes on without it."
        )

    @property
    def fault(self) -> str:
        return str(self).rpartition(". If the run")[0]


def size_of(url: str) -> int:
    try:
        return storage.size(url)
    except FileNotFoundError:
        raise DamagedFile.at(url, "is missing") from None


def read_exactly(url: str, start: int, size: int) -> bytes:
    try:
        data = storage.read_range(url, start, start + size)
    except FileNotFoundError:
        raise DamagedFile.at(url, "is missing") from None
    if len(data) < size:
        raise DamagedFile.at(url, "is cut short")
    return data


@dataclass(frozen=True)
class CycleData:
    """Bytes `start` to `end` hold the tile's calls, with some others before and after them."""

    url: str
    start: int
    end: int
    compressed: bool
    before: int = 0
    after: int = 0
    clusters: int | None = None
    """How many it holds. None for a BCL file, which starts by saying so."""
    bins: bytes | None = None
    """CBCL's call for each half byte."""
    passing_only: bool = False

    @classmethod
    def of_bcl(cls, url: str) -> Self:
        return cls(url, 0, size_of(url), url.endswith(".gz"))

    @classmethod
    def of_cbcl(cls, url: str, place: np.void) -> Self:
        start, end, clusters = (int(place[name]) for name in ("start", "end", "clusters"))
        bins, passing_only = place["bins"].tobytes(), bool(place["passing_only"])
        return cls(url, start, end, True, clusters=clusters, bins=bins, passing_only=passing_only)


class CbclFile:
    """A cycle of one surface: a header, and then a gzip block for each tile."""

    def __init__(self, url: str) -> None:
        self._url, self._size = url, size_of(url)
        header = read_exactly(url, 0, max(6, min(self._size, USUAL_CBCL_HEADER)))
        version, size = struct.unpack_from("<HI", header)
        if version != 1 or size > MAX_CBCL_HEADER:
            raise DamagedFile.at(url, "has no CBCL header of version 1")
        header = header[:size] if size <= len(header) else read_exactly(url, 0, size)
        try:
            base_bits, quality_bits, count = struct.unpack_from("<BBI", header, 6)
            bins = np.frombuffer(header, "<u4", 2 * count, 12).reshape(-1, 2)
            (count,) = struct.unpack_from("<I", header, 12 + bins.nbytes)
            tiles = np.frombuffer(header, "<u4", 4 * count, 16 + bins.nbytes).reshape(-1, 4)
            passing_only = header[16 + bins.nbytes + tiles.nbytes]
        except (struct.error, ValueError, IndexError):
            raise DamagedFile.at(url, "has a corrupt header") from None
        if (base_bits, quality_bits) != (2, 2):
            raise DamagedFile.at(url, f"has calls of {base_bits}+{quality_bits} bits, not 2+2")
        if passing_only > 1 or (bins[:, 0] > 3).any() or (bins[:, 1] > 63).any():
            raise DamagedFile.at(url, "has a corrupt header")
        qualities = {**dict(bins.tolist()), 0: 0}
        calls = bytes(4 * qualities.get(half // 4, 0) + half % 4 for half in range(16))
        self._rows = {tile: row for row, tile in enumerate(tiles[:, 0].tolist())}
        if len(self._rows) < len(tiles):
            raise DamagedFile.at(url, "lists a tile twice")
        self._places = places = np.empty(len(tiles), CBCL_PLACE)
        places["end"] = size + np.cumsum(tiles[:, 3], dtype=np.int64)
        places["start"], places["clusters"] = places["end"] - tiles[:, 3], tiles[:, 1]
        places["bins"], places["passing_only"] = calls, passing_only

    def places(self, tiles: list[int]) -> NDArray[np.void]:
        if absent := set(tiles).difference(self._rows):
            raise DamagedFile.at(self._url, f"does not have tile {min(absent)}")
        places = self._places[[self._rows[tile] for tile in tiles]]
        if (places["end"] > self._size).any():
            raise DamagedFile.at(self._url, "is cut short")
        return places


def locate_in_bgzf(url: str, counts: list[int], are_all: bool = True) -> list[CycleData]:
    """Each tile's blocks in a NextSeq's file, which holds tiles of these sizes back to back.

    Unless they `are_all` its tiles, it is read no further than they go.
    """
    offsets, content, wanted = [0], [0], COUNT_BYTES + sum(counts)
    try:
        for blocks in bgzf.read_blocks(url, 0, size_of(url)):
            offsets += (blocks.start + blocks.offsets[1:]).tolist()
            content += (content[-1] + blocks.content_offsets[1:]).tolist()
            if not are_all and content[-1] >= wanted:
                break
    except DamagedFile:
        raise
    except InputError:
        raise DamagedFile.at(url, "is cut short or corrupt") from None
    if content[-1] < wanted or (are_all and content[-1] > wanted):
        raise DamagedFile.at(url, f"does not hold the lane's {sum(counts):,} clusters")
    bounds = COUNT_BYTES + np.cumsum([0, *counts])
    firsts = np.searchsorted(content, bounds[:-1], "right") - 1
    stops = np.maximum(np.searchsorted(content, bounds[1:]), firsts)
    return [
        CycleData(url, offsets[a], offsets[b], True, at - content[a], content[b] - at - size, size)
        for a, b, at, size in zip(firsts, stops, bounds.tolist(), counts, strict=False)
    ]


class CycleReader:
    """Gives a tile's passing calls in order. Only `finish` proves that they were not corrupt."""

    def __init__(self, data: CycleData, clusters: int, passing: int, memory: int) -> None:
        """`memory` is the bytes that it may read ahead."""
        self._data = data
        self._memory = max(FEED_BYTES, memory)
        self._ahead = memoryview(b"")
        self._at = data.start
        self._inflater = zlib.decompressobj(GZIP_WINDOW)
        self._waiting = b""
        self._half_read = b""
        self._take(data.before)
        held = data.clusters
        if held is None:
            held = int.from_bytes(self._take(COUNT_BYTES), "little")
        if held != clusters and not (data.passing_only and held == passing):
            raise DamagedFile.at(data.url, f"has {held:,} clusters, unlike its tile's filter")

    def read(self, clusters: int, passing: NDArray[np.uint32], calls: Bytes) -> None:
        """Of the next `clusters`, put those at the places `passing` into `calls`."""
        bins = self._data.bins
        if bins is None:
            pick(self._take(clusters), passing, calls)
        elif self._data.passing_only:
            self._unpack(bins, calls)
        else:
            pick(self._unpack(bins, np.empty(clusters, np.uint8)), passing, calls)

    def skip(self, clusters: int, passing: int) -> None:
        """Pass over the whole tile."""
        size = passing if self._data.passing_only else clusters
        size = (size + 1) // 2 if self._data.bins else size
        for start in range(0, size, 16 * FEED_BYTES):
            self._take(min(16 * FEED_BYTES, size - start))

    def finish(self) -> None:
        self._take(self._data.after)
        if self._next(1):
            raise DamagedFile.at(self._data.url, "is longer than its clusters need")
        if self._data.compressed and self._data.end > self._data.start and not self._inflater.eof:
            raise DamagedFile.at(self._data.url, "is cut short")

    def _unpack(self, bins: bytes, calls: Bytes) -> Bytes:
        skip = len(self._half_read)
        data = self._half_read + self._take((len(calls) + 1 - skip) // 2)
        unpack(data, skip, bins, calls)
        self._half_read = data[-1:] if (skip + len(calls)) % 2 else b""
        return calls

    def _take(self, size: int) -> bytes:
        pieces = []
        while size:
            pieces.append(self._next(size))
            if not pieces[-1]:
                raise DamagedFile.at(self._data.url, "is cut short")
            size -= len(pieces[-1])
        return b"".join(pieces)

    def _next(self, most: int) -> bytes:
        """Up to `most` bytes, and none only at the end."""
        if not self._data.compressed:
            return self._fetch(most)
        while True:
            waiting = self._waiting or self._fetch(FEED_BYTES)
            if self._inflater.eof:
                if not waiting:
                    return b""
                self._inflater = zlib.decompressobj(GZIP_WINDOW)
            try:
                content = self._inflater.decompress(waiting, most)
            except zlib.error:
                raise DamagedFile.at(self._data.url, "is corrupt") from None
            inflater = self._inflater
            self._waiting = inflater.unused_data if inflater.eof else inflater.unconsumed_tail
            if content or not waiting:
                return content

    def _fetch(self, most: int) -> bytes:
        if not self._ahead and (size := self._next_read_bytes()):
            self._ahead = memoryview(read_exactly(self._data.url, self._at, size))
            self._at += size
        piece, self._ahead = self._ahead[:most], self._ahead[most:]
        return piece.tobytes()

    def _next_read_bytes(self) -> int:
        """The next read's size. A remote tile is read whole, to save round trips. Of a local one,
        half of what is left is read, which makes room as the task's output grows."""
        left = self._data.end - self._at
        wanted = max(left // 2, LEAST_READ_BYTES) if storage.is_local(self._data.url) else left
        return min(wanted, left, self._memory)
