"""What a run knows of a tile's clusters besides their calls: which pass, and where they lie."""

import struct
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from seal_py.tools.demux.cycle_files import DamagedFile, read_exactly, size_of

# A NovaSeq X's tile has 5 million.
MAX_TILE_CLUSTERS = 100_000_000
# Filter and locs files both end their header with the number of clusters.
HEADER_BYTES = 12
# Read names count in tenths of a pixel, from 1000.
UNITS_IN_A_PIXEL, ORIGIN = 10, 1000
# clocs files cut an image 2,048 pixels wide into squares of 25.
BIN_UNITS, BINS_IN_A_ROW = 250, 82


@dataclass(frozen=True)
class ClusterFiles:
    """`part` is the tile's place in files that a whole lane shares."""

    filter: str
    positions: str
    part: range | None = None

    def read(self) -> tuple[NDArray[np.bool_], NDArray[np.int32]]:
        """Whether each cluster passes, and its x and y."""
        count = _count(self.filter)
        passes, part = self._passes(count), self._part_of(count)
        if self.positions.endswith(".clocs"):
            return passes, _read_clocs(self.positions, count)
        held = _count(self.positions)
        part = part if self.part is None else self._part_of(held)
        if held < part.stop:
            raise DamagedFile.at(self.positions, f"has {held:,} clusters, but its filter {count:,}")
        return passes, _read_locs(self.positions, part)

    def count_passing(self) -> int:
        return int(np.count_nonzero(self._passes(_count(self.filter))))

    def _passes(self, count: int) -> NDArray[np.bool_]:
        if size_of(self.filter) != HEADER_BYTES + count:
            raise DamagedFile.at(self.filter, f"is not as long as its {count:,} clusters need")
        part = self._part_of(count)
        if len(part) > MAX_TILE_CLUSTERS:
            raise DamagedFile.at(self.filter, f"has over {MAX_TILE_CLUSTERS:,} clusters in a tile")
        if part.stop > count:
            raise DamagedFile.at(self.filter, "has fewer clusters than the lane's .bci file lists")
        flags = read_exactly(self.filter, HEADER_BYTES + part.start, len(part))
        return (np.frombuffer(flags, np.uint8) & 1).view(np.bool_)

    def _part_of(self, held: int) -> range:
        """The tile's clusters in a file that holds so many: all its lane's, or one tile's.

        An iSeq joins its tiles' calls, but its tiles have the same wells, and so share s.locs.
        """
        return range(held) if self.part is None or held == len(self.part) else self.part


def read_bci(url: str) -> dict[int, range]:
    """Each tile's clusters in a NextSeq lane's files, in the order in which they are stored."""
    size = size_of(url)
    if not 0 < size <= 1 << 20 or size % 8:
        raise DamagedFile.at(url, "is no list of tiles")
    parts, start = {}, 0
    for tile, count in struct.iter_unpack("<II", read_exactly(url, 0, size)):
        parts[tile] = range(start, start + count)
        start += count
    return parts


def _count(url: str) -> int:
    return int.from_bytes(read_exactly(url, 0, HEADER_BYTES)[-4:], "little")


def _read_locs(url: str, part: range) -> NDArray[np.int32]:
    data = read_exactly(url, HEADER_BYTES + 8 * part.start, 8 * len(part))
    units = np.frombuffer(data, "<f4").reshape(-1, 2).clip(-1e7, 1e7)
    if np.isnan(units).any():
        raise DamagedFile.at(url, "has a position that is not a number")
    units *= UNITS_IN_A_PIXEL
    units += ORIGIN
    units += 0.5
    xy: NDArray[np.int32] = np.floor(units, out=units).astype(np.int32)
    return xy


def _read_clocs(url: str, count: int) -> NDArray[np.int32]:
    """The positions in a clocs file. After its header, each bin has a count and those offsets."""
    bins = int.from_bytes(read_exactly(url, 1, 4), "little")
    if size_of(url) != 5 + bins + 2 * count or bins > 1 << 22:
        raise DamagedFile.at(url, f"does not hold its filter's {count:,} clusters")
    data = read_exactly(url, 5, bins + 2 * count)
    starts, at = [], 0
    while at < len(data):
        starts.append(at)
        at += 1 + 2 * data[at]
    if at != len(data) or len(starts) != bins:
        raise DamagedFile.at(url, "is corrupt")
    content = np.frombuffer(data, np.uint8)
    row, column = np.divmod(np.repeat(np.arange(bins), content[starts]), BINS_IN_A_ROW)
    corners = ORIGIN + BIN_UNITS * np.stack([column, row], axis=1)
    xy: NDArray[np.int32] = (corners + np.delete(content, starts).reshape(-1, 2)).astype(np.int32)
    return xy
