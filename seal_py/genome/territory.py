"""Where to call, and with how many copies."""

from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np
from numpy.typing import NDArray

from seal_py.core.errors import InputError
from seal_py.core.run import Run
from seal_py.core.storage import Location
from seal_py.formats.alignments.header import Header
from seal_py.genome.contigs import Lengths, lengths_in
from seal_py.genome.intervals import Intervals, read_intervals
from seal_py.genome.ploidy import Ploidy
from seal_py.genome.reference import Reference


class TerritoryOptions(Protocol):
    @property
    def intervals(self) -> Location | None: ...
    @property
    def ploidy(self) -> int: ...
    @property
    def haploid_regions(self) -> Location | None: ...


@dataclass(frozen=True)
class Territory:
    names: list[str]
    """The reads' contigs, and then any others that the reference has."""
    rows: NDArray[np.int64]
    """For each: its offset in the reference or -1, its length, and its name's start and end."""
    targets: NDArray[np.int64]
    """Sorted rows of first locus, end and ploidy, which is never 0."""

    @classmethod
    def plan(
        cls, run: Run, header: Header, reference: Reference, fasta: str, options: TerritoryOptions
    ) -> Self:
        lengths = contigs_of(header, reference, fasta)
        wanted = Intervals.whole(lengths)
        if options.intervals:
            wanted = read_intervals(str(options.intervals), lengths, run.note)
        ploidy = Ploidy(options.ploidy)
        if options.haploid_regions and options.ploidy == 2:
            haploid = read_intervals(str(options.haploid_regions), lengths, run.note)
            ploidy = ploidy.with_region(haploid, 1)
        return cls.of(lengths, reference, wanted, ploidy)

    @classmethod
    def of(cls, lengths: Lengths, reference: Reference, wanted: Intervals, ploidy: Ploidy) -> Self:
        """`lengths` are those of `contigs_of`. Contigs that the reference lacks are not called."""
        offsets = reference.offsets_of(lengths, None)
        ends = np.cumsum([0, *(len(name.encode()) for name in lengths)])
        rows = np.column_stack([offsets, list(lengths.values()), ends[:-1], ends[1:]])
        targets = ploidy.over(wanted & Intervals.whole(lengths, offsets >= 0))
        return cls(list(lengths), rows, targets)

    @property
    def name_bytes(self) -> bytes:
        return "".join(self.names).encode()

    @property
    def lengths(self) -> list[int]:
        return list(self.rows[:, 1].tolist())


def contigs_of(header: Header, reference: Reference, fasta: str) -> dict[str, int]:
    """The header's contigs, and then the reference's others.

    A header may list contigs that the reference lacks, as long as no read counts on them.
    """
    if not (lengths := lengths_in(header)):
        raise InputError("The reads' header names no contigs. Align the reads first.")
    if (reference.offsets_of(lengths, fasta) < 0).all():
        raise InputError(
            f"{fasta} has none of the reads' contigs: its first is "
            f"{next(iter(reference.contigs))}, and theirs is {next(iter(lengths))}. "
            "Give -r the FASTA that the reads were aligned to."
        )
    return lengths | reference.lengths
