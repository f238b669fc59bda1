from seal_py.formats.variants._records import Records
from seal_py.genome._sites import SiteChecker

ENTRY_BYTES: int

class IdParser(SiteChecker):
    firsts: dict[int, int]
    """The number of each contig's first entry, in the file's order."""
    entry_count: int
    def parse(self, batch: Records) -> tuple[bytearray, bytearray]:
        """The batch's entries and texts."""
