"""Measure a sample's copies of X and Y, from their depth beside that of the autosomes.

Primary alignments count, in any order and duplicates too. So the aligner's tasks, `seal call` and
QC all get the same figures. Mapping quality is ignored: much of Y is in palindromes, whose reads
are shared out fairly among the copies.
"""

import pickle
from dataclasses import dataclass
from pathlib import Path
from typing import Self, cast

import numpy as np
from numpy.typing import NDArray

from seal_py.core.batch import Column, Offsets
from seal_py.core.run import Run
from seal_py.core.side_data import SideData
from seal_py.core.storage import is_stream
from seal_py.core.task import Tallies, Task
from seal_py.formats.alignments.header import Header
from seal_py.genome._copies import REACH, add_bases
from seal_py.genome.composition import read_composition
from seal_py.genome.contigs import is_autosome, lengths_in
from seal_py.genome.intervals import Intervals
from seal_py.genome.loci import Loci, locus
from seal_py.genome.sex import Copies, SexChromosome

AUTOSOMES, X, Y = range(3)
# Each of those three is measured in up to this many pieces. No pile of reads moves their median.
PIECES = 256
LEAST_PIECE_BASES = 1000
# Where there are more bases than a few such blocks, a sample of the blocks is enough, and a sorted
# file need not be read whole.
BLOCK_BASES, MOST_BLOCKS = 1 << 21, 64
# In every human build, Y's satellites or the N's in their place start after this base.
Y_EUCHROMATIN = 26_000_000
# Without a reference to show its N's, which are often over half of it, Y's depth is this quantile.
Y_QUANTILE_WITH_GAPS = 0.8
# A chromosome is judged if one copy of it would get this many reads: then chance moves X by under
# a sixth of a copy. Y needs fewer, as it is only there or not.
LEAST_READS = {X: 100, Y: 25}
# Pieces are joined until each expects this many reads, as long as enough are left for a median.
READS_IN_A_PIECE, FEWEST_PIECES = 20, 5
# The standard error, as a share of the depth, past which one X can't be told from two. It is met
# by a few targets on X, in a panel whose targets are captured unevenly.
MOST_X_ERROR = 0.2
# Each piece's bases, and then the reads and the sum of their lengths.
COUNTS = 3 * PIECES + 2
# With no autosome to measure by, X is taken to have one copy if Y has this share of its depth.
Y_BESIDE_ONE_X = 0.75
_TALLY = "copies"


@dataclass(frozen=True)
class CopyCounter:
    rows: Loci
    """The sorted intervals in which bases are counted."""
    pieces: Offsets
    """Each one's piece: PIECES for the autosomes, then those of X and Y."""
    y_quantile: float

    @classmethod
    def plan(
        cls, header: Header, known: Intervals | None, targets: Intervals | None
    ) -> Self | None:
        """`known` are the loci that are not N. There is no counter without an X or Y to count."""
        lengths = lengths_in(header)
        x, y = (SexChromosome.find(kind, lengths) for kind in "xy")
        whole = Intervals.whole(lengths)
        wanted = (targets or whole) & (whole if known is None else known)
        autosomes = wanted & Intervals.whole(lengths, list(map(is_autosome, header.contigs)))
        on_x, on_y = (wanted & each.own if each else Intervals.of() for each in (x, y))
        if y and y.build:
            on_y = on_y & Intervals.of([locus(y.number), locus(y.number, Y_EUCHROMATIN)]) or on_y
        if not (on_x or on_y):
            return None
        if not (autosomes or (on_x and on_y)):
            # Such targets are often one chromosome of a whole genome, which the rest can measure.
            return cls.plan(header, known, None) if targets else None
        rows = np.vstack([_in_pieces(*each) for each in enumerate((autosomes, on_x, on_y))])
        rows = rows[np.argsort(rows[:, 0])]
        has_gaps = known is None and not targets and not (y and y.build)
        return cls(rows[:, :2].copy(), rows[:, 2].copy(), Y_QUANTILE_WITH_GAPS if has_gaps else 0.5)

    def count(self, records: Column) -> Offsets:
        """The records' COUNTS, which add up."""
        counts = np.zeros(COUNTS, np.int64)
        counts[-2:] = add_bases(records, self.rows, self.pieces, counts)
        return counts

    def needs(self, first: int, last: int) -> bool:
        """Whether a record that starts between these loci, or at either, could count."""
        row = self.rows[:, 1].searchsorted(first, "right")
        return bool(row < len(self.rows) and int(self.rows[row, 0]) < last + REACH)

    def copies(self, counts: Offsets) -> Copies:
        sizes = np.bincount(self.pieces, np.diff(self.rows).ravel(), 3 * PIECES).reshape(3, -1)
        bases = counts[:-2].reshape(3, -1)
        standard = AUTOSOMES if sizes[AUTOSOMES].any() else X
        if not bases[standard].any():
            return Copies()
        read_length = counts[-1] / counts[-2]

        def pieces_of(kind: int, depth: float) -> _Pieces:
            return _Pieces.joined(sizes[kind], bases[kind], READS_IN_A_PIECE * read_length / depth)

        # A panel whose targets are not given has a mean far above its typical depth.
        usual = pieces_of(standard, bases[standard].sum() / sizes[standard].sum()).depth(0.5)
        if not usual or not (usual := (standards := pieces_of(standard, usual)).depth(0.5)):
            return Copies()

        def copies_of(kind: int, quantile: float) -> float | None:
            if sizes[kind].sum() * usual / 2 / read_length < LEAST_READS[kind]:
                return None
            pieces = pieces_of(kind, usual)
            # As for the median of a normal distribution with those quartiles.
            error = 0.93 * np.ptp([standards.depth(q) for q in (0.25, 0.75)]) / len(pieces) ** 0.5
            if kind == X and error > MOST_X_ERROR * usual:
                return None
            return round(2 * pieces.depth(quantile) / usual, 2)

        x, y = copies_of(X, 0.5), copies_of(Y, self.y_quantile)
        if standard == AUTOSOMES:
            return Copies(x, y)
        if x is None or y is None:
            return Copies()
        return Copies(1.0, round(y / 2, 2)) if y / x >= Y_BESIDE_ONE_X else Copies(x, y)


