from seal_py.core.batch import Column

class BcfEncoder:
    def __init__(self, header: bytes) -> None: ...
    def start(self) -> bytes:
        """What comes before the records."""

    def records(self, lines: Column) -> Column:
        """Each line ends with a line feed."""
