from seal_py.core.batch import Offsets

class Bins:
    """The sections of an index, from byte `at`. Damage raises ValueError."""

    def __init__(self, data: bytes, at: int, is_csi: bool, leaf_bits: int, depth: int) -> None: ...
    def next_contig(self, length: int) -> Offsets | None:
        """Two rows of virtual offsets, with a column for each window and one more. No record
        before the first reaches the window, and none from the second on starts before it. None
        if the contig has no records."""
