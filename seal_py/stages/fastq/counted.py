"""Plain text and BGZF can be read from anywhere, so tasks need only count their records."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from seal_py.core import storage
from seal_py.core.batch import Bytes
from seal_py.core.errors import InputError
from seal_py.core.run import Run
from seal_py.core.split import Extent, FileRange
from seal_py.core.task import Task
from seal_py.formats import bgzf
from seal_py.formats.fastq._scan import scan_outcomes
from seal_py.formats.fastq.pieces import Outcomes, PieceRun, Pieces

# Bytes of a file that one task counts.
COUNT_BYTES = 64 << 20


class _Plain(PieceRun):
    def text(self) -> Bytes:
        return np.frombuffer(storage.read_range(*self.extent()), np.uint8)


class _Bgzf(PieceRun):
    def text(self) -> Bytes:
        return bgzf.inflate_range(*self.extent())


@dataclass(frozen=True)
class _Range(FileRange):
    is_bgzf: bool
    piece_bytes: int


def count_files(run: Run, is_bgzf: Mapping[str, bool], piece_bytes: int) -> dict[str, Pieces]:
    """Leaves out a file that is not BGZF throughout."""
    sizes = {url: storage.size(url) for url in is_bgzf}
    ranges = [
        _Range(Extent(url, start, min(start + COUNT_BYTES, size)), size, is_bgzf[url], piece_bytes)
        for url, size in sizes.items()
        for start in range(0, size, COUNT_BYTES)
    ]
    counted = run.map("count-reads", ranges, _count).values if ranges else []
    pieces = {}
    for url in sizes:
        parts = [part for each, part in zip(ranges, counted, strict=True) if each.where.url == url]
        if all(parts):
            pieces[url] = Pieces.chain(filter(None, parts))
    return pieces


def _count(part: _Range, task: Task) -> tuple[PieceRun, Outcomes] | None:
    url, start, end = part.extent()
    if part.is_bgzf:
        start, end = (at and bgzf.next_block(url, at, part.file_bytes) for at in (start, end))
    marks, outcomes = [(start, 0)], []
    texts = (_bgzf_texts if part.is_bgzf else _plain_texts)(url, start, end, part.piece_bytes)
    try:
        for offset, text in task.until_cancelled(texts):
            marks.append((offset, marks[-1][1] + len(text)))
            outcomes.append(scan_outcomes(text))
    except InputError:
        return None
    return (_Bgzf if part.is_bgzf else _Plain)(url, np.array(marks)), np.array(outcomes)


def _plain_texts(url: str, start: int, end: int, piece_bytes: int) -> Iterator[tuple[int, Bytes]]:
    for at in range(start, end, piece_bytes):
        stop = min(at + piece_bytes, end)
        yield stop, np.frombuffer(storage.read_range(url, at, stop), np.uint8)


def _bgzf_texts(url: str, start: int, end: int, piece_bytes: int) -> Iterator[tuple[int, Bytes]]:
    for blocks in bgzf.read_blocks(url, start, end, piece_bytes):
        yield blocks.end, blocks.inflate()
