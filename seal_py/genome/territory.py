"""Where to call, and with how many copies."""

from dataclasses import dataclass, replace
from typing import Any, Protocol, Self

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
from seal_py.genome.sex import Copies, SexChromosome
from seal_py.genome.sex_ploidy import PloidyOptions, Regions, choose_ploidy, read_regions


class TerritoryOptions(PloidyOptions, Protocol):
    @property
    def intervals(self) -> Location | None: ...
    @property
    def interval_padding(self) -> int: ...


@dataclass(frozen=True)
class RegionFiles:
    """What the files of targets and of ploidies say. A bad one is refused before any read."""

    lengths: dict[str, int]
    """From `contigs_of`."""
    targets: Intervals | None
    """Not yet padded."""
    ploidies: Regions

    @classmethod
    def read(cls, run: Run, lengths: dict[str, int], options: TerritoryOptions) -> Self:
        url = options.intervals
        targets = read_intervals(str(url), lengths, run.note) if url else None
        return cls(lengths, targets, read_regions(options, lengths, run.note))


@dataclass(frozen=True)
class Territory:
    names: list[str]
    """The reads' contigs, and then any others that the reference has."""
    rows: NDArray[np.int64]
    """For each: its offset in the reference or -1, its length, and its name's start and end."""
    targets: NDArray[np.int64]
    """Sorted rows of first locus, end and ploidy, which is never 0."""
    ploidy_record: dict[str, Any] | None = None
    """What was done with X and Y, for the job's record."""

    @classmethod
    def plan(
        cls,
        run: Run,
        files: RegionFiles,
        reference: Reference,
        fasta: str,
        options: TerritoryOptions,
        copies: Copies | None = None,
    ) -> Self:
        """`copies` are those that a `SexSurvey` measured."""
        lengths, wanted = files.lengths, Intervals.whole(files.lengths)
        if files.targets is not None:
            wanted = files.targets.padded(options.interval_padding, lengths)
        ploidy, record = choose_ploidy(options, lengths, copies or Copies(), files.ploidies)
        if record:
            run.note(record["note"])
        if _has_two_copies_of_pars(reference, lengths, wanted):
            run.note(
                f"{fasta} does not mask Y's pseudoautosomal regions with N. Reads there fit X and "
                "Y alike, and so give few calls. Align to an analysis set, which masks them."
            )
        return replace(cls.of(lengths, reference, wanted, ploidy), ploidy_record=record)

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


def _has_two_copies_of_pars(reference: Reference, lengths: Lengths, wanted: Intervals) -> bool:
    x, y = (SexChromosome.find(kind, lengths) for kind in "xy")
    if not (x and y and y.pars and y.name in reference.contigs and x.pars & wanted):
        return False
    middle = int(y.pars.starts[0] + y.pars.ends[0]) // 2
    return bool(reference.bases(y.name, middle, middle + 1000).strip(b"N"))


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
