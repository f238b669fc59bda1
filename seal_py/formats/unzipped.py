"""The content of a plain or gzip input whose writers all mark the end of BGZF, as htslib does."""

import io
from collections.abc import Iterable, Iterator
from typing import Any

from seal_py.core import storage
from seal_py.core.batch import Bytes
from seal_py.core.errors import InputError
from seal_py.formats.bgzf_end import missing_end
from seal_py.formats.text_stream import TextStream

# Bytes read at a time. Several such pieces of a pipe are read ahead, outside any task's memory.
PIECE_BYTES = 1 << 20


def open_unzipped(url: str) -> io.BufferedReader:
    if url != "-" and not storage.exists(url):
        raise InputError(f"{url} does not exist. Check its name and folder.")
    return as_file(unzipped_pieces(url))


def unzipped_pieces(url: str, piece_bytes: int = PIECE_BYTES) -> Iterator[Bytes]:
    return to_marked_end(TextStream(url, min(piece_bytes, PIECE_BYTES)))


def to_marked_end(text: TextStream) -> Iterator[Bytes]:
    yield from text
    if text.lacks_bgzf_end:
        raise missing_end(text.url)


def as_file(pieces: Iterable[Bytes]) -> io.BufferedReader:
    return io.BufferedReader(_Pieces(pieces))


class _Pieces(io.RawIOBase):
    def __init__(self, pieces: Iterable[Bytes]) -> None:
        self._pieces = (piece.data for piece in pieces if len(piece))
        self._rest = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._rest = self._rest or next(self._pieces, self._rest)
        size = min(len(buffer), len(self._rest))
        buffer[:size], self._rest = self._rest[:size], self._rest[size:]
        return size
