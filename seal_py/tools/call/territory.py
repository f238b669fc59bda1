"""Moved to seal_py.genome.territory."""

from seal_py.genome.territory import Territory

__all__ = ["Territory"]
