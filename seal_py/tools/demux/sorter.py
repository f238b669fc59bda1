"""The map side: match each cluster to a sample, and emit each file's records as BGZF."""

import struct
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from numpy.typing import NDArray

from seal_py.core.batch import Batch, Bytes, Column, Offsets
from seal_py.core.fast_zlib import zlib
from seal_py.core.task import Task
from seal_py.formats import bgzf
from seal_py.formats._bgzf import Deflater
from seal_py.tools.demux._kernels import FIGURES, Clusters, Recipe
from seal_py.tools.demux.lane import Lane, LaneSample
from seal_py.tools.demux.options import MAX_MISMATCHES
from seal_py.tools.demux.source import ClusterSplit
from seal_py.tools.demux.unknown import UNKNOWN, barcode_batch

# A piece's key: its file, its task and its turn there, which order it; then its text's count of
# records, size and CRC-32.
PIECE_KEY = struct.Struct(">6I")
FILE_BYTES = 4
# Bytes of FASTQ made at once, so that it is still in the L2 cache when it is compressed.
TEXT_BYTES = 1 << 20
# Undetermined clusters that a task keeps for each lane, from which to tell why they are.
CLUES = 200


@dataclass
class Findings:
    """What a task tells the run, besides its counts."""

    notes: list[str] = field(default_factory=list)
    clues: dict[int, list[Bytes]] = field(default_factory=dict)
    """By lane: some undetermined clusters' letters in each of the lane's `index_reads`."""


@dataclass(frozen=True)
class SortClusters:
    """Tallies `matches-LANE` by row and mismatches, and `quality-LANE` by read, row and figure."""

    lanes: Mapping[int, Lane]
    file_numbers: Mapping[str, int]
    level: int | None

    def __call__(self, split: ClusterSplit, task: Task) -> Findings:
        findings = Findings()
        writer = _Writer(self, task)
        for number, clusters in split.clusters(self.lanes, task, findings.notes):
            lane = self.lanes[number]
            rows, errors = clusters.match(lane.pools, len(lane.rows))
            shape = len(lane.rows) + 1, MAX_MISMATCHES + 1
            matches = np.bincount(rows * shape[1] + errors, minlength=shape[0] * shape[1])
            task.tally(f"matches-{number}", matches.reshape(shape))
            writer.write_lane(lane, clusters, rows)
            unknown = np.flatnonzero(rows == len(lane.rows))
            task.count("undetermined_clusters", len(unknown))
            if len(unknown) and lane.unknown_indexes:
                task.emit(barcode_batch(lane, clusters, unknown), UNKNOWN)
            if len(unknown):
                some = unknown[:: len(unknown) // CLUES + 1].copy()
                clues = [clusters.bases(span, some) for span in lane.index_reads]
                findings.clues.setdefault(number, clues)
        findings.notes = list(dict.fromkeys(findings.notes))
        return findings


class _Writer:
    def __init__(self, job: SortClusters, task: Task) -> None:
        self._job, self._task = job, task
        self._text = np.empty(TEXT_BYTES, np.uint8)
        # One for each of R1, R2 and I1, since each learns its codes from what it was given.
        self._deflaters: dict[str, Deflater] = defaultdict(partial(bgzf.deflater, job.level))
        self._keys: list[bytes] = []
        self._pieces: list[Bytes] = []
        self._held = self._turn = 0

    def write_lane(self, lane: Lane, clusters: Clusters, rows: NDArray[np.int32]) -> None:
        figures = empty_figures(lane)
        for piece in fastq_pieces(lane, clusters, rows, figures, self._text):
            self._compress(*piece)
        self._emit()
        self._task.tally(f"quality-{lane.number}", figures)

    def _compress(self, label: str, path: str, records: int, size: int) -> None:
        text = self._text[:size]
        self._pieces.append(self._deflaters[label].compress(text, fastq=True))
        order = self._job.file_numbers[path], self._task.index, self._turn
        self._keys.append(PIECE_KEY.pack(*order, records, size, zlib.crc32(text.data)))
        self._turn += 1
        self._held += len(self._pieces[-1])
        if self._held >= self._task.budget.batch_bytes:
            self._emit()

    def _emit(self) -> None:
        if self._pieces:
            offsets = np.cumsum([0, *map(len, self._pieces)])
            values = Column(np.concatenate(self._pieces), offsets)
            self._task.emit(Batch(Column.of(self._keys), values))
            self._keys, self._pieces, self._held = [], [], 0


def empty_figures(lane: Lane) -> NDArray[np.int64]:
    return np.zeros((len(lane.labels), len(lane.rows) + 1, FIGURES), np.int64)


def fastq_pieces(
    lane: Lane, clusters: Clusters, rows: NDArray[np.int32], figures: NDArray[np.int64], text: Bytes
) -> Iterator[tuple[str, str, int, int]]:
    """Write the clusters' records into `text`, a piece at a time, and add to `figures`. Gives each
    piece's read label, its file's path, and its counts of records and of bytes."""
    sums = dict(zip(lane.labels, figures, strict=True))
    recipes = {each: [Recipe(read, each) for read in each.reads] for each in lane.layouts}
    for sample, members in _by_sample(lane, rows):
        by_read = zip(*(recipes[layout] for layout in sample.layouts), strict=True)
        for (label, path), own in zip(sample.output.files.items(), by_read, strict=True):
            how = rows, own, sample.first_row, sample.output.number, sums[label], text
            done = 0
            while done < len(members):
                count, size = clusters.write(members[done:], *how)
                yield label, path, count, size
                done += count


def _by_sample(lane: Lane, rows: NDArray[np.int32]) -> Iterator[tuple[LaneSample, Offsets]]:
    """Each sample that has clusters, with them in their order."""
    places = np.arange(len(lane.samples), dtype=np.min_scalar_type(len(lane.samples)))
    samples = np.repeat(places, [len(sample.layouts) for sample in lane.samples])[rows]
    order = np.argsort(samples, kind="stable")
    counts = np.bincount(samples)
    ends = np.cumsum(counts)
    for place in np.flatnonzero(counts).tolist():
        yield lane.samples[place], order[ends[place] - counts[place] : ends[place]]
