"""Splits for tasks in this process: the files are read once, in order, and splits carry text."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Self

from seal_py.core import storage
from seal_py.core.budget import Budget
from seal_py.core.errors import InputError
from seal_py.formats.fastq.mixed import between_templates
from seal_py.formats.fastq.parse import FastqChunk, FastqFiles
from seal_py.formats.fastq.records import in_step, scan_alone, whole_records
from seal_py.formats.fastq.split import (
    PIECE_BYTES,
    FastqInput,
    FastqSplit,
    first_templates,
    sample_size,
)
from seal_py.formats.text_stream import NO_PIPES, Peeked, TextStream, continued

# Of a split's size. A piece of each file makes a split, though their ends are left for the next.
FULL = 0.4

# Bytes of text. A chunk's records then stay below the size for which glibc maps memory afresh.
MOST_CHUNK_BYTES = 24 << 20
# Of the spills that one merge takes. The rest are for the text's ends, and for a low estimate.
FULL_SPLITS_SHARE = 0.55
# Splits shrink no further in the last 32nd of the text. Cores then end within 2% of each other.
LAST_PART = 32


@dataclass
class Taper:
    """Large splits in the middle of the text, and small ones at its ends.

    Python's steps for each task hold the GIL, so tasks should be few; but the cores should start
    and end together. Only the text's own size counts, so that a resumed run cuts at the same reads.
    """

    expected_bytes: int = 0
    cores: int = 1
    most_bytes: int = 0
    cut_bytes: int = 0

    @classmethod
    def within(cls, budget: Budget, expected_bytes: int, cores: int) -> Self:
        """Splits that fit in memory, and whose spills are few enough for one merge if they can."""
        enough = int(expected_bytes / (FULL_SPLITS_SHARE * budget.fan_in)) + MOST_CHUNK_BYTES // 2
        most_bytes = min(max(enough, budget.held_bytes), 2 * budget.held_bytes)
        return cls(expected_bytes, cores, most_bytes if expected_bytes else 0)

    @property
    def next_bytes(self) -> int:
        # Past a low estimate, they grow again: small ones for a tenth of a genome are too many.
        left = max(abs(self.expected_bytes - self.cut_bytes), self.expected_bytes // LAST_PART)
        return min(4 * self.cut_bytes // self.cores, left // (2 * self.cores), self.most_bytes)


@dataclass(frozen=True)
class _Held(FastqSplit):
    held: list[FastqChunk] = field(repr=False)
    part_of_input: float | None = None

    def chunks(self) -> Iterator[FastqChunk]:
        return iter(self.held)

    def share(self) -> float | None:
        return self.part_of_input


@dataclass(frozen=True)
class _Head(FastqSplit):
    def chunks(self) -> Iterator[FastqChunk]:
        texts = [TextStream(url, PIECE_BYTES // 4) for url in self.files.urls]
        return first_templates(_Reader(self.files, texts).chunks, sample_size(self.files))


class _Reader:
    def __init__(self, files: FastqFiles, texts: Sequence[TextStream]) -> None:
        self.texts = texts
        per_template = files.records_per_template
        records = [
            whole_records(text.prepared(scan_alone), text.url, per_template, 0, continued)
            for text in texts
        ]
        self.chunks = in_step(files, [between_templates(*records)] if files.mixed else records)

    def look_ahead(self, templates: int) -> list[FastqChunk]:
        seen: list[FastqChunk] = []
        while sum(map(len, seen)) < templates and (chunk := next(self.chunks, None)):
            seen.append(chunk)
        self.chunks = chain(seen, self.chunks)
        return list(first_templates(iter(seen), templates))


def stream_fastq(
    lanes: Sequence[FastqFiles],
    split_bytes: int,
    inflate_threads: int,
    taper: Taper | None = None,
    peeked: Peeked = NO_PIPES,
) -> FastqInput:
    taper, split_bytes = taper or Taper(), min(split_bytes, MOST_CHUNK_BYTES)
    piped = [any(map(storage.is_stream, files.urls)) for files in lanes]
    # Large pieces keep Python's steps few. A pipe's are small, as several are read ahead.
    text_bytes = min(split_bytes // 4, PIECE_BYTES) if any(piped) else split_bytes

    def text_of(url: str, files: FastqFiles) -> TextStream:
        return peeked.get(url) or TextStream(url, text_bytes // len(files.urls), inflate_threads)

    readers = [_Reader(files, [text_of(url, files) for url in files.urls]) for files in lanes]
    total_bytes = 0 if any(piped) else sum(storage.size(files.urls[0]) for files in lanes)
    samples = [
        _Held(lane, files, 0, readers[lane].look_ahead(sample_size(files)))
        if piped[lane]
        else _Head(lane, files, 0)
        for lane, files in enumerate(lanes)
    ]
    splits = (
        _splits(lane, reader, split_bytes, taper, total_bytes)
        for lane, reader in enumerate(readers)
    )
    return FastqInput(samples, chain.from_iterable(splits))


def _splits(
    lane: int, reader: _Reader, split_bytes: int, taper: Taper, total_bytes: int
) -> Iterator[FastqSplit]:
    held: list[FastqChunk] = []
    position = 0

    def cut() -> FastqSplit:
        nonlocal held, position
        chunks, held = held, []
        taper.cut_bytes += _text_bytes(chunks)
        start, position = position, reader.texts[0].position
        share = (position - start) / total_bytes if total_bytes else None
        return _Held(lane, chunks[0].files, chunks[0].first_template, chunks, share)

    try:
        for chunk in reader.chunks:
            held.append(chunk)
            if _text_bytes(held) > max(split_bytes * FULL, taper.next_bytes - split_bytes):
                yield cut()
    except InputError:
        # A faulty read among those held is the better explanation, and its task is heard first.
        if held:
            yield cut()
        raise
    if held:
        yield cut()


def _text_bytes(chunks: Sequence[FastqChunk]) -> int:
    return sum(len(records.data) for chunk in chunks for records in chunk.records)
