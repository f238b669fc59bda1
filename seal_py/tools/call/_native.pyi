from numpy import int64
from numpy.typing import NDArray

from seal_py.calling.engine import Settings
from seal_py.core.batch import Bytes, Column
from seal_py.tools.call.blocks import Block
from seal_py.tools.call.options import CallOptions

MARGIN: int

class Caller:
    def __init__(
        self,
        settings: Settings,
        own: tuple[int, int],
        options: CallOptions,
        ids: tuple[Bytes, NDArray[int64], Bytes] | None = None,
    ) -> None:
        """`ids` are the entries, ranges and texts of known_ids.h."""

    def add(self, records: Column) -> int:
        """0, or why the input can't be called from. The caller is then of no more use."""

    def finish(self) -> int: ...
    @property
    def failed_row(self) -> int: ...
    @property
    def contig(self) -> int: ...
    @property
    def counts(self) -> dict[str, int]: ...
    def take_lines(self, least_bytes: int) -> tuple[bytes, bytes] | None:
        """The arguments of `as_lines`."""

    def take_edits(self) -> tuple[bytes, bytes] | None:
        """The same for a consensus sequence's."""

    def coverage(self) -> list[NDArray[int64]]:
        """The fields of a `Coverage`."""

    def edge_block(
        self, side: int
    ) -> tuple[int, int, str, int, tuple[int, ...], dict[int, int]] | None:
        """The fields of a `Block` that comes before the first line (0), or after the last (1)."""

def block_fields(block: Block) -> bytes:
    """A block's line from its ID on."""