@dataclass(frozen=True)
class _Pieces:
    sizes: NDArray[np.float64]
    depths: NDArray[np.float64]

    @classmethod
    def joined(cls, sizes: NDArray[np.floating], bases: Offsets, least_size: float) -> Self:
        sizes, bases = sizes[sizes > 0], bases[sizes > 0]
        size = min(least_size, sizes.sum() / FEWEST_PIECES)
        numbers = np.unique((np.cumsum(sizes) - sizes) // size, return_inverse=True)[1]
        joined = np.bincount(numbers, sizes)
        return cls(joined.astype(np.float64), np.bincount(numbers, bases) / joined)

    def __len__(self) -> int:
        return len(self.sizes)

    def depth(self, quantile: float) -> float:
        return float(np.quantile(self.depths, quantile, weights=self.sizes, method="inverted_cdf"))


def _in_pieces(kind: int, wanted: Intervals) -> Loci:
    """Rows of start, end and piece."""
    if wanted.bases > 2 * BLOCK_BASES:
        rows = wanted.in_pieces(BLOCK_BASES // 8)
        evenly = (np.arange(MOST_BLOCKS) * 2 + 1) * wanted.bases // (2 * MOST_BLOCKS)
        blocks = rows[np.cumsum(np.diff(rows)).searchsorted(evenly), :1] // BLOCK_BASES
        wanted &= Intervals.of((blocks + np.array([0, 1])) * BLOCK_BASES)
    size = max(-(-wanted.bases // PIECES), LEAST_PIECE_BASES)
    rows = wanted.in_pieces(size)
    lengths = np.diff(rows).ravel()
    return np.column_stack([rows, kind * PIECES + (np.cumsum(lengths) - lengths) // size])


@dataclass(frozen=True)
class SexSurvey:
    """A `CopyCounter` for the tasks of any stage that sees the records. It is small and pickles."""

    counter: SideData

    @classmethod
    def plan(cls, run: Run, header: Header, fasta: str, targets: Intervals | None) -> Self | None:
        lengths = lengths_in(header)
        if not any(SexChromosome.find(kind, lengths) for kind in "xy"):
            return None
        known = None if is_stream(fasta) else read_composition(fasta, lengths).known
        counter = CopyCounter.plan(header, known, targets)
        return cls(run.share_bytes("copy-counter", pickle.dumps(counter))) if counter else None

    def count(self, records: Column, task: Task) -> None:
        task.tally(_TALLY, self.counter.load(_load).count(records))

    def needs(self, first: int, last: int) -> bool:
        """Whether a sorted split must be read, by its first locus and that of the next split."""
        return self.counter.load(_load).needs(first, last)

    def copies(self, tallies: Tallies) -> Copies:
        return self.counter.load(_load).copies(tallies[_TALLY]) if _TALLY in tallies else Copies()


def _load(path: str) -> CopyCounter:
    return cast(CopyCounter, pickle.loads(Path(path).read_bytes()))
