"""The bases that were to be called and could not be."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from seal_py.genome.intervals import Intervals
from seal_py.genome.loci import Loci, contig_of, position_of
from seal_py.genome.territory import Territory


class Coverage(NamedTuple):
    """A task's intervals of each `coverage_kind` of native/coverage.h."""

    haploid: Loci
    diploid: Loci
    poorly_mapped: Loci


@dataclass(frozen=True)
class Uncalled:
    wanted: Intervals
    low_depth: Intervals
    low_mapq: Intervals
    """Reads lie there, but too few of them are placed surely."""

    @classmethod
    def of(cls, territory: Territory, tasks: Sequence[Coverage]) -> Self:
        haploid, diploid, poorly_mapped = (
            Intervals.of(np.vstack([Intervals.of().rows, *(each[kind] for each in tasks)]))
            for kind in range(len(Coverage._fields))
        )
        rows, ploidies = territory.targets[:, :2], territory.targets[:, 2]
        wanted = Intervals.of(rows)
        uncalled = wanted - diploid - (haploid & Intervals.of(rows[ploidies == 1]))
        return cls(wanted, uncalled - poorly_mapped, uncalled & poorly_mapped)

    @property
    def bases(self) -> int:
        return self.low_depth.bases + self.low_mapq.bases

    @property
    def called(self) -> Intervals:
        return self.wanted - self.low_depth - self.low_mapq

    def bed(self, names: Sequence[str]) -> bytes:
        return "".join(self._lines(names)).encode()

    def _lines(self, names: Sequence[str]) -> Iterator[str]:
        rows = np.vstack([self.low_depth.rows, self.low_mapq.rows])
        order = rows[:, 0].argsort()
        columns = contig_of(rows[order, 0]), *position_of(rows[order]).T, order
        for contig, start, end, row in zip(*(each.tolist() for each in columns), strict=True):
            reason = "low_depth" if row < len(self.low_depth) else "low_mapq"
            yield f"{names[contig]}\t{start}\t{end}\t{reason}\n"

    def mapq_note(self, names: Sequence[str]) -> str:
        hidden = self.low_mapq
        row = int(np.diff(hidden.rows).argmax())
        longest = f"{names[hidden.contigs[row]]}:{hidden.starts[row] + 1}-{hidden.ends[row]}"
        return (
            f"{hidden.bases:,} bases are not called, since their reads have a MAPQ under 20. The "
            f"longest stretch is {longest}. That is usual in repeats. If the reference has ALT "
            "contigs that the aligner did not know as such, realign the reads with seal seqal."
        )
