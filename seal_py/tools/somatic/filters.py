"""FilterMutectCalls' filters. Each gives the chance that an allele is no somatic variant.

They work on native/somatic.h's `allele_row`s. Some judge a site as a whole, by its likeliest
allele. They learn twice from the candidates, and then choose the threshold with the best F1.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from seal_py.tools.somatic._special import exp, log_binomial_tail
from seal_py.tools.somatic.chances import (
    IMPOSSIBLE,
    LN_10,
    Reals,
    Rows,
    Values,
    chance_against,
    finite_log,
    log_binomial,
    log_sum,
    normalized,
)
from seal_py.tools.somatic.clusters import Clusters, Evidence
from seal_py.tools.somatic.contamination import Contamination
from seal_py.tools.somatic.orientation import Orientation
from seal_py.tools.somatic.strands import StrandArtifacts

Cause = Literal["sequencing", "artifact", "inherited"]
Chances = dict[str, Reals]
"""For each filter, an item for each allele."""

# Bases within which an artefact casts doubt on the others of its haplotype.
HAPLOTYPE_REACH = 100
EPSILON = 1e-10
# Among few candidates, the best F1 may be to pass one that is almost surely false.
HIGHEST_THRESHOLD = 0.9


class Alleles:
    def __init__(self, rows: Rows) -> None:
        self.rows = rows
        self.firsts = np.flatnonzero(rows["number"] == 0)
        self.sites = np.cumsum(rows["number"] == 0) - 1

    def __getitem__(self, name: str) -> Values:
        return self.rows[name].astype(np.float64)

    def over_site(self, function: np.ufunc, values: Values) -> Values:
        """For each allele, the values of its site reduced to one."""
        return function.reduceat(values, self.firsts)[self.sites]

    @cached_property
    def likeliest(self) -> NDArray[np.int64]:
        """For each allele, the number of its site's likeliest."""
        return np.asarray(np.lexsort([-self["odds"], self.sites])[self.firsts][self.sites])

    @cached_property
    def evidence(self) -> Evidence:
        return Evidence(self["odds"], self["depth"], self["reads"], self.rows["indel_length"])


@dataclass(frozen=True)
class Model:
    """All that is known of the tumour as a whole."""

    clusters: Clusters
    contamination: Contamination = field(default_factory=Contamination)
    orientation: Orientation | None = None
    strands: StrandArtifacts = field(default_factory=StrandArtifacts)


def _contamination(a: Alleles, model: Model) -> Reals:
    """The reads may be from one person, with one or two copies, or from many."""
    share = min(model.contamination.share or 0, 1 - EPSILON)
    f, depth, reads = a["frequency"], a["depth"], a["reads"]
    one, two, many = (log_binomial(depth, reads, each) for each in (share / 2, share, share * f))
    person = log_sum(np.array([finite_log(2 * f * (1 - f)) + one, finite_log(f * f) + two]))
    odds = model.clusters.log_likelihood(depth, reads) - np.maximum(person, many)
    return chance_against(odds, model.clusters.log_prior(a.rows["indel_length"]))


def _germline(a: Alleles, model: Model) -> Reals:
    f, depth, reads = a["frequency"], a["depth"], a["reads"]
    balance = model.contamination.balance_at(a.rows["locus"])
    either = np.array([log_binomial(depth, reads, each) for each in (balance, 1 - balance)])
    one_copy = log_sum(either) - model.clusters.log_likelihood(depth, reads)
    one_copy += finite_log(f * (1 - f))
    two_copies = np.where(a["share"] < 0.9, IMPOSSIBLE, finite_log(f * f))
    prior = model.clusters.log_prior(a.rows["indel_length"])
    inherited = log_sum(np.array([one_copy, two_copies])) - a["normal_odds"]
    inherited += finite_log(1 - exp(prior))
    chances = normalized(np.array([inherited, 2 * finite_log(1 - f) + prior]))[0]
    return np.select([f < EPSILON, f > 1 - EPSILON, depth == 0], [0, 1, 0], chances)[a.likeliest]


