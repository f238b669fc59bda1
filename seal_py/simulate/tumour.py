"""A tumour and its normal, as sets of haplotypes in which each variant has its share."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from seal_py.core.batch import Bytes
from seal_py.simulate.genome import LETTERS, Genome
from seal_py.simulate.pairs import Library, write_fastq_pairs

# Haplotypes of the tumour. The even ones are maternal.
COPIES = 40
# Of those, the ones that each clone has: 5% to 50%.
CLONES = (2, 4, 10, 20)
INHERITED_SPACING, INDEL_SHARE, LONGEST_INDEL = 1000, 0.2, 20
# Bases. Variants lie in slots of this size, so that none overlaps another.
_SLOT = 50


class Change(NamedTuple):
    position: int
    old: Bytes
    new: Bytes
    carriers: range
    is_somatic: bool


@dataclass(frozen=True)
class Tumour:
    reference: Genome
    """Of one contig, with no N."""
    changes: list[Change]

    @classmethod
    def grown(cls, reference: Genome, somatic_spacing: int, seed: int = 0) -> Self:
        """The spacing is the mean, in bases."""
        random, codes = np.random.default_rng([seed, 11]), reference.codes
        slots = np.arange(10, len(codes) // _SLOT - 10) * _SLOT
        draws, changes = random.random(len(slots)) / _SLOT, []
        wanted = draws < 1 / somatic_spacing + 1 / INHERITED_SPACING
        for slot, draw in zip(slots[wanted].tolist(), draws[wanted].tolist(), strict=True):
            at = slot + int(random.integers(_SLOT - LONGEST_INDEL))
            if is_somatic := draw < 1 / somatic_spacing:
                carriers = range(0, 2 * random.choice(CLONES), 2)
            else:
                carriers = [range(0, COPIES, 2), range(1, COPIES, 2), range(COPIES)][slot % 3]
            changes.append(Change(at, *_alleles(random, codes[at:]), carriers, is_somatic))
        return cls(reference, changes)

    def write_reads(self, first: Path, second: Path, depth: int, is_normal: bool = False) -> None:
        copies = [
            self._haplotype(number, is_normal) for number in range(2 if is_normal else COPIES)
        ]
        names = tuple(map(str, range(len(copies))))
        donor = Genome(names, np.cumsum([0, *map(len, copies)]), np.concatenate(copies))
        library = Library(insert_mean=320, duplicate_rate=0)
        pairs = depth * len(self.reference.codes) // (2 * library.read_length)
        write_fastq_pairs(first, second, donor, pairs, library, seed=is_normal)

    def truth(self) -> str:
        """The somatic variants, as a VCF."""
        lines = (
            f"{self.reference.names[0]}\t{each.position + 1}\t.\t{_text(each.old)}\t"
            f"{_text(each.new)}\t.\t.\tAF={len(each.carriers) / COPIES}\n"
            for each in self.changes
            if each.is_somatic
        )
        share = '##INFO=<ID=AF,Number=A,Type=Float,Description="Share of the haplotypes">\n'
        return self.reference.vcf_header(share) + "".join(lines)

    def _haplotype(self, number: int, is_normal: bool) -> Bytes:
        pieces, copied = [], 0
        for each in self.changes:
            if number in each.carriers and not (is_normal and each.is_somatic):
                pieces += [self.reference.codes[copied : each.position], each.new]
                copied = each.position + len(each.old)
        return np.concatenate([*pieces, self.reference.codes[copied:]])


def _alleles(random: np.random.Generator, ahead: Bytes) -> tuple[Bytes, Bytes]:
    if random.random() >= INDEL_SHARE:
        return ahead[:1], ahead[:1] ^ random.integers(1, 4, 1, np.uint8)
    size = min(random.geometric(0.3), LONGEST_INDEL - 1)
    if random.random() < 0.5:
        return ahead[: size + 1], ahead[:1]
    return ahead[:1], np.concatenate([ahead[:1], random.integers(0, 4, size, np.uint8)])


def _text(codes: Bytes) -> str:
    return LETTERS[codes].tobytes().decode()
