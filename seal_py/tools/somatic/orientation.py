"""LearnReadOrientationModel's model of damage to one strand, as formalin and oxidation cause it.

Such a change is in the fragments of one orientation only. How common that is depends on the base,
its two neighbours and the new base, and is learnt from all of the tumour's positions.
native/changes.h numbers the changes.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from seal_py.core.batch import Batch, Column
from seal_py.core.task import Task
from seal_py.tools.somatic._special import exp
from seal_py.tools.somatic.chances import (
    Reals,
    Rows,
    Values,
    finite_log,
    log_beta_sequence,
    normalized,
)

Counts = NDArray[np.int64]
"""A row for the keys of native/somatic.h's `orientation_row`, and one for their counts."""

CONTEXTS, ITERATIONS, CONVERGED = 32, 20, 1e-4
# A position's states: an artefact in F1R2, one in F2R1, the reference's base, a heterozygous SNP, a
# somatic one and a homozygous one. For each, the shapes of the new base's share and of F1R2's.
_SHARES = np.array([[1, 9], [1, 9], [3, 1e4], [5, 5], [2, 5], [1e4, 3]]).T[:, :, None]
_F1R2_SHARES = np.array([[100, 1], [1, 100], *[[10, 10]] * 4]).T[:, :, None]
_REFERENCE_STATE = 2
# A context has a prior for each artefact to each base, and for each other state.
_PRIORS = 12


def summed(keys: NDArray[np.int64], counts: NDArray[np.int64]) -> Counts:
    distinct, numbers = np.unique(keys, return_inverse=True)
    return np.array([distinct, np.bincount(numbers, counts, len(distinct))], np.int64)


def as_batch(rows: Rows) -> Batch:
    keys, counts = summed(rows["key"], rows["count"])
    return Batch(Column.of_rows(keys.astype(">i8")), Column.of_rows(counts.astype("<i8")))


def sum_counts(batches: Iterator[Batch], task: Task) -> Counts:
    parts = [summed(b.keys.data.view(">i8"), b.values.data.view("<i8")) for b in batches if len(b)]
    return summed(*np.hstack([np.empty((2, 0), np.int64), *parts]))


def _log_likelihoods(depth: Values, changed: Values, f1r2: Values) -> Reals:
    by_share = log_beta_sequence(depth, changed, *_SHARES)
    return by_share + log_beta_sequence(changed, f1r2, *_F1R2_SHARES)


def _places(changes: NDArray[np.int64]) -> NDArray[np.int64]:
    """Where each state's prior is, for changes without their strands."""
    within = np.vstack([changes & 3, 4 + (changes & 3), np.arange(8, 12)[:, None] + 0 * changes])
    return np.asarray((changes >> 2) * _PRIORS + within)


@dataclass(frozen=True)
class Orientation:
    priors: Reals

    @classmethod
    def learn(cls, counts: Counts) -> Self:
        keys, sites = counts
        depth, changed, f1r2 = (keys >> shift & 0xFFFF for shift in (32, 16, 0))
        logs, places = _log_likelihoods(depth, changed, f1r2), _places(keys >> 48)
        likelihoods = exp(logs - logs.max(axis=0)) + 1e-300
        flat = np.full((CONTEXTS, _PRIORS), 1 / (_PRIORS - 2))
        for context in range(CONTEXTS):  # No artefact changes a base to itself.
            flat[context, [context >> 4, 4 + (context >> 4)]] = 0
        priors, is_moving = flat.copy(), np.ones(CONTEXTS, np.bool_)
        for _ in range(ITERATIONS):
            weights = priors.ravel()[places] * likelihoods
            weights *= sites / weights.sum(axis=0)
            found = (
                np.bincount(places.ravel(), weights.ravel(), flat.size).reshape(flat.shape) + flat
            )
            found /= found.sum(axis=1, keepdims=True)
            moved = np.square(found - priors).sum(axis=1)
            priors[is_moving] = found[is_moving]
            is_moving &= moved > CONVERGED * CONVERGED
            if not is_moving.any():
                break
        return cls(priors.ravel())

    def chances(self, alleles: Rows) -> Reals:
        """That each allele is such an artefact, in any of its bases."""
        chances = np.zeros(alleles["changes"].shape)
        rows, columns = np.nonzero(
            (alleles["changes"] >= 0) & (alleles["is_substitution"][:, None] > 0)
        )
        judged, changes = alleles[rows], alleles["changes"][rows, columns].astype(np.int64)
        changed = judged["f1r2"] + judged["f2r1"]
        f1r2 = np.where(changes & 1, judged["f2r1"], judged["f1r2"])
        logs = _log_likelihoods(judged["reference_fragments"] + changed, changed, f1r2)
        logs += finite_log(self.priors[_places(changes >> 1)])
        logs[_REFERENCE_STATE] = -np.inf
        chances[rows, columns] = normalized(logs)[:2].max(axis=0)
        return np.asarray(chances.max(axis=1))
