"""Reading CRAM. A split is whole containers, so no index is needed."""

import io
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import BinaryIO, Self

from seal_py.core import storage
from seal_py.core.batch import Column
from seal_py.core.errors import InputError
from seal_py.formats import bgzf
from seal_py.formats.alignments import bam_reader
from seal_py.formats.alignments.cram_codec import Reference, converted
from seal_py.formats.alignments.cram_containers import Container, ContainerReader, file_start
from seal_py.formats.alignments.source import BATCH_BYTES, FileSplit, HeldSplit, Source, groups

# Bytes of a BAM record beside its bases and qualities, for the size of a split.
USUAL_RECORD_BYTES = 120


@dataclass(frozen=True)
class CramDecoder:
    url: str
    start: bytes
    """A start for the file that names no way to find the reference."""
    reference: Reference | None
    absent_contigs: list[str]

    @classmethod
    def of(cls, reader: ContainerReader, url: str, reference: Reference | None) -> Self:
        absent = reference.check_lengths(reader.header, url) if reference else []
        contigs = tuple({"SN": each["SN"], "LN": each["LN"]} for each in reader.header.contigs)
        start = file_start(replace(reader.header, contigs=contigs), reader.version)
        return cls(url, start, reference, absent[:3])

    def decode(self, containers: Iterable[bytes], batch_bytes: int) -> Iterator[Column]:
        # htslib names the reads that have no name after their file.
        options = [f"name_prefix={self.url.rpartition('/')[2][:200]}"]
        try:
            with converted(
                [self.start, *containers], "wbu", self.reference, reading=options
            ) as bam:
                chunks = iter(partial(bam.read, max(batch_bytes, bgzf.MAX_BLOCK_BYTES)), b"")
                blocks = bgzf.blocks_in(chunks, self.url, content_bytes=batch_bytes)
                yield from bam_reader.read_stream((each.inflate() for each in blocks), self.url)[1]
        except ValueError as error:
            raise self._failure() from error

    def _failure(self) -> InputError:
        if not self.reference:
            return InputError(
                f"{self.url} can't be decoded without its reference, or is corrupt. "
                "Give -r the FASTA that the reads were aligned to."
            )
        if self.absent_contigs:
            return self.reference.refusal(self.url, f"it lacks {', '.join(self.absent_contigs)}")
        return self.reference.refusal(self.url, "their bases differ, unless the CRAM is corrupt")


@dataclass(frozen=True)
class CramSplit(FileSplit):
    decoder: CramDecoder

    def records(self, batch_bytes: int = BATCH_BYTES) -> Iterator[Column]:
        return self.decoder.decode([storage.read_range(*self.extent())], batch_bytes)


@dataclass(frozen=True)
class HeldContainers(HeldSplit):
    decoder: CramDecoder
    containers: list[bytes]

    def __str__(self) -> str:
        return self.decoder.url

    def records(self, batch_bytes: int = BATCH_BYTES) -> Iterator[Column]:
        return self.decoder.decode(self.containers, batch_bytes)


def open_file(url: str, split_bytes: int, reference: Reference | None) -> Source:
    with storage.open_read(url) as file:
        reader = ContainerReader(file, url)
        decoder = CramDecoder.of(reader, url, reference)
        start, splits = file.tell(), []
        ends = ((container, file.seek(container.size, io.SEEK_CUR)) for container in reader)
        for group in groups(ends, lambda each: _inflated_size(each[0]), split_bytes):
            splits.append(CramSplit(url, start, group[-1][1], decoder))
            start = splits[-1].end
    return Source(url, reader.header, splits)


def open_stream(
    stream: BinaryIO, url: str, split_bytes: int, reference: Reference | None
) -> Source:
    reader = ContainerReader(stream, url)
    decoder = CramDecoder.of(reader, url, reference)
    whole = ((container, container.head + reader.body(container)) for container in reader)
    held = groups(whole, lambda each: _inflated_size(each[0]), split_bytes)
    splits = (HeldContainers(decoder, [data for _, data in group]) for group in held)
    return Source(url, reader.header, splits)


def _inflated_size(container: Container) -> int:
    return max(container.bases * 3 // 2 + container.records * USUAL_RECORD_BYTES, container.size)
