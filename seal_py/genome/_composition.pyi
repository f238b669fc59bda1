from seal_py.core.batch import Bytes

TILE: int

def known_runs(bases: Bytes, first: int) -> list[int]:
    """The start and end of each run that is not N, counted from `first`."""

def gc_of_tiles(bases: Bytes) -> bytearray:
    """The G's and C's in each whole tile, or 255 if it has too many N's."""
