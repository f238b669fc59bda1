"""Stretches of a chromosome in which the heterozygous SNPs have one balance of alleles."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from seal_py.genome.loci import Loci, contig_of
from seal_py.tools.somatic._special import exp, log
from seal_py.tools.somatic.chances import Reals

# CalculateContamination's: the variance of its Gaussian kernel, the most cuts in a chromosome, and
# the SNPs that one needs to have any.
KERNEL_VARIANCE, MAX_CUTS, LEAST_SNPS = 0.025, 10, 100
# Terms of the kernel's series, which are enough for minor shares of 0.1 to 0.5.
TERMS = 10


def find_segments(loci: Loci, shares: Reals) -> Loci:
    """Sorted rows of first locus and end, from the shares of some sorted SNPs."""
    is_heterozygous = (shares >= 0.1) & (shares <= 0.9)
    loci, minor = loci[is_heterozygous], np.minimum(shares, 1 - shares)[is_heterozygous]
    starts = np.flatnonzero(np.diff(contig_of(loci), prepend=-1)).tolist()
    rows = [
        (loci[first + start], loci[first + end - 1] + 1)
        for first, last in pairwise([*starts, len(loci)])
        for start, end in pairwise(_edges(minor[first:last]))
    ]
    return np.array(rows, np.int64).reshape(-1, 2)


def segment_of(segments: Loci, loci: Loci) -> NDArray[np.int64]:
    """-1 outside them all."""
    edges = segments.ravel().searchsorted(loci, "right")
    return np.where(edges % 2, edges // 2, -1)


def _edges(values: Reals) -> list[int]:
    """Cuts where it gains most, again and again, and keeps as many cuts as pay their penalty."""
    count = len(values)
    best = edges = [0, count]
    if count < LEAST_SNPS:
        return best
    sums = np.cumsum(np.pad(_features(values), ((0, 0), (1, 0))), axis=1)
    gained = best_score = 0.0
    for cuts in range(1, MAX_CUTS + 1):
        gain, cut = max(_best_cut(sums, *ends) for ends in pairwise(edges) if ends[1] - ends[0] > 1)
        edges, gained = sorted([*edges, cut]), gained + gain
        if (score := gained - cuts * (1 + float(log(count / cuts)))) > best_score:
            best, best_score = edges, score
    return best


def _features(values: Reals) -> Reals:
    """Vectors whose products are the kernel."""
    scaled = (values - 0.3) / np.sqrt(KERNEL_VARIANCE)
    factors = scaled / np.sqrt(np.arange(1, TERMS))[:, None]
    return np.asarray(np.vstack([exp(-scaled * scaled / 2), factors]).cumprod(axis=0))


def _best_cut(sums: Reals, start: int, end: int) -> tuple[float, int]:
    before = np.arange(1, end - start)
    left, whole = sums[:, start + 1 : end] - sums[:, [start]], sums[:, [end]] - sums[:, [start]]
    gains = (
        np.square(left).sum(axis=0) / before + np.square(whole - left).sum(axis=0) / before[::-1]
    )
    best = int(gains.argmax())
    return float(gains[best] - np.square(whole).sum() / (end - start)), start + 1 + best
