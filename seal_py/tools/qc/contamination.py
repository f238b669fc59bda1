"""The share of a sample's reads that come from another person.

The model is that of VerifyBamID (Jun et al. 2012). At each site, the sample and the contaminant
each have an unknown genotype, and a read shows the other allele with the chance that their mixture
gives. The estimate is the share under which the counts are likeliest. Five things are added:

- The two people's alleles may resemble one another more than the given frequencies say, as when
  they are of another population, or the sites have no frequencies. This drift is fitted too.
- Neighbouring sites are inherited together. If all lie in a few blocks, one person can be
  heterozygous at most of them, as otherwise only a mixture is. Then that is fitted too.
- A few sites fit no genotype, because they lie in a duplication. They get a flat likelihood.
- The rate of errors is taken from the bases that are neither allele.
- A tumour has gained or lost one copy of whole segments, where its heterozygous sites look like
  a mixture's. Each segment may have such an imbalance, while a contaminant shows in all of them.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from seal_py.core.batch import Offsets
from seal_py.genome.loci import Loci, contig_of

Floats = NDArray[np.float64]

# Sites with two reads or more.
LEAST_SITES = 100
# A deeper site weighs as one this deep, since capture and PCR blur what more reads would add.
DEEPEST = 100
ODD_SITES = 0.002
LEAST_ERROR_RATE = 1e-5
FREQUENCY_STEPS = 40
DRIFTS = np.array([0, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.55, 0.7])
# The bases of a block, the blocks that are few, and how many times likelier they make a het.
BLOCK_BASES, FEW_BLOCKS, HET_EXCESSES = 50_000, 50, (3, 10)
SHARES = np.append(0, np.geomspace(0.0005, 0.5, 48))
FINE_STEPS = 21
# The estimate stands if every share within this log-likelihood of it (a 95% interval) is within
# 1 percentage point of it, or else is high: a sample that is surely mixed must not pass as unknown.
INTERVAL, CLOSE, HIGH = 1.92, 0.01, 0.02
# Sites in a few blocks repeat one another's evidence, so being high takes more of it.
LINKED_INTERVAL = 3 * INTERVAL

# Under this estimate there is no imbalance to speak of, so it is not fitted.
CLEAN = 0.002
# Neighbouring sites that share an imbalance: 9 Mb of a genome, with about ten heterozygous ones.
SEGMENT_SITES = 25
# The rarer allele's share at a heterozygous site, and the parts of a genome that are imbalanced.
MINOR_SHARES = np.array([0.5, 0.42, 0.35, 0.28, 0.21, 0.15, 0.1, 0.06, 0.035, 0.015])
IMBALANCED_PARTS = np.array([0, 0.1, 0.4, 0.9])
# Of an imbalanced segment's sites, those that lie past its end.
BALANCED_SITES = 0.02

_OWN, _OTHER = np.divmod(np.arange(9), 3)


def estimate_contamination(
    alleles: Offsets, frequencies: NDArray[np.floating], loci: Loci
) -> float | None:
    """The contaminant's share of the reads, or None if they can't tell.

    `alleles` counts each site's reads of the reference's allele, the other one and neither.
    The sites are in the order of their `loci`. A frequency may be NaN.
    """
    depths = alleles[:, :2].sum(1)
    usable = (depths >= 2) & (alleles[:, 2] <= 1 + depths // 10)
    if usable.sum() < LEAST_SITES:
        return None
    alleles, frequencies, depths = alleles[usable], frequencies[usable], depths[usable]
    error = max(alleles[:, 2].sum() / 2 / alleles.sum(), LEAST_ERROR_RATE)
    frequencies = np.nan_to_num(frequencies, nan=np.mean(alleles[:, 1] / depths))
    steps = np.clip(np.rint(frequencies * FREQUENCY_STEPS), 1, FREQUENCY_STEPS - 1).astype(np.int64)
    model = _Model(alleles[:, :2], steps, error, loci[usable])
    best, stands = _likeliest(model.log_likelihood, model.is_linked)
    if best >= CLEAN:
        best, stands = _likeliest(model.log_likelihood_with_imbalance, model.is_linked)
    return round(best, 4) if stands else None


def _likeliest(log_likelihood: Callable[[float], float], is_linked: bool) -> tuple[float, bool]:
    """The best share, and whether it stands."""
    coarse = np.array([log_likelihood(each) for each in SHARES])
    peak = int(coarse.argmax())
    around = np.linspace(
        SHARES[max(peak - 1, 0)], SHARES[min(peak + 1, len(SHARES) - 1)], FINE_STEPS
    )
    best = float(max(around, key=log_likelihood))
    plausible = SHARES[coarse >= coarse[peak] - INTERVAL]
    least = SHARES[coarse >= coarse[peak] - (LINKED_INTERVAL if is_linked else INTERVAL)].min()
    return best, bool(np.abs(plausible - best).max() <= CLOSE or least >= HIGH)


class _Model:
    """Sites with the same counts and frequency are of one kind, and are worked out once."""

    def __init__(self, alleles: Offsets, steps: Offsets, error: float, loci: Loci) -> None:
        alleles = np.minimum(alleles, 2**24 - 1).astype(np.int64)
        keys, self._kinds, self._sites = np.unique(
            steps << 48 | alleles[:, 0] << 24 | alleles[:, 1],
            return_inverse=True,
            return_counts=True,
        )
        contigs = contig_of(loci)
        in_contig = np.arange(len(contigs)) - np.searchsorted(contigs, contigs)
        self._segment_starts = np.flatnonzero(in_contig % SEGMENT_SITES == 0)
        reads = np.column_stack([keys >> 24 & 2**24 - 1, keys & 2**24 - 1])
        self._reads = reads * np.minimum(DEEPEST / reads.sum(1, keepdims=True), 1)
        priors = _genotype_priors()
        self.is_linked = len(np.unique(loci // BLOCK_BASES)) < FEW_BLOCKS
        if self.is_linked:
            more = priors[:, :, :1] * np.where(_OWN[:, None] == 1, HET_EXCESSES, 1)
            priors = np.dstack([priors, more / more.sum(1, keepdims=True)])
        self._priors = priors[keys >> 48]
        self._error = error
        self._odd = ODD_SITES * np.exp(
            [
                math.lgamma(a + 1) + math.lgamma(b + 1) - math.lgamma(a + b + 2)
                for a, b in self._reads.tolist()
            ]
        )

    def log_likelihood(self, share: float) -> float:
        """The counts' log-likelihood, under the drift that suits this share best."""
        return float(self._by_drift(share).max())

    def log_likelihood_with_imbalance(self, share: float) -> float:
        """The same, with the imbalanced part of the genome that suits the share best."""
        priors = self._priors[:, :, self._by_drift(share).argmax()]
        is_het = _OWN == 1
        homozygous = (self._fits(share, _OWN / 2, _OTHER) * priors)[:, ~is_het].sum(1)
        own = np.array([MINOR_SHARES, 1 - MINOR_SHARES])[:, :, None]
        fits = self._fits(share, own, _OTHER[is_het]).mean(1)
        hets = np.einsum("smg,sg->sm", fits, priors[:, is_het])
        hets += BALANCED_SITES * (hets[:, :1] - hets)
        by_kind = np.log(hets + (homozygous + self._odd)[:, None])
        by_segment = np.add.reduceat(by_kind[self._kinds], self._segment_starts)
        odds = np.exp(by_segment[:, 1:] - by_segment[:, :1]).mean(1, keepdims=True)
        gains = np.log(1 - IMBALANCED_PARTS + IMBALANCED_PARTS * odds).sum(0)
        return float(by_segment[:, 0].sum() + gains.max())

    def _by_drift(self, share: float) -> Floats:
        by_drift = np.einsum("sg,sgd->sd", self._fits(share, _OWN / 2, _OTHER), self._priors)
        return np.asarray(self._sites @ np.log(by_drift + self._odd[:, None]))

    def _fits(self, share: float, own: Floats, other: Offsets) -> Floats:
        """Each kind's chance, given the allele's share in the sample and copies in the other."""
        chances = self._error + (1 - 2 * self._error) * ((1 - share) * own + share * other / 2)
        return np.asarray(np.exp(np.tensordot(self._reads, np.log([1 - chances, chances]), 1)))


def _genotype_priors() -> Floats:
    """Priors by frequency, pair of genotypes and drift. A drawn allele makes its like likelier."""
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
