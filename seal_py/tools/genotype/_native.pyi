from collections.abc import Iterable, Iterator, Mapping

import numpy as np
from numpy.typing import NDArray

from seal_py.core.batch import Batch, Bytes
from seal_py.core.task import Tallies
from seal_py.formats.variants._records import Records
from seal_py.formats.variants.writer import Lines
from seal_py.genome.known_ids import KnownIds
from seal_py.tools.genotype.cohort import Cohort

WIDEST_WINDOW: int
LONG_BLOCK: np.dtype[np.void]

class Tracker:
    """Makes the tracks of the loci from `start` to `end`, in windows of `width` bases."""

    longest: int
    """Bases in any variant's REF so far."""

    def __init__(
        self,
        codes: Bytes,
        contigs: Mapping[str, tuple[int, int, int]],
        start: int,
        end: int,
        width: int,
    ) -> None:
        """`contigs` has each one's number, offset in the reference's `codes`, and length."""

    def tracks(self, sample: int, source: str, batches: Iterable[Records]) -> Iterator[Batch]:
        """Keyed by their windows. `source` names the file in errors."""

    def take_long_blocks(self) -> NDArray[np.void]: ...

def sorted_lines(batches: Iterable[Records]) -> Iterator[tuple[Lines, list[bytes]]]:
    """The records' lines, with the contigs that they number. Any out of order is refused."""

class Genotyper:
    counts: Tallies
    """The tables that native/genotyper.h describes."""
    deleted_until: int

    def __init__(
        self,
        people: Cohort,
        ids: KnownIds | None,
        long_blocks: NDArray[np.void],
        own: tuple[int, int],
        deleted_until: int,
        width: int,
    ) -> None: ...
    def lines(self, batches: Iterable[Batch], text_bytes: int) -> Iterator[Lines]:
        """From tracks in order of their windows, about so many bytes at a time."""
