"""The header of a VCF or BCF."""

import codecs
import re
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain

from seal_py.core.errors import InputError
from seal_py.formats.alignments.header import decode
from seal_py.formats.unzipped import as_file, unzipped_pieces
from seal_py.formats.variants._records import MAX_RECORD_BYTES, Records
from seal_py.formats.variants.reader import batches, bcf_header

# Bytes read at a time: more than most headers have.
_PIECE_BYTES = 1 << 14
_COLUMNS = re.compile(rb"#CHROM\tPOS\t([^\r\n]*)[\r\n]")
_SITE_COLUMNS = 7


@dataclass(frozen=True)
class VariantHeader:
    text: bytes
    bcf: bytes
    """What comes before a BCF's records. A VCF has nothing here."""
    samples: list[str]
    first_record: list[bytes]
    """Its columns, if there is one."""

    @cached_property
    def _contig_lines(self) -> list[dict[bytes, bytes]]:
        lines = re.findall(rb"##contig=<([^\r\n]*)>", self.text)
        return [dict(re.findall(rb"(?:^|,)(ID|IDX|length)=([^,]*)", line)) for line in lines]

    @property
    def lengths(self) -> dict[str, int]:
        """Of the contigs that state one."""
        return {
            decode(line.get(b"ID", b"")): int(length)
            for line in self._contig_lines
            if re.fullmatch(rb"\d{1,18}", length := line.get(b"length", b""))
        }

    @property
    def contigs(self) -> dict[int, str]:
        """By the numbers that a BCF gives them."""
        return {
            int(number) if number.isdigit() else row: decode(line.get(b"ID", b""))
            for row, line in enumerate(self._contig_lines)
            for number in [line.get(b"IDX", b"")]
        }


def read_header(url: str) -> VariantHeader:
    with as_file(unzipped_pieces(url, _PIECE_BYTES)) as file:
        pieces = iter(partial(file.read, _PIECE_BYTES), b"")
        bcf = bcf_header(url, file)
        text = bcf[9:] or next(pieces, b"").removeprefix(codecs.BOM_UTF8)
        while not (columns := _COLUMNS.search(text)):
            could_be = text.lstrip().startswith(b"#") and len(text) < MAX_RECORD_BYTES and not bcf
            if not (could_be and (more := file.read(len(text)))):
                raise InputError(f"{url} is not VCF or BCF: it has no header that ends in #CHROM.")
            text += more
        records = Records(url, "record {:,}")
        rest = chain([] if bcf else [text[columns.end() :]], pieces)
        found = (each[3] for batch in batches(url, records, bcf, rest, False) for each in batch)
        samples = decode(columns[1].rstrip()).split("\t")[_SITE_COLUMNS:]
        return VariantHeader(text[: columns.end()], bcf, samples, next(found, []))
