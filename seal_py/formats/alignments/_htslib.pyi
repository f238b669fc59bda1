from collections.abc import Sequence

from seal_py.core.batch import Column

class HtsFile:
    """Raises OSError, as `RecordWriter` does, whose number may be left from an earlier call."""

    def __init__(
        self, descriptor: int, mode: str, options: Sequence[str], fasta: str | None
    ) -> None: ...
    def configure(self, options: Sequence[str]) -> None: ...

class RecordWriter:
    """Writes the header of `source` to `target`, and then records."""

    def __init__(self, source: HtsFile, target: HtsFile) -> None: ...
    def write(self, records: Column) -> None:
        """The file then ends with a whole container. The last records wait for the next one."""

    def copy(self, size: int) -> bool:
        """The next `size` bytes or so of the records of `source`. False once it has ended."""

    def close(self) -> None: ...
