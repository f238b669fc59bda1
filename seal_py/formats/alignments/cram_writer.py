"""Writing CRAM 3.0 or 3.1. Each part is whole containers, so parts are joined by copying."""

import gzip
import io
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

from seal_py.core.batch import Column
from seal_py.core.errors import InputError
from seal_py.core.options import JobOptions
from seal_py.core.task import Task
from seal_py.formats import bgzf
from seal_py.formats.alignments import cram_containers
from seal_py.formats.alignments.cram_codec import encoded
from seal_py.formats.alignments.cram_containers import END, Container, ContainerReader, Version
from seal_py.formats.alignments.cram_reference import Reference, is_worth_mapping
from seal_py.formats.alignments.header import Header
from seal_py.formats.alignments.part import AlignmentWriter, Part

# As samtools'.
DEFAULT_LEVEL = 5
# Up to the default, a higher level than this gains only in gzip blocks, mostly the reads' names.
# pysam's htslib makes those with zlib, and libdeflate makes them smaller in a third of the time.
HTSLIB_LEVEL = 2


@dataclass(frozen=True)
class CramWriter(AlignmentWriter):
    bam_start: bytes
    reference: Reference | None
    is_mapped: bool
    version: Version
    options: list[str]
    deflate_level: int | None
    """The level at which htslib's gzip blocks are deflated again."""
    indexed: bool

    index_extensions = ("crai",)
    end = cram_containers.END

    @classmethod
    def prepare(
        cls, url: str, header: Header, reference: Reference | None, job: JobOptions, indexed: bool
    ) -> tuple[Self, Header]:
        """Also returns the header with the reference's checksums."""
        level = DEFAULT_LEVEL if job.compression_level is None else job.compression_level
        again = level if HTSLIB_LEVEL < level <= DEFAULT_LEVEL else None
        options = [f"version={job.cram_version}", f"level={HTSLIB_LEVEL if again else level}"]
        if header.sort_order == "coordinate":
            options.append("multi_seq_per_slice=0")  # So a container's head is its index entry.
        if reference:
            header = _with_checksums(header, reference, url)
        options.append("ignore_md5=1" if reference else "no_ref=1")
        start = bgzf.compress(header.to_bam()) + bgzf.EOF
        major, minor = map(int, job.cram_version.split("."))
        is_mapped = bool(reference) and is_worth_mapping(header)
        return cls(start, reference, is_mapped, (major, minor), options, again, indexed), header

    def start(self, header: Header) -> bytes:
        return cram_containers.file_start(header, self.version)

    def write_part(self, records: Iterable[Column], task: Task) -> Part:
        entries, places = [], []
        with task.create(".cram") as out:
            for container, body in self._encode(task.until_cancelled(records)):
                head = container.head
                if self.deflate_level:
                    head, body = cram_containers.deflated_again(container, body, self.deflate_level)
                region = container.contig, container.start, container.span
                first = container.slices[0]
                entries.append((*region, out.file.size, first, len(body) - first))
                places.append(container.contig % (1 << 32) << 32 | container.start)
                out.write(head + body)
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

    def _encode(self, records: Iterable[Column]) -> Iterator[tuple[Container, bytes]]:
        fasta = self.reference.for_htslib(self.is_mapped) if self.reference else None
        try:
            for some in encoded(self.bam_start, records, fasta, self.options):
                reader = ContainerReader(io.BytesIO(some + END), "What htslib wrote", self.version)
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
