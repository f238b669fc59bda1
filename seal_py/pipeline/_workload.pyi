from seal_py.core.batch import Column, Offsets

def add_doubtful(
    records: Column, stride: int, contig_starts: Offsets, bin_bases: int, bins: Offsets
) -> None:
    """Each bin gets an estimate, from one record in `stride`."""
