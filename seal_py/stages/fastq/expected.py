"""How much a gzip file holds, if all of it is like its start. Other files are taken as text."""

from typing import NamedTuple

from seal_py.core import storage
from seal_py.core.fast_zlib import GZIP_WINDOW, zlib

SAMPLED_BYTES = 64 << 10
LINES_PER_RECORD = 4


class Expected(NamedTuple):
    text_bytes: int
    records: int


def expected_in(url: str) -> Expected:
    head, inflater = storage.read_range(url, 0, SAMPLED_BYTES), zlib.decompressobj(GZIP_WINDOW)
    try:
        text, used = inflater.decompress(head), len(head) - len(inflater.unused_data)
    except zlib.error:
        text, used = head, len(head)
    size, used = storage.size(url), max(used, 1)
    return Expected(size * len(text) // used, size * text.count(b"\n") // used // LINES_PER_RECORD)
