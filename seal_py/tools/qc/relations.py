"""Whether two fingerprints are of one person, of relatives, or of strangers.

Draw two reads at a site. Let H be the chance that they differ if both are from one sample, and D
if there is one from each. Summed over sites, D is H for one person, 1.5 H for parent and child,
and 2 H for strangers. So relatedness is 1 - (D - H) / H: KING's robust estimator (Manichaikul et
al. 2010) on reads in place of genotypes. It needs no frequencies, and holds at any depth. As in
KING, the divisor is the smaller H, which keeps a contaminated sample from resembling everyone.

A tumour that has lost heterozygosity has a smaller H than its normal, and D stays the normal's H.
So two that are stated to be one person's also match if D is close to the larger H.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from seal_py.core.batch import Offsets
from seal_py.tools.qc.fingerprint import Fingerprint

RELATIONS = UNKNOWN, SAME, RELATED, UNRELATED = "unknown", "same", "related", "unrelated"
DIFFERENT = RELATED, UNRELATED
# KING's limits of relatedness: between one person and the first degree, and between the second and
# the third. On little evidence the latter rises, but stays well below a parent's.
SAME_FROM, RELATED_FROM, SURELY_RELATED_FROM = 0.707, 0.177, 0.3
# On little evidence a sibling can reach SAME_FROM by chance, but not this.
SURELY_SAME_FROM = 0.85
# The standard error of relatedness is about this over the root of H's sum, which is half the
# heterozygous sites. Both are for the worst case: two reads at each site.
STRANGERS_ERROR, ONE_PERSON_ERROR = 1.15, 0.65
LEAST_H = 10
# The chance that any two strangers of a run are called the same, and the standard errors by which
# a pair must fall short of one person.
FALSE_MATCH, DIFFERENT_BY = 0.001, 4
# D over the larger H, for a tumour and its normal; and the least part of H that a tumour keeps.
# With less, it could be an inbred strain beside its hybrid.
TUMOUR_UP_TO, LEAST_KEPT = 1.15, 0.1
# Chances are in 64ths, so that sums over this many sites are exact, and alike on every CPU.
STEPS, BLOCK_SITES = 64, 1024


class Pair(NamedTuple):
    a: int
    b: int
    relation: str
    relatedness: float | None
    sites: int
    """The sites at which both have two reads or more."""


@dataclass(frozen=True)
class Relations:
    """Each array has a row and a column for each fingerprint."""

    relation: NDArray[np.uint8]
    """Each pair's relation, by its number in RELATIONS."""
    relatedness: NDArray[np.floating]
    sites: NDArray[np.floating]

    def pairs(self, among: NDArray[np.bool_] | None = None) -> Iterator[Pair]:
        """Every two, or those that are `among`, each once."""
        for a in range(len(self.relation)):
            others = np.arange(a + 1, len(self.relation))
            others = others if among is None else others[among[a, a + 1 :]]
            rows = zip(
                others.tolist(),
                self.relation[a, others].tolist(),
                (self.relatedness[a, others].astype(float).round(2) + 0.0).tolist(),
                self.sites[a, others].astype(int).tolist(),
                strict=True,
            )
            for b, code, relatedness, sites in rows:
                yield Pair(a, b, RELATIONS[code], relatedness if code else None, sites)

    def are(self, *relations: str) -> NDArray[np.bool_]:
        return np.isin(self.relation, [RELATIONS.index(each) for each in relations])


def compare_fingerprints(
    fingerprints: Sequence[Fingerprint],
    projects: Offsets | None = None,
    one_person: NDArray[np.bool_] | None = None,
) -> Relations:
    """The relation of every two fingerprints.

    `projects` numbers each one's project, and `one_person` has the pairs stated to match.
    A pair within a project gets the same answer whatever other projects there are.
    """
    count = len(fingerprints)
    projects = np.zeros(count, np.int64) if projects is None else projects
    one_person = np.zeros((count, count), bool) if one_person is None else one_person
    sites, within, one_sided, both = np.zeros((4, count, count), np.float32)
    for seen, fractions, differing in _blocks(fingerprints):
        sites += seen @ seen.T
        within += differing @ seen.T
        one_sided += (fractions - differing / 2) @ seen.T
        both += fractions @ fractions.T
    excess = one_sided + one_sided.T - 2 * both
    h = np.minimum(within, within.T)
    # Two inbred strains have no H, but a large D shows that they differ all the same.
    evidence = np.sqrt(np.maximum(h, np.maximum(excess / 2, 1)))
    relatedness = np.clip(1 - excess / np.maximum(h, 1), -1, 1)
    in_project = _match_by(np.bincount(projects)[projects])
    match_by = np.where(projects == projects[:, None], in_project, _match_by(count))
    match_by[one_person] = _match_by(2)

    enough = evidence >= math.sqrt(LEAST_H)
    alike = relatedness >= SAME_FROM
    same = enough & alike & (relatedness * evidence >= match_by * STRANGERS_ERROR)
    differ = enough & ~alike & ((1 - relatedness) * evidence >= DIFFERENT_BY * ONE_PERSON_ERROR)
    larger = np.maximum(within, within.T)
    same |= (
        one_person
        & (excess + (h + larger) / 2 <= TUMOUR_UP_TO * larger)
        & (h >= LEAST_KEPT * larger)
        & (np.sqrt(larger) >= match_by * STRANGERS_ERROR)
    )
    related = relatedness >= np.clip(
        3 * STRANGERS_ERROR / evidence, RELATED_FROM, SURELY_RELATED_FROM
    )
    codes = [np.uint8(RELATIONS.index(each)) for each in (SAME, RELATED, UNRELATED)]
    return Relations(np.select([same, differ & related, differ], codes), relatedness, sites)


def _match_by(samples: Offsets | int) -> NDArray[np.float32]:
    """The standard errors from strangers that no two among so many reach by chance."""
    pairs = np.maximum(samples * (samples - 1) / 2, 1)
    return np.asarray(np.sqrt(2 * np.log(pairs / FALSE_MATCH)), np.float32)


def _blocks(fingerprints: Sequence[Fingerprint]) -> Iterator[NDArray[np.floating]]:
    """By sample and site: whether it has reads, the other allele's share of them, and H."""
    every = np.zeros(0, np.uint64)
    for start in range(0, len(fingerprints), 100):
        every = np.unique(
            np.concatenate([every, *(f.sites for f in fingerprints[start : start + 100])])
        )
    alleles = np.zeros((len(fingerprints), len(every), 2), np.uint8)
    for row, each in zip(alleles, fingerprints, strict=True):
        row[np.searchsorted(every, each.sites)] = each.alleles
    for start in range(0, len(every), BLOCK_SITES):
        ours, other = np.moveaxis(alleles[:, start : start + BLOCK_SITES].astype(np.float32), 2, 0)
        depths = np.maximum(ours + other, 2)
        chances = [ours + other >= 2, other / depths, 2 * ours * other / (depths * (depths - 1))]
        yield np.rint(np.array(chances, np.float32) * STEPS) / STEPS
