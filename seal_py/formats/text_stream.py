"""A file's text, read in order a piece at a time: plain, gzip or BGZF, from a file or a pipe."""

import io
import queue
import threading
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO

import numpy as np

from seal_py.core import storage
from seal_py.core.batch import Bytes
from seal_py.core.errors import InputError
from seal_py.core.fast_zlib import HAS_ISAL, gzip_reader, zlib
from seal_py.formats import bgzf
from seal_py.formats.gzip_ranges import Fillable, InOrder

GZIP_MAGIC = b"\x1f\x8b"
# Enough of a file's start to tell its compression.
HEAD_BYTES = 64
# Pieces of a pipe that are read ahead. One program may write R1 and R2 to two pipes in turn, and
# would stall for ever if we waited for one while the other was full.
PIPE_READ_AHEAD = 8


class TextStream:
    """Iterates over pieces of about `piece_bytes`. With `threads`, a local gzip file is inflated
    in parallel."""

    def __init__(self, url: str, piece_bytes: int, threads: int = 1) -> None:
        self.url = url
        self.position = 0
        """How far the file itself has been read."""
        self.lacks_bgzf_end = False
        """Once it is read: whether it is BGZF without the block that marks the end."""
        self._piece_bytes = piece_bytes
        self._read_bytes = max(piece_bytes // 4, bgzf.MAX_BLOCK_BYTES)
        self._threads = threads

    def __iter__(self) -> Iterator[Bytes]:
        return _read_ahead(self._pieces()) if storage.is_stream(self.url) else self._pieces()

    def _pieces(self) -> Iterator[Bytes]:
        with storage.naming(self.url), storage.open_read(self.url) as file:
            source = _Source(file, self._reached)
            head = source.read(HEAD_BYTES)
            source.put_back(head)
            if not head.startswith(GZIP_MAGIC):
                yield from self._filled(source)
            elif self._threads > 1 and storage.is_local(self.url) and file.seekable():
                yield from self._inflate_in_parallel()
            else:
                yield from self._inflate_blocks(source)
                yield from self._inflate_members(source)

    def _filled(self, file: Fillable) -> Iterator[Bytes]:
        """Cut at the same bytes whatever reads them, so that a run resumes on any machine."""
        filled = self._piece_bytes
        while filled == self._piece_bytes:
            piece, filled = np.empty(self._piece_bytes, np.uint8), 0
            while filled < len(piece) and (size := file.readinto(piece[filled:])):
                filled += size
            if filled:
                yield piece[:filled]

    def _inflate_blocks(self, source: "_Source") -> Iterator[Bytes]:
        """BGZF inflates faster than other gzip. This stops at the first thing that is not BGZF."""
        while data := source.read(self._read_bytes):
            try:
                blocks = bgzf.Blocks.find(data, self.url, source.position - len(data))
            except InputError:
                blocks = None
            source.put_back(data[len(blocks.data) :] if blocks else data)
            self.lacks_bgzf_end = bool(blocks and blocks.data[-len(bgzf.EOF) :] != bgzf.EOF)
            if not blocks:
                return
            for piece in blocks.pieces(self._piece_bytes):
                yield piece.inflate()

    def _inflate_members(self, source: "_Source") -> Iterator[Bytes]:
        file = gzip_reader(source, self._read_bytes)
        is_whole_file = not source.position and not storage.is_stream(self.url)
        # Seal's inflater is quicker than zlib-ng's. It has not been measured against ISA-L's.
        if is_whole_file and storage.is_local(self.url) and not HAS_ISAL:
            file = InOrder(self.url, self._piece_bytes, file, self._reached)
        try:
            yield from self._filled(file)
        except EOFError as error:
            raise self._cut_short() from error
        except (zlib.error, OSError) as error:
            if getattr(error, "errno", None):
                raise
            raise self._corrupt(error) from error

    def _reached(self, position: int) -> None:
        self.position = max(self.position, position)

    def _inflate_in_parallel(self) -> Iterator[Bytes]:
        import rapidgzip

        try:
            with rapidgzip.open(self.url, parallelization=self._threads) as file:
                for piece in self._filled(file):
                    self.position = file.tell_compressed() // 8
                    yield piece
                # rapidgzip takes the end of a truncated file for the end of the text.
                if file.tell_compressed() // 8 != storage.size(self.url):
                    raise self._cut_short()
        except (RuntimeError, ValueError) as error:
            raise self._corrupt(error) from error

    def _cut_short(self) -> InputError:
        return InputError(
            f"{self.url} ends in the middle of its gzip data. It may be a partial copy."
        )

    def _corrupt(self, error: Exception) -> InputError:
        return InputError(f"{self.url} has corrupt gzip data ({str(error)[:120]}). Copy it again.")


class _Source(io.RawIOBase):
    """A file, perhaps a pipe, whose last bytes can be put back."""

    def __init__(self, file: BinaryIO, reached: Callable[[int], None]) -> None:
        self.position = 0
        self._file = file
        self._reached = reached
        self._returned = b""

    def put_back(self, data: bytes) -> None:
        self._returned = data + self._returned
        self.position -= len(data)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        view = memoryview(buffer)
        size = min(len(self._returned), len(view))
        view[:size], self._returned = self._returned[:size], self._returned[size:]
        size += int(self._file.readinto(view[size:]))  # type: ignore[attr-defined]
        self.position += size
        self._reached(self.position)
        return size


def _read_ahead(pieces: Iterator[Bytes]) -> Iterator[Bytes]:
    """Starts reading at once, so that pipes may also be opened in any order."""
    waiting: queue.Queue[Bytes | Exception | None] = queue.Queue(PIPE_READ_AHEAD)

    def fill() -> None:
        try:
            for piece in pieces:
                waiting.put(piece)
            waiting.put(None)
        except Exception as error:
            waiting.put(error)

    def drain() -> Iterator[Bytes]:
        while (item := waiting.get()) is not None:
            if isinstance(item, Exception):
                raise item
            yield item

    threading.Thread(target=fill, daemon=True).start()
    return drain()
