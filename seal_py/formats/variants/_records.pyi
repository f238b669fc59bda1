from collections.abc import Iterator

from seal_py.core.batch import Bytes
from seal_py.core.errors import InputError

MAX_RECORD_BYTES: int

class Records:
    """A file's records, a batch at a time. It takes any line ends, blank lines and comments."""

    contigs: list[bytes]
    """Those met so far, by the numbers that the records have."""
    lines: int

    def __init__(self, url: str, unit: str) -> None:
        """`unit` makes a message's words of a line's number: `line {:,}`."""

    def feed(self, piece: bytes | Bytes) -> None:
        """The lines that end in `piece` become the batch."""

    def __iter__(self) -> Iterator[tuple[int, int, int, list[bytes]]]:
        """For a look at a few: each record's contig, start, end and columns."""

    def error(self, cause: str) -> InputError:
        """About the record that was last taken."""
