MARGIN: int
LONGEST_READ: int
UNSORTED: int
NO_QUALITIES: int
LONG_READ: int
UNKNOWN_CONTIG: int
WRONG_REFERENCE: int
FILTERS: dict[str, str]
"""Each hard filter's description, by its name."""
