import numpy as np
from numpy.typing import NDArray

from seal_py.core.batch import Bytes, Column
from seal_py.tools.recab.options import CountOptions
from seal_py.tools.recab.read_groups import ReadGroups
from seal_py.tools.recab.recalibrator import Recalibrator

MAX_QUALITY: int
QUALITY_ROWS: int
MAX_READ_LENGTH: int
MAX_CONTEXT_SIZE: int
ERROR_UNIT: int
DINUCLEOTIDES: int
GROUP_NOT_IN_TABLE: int
GROUP_KEPT: int
USED: int
FILTERED: int
OFF_TARGET: int
NO_READ_GROUP: int
MALFORMED: int
STOPS: int
TOO_LONG: int
UNKNOWN_CONTIG: int
BAD_QUALITY_TAG: int
BAD_MD_TAG: int
NOT_IN_TABLE: int
NO_MEMORY: int

_Integers = NDArray[np.int64]

class CountKernel:
    """Adds to tables laid out as recab.h says. Until it has some, every read is too long."""

    verdicts: list[int]
    longest_read: int
    windows: bytes
    """The reads in each of recab.h's bins, as int64."""
    def __init__(
        self,
        groups: ReadGroups,
        mask: Bytes,
        contig_extents: _Integers,
        targets: _Integers,
        options: CountOptions,
        sample_limit: int,
        group_seen: Bytes,
    ) -> None: ...
    def add_pending(self, group: int) -> None:
        """Until then, the tables may lack some of the group's observations."""
    def count_apart(
        self, tables: list[tuple[int, _Integers, _Integers]], cycles: int, pending: Bytes | None
    ) -> None:
        """For each event: the size of a context, the table by context and the table by cycle."""
    def count_jointly(self, table: _Integers, cycles: int, errors_from_md: bool) -> None: ...
    def count(self, records: Column, row: int) -> tuple[int, int]:
        """Go on from `row`. Gives the row where it stopped and, if that is not the end, why."""

def recalibrate(
    recalibrator: Recalibrator, records: Column, row: int, out: Column, verdicts: _Integers
) -> tuple[int, int]:
    """Go on from `row`. Gives the row where it stopped and, if that is not the end, why."""
