"""What a tumour's own variants say of any one of them: how common they are, and at what shares.

This is FilterMutectCalls' mixture: a broad cluster, one near 100%, and up to five clones.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from seal_py.tools.somatic._special import exp, fit_beta, log
from seal_py.tools.somatic.chances import (
    LN_10,
    Reals,
    Values,
    chance_against,
    log_beta_sequence,
    log_binomial,
    log_choose,
    log_sum,
    normalized,
)

# Bases. Each length of indel up to this has a prior of its own, and longer ones keep the first.
LONGEST_INDEL = 10
ITERATIONS, MAX_CLONES = 5, 5
# A clone's shares have this deviation, relative to their mean.
CLONE_SPREAD = 0.01
# Clones are looked for at these many quantiles of the shares, but not at the lowest few.
QUANTILES, LOWEST_QUANTILES = 50, 5
# An allele that is this likely to be an artefact, or inherited, is not learnt from.
OBVIOUS = 0.9
_BROAD = 2


class Evidence(NamedTuple):
    """Arrays with an item for each allele."""

    odds: Reals
    depth: Reals
    reads: Reals
    indel_length: NDArray[np.int32]


class _Data(NamedTuple):
    evidence: Evidence
    acquitted: Reals
    """The chance that it is neither an artefact nor inherited."""
    artifacts: float


@dataclass(frozen=True)
class Clusters:
    log_priors: Reals
    """Of a variant at a base, by its indel's length plus `LONGEST_INDEL`."""
    shapes: Reals
    """Each cluster's alpha and beta."""
    log_weights: Reals
    log_long_prior: float
    log_prior_against_artifact: float = -LN_10

    @classmethod
    def first(cls, is_mitochondrion: bool) -> Self:
        snv, indel = (-2.5, -3.75) if is_mitochondrion else (-6, -7)
        priors = np.full(2 * LONGEST_INDEL + 1, indel * LN_10)
        priors[LONGEST_INDEL] = snv * LN_10
        return cls(priors, np.array([[1.0, 1.0], [10.0, 1.0]]), log([1.01, 0.01]), indel * LN_10)

    def log_prior(self, indel_length: NDArray[np.int32]) -> Reals:
        """Of that very allele."""
        priors = np.append(self.log_priors, self.log_long_prior)
        priors[LONGEST_INDEL] -= log(3)
        return priors[np.where(abs(indel_length) > LONGEST_INDEL, -1, indel_length + LONGEST_INDEL)]

    def log_likelihood(self, depth: Values, reads: Values) -> Reals:
        """Of so many reads, if the allele is somatic."""
        return log_choose(depth, reads) + log_sum(self._by_cluster(depth, reads))

    def chance_of_error(self, of: Evidence) -> Reals:
        """The odds were found for a flat prior on the share, so they are corrected for this one."""
        flat = log_beta_sequence(of.depth, of.reads, 1, 1)
        odds = of.odds + log_sum(self._by_cluster(of.depth, of.reads)) - flat
        return chance_against(odds, self.log_prior(of.indel_length))

    def learnt(
        self, of: Evidence, artifact: Reals, inherited: Reals, bases: float, find_clones: bool
    ) -> Self:
        """`artifact` and `inherited` are each allele's chances, and `bases` the callable ones."""
        kept = (artifact <= OBVIOUS) & (inherited <= OBVIOUS)
        data = _Data(
            Evidence(of.odds[kept], of.depth[kept], of.reads[kept], of.indel_length[kept]),
            ((1 - artifact) * (1 - inherited))[kept],
            np.count_nonzero(artifact > OBVIOUS) + artifact[kept].sum(),
        )
        model = self._with_clones(data) if find_clones else self
        for _ in range(ITERATIONS):
            somatic = model._somatic(data)
            model = model._refitted(data, somatic)._recounted(data, somatic, bases)
        return model

    def _by_cluster(self, depth: Values, reads: Values) -> Reals:
        alpha, beta = self.shapes.T[:, :, None]
        return self.log_weights[:, None] + log_beta_sequence(depth, reads, alpha, beta)

    def _somatic(self, data: _Data) -> Reals:
        return data.acquitted * (1 - self.chance_of_error(data.evidence))

    def _refitted(self, data: _Data, somatic: Reals) -> Self:
        _, depth, reads, _ = data.evidence
        members = somatic * normalized(self._by_cluster(depth, reads))
        broad = zip(self.shapes[:_BROAD].tolist(), members, strict=False)
        shapes = [fit_beta(alpha, beta, depth, reads, each) for (alpha, beta), each in broad]
        shapes += [
            _clone(((each * reads).sum() + 1e-4) / ((each * depth).sum() + 1e-4))
            for each in members[_BROAD:]
        ]
        sizes = members.sum(axis=1) + 1
        return replace(self, shapes=np.array(shapes), log_weights=log(sizes / sizes.sum()))

    def _recounted(self, data: _Data, somatic: Reals, bases: float) -> Self:
        variants, lengths = somatic.sum(), data.evidence.indel_length
        against_artifact = float(log((variants + 1) / (variants + data.artifacts + 2)))
        priors, short = self.log_priors, abs(lengths) <= LONGEST_INDEL
        if bases >= 1:
            counts = np.bincount(lengths[short] + LONGEST_INDEL, somatic[short], len(priors))
            least = np.where(np.arange(len(priors)) == LONGEST_INDEL, 1e-8, 1e-9)
            priors = log(np.clip(counts / bases, least, 0.99))
        return replace(self, log_priors=priors, log_prior_against_artifact=against_artifact)

    def _with_clones(self, data: _Data) -> Self:
        """Splits clones off the broad cluster, for as long as the data pay for them."""
        _, depth, reads, _ = data.evidence
        model, somatic, best_score = self, self._somatic(data), -np.inf
        for _ in range(MAX_CLONES):
            if not (found := model._largest_peak(data, somatic)):
                break
            before, (share, part) = model.log_weights, found
            weights = np.append(before, before[0] + log(part))
            weights[0] += log(1 + part)
            shapes = np.vstack([model.shapes, _clone(share)])
            model = replace(model, shapes=shapes, log_weights=weights)
            for _ in range(ITERATIONS):
                model = model._refitted(data, model._somatic(data))
            score = (somatic * model.log_likelihood(depth, reads)).sum()
            score -= 2 * len(shapes) * log(somatic.sum())
            if score < best_score:
                return replace(model, shapes=model.shapes[:-1], log_weights=before)
            best_score = score
        return model

    def _largest_peak(self, data: _Data, somatic: Reals) -> tuple[float, float] | None:
        """Of the broad cluster's shares: where it is, and its part of them."""
        _, depth, reads, _ = data.evidence
        shares = _quantiles(reads / np.maximum(depth, 1), self._somatic(data))
        if not len(shares):
            return None
        broad = somatic * normalized(self._by_cluster(depth, reads))[0] * (depth + 1)
        heights = [(exp(log_binomial(depth, reads, share)) * broad).sum() for share in shares]
        peaks = _peaks(shares.tolist(), heights)
        share, mass = max(peaks, key=lambda peak: peak[1])
        if share < shares[min(LOWEST_QUANTILES, len(shares) - 1)] or mass <= 0:
            return None
        return share, min(mass / sum(mass for _, mass in peaks), 0.9)


