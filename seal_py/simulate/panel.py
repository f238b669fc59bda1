"""A diploid donor sequenced by a capture panel or by tiled amplicons, with its true genotypes.

Each contig is a row of targets, whose depths are drawn apart, so deep ones lie beside shallow ones.
Primers have the reference's bases, and some molecules have slipped in each long run of one base.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from seal_py.simulate.genome import Genome, to_codes
from seal_py.simulate.pairs import FRAGMENT, PAIRS_AT_ONCE, Library, Sequencer, write_fragments

FASTA, FIRST, SECOND = "panel.fa", "R1.fastq", "R2.fastq"
TRUTH, TARGETS, PRIMERS = "truth.vcf", "targets.bed", "primers.bed"

# In bases. A contig has a flank on each side of its targets.
FLANK, TARGET = 500, 180
PRIMER_LENGTHS = (18, 28)
# How far an amplicon's insert reaches into each neighbour's.
INSERT_OVERLAP = (5, 25)
LEAST_SPACING, MEAN_SPACING = 15, 110
LONGEST_INDEL, LONGEST_DUPLICATION = 25, 60
SLIPPED_SHARE, SLIPPERY = 0.04, re.compile(r"([ACGT])\1{7,}")
LIBRARY = Library(insert_mean=250, insert_deviation=40)


@dataclass(frozen=True)
class Panel:
    is_amplicon: bool
    contigs: int = 10
    targets: int = 4
    """On each contig."""
    depths: tuple[int, int] = (20, 20_000)
    """The least and the most, in molecules. Each factor between them is as likely."""
    seed: int = 0

    @property
    def contig_length(self) -> int:
        return 2 * FLANK + self.targets * TARGET

    def write(self, folder: Path, sequence: str) -> int:
        """Cuts the contigs from `sequence`, which has only A, C, G and T. Returns the pairs."""
        random = np.random.default_rng([self.seed, 4])
        starts = np.linspace(0, len(sequence) - self.contig_length, self.contigs).astype(int)
        contigs = [
            _Contig(self, f"locus{number}", sequence[start : start + self.contig_length], random)
            for number, start in enumerate(starts, 1)
        ]
        _genome({each.name: each.bases for each in contigs}).write(folder / FASTA)
        header = [
            "##fileformat=VCFv4.2\n",
            *(f"##contig=<ID={each.name},length={len(each.bases)}>\n" for each in contigs),
            '##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">\n',
            "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\tdonor\n",
        ]
        files = {
            TRUTH: header + [line for each in contigs for line in each.truth_lines()],
            TARGETS: [f"{each.name}\t{FLANK}\t{len(each.bases) - FLANK}\n" for each in contigs],
            PRIMERS: [line for each in contigs for line in each.primer_lines()],
        }
        for name, lines in files.items():
            (folder / name).write_text("".join(lines))
        molecules = [molecule for each in contigs for molecule in each.molecules()]
        return _sequence(molecules, folder, self.seed)


class _Variant(NamedTuple):
    start: int
    old: str
    new: str
    carriers: tuple[int, ...] = ()

    @property
    def end(self) -> int:
        return self.start + len(self.old)


class _Amplicon(NamedTuple):
    start: int
    insert_start: int
    insert_end: int
    end: int


class _Molecules(NamedTuple):
    """Stretches of one sequence."""

    bases: str
    starts: np.ndarray
    lengths: np.ndarray


class _Contig:
    def __init__(self, panel: Panel, name: str, bases: str, random: np.random.Generator) -> None:
        self.panel, self.name, self.bases, self._random = panel, name, bases, random
        self._starts = range(FLANK, len(bases) - FLANK, TARGET)
        self._amplicons = [self._amplicon(start) for start in self._starts if panel.is_amplicon]
        self._variants = [each for each in self._draw_variants() if self._is_amplified(each)]

    def truth_lines(self) -> Iterator[str]:
        for start, old, new, carriers in self._variants:
            yield f"{self.name}\t{start + 1}\t.\t{old}\t{new}\t.\t.\t.\tGT\t{len(carriers) - 1}/1\n"

    def primer_lines(self) -> Iterator[str]:
        """In ARTIC's form."""
        for number, each in enumerate(self._amplicons, 1):
            name, pool = f"{self.name}_{number}", number % 2 + 1
            yield f"{self.name}\t{each.start}\t{each.insert_start}\t{name}_LEFT\t{pool}\t+\n"
            yield f"{self.name}\t{each.insert_end}\t{each.end}\t{name}_RIGHT\t{pool}\t-\n"

    def molecules(self) -> Iterator[_Molecules]:
        for number, start in enumerate(self._starts):
            depth = np.exp(self._random.uniform(*np.log(self.panel.depths)))
            for haplotype in range(2):
                variants = [each for each in self._variants if haplotype in each.carriers]
                slips = list(self._slips(start, variants))
                shares = [1 - SLIPPED_SHARE * len(slips), *[SLIPPED_SHARE] * len(slips)]
                for slip, share in zip([[], *([each] for each in slips)], shares, strict=True):
                    changes, copies = sorted(variants + slip), depth / 2 * share
                    if self.panel.is_amplicon:
                        yield self._amplified(self._amplicons[number], changes, round(copies))
                    else:
                        yield self._captured(start, changes, copies)

    def _amplicon(self, start: int) -> _Amplicon:
        before, after = self._random.integers(*INSERT_OVERLAP, 2)
        left, right = self._random.integers(*PRIMER_LENGTHS, 2)
        first, end = start - before, start + TARGET + after
        return _Amplicon(first - left, first, end, end + right)

    def _draw_variants(self) -> Iterator[_Variant]:
        random, at = self._random, FLANK
        while True:
            at += LEAST_SPACING + random.geometric(1 / (MEAN_SPACING - LEAST_SPACING))
            base, size = self.bases[at : at + 1], random.geometric(0.4)
            if random.random() < 0.3:
                size = int(random.integers(1, LONGEST_INDEL + 1))
            match random.choice(4, p=[0.7, 0.13, 0.12, 0.05]):
                case 0:
                    old, new = base, str(random.choice(list("ACGT".replace(base, ""))))
                case 1:
                    old, new = self.bases[at : at + size + 1], base
                case 2:
                    old, new = base, base + "".join(random.choice(list("ACGT"), size))
                case _:
                    longest = LONGEST_INDEL if self.panel.is_amplicon else LONGEST_DUPLICATION
                    old, new = base, self.bases[at : at + random.integers(2, longest + 2)]
            if at + max(len(old), len(new)) > len(self.bases) - FLANK:
                return
            yield _Variant(at, old, new, ((0,), (1,), (0, 1))[random.integers(3)])
            at += max(len(old), len(new))

    def _is_amplified(self, variant: _Variant) -> bool:
        """An indel that touches a primer would keep it from binding."""
        end = variant.start + max(len(variant.old), len(variant.new))
        return len(variant.old) == len(variant.new) or not any(
            variant.start < last and first <= end
            for each in self._amplicons
            for first, last in [each[:2], each[2:]]
        )

    def _slips(self, start: int, variants: list[_Variant]) -> Iterator[_Variant]:
        for run in SLIPPERY.finditer(self.bases, start, start + TARGET):
            slip = _Variant(run.start(), run[0][:2], run[0][0])
            if all(each.end <= slip.start or each.start >= slip.end for each in variants):
                yield slip

    def _changed(self, start: int, end: int, variants: list[_Variant]) -> str:
        pieces = []
        for each in variants:
            if start <= each.start and each.end <= end:
                pieces += [self.bases[start : each.start], each.new]
                start = each.end
        return "".join(pieces) + self.bases[start:end]

    def _amplified(self, amplicon: _Amplicon, variants: list[_Variant], count: int) -> _Molecules:
        start, first, last, end = amplicon
        bases = (
            self.bases[start:first] + self._changed(first, last, variants) + self.bases[last:end]
        )
        return _Molecules(bases, np.zeros(count, int), np.full(count, len(bases)))

    def _captured(self, start: int, variants: list[_Variant], depth: float) -> _Molecules:
        """Their middles lie in the target or, at the row's ends, also in the flank."""
        is_first, is_last = start == self._starts[0], start == self._starts[-1]
        edges = start - is_first * TARGET, start + TARGET + is_last * TARGET
        low, high = (len(self._changed(0, edge, variants)) for edge in edges)
        count = round(depth * (high - low) / LIBRARY.insert_mean)
        lengths = self._random.normal(LIBRARY.insert_mean, LIBRARY.insert_deviation, count)
        lengths = lengths.clip(60, 2 * LIBRARY.insert_mean).astype(int)
        middles = low + (np.arange(count) + self._random.random(count)) * (high - low) / count
        bases = self._changed(0, len(self.bases), variants)
        return _Molecules(bases, middles.astype(int) - lengths // 2, lengths)


def _genome(contigs: dict[str, str]) -> Genome:
    offsets = np.cumsum([0, *map(len, contigs.values())])
    return Genome(tuple(contigs), offsets, to_codes("".join(contigs.values()).encode()))


def _sequence(molecules: list[_Molecules], folder: Path, seed: int) -> int:
    templates = _genome({str(number): each.bases for number, each in enumerate(molecules)})
    sequencer = Sequencer(templates, LIBRARY, seed)
    counts = [len(each.starts) for each in molecules]
    fragments = np.zeros(sum(counts), FRAGMENT)
    fragments["contig"] = np.repeat(range(len(molecules)), counts)
    fragments["start"] = np.concatenate([each.starts for each in molecules])
    fragments["length"] = np.concatenate([each.lengths for each in molecules])
    fragments["reverse"] = sequencer.random.random(len(fragments)) < 0.5
    shuffled = sequencer.random.permutation(fragments)
    batches = np.array_split(shuffled, len(shuffled) // PAIRS_AT_ONCE + 1)
    write_fragments(folder / FIRST, folder / SECOND, sequencer, batches)
    return len(fragments)
