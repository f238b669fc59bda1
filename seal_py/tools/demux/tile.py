"""A tile as a split: its cycles are read side by side, some of its clusters at a time."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from seal_py.core.split import Extent
from seal_py.core.task import Task
from seal_py.tools.demux._kernels import STRIP, Clusters, transpose
from seal_py.tools.demux.cluster_files import ClusterFiles
from seal_py.tools.demux.cycle_files import CycleData, CycleReader, DamagedFile
from seal_py.tools.demux.lane import Lane
from seal_py.tools.demux.source import ClusterSplit

# Clusters read at once. Among hundreds of samples, each then gets a few whole BGZF blocks.
MOST_AT_ONCE, LEAST_AT_ONCE = 1 << 18, 1 << 10
# Clusters of room after the last: the kernels work in whole vectors, and rows whose distance is a
# power of two would fight for the same places in the cache.
PADDING = 64


@dataclass(frozen=True)
class Tile(ClusterSplit):
    lane: int
    number: int
    name_prefix: str
    files: ClusterFiles
    find_cycle: Callable[[int], CycleData]
    first_cycle: int
    ignore_damage: bool

    def __str__(self) -> str:
        return f"tile {self.number} of lane {self.lane}"

    def extent(self) -> Extent | None:
        """The first cycle's bytes. The store keeps a tile's other cycles on the same workers."""
        try:
            data = self.find_cycle(self.first_cycle)
        except DamagedFile:
            return None
        return Extent(data.url, data.start, data.end)

    def clusters(
        self, lanes: Mapping[int, Lane], task: Task, notes: list[str]
    ) -> Iterator[tuple[int, Clusters]]:
        try:
            passes, xy = self.files.read()
        except DamagedFile as damage:
            if not self.ignore_damage:
                raise
            notes.append(f"{damage.fault}, so {self} is left out.")
            task.count("tiles_left_out")
            return
        lane = lanes[self.lane]
        task.count("clusters", passing := int(np.count_nonzero(passes)))
        task.count("clusters_failing_filter", len(passes) - passing)
        each_cycle = task.budget.memory // 4 // len(lane.cycles)
        readers = {
            cycle: reader
            for cycle in task.until_cancelled(lane.cycles)
            if (reader := self._open(cycle, len(passes), passing, each_cycle, notes))
        }
        cycles = [read.cycles for read in lane.reads]
        prefix = f"{self.name_prefix}:{self.lane}:{self.number}:".encode()
        rows = _CallRows(sum(cycles), len(passes), task)
        for start in range(0, len(passes), rows.at_once):
            lot = slice(start, start + rows.at_once)
            places = np.flatnonzero(passes[lot]).astype(np.uint32)
            rows.fill(readers, len(passes[lot]), places)
            yield self.lane, Clusters.of_calls(rows.calls, cycles, prefix, xy[lot].take(places, 0))
        for reader in readers.values():
            reader.finish()

    def _open(
        self, cycle: int, clusters: int, passing: int, memory: int, notes: list[str]
    ) -> CycleReader | None:
        try:
            data = self.find_cycle(cycle)
            if self.ignore_damage:
                # Only the checksum at its end shows corrupt data, which must not reach a sample.
                trial = CycleReader(data, clusters, passing, memory)
                trial.skip(clusters, passing)
                trial.finish()
            return CycleReader(data, clusters, passing, memory)
        except DamagedFile as damage:
            if not self.ignore_damage:
                raise
            notes.append(f"{damage.fault}, so cycle {cycle + 1} has N in its place.")
            return None


class _CallRows:
    """A row of calls for each passing cluster, filled a strip of cycles at a time."""

    def __init__(self, cycles: int, clusters: int, task: Task) -> None:
        width = -(-cycles // STRIP) * STRIP
        affordable = task.budget.memory // 4 // (width + STRIP)
        self.at_once = 1 << min(max(affordable, LEAST_AT_ONCE), MOST_AT_ONCE).bit_length() - 1
        room = min(self.at_once, clusters) + PADDING
        spare = np.empty((room + 1) * width, np.uint8)  # So that rows start on cache lines.
        self.calls = spare[-spare.ctypes.data % STRIP :][: room * width].reshape(room, width)
        self._strip = np.zeros((STRIP, room), np.uint8)

    def fill(self, readers: dict[int, CycleReader], count: int, places: NDArray[np.uint32]) -> None:
        for first in range(0, self.calls.shape[1], STRIP):
            for cycle, calls in enumerate(self._strip[:, : len(places)], first):
                if cycle in readers:
                    readers[cycle].read(count, places, calls)
                else:
                    calls[:] = 0
            transpose(self._strip, len(places), self.calls, first)
