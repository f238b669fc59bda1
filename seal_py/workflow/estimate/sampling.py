"""Samples of each kind of input, which give its `ReadTotals`. Nothing is written."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import TypeVar

import numpy as np

from seal_py.core import storage
from seal_py.core.batch import Column
from seal_py.core.errors import InputError
from seal_py.formats import bgzf
from seal_py.formats.alignments import bam_reader, cram_reader, sam
from seal_py.formats.alignments._records import print_sam
from seal_py.formats.alignments.cram_codec import decoded
from seal_py.formats.alignments.cram_containers import MAGIC as CRAM_MAGIC
from seal_py.formats.alignments.cram_containers import next_container
from seal_py.formats.alignments.header import BAM_MAGIC, Header
from seal_py.formats.alignments.source import BATCH_BYTES, FileSplit, Source
from seal_py.formats.fastq.parse import PHRED33, parse_reads
from seal_py.formats.fastq.records import whole_records
from seal_py.formats.first_text import first_text
from seal_py.formats.sniff import starts_alignments
from seal_py.formats.text_stream import TextStream, is_compressed
from seal_py.tools.demux.options import DemuxOptions
from seal_py.tools.demux.preview import preview
from seal_py.workflow.estimate.reads import ReadTotals, total
from seal_py.workflow.plan import Flowcell

T = TypeVar("T")

# Files of one kind that are sampled. Each other one is taken to be like those, for its size.
MOST_FILES = 48
# Places in a file of alignments that are sampled, and the bytes of records in each.
PLACES, PLACE_BYTES = 3, 2 << 20
# All of a record but its bases, which would need the reference.
_CRAM_FIELDS = ("required_fields=0x1dff", "decode_md=0")
_SAM_FIELDS, _NOT_PRIMARY, _OQ = 11, 0x900, b"OQ:Z:"


def of_flowcell(flowcell: Flowcell, level: int | None) -> dict[str, ReadTotals]:
    """Each FASTQ file that demultiplexing will write, by its path in the run's output folder."""
    files: dict[str, ReadTotals] = defaultdict(ReadTotals)
    options = DemuxOptions(**flowcell.choices)
    for sample, scale in preview(flowcell.folder, flowcell.sample_sheet, options):
        text = bytes(sample.text)
        stored = len(bgzf.deflater(level).compress(text, fastq=True))
        totals = _of_fastq(text, stored, flowcell.folder)
        for path, size in sample.file_bytes.items():
            files[f"{flowcell.output}/{path}"] += totals * (scale * size / len(text))
    return files


def of_files(urls: Iterable[str]) -> dict[str, ReadTotals]:
    by_suffix = defaultdict(list)
    for url in dict.fromkeys(urls):
        by_suffix[storage.base_name(url).rpartition(".")[2]].append(url)
    files = {}
    for alike in by_suffix.values():
        sizes = {url: storage.size(url) for url in alike}
        chosen = _spread(sorted(alike, key=sizes.__getitem__), MOST_FILES)
        samples = {url: _sample(url) for url in chosen}
        usual = total(samples.values())
        usual = replace(usual, table=usual.table / len(samples))
        for url, size in sizes.items():
            sample = samples.get(url, usual)
            files[url] = replace(sample * (size / max(sample.stored, 1)), stored=size)
    return files


def _spread(items: Sequence[T], most: int) -> list[T]:
    """The middle one of each of `most` equal stretches, or all."""
    count = min(len(items), most)
    return [items[(2 * number + 1) * len(items) // (2 * count)] for number in range(count)]


def _sample(url: str) -> ReadTotals:
    text, stored = first_text(url)
    if not starts_alignments(np.frombuffer(text, np.uint8)):
        return _of_fastq(text, stored, url)
    if text.startswith(CRAM_MAGIC):
        source = cram_reader.open_file(url, PLACE_BYTES, None)
        return _of_records(source.header, _cram_places(source))
    head = storage.read_range(url, 0, bgzf.MAX_BLOCK_BYTES)
    if text.startswith(BAM_MAGIC) and bgzf.is_bgzf(head):
        source = bam_reader.open_file(url, PLACE_BYTES)
    elif not text.startswith(BAM_MAGIC) and not is_compressed(head):
        source = sam.open_file(url, PLACE_BYTES)
    else:  # It can only be read in order.
        stream = TextStream(url, bgzf.MAX_BLOCK_BYTES)
        opener = bam_reader.open_stream if text.startswith(BAM_MAGIC) else sam.open_stream
        source = opener(iter(stream), url, PLACES * PLACE_BYTES)
        batches = list(first.records()) if (first := next(iter(source.splits), None)) else []
        return _of_records(source.header, [(batches, stream.position)])
    splits = _spread([each for each in source.splits if isinstance(each, FileSplit)], PLACES)
    return _of_records(source.header, ((s.records(), s.end - s.start) for s in splits))


def _of_fastq(text: bytes, stored: int, url: str) -> ReadTotals:
    if not (records := next(whole_records([np.frombuffer(text, np.uint8)], url, 1), None)):
        return ReadTotals(stored=stored)
    reads = parse_reads(records, url, 0, PHRED33)
    totals = ReadTotals.of(len(reads), lambda row: (reads.name(row).encode(), reads.qualities(row)))
    return replace(totals, stored=stored)


def _of_records(header: Header, places: Iterable[tuple[Iterable[Column], int]]) -> ReadTotals:
    """`places` are records, and the bytes that they take in the file."""
    printer, stored = sam.SamWriter.of(header), 0
    lines: list[bytes] = []
    for batches, size in places:
        stored += size
        for records in batches:
            lines += print_sam(records, printer.names, printer.longest_name).tobytes().splitlines()
    lines = [line for line in lines if not int(line.split(b"\t", 2)[1]) & _NOT_PRIMARY]
    totals = ReadTotals.of(len(lines), lambda row: _as_sequenced(lines[row]))
    table = totals.table * max(len(header.read_groups), 1)
    return replace(totals, stored=stored, uncollated=totals.bases, table=table)


def _as_sequenced(line: bytes) -> tuple[bytes, bytes]:
    """A SAM line's name, and the qualities that aligning it again starts from."""
    name, *_, bases, qualities = (fields := line.split(b"\t"))[:_SAM_FIELDS]
    original = (tag[len(_OQ) :] for tag in fields[_SAM_FIELDS:] if tag.startswith(_OQ))
    return name, next(original, qualities).ljust(len(bases), b"*")


def _cram_places(source: Source) -> Iterator[tuple[list[Column], int]]:
    """A file of CRAM 2 can only be read in order, so it gives its first containers."""
    splits = source.splits
    for split in _spread(splits, PLACES) if isinstance(splits, list) else islice(splits, 1):
        if isinstance(split, cram_reader.CramSplit):
            data = _containers(split)
        else:
            assert isinstance(split, cram_reader.HeldContainers)
            data = b"".join(split.containers)
        try:
            bam = list(decoded([split.decoder.start, data], None, _CRAM_FIELDS, BATCH_BYTES))
        except ValueError as error:
            raise InputError(f"{source.url} is corrupt CRAM: {error}. Copy it again.") from None
        yield list(bam_reader.read_stream(iter(bam), source.url)[1]), len(data)


def _containers(split: cram_reader.CramSplit) -> bytes:
    """Those that start in the split. Where none does, they are the file's first."""
    start, end = (next_container(split.url, at, split.last) for at in (split.start, split.end))
    if start >= end:
        start, end = split.first, next_container(split.url, split.first + 1, split.last)
    return storage.read_range(split.url, start, end)
