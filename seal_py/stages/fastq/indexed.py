"""Plain gzip, split by many tasks: they note the points from which it can be read, and count it.

That inflates it three times in all, so it is for clusters with far more cores than files. Only a
range's first window passes through the plan; the others stay in a work file.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, pairwise

import numpy as np
import zstandard

from seal_py.core import storage
from seal_py.core.batch import Bytes
from seal_py.core.errors import LostWork
from seal_py.core.fast_zlib import zlib
from seal_py.core.run import Run
from seal_py.core.split import Extent, FileRange
from seal_py.core.task import Task
from seal_py.core.work_file import read_work
from seal_py.formats import gzip_ranges
from seal_py.formats.fastq._scan import scan_outcomes
from seal_py.formats.fastq.pieces import Outcomes, PieceRun, Pieces
from seal_py.formats.gzip_ranges import Members, Range, Survey, Unsplittable

SURVEYING, INDEXING = "survey-gzip", "index-gzip"
# Splitting takes over twice the CPU time of staging, and a stage more, so it pays only if the
# largest file is cut into this many ranges.
LEAST_RANGES = 4
# Bytes. A task inflates this many in some 30 ms, which is still well above its scheduling.
LEAST_RANGE_BYTES = 8 << 20


@dataclass(frozen=True)
class _Points(PieceRun):
    """A mark's offset counts bits. It ends with the CRC-32 of the text up to it, and the offset of
    its window in `windows`."""

    windows: str

    def extent(self) -> Extent:
        url, start, end = super().extent()
        return Extent(url, start // 8, end // 8)

    def text(self) -> Bytes:
        (start, _, crc_before, _), (end, _, crc, _) = self.marks[[0, -1]].tolist()
        window = read_work(self.windows, *self.marks[:2, 3].tolist())
        with suppress(zstandard.ZstdError):
            text = gzip_ranges.inflate_between(self.url, start, end, window, self.text_bytes)
            if zlib.crc32(text.data, crc_before) == crc:
                return text
        raise LostWork(self.windows)


def range_counts(sizes: Sequence[int], slots: int) -> list[int]:
    """Ranges for gzip files of these sizes, about one to a core. Empty if staging is quicker."""
    range_bytes = max(sum(sizes) / slots, LEAST_RANGE_BYTES)
    ends = [round(end / range_bytes) for end in accumulate(sizes, initial=0)]
    counts = [max(end - start, 1) for start, end in pairwise(ends)]
    return counts if max(counts, default=0) >= LEAST_RANGES else []


def index_files(run: Run, counts: Mapping[str, int], piece_bytes: int) -> dict[str, Pieces]:
    """Cuts each file into so many ranges. Leaves out one that is `Unsplittable`."""
    ranges = _find_ranges(run, counts) if counts else []
    if not ranges:
        return {}
    indexed = run.map(INDEXING, ranges, partial(_index, piece_bytes)).values
    by_file = defaultdict(list)
    for each, part in zip(ranges, indexed, strict=True):
        by_file[each.url].append(part)
    pieces = {}
    for url, parts in by_file.items():
        whole = [part for part in parts if part]
        with suppress(Unsplittable):
            if len(whole) == len(parts):
                gzip_ranges.check_members(members for members, _ in whole)
                pieces[url] = Pieces.chain(scanned for _, scanned in whole)
    return pieces


def _find_ranges(run: Run, counts: Mapping[str, int]) -> list[Range]:
    sizes = {url: storage.size(url) for url in counts}
    parts = [
        FileRange(Extent(url, *ends), sizes[url])
        for url, count in counts.items()
        for ends in pairwise(sizes[url] * cut // count for cut in range(count + 1))
    ]
    surveys = iter(run.map(SURVEYING, parts, _survey).values)
    ranges = []
    for url, count in counts.items():
        with suppress(Unsplittable):
            ranges += gzip_ranges.link(url, sizes[url], [next(surveys) for _ in range(count)])
    return ranges


def _survey(part: FileRange, task: Task) -> Survey | None:
    return gzip_ranges.survey(part.where, part.file_bytes, task)


def _index(
    piece_bytes: int, blocks: Range, task: Task
) -> tuple[Members, tuple[PieceRun, Outcomes]] | None:
    members, window = Members(), blocks.window
    marks, outcomes = [(blocks.start, 0, 0, 0)], []
    with task.create(".windows") as out:
        try:
            for end, piece in task.until_cancelled(blocks.pieces(piece_bytes)):
                out.write(window)
                window = gzip_ranges.pack_window(piece.window)
                members.add(piece.text, piece.trailers)
                marks.append((end, members.whole.size, members.whole.crc32, out.file.size))
                outcomes.append(scan_outcomes(piece.text))
        except Unsplittable:
            return None
    return members, (_Points(blocks.url, np.array(marks), out.file.url), np.array(outcomes))
