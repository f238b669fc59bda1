"""Reading CRAM. A split is whole containers, so no index is needed.

A file is cut at byte offsets, and each task finds the containers that start between its two.
"""

import io
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import BinaryIO, Self

import numpy as np

from seal_py.core import storage
from seal_py.core.batch import Bytes, Column
from seal_py.core.errors import InputError
from seal_py.formats.alignments import bam_reader
from seal_py.formats.alignments.cram_codec import decoded
from seal_py.formats.alignments.cram_containers import (
    END,
    Container,
    ContainerReader,
    Version,
    file_start,
    next_container,
)
from seal_py.formats.alignments.cram_reference import (
    LEAST_MAPPED_BASES,
    Reference,
    is_worth_mapping,
)
from seal_py.formats.alignments.header import Header
from seal_py.formats.alignments.source import BATCH_BYTES, FileSplit, HeldSplit, Source, groups
from seal_py.formats.unzipped import as_file

# Bytes of a BAM record beside its bases and qualities, for the size of a split.
USUAL_RECORD_BYTES = 120
# Containers, spread over a file, from which its compression is estimated.
SAMPLES = 4
# Bytes read at a time from a file that is read in order.
MOST_READ_BYTES = 4 << 20


@dataclass(frozen=True)
class CramDecoder:
    url: str
    version: Version
    start: bytes
    """A start for the file, in which only the contigs that the reference has can be found."""
    reference: Reference | None
    is_mapped: bool
    misfit: str | None
    notes: list[str]

    @classmethod
    def of(cls, url: str, version: Version, header: Header, reference: Reference | None) -> Self:
        # Only containers of one contig have a checksum of the bases, and only they read a part.
        is_mixed = header.sort_order != "coordinate" and bool(header.contigs)
        misfits = reference.misfits(header, by_checksum=is_mixed) if reference else {}
        bases = sum(header.contig_lengths) if reference and is_mixed else 0
        is_mapped = bool(bases) and is_worth_mapping(header)
        checksums = reference.checksums() if reference and is_mapped else {}
        contigs = []
        for name, length in zip(header.contig_names, header.contig_lengths, strict=True):
            found = {"M5": checksums[name]} if checksums and name not in misfits else {}
            # No reference has a contig with a comma in its name.
            contigs.append({"SN": name + "," * (name in misfits), "LN": str(length), **found})
        start = file_start(replace(header, contigs=tuple(contigs)), version)
        whom = "all threads" if is_mapped else "each thread"
        note = (
            f"{url} is not sorted by coordinate, so reading it takes all of its reference: "
            f"{bases >> 20:,} MB beside --memory, for {whom}."
        )
        misfit, notes = next(iter(misfits.values()), None), [note] * (bases >= LEAST_MAPPED_BASES)
        return cls(url, version, start, reference, is_mapped, misfit, notes)

    def decode(self, containers: Iterable[bytes], batch_bytes: int) -> Iterator[Column]:
        # htslib names the reads that have no name after their file.
        options = [f"name_prefix={storage.base_name(self.url)[:200]}"]
        fasta = self.reference.for_htslib(self.is_mapped) if self.reference else None
        try:
            bam = decoded([self.start, *containers], fasta, options, batch_bytes)
            yield from bam_reader.read_stream(bam, self.url)[1]
        except ValueError as error:
            raise self._failure() from error

    def _failure(self) -> InputError:
        if not self.reference:
            return InputError(
                f"{self.url} can't be decoded without its reference, or is corrupt. "
                "Give -r the FASTA that the reads were aligned to."
            )
        cause = self.misfit or "their bases differ, unless the CRAM is corrupt"
        return self.reference.refusal(self.url, cause)


@dataclass(frozen=True)
class CramSplit(FileSplit):
    decoder: CramDecoder
    first: int
    last: int
    """Where the file's containers of records start and end."""

    def records(self, batch_bytes: int = BATCH_BYTES) -> Iterator[Column]:
        start, end = (
            at if at == self.first else next_container(self.url, at, self.last)
            for at in (self.start, self.end)
        )
        if start == end:
            return iter(())
        if start > end:
            raise InputError(f"{self}: its containers overlap. Copy it again.")
        data = storage.read_range(self.url, start, end)
        reader = ContainerReader(io.BytesIO(data + END), self.url, self.decoder.version)
        for container in reader:  # This fails unless they end where the next split's start.
            reader.body(container)
        return self.decoder.decode([data], batch_bytes)


@dataclass(frozen=True)
class HeldContainers(HeldSplit):
    decoder: CramDecoder
    containers: list[bytes]

    def __str__(self) -> str:
        return self.decoder.url

    def records(self, batch_bytes: int = BATCH_BYTES) -> Iterator[Column]:
        return self.decoder.decode(self.containers, batch_bytes)


def open_file(url: str, split_bytes: int, reference: Reference | None) -> Source:
    reader = ContainerReader(_from(url, 0), url)
    if reader.version[0] < 3:  # Its containers have no checksums by which to find them.
        return open_stream(_from(url, 0), url, split_bytes, reference)
    header, first, last = reader.header(), reader.position, storage.size(url) - len(END)
    if last < first or not _is_end(url, last, reader.version):
        raise InputError(f"{url} is cut short, or goes on after its end. Copy it again.")
    decoder = CramDecoder.of(url, reader.version, header, reference)
    offsets = (first + (last - first) * number // SAMPLES for number in range(1, SAMPLES))
    starts = {first, *(next_container(url, offset, last) for offset in offsets)}
    seen = [ContainerReader(_from(url, start), url, reader.version).container() for start in starts]
    stored, inflated = sum(each.size for each in seen), sum(map(_inflated_size, seen))
    step = max(split_bytes * stored // max(inflated, 1), *(each.size for each in seen), 1 << 10)
    bounds = [*range(first, last, step), last]
    splits = [CramSplit(url, *span, decoder, first, last) for span in pairwise(bounds)]
    return Source(url, header, splits, decoder.notes)


def open_stream(
    stream: BinaryIO, url: str, split_bytes: int, reference: Reference | None
) -> Source:
    reader = ContainerReader(stream, url)
    header = reader.header()
    decoder = CramDecoder.of(url, reader.version, header, reference)
    whole = ((container, container.head + reader.body(container)) for container in reader)
    held = groups(whole, lambda each: _inflated_size(each[0]), split_bytes)
    splits = (HeldContainers(decoder, [data for _, data in group]) for group in held)
    return Source(url, header, splits, decoder.notes)


def _from(url: str, start: int) -> BinaryIO:
    """A remote file's own reader would fetch tens of megabytes ahead."""

    def pieces() -> Iterator[Bytes]:
        at, size = start, 1 << 12
        while data := storage.read_range(url, at, at + size):
            yield np.frombuffer(data, np.uint8)
            at, size = at + len(data), min(4 * size, MOST_READ_BYTES)

    return as_file(pieces())


def _is_end(url: str, offset: int, version: Version) -> bool:
    try:
        return ContainerReader(_from(url, offset), url, version).container().is_end
    except InputError:
        return False


def _inflated_size(container: Container) -> int:
    return max(container.bases * 3 // 2 + container.records * USUAL_RECORD_BYTES, container.size)
