"""A run folder: which tiles it should have, and where each kind of instrument puts their files."""

import re
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
from numpy.typing import NDArray

from seal_py.core import storage
from seal_py.core.errors import InputError
from seal_py.core.run import Run
from seal_py.core.task import Task
from seal_py.tools.demux.cluster_files import ClusterFiles, read_bci
from seal_py.tools.demux.cycle_files import (
    CBCL_PLACE,
    CbclFile,
    CycleData,
    DamagedFile,
    locate_in_bgzf,
)
from seal_py.tools.demux.lane import Lane
from seal_py.tools.demux.options import DemuxOptions
from seal_py.tools.demux.run_info import read_run_info
from seal_py.tools.demux.source import ClusterInput
from seal_py.tools.demux.tile import Tile

FindCycle = Callable[[int], CycleData]

# Of a lane, whose passing clusters are counted for a sample. Tiles differ by a tenth or so.
COUNTED_TILES = 7


class RunFolder(ClusterInput):
    has_many_files = True

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self.info = read_run_info(f"{folder}/RunInfo.xml")

    def prepare(self, lanes: Mapping[int, Lane], options: DemuxOptions) -> list[str]:
        self._ignore_damage = options.ignore_damaged_files
        self._lanes: list[tuple[_LaneFolder, list[int], list[int]]] = []
        listings = _Listings()
        urls = [f"{self._folder}/RunInfo.xml"]
        for number, lane in lanes.items():
            folder = _open_lane(_LanePaths(f"{self._folder}/Data/Intensities", number), listings)
            tiles = self.info.tiles.get(number) or self._count_tiles(folder, options)
            tiles = [tile for tile in tiles if options.selects_tile(number, tile)]
            self._lanes.append((folder, tiles, lane.cycles))
            for url, own in folder.files(tiles, lane.cycles).items():
                try:
                    if not listings.has(url):
                        raise DamagedFile.at(url, "is missing")
                    urls.append(url)
                    folder.inspect(url, own)
                except DamagedFile:
                    if not self._ignore_damage:
                        raise
        if not any(tiles for _, tiles, _ in self._lanes):
            raise InputError(
                f"--tiles {options.tiles} matches no tile. They are named like s_1_1101."
                if options.tiles
                else f"{self._folder} has no tiles. It may still be being copied."
            )
        return list(dict.fromkeys(urls))

    def splits(self, run: Run) -> list[Tile]:
        return [
            self._tile(folder, tile, find_cycle, cycles)
            for folder, tiles, cycles in self._lanes
            for tile, find_cycle in zip(tiles, folder.finders(tiles, cycles, run), strict=True)
        ]

    def samples(self) -> Iterator[tuple[Tile, float]]:
        for folder, tiles, cycles in self._lanes:
            passing = self._passing(folder, tiles[:: len(tiles) // (COUNTED_TILES + 1) + 1])
            if any(passing.values()):
                tile, find_cycle = folder.sampled_tile(max(passing, key=passing.__getitem__))
                total = sum(passing.values()) / len(passing) * len(tiles)
                yield self._tile(folder, tile, find_cycle, cycles), total

    def _tile(self, folder: "_LaneFolder", tile: int, find: FindCycle, cycles: list[int]) -> Tile:
        lane, prefix, files = folder.paths.number, self.info.name_prefix, folder.cluster_files(tile)
        return Tile(lane, tile, prefix, files, find, cycles[0], self._ignore_damage)

    def _passing(self, folder: "_LaneFolder", tiles: list[int]) -> dict[int, int]:
        passing = dict.fromkeys(tiles, 0)
        for tile in tiles:
            with suppress(*[DamagedFile] * self._ignore_damage):
                passing[tile] = folder.cluster_files(tile).count_passing()
        return passing

    def _count_tiles(self, folder: "_LaneFolder", options: DemuxOptions) -> list[int]:
        """The tiles in the folder, for a RunInfo.xml that says only how many there are."""
        tiles, expected = folder.find_tiles(), self.info.tiles_in_a_lane
        if len(tiles) < expected and not options.tiles and not self._ignore_damage:
            raise DamagedFile.at(
                folder.paths.calls, f"has {len(tiles)} of RunInfo.xml's {expected} tiles"
            )
        return tiles


class _Listings:
    """The names in each folder, listed once: far fewer round trips than asking for each file."""

    def __init__(self) -> None:
        self.names: Callable[[str], set[str]] = cache(lambda url: set(storage.list_names(url)))

    def has(self, url: str) -> bool:
        folder, _, name = url.rpartition("/")
        return name in self.names(folder)

    def first(self, *urls: str) -> str:
        """The first that is there, or else the first."""
        return next(filter(self.has, urls), urls[0])


@dataclass(frozen=True)
class _LanePaths:
    intensities: str
    number: int

    @property
    def name(self) -> str:
        return f"L{self.number:03d}"

    @property
    def calls(self) -> str:
        return f"{self.intensities}/BaseCalls/{self.name}"

    @property
    def positions(self) -> str:
        return f"{self.intensities}/{self.name}"

    @property
    def shared_positions(self) -> str:
        return f"{self.intensities}/s.locs"

    def stem(self, tile: int) -> str:
        return f"s_{self.number}_{tile:04d}"

    def bcl(self, tile: int, cycle: int, compressed: bool) -> str:
        return f"{self.calls}/C{cycle + 1}.1/s_{self.number}_{tile}.bcl{'.gz' * compressed}"

    def cbcl(self, tile: int, cycle: int) -> str:
        return f"{self.calls}/C{cycle + 1}.1/{self.name}_{str(tile)[0]}.cbcl"


@dataclass
class _LaneFolder(ABC):
    paths: _LanePaths
    listings: _Listings

    def find_tiles(self) -> list[int]:
        folders = self.paths.calls, f"{self.paths.calls}/C1.1", self.paths.positions
        names = "\n".join(name for folder in folders for name in self.listings.names(folder))
        return sorted(set(map(int, re.findall(r"(?m)^s_\d+_(\d+)\.(?:filter|bcl|c?locs)", names))))

    def cluster_files(self, tile: int) -> ClusterFiles:
        paths, stem = self.paths, self.paths.stem(tile)
        own = [f"{paths.positions}/{stem}.{kind}" for kind in ("locs", "clocs")]
        usual = paths.shared_positions if isinstance(self, _CbclLane) else own[0]
        positions = next(filter(self.listings.has, [*own, paths.shared_positions]), usual)
        return ClusterFiles(f"{paths.calls}/{stem}.filter", positions)

    def files(self, tiles: list[int], cycles: list[int]) -> dict[str, list[int]]:
        """Every file that is needed, with the tiles that need it."""
        needed = defaultdict(list)
        for tile in tiles:
            own = self.cluster_files(tile)
            for url in (own.filter, own.positions, *(self.url(tile, cycle) for cycle in cycles)):
                needed[url].append(tile)
        return needed

    def inspect(self, url: str, tiles: list[int]) -> None:  # noqa: B027 - only CBCL has headers
        """Raise DamagedFile for what can be seen of one of `files` before the work."""

    @abstractmethod
    def url(self, tile: int, cycle: int) -> str:
        """The file with a tile's calls in a cycle, counted from 0."""

    @abstractmethod
    def finders(self, tiles: list[int], cycles: list[int], run: Run) -> list[FindCycle]:
        """For each tile, what its task calls to find a cycle."""

    @abstractmethod
    def sampled_tile(self, tile: int) -> tuple[int, FindCycle]:
        """`tile`, or another that takes no search to find, and its finder."""


@dataclass
class _BclLane(_LaneFolder):
    """A file for each tile and cycle: HiSeq and MiSeq."""

    compressed: bool

    def url(self, tile: int, cycle: int) -> str:
        kinds = self.compressed, not self.compressed
        return self.listings.first(*(self.paths.bcl(tile, cycle, kind) for kind in kinds))

    def finders(self, tiles: list[int], cycles: list[int], run: Run) -> list[FindCycle]:
        gzipped = ({c for c in cycles if self.url(tile, c).endswith(".gz")} for tile in tiles)
        return [partial(_find_bcl, self.paths, *own) for own in zip(tiles, gzipped, strict=True)]

    def sampled_tile(self, tile: int) -> tuple[int, FindCycle]:
        return tile, lambda cycle: CycleData.of_bcl(self.url(tile, cycle))


def _find_bcl(paths: _LanePaths, tile: int, gzipped: set[int], cycle: int) -> CycleData:
    return CycleData.of_bcl(paths.bcl(tile, cycle, cycle in gzipped))


class _CbclLane(_LaneFolder):
    """A file for each surface and cycle: NovaSeq, NextSeq 1000/2000 and MiSeq i100.

    Each header is read once, here, and a tile's task is given its places in all the files.
    """

    def __init__(self, paths: _LanePaths, listings: _Listings) -> None:
        super().__init__(paths, listings)
        self._places: dict[str, NDArray[np.void]] = {}

    def url(self, tile: int, cycle: int) -> str:
        return self.paths.cbcl(tile, cycle)

    def inspect(self, url: str, tiles: list[int]) -> None:
        if url.endswith(".cbcl"):
            self._places[url] = CbclFile(url).places(tiles)

    def finders(self, tiles: list[int], cycles: list[int], run: Run) -> list[FindCycle]:
        places = np.zeros((len(tiles), max(cycles) + 1), CBCL_PLACE)
        surfaces = defaultdict(list)
        for row, tile in enumerate(tiles):
            surfaces[self.url(tile, 0)].append(row)
        for rows in surfaces.values():
            for cycle in cycles:
                if (url := self.url(tiles[rows[0]], cycle)) in self._places:
                    places[rows, cycle] = self._places[url]
        return [partial(_find_cbcl, self.paths, *own) for own in zip(tiles, places, strict=True)]

    def sampled_tile(self, tile: int) -> tuple[int, FindCycle]:
        def find(cycle: int) -> CycleData:
            url = self.url(tile, cycle)
            return CycleData.of_cbcl(url, CbclFile(url).places([tile])[0])

        return tile, find


def _find_cbcl(paths: _LanePaths, tile: int, places: NDArray[np.void], cycle: int) -> CycleData:
    """A damaged file has no places, but may still have this tile whole."""
    url, place = paths.cbcl(tile, cycle), places[cycle]
    return CycleData.of_cbcl(url, place if place["end"] else CbclFile(url).places([tile])[0])


@dataclass
class _BgzfLane(_LaneFolder):
    """A file for each cycle, with all the tiles: NextSeq 500/550, MiniSeq and iSeq."""

    index: str
    parts: dict[int, range]

    def find_tiles(self) -> list[int]:
        return sorted(self.parts)

    def cluster_files(self, tile: int) -> ClusterFiles:
        if tile not in self.parts:
            raise InputError(
                f"{self.index} does not list tile {tile} of RunInfo.xml. "
                "Copy it again, or choose the tiles that are there with --tiles."
            )
        paths, stem, first = self.paths, f"s_{self.paths.number}", self.listings.first
        return ClusterFiles(
            first(f"{paths.calls}/{stem}.filter", f"{paths.calls}/{paths.stem(tile)}.filter"),
            first(f"{paths.positions}/{stem}.locs", paths.shared_positions),
            self.parts[tile],
        )

    def files(self, tiles: list[int], cycles: list[int]) -> dict[str, list[int]]:
        return {self.index: tiles, **super().files(tiles, cycles)}

    def url(self, tile: int, cycle: int) -> str:
        return f"{self.paths.calls}/{cycle + 1:04d}.bcl.bgzf"

    def finders(self, tiles: list[int], cycles: list[int], run: Run) -> list[FindCycle]:
        urls = [self.url(0, cycle) for cycle in cycles] if tiles else []
        located = run.map(f"locate-{self.paths.name}", urls, partial(_locate, self.parts)).values
        by_tile = ((each[tile] for each in located) for tile in tiles)
        return [partial(_find_located, dict(zip(cycles, own, strict=True))) for own in by_tile]

    def sampled_tile(self, tile: int) -> tuple[int, FindCycle]:
        first, part = next((each for each in self.parts.items() if each[1]), (tile, range(0)))
        return first, lambda cycle: locate_in_bgzf(self.url(first, cycle), [len(part)], False)[0]


def _locate(parts: dict[int, range], url: str, task: Task) -> dict[int, CycleData | DamagedFile]:
    try:
        found = locate_in_bgzf(url, [len(part) for part in parts.values()])
    except DamagedFile as damage:
        return dict.fromkeys(parts, damage)
    return dict(zip(parts, found, strict=True))


def _find_located(located: dict[int, CycleData | DamagedFile], cycle: int) -> CycleData:
    data = located[cycle]
    if isinstance(data, DamagedFile):
        raise DamagedFile(*data.args)
    return data


def _open_lane(paths: _LanePaths, listings: _Listings) -> _LaneFolder:
    names = sorted(listings.names(paths.calls))
    if any(name.endswith((".bci", ".bcl.bgzf")) for name in names):
        index = f"{paths.calls}/s_{paths.number}.bci"
        return _BgzfLane(paths, listings, index, read_bci(index))
    for cycle in filter(re.compile(r"C\d+\.1").fullmatch, names):
        for name in sorted(listings.names(f"{paths.calls}/{cycle}")):
            if name.endswith(".cbcl"):
                return _CbclLane(paths, listings)
            if name.endswith((".bcl", ".bcl.gz")):
                return _BclLane(paths, listings, name.endswith(".gz"))
    raise InputError(
        f"{paths.calls} has no base calls. If the run is still being copied, wait; "
        "or choose the other lanes with --lanes."
    )
