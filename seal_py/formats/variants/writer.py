"""Writing VCF, plain or bgzipped, and BCF, in parts that are joined by copying."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from seal_py.core import storage
from seal_py.core.batch import Column
from seal_py.core.errors import UsageError
from seal_py.formats import bgzf
from seal_py.formats.alignments.index import IndexEntries
from seal_py.formats.variants.index import bcf_index, entries_of, vcf_index

_FORMATS = {".vcf": "vcf", ".vcf.gz": "vcf.gz", ".vcf.bgz": "vcf.gz", ".bcf": "bcf"}


class Lines(NamedTuple):
    """Records of VCF, in order."""

    text: Column
    spans: NDArray[np.int64]
    """A row for each: its contig's number in the header, its start from 0, and its end."""


@dataclass(frozen=True)
class VariantWriter:
    format: str
    level: int | None

    @classmethod
    def for_name(cls, url: str, level: int | None) -> Self:
        """A pipe whose name tells nothing gets plain VCF."""
        for ending, format in _FORMATS.items():
            if url.lower().endswith(ending):
                return cls(format, level)
        if storage.is_stream(url):
            return cls("vcf", level)
        raise UsageError(
            f"Can't tell what format {url} should have. End its name in .vcf.gz, .vcf or .bcf."
        )

    @property
    def is_compressed(self) -> bool:
        return self.format != "vcf"

    @property
    def end(self) -> bytes:
        return bgzf.EOF if self.is_compressed else b""

    def index(
        self, entries: IndexEntries, names: Sequence[str], lengths: Sequence[int]
    ) -> tuple[str, bytes]:
        """The extension and content."""
        if self.format == "bcf":
            return bcf_index(entries, len(names))
        return vcf_index(entries, names, lengths)


class Encoder:
    """Makes the bytes of a file that has this header. It serves one thread."""

    def __init__(self, writer: VariantWriter, header: bytes) -> None:
        self._writer, self._header = writer, header
        self._deflater, self._bcf = bgzf.deflater(writer.level), None
        if writer.format == "bcf":
            from seal_py.formats.variants.bcf import BcfEncoder

            self._bcf = BcfEncoder(header)

    def start(self) -> bytes:
        header = self._bcf.start() if self._bcf else self._header
        return bgzf.compress(header, self._writer.level) if self._writer.is_compressed else header

    def part(self, lines: Lines) -> tuple[bytes, IndexEntries | None]:
        """Of one or more lines: the bytes, and what the index needs of them."""
        if not self._writer.is_compressed:
            return lines.text.data.tobytes(), None
        records = self._bcf.records(lines.text) if self._bcf else lines.text
        blocks = self._deflater.compress(records.data, lines=not self._bcf).tobytes()
        return blocks, entries_of(lines.spans, records.offsets, bgzf.Blocks.find(blocks, "a part"))
