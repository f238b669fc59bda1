"""What the three formats' readers have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from seal_py.core.batch import Column
from seal_py.core.split import Extent, Split
from seal_py.formats.alignments.header import Header

T = TypeVar("T")

# Bytes in a batch where the caller has no say: enough to hide Python's cost.
BATCH_BYTES = 1 << 20


class AlignmentSplit(Split, ABC):
    @abstractmethod
    def records(self, batch_bytes: int = BATCH_BYTES) -> Iterator[Column]:
        """Batches of checked BAM records, in the input's order. The caller may change them."""


@dataclass(frozen=True)
class FileSplit(AlignmentSplit):
    """The records that start from byte `start` of a file up to byte `end`."""

    url: str
    start: int
    end: int

    def __str__(self) -> str:
        return f"{self.url}, bytes {self.start:,} to {self.end:,}"

    def extent(self) -> Extent:
        return Extent(self.url, self.start, self.end)


class HeldSplit(AlignmentSplit):
    """A split that carries its data, as those of a stream must."""

    def extent(self) -> Extent:
        """A pipe's, which keeps the task in the process that read the stream."""
        return Extent("-", 0, 0)


@dataclass(frozen=True)
class Source:
    """One input. Splits in a list are places in a file; any others carry their data, once."""

    url: str
    header: Header
    splits: Iterable[AlignmentSplit]
    notes: Sequence[str] = ()


def in_batches(records: Column, batch_bytes: int) -> Iterator[Column]:
    start = 0
    while start < len(records):
        goal = records.offsets[start] + batch_bytes
        stop = min(int(records.offsets.searchsorted(goal)), len(records))
        yield records.slice(start, stop)
        start = stop


def groups(items: Iterable[T], size_of: Callable[[T], int], size: int) -> Iterator[list[T]]:
    """Neighbouring items, in lists that end as soon as they reach `size`."""
    group: list[T] = []
    total = 0
    for item in items:
        group.append(item)
        total += size_of(item)
        if total >= size:
            yield group
            group, total = [], 0
    if group:
        yield group
