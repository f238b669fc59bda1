"""Moved to seal_py.genome.arrays."""

from seal_py.genome.arrays import packed, unpacked

__all__ = ["packed", "unpacked"]
