"""BCF, which Seal reads and writes as lines of VCF. Importing this loads htslib."""

from collections.abc import Iterable, Iterator

import pysam

from seal_py.formats.variants._bcf import BcfEncoder as BcfEncoder
from seal_py.formats.variants._bcf import as_vcf, whole_records_end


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
