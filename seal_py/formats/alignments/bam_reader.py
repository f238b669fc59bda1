"""Reading BAM, cut into splits with no help from an index.

A split runs between two byte offsets. Its task finds the first record after each of them by
looking for a long row of well-formed records. That is a guess, but never an unchecked one: the
first split starts at a known record, and each split must end exactly where the next one starts.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from seal_py.core import storage
from seal_py.core.batch import Bytes, Column
from seal_py.core.errors import InputError
from seal_py.formats import bgzf
from seal_py.formats.alignments._records import (
    MAX_RECORD_BYTES,
    BadRecord,
    first_record,
    whole_records,
)
from seal_py.formats.alignments.header import Header
from seal_py.formats.alignments.source import (
    BATCH_BYTES,
    FileSplit,
    HeldSplit,
    Source,
    groups,
    in_batches,
)
from seal_py.formats.bgzf_end import has_end, missing_end

# Bytes of well-formed records that make a guess. Chance can't fake a tenth of them.
PROOF_BYTES = 48 << 10
# Bytes of a file from which its compression is estimated, at each of a few places.
SAMPLE_BYTES, SAMPLES = 128 << 10, 4
# Bytes of a record before its name.
FIXED_BYTES = 36


class Place(NamedTuple):
    """A block's offset in the file, and an offset in its content."""

    block: int
    within: int


@dataclass(frozen=True)
class BamFile:
    url: str
    size: int
    contigs: int
    first: Place

    def record_after(self, offset: int) -> Place:
        """The first record that starts in a block at or after `offset`, or the file's end."""
        if offset <= self.first.block:
            return self.first
        start = bgzf.next_block(self.url, offset, self.size)
        passed: list[bgzf.Blocks] = []
        content = np.empty(0, np.uint8)
        waiting: list[Bytes] = []
        skipped = ruled_out = 0
        for blocks in bgzf.read_blocks(self.url, start, self.size, PROOF_BYTES):
            if ruled_out > MAX_RECORD_BYTES:
                raise InputError(
                    f"{self.url} is corrupt after byte {start:,}: no record starts in the next "
                    f"{MAX_RECORD_BYTES >> 20} MB. Copy it again, or make it again."
                )
            passed.append(blocks)
            waiting.append(blocks.inflate())
            is_last = blocks.end == self.size
            # Doubling keeps the search linear when a record is very long.
            if is_last or sum(map(len, waiting)) >= len(content):
                content, waiting = np.concatenate([content, *waiting]), []
                at, proven = first_record(content, self.contigs, PROOF_BYTES, is_last)
                content, skipped, ruled_out = content[at:], skipped + at, ruled_out + at
                while passed and skipped >= passed[0].content_size:
                    skipped -= passed.pop(0).content_size
                if proven and passed:
                    return _place_in(passed[0], skipped)
        return Place(self.size, 0)

    def content(self, start: Place, end: Place, piece_bytes: int) -> Iterator[Bytes]:
        whole = bgzf.read_blocks(self.url, start.block, end.block, piece_bytes)
        pieces: Iterable[Bytes] = (blocks.inflate() for blocks in whole)
        if end.within:
            last = next(bgzf.read_blocks(self.url, end.block, self.size, 1))
            pieces = chain(pieces, [last.inflate()[: end.within]])
        skip = start.within
        for piece in pieces:
            yield piece[skip:]
            skip = 0


@dataclass(frozen=True)
class BamSplit(FileSplit):
    file: BamFile

    def records(self, batch_bytes: int = BATCH_BYTES) -> Iterator[Column]:
        start, end = self.file.record_after(self.start), self.file.record_after(self.end)
        is_last = end.block == self.file.size
        misfit = _cut_short(self.url) if is_last else self._unsplittable()
        if end < start:
            raise misfit
        content = self.file.content(start, end, batch_bytes)
        return records_in(content, self.file.contigs, str(self), misfit)

    def _unsplittable(self) -> InputError:
        return InputError(
            f"{self}: a record runs past where the next one seems to start. The file is corrupt, "
            "or has other BAM records inside its tags; then give it through a pipe, with cat."
        )


