"""Reading and writing SAM."""

import codecs
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import Self

import numpy as np
from numpy.typing import NDArray

from seal_py.core import storage
from seal_py.core.batch import Bytes, Column
from seal_py.core.errors import InputError
from seal_py.core.task import Task
from seal_py.formats.alignments._records import MAX_RECORD_BYTES, BadRecord, parse_sam, print_sam
from seal_py.formats.alignments.header import (
    MAX_HEADER_BYTES,
    Header,
    decode,
    encode,
)
from seal_py.formats.alignments.part import AlignmentWriter, Part
from seal_py.formats.alignments.source import (
    BATCH_BYTES,
    FileSplit,
    HeldSplit,
    Source,
    groups,
    in_batches,
)
from seal_py.formats.fasta import MAX_CONTIG_LENGTH

# Bytes read at a time in search of a line's end.
PEEK_BYTES = 16 << 10
# Bases by which a contig is taken to go on past its last read, where no header gives its length.
UNSEEN_BASES = 250_000_000

_FIRST_RECORD = re.compile(rb"^(?!@|[ \t\r]*$)", re.MULTILINE)
_PLACES = re.compile(rb"^\S+\t\d+\t(\S+)\t(\d{1,10})\t\d+\t\S+\t(\S+)", re.MULTILINE)
_READ_GROUP = re.compile(rb"\tRG:Z:([^\t\r\n]+)")


@dataclass(frozen=True)
class SamParser:
    url: str
    sorted_names: Column
    numbers: NDArray[np.int32]

    @classmethod
    def of(cls, header: Header, url: str) -> Self:
        names = [encode(name) for name in header.contig_names]
        order = sorted(range(len(names)), key=names.__getitem__)
        return cls(url, Column.of([names[number] for number in order]), np.array(order, np.int32))

    def parse(self, text: bytes, lines_before: Iterable[int]) -> Column:
        """`lines_before` is added up only for an error message."""
        try:
            return parse_sam(text, self.sorted_names, self.numbers)
        except BadRecord as error:
            offset, problem = error.args
            line = sum(lines_before) + text.count(b"\n", 0, offset) + 1
            start = text[offset : offset + 60].partition(b"\n")[0].decode(errors="replace")
            raise InputError(
                f"{self.url}, line {line:,} ({start!r}) is not valid SAM: {problem}."
            ) from None


@dataclass(frozen=True)
class SamSplit(FileSplit):
    parser: SamParser
    size: int

    def records(self, batch_bytes: int = BATCH_BYTES) -> Iterator[Column]:
        url = self.url
        start, end = self._line_from(self.start), self._line_from(self.end)
        for text in _whole_lines(_chunks(url, start, end, batch_bytes), url):
            lines_before = map(_count_lines, _chunks(url, 0, start, BATCH_BYTES))
            if records := self.parser.parse(text, lines_before):
                yield records
            start += len(text)

    def _line_from(self, offset: int) -> int:
        if offset == 0:
            return 0
        at = offset - 1
        for chunk in _chunks(self.url, at, self.size, PEEK_BYTES):
            if (found := chunk.find(b"\n")) >= 0:
                return at + found + 1
            at += len(chunk)
            _check_line_size(at - offset, self.url)
        return self.size


@dataclass(frozen=True)
class HeldLines(HeldSplit):
    parser: SamParser
    texts: list[tuple[int, bytes]]
    """Whole lines, with the number of lines before them."""

    def __str__(self) -> str:
        return f"{self.parser.url}, from line {self.texts[0][0] + 1:,}"

    def records(self, batch_bytes: int = BATCH_BYTES) -> Iterator[Column]:
        for lines_before, text in self.texts:
            yield from in_batches(self.parser.parse(text, [lines_before]), batch_bytes)


def open_file(url: str, split_bytes: int, infer_header: bool = False) -> Source:
    size = storage.size(url)
    text, _ = _header_text(_whole_lines(_chunks(url, 0, size, PEEK_BYTES), url), url)
    header = _inferred_header(url) if infer_header and not text else _parse_header(text, url)
    parser = SamParser.of(header, url)
    bounds = [*range(len(text), size, split_bytes), size]
    return Source(url, header, [SamSplit(url, *span, parser, size) for span in pairwise(bounds)])


