"""A FASTQ file as a row of pieces that can be read on their own, with the records counted."""

from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Self

import numpy as np
from numpy.typing import NDArray

from seal_py.core.batch import Bytes, Offsets
from seal_py.core.split import Extent
from seal_py.formats.fastq._scan import skip_records

# A split shares the pieces at its ends with its neighbours, so it should have many. It reads this
# many at once, since fewer, larger chunks spare it Python's steps.
PIECES_PER_SPLIT = 16

# A task can't know where in a record its piece starts, so it gives the outcome of a scan from each
# state: `outcomes[piece, state]` is the records that end, and the next state.
Outcomes = NDArray[np.int64]


@dataclass(frozen=True)
class PieceRun(ABC):
    """Pieces that lie in a row in one file."""

    url: str
    marks: NDArray[np.int64]
    """A row before each piece, and one after the last: the offset in the file, the bytes of text
    before it, and what else the kind of run needs."""

    def __len__(self) -> int:
        return len(self.marks) - 1

    def part(self, first: int, stop: int) -> Self:
        return replace(self, marks=self.marks[first : stop + 1])

    @property
    def text_bytes(self) -> int:
        return int(self.marks[-1, 1] - self.marks[0, 1])

    def extent(self) -> Extent:
        return Extent(self.url, int(self.marks[0, 0]), int(self.marks[-1, 0]))

    @abstractmethod
    def text(self) -> Bytes:
        """The text of all its pieces."""


@dataclass(frozen=True)
class Excerpt:
    """Text that a scan enters in `state`, and whose first `skip` records belong to others."""

    piece_runs: Sequence[PieceRun]
    state: int
    skip: int

    def texts(self) -> Iterator[Bytes]:
        skip = self.skip
        for piece_run in self.piece_runs:
            for first in range(0, len(piece_run), PIECES_PER_SPLIT):
                text = piece_run.part(first, first + PIECES_PER_SPLIT).text()
                yield text[skip_records(text, self.state, skip)[1] :]
                skip = 0


class Pieces:
    """A scan enters piece `i` in `states[i]`, after `records_before[i]` records have ended. Both
    have a last entry more."""

    def __init__(self, piece_runs: Sequence[PieceRun], states: Offsets, records_before: Offsets):
        self._piece_runs = piece_runs
        self._firsts = [0, *accumulate(map(len, piece_runs))]
        self._states = states
        self._records_before = records_before
        self.text_bytes = sum(piece_run.text_bytes for piece_run in piece_runs)

    @classmethod
    def chain(cls, scanned: Iterable[tuple[PieceRun, Outcomes]]) -> "Pieces":
        piece_runs, states, before = [], [0], [0]
        for piece_run, outcomes in scanned:
            piece_runs.append(piece_run)
            for piece in range(len(piece_run)):
                before.append(before[-1] + outcomes.item(piece, states[-1], 0))
                states.append(outcomes.item(piece, states[-1], 1))
        return cls(piece_runs, np.array(states), np.array(before))

    @property
    def record_count(self) -> int:
        """With a last record that lacks its newline."""
        return int(self._records_before[-1]) + bool(self._states[-1])

    def excerpt(self, start: int, stop: int) -> Excerpt:
        """The pieces from the end of record `start - 1` to the end of record `stop - 1`."""
        first, last = self._records_before.searchsorted([start, stop]).tolist()
        last = min(last, self._firsts[-1])
        if first > last or self._states[first] or self._records_before[first] != start:
            first -= 1  # Record `start` begins inside the piece before.
        parts = []
        number = bisect_right(self._firsts, first) - 1
        while (offset := self._firsts[number]) < last:
            parts.append(self._piece_runs[number].part(max(first - offset, 0), last - offset))
            number += 1
        return Excerpt(parts, int(self._states[first]), start - int(self._records_before[first]))
