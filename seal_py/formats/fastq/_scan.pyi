from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from seal_py.core.batch import Bytes, Column, Offsets
from seal_py.formats.reads import Reads

class Fault(IntEnum):
    READ_OK = 0
    NO_AT_SIGN = 1
    CUT_SHORT = 2
    BAD_NAME = 3
    NAME_TOO_LONG = 4
    READ_TOO_LONG = 5
    NO_PLUS_SIGN = 6
    UNEQUAL_LENGTHS = 7
    BAD_BASE = 8
    BAD_QUALITY = 9
    OTHER_ENCODING = 10

def skip_records(text: Bytes, state: int, limit: int = ...) -> tuple[int, int, int]: ...
def scan_outcomes(text: Bytes) -> NDArray[np.int64]: ...
def record_offsets(text: Bytes) -> tuple[Offsets, bool]: ...
def parse_records(
    records: Column, offset: int, highest_usual: int
) -> tuple[NDArray[np.void], int, Fault]: ...
def first_unmatched(first: Reads, second: Reads) -> int: ...