def open_stream(content: Iterator[Bytes], url: str, split_bytes: int) -> Source:
    lines = _whole_lines((piece.tobytes() for piece in content), url)
    text, after = _header_text(lines, url)
    header = _parse_header(text, url)
    parser = SamParser.of(header, url)
    numbered = _numbered(chain([after], lines), _count_lines(text))
    held = groups(numbered, lambda each: len(each[1]), split_bytes)
    return Source(url, header, (HeldLines(parser, group) for group in held))


@dataclass(frozen=True)
class SamWriter(AlignmentWriter):
    names: Column
    longest_name: int

    @classmethod
    def of(cls, header: Header) -> Self:
        names = [encode(name) for name in header.contig_names]
        return cls(Column.of(names), max(map(len, names), default=0))

    def start(self, header: Header) -> bytes:
        return encode(header.to_text())

    def write_part(self, records: Iterable[Column], task: Task) -> Part:
        with task.create(".sam") as out:
            for batch in task.until_cancelled(records):
                for piece in in_batches(batch, BATCH_BYTES):
                    out.write(print_sam(piece, self.names, self.longest_name))
        return Part(out.file)


def _chunks(url: str, start: int, end: int, step: int) -> Iterator[bytes]:
    return (storage.read_range(url, at, min(at + step, end)) for at in range(start, end, step))


def _whole_lines(chunks: Iterable[bytes], url: str) -> Iterator[bytes]:
    waiting: list[bytes] = []
    size = 0
    for chunk in chunks:
        if cut := chunk.rfind(b"\n") + 1:
            yield b"".join([*waiting, memoryview(chunk)[:cut]])
            waiting, size = [], 0
        waiting.append(chunk[cut:])
        size += len(chunk) - cut
        _check_line_size(size, url)
    if size:
        yield b"".join(waiting)


def _check_line_size(size: int, url: str) -> None:
    if size > MAX_RECORD_BYTES:
        raise InputError(f"{url} has a line of over {MAX_RECORD_BYTES >> 20} MB, so it is not SAM.")


def _count_lines(text: bytes) -> int:
    return int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord("\n")))


def _header_text(lines: Iterator[bytes], url: str) -> tuple[bytes, bytes]:
    """The lines before the first record, and those after it that had to be read."""
    header = bytearray()
    for text in lines:
        if not header and text.startswith(codecs.BOM_UTF8):
            header += codecs.BOM_UTF8
            text = text.removeprefix(codecs.BOM_UTF8)
        if record := _FIRST_RECORD.search(text):
            return bytes(header + text[: record.start()]), text[record.start() :]
        header += text
        if len(header) > MAX_HEADER_BYTES:
            raise InputError(f"{url} has a header of over {MAX_HEADER_BYTES >> 20} MB.")
    return bytes(header), b""


def _parse_header(text: bytes, url: str) -> Header:
    return Header.from_text(decode(text.removeprefix(codecs.BOM_UTF8)), url)


def _inferred_header(url: str) -> Header:
    """The contigs and read groups that the records name."""
    ends: dict[bytes, int] = {}
    groups: set[bytes] = set()
    for text in _whole_lines(_chunks(url, 0, storage.size(url), BATCH_BYTES), url):
        for contig, position, mate_contig in _PLACES.findall(text):
            ends[contig] = max(ends.get(contig, 0), int(position))
            ends.setdefault(mate_contig, 0)
        groups.update(_READ_GROUP.findall(text))
    contigs = (
        {"SN": decode(name), "LN": str(min(end + UNSEEN_BASES, MAX_CONTIG_LENGTH))}
        for name, end in ends.items()
        if name not in (b"*", b"=")
    )
    return Header(tuple(contigs), tuple({"ID": decode(name)} for name in sorted(groups)))


def _numbered(texts: Iterable[bytes], lines_before: int) -> Iterator[tuple[int, bytes]]:
    for text in filter(None, texts):
        yield lines_before, text
        lines_before += _count_lines(text)
