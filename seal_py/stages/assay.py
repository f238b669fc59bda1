"""Tell amplicons from a shotgun library, by where the reads start.

An amplicon's reads start at its two primers, so they form piles with few other starts near them:

    amplicons            |                  |             |
                    .    |        .         ||            |      .
    deep shotgun    |||.|||||.||||||||.|||||||||||.||||||||.||||||
    many duplicates  |  | ||    |  |   | |     ||  |  |    | |  ||

Map counts the reads at each start, and reduce finds the piles. So the answer is the same for any
order and any cuts. A cheap test spares nearly every shotgun library that job.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from seal_py.core.batch import Batch, Column
from seal_py.core.partition import BalancedRanges
from seal_py.core.run import Run
from seal_py.core.shuffle import FAST, Shuffle
from seal_py.core.task import MAIN, Task
from seal_py.formats.alignments.bam_reader import BamSplit
from seal_py.formats.alignments.source import AlignmentSplit, FileSplit
from seal_py.stages._starts import REVERSE, read_starts
from seal_py.stages.assay_options import Kind

S = TypeVar("S")
Numbers = NDArray[np.int64]


class _PileRule(NamedTuple):
    """`reads` start within `near` bases, and are `PURITY` of those that start within `far`."""

    reads: int
    near: int
    far: int


# The first allows for spacers of up to 8 bases before a primer. The second lets amplicons be tiled
# closely, if they are deeper than the copies of one molecule ever are in a usable library.
PILE_RULES = (_PileRule(8, 8, 64), _PileRule(100, 2, 20))
PURITY = 0.7
# Of all reads. The others are off target, or from primers that lie side by side.
LEAST_PILED_SHARE = 2 / 3
# From this share on, the user is told of the piles in what is taken for a shotgun library.
DOUBTFUL_SHARE = 0.55
# Hundreds of shallow piles are more often the copies of a few molecules than a panel.
FEW_PILES, LEAST_MEAN_PILE = 200, 30
# Starts are compared within blocks of 65,536 bases, whose keys share this many bytes.
BLOCK_KEY_BYTES, _IN_BLOCK = 6, 0xFFFF

# With fewer duplicates than this share, too few reads can be in piles.
LEAST_DUPLICATE_SHARE = 1 / 3
# A sorted file is probed at this many places, each for this many bytes of records. With under this
# share of those in piles, the whole file has too few, though piles compress several times better.
PROBES, PROBE_BYTES, LEAST_PROBED_SHARE = 32, 1 << 16, 0.1
PROBE_TASKS = 4  # A task costs as much as a probe.


@dataclass(frozen=True)
class Assay:
    """As a job's record has it."""

    kind: Literal["shotgun", "amplicon"] = "shotgun"
    stated: bool = False
    amplicons: int | None = None
    """About how many, if they were recognised."""

    @property
    def is_amplicon(self) -> bool:
        return self.kind == "amplicon"


def find_assay(
    run: Run,
    stated: Kind,
    splits: Sequence[S],
    read: Callable[[S, Task], Iterable[Column]],
    may_be_amplicon: bool = True,
) -> Assay:
    """`read` gives a split's BAM records, in any order."""
    if stated != "auto":
        return Assay(stated, stated=True)
    if not may_be_amplicon:
        return Assay()
    by_block = {MAIN: Shuffle(BalancedRanges(BLOCK_KEY_BYTES), spill_level=FAST)}
    starts = run.map("starts", splits, partial(_emit_starts, read), by_block)
    if any(starts.values):  # UMIs tell copies from other molecules, whatever their ends.
        return Assay()
    counts = run.reduce("piles", starts.shuffled[MAIN], _count_piles).values
    run.free("starts")
    reads, piled, forward, reverse = sum(counts, np.zeros(4, np.int64)).tolist()
    if not reads or piled < DOUBTFUL_SHARE * reads:
        return Assay()
    piles, amplicons = forward + reverse, max(forward, reverse)
    found = f"{piled / reads:.0%} of the reads start at {piles:,} places"
    are_shallow = piles > FEW_PILES and piled < LEAST_MEAN_PILE * piles
    if are_shallow or piled < LEAST_PILED_SHARE * reads:
        run.note(
            f"{found}, with about {piled // piles:,} at each. They are taken for copies in a "
            "shotgun library. If they are amplicons, give --assay amplicon."
        )
        return Assay()
    run.note(
        f"These are amplicons: {found}. Reads with the same ends are not taken for duplicates. "
        "If this is a shotgun library, give --assay shotgun."
    )
    return Assay("amplicon", amplicons=amplicons)


