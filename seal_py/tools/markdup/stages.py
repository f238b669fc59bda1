"""Duplicate marking as stages, for `seal markdup` and for the fused run.

1. A stage with the shuffles `SIGNATURE_SHUFFLES` emits a signature for each template.
2. `find_duplicates` reduces each set of equal signatures to a keeper and its duplicates.
3. Later tasks pass their records through `DuplicateSet.mark`.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from seal_py.core.batch import Batch, Column
from seal_py.core.partition import BalancedRanges
from seal_py.core.run import Run
from seal_py.core.shuffle import FAST, Shuffle
from seal_py.core.stage import Shuffled, Stage
from seal_py.core.task import MAIN, Tallies, Task, add_tallies
from seal_py.tools.markdup._kernels import END_BYTES, Judge, Signer
from seal_py.tools.markdup.duplicate_set import POSITION_SHUFFLE, DuplicateSet, share_duplicates
from seal_py.tools.markdup.marker import Marker
from seal_py.tools.markdup.metrics import DuplicationMetrics, LibraryMetrics
from seal_py.tools.markdup.rules import DuplicateRules

SIGNATURES = "signatures"
SIGNATURE_SHUFFLES = {SIGNATURES: Shuffle(BalancedRanges(END_BYTES), spill_level=FAST)}
COUNTS = "duplication"
# The kernels count the reads of pairs, as a mate may be absent. Picard reports half of them.
READS_PER_UNIT = np.array([1, 2, 1, 1, 1, 2, 1])
NOTHING = Batch(Column.of([]), Column.of([]))


@dataclass(frozen=True)
class Duplicates:
    records: DuplicateSet
    metrics: DuplicationMetrics
    marker: Marker


def signed(rules: DuplicateRules, batches: Iterable[Column], task: Task) -> Iterator[Column]:
    """A task's BAM records, passed on as their signatures are emitted. In a batch, each template
    must lie together, and whole."""
    signer, position = Signer(rules), task.index << 32
    for records in batches:
        reads, _ = signer.describe(records, position)
        signatures, _ = signer.sign(reads, last=True)
        task.emit(signatures, SIGNATURES)
        position += len(records)
        yield records
    task.tally(COUNTS, signer.counts)


def find_duplicates(
    run: Run, rules: DuplicateRules, signatures: Shuffled | Stage[Any], tallies: Any = None
) -> Duplicates:
    """`tallies` are those of the stage that read the records."""
    if isinstance(signatures, Stage):
        signatures, tallies = signatures.shuffled[SIGNATURES], signatures.tallies
    pick = partial(_pick_keepers, rules)
    picked = run.reduce("duplicates", signatures, pick, shuffles={MAIN: POSITION_SHUFFLE})
    totals: Tallies = {}
    for each in (tallies, picked.tallies):
        add_tallies(totals, each)
    listed = {group.library for group in rules.read_groups}
    libraries = [
        LibraryMetrics(library, *(counts // READS_PER_UNIT).tolist())
        for library, counts in zip(rules.libraries(), totals[COUNTS], strict=True)
        if library in listed or counts.any()
    ]
    metrics = DuplicationMetrics(libraries, sum(picked.values, Counter()))
    records = share_duplicates(run, picked.shuffled[MAIN])
    return Duplicates(records, metrics, Marker(records.file, rules.options.remove_duplicates))


def _pick_keepers(
    rules: DuplicateRules, batches: Iterator[Batch], task: Task
) -> Counter[tuple[int, int]]:
    judge = Judge(rules)
    sets = Counter[tuple[int, int]]()
    for batch in chain(batches, [NOTHING]):
        positions, ended = judge.judge(batch, last=batch is NOTHING)
        task.emit(Batch(Column.of_rows(positions), Column.of_rows(np.empty((len(positions), 0)))))
        task.count("duplicate_records", len(positions))
        kinds, counts = np.unique(ended[:, 0] << 32 | ended[:, 1], return_counts=True)
        for kind, count in zip(kinds.tolist(), counts.tolist(), strict=True):
            sets[divmod(kind, 1 << 32)] += count
    sets[1, 0] = judge.lone_pairs
    task.tally(COUNTS, judge.counts)
    return sets
