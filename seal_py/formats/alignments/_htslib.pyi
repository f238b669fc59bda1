from collections.abc import Sequence

class HtsFile:
    """Raises OSError, as `copy_records` does, whose number may be left from an earlier call."""

    def __init__(self, path: str, mode: str, options: Sequence[str], fasta: str | None) -> None: ...

def copy_records(source: HtsFile, target: HtsFile) -> None:
    """With the header. It closes `target`."""
