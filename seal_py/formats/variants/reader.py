"""Reading VCF, plain or compressed, and BCF: from any storage or a pipe.

regions.py reads a part of a file through its index.
"""

import codecs
import io
import re
from collections.abc import Iterable, Iterator
from functools import partial

from seal_py.core.batch import Bytes
from seal_py.core.errors import InputError
from seal_py.formats.unzipped import PIECE_BYTES, open_unzipped
from seal_py.formats.variants._records import MAX_RECORD_BYTES, Records

BCF_MAGIC = b"BCF\2"


def starts_variants(url: str, head: bytes) -> bool:
    """Whether a file whose content starts with `head` is VCF or BCF. A VCF may lack its header."""
    head = head.removeprefix(codecs.BOM_UTF8).lstrip()
    return bool(
        re.match(rb"BCF\x02|##fileformat=VCF|#CHROM\s+POS", head)
        or re.search(r"\.vcf(\.b?gz)?$", url)
    )


def read_records(
    url: str, content: io.BufferedReader | None = None, samples: bool = False
) -> Iterator[Records]:
    """All records, in batches. `content` is the file, if it is open. A BCF's `samples` are slow."""
    with content or open_unzipped(url) as file:
        if not file.peek():
            raise InputError(f"{url} is empty. Copy it again.")
        if file.peek().startswith(codecs.BOM_UTF8):
            file.read(len(codecs.BOM_UTF8))
        header = bcf_header(url, file)
        records = Records(url, "record {:,}" if header else "line {:,}")
        pieces = iter(partial(file.read, PIECE_BYTES), b"")
        yield from batches(url, records, header, pieces, samples)


def bcf_header(url: str, file: io.BufferedReader) -> bytes:
    """Take what comes before a BCF's records off `file`. Nothing, if it is not BCF."""
    if not file.peek().startswith(BCF_MAGIC):
        return b""
    start = file.read(9)
    size = int.from_bytes(start[5:], "little")
    text = file.read(min(size, MAX_RECORD_BYTES))
    # htslib would make room for as many contigs or keys as the highest IDX.
    if not 0 < len(text) == size or re.search(rb"IDX=\W*\d{8}", text):
        raise InputError(f"The header of {url} is cut short or corrupt. Copy it again.")
    return start + text


def batches(
    url: str, records: Records, bcf: bytes, pieces: Iterable[bytes | Bytes], samples: bool
) -> Iterator[Records]:
    """Feed `records` with content that starts at a record. `bcf` is the header, if it is BCF."""
    if bcf:
        from seal_py.formats.variants.bcf import lines_of

        pieces = lines_of(bcf, map(bytes, pieces), samples, MAX_RECORD_BYTES)
    try:
        for piece in pieces:
            records.feed(piece)
            yield records
    except ValueError:
        raise InputError(
            f"{url} is cut short or corrupt at record {records.lines + 1:,}. Copy it again."
        ) from None
    records.feed(b"\n")
    yield records
