"""CalculateContamination's model: the share of a tumour's reads that are from other people.

It counts the other allele's reads at common SNPs where the patient is homozygous. A tumour that
has lost one copy only seems to be, so such segments are left out. The normal tells the genotypes
if there is one.
"""

from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from seal_py.genome.loci import Loci
from seal_py.tools.somatic.chances import (
    Reals,
    Rows,
    Values,
    finite_log,
    highest,
    log_sequence,
    log_sum,
    normalized,
)
from seal_py.tools.somatic.segments import find_segments, segment_of

TUMOUR, NORMAL = 0, 1
HOM_REF, HOM_ALT = 0, 3
LEAST_DEPTH, ITERATIONS = 11, 3
# Minor shares above which a segment is taken to have both copies. Each is tried in turn.
BALANCES = (0.40, 0.36, 0.32, 0.28, 0.24, 0.20, 0.16, 0.12, 0.08, 0.04)
_GRID = np.array([0, 0.02, 0.05, 0.1, 0.2, 0.35, 0.5])


class _Snps(NamedTuple):
    loci: Loci
    frequency: Reals
    reference: Reals
    alternate: Reals
    other: Reals

    @classmethod
    def of(cls, rows: Rows, sample: int) -> Self:
        """Those with an ordinary depth in the sample."""
        counts = rows["counts"][:, sample].T.astype(np.float64)
        snps = cls(rows["locus"], rows["frequency"].astype(np.float64), *counts)
        snps = snps.only(snps.depth >= LEAST_DEPTH)
        if not len(depth := snps.depth):
            return snps
        return snps.only((depth > np.median(depth) / 2) & (depth < 3 * depth.mean()))

    def only(self, wanted: NDArray[np.bool_]) -> Self:
        return type(self)(self.loci[wanted], *(each[wanted] for each in self[1:]))

    @property
    def depth(self) -> Reals:
        return self.reference + self.alternate + self.other

    @property
    def share(self) -> Reals:
        return self.alternate / self.depth

    @property
    def error_rate(self) -> float:
        return float(1.5 * self.other.sum() / max(self.depth.sum(), 1))

    def genotypes(self, contamination: Values, error: float, balance: Values) -> Reals:
        """Log likelihoods: homozygous, with the allele as the minor or the major one, and both."""
        f, rest = self.frequency, 1 - self.frequency
        own = np.array(np.broadcast_arrays(error / 3, balance, 1 - balance, 1 - error, f)[:4])
        shares = np.clip((1 - contamination) * own + contamination * f, 1e-9, 1 - 1e-9)
        reads = log_sequence(self.reference + self.alternate, self.alternate, shares)
        return finite_log([rest * rest, f * rest, f * rest, f * f]) + reads


class _Genome(NamedTuple):
    """One sample's segments, fitted together with a first estimate of its contamination."""

    segments: Loci
    balances: Reals
    """Each segment's minor share."""
    snps: _Snps
    balance: Reals
    """That of each SNP's segment."""
    genotypes: Reals

    @classmethod
    def fit(cls, given: _Snps) -> Self:
        segments, error = find_segments(given.loci, given.share), given.error_rate
        snps = given.only(segment_of(segments, given.loci) >= 0)
        numbers, contamination = segment_of(segments, snps.loci), 0.0
        for _ in range(ITERATIONS):
            balances = _fit_balances(snps, numbers, len(segments), contamination, error)
            balance = balances[numbers]
            least = next((b for b in BALANCES if 4 * (balance > b).sum() > len(balance)), 0)
            balanced = balance > least
            contamination = _fit_contamination(snps.only(balanced), error, balance[balanced])
        genotypes = normalized(snps.genotypes(contamination, error, balance))
        return cls(segments, balances, snps, balance, genotypes)

    def loci_with(self, genotype: int, least_balance: float) -> Loci:
        has_it = (self.genotypes[genotype] > 0.5) & (self.balance > least_balance)
        return self.snps.only(has_it).loci


