"""Text input: a plain file is cut into ranges, and a compressed one or a pipe into chunks."""

import codecs
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain

import zstandard

from seal_py.core import storage
from seal_py.core.errors import InputError
from seal_py.core.run import Run
from seal_py.core.split import Extent
from seal_py.core.task import Task
from seal_py.core.work_file import WorkFile
from seal_py.formats.text_stream import HEAD_BYTES, TextStream, is_compressed
from seal_py.script.input_split import Feed, InputSplit
from seal_py.stages.whole_file import WholeFile

# Bytes. A human chromosome fits on one line.
MAX_LINE_BYTES = 256 << 20
READ_BYTES = 1 << 20
# Bytes that are read again, at most, to give an error its line number.
MAX_RECOUNT_BYTES = 1 << 30

_NOT_TEXT = {
    (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE): "is UTF-16. Save it as UTF-8.",
    (b"BAM\1", b"CRAM\2", b"CRAM\3"): "holds alignments. Add --input-format alignments.",
    (b"PK\3\4",): "is a zip archive or a spreadsheet. Unpack it, or save it as text.",
}


@dataclass(frozen=True)
class TextRange(InputSplit):
    """The lines of a plain file that start from byte `start` up to `end`."""

    url: str
    path: str
    start: int
    end: int

    def __str__(self) -> str:
        return f"{self.url}, from byte {self.start:,}"

    def extent(self) -> Extent:
        return Extent(self.path, self.start, self.end)

    def open(self) -> Feed:
        first = self._first_line()
        return Feed("text", self.url, self._lines(first), first)

    def locate(self, record: int) -> str:
        first = self._first_line()
        if first > MAX_RECOUNT_BYTES:
            return f"{self.url}, line {record + 1:,} of those from byte {first:,}"
        before = sum(block.count(b"\n") for block in self._blocks(0, first))
        return f"{self.url}, line {before + record + 1:,}"

    def _first_line(self) -> int:
        if self.start == 0:
            return _mark_size(storage.read_range(self.path, 0, HEAD_BYTES), self.url)
        position = self.start - 1
        for block in self._blocks(position, self.end):
            if (newline := block.find(b"\n")) >= 0:
                return position + newline + 1
            position += len(block)
        return self.end

    def _lines(self, position: int) -> Iterator[bytes]:
        if position >= self.end:
            return
        blocks = self._blocks(position, storage.size(self.path))
        for lines in whole_lines(blocks, self.url):
            if position + len(lines) >= self.end:
                yield lines[: lines.find(b"\n", self.end - 1 - position) + 1 or None]
                return
            yield lines
            position += len(lines)

    def _blocks(self, start: int, end: int) -> Iterator[bytes]:
        for at in range(start, end, READ_BYTES):
            yield storage.read_range(self.path, at, min(at + READ_BYTES, end))


@dataclass(frozen=True)
class TextChunk(InputSplit):
    """Lines that have been read already: in memory or, for a cluster, in a work file."""

    url: str
    offset: int
    first_line: int
    lines: list[bytes] | WorkFile

    def __str__(self) -> str:
        return f"{self.url}, from line {self.first_line + 1:,}"

    def extent(self) -> Extent | None:
        lines = self.lines
        return Extent(lines.url, 0, lines.size) if isinstance(lines, WorkFile) else None

    def open(self) -> Feed:
        lines = self.lines
        if isinstance(lines, WorkFile):
            lines = [zstandard.decompress(lines.read())]
        return Feed("text", self.url, lines, self.offset)

    def locate(self, record: int) -> str:
        return f"{self.url}, line {self.first_line + record + 1:,}"


@dataclass(frozen=True)
class _NamedFile(WholeFile):
    name: str
    """The file's name as the user gave it."""


def split_text(run: Run, urls: Sequence[str], split_bytes: int) -> Iterable[InputSplit]:
    plain = set(filter(_is_plain_file, urls))
    others = [url for url in urls if url not in plain]
    chunks: dict[str, Iterable[InputSplit]] = {}
    if others and not run.executor.in_process:
        files = [_NamedFile(storage.absolute(url), url) for url in others]
        unpacked = run.map("unpack", files, partial(_unpack, split_bytes))
        chunks = dict(zip(others, unpacked.values, strict=True))

    def splits_of(url: str) -> Iterable[InputSplit]:
        if url not in plain:
            return chunks[url] if url in chunks else _chunks(url, url, split_bytes)
        path, size = storage.absolute(url), storage.size(url)
        starts = range(0, size, split_bytes)
        return [TextRange(url, path, start, min(start + split_bytes, size)) for start in starts]

    splits = chain.from_iterable(map(splits_of, urls))
    return splits if others and not chunks else list(splits)


def whole_lines(blocks: Iterable[bytes], name: str) -> Iterator[bytes]:
    """The same bytes, cut after line ends."""
    pending = bytearray()
    for block in blocks:
        cut = block.rfind(b"\n") + 1
        if len(pending) + (block.find(b"\n") if cut else len(block)) > MAX_LINE_BYTES:
            raise InputError(
                f"{name} has a line of over {MAX_LINE_BYTES >> 20} MB, which is the limit. "
                "Check that it is text."
            )
        if cut:
            yield b"".join((pending, memoryview(block)[:cut]))
            pending.clear()
        pending += memoryview(block)[cut:]
    if pending:
        yield bytes(pending)


def _is_plain_file(url: str) -> bool:
    return not (storage.is_stream(url) or is_compressed(storage.read_range(url, 0, HEAD_BYTES)))


def _mark_size(head: bytes, url: str) -> int:
    """The size of the byte-order mark, if any, at the start of a text."""
    if is_compressed(head):
        raise InputError(f"{url} is compressed twice. Unpack it once.")
    for magics, complaint in _NOT_TEXT.items():
        if head.startswith(magics):
            raise InputError(f"{url} {complaint}")
    return len(codecs.BOM_UTF8) if head.startswith(codecs.BOM_UTF8) else 0


def _chunks(url: str, path: str, split_bytes: int) -> Iterator[TextChunk]:
    blocks = map(bytes, TextStream(path, min(READ_BYTES, split_bytes)))
    head = next(blocks, b"")
    offset = start = _mark_size(head, url)
    held: list[bytes] = []
    first_line = 0
    for lines in whole_lines(chain([head[start:]], blocks), url):
        held.append(lines)
        offset += len(lines)
        if offset - start >= split_bytes:
            yield TextChunk(url, start, first_line, held)
            first_line += sum(each.count(b"\n") for each in held)
            held, start = [], offset
    if held:
        yield TextChunk(url, start, first_line, held)


def _unpack(split_bytes: int, file: _NamedFile, task: Task) -> list[InputSplit]:
    stored: list[InputSplit] = []
    for chunk in task.until_cancelled(_chunks(file.name, file.url, split_bytes)):
        with task.create(".text") as out:
            out.write(zstandard.compress(b"".join(chunk.open().chunks), 1))
        stored.append(replace(chunk, lines=out.file))
    return stored
