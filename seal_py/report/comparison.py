"""Every two samples' fingerprints, beside who they are stated to be."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from seal_py.report.findings import UNCHECKED, WRONG_PERSON, Finding, some
from seal_py.report.verdicts import Judged
from seal_py.tools.qc.fingerprint import Fingerprint
from seal_py.tools.qc.parentage import are_parent_and_child
from seal_py.tools.qc.relations import (
    DIFFERENT,
    RELATED,
    SAME,
    SURELY_SAME_FROM,
    UNKNOWN,
    Pair,
    compare_fingerprints,
)

Pairs = NDArray[np.bool_]
"""A row and a column for each sample with a fingerprint."""

# By code: what a wrong pair's samples are told, and what only the centre is.
_MISMATCHES = {
    "individual_differs": ("Differs from another sample of the same individual.", "See {}."),
    "matches_other_individual": ("Matches a sample of another individual.", "See {}."),
    "matches_unstated": (
        "Matches another sample, though they are not stated to be one individual's.",
        "See {}. If they are, give them the same individual.",
    ),
    "matches_other_project": (
        "",
        "Matches a sample of another project: {}. Its own project's report does not say so. "
        "If that is expected, give them the same individual.",
    ),
}


class SamplePair(NamedTuple):
    a: Judged
    b: Judged
    relation: str = UNKNOWN
    relatedness: float | None = None
    sites: int = 0
    is_wrong: bool = False

    @property
    def expected(self) -> str:
        a, b = self.a.figures, self.b.figures
        if a.stem in (b.father, b.mother) or b.stem in (a.father, a.mother):
            return "parent and child"
        if not (a.individual and b.individual and a.project == b.project):
            return ""
        return SAME if a.individual == b.individual else "different"


class Parentage(NamedTuple):
    child: Judged
    role: str
    parent: Judged
    holds: bool | None
    """Whether they are parent and child, or None if the reads can't tell."""


