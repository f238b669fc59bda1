"""Reading a region of a bgzipped VCF or of a BCF, through its TBI or CSI."""

import struct
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from seal_py.core import storage
from seal_py.core.batch import Bytes, Offsets
from seal_py.core.errors import InputError
from seal_py.formats import bgzf
from seal_py.formats.alignments.header import decode
from seal_py.formats.alignments.index import BAI_DEPTH, WINDOW_BITS
from seal_py.formats.variants._records import Records
from seal_py.formats.variants._regions import Bins
from seal_py.formats.variants.reader import batches

# Bytes. A human genome's index has a hundredth of this.
MAX_INDEX_BYTES = 1 << 30
# Bytes inflated at a time: a millisecond's work, beside which Python's step is nothing.
_PIECE_BYTES = 2 << 20
_IN_BLOCK = 0xFFFF


class Span(NamedTuple):
    """Whole records, between two virtual offsets."""

    start: int
    end: int


def find_index(url: str) -> str | None:
    """Beside the file. A signed URL keeps its query."""
    path, mark, query = url.partition("?") if url.startswith("http") else (url, "", "")
    beside = (f"{path}.{extension}{mark}{query}" for extension in ("tbi", "csi"))
    return next(filter(storage.exists, beside), None)


class VariantIndex:
    def __init__(self, url: str, lengths: Mapping[str, int], contigs: Mapping[int, str]) -> None:
        """`lengths` are the reference's, and `contigs` those in a BCF's header."""
        self.url = url
        self.bounds: dict[str, Offsets] = {}
        """For each contig that has records, what `Bins.next_contig` gives."""
        try:
            blocks = bgzf.Blocks.find(storage.read_bytes(url), url)
            if blocks.content_size > MAX_INDEX_BYTES:
                raise ValueError
            self._parse(blocks.inflate().tobytes(), lengths, contigs)
        except (ValueError, KeyError, struct.error, InputError):
            raise InputError(
                f"{url} is damaged, or is no index. Remove it, and Seal makes a new one."
            ) from None

    def _parse(self, data: bytes, lengths: Mapping[str, int], names: Mapping[int, str]) -> None:
        if data.startswith(b"TBI\1"):
            count, size = struct.unpack_from("<I24xI", data, 4)
            listed = data[36 : 36 + size]
            bins = Bins(data, 36 + size, False, WINDOW_BITS, BAI_DEPTH)
        elif data.startswith(b"CSI\1"):
            leaf_bits, depth, size = struct.unpack_from("<iiI", data, 4)
            (count,) = struct.unpack_from("<I", data, 16 + size)
            listed = data[16 + 28 : 16 + size]
            bins = Bins(data, 20 + size, True, leaf_bits, depth)
        else:
            raise ValueError
        names = dict(enumerate(decode(listed).split("\0"))) if listed else names
        for number in range(count):
            if (bounds := bins.next_contig(lengths.get(names.get(number, ""), 0))) is not None:
                self.bounds[names[number]] = bounds

    def span(self, contig: str, start: int, end: int) -> Span | None:
        """One that holds every record that overlaps these positions, and some around them."""
        if (bounds := self.bounds.get(contig)) is None:
            return None
        after = min(-(-end >> WINDOW_BITS), bounds.shape[1] - 1)
        span = Span(int(bounds[0, start >> WINDOW_BITS]), int(bounds[1, after]))
        return span if span.start < span.end else None

    def check_fits(self, url: str, size: int, has_records: bool) -> None:
        """Refuse an index that does not end where the file's records do."""
        end = max((int(bounds[1, -1]) for bounds in self.bounds.values()), default=0)
        fits = not has_records
        if end and 0 <= size - (end >> 16) <= 2 * bgzf.MAX_BLOCK_BYTES:
            try:
                last = bgzf.Blocks.find(storage.read_range(url, end >> 16, size), url, end >> 16)
                rest = last.inflate()[end & _IN_BLOCK :].tobytes()
                fits = (
                    last.end == size and last.content_size >= end & _IN_BLOCK and not rest.strip()
                )
            except InputError:
                fits = False
        if not fits or (end and not has_records):
            raise InputError(
                f"{self.url} is not the index of {url} as it now is. "
                "Remove the index, and Seal makes a new one."
            )


def read_span(url: str, span: Span, bcf: bytes = b"", name: str = "") -> Iterator[Records]:
    """The records, in batches. `bcf` is a BCF's header, and `name` stands for `url` in errors."""
    records = Records(name or url, f"record {{:,}} from the block at byte {span.start >> 16:,}")
    return batches(name or url, records, bcf, _content(url, span), True)


def _content(url: str, span: Span) -> Iterator[Bytes]:
    start, last = span.start >> 16, span.end >> 16
    stop = last + bgzf.MAX_BLOCK_BYTES * bool(span.end & _IN_BLOCK)
    step = bgzf.PIECE_BYTES * (1 if storage.is_local(url) else 4)
    skipped = span.start & _IN_BLOCK
    while start << 16 < span.end:
        blocks = bgzf.Blocks.find(
            storage.read_range(url, start, min(start + step, stop)), url, start
        )
        if not blocks:
            raise InputError(f"{url} does not fit its index at byte {start:,}. Remove the index.")
        for piece in blocks.pieces(_PIECE_BYTES):
            content = piece.inflate()
            if piece.end > last:
                block = piece.offsets.searchsorted(last - piece.start)
                yield content[skipped : piece.content_offsets[block] + (span.end & _IN_BLOCK)]
                return
            yield content[skipped:]
            skipped = 0
        start = blocks.end
