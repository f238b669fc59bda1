from seal_py.core.batch import Column, Offsets

REACH: int

def add_bases(records: Column, rows: Offsets, pieces: Offsets, sums: Offsets) -> tuple[int, int]:
    """Adds to the sum of each row's piece. Gives the reads that touch any, and their lengths."""
