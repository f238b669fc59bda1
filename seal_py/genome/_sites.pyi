from collections import Counter

from seal_py.core.batch import Bytes

def pack(letters: Bytes) -> bytes:
    """A contig's codes, with no site marked."""

class SiteWriter:
    """Marks one file's sites. A malformed record raises ValueError, with the cause."""

    records: int
    placed: int
    past_end: int
    strays: Counter[bytes]
    """Records on each contig that the mask lacks."""
    checked: int
    """Placed records whose REF could be compared with the reference."""
    wrong: int
    lines: int
    def __init__(self, codes: Bytes, contigs: dict[bytes, tuple[int, int]]) -> None: ...
    def mark(self, contig: bytes, start: int, end: int) -> None: ...
    def mark_vcf(self, lines: bytes) -> None: ...
    def mark_bcf(self, data: bytes, names: dict[int, bytes]) -> int:
        """Mark the whole records at the start of `data`, and give their size."""