def _clone(share: float) -> tuple[float, float]:
    mean = min(max(share, 1e-6), 1 - CLONE_SPREAD)
    size = (1 - mean) / (mean * CLONE_SPREAD * CLONE_SPREAD) - 1
    return mean * size, (1 - mean) * size


def _quantiles(values: Reals, weights: Reals) -> Reals:
    order = np.argsort(values, kind="stable")
    sums = np.cumsum(weights[order])
    if not len(sums) or sums[-1] <= 0:
        return np.empty(0)
    bounds = np.arange(1, QUANTILES) * (sums[-1] / QUANTILES)
    return np.unique(values[order][sums.searchsorted(bounds, "right")])


def _peaks(places: list[float], heights: list[float]) -> list[tuple[float, float]]:
    """The highest place between each two dips of a curve, and the area there."""
    peaks, area, top = [], 0.0, (0.0, 0.0)
    around = zip([0, *places], places, [0, *heights], heights, [*heights[1:], 0], strict=False)
    for number, (last_place, place, left, height, right) in enumerate(around):
        area += (place - last_place) * (left + height) / 2
        if height > top[1]:
            top = place, height
        is_dip = height <= min(left, right) and height < max(left, right)
        if (is_dip and number) or number == len(places) - 1:
            peaks.append((top[0], area))
            area, top = 0.0, (place, height)
    return peaks
