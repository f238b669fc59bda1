"""Who is whose parent, and which samples are genotyped together."""

from collections import defaultdict
from dataclasses import replace

from seal_py.core.errors import InputError
from seal_py.formats.pedigree import Pedigree, Person, check_pedigree, read_pedigree
from seal_py.workflow.plan import Plan, Sample

# A sample's settings that its cohort's job takes, and that must be the same for all in it.
COHORT_SETTINGS = ("reference", "dbsnp", "no_filter")
_ROLES = ("father", "mother")


def with_parents(
    samples: dict[str, Sample], pedigree: str | None, notes: list[str]
) -> dict[str, Sample]:
    """The samples, with stems for the parents that their settings or a PED file name."""
    named = defaultdict(list)
    for stem, sample in samples.items():
        for name in {sample.name, sample.identity.name, sample.name_in_vcf}:
            named[name].append(stem)
    if pedigree:
        samples = samples | _as_listed(samples, named, pedigree)
    found = {}
    for stem, child in samples.items():
        parents: dict[str, str | None] = dict.fromkeys(_ROLES)
        for role, name in ((role, name) for role in _ROLES if (name := getattr(child, role))):
            # Another customer's sample may have the name of a parent who was not sequenced.
            own = [each for each in named.get(name, ()) if samples[each].project == child.project]
            allied = (each for each in named.get(name, ()) if samples[each].cohort == child.cohort)
            stems = own or list(allied if child.cohort else ())
            parents[role] = _only(stems, name, f"The {role} of {child.identity.name}")
            if not parents[role]:
                notes.append(
                    f"The {role} of {child.identity.name}, {name}, is no sample of its project or "
                    "its cohort, so that is not checked."
                )
        absent = [role for role in _ROLES if getattr(child, role) and not parents[role]]
        found[stem] = replace(
            child, father=parents["father"], mother=parents["mother"], absent_parents=absent
        )
    check_pedigree(pedigree_of(found), pedigree or "The samples' pedigree")
    return found


def pedigree_of(samples: dict[str, Sample]) -> Pedigree:
    """The samples' pedigree, by their names in VCFs, without parents who are not among them."""
    names = {stem: sample.name_in_vcf for stem, sample in samples.items()}
    return {
        names[stem]: Person(
            names[stem],
            (each.family or "").lstrip("#") or "0",  # Or its line would be a comment.
            names.get(each.father or ""),
            names.get(each.mother or ""),
            "male" if each.sex == "male" else "female" if each.sex else None,
        )
        for stem, each in samples.items()
    }


def check_cohorts(plan: Plan) -> None:
    for stems in plan.cohorts.values():
        first, *others = (plan.samples[stem] for stem in stems)
        called = first.cohort or first.project
        for other in others:
            if (other.cohort or other.project) != called:
                raise InputError(
                    f"The cohorts {called!r} and {other.cohort or other.project!r} would share a "
                    "file name. Spell them alike if they are one cohort, or else rename one."
                )
            for key in COHORT_SETTINGS:
                one, two = (each.settings.get(key) for each in (first, other))
                if plan.versions.get(one or "", one) != plan.versions.get(two or "", two):
                    raise InputError(
                        f"{first.identity.name} and {other.identity.name} would be genotyped "
                        f"together, but differ in their {key}. Make it the same, or give one of "
                        "them another cohort."
                    )


def _as_listed(
    samples: dict[str, Sample], named: dict[str, list[str]], url: str
) -> dict[str, Sample]:
    """The samples that the PED file lists, with what it says of them."""
    found = {}
    for name, person in read_pedigree(url).items():
        if stem := _only(named.get(name, []), name, url):
            sample, facts = samples[stem], {key: getattr(person, key) for key in (*_ROLES, "sex")}
            for key, listed in facts.items():
                if listed and (own := getattr(sample, key)) not in (None, listed):
                    raise InputError(
                        f"{url} gives {name} the {key} {listed}, but its table or config says "
                        f"{own}. Correct one of them."
                    )
            stated = {key: listed or getattr(sample, key) for key, listed in facts.items()}
            found[stem] = replace(sample, family=sample.family or person.family, **stated)
    if not found:
        raise InputError(f"{url} lists no sample of the run. Use the samples' names in it.")
    return found


def _only(stems: list[str], name: str, where: str) -> str | None:
    if len(stems) > 1:
        raise InputError(f"{where}: {name} may be {' or '.join(stems)}. Write its name so.")
    return stems[0] if stems else None