def _normal_artifact(a: Alleles, model: Model) -> Reals:
    depth, reads = a["normal_depth"], a["normal_reads"]
    is_rare = reads / np.maximum(depth, 1) < 0.1 * a["reads"] / np.maximum(a["depth"], 1)
    error = exp(a["reference_base_quality"] * (-LN_10 / 10))
    beats_errors = log_binomial_tail(depth, reads, error) < -3 * LN_10
    chances = chance_against(-a["artifact_odds"], model.clusters.log_prior_against_artifact)
    return np.select([is_rare, beats_errors], [0, 1], chances)[a.likeliest]


def _slippage(a: Alleles, model: Model) -> Reals:
    """One unit more or less of a repeat of 8 bases, which PCR gives in up to a tenth of reads."""
    first = a.rows[a.firsts]
    slips = (first["repeat_bases"] >= 8) & (abs(first["slips"]) == 1)
    judged, chances = first[slips], np.zeros(len(first))
    depth, reads, others = judged["depth"], judged["reads"], judged["reference_reads"]
    odds = model.clusters.log_likelihood(depth, depth - others)
    odds -= log_binomial_tail(reads + others + 1, reads + 1, 0.1)
    chances[slips] = chance_against(odds, model.clusters.log_prior(judged["indel_length"]))
    return np.asarray(chances[a.sites])


def _orientation(a: Alleles, model: Model) -> Values:
    return model.orientation.chances(a.rows)[a.likeliest] if model.orientation else 0 * a.sites


def _map_qual(a: Alleles, model: Model) -> Values:
    """A long insertion lowers its own reads' MAPQ."""
    is_long = (a["indel_length"] >= 5) & ~a.over_site(np.logical_or, a["indel_length"] == 0)
    return np.less(np.where(is_long, a["reference_mapq"], a["mapq"]), 30)


def _clustered_events(a: Alleles, model: Model) -> Values:
    return (a.over_site(np.maximum, a["haplotype_events"]) > 2) | (a["region_events"] > 3)


class Filter(NamedTuple):
    description: str
    chances: Callable[[Alleles, Model], Values]
    cause: Cause = "artifact"
    is_of_site: bool = False


FILTERS = {
    "weak_evidence": Filter(
        "Errors in sequencing explain the allele",
        lambda a, model: model.clusters.chance_of_error(a.evidence),
        "sequencing",
    ),
    "base_qual": Filter(
        "The allele's median base quality is under 20", lambda a, _: a["base_quality"] < 20
    ),
    "map_qual": Filter("The allele's median mapping quality is under 30", _map_qual),
    "strand_bias": Filter(
        "The allele is on one strand's reads",
        lambda a, model: model.strands.chances(a.rows).sum(axis=0),
    ),
    "contamination": Filter("Another person's reads explain it", _contamination, "inherited"),
    "position": Filter("The allele is at its reads' very ends", lambda a, _: a["from_end"] < 1),
    "normal_artifact": Filter("The normal has it too", _normal_artifact, is_of_site=True),
    "panel_of_normals": Filter(
        "The panel of normals has the site", lambda a, _: a["in_panel"], is_of_site=True
    ),
    "orientation": Filter("Damage to one strand explains it", _orientation, is_of_site=True),
    "clustered_events": Filter(
        "Over 2 variants on its haplotype, or 3 in its region", _clustered_events, is_of_site=True
    ),
    "multiallelic": Filter(
        "Several alleles have strong evidence",
        lambda a, _: a.over_site(np.add, (a["odds"] > 5).astype(np.int64)) > 1,
        is_of_site=True,
    ),
    "fragment": Filter(
        "Its fragments' median length is 10,000 from the reference's",
        lambda a, _: abs(a["fragment_gap"]) > 10_000,
        is_of_site=True,
    ),
    "slippage": Filter("A slip of PCR in a repeat explains it", _slippage, is_of_site=True),
    "haplotype": Filter(
        "An artefact is near it on its haplotype", lambda a, _: 0 * a.sites, is_of_site=True
    ),
    "germline": Filter("It may be inherited", _germline, "inherited", is_of_site=True),
}
_NOT_FOR_MITOCHONDRIA = (
    "clustered_events multiallelic fragment slippage haplotype germline orientation contamination"
)
# An amplicon's reads share a strand and an end, which then say nothing.
_NOT_FOR_AMPLICONS = "strand_bias position orientation"