class Comparison:
    """An individual belongs to its project. Samples without a project count as one project's."""

    def __init__(self, samples: Sequence[Judged]) -> None:
        self._all = samples
        self.samples = [each for each in samples if each.figures.aligned]
        prints = {each: own for each in self.samples if (own := _fingerprint(each))}
        self._known = list(prints)
        self._rows = {each: row for row, each in enumerate(prints)}
        projects = _numbered(each.figures.project for each in prints)
        names = _numbered(each.figures.individual or each for each in prints)
        stated = np.array([bool(each.figures.individual) for each in prints], bool)
        one_project, one_name = projects == projects[:, None], names == names[:, None]
        one_person, both_stated = one_project & one_name, stated & stated[:, None]
        self._relations = found = compare_fingerprints(list(prints.values()), projects, one_person)

        same = found.are(SAME)
        self._confirmed = same & one_person
        surely_same = same & (found.relatedness >= SURELY_SAME_FROM) & ~one_name
        self._mismatches: dict[str, Pairs] = {
            "individual_differs": found.are(*DIFFERENT) & one_person,
            "matches_other_individual": same & one_project & both_stated & ~one_name,
            "matches_unstated": surely_same & one_project & ~both_stated,
            "matches_other_project": surely_same & ~one_project,
        }
        self._wrong = np.logical_or.reduce(list(self._mismatches.values()))
        self._notable = found.are(SAME, RELATED) | one_person
        self.parentages = list(_parentages(samples, prints))
        for child, _, parent, holds in self.parentages:
            if child in prints and parent in prints:
                rows = [self._rows[child], self._rows[parent]]
                self._notable[rows, rows[::-1]] = True
                self._wrong[rows, rows[::-1]] |= holds is False

    def every_pair(self) -> Iterator[SamplePair]:
        yield from map(self._named, self._relations.pairs())
        for number, a in enumerate(self.samples):
            rest = self.samples[number + 1 :]
            yield from (SamplePair(a, b) for b in rest if not (a in self._rows and b in self._rows))

    def notable_pairs(self, among: Sequence[Judged]) -> Iterator[SamplePair]:
        """The pairs that match or are related, and those that are stated to."""
        chosen = set(among)
        wanted = np.array([each in chosen for each in self._known], bool)
        return map(self._named, self._relations.pairs(self._notable & wanted & wanted[:, None]))

    def confirmed_with(self, sample: Judged) -> list[Judged]:
        """The other samples of its individual that it matches."""
        return self._partners(sample, self._confirmed)

    def differing_from(self, sample: Judged) -> list[Judged]:
        """The other samples of its individual that are another person's."""
        return self._partners(sample, self._mismatches["individual_differs"])

    def findings(self) -> Iterator[tuple[Judged, Finding]]:
        for code, (text, more) in _MISMATCHES.items():
            for sample in self._known:
                if others := self._partners(sample, self._mismatches[code]):
                    named = more.format(some([each.label for each in others]))
                    yield sample, Finding(code, "individual", WRONG_PERSON, text, named)
        individuals = defaultdict(list)
        for sample in self._all:
            if sample.figures.individual:
                individuals[sample.figures.project, sample.figures.individual].append(sample)
        for samples in individuals.values():
            yield from self._unconfirmed(samples)

    def _unconfirmed(self, samples: Sequence[Judged]) -> Iterator[tuple[Judged, Finding]]:
        """Findings on one individual's samples that can't be compared. One such sample is no
        reason to doubt two that match."""
        matched = {each for each in samples if self.confirmed_with(each)}
        for sample in samples:
            if self.differing_from(sample):
                continue
            linked, latest = {sample}, {sample}
            while latest := {b for a in latest for b in self.confirmed_with(a)} - linked:
                linked |= latest
            rest = [each for each in samples if each not in linked]
            if others := [each for each in rest if each in matched or sample not in matched]:
                text = "Could not be compared with the other samples of its individual"
                text += f": {why_not_compared(sample, others[0])}"
                named = f"See {some([each.label for each in others])}."
                yield sample, Finding("individual_unchecked", "individual", UNCHECKED, text, named)

    def _partners(self, sample: Judged, pairs: Pairs) -> list[Judged]:
        rows = np.flatnonzero(pairs[self._rows[sample]]).tolist() if sample in self._rows else []
        return [self._known[row] for row in rows if self._known[row] is not sample]

    def _named(self, pair: Pair) -> SamplePair:
        a, b = pair.a, pair.b
        return SamplePair(self._known[a], self._known[b], *pair[2:], bool(self._wrong[a, b]))


def why_not_compared(a: Judged, b: Judged) -> str:
    both = a.figures, b.figures
    if not all(each.reads for each in both):
        return "one of them has no aligned reads."
    if not all(each.figure("qc", "identity", "sites") for each in both):
        return "that needs fingerprint sites, or known sites with frequencies."
    return "too few common SNPs have reads in both."


def _parentages(
    samples: Sequence[Judged], prints: dict[Judged, Fingerprint]
) -> Iterator[Parentage]:
    by_stem = {each.figures.stem: each for each in samples}
    for child in samples:
        for role, stem in ("father", child.figures.father), ("mother", child.figures.mother):
            if stem and (parent := by_stem.get(stem)):
                known = parent in prints and child in prints
                holds = are_parent_and_child(prints[parent], prints[child]) if known else None
                yield Parentage(child, role, parent, holds)


def _numbered(keys: Iterable[Hashable]) -> NDArray[np.int64]:
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.int64)


def _fingerprint(sample: Judged) -> Fingerprint | None:
    """The sample's fingerprint. A file that its record doesn't account for is an earlier run's."""
    path = sample.figures.fingerprint
    if path and sample.figures.figure("qc", "identity", "sites") and path.exists():
        return Fingerprint.read(path)
    return None
