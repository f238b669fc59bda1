"""What htslib does: BCF, which Seal reads and writes as lines of VCF, and indexing a file."""

import os
import uuid
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import pysam

from seal_py.formats.alignments.index import WINDOW_BITS
from seal_py.formats.variants._bcf import BcfEncoder as BcfEncoder
from seal_py.formats.variants._bcf import as_vcf, build_index, whole_records_end


def lines_of(header: bytes, pieces: Iterable[bytes], samples: bool, most: int) -> Iterator[bytes]:
    """Raises ValueError at a record that is corrupt, cut short, or of over `most` bytes."""
    pysam.set_verbosity(0)
    rest = b""
    for piece in pieces:
        rest += piece
        end = whole_records_end(rest)
        lines, is_whole = as_vcf(header + rest[:end], samples)
        yield lines
        rest = rest[end:]
        if not is_whole or len(rest) > most:
            raise ValueError
    if rest:
        raise ValueError


def make_index(path: str, extension: str) -> str | None:
    """The new index beside a local file, unless the file is unfit or its folder is read-only."""
    pysam.set_verbosity(0)
    partial = Path(path).with_name(f".{uuid.uuid4().hex}.partial")
    bits = WINDOW_BITS if extension == "csi" else 0
    try:
        if build_index(os.fsencode(path), os.fsencode(partial), bits):
            return str(partial.replace(f"{path}.{extension}"))
        return None
    finally:
        with suppress(OSError):
            partial.unlink()
