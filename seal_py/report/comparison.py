"""Every two samples' fingerprints, beside who they are stated to be."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from seal_py.report.verdicts import WRONG_PERSON, Finding, Judged, some
from seal_py.tools.qc.fingerprint import Fingerprint
from seal_py.tools.qc.relations import DIFFERENT, RELATED, SAME, UNKNOWN, Pair, compare_fingerprints


class SamplePair(NamedTuple):
    a: Judged
    b: Judged
    relation: str = UNKNOWN
    relatedness: float | None = None
    sites: int = 0

    @property
    def expected(self) -> str:
        ours, theirs = self.a.figures.individual, self.b.figures.individual
        return "" if not (ours and theirs) else SAME if ours == theirs else "different"

    @property
    def is_wrong(self) -> bool:
        if self.expected == SAME:
            return self.relation in DIFFERENT
        return bool(self.expected) and self.relation == SAME


class Comparison:
    def __init__(self, samples: Sequence[Judged]) -> None:
        self.samples = [each for each in samples if each.figures.aligned]
        prints = {each: found for each in self.samples if (found := _fingerprint(each))}
        self._known = list(prints)
        self._relations = compare_fingerprints(list(prints.values()))
        people = [each.figures.individual or "" for each in self._known]
        numbers = np.unique(np.array(people, str), return_inverse=True)[1]
        stated = np.array(list(map(bool, people)), bool)
        self._both_stated = stated & stated[:, None]
        self._one_person = self._both_stated & (numbers == numbers[:, None])
        self._notable = self._relations.are(SAME, RELATED) | self._one_person

    def every_pair(self) -> Iterator[SamplePair]:
        yield from map(self._named, self._relations.pairs())
        known = set(self._known)
        for number, a in enumerate(self.samples):
            rest = self.samples[number + 1 :]
            yield from (SamplePair(a, b) for b in rest if a not in known or b not in known)

    def notable_pairs(self, among: Sequence[Judged]) -> Iterator[SamplePair]:
        """Those that match, that are related, or that are stated to be one individual's."""
        chosen = set(among)
        wanted = np.array([each in chosen for each in self._known], bool)
        return map(self._named, self._relations.pairs(self._notable & wanted & wanted[:, None]))

    def findings(self) -> Iterator[tuple[Judged, Finding]]:
        relations = self._relations
        cases = {
            "Differs from another sample of the same individual.": (
                relations.are(*DIFFERENT) & self._one_person
            ),
            "Matches a sample of another individual.": (
                relations.are(SAME) & self._both_stated & ~self._one_person
            ),
        }
        for text, wrong in cases.items():
            np.fill_diagonal(wrong, False)
            for row in np.flatnonzero(wrong.any(1)):
                others = some([self._known[each].label for each in np.flatnonzero(wrong[row])])
                yield self._known[row], Finding("individual", WRONG_PERSON, text, f"See {others}.")

    def _named(self, pair: Pair) -> SamplePair:
        return SamplePair(self._known[pair.a], self._known[pair.b], *pair[2:])


def _fingerprint(sample: Judged) -> Fingerprint | None:
    """A file that the sample's record does not account for is an earlier run's."""
    path = sample.figures.fingerprint
    if path and sample.figures.figure("qc", "identity", "sites") and path.exists():
        return Fingerprint.read(path)
    return None
