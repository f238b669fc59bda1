"""What one caller tells another."""

from typing import NamedTuple


class Allele(NamedTuple):
    """One that passes, with its share of a sample's reads."""

    position: int
    """From 0."""
    reference: str
    alternate: str
    share: float
    reference_reads: int
    reads: int
    quality: float
    """In phred."""
