"""How many reads there are and how well they compress, scaled up from a sample."""

import random
import zlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from seal_py.workflow.estimate import rates

# Reads of a sample that are looked at.
MOST_READS = 4000


@dataclass(frozen=True)
class ReadTotals:
    """Totals add up over files. All but the first two are in bytes."""

    reads: float = 0
    bases: float = 0
    stored: float = 0
    """Of the input."""
    uncollated: float = 0
    """The bases that come as alignments, whose mates must be brought together."""
    names: float = 0
    deflated_names: float = 0
    deflated_qualities: float = 0
    """As in BAM: runs of one value, and a code for each other."""
    modelled_qualities: float = 0
    """As in CRAM: each is predicted from the one before it."""
    packed_qualities: float = 0
    """As in spills."""
    spread_qualities: float = 0
    """What recalibration adds to the deflated and to the modelled ones."""
    table: float = 0
    """Of the recalibration table, which does not grow with the reads."""

    @classmethod
    def of(cls, count: int, read: Callable[[int], tuple[bytes, bytes]]) -> Self:
        """Of so many reads of one read group. `read` gives each one's name and qualities."""
        rows = random.Random(0).sample(range(count), min(count, MOST_READS))  # As sorting mixes.
        chosen = list(map(read, rows))
        names = b"\0".join(name for name, _ in chosen)
        if not (qualities := b"".join(own for _, own in chosen)):
            return cls()
        values, bases = np.frombuffer(qualities, np.uint8).astype(np.int64), len(qualities)
        counts = np.bincount(values)
        alone = _entropy(counts)
        after_last = max(_entropy(np.bincount(values[1:] << 8 | values[:-1])) - alone, 0)
        runs = zlib.compressobj(strategy=zlib.Z_RLE)
        totals = cls(
            reads=len(chosen),
            bases=bases,
            names=len(names),
            deflated_names=len(zlib.compress(names)),
            deflated_qualities=len(runs.compress(qualities) + runs.flush()),
            modelled_qualities=bases * after_last / 8,
            packed_qualities=min(bases / 8 + bases - counts.max(), bases * 6 / 8),
            spread_qualities=bases * _spread_bits(alone, after_last) / 8,
            table=np.count_nonzero(counts) * 2 * bases / len(chosen) * rates.TABLE_ROW_BYTES,
        )
        return totals * (count / len(chosen))

    def __add__(self, other: Self) -> Self:
        return type(self)(**{name: own + vars(other)[name] for name, own in vars(self).items()})

    def __mul__(self, factor: float) -> Self:
        scaled = type(self)(**{name: float(own * factor) for name, own in vars(self).items()})
        return replace(scaled, table=float(self.table))


def total(parts: Iterable[ReadTotals]) -> ReadTotals:
    return sum(parts, ReadTotals())


def of_mates(files: Sequence[ReadTotals]) -> ReadTotals:
    """A lane's files share one read group."""
    return replace(total(files), table=max((each.table for each in files), default=0))


def _entropy(counts: NDArray[np.int64]) -> float:
    shares = counts[counts > 0] / max(counts.sum(), 1)
    return float(-(shares * np.log2(shares)).sum())


def _spread_bits(alone: float, after_last: float) -> float:
    """Recalibration spreads binned qualities by cycle and context, as far as errors depend on
    those. Where a quality says nothing of the next, they are taken not to."""
    dependence = min((alone - after_last) / alone / rates.FULL_DEPENDENCE, 1) if alone else 0
    return max(min(rates.SPREAD_BITS, rates.UNBINNED_BITS - alone) * dependence, 0)