def _fit_balances(
    snps: _Snps, numbers: NDArray[np.int64], count: int, contamination: float, error: float
) -> Reals:
    def likelihoods(balances: Reals) -> Values:
        logs = log_sum(snps.genotypes(contamination, error, balances[numbers]))
        return np.bincount(numbers, logs, count)

    return highest(likelihoods, np.full(count, 0.1), np.full(count, 0.5), 9)


def _fit_contamination(snps: _Snps, error: float, balance: Reals) -> float:
    def likelihood(contamination: Values) -> float:
        return float(log_sum(snps.genotypes(contamination, error, balance)).sum())

    best = int(np.argmax([likelihood(each) for each in _GRID]))
    low, high = _GRID.take([best - 1, best + 1], mode="clip")
    return float(highest(likelihood, low, high, 12))


@dataclass(frozen=True)
class Contamination:
    share: float | None = None
    """None if no SNP tells."""
    error: float | None = None
    snps: int = 0
    segments: Loci = field(default_factory=lambda: np.empty((0, 2), np.int64))
    balances: Reals = field(default_factory=lambda: np.empty(0))

    @classmethod
    def estimate(cls, rows: Rows, has_normal: bool) -> Self:
        snps = _Snps.of(rows, TUMOUR)
        if not len(snps.loci):
            return cls()
        tumour = _Genome.fit(snps)
        patient = _Genome.fit(_Snps.of(rows, NORMAL)) if has_normal else tumour
        tried = [(HOM_ALT, least) for least in BALANCES[:4]] + [(HOM_REF, BALANCES[4])]
        for genotype, least in tried:
            homozygous = np.isin(snps.loci, patient.loci_with(genotype, least))
            found = _from_homozygous(snps, homozygous, genotype)
            if found and found[1] < 0.2 * found[0] + 0.001:
                break
        else:
            found = _from_homozygous(snps, _seem_reference(snps.share), HOM_REF)
        share, error = found or (None, None)
        return cls(share, error, len(snps.loci), tumour.segments, tumour.balances)

    def balance_at(self, loci: Loci) -> Reals:
        """The share of the tumour's reads that an inherited allele has, if it is the rarer one."""
        return np.append(self.balances, 0.5)[segment_of(self.segments, loci)]


def _seem_reference(shares: Reals) -> NDArray[np.bool_]:
    """The last resort, for few SNPs or a tumour that has lost a copy nearly everywhere."""
    low = shares[shares < 0.15]
    most = max(0.1, np.percentile(low, 90, method="weibull")) if len(low) else 0
    return (shares < 0.15) & (shares <= most)


def _from_homozygous(
    snps: _Snps, homozygous: NDArray[np.bool_], genotype: int
) -> tuple[float, float] | None:
    """The estimate and its standard error."""
    if not homozygous.any():
        return None
    used = snps.only(homozygous)
    strays, frequency = used.alternate, used.frequency
    if genotype == HOM_ALT:
        strays, frequency = used.reference, 1 - used.frequency
    at_most = (used.depth * frequency).sum()
    spread = (frequency * (1 - frequency) * np.square(used.depth)).sum()
    errors = round(used.depth.sum() * snps.error_rate / 3)
    share = min(max(strays.sum() - errors, 0) / at_most, 1)
    # The shares that lie one of their own deviations from the estimate solve a quadratic.
    a, b = 1 + (at_most - spread) / (at_most * at_most), 2 * share + 1 / at_most
    if a > 0 and (square := b * b - 4 * a * share * share) >= 0:
        low, high = ((b + sign * np.sqrt(square)) / (2 * a) for sign in (-1, 1))
        if high <= 1:
            return float(share), float(max(high - share, share - low))
    variance = at_most * share * (1 - share) + spread * share * share
    return float(share), float(np.sqrt(variance) / at_most)
