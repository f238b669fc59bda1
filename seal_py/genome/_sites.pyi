from seal_py.core.batch import Bytes, Offsets
from seal_py.formats.variants._records import Records
from seal_py.genome.contigs import FileContigs

def pack(letters: Bytes) -> bytes:
    """A contig's codes, with no site marked."""

class ContigFinder:
    contigs: FileContigs
    def __init__(self, contigs: FileContigs) -> None: ...

class SiteChecker(ContigFinder):
    """Counts how well one file's records fit. A subclass takes those that lie on a contig."""

    placed: int
    past_end: int
    checked: int
    """Placed records whose REF could be compared with the reference."""
    wrong: int
    def __init__(self, contigs: FileContigs, codes: Bytes, extents: Offsets) -> None:
        """`extents` has each contig's offset and length."""
    def add(self, batch: Records) -> None: ...

class SiteWriter(SiteChecker):
    """Marks them in `codes`, which must be writable."""

    def add_interval(self, name: str, start: int, end: int) -> None: ...
