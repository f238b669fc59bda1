"""Whether two fingerprints are of a parent and a child.

Those two share an allele at every site. Siblings are as related, but at some sites they are
homozygous for opposite alleles. If p is an allele's share of a sample's reads, and H the chance
that two of them differ, then p - H is on average 1 at a homozygous site and 0 at any other, at any
depth. So opposite homozygotes are counted without calling a genotype.
"""

import math

import numpy as np

from seal_py.tools.qc.fingerprint import Fingerprint
from seal_py.tools.qc.relations import SAME, SURELY_SAME_FROM, compare_fingerprints

# Opposite homozygotes for each heterozygous site. Strangers have 0.2, a grandparent 0.1 and a
# sibling 0.05. A parent gets up to the first from deletions and mapping bias, and passes only if
# that and the noise stay under the second.
PARENT_UP_TO, MOST_DOUBT = 0.015, 0.06
# Standard errors above that, within which a pair passes, and past which it fails.
PASS_WITHIN, FAIL_PAST = 3, 4
# With fewer heterozygous sites, strangers may have no opposite homozygote by chance. And a few
# opposite homozygotes may be errors.
LEAST_HETS, LEAST_OPPOSITE = 50, 4


def are_parent_and_child(a: Fingerprint, b: Fingerprint) -> bool | None:
    """Whether either is the other's parent, or None if the reads can't tell."""
    (pair,) = compare_fingerprints([a, b]).pairs()
    if pair.relation == SAME:
        return False if (pair.relatedness or 0) >= SURELY_SAME_FROM else None
    _, rows_a, rows_b = np.intersect1d(a.sites, b.sites, return_indices=True)
    reads = np.array([a.alleles[rows_a], b.alleles[rows_b]], float)
    depths = np.maximum(reads.sum(2), 2)
    differing = 2 * reads.prod(2) / (depths * (depths - 1))
    homozygous = reads / depths[..., None] - differing[..., None]
    opposite = float((homozygous[0] * homozygous[1, :, ::-1]).sum())
    hets = float(differing.sum())  # H is 0.5 at each, and there are two samples.
    # Only a heterozygous site's reads vary.
    error = math.sqrt((differing * (0.5 + 1 / (depths - 1)) / depths).sum())
    if opposite > max(PARENT_UP_TO * hets + FAIL_PAST * error, LEAST_OPPOSITE):
        return False
    allowed = math.hypot(PARENT_UP_TO * hets, PASS_WITHIN * error)
    return True if opposite <= allowed <= MOST_DOUBT * hets and hets >= LEAST_HETS else None
