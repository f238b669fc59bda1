"""What is read in order: one task counts it and stages it, in stripes dealt round the workers."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from operator import itemgetter
from typing import Self

import numpy as np
import zstandard

from seal_py.core import storage
from seal_py.core.batch import Bytes
from seal_py.core.errors import LostWork
from seal_py.core.fast_zlib import zlib
from seal_py.core.resources import granted_memory
from seal_py.core.run import Run
from seal_py.core.shuffle import FAST
from seal_py.core.task import Task
from seal_py.core.work_file import read_work
from seal_py.formats.fastq._scan import skip_records
from seal_py.formats.fastq.parse import FastqFiles
from seal_py.formats.fastq.pieces import PieceRun, Pieces
from seal_py.formats.text_stream import NO_PIPES, Peeked, TextStream
from seal_py.stages.fastq.expected import expected_in
from seal_py.stages.whole_file import WholeFile

STAGING = "stage-reads"
# Staged text stays uncompressed if this many times its gzip fits in memory: gzip shrinks reads
# about fivefold, and the page cache may have a quarter.
MEMORY_PER_GZIP_BYTE = 20
# No split crosses a stripe's end, so a stripe has several, or they would come out uneven.
LEAST_SPLITS_PER_STRIPE, MOST_SPLITS_PER_STRIPE = 4, 16
# The text of a usual pair, which only sizes the stripes.
TEMPLATE_BYTES = 700


@dataclass(frozen=True)
class Stripes:
    """How staged reads are dealt out: by record, not byte, so that mates land on one worker."""

    records: int
    starts: Mapping[str, int] = field(default_factory=dict)
    """Where each file begins if the lanes are laid end to end, or all would fill one worker."""

    @classmethod
    def even(
        cls, lanes: Sequence[FastqFiles], staged: Collection[str], slots: int, split_bytes: int
    ) -> Self:
        """As many stripes for each core, since an idle one takes tasks that are not near it."""
        starts: dict[str, int] = {}
        total, per_split = 0, max(split_bytes // TEMPLATE_BYTES, 1)
        for urls in filter(None, ([url for url in f.urls if url in staged] for f in lanes)):
            starts |= dict.fromkeys(urls, total)
            total += 0 if storage.is_stream(urls[0]) else expected_in(urls[0]).records
        most = MOST_SPLITS_PER_STRIPE * per_split
        even = math.ceil(total / (slots * math.ceil(total / (slots * most)))) if total else most
        return cls(max(even, LEAST_SPLITS_PER_STRIPE * per_split), starts)

    def place(self, url: str, record: int) -> tuple[int, int]:
        """The record's stripe, and how many records that has from there on."""
        stripe, within = divmod(self.starts.get(url, 0) + record, self.records)
        return stripe, self.records - within

    def borders(self, url: str, count: int) -> range:
        """The records, after the first of the file's `count`, that begin a stripe."""
        return range(self.place(url, 0)[1], count, self.records) if url in self.starts else range(0)


@dataclass(frozen=True)
class _Stripe(PieceRun):
    """A mark ends with the CRC-32 of the file up to it."""

    compressed: bool
    """Whether each piece is a zstd frame."""

    def text(self) -> Bytes:
        data = read_work(*self.extent())
        if zlib.crc32(data, self.marks.item(0, 2)) != self.marks.item(-1, 2):
            raise LostWork(self.url)
        if self.compressed:
            frames = zstandard.ZstdDecompressor().stream_reader(data, read_across_frames=True)
            data = frames.read(self.text_bytes)
        return np.frombuffer(data, np.uint8)


@dataclass(frozen=True)
class _Staging(WholeFile):
    text: TextStream
    compress: bool
    stripes: Stripes


def stage_files(
    run: Run, urls: Sequence[str], piece_bytes: int, stripes: Stripes, peeked: Peeked = NO_PIPES
) -> dict[str, Pieces]:
    if not urls:
        return {}
    compress = _is_worth_compressing(run, urls)
    wholes = [
        _Staging(url, peeked.get(url) or TextStream(url, piece_bytes), compress, stripes)
        for url in urls
    ]
    return dict(zip(urls, run.map(STAGING, wholes, _stage).values, strict=True))


def _is_worth_compressing(run: Run, urls: Sequence[str]) -> bool:
    """Whether it would save a disk or a network, as it costs as much as inflating did."""
    if not run.executor.on_this_machine or any(map(storage.is_stream, urls)):
        return True
    return MEMORY_PER_GZIP_BYTE * sum(map(storage.size, urls)) >= granted_memory()


def _stage(whole: _Staging, task: Task) -> Pieces:
    compressor = zstandard.ZstdCompressor(level=FAST)
    stripes, states, before = [], [0], [0]

    def pieces() -> Iterator[tuple[int, Bytes]]:
        for text in task.until_cancelled(whole.text):
            while len(text):
                stripe, room = whole.stripes.place(whole.url, before[-1])
                records, end, state = skip_records(text, states[-1], room)
                states.append(state)
                before.append(before[-1] + records)
                yield stripe, text[:end]
                text = text[end:]

    for stripe, its_pieces in groupby(pieces(), itemgetter(0)):
        marks = [(0, 0, 0)]
        with task.create(".reads", stripe) as out:
            for _, text in its_pieces:
                out.write(compressor.compress(text.data) if whole.compress else text)
                marks.append((out.file.size, marks[-1][1] + len(text), out.file.crc32))
        stripes.append(_Stripe(out.file.url, np.array(marks), whole.compress))
    return Pieces(stripes, np.array(states), np.array(before))