def find_assay_of_sorted(run: Run, stated: Kind, splits: Sequence[AlignmentSplit]) -> Assay:
    """`find_assay` for a sorted file, of which a shotgun library's is only probed."""
    may_be_amplicon = True
    if stated == "auto" and len(probes := _probes(splits)) >= PROBES:
        shares = [probes[number::PROBE_TASKS] for number in range(PROBE_TASKS)]
        filled, reads, piled = np.sum(run.map("probe", shares, _probe).values, axis=0)[:3]
        is_sample = filled >= PROBES // 2
        may_be_amplicon = not is_sample or piled >= LEAST_PROBED_SHARE * reads
    return find_assay(run, stated, splits, file_records, may_be_amplicon)


def file_records(split: AlignmentSplit, task: Task) -> Iterable[Column]:
    return split.records(task.budget.batch_bytes)


def _probes(splits: Sequence[AlignmentSplit]) -> list[AlignmentSplit]:
    """Splits that start at even steps through the file."""
    parts = -(-PROBES // max(len(splits), 1))
    pieces: list[AlignmentSplit] = []
    for split in splits:
        if isinstance(split, FileSplit) and split.end - split.start >= parts * PROBE_BYTES:
            edges = np.linspace(split.start, split.end, parts + 1, dtype=np.int64).tolist()
            # Only its first records are read, so a BAM's piece is spared the search for its end.
            ends = [split.end] * parts if isinstance(split, BamSplit) else edges[1:]
            pieces += [replace(split, start=edges[n], end=end) for n, end in enumerate(ends)]
        else:
            pieces.append(split)
    return pieces[:: max(len(pieces) // PROBES, 1)]


def _probe(splits: Sequence[AlignmentSplit], task: Task) -> Numbers:
    """How many of the splits have reads, and the `_piles` of their first ones."""
    firsts = (next(filter(len, each.records(PROBE_BYTES)), Column.of([])) for each in splits)
    starts = [read_starts(records)[0] for records in firsts]
    piles = _piles(*np.unique(np.concatenate(starts), return_counts=True))
    return np.append(sum(len(each) > 0 for each in starts), piles)


def _emit_starts(read: Callable[[Any, Task], Iterable[Column]], split: Any, task: Task) -> bool:
    """Returns whether it met a UMI."""
    for records in task.until_cancelled(read(split, task)):
        starts, has_umi = read_starts(records)
        if has_umi:
            return True
        keys, counts = np.unique(starts, return_counts=True)
        task.emit(Batch(Column.of_rows(keys.astype(">i8")), Column.of_rows(counts.astype("<u4"))))
    return False


def _count_piles(batches: Iterator[Batch], task: Task) -> Numbers:
    totals = np.zeros(4, np.int64)
    keys = counts = np.empty(0, np.int64)
    for batch in filter(len, batches):
        keys = np.concatenate([keys, batch.keys.data.view(">i8")])
        counts = np.concatenate([counts, batch.values.data.view("<u4")])
        firsts = np.flatnonzero(np.diff(keys, prepend=-1))
        keys, counts = keys[firsts], np.add.reduceat(counts, firsts)
        whole = keys.searchsorted(keys[-1] & ~_IN_BLOCK)  # The last block may go on.
        totals += _piles(keys[:whole], counts[:whole])
        keys, counts = keys[whole:], counts[whole:]
    return totals + _piles(keys, counts)


def _piles(keys: Numbers, counts: Numbers) -> Numbers:
    """From the reads at each start: all reads, those in piles, and the piles on each strand."""
    before = np.concatenate([[0], np.cumsum(counts)])

    def reads_within(bases: int) -> Numbers:
        first = keys.searchsorted(np.maximum(keys - bases, keys & ~_IN_BLOCK))
        end = keys.searchsorted(np.minimum(keys + bases, keys | _IN_BLOCK), "right")
        return np.asarray(before[end] - before[first])

    is_piled = np.zeros(len(keys), np.bool_)
    for least, near, far in PILE_RULES:
        is_piled |= reads_within(near) >= np.maximum(least, PURITY * reads_within(far))
    piled = keys[is_piled]
    gaps = np.diff(piled, prepend=-_IN_BLOCK)
    piles = piled[(gaps > PILE_RULES[0].near) | (gaps > piled & _IN_BLOCK)]
    reverse = np.count_nonzero(piles & REVERSE)
    return np.array([before[-1], counts[is_piled].sum(), len(piles) - reverse, reverse])
