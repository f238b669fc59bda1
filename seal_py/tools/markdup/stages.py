"""Duplicate marking as stages, for `seal markdup` and for the fused run.

1. A stage with the shuffles `SIGNATURE_SHUFFLES` emits a signature for each template.
2. `find_duplicates` reduces each set of equal signatures to a representative and its duplicates.
3. Later tasks pass their records through its `Marker`.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seal_py.core.batch import Batch, Bytes, Column
from seal_py.core.run import Run
from seal_py.core.stage import Stage
from seal_py.core.task import MAIN, Tallies, Task, add_tallies
from seal_py.stages.assay import LEAST_DUPLICATE_SHARE, Assay
from seal_py.tools.markdup._kernels import MAX_UMI_LETTERS, Judge, Signer
from seal_py.tools.markdup.marker import Marker
from seal_py.tools.markdup.metrics import DuplicationMetrics, LibraryMetrics
from seal_py.tools.markdup.molecules import find_molecules
from seal_py.tools.markdup.position_table import POSITION_SHUFFLE, by_position, share_table
from seal_py.tools.markdup.rules import DuplicateRules
from seal_py.tools.markdup.signatures import (
    SIGNATURE_SHUFFLES,
    SIGNATURES,
    VOTES,
    count_pairs,
    emit_signatures,
    together,
    with_ending,
)

__all__ = ["SIGNATURE_SHUFFLES", "Duplicates", "find_duplicates", "signed"]

COUNTS, DUPLICATE_RECORDS = "duplication", "duplicate_records"
# The kernels count the reads of pairs, as a mate may be absent. Picard reports half of them.
READS_PER_UNIT = np.array([1, 2, 1, 1, 1, 2, 1])
METRICS = len(READS_PER_UNIT)


@dataclass(frozen=True)
class Duplicates:
    marker: Marker
    metrics: DuplicationMetrics
    assay: Assay


def signed(rules: DuplicateRules, batches: Iterable[Column], task: Task) -> Iterator[Column]:
    """A task's BAM records, passed on as their signatures are emitted. In a batch, each template
    must lie together, and whole."""
    signer, position = Signer(rules), task.first_position
    for records in batches:
        reads, _ = signer.describe(records, position)
        emit_signatures(task, signer.sign_in_order(reads))
        position += len(records)
        yield records
    task.tally(COUNTS, signer.counts)


def find_duplicates(
    run: Run, rules: DuplicateRules, *stages: Stage[Any], find_assay: Callable[[bool], Assay]
) -> Duplicates:
    """`stages` are those that read the records, and emitted their signatures. `find_assay` is
    told whether they may be amplicons, which have no duplicates unless UMIs show them."""
    signatures, votes = (
        together(stage.shuffled[name] for stage in stages) for name in (SIGNATURES, VOTES)
    )
    labels = families = None
    if any(len(spill.raw_sizes) for spill in votes.spills):
        molecules = find_molecules(run, rules, votes)
        signatures = together([signatures, molecules.signatures])
        labels, families = molecules.labels, molecules.families
    elif rules.options.asks_for_umis:
        run.note(f"No mapped read has a UMI in {rules.umi_tag}, so the UMI options do nothing.")

    pick = partial(_pick_representatives, rules)
    picked = run.reduce("duplicates", signatures, pick, shuffles={MAIN: POSITION_SHUFFLE})
    totals: Tallies = {}
    for stage in (*stages, picked):
        add_tallies(totals, stage.tallies)
    listed = {group.library for group in rules.read_groups}
    libraries = [
        LibraryMetrics(library, *(counts[:METRICS] // READS_PER_UNIT).tolist())
        for library, counts in zip(rules.libraries(), totals[COUNTS], strict=True)
        if library in listed or counts.any()
    ]
    metrics = DuplicationMetrics(libraries, sum(picked.values, Counter()), families)
    positions = picked.shuffled[MAIN]
    assay = find_assay(not families and _duplicate_share(libraries) >= LEAST_DUPLICATE_SHARE)
    if assay.is_amplicon and not families:
        metrics, positions = _without_duplicates(metrics), replace(positions, spills=[])
        picked.counters[DUPLICATE_RECORDS] = 0
    else:
        for note in _notes(rules, *totals[COUNTS][:, METRICS:].sum(axis=0).tolist()):
            run.note(note)
    duplicates = share_table(run, "duplicate-set", positions, _pack_bits)
    return Duplicates(Marker(duplicates, labels, rules.options), metrics, assay)


def _duplicate_share(libraries: list[LibraryMetrics]) -> float:
    reads = [each.unpaired_reads_examined + 2 * each.read_pairs_examined for each in libraries]
    copies = (
        count * each.percent_duplication for count, each in zip(reads, libraries, strict=True)
    )
    return sum(copies) / (sum(reads) or 1)


def _without_duplicates(metrics: DuplicationMetrics) -> DuplicationMetrics:
    libraries = [
        replace(
            each, unpaired_read_duplicates=0, read_pair_duplicates=0, read_pair_optical_duplicates=0
        )
        for each in metrics.libraries
    ]
    return DuplicationMetrics(libraries, {})


def _pick_representatives(
    rules: DuplicateRules, batches: Iterator[Batch], task: Task
) -> Counter[tuple[int, int]]:
    judge = Judge(rules)
    sets = Counter[tuple[int, int]]()
    for batch, last in with_ending(batches):
        positions, ended = judge.judge(batch, last)
        task.emit(by_position(positions, np.empty((len(positions), 0))))
        task.count(DUPLICATE_RECORDS, len(positions))
        sets.update(count_pairs(ended))
    sets[1, 0] = judge.lone_pairs
    task.tally(COUNTS, judge.counts)
    return sets


def _pack_bits(rows: NDArray[np.uint32], _values: Bytes) -> Bytes:
    is_duplicate = np.zeros(int(rows[-1]) + 1, np.bool_)
    is_duplicate[rows] = True
    return np.packbits(is_duplicate, bitorder="little")


def _notes(
    rules: DuplicateRules, without_place: int, in_fields: int, unused_umis: int, not_bases: int
) -> Iterator[str]:
    if without_place:
        yield (
            f"The names of {without_place:,} paired reads give no position on the flowcell, so no "
            "optical duplicates are counted among them. Their flags are not affected."
        )
    if in_fields:
        yield (
            "MGI's read names give a field of view and a number in it, but no x and y position. "
            "Optical duplicates are counted by those numbers, so some may be missed."
        )
    if unused_umis:
        yield f"{unused_umis:,} reads have a UMI in RX, which is not used. --umi-tag RX uses it."
    if not_bases and rules.umi_mismatches and rules.writes_mi:
        yield (
            f"The {rules.umi_tag} of {not_bases:,} reads is not {MAX_UMI_LETTERS} bases or fewer, "
            "so it must match exactly."
        )
