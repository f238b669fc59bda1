"""The stages for reads with UMIs: sort them into molecules, and number those for the MI tag."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from seal_py.core.batch import Batch, Bytes, Offsets
from seal_py.core.errors import InputError
from seal_py.core.run import Run
from seal_py.core.side_data import SideData
from seal_py.core.stage import Shuffled
from seal_py.core.task import MAIN, Task
from seal_py.tools.markdup._kernels import Grouper
from seal_py.tools.markdup.metrics import UmiFamilies
from seal_py.tools.markdup.position_table import POSITION_SHUFFLE, by_position, share_table
from seal_py.tools.markdup.rules import DuplicateRules
from seal_py.tools.markdup.signatures import (
    SIGNATURE_SHUFFLES,
    SIGNATURES,
    count_pairs,
    with_ending,
)

# A label is a molecule's number times two plus a strand, and takes 32 bits.
MAX_MOLECULES = 2_000_000_000


@dataclass(frozen=True)
class Molecules:
    signatures: Shuffled
    labels: SideData | None
    families: UmiFamilies


def find_molecules(run: Run, rules: DuplicateRules, votes: Shuffled) -> Molecules:
    shuffles = {SIGNATURES: SIGNATURE_SHUFFLES[SIGNATURES], MAIN: POSITION_SHUFFLE}
    grouped = run.reduce("molecules", votes, partial(_group, rules), shuffles=shuffles)
    firsts = np.cumsum([0, *(strands.total() for strands in grouped.values)])
    if firsts[-1] > MAX_MOLECULES:
        raise InputError(
            f"The UMIs give {firsts[-1]:,} molecules, and MI can number {MAX_MOLECULES:,}. "
            "Mark each library in a run of its own."
        )
    labels = None
    if rules.writes_mi:
        labels = share_table(run, "molecule-set", grouped.shuffled[MAIN], partial(_pack, firsts))
    families = UmiFamilies(sum(grouped.values, Counter()), rules.options.duplex_umi)
    return Molecules(grouped.shuffled[SIGNATURES], labels, families)


def _group(rules: DuplicateRules, batches: Iterator[Batch], task: Task) -> Counter[tuple[int, int]]:
    """Returns how many molecules have each number of templates on their two strands."""
    grouper = Grouper(rules, task.first_position)
    strands = Counter[tuple[int, int]]()
    for batch, last in with_ending(batches):
        signatures, positions, labels, families = grouper.group(batch, last)
        task.emit(signatures, SIGNATURES)
        if rules.writes_mi:
            ranges = np.full_like(labels, task.index)
            task.emit(by_position(positions, np.stack([ranges, labels], axis=1)))
        strands.update(count_pairs(families))
    return strands


def _pack(firsts: Offsets, rows: NDArray[np.uint32], values: Bytes) -> Bytes:
    """Molecules are numbered along the genome, so the ranges' bounds leave no trace. 0 is none."""
    ranges, labels = values.view(np.uint32).reshape(-1, 2).T
    table = np.zeros(int(rows[-1]) + 1, "<u4")
    table[rows] = 2 * firsts[ranges] + labels + 1
    return table.view(np.uint8)