@dataclass(frozen=True)
class HeldRecords(HeldSplit):
    url: str
    batches: list[Column]

    def __str__(self) -> str:
        return self.url

    def records(self, batch_bytes: int = BATCH_BYTES) -> Iterator[Column]:
        for batch in self.batches:
            yield from in_batches(Column(batch.data.copy(), batch.offsets), batch_bytes)


def open_file(url: str, split_bytes: int) -> Source:
    size = storage.size(url)
    if not has_end(url, size):
        raise missing_end(url)
    passed: list[bgzf.Blocks] = []

    def content() -> Iterator[Bytes]:
        for blocks in bgzf.read_blocks(url, 0, size, bgzf.MAX_BLOCK_BYTES):
            passed.append(blocks)
            yield blocks.inflate()

    header, after = _read_header(content(), url)
    left = len(after)
    while left > passed[-1].content_size:
        left -= passed.pop().content_size
    first = _place_in(passed[-1], passed[-1].content_size - left)
    file = BamFile(url, size, len(header.contigs), first)
    step = max(int(split_bytes / _compression(file)), 1 << 12)
    bounds = [*range(first.block, size, step), size]
    return Source(url, header, [BamSplit(url, *span, file) for span in pairwise(bounds)])


def open_stream(content: Iterator[Bytes], url: str, split_bytes: int) -> Source:
    header, batches = read_stream(content, url)
    held = groups(batches, lambda batch: batch.nbytes, split_bytes)
    return Source(url, header, (HeldRecords(url, group) for group in held))


def read_stream(content: Iterator[Bytes], url: str) -> tuple[Header, Iterator[Column]]:
    """The header and the records in a BAM's inflated bytes."""
    header, after = _read_header(content, url)
    return header, records_in(chain([after], content), len(header.contigs), url)


def records_in(
    content: Iterable[Bytes], contigs: int, where: str, misfit: InputError | None = None
) -> Iterator[Column]:
    """Raises `misfit` if the content ends inside a record."""
    waiting: list[Bytes] = []
    missing = count = 0
    for piece in content:
        waiting.append(piece)
        missing -= len(piece)
        if missing > 0:
            continue
        data = np.concatenate(waiting) if len(waiting) > 1 else piece
        try:
            records = whole_records(data, contigs)
        except BadRecord as error:
            offset, problem = error.args
            number = count + len(whole_records(data[:offset], contigs)) + 1
            raise InputError(
                f"{where}: record {number:,} is not valid BAM, as {problem}. "
                "Copy the file again, or make it again."
            ) from None
        rest = data[len(records.data) :]
        waiting = [rest] if len(rest) else []
        if len(rest) >= FIXED_BYTES:
            missing = 4 + int.from_bytes(rest[:4].tobytes(), "little") - len(rest)
        count += len(records)
        if len(records):
            yield records
    if waiting:
        raise misfit or _cut_short(where)


def _cut_short(url: str) -> InputError:
    return InputError(f"{url} ends in the middle of a record. It may be a partial copy.")


def _read_header(content: Iterator[Bytes], url: str) -> tuple[Header, Bytes]:
    """The header, and the bytes after it that had to be read."""
    data, tried = bytearray(), 0
    for piece in chain(content, [None]):
        if piece is not None:
            data += piece.data
        if piece is None or len(data) >= 2 * tried:
            if parsed := Header.from_bam(data, url):
                return parsed[0], np.frombuffer(data[parsed[1] :], np.uint8)
            tried = len(data)
    raise InputError(f"{url} ends in the middle of its header. It may be a partial copy.")


def _place_in(blocks: bgzf.Blocks, content_offset: int) -> Place:
    row = int(blocks.content_offsets.searchsorted(content_offset, "right")) - 1
    within = content_offset - int(blocks.content_offsets[row])
    return Place(blocks.start + int(blocks.offsets[row]), within)


def _compression(file: BamFile) -> float:
    """Inflated bytes for each byte of the file."""
    stored = inflated = 1
    for offset in np.linspace(file.first.block, file.size, SAMPLES, endpoint=False):
        start = bgzf.next_block(file.url, int(offset), file.size)
        data = storage.read_range(file.url, start, min(start + SAMPLE_BYTES, file.size))
        blocks = bgzf.Blocks.find(data, file.url, start)
        stored, inflated = stored + len(blocks.data), inflated + blocks.content_size
    return max(inflated / stored, 1)
