from collections import Counter

from seal_py.core.batch import Bytes

ENTRY_BYTES: int

class IdParser:
    firsts: dict[bytes, int]
    """The number of each contig's first entry, in the file's order."""
    strays: Counter[str]
    lines: int
    placed: int
    wrong: int
    """Of the placed records, those beyond their contig or whose REF starts with another base."""
    def __init__(self, mask: Bytes, contigs: dict[bytes, tuple[int, int]]) -> None: ...
    def parse(self, lines: bytes) -> tuple[bytearray, bytearray]:
        """The entries and texts of some whole lines. Raises ValueError at a bad one."""
