"""Whether each sample is who it is stated to be. What can't be checked is a finding too."""

from collections.abc import Iterator, Sequence

from seal_py.genome.sex import Copies
from seal_py.report.comparison import Comparison, Parentage, why_not_compared
from seal_py.report.findings import MIXED, UNCHECKED, WRONG_PERSON, Finding, some
from seal_py.report.somatic import TumourFigures
from seal_py.report.verdicts import Judged
from seal_py.tools.qc.relations import DIFFERENT

PARENTS_SEX = {"father": "male", "mother": "female"}


def identity_findings(
    samples: Sequence[Judged], comparison: Comparison, tumours: Sequence[TumourFigures] = ()
) -> Iterator[tuple[Judged, Finding]]:
    yield from comparison.findings()
    by_stem = {each.figures.stem: each for each in samples}
    for pair in tumours:
        tumour, normal = by_stem[pair.tumour], by_stem.get(pair.normal or "")
        if normal in comparison.differing_from(tumour):
            text = "Its normal is another person's, so its somatic calls are mostly inherited."
            yield tumour, Finding("pair_differs", "individual", WRONG_PERSON, text)
    for parentage in comparison.parentages:
        yield from _pedigree(parentage)
    for sample in samples:
        for finding in (*_sex(sample, comparison), *_lanes(sample), *_absent_parents(sample)):
            yield sample, finding


def _sex(sample: Judged, comparison: Comparison) -> Iterator[Finding]:
    """Findings on the stated sex. A tumour with other copies need only match its normal."""
    stated = sample.figures.sex
    if sample.sex != stated and any(e.sex == stated for e in comparison.confirmed_with(sample)):
        return
    conflict = sample.figures.figure("ploidy", "conflict")
    if stated not in (None, sample.sex):
        yield _unconfirmed_sex(sample)
        if conflict:
            text = "So X and Y may have been called with the wrong ploidy."
            yield Finding("ploidy_conflict", "sex", UNCHECKED, text)
    elif conflict:
        text = f"Its sex and its ploidy conflict. {sample.figures.figure('ploidy', 'note')}"
        yield Finding("ploidy_conflict", "sex", MIXED, text)


def _unconfirmed_sex(sample: Judged) -> Finding:
    stated = f"Stated to be {sample.figures.sex}"
    if sample.sex in PARENTS_SEX.values():
        return Finding("sex_differs", "sex", WRONG_PERSON, f"{stated}, but is {sample.sex}.")
    if copies := str(Copies(sample.values["x_copies"], sample.values["y_copies"])):
        why = f"it has {copies}"
    else:
        why = "too few reads are on X and Y" if sample.figures.aligned else "it is not aligned"
    text = f"{stated}, which could not be confirmed: {why}."
    return Finding("sex_unchecked", "sex", UNCHECKED, text)


def _lanes(sample: Judged) -> Iterator[Finding]:
    lanes = sample.figures.figure("qc", "identity", "lanes") or []
    if pairs := [f"{p['a']} and {p['b']}" for p in lanes if p["relation"] in DIFFERENT]:
        text, named = "Its lanes are of different people.", f"These differ: {some(pairs, '; ')}."
        yield Finding("lanes_differ", "lanes", WRONG_PERSON, text, named)


def _absent_parents(sample: Judged) -> Iterator[Finding]:
    for role in sample.figures.absent_parents:
        text = f"Its stated {role} could not be confirmed: the run has no such sample."
        advice = "Correct the name, or leave out a parent who was not sequenced."
        yield Finding("parent_unchecked", role, UNCHECKED, text, advice)


def _pedigree(parentage: Parentage) -> Iterator[tuple[Judged, Finding]]:
    child, role, parent, holds = parentage
    if parent.sex in PARENTS_SEX.values() and parent.sex != PARENTS_SEX[role]:
        code, weight, problem = "parent_sex", WRONG_PERSON, f"is {parent.sex}."
    elif holds is None:
        code, weight = "parent_unchecked", UNCHECKED
        problem = f"could not be confirmed: {why_not_compared(child, parent)}"
    elif not holds:
        code, weight, problem = "parent_differs", WRONG_PERSON, "is not a parent."
    else:
        return
    for sample, other, text in (
        (child, parent, f"Its stated {role} {problem}"),
        (parent, child, f"Stated to be another sample's {role}, but {problem}"),
    ):
        yield sample, Finding(code, role, weight, text, f"See {other.label}.")
