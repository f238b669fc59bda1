"""A file's text, read in order a piece at a time: plain or compressed, from a file or a pipe."""

import io
import queue
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from contextvars import copy_context
from importlib import import_module
from itertools import chain, islice
from types import MappingProxyType
from typing import Any, BinaryIO, TypeVar, cast

import numpy as np

from seal_py.core import storage
from seal_py.core.batch import Bytes
from seal_py.core.errors import InputError
from seal_py.core.fast_zlib import gzip, zlib
from seal_py.core.work_file import FETCH_BYTES
from seal_py.formats import bgzf
from seal_py.formats.bgzf_end import LAST_BLOCKS, check_last_blocks
from seal_py.formats.fetched_ahead import FetchedAhead

S = TypeVar("S")
T = TypeVar("T")
_Row = tuple[bgzf.Blocks, Iterable[Bytes]]
"""Neighbouring blocks, and the pieces of their text."""

GZIP_MAGIC = b"\x1f\x8b"
# Enough of a file's start to tell its compression.
HEAD_BYTES = 64
# Pieces of a pipe that are read ahead. One program may write R1 and R2 to two pipes in turn, and
# would stall for ever if we waited for one while the other was full.
PIPE_READ_AHEAD = 8
# Free bytes before each piece, for what the piece before it left of a record.
SPARE_BYTES = 4096
# Pieces that are inflated ahead from one range of a BGZF file, however well it is compressed.
PIECES_AHEAD = 2

_ZSTD_MODULE = "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"
# How the other compressions start, and each one's name, module and that module's own error.
_OTHERS = {
    tuple(b"BZh%d" % level for level in range(1, 10)): ("bzip2", "bz2", None),
    (b"\xfd7zXZ\0",): ("xz", "lzma", "LZMAError"),
    (b"\x28\xb5\x2f\xfd", b"\x50\x2a\x4d\x18"): ("zstd", _ZSTD_MODULE, "ZstdError"),
}


def is_compressed(head: bytes) -> bool:
    return head.startswith((GZIP_MAGIC, *chain(*_OTHERS)))


def continued(rest: Bytes, piece: Bytes) -> Bytes:
    """`rest` and then a piece of a `TextStream`, which is not copied."""
    if len(rest) > SPARE_BYTES:
        return np.concatenate([rest, piece])
    text = cast(Bytes, piece.base)[SPARE_BYTES - len(rest) : SPARE_BYTES + len(piece)]
    text[: len(rest)] = rest
    return text


