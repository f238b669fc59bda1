"""What a task works on."""

from dataclasses import dataclass
from typing import NamedTuple


class Extent(NamedTuple):
    url: str
    start: int
    end: int


class Split:
    """A split may be any value that pickles. One of this class can tell the run more.

    Its `str` names it when its task fails.
    """

    def extent(self) -> Extent | None:
        """The bytes that the task reads, so that it can run near them. One of a pipe runs here."""
        return None

    def extents(self) -> list[Extent]:
        """Override this instead if the task reads from several files."""
        return [extent] if (extent := self.extent()) else []

    def share(self) -> float | None:
        """The split's part of the whole input, for progress when the count of splits is unknown."""
        return None


@dataclass(frozen=True)
class WrappedSplit(Split):
    """A base for a split that adds to another, and has that one's name, bytes and share."""

    split: Split

    def __str__(self) -> str:
        return str(self.split)

    def extents(self) -> list[Extent]:
        return self.split.extents()

    def share(self) -> float | None:
        return self.split.share()


@dataclass(frozen=True)
class FileRange(Split):
    """A range of a file's bytes."""

    where: Extent
    file_bytes: int

    def extent(self) -> Extent:
        return self.where

    def __str__(self) -> str:
        return f"{self.where.url} from byte {self.where.start:,}"
