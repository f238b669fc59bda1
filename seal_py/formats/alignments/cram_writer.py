"""Writing CRAM 3.0. Each part is whole containers, so parts are joined by copying."""

import gzip
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Self

from seal_py.core.batch import Column
from seal_py.core.errors import InputError
from seal_py.core.task import Task
from seal_py.formats import bgzf
from seal_py.formats.alignments import cram_containers
from seal_py.formats.alignments.cram_codec import converted
from seal_py.formats.alignments.cram_containers import Container, ContainerReader
from seal_py.formats.alignments.cram_reference import Reference
from seal_py.formats.alignments.header import Header
from seal_py.formats.alignments.part import AlignmentWriter, Part
from seal_py.formats.alignments.source import groups

# Bytes of records that go through one temporary file. The last container of each is not full.
GROUP_BYTES = 32 << 20


@dataclass(frozen=True)
class CramWriter(AlignmentWriter):
    bam_start: bytes
    reference: Reference | None
    options: list[str]
    indexed: bool

    index_extensions = ("crai",)
    end = cram_containers.END

    @classmethod
    def prepare(
        cls, url: str, header: Header, reference: Reference | None, level: int | None, indexed: bool
    ) -> tuple[Self, Header]:
        """Also returns the header with the reference's checksums."""
        options = ["version={}.{}".format(*cram_containers.WRITTEN_VERSION)]
        if level is not None:
            options.append(f"level={level}")
        if header.sort_order == "coordinate":
            options.append("multi_seq_per_slice=0")  # So a container's head is its index entry.
        if reference:
            header = _with_checksums(header, reference, url)
        options.append("ignore_md5=1" if reference else "no_ref=1")
        return cls(bgzf.compress(header.to_bam()), reference, options, indexed), header

    def start(self, header: Header) -> bytes:
        return cram_containers.file_start(header)

    def write_part(self, records: Iterable[Column], task: Task) -> Part:
        entries, places = [], []
        with task.create(".cram") as out:
            blocks = (bgzf.compress(batch.data, 0) for batch in task.until_cancelled(records))
            for group in groups(blocks, len, min(GROUP_BYTES, task.budget.split_bytes)):
                for container, body in self._encode(group):
                    region = container.contig, container.start, container.span
                    first = container.slices[0]
                    entries.append((*region, out.file.size, first, len(body) - first))
                    places.append(container.contig % (1 << 32) << 32 | container.start)
                    out.write(container.head + body)
        if not self.indexed or places != sorted(places):
            return Part(out.file)
        return Part(out.file, entries, (*places[:1], *places[-1:]))

    def index(
        self, header: Header, parts: Sequence[Part], offsets: Sequence[int]
    ) -> tuple[str, bytes]:
        lines = (
            f"{contig}\t{start}\t{span}\t{part_offset + offset}\t{first}\t{size}\n"
            for part, part_offset in zip(parts, offsets, strict=True)
            for contig, start, span, offset, first, size in part.entries
        )
        return "crai", gzip.compress("".join(lines).encode(), compresslevel=1, mtime=0)

    def _encode(self, blocks: list[bytes]) -> Iterator[tuple[Container, bytes]]:
        bam = chain([self.bam_start], blocks, [bgzf.EOF])
        fasta = self.reference.indexed_path() if self.reference else None
        try:
            with converted(bam, "wc", fasta, writing=self.options) as cram:
                reader = ContainerReader(cram, "What htslib wrote")
                reader.header()
                for container in reader:
                    yield container, reader.body(container)
        except ValueError as error:
            raise InputError(f"CRAM can't hold one of the records ({error}). Write BAM.") from error


def _with_checksums(header: Header, reference: Reference, url: str) -> Header:
    for cause in reference.misfits(header, by_checksum=True).values():
        raise reference.refusal(url, cause)
    checksums = reference.checksums()
    contigs = tuple({**contig, "M5": checksums[contig["SN"]]} for contig in header.contigs)
    return replace(header, contigs=contigs)
