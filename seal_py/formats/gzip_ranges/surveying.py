"""Finding where ranges of a gzip file start, and their windows. Positions count bits."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from seal_py.core import storage
from seal_py.core.split import Extent
from seal_py.core.task import Task
from seal_py.formats.gzip_ranges._inflate import WINDOW, guess_block
from seal_py.formats.gzip_ranges.reading import Range, Unsplittable, pack_window, unpack_window

# Symbol 256 + i stands for byte i of the window that the range starts with.
BYTE_VALUES = 256
# Bytes searched at a time, and more than the longest header of a dynamic block.
SEARCH_BYTES, BLOCK_HEADER_BYTES = 256 << 10, 1024
# Symbols inflated at a time: they stay in the L2 cache.
STEP_SYMBOLS = 256 << 10


@dataclass(frozen=True)
class Survey:
    start: int
    end: int
    last_window: bytes = field(repr=False)


def survey(extent: Extent, file_bytes: int, task: Task) -> Survey | None:
    """None if no dynamic block starts in `extent`, or none that leads to its end."""
    stand_ins = pack_window(np.arange(BYTE_VALUES, BYTE_VALUES + WINDOW, dtype=np.uint16))
    for start in _guesses(extent, task):
        blocks = Range(extent.url, file_bytes, start, 8 * extent.end, stand_ins)
        try:
            *_, (end, inflater) = task.until_cancelled(blocks.pieces(STEP_SYMBOLS, np.uint16))
        except Unsplittable as stuck:
            # A wrong guess fails at once. After a true one, later ones would only meet its fault.
            if stuck.args[0] - start > 8 * SEARCH_BYTES:
                return None
        else:
            return Survey(start, end, pack_window(inflater.window))
    return None


def _guesses(extent: Extent, task: Task) -> Iterator[int]:
    url, start, end = extent
    if start == 0:
        with suppress(Unsplittable):
            yield Range.whole(url).start
        return
    for first in task.until_cancelled(range(start, end, SEARCH_BYTES)):
        size, bit = min(SEARCH_BYTES, end - first), -1
        data = storage.read_range(url, first, first + size + BLOCK_HEADER_BYTES)
        while (bit := guess_block(data, bit + 1, 8 * size)) >= 0:
            yield 8 * first + bit


def link(url: str, file_bytes: int, surveys: Iterable[Survey | None]) -> list[Range]:
    """Ranges that cover the file, from the surveys of all its extents, in order."""
    first, *rest = surveys
    by_start = {each.start: each for each in rest if each}
    meanings = np.zeros(BYTE_VALUES + WINDOW, np.uint8)
    meanings[:BYTE_VALUES] = np.arange(BYTE_VALUES)
    window = meanings[BYTE_VALUES:]
    ranges, found = [], first
    while found:
        ranges.append(Range(url, file_bytes, found.start, found.end, pack_window(window)))
        if found.end == 8 * file_bytes:
            return ranges
        window[:] = meanings[unpack_window(found.last_window, np.uint16)]
        found = by_start.pop(found.end, None)
    raise Unsplittable