class TextStream:
    """Iterates over pieces of about `piece_bytes`. With `threads`, a gzip file is fetched and
    inflated in parallel."""

    def __init__(self, url: str, piece_bytes: int, threads: int = 1) -> None:
        self.url = url
        self.position = 0
        """How far the file itself has been read."""
        self.lacks_bgzf_end = False
        """Once it is read: whether it is BGZF without the block that marks the end."""
        self._piece_bytes = piece_bytes
        self._read_bytes = max(piece_bytes // 4, bgzf.MAX_BLOCK_BYTES)
        self._threads = threads
        self._peeked: Iterator[Bytes] | None = None

    def __iter__(self) -> Iterator[Bytes]:
        if self._peeked:
            return self._peeked
        return _read_ahead(self._pieces()) if storage.is_stream(self.url) else self._pieces()

    def prepared(self, prepare: Callable[[Bytes], T]) -> Iterator[T | Bytes]:
        """The pieces. If there are threads to spare, they put each through `prepare` first."""
        if self._threads == 1 or storage.is_stream(self.url):
            return iter(self)
        return _mapped_ahead(prepare, self, 2 + self._threads // 8)

    def peek(self) -> Bytes:
        """The first piece, which is then read again. That is the only way to look into a pipe."""
        pieces = filter(len, self)
        first = next(pieces, _empty_piece(0))
        self._peeked = chain([first], pieces)
        return first

    def _pieces(self) -> Iterator[Bytes]:
        with storage.naming(self.url), storage.open_read(self.url) as file:
            source = _RawFile(file, self._read_bytes, self._reached)
            head = source.read(HEAD_BYTES)
            source.put_back(head)
            is_quick = storage.is_local(self.url) or self._threads > 1
            has_ranges = is_quick and not storage.is_stream(self.url) and file.seekable()
            if not is_compressed(head):
                yield from self._filled(source)
            elif not head.startswith(GZIP_MAGIC):
                yield from self._unpack_other(source, head)
            elif self._threads > 1 and has_ranges and not bgzf.is_bgzf(head):
                yield from self._inflate_in_parallel()
            else:
                by_ranges = has_ranges and bgzf.is_bgzf(head)
                rows = self._rows_by_ranges(source) if by_ranges else ()
                yield from self._inflate_blocks(chain(rows, self._rows_in_order(source)))
                yield from self._unpacked(gzip.open(source), "gzip", zlib.error)

    def _filled(self, file: Any) -> Iterator[Bytes]:
        """Cut at the same bytes whatever reads them, so that a run resumes on any machine."""
        filled = self._piece_bytes
        while filled == self._piece_bytes:
            piece, filled = _empty_piece(self._piece_bytes), 0
            while filled < len(piece) and (size := file.readinto(piece[filled:])):
                filled += size
            if filled:
                yield piece[:filled]

    def _inflate_blocks(self, rows: Iterable[_Row | None]) -> Iterator[Bytes]:
        """BGZF inflates faster than other gzip. None stands for the first thing that is not."""
        sizes, blocks = deque[int](maxlen=LAST_BLOCKS), None
        for row in rows:
            self.lacks_bgzf_end = bool(row and row[0].data[-len(bgzf.EOF) :] != bgzf.EOF)
            if not row:
                return
            blocks, pieces = row
            sizes += np.diff(blocks.content_offsets).tolist()
            yield from pieces
        if blocks:
            check_last_blocks(blocks, list(sizes))

    def _rows_in_order(self, source: "_RawFile") -> Iterator[_Row | None]:
        while data := source.read(self._read_bytes):
            try:
                blocks = bgzf.Blocks.find(data, self.url, source.position - len(data))
            except InputError:
                blocks = None
            source.put_back(data[len(blocks.data) :] if blocks else data)
            yield (blocks, self._texts(blocks)) if blocks else None

    def _rows_by_ranges(self, source: "_RawFile") -> Iterator[_Row]:
        """Each range is read and inflated by itself. Where that fails, `source` takes over."""
        starts, end = range(0, storage.size(self.url), self._read_bytes), 0
        with closing(_mapped_ahead(self._row_at, starts, self._threads)) as rows:
            for row in rows:
                if not row or row[0].start != end:
                    break
                self._reached(end := row[0].end)
                yield row
        source.skip_to(end)

    def _row_at(self, start: int) -> _Row | None:
        if not (blocks := bgzf.blocks_starting_in(self.url, start, start + self._read_bytes)):
            return None
        texts = self._texts(blocks)
        try:
            return blocks, chain(list(islice(texts, PIECES_AHEAD * (self._threads > 1))), texts)
        except InputError:
            return None

    def _texts(self, blocks: bgzf.Blocks) -> Iterator[Bytes]:
        return (piece.inflate(SPARE_BYTES) for piece in blocks.pieces(self._piece_bytes))

    def _unpack_other(self, source: "_RawFile", head: bytes) -> Iterator[Bytes]:
        kind, name, error = next(rest for start, rest in _OTHERS.items() if head.startswith(start))
        module = import_module(name)
        fault = getattr(module, error) if error else OSError
        yield from self._unpacked(module.open(source), kind, fault)
        # The libraries take a later stream with a damaged start for rubbish after the end.
        if source.read(1):
            raise self._corrupt(kind, "it goes on after its end")

    def _unpacked(self, file: Any, kind: str, fault: type[Exception]) -> Iterator[Bytes]:
        try:
            yield from self._filled(file)
        except EOFError as error:
            raise self._cut_short(kind) from error
        except (fault, OSError) as error:
            if getattr(error, "errno", None):
                raise
            raise self._corrupt(kind, error) from error

    def _reached(self, position: int) -> None:
        self.position = max(self.position, position)

    def _inflate_in_parallel(self) -> Iterator[Bytes]:
        import rapidgzip

        is_local = storage.is_local(self.url)
        remote = None if is_local else FetchedAhead(self.url, FETCH_BYTES, self._threads)
        try:
            with rapidgzip.open(remote or self.url, parallelization=self._threads) as file:
                for piece in self._filled(file):
                    self.position = file.tell_compressed() // 8
                    yield piece
                # rapidgzip takes the end of a truncated file for the end of the text.
                if file.tell_compressed() // 8 != storage.size(self.url):
                    raise self._cut_short("gzip")
        except (RuntimeError, ValueError, InputError) as error:
            if remote and remote.failure:
                raise remote.failure from None
            if isinstance(error, InputError):
                raise
            raise self._corrupt("gzip", error) from error
        finally:
            if remote:
                remote.close()

    def _cut_short(self, kind: str) -> InputError:
        return InputError(
            f"{self.url} ends in the middle of its {kind} data. It may be a partial copy."
        )

    def _corrupt(self, kind: str, error: object) -> InputError:
        return InputError(
            f"{self.url} has corrupt {kind} data ({str(error)[:120]}). Copy it again."
        )


Peeked = Mapping[str, TextStream]
"""The pipes that have been looked into, and must be read on from there, by their URLs."""
NO_PIPES: Peeked = MappingProxyType({})


class _RawFile(io.RawIOBase):
    """A file, perhaps a pipe, whose last bytes can be put back."""

    def __init__(self, file: BinaryIO, read_bytes: int, reached: Callable[[int], None]) -> None:
        """No read takes over `read_bytes`, so that none waits long for one of two pipes."""
        self.position = 0
        self._file = file
        self._read_bytes = read_bytes
        self._reached = reached
        self._returned = b""

    def put_back(self, data: bytes) -> None:
        self._returned = data + self._returned
        self.position -= len(data)

    def skip_to(self, position: int) -> None:
        self._file.seek(position)
        self.position, self._returned = position, b""

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        view = memoryview(buffer)[: self._read_bytes]
        size = min(len(self._returned), len(view))
        view[:size], self._returned = self._returned[:size], self._returned[size:]
        size += int(self._file.readinto(view[size:]))  # type: ignore[attr-defined]
        self.position += size
        self._reached(self.position)
        return size


def _empty_piece(size: int) -> Bytes:
    return np.empty(SPARE_BYTES + size, np.uint8)[SPARE_BYTES:]


def _mapped_ahead(
    function: Callable[[S], T], items: Iterable[S], threads: int
) -> Generator[T, None, None]:
    """`map`, with so many calls under way while the caller has a result."""
    if threads == 1:
        yield from map(function, items)
        return
    pool = ThreadPoolExecutor(threads)

    def calls() -> Iterator[Future[T]]:
        try:
            for item in items:
                yield pool.submit(copy_context().run, function, item)
        except InputError as error:  # It is raised in its turn, after the items before it.
            failed = Future[T]()
            failed.set_exception(error)
            yield failed

    waiting = deque[Future[T]]()
    try:
        for call in calls():
            waiting.append(call)
            if len(waiting) > threads:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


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
