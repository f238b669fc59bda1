"""FilterMutectCalls' model of an artefact that is on one strand's reads only."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from seal_py.tools.somatic._special import exp, log
from seal_py.tools.somatic.chances import (
    Reals,
    Rows,
    highest,
    log_beta_sequence,
    normalized,
)

# The other strand has the allele by error: in about one read of so many, by the indel's length.
# A longer indel is no such artefact.
ERROR_BETAS = np.array([1000.0, 5000, 5000, 50_000, 50_000])
# Alleles that are learnt from are this likely to be artefacts.
SUSPECT = 0.1


def _counts(alleles: Rows) -> tuple[Reals, Reals]:
    """All reads and the allele's, each with a row for a strand."""
    depths = np.array([alleles["all_forward"], alleles["all_reverse"]], np.float64)
    return depths, np.array([alleles["forward"], alleles["reverse"]], np.float64)


@dataclass(frozen=True)
class StrandArtifacts:
    prior: float = 0.001
    alpha: float = 1
    beta: float = 20
    """The shape of the artefact's share of its strand."""

    def chances(self, alleles: Rows) -> Reals:
        """A row for each strand."""
        depths, reads = _counts(alleles)
        length = abs(alleles["indel_length"].astype(np.int64))
        errors = log_beta_sequence(depths, reads, 1, ERROR_BETAS.take(length, mode="clip"))
        one = log_beta_sequence(depths, reads, self.alpha, self.beta) + errors[::-1]
        both = log_beta_sequence(depths.sum(axis=0), reads.sum(axis=0), 1, 1)
        chances = normalized(np.vstack([one + log(self.prior / 2), both + log(1 - self.prior)]))
        return np.where((length < len(ERROR_BETAS)) & reads.any(axis=0), chances[:2], 0)

    def learnt(self, alleles: Rows) -> Self:
        chances, first = self.chances(alleles), type(self)()
        is_suspect = chances.sum(axis=0) > SUSPECT
        weights, (depths, reads) = chances[:, is_suspect], _counts(alleles[is_suspect])
        artifacts, others = weights.sum() + 1, len(alleles) - chances.sum() + 1 / first.prior
        mean = ((weights * reads).sum() + first.alpha) / (
            (weights * depths).sum() + first.alpha + first.beta
        )

        def likelihood(log_alpha: Reals) -> float:
            alpha = exp(log_alpha)
            logs = log_beta_sequence(depths, reads, alpha, (1 / mean - 1) * alpha)
            return float((weights * logs).sum())

        alpha = first.alpha
        if is_suspect.any():
            alpha = float(exp(highest(likelihood, log(0.01), log(100), 16)))
        return type(self)(artifacts / (artifacts + others), alpha, (1 / mean - 1) * alpha)
