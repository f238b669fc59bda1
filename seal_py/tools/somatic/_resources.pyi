import numpy as np

from seal_py.formats.variants._records import Records
from seal_py.genome._sites import SiteChecker

ENTRY: np.dtype[np.void]
REACH: int

class AlleleParser(SiteChecker):
    entry_count: int
    frequency_count: int
    firsts: dict[int, int]
    def parse(self, batch: Records) -> list[bytes]: ...
