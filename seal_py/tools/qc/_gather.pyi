from typing import Any

from numpy.typing import NDArray

from seal_py.core.batch import Bytes, Offsets
from seal_py.tools.qc.layout import Layout

REACH: int
MAX_DEPTH: int
MAX_LENGTH: int
MAX_INSERT: int
TILE: int

class Gatherer:
    """Either `add` a range's records and close it, or add all ranges' edges and close those."""

    floors: Offsets
    """With targets, a `depth_floor` of depth.h for each segment."""

    def __init__(self, layout: Layout) -> None: ...
    def add(self, records: Bytes, offsets: Offsets) -> bool:
        """False if they are out of order."""
    def close_range(self) -> tuple[int, int, list[bytes], bytes] | None:
        """The arguments of `add_edges`, unless no read was mapped."""
    def add_edges(self, first: int, last: int, packed: list[bytes], mates: bytes) -> bool:
        """False if the range is out of order."""
    def close_edges(self) -> None: ...
    def count_tiles(self) -> Offsets:
        """The territory's tiles by their GC content. Call it before adding any record."""
    def totals(self) -> list[dict[str, int]]:
        """The range's, then those of first, second and unpaired reads."""
    def largest_inserts(self) -> list[int]: ...
    def counts(self) -> dict[str, NDArray[Any]]:
        """Views, which last only as long as the gatherer."""