def filters_for(has_normal: bool, is_mitochondrion: bool, is_amplicon: bool) -> tuple[str, ...]:
    left_out = [] if has_normal else ["normal_artifact"]
    left_out += _NOT_FOR_MITOCHONDRIA.split() if is_mitochondrion else []
    left_out += _NOT_FOR_AMPLICONS.split() if is_amplicon else []
    return tuple(name for name in FILTERS if name not in left_out)


@dataclass(frozen=True)
class Judge:
    names: tuple[str, ...]
    model: Model
    earlier: Model | None = None
    """The model before the last learning, by which an allele's neighbours are judged."""
    threshold: float = 0.1

    @classmethod
    def learn(cls, names: tuple[str, ...], model: Model, rows: Rows, bases: float) -> Self:
        """`rows` are the candidates in so many callable `bases`."""
        judge, alleles = cls(names, model), Alleles(rows)
        if not len(rows):
            return judge
        for is_first in (True, False):
            chances = judge.chances(alleles)
            artifact, inherited = _worst(chances, ["artifact"]), _worst(chances, ["inherited"])
            clusters = model.clusters.learnt(alleles.evidence, artifact, inherited, bases, is_first)
            learnt = replace(model, clusters=clusters, strands=model.strands.learnt(rows))
            judge, model = cls(names, learnt, model), learnt
        return replace(judge, threshold=_best_threshold(combined(judge.chances(alleles))))

    def chances(self, alleles: Alleles) -> Chances:
        chances = self._each(alleles, self.model)
        if self.earlier and "haplotype" in chances and alleles.rows["haplotype"].any():
            is_phased = alleles.rows["haplotype"] > 0
            phased = alleles.rows[is_phased]
            doubts = _doubts(self._each(Alleles(phased), self.earlier))
            chances["haplotype"][is_phased] = _worst_nearby(phased, doubts)
        return chances

    def _each(self, alleles: Alleles, model: Model) -> Chances:
        found = (FILTERS[name].chances(alleles, model).astype(np.float64) for name in self.names)
        return dict(zip(self.names, (np.clip(each, 0, 1) for each in found), strict=True))


def _worst(chances: Mapping[str, Reals], causes: Iterable[Cause]) -> Reals:
    found = [each for name, each in chances.items() if FILTERS[name].cause in causes]
    return np.asarray(np.max([0 * chances["weak_evidence"], *found], axis=0))


def combined(chances: Chances) -> Reals:
    """The causes are taken to be independent, and the filters for one cause not."""
    causes: list[Cause] = ["sequencing", "artifact", "inherited"]
    return np.asarray(1 - np.prod([1 - _worst(chances, [cause]) for cause in causes], axis=0))


def _doubts(chances: Chances) -> Reals:
    """An inherited variant is in the normal too, but casts no doubt on its neighbours."""
    if "normal_artifact" in chances:
        chances["normal_artifact"][chances["germline"] > 0.25] = 0
    return _worst(chances, ["sequencing", "artifact"])


def _worst_nearby(rows: Rows, doubts: Reals) -> Reals:
    order = np.lexsort([rows["locus"], rows["haplotype"]])
    haplotypes, loci, own = rows["haplotype"][order], rows["locus"][order], doubts[order]
    worst = own.copy()
    for apart in range(1, len(rows)):
        near = haplotypes[apart:] == haplotypes[:-apart]
        near &= loci[apart:] - loci[:-apart] <= HAPLOTYPE_REACH
        if not near.any():
            break
        worst[apart:] = np.maximum(worst[apart:], own[:-apart] * near)
        worst[:-apart] = np.maximum(worst[:-apart], own[apart:] * near)
    return worst[np.argsort(order)]


def _best_threshold(errors: Reals) -> float:
    errors = np.sort(errors)
    true, false = np.cumsum(1 - errors), np.cumsum(errors)
    scores = 2 * true / (true + true[-1] + false)
    best = len(errors) - 1 - int(scores[::-1].argmax())
    return min(
        max(1.0 if best == len(errors) - 1 else float(errors[best]), EPSILON), HIGHEST_THRESHOLD
    )
