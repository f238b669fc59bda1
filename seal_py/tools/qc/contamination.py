"""The share of a sample's reads that come from another person.

The model is that of VerifyBamID (Jun et al. 2012). At each site, the sample and the contaminant
each have an unknown genotype, and a read shows the other allele with the chance that their mixture
gives. The estimate is the share under which the counts are likeliest. Three things are added:

- The two people's alleles may resemble one another more than the given frequencies say, as when
  they are of another population, or the sites have no frequencies. This drift is fitted too.
- A few sites fit no genotype, because they lie in a duplication. They get a flat likelihood.
- The rate of errors is taken from the bases that are neither allele.
"""

import math

import numpy as np
from numpy.typing import NDArray

from seal_py.core.batch import Offsets

Floats = NDArray[np.float64]

# Sites with two reads or more.
LEAST_SITES = 100
# A deeper site weighs as one this deep, since capture and PCR blur what more reads would add.
DEEPEST = 100
ODD_SITES = 0.002
LEAST_ERROR_RATE = 1e-5
FREQUENCY_STEPS = 40
DRIFTS = np.array([0, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.55, 0.7])
SHARES = np.append(0, np.geomspace(0.0005, 0.5, 48))
FINE_STEPS = 21
# The estimate stands if every share within this log-likelihood of it (a 95% interval) is within
# 1 percentage point of it, or else is high: a sample that is surely mixed must not pass as unknown.
INTERVAL, CLOSE, HIGH = 1.92, 0.01, 0.02

_OWN, _OTHER = np.divmod(np.arange(9), 3)


def estimate_contamination(alleles: Offsets, frequencies: NDArray[np.floating]) -> float | None:
    """`alleles` counts each site's reads of the reference's allele, the other one and neither.

    A frequency may be NaN. The result is None if the reads can't tell.
    """
    depths = alleles[:, :2].sum(1)
    usable = (depths >= 2) & (alleles[:, 2] <= 1 + depths // 10)
    if usable.sum() < LEAST_SITES:
        return None
    alleles, frequencies, depths = alleles[usable], frequencies[usable], depths[usable]
    error = max(alleles[:, 2].sum() / 2 / alleles.sum(), LEAST_ERROR_RATE)
    frequencies = np.nan_to_num(frequencies, nan=np.mean(alleles[:, 1] / depths))
    steps = np.clip(np.rint(frequencies * FREQUENCY_STEPS), 1, FREQUENCY_STEPS - 1).astype(np.int64)
    model = _Model(alleles[:, :2], steps, error)

    coarse = np.array([model.log_likelihood(each) for each in SHARES])
    peak = int(coarse.argmax())
    around = np.linspace(
        SHARES[max(peak - 1, 0)], SHARES[min(peak + 1, len(SHARES) - 1)], FINE_STEPS
    )
    best = float(max(around, key=model.log_likelihood))
    plausible = SHARES[coarse >= coarse[peak] - INTERVAL]
    stands = np.abs(plausible - best).max() <= CLOSE or plausible.min() >= HIGH
    return round(best, 4) if stands else None


class _Model:
    """Sites with the same counts and frequency are worked out once."""

    def __init__(self, alleles: Offsets, steps: Offsets, error: float) -> None:
        alleles = np.minimum(alleles, 2**24 - 1).astype(np.int64)
        keys, self._sites = np.unique(
            steps << 48 | alleles[:, 0] << 24 | alleles[:, 1], return_counts=True
        )
        reads = np.column_stack([keys >> 24 & 2**24 - 1, keys & 2**24 - 1])
        self._reads = reads * np.minimum(DEEPEST / reads.sum(1, keepdims=True), 1)
        self._priors = _genotype_priors()[keys >> 48]
        self._error = error
        self._flat = np.exp(
            [
                math.lgamma(a + 1) + math.lgamma(b + 1) - math.lgamma(a + b + 2)
                for a, b in self._reads.tolist()
            ]
        )

    def log_likelihood(self, share: float) -> float:
        """Under the drift that suits this share best."""
        chances = ((1 - share) * _OWN + share * _OTHER) / 2
        chances = self._error + (1 - 2 * self._error) * chances
        by_genotypes = np.exp(self._reads @ np.log([1 - chances, chances]))
        by_drift = np.einsum("sg,sgd->sd", by_genotypes, self._priors)
        return float((self._sites @ np.log(by_drift + ODD_SITES * self._flat[:, None])).max())


def _genotype_priors() -> Floats:
    """By frequency, pair of genotypes and drift: each allele drawn makes its like likelier."""
    frequency = np.arange(FREQUENCY_STEPS)[:, None] / FREQUENCY_STEPS
    pull = DRIFTS / (1 - DRIFTS)
    priors = np.ones((FREQUENCY_STEPS, len(_OWN), len(DRIFTS)))
    for pair, (own, other) in enumerate(zip(_OWN.tolist(), _OTHER.tolist(), strict=True)):
        priors[:, pair] *= math.comb(2, own) * math.comb(2, other)
        for drawn in range(4):
            seen = drawn - own - other
            weight = frequency + drawn * pull if seen < 0 else 1 - frequency + seen * pull
            priors[:, pair] *= weight / (1 + drawn * pull)
    return priors
