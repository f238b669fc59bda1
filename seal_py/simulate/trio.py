"""A mother, a father and their child, with SNPs and indels."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from seal_py.core.batch import Bytes, Offsets
from seal_py.simulate.genome import LETTERS, Genome

# Bases. Each stretch has one variant in its first half, so that none overlap.
SPACING = 180
INDEL_SHARE, LONGEST_INDEL, TRANSITION_SHARE = 0.1, 6, 2 / 3
# Of the alternative alleles. One person then has most of them, and two still differ at many.
FREQUENCIES = 0.65, 0.9
DE_NOVO_SNPS = 3
_FREQUENCY_LINE = '##INFO=<ID=AF,Number=A,Type=Float,Description="Allele frequency">\n'


class Haplotype(NamedTuple):
    genome: Genome
    places: Offsets
    """In its codes, of each of the reference's."""


@dataclass(frozen=True)
class Trio:
    reference: Genome
    places: Offsets
    alleles: list[tuple[Bytes, Bytes]]
    """Each variant's reference and alternative codes, as a VCF has them."""
    frequencies: NDArray[np.float64]
    """0 for a variant that is new in the child."""
    carried: NDArray[np.bool_]
    """By person, haplotype and variant."""

    @classmethod
    def random(cls, reference: Genome, seed: int = 0) -> Self:
        random = np.random.default_rng([seed, 4])
        bounds = zip(reference.offsets, reference.offsets[1:], strict=False)
        starts = np.concatenate([np.arange(a + SPACING, b - SPACING, SPACING) for a, b in bounds])
        places = starts + random.integers(0, SPACING // 2, len(starts))
        alleles = [_alleles(reference.codes[place:], random) for place in places]
        frequencies = random.uniform(*FREQUENCIES, len(places))
        snps = np.flatnonzero([len(old) == len(new) for old, new in alleles])
        frequencies[random.choice(snps, DE_NOVO_SNPS, replace=False)] = 0
        carried = random.random((3, 2, len(places))) < frequencies
        carried[2] = carried[0, 0] | (frequencies == 0), carried[1, 1]
        return cls(reference, places, alleles, frequencies, carried)

    def haplotypes(self, person: int) -> list[Haplotype]:
        """The mother is 0, the father 1 and the child 2."""
        return [self._haplotype(np.flatnonzero(each)) for each in self.carried[person]]

    def sites(self) -> list[tuple[str, int, str, str]]:
        """Each variant's CHROM, POS, REF and ALT."""
        contigs, positions = self.reference.locate(self.places)
        return [
            (self.reference.names[contig], int(position) + 1, _text(old), _text(new))
            for contig, position, (old, new) in zip(contigs, positions, self.alleles, strict=True)
        ]

    def write_known_sites(self, path: str | Path) -> None:
        """All but the child's new variants, with their frequencies."""
        with open(path, "w") as file:
            file.write(self.reference.vcf_header(_FREQUENCY_LINE))
            for (contig, position, old, new), share in zip(
                self.sites(), self.frequencies, strict=True
            ):
                if share:
                    file.write(f"{contig}\t{position}\t.\t{old}\t{new}\t.\tPASS\tAF={share:.2f}\n")

    def _haplotype(self, variants: NDArray[np.intp]) -> Haplotype:
        codes, pieces, end = self.reference.codes, [], 0
        growth = np.zeros(len(codes) + 1, np.int64)
        for variant in variants:
            (old, new), place = self.alleles[variant], self.places[variant]
            pieces += [codes[end:place], new]
            end = place + len(old)
            growth[end] = len(new) - len(old)
        places = np.arange(len(growth)) + growth.cumsum()
        whole = np.concatenate([*pieces, codes[end:]])
        return Haplotype(
            Genome(self.reference.names, places[self.reference.offsets], whole), places
        )


def _alleles(codes: Bytes, random: np.random.Generator) -> tuple[Bytes, Bytes]:
    """For the start of `codes`. An indel that could move left gives way to a SNP."""
    first, length = codes[:1], random.integers(1, LONGEST_INDEL + 1)
    if random.random() < INDEL_SHARE:
        inserted = np.concatenate([first, random.integers(0, 4, length, np.uint8)])
        old, new = (first, inserted) if random.random() < 0.5 else (codes[: length + 1], first)
        if old[-1] != new[-1]:
            return old, new
    change = 2 if random.random() < TRANSITION_SHARE else random.choice([1, 3])
    return first, first ^ np.uint8(change)


def _text(codes: Bytes) -> str:
    return LETTERS[codes].tobytes().decode()
