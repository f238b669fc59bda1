"""What the two ways of splitting FASTQ have in common."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from seal_py.core.batch import Column
from seal_py.core.split import Split
from seal_py.formats.fastq.parse import FastqChunk, FastqFiles

# Templates at a lane's start from which its encoding, read group and insert sizes are taken.
SAMPLE_TEMPLATES = 10_000
# Bytes of text in a piece, where pieces must be small: from a pipe, or at the ends of a range.
PIECE_BYTES = 2 << 20


@dataclass(frozen=True)
class FastqSplit(Split, ABC):
    """Some of the templates of input number `lane`."""

    lane: int
    files: FastqFiles
    first_template: int

    @abstractmethod
    def chunks(self) -> Iterator[FastqChunk]:
        """The templates, in order."""

    def as_one_chunk(self) -> FastqChunk:
        chunks = list(self.chunks())
        files = range(len(self.files.urls))
        records = (Column.concatenate([chunk.records[file] for chunk in chunks]) for file in files)
        return FastqChunk(self.files, self.first_template, tuple(records))

    def __str__(self) -> str:
        return f"{self.files.urls[0]} from read {self.first_template + 1:,}"


@dataclass(frozen=True)
class FastqInput:
    """`samples` has a split for each lane's first templates; `splits` covers everything, once."""

    samples: Sequence[FastqSplit]
    splits: Iterable[FastqSplit]


def sample_size(files: FastqFiles) -> int:
    return SAMPLE_TEMPLATES * (2 if files.mixed else 1)


def first_templates(chunks: Iterator[FastqChunk], count: int) -> Iterator[FastqChunk]:
    while count and (chunk := next(chunks, None)):
        if len(chunk) > count:
            stop = count * chunk.files.records_per_template
            records = tuple(column.slice(0, stop) for column in chunk.records)
            chunk = FastqChunk(chunk.files, chunk.first_template, records)
        count -= len(chunk)
        yield chunk
