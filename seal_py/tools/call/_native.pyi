from numpy import int64
from numpy.typing import NDArray

from seal_py.core.batch import Bytes, Column
from seal_py.tools.call.options import CallOptions
from seal_py.tools.call.territory import Territory

MARGIN: int
LONGEST_READ: int
UNSORTED: int
NO_QUALITIES: int
LONG_READ: int
UNKNOWN_CONTIG: int
WRONG_REFERENCE: int

class Caller:
    def __init__(
        self,
        mask: Bytes,
        territory: Territory,
        ids: tuple[Bytes, NDArray[int64], Bytes] | None,
        interval: tuple[int, int],
        options: CallOptions,
        plain: bool = False,
    ) -> None:
        """`ids` are the entries, ranges and texts of known_ids.h. `plain` avoids SIMD."""

    def add(self, records: Column) -> int:
        """0, or why the input can't be called from. The caller is then of no more use."""

    def finish(self) -> int: ...
    @property
    def failed_row(self) -> int: ...
    @property
    def contig(self) -> int: ...
    @property
    def counts(self) -> dict[str, int]: ...
    def take_lines(self, least_bytes: int) -> tuple[bytes, NDArray[int64]] | None:
        """Their text, and for each its contig, start, end, and end in the text."""

    def edge_block(
        self, side: int
    ) -> tuple[int, int, str, int, tuple[int, ...], dict[int, int]] | None:
        """The fields of a `Block` that comes before the first line (0), or after the last (1)."""
