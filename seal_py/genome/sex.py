"""Sex: which contigs are X and Y, and what a sample's copies of them mean."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from seal_py.genome.builds import BY_LENGTH, Build
from seal_py.genome.contigs import Lengths, chromosome_of
from seal_py.genome.intervals import Intervals
from seal_py.genome.loci import locus

# Copies. Capture and GC bias move X by a fifth, and X's reads stray to a woman's Y.
X_COPIES = {"male": (0.6, 1.4), "female": (1.6, 2.6)}
Y_COPIES = {"male": (0.4, np.inf), "female": (0, 0.25)}


@dataclass(frozen=True)
class SexChromosome:
    number: int
    name: str
    build: Build | None
    """If its length is that of a human build's, whose pseudoautosomal regions are known."""
    whole: Intervals
    pars: Intervals

    @classmethod
    def find(cls, kind: str, lengths: Lengths) -> Self | None:
        """The reference's `x` or `y`, if it has one."""
        found = [
            (number, name, length)
            for number, (name, length) in enumerate(lengths.items())
            if chromosome_of(name, length) == kind
        ]
        if not found:
            return None
        number, name, length = max(found, key=lambda each: each[2])
        human = BY_LENGTH.get(length)
        whole, pars = (
            Intervals.of(locus(number, np.array(spans, np.int64)))
            for spans in ((0, length), human.pars if human else ())
        )
        return cls(number, name, human.build if human else None, whole, pars)

    @property
    def own(self) -> Intervals:
        """What it does not share with the other one."""
        return self.whole - self.pars


class Copies(NamedTuple):
    """As measured, where an autosome has 2. None where the reads or the targets are too few."""

    x: float | None = None
    y: float | None = None

    @property
    def has_one_x(self) -> bool:
        return _is_within(self.x, *X_COPIES["male"])

    @property
    def has_more_x(self) -> bool:
        return _is_within(self.x, X_COPIES["female"][0], np.inf)

    @property
    def has_y(self) -> bool:
        return _is_within(self.y, *Y_COPIES["male"])

    @property
    def lacks_y(self) -> bool:
        return _is_within(self.y, *Y_COPIES["female"])

    @property
    def sex(self) -> str:
        """It is unknown if X and Y disagree, as in XXY, a mixture, or a tumour that lost Y."""
        measured = [(n, by) for n, by in ((self.x, X_COPIES), (self.y, Y_COPIES)) if n is not None]
        fitting = [sex for sex in X_COPIES if all(_is_within(n, *by[sex]) for n, by in measured)]
        return fitting[0] if len(fitting) == 1 else "unknown"

    def conflict(self, stated: str | None) -> str | None:
        """How the reads contradict the stated sex, if they do."""
        if stated == "female" and (self.has_y or self.has_one_x):
            return f"stated to be female, but it has {self}"
        if stated == "male" and (self.lacks_y or self.has_more_x):
            return f"stated to be male, but it has {self}"
        return None

    def __str__(self) -> str:
        named = [(n, name) for n, name in zip(self, "XY", strict=True) if n is not None]
        return " and ".join(f"{n:.1f} copies of {name}" for n, name in named)


def _is_within(copies: float | None, low: float, high: float) -> bool:
    return copies is not None and low <= copies <= high
