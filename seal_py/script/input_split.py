"""A split of a user's input, as the bytes that a mapper's process reads."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from seal_py.core.split import Split


@dataclass(frozen=True)
class Feed:
    """`text` comes in whole lines, `pairs` as interleaved FASTQ, and `bam` uncompressed."""

    kind: Literal["text", "fastq", "pairs", "bam"]
    url: str
    chunks: Iterable[bytes | memoryview]
    offset: int = 0
    """The first line's offset in the uncompressed text."""


class InputSplit(Split, ABC):
    @abstractmethod
    def open(self) -> Feed: ...

    @abstractmethod
    def locate(self, record: int) -> str:
        """Where a user can find this split's record of that number, counted from 0."""
