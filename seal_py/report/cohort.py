"""The figures of samples that were genotyped together, from the record of `seal genotype`."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

ROLES = "child", "father", "mother"


@dataclass(frozen=True)
class CohortFigures:
    name: str
    samples: dict[str, dict[str, int]]
    """Each one's counts over the passing sites, by its stem."""
    trios: list[dict[str, Any]]
    """Each has a stem for each of ROLES, and its counts."""
    sites: int
    passing: int
    spectrum: dict[int, int]
    """How many alleles there are of each count."""

    @classmethod
    def of(cls, name: str, recorded: Mapping[str, Any], stems: Mapping[str, str]) -> Self:
        """`stems` are by the samples' names in the VCF."""
        return cls(
            name,
            {stems[sample]: counts for sample, counts in recorded["samples"].items()},
            [trio | {role: stems[trio[role]] for role in ROLES} for trio in recorded["trios"]],
            recorded["sites"],
            recorded["passing"],
            {int(count): alleles for count, alleles in recorded["spectrum"].items()},
        )

    def figures_by_stem(self) -> dict[str, dict[str, Any]]:
        """Each sample's counts, with its trio's if it is a child."""
        trios = {trio["child"]: trio for trio in self.trios}
        return {stem: own | {"trio": trios.get(stem)} for stem, own in self.samples.items()}

    def within(self, stems: Collection[str]) -> Self:
        """The figures of `stems`, without all that tells of any other sample's genotypes."""
        if all(stem in stems for stem in self.samples):
            return self
        samples = {
            stem: {key: count for key, count in counts.items() if key != "singletons"}
            for stem, counts in self.samples.items()
            if stem in stems
        }
        trios = [trio for trio in self.trios if all(trio[role] in stems for role in ROLES)]
        return replace(self, name="", samples=samples, trios=trios, sites=0, passing=0, spectrum={})
