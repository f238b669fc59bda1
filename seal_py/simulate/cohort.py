"""A cohort's gVCFs, laid out as HaplotypeCaller's are, from simulated depths and not from reads."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations_with_replacement, groupby
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from seal_py.calling.fields import FIELDS, header_lines
from seal_py.core.batch import Column, Offsets
from seal_py.formats.alignments.index import IndexEntries
from seal_py.formats.variants.writer import Encoder, Lines, VariantWriter
from seal_py.simulate.genome import LETTERS, Genome

CONTIG = "chr1"
# Sites with k copies among n chromosomes, for each base: DIVERSITY / k × (1 + GROWTH × √(n / k)).
# That gives 2,500 people a site in 33 bases, as the 1000 Genomes Project found.
DIVERSITY, GROWTH = 0.001, 0.11
INDEL_SHARE, MEAN_INDEL, TRANSITION_SHARE = 0.13, 3, 0.68
# A third of the indels fall in repeats, of which there is one in so many bases.
REPEAT_SHARE, REPEAT_SPACING = 0.33, 5000
READ_LENGTH, ERROR_RATE = 150, 0.002
# For each base: a weak allele that only one person's gVCF has.
FALSE_RATE = 0.0002
PHASED_WITHIN = 30
# HaplotypeCaller's bands of GQ, by their least; and those that ReblockGVCF leaves.
BANDS, COARSE_BANDS = np.array([*range(61), 70, 80, 90, 99]), np.array([0, 20, 30, 40])
GATK_LEVEL = 2


class Allele(NamedTuple):
    position: int
    replaced: int
    bases: str


@dataclass(frozen=True)
class Population:
    genome: Genome
    alleles: list[Allele]
    """In order of position."""
    haplotypes: list[Offsets]
    """Each one's alleles, by number. Person `i` has haplotypes `2i` and `2i + 1`."""
    seed: int

    @classmethod
    def random(cls, people: int, length: int, seed: int = 0, diversity: float = DIVERSITY) -> Self:
        random, genome = np.random.default_rng([seed, 3]), Genome.random([length], seed)
        text, counts = LETTERS[genome.codes].tobytes().decode(), np.arange(1, 2 * people)
        expected = length * diversity / counts * (1 + GROWTH * np.sqrt(2 * people / counts))
        copies = {
            _random_allele(text, random): count
            for count in random.permutation(counts.repeat(random.poisson(expected))).tolist()
        }
        alleles, carried = sorted(copies), [list[int]() for _ in range(2 * people)]
        for number, allele in enumerate(alleles):
            for haplotype in random.choice(2 * people, copies[allele], replace=False).tolist():
                last = alleles[carried[haplotype][-1]] if carried[haplotype] else Allele(0, 0, "")
                if last.position + last.replaced <= allele.position:
                    carried[haplotype].append(number)
        return cls(genome, alleles, [np.array(each, np.int64) for each in carried], seed)

    def write(self, folder: Path, depth: float = 30) -> list[Path]:
        """The reference as `ref.fa`, and every person's gVCF with its index."""
        self.genome.write(folder / "ref.fa")
        return [self.write_gvcf(folder, each, depth) for each in range(len(self.haplotypes) // 2)]

    def write_gvcf(
        self, folder: Path, person: int, depth: float, ploidy: int = 2, reblocked: bool = False
    ) -> Path:
        name, length = f"P{person:05}", len(self.genome.codes)
        haplotypes = [
            [self.alleles[number] for number in self.haplotypes[2 * person + copy % 2].tolist()]
            for copy in range(ploidy)
        ]
        sample = _Sample(
            self.genome, haplotypes, depth, np.random.default_rng([self.seed, 4, person])
        )
        calls = list(sample.calls())
        starts, ends, texts = zip(*sorted([*calls, *sample.blocks(calls, reblocked)]), strict=True)
        spans = np.column_stack([np.zeros(len(starts), np.int64), starts, ends])

        writer = VariantWriter("vcf.gz", GATK_LEVEL)
        encoder = Encoder(writer, _header(name, length))
        start, (content, entries) = encoder.start(), encoder.part(Lines(Column.of(texts), spans))
        assert entries
        extension, index = writer.index(
            IndexEntries.join([entries], [len(start)]), [CONTIG], [length]
        )
        path = folder / f"{name}.g.vcf.gz"
        path.write_bytes(start + content + writer.end)
        Path(f"{path}.{extension}").write_bytes(index)
        return path


def _random_allele(text: str, random: Generator) -> Allele:
    position = int(random.integers(len(text) - 100))
    if random.random() >= INDEL_SHARE:
        code = "ACGT".index(text[position])
        shift = 2 if random.random() < TRANSITION_SHARE else 1 + 2 * int(random.integers(2))
        return Allele(position, 1, "ACGT"[(code + shift) % 4])
    if random.random() < REPEAT_SHARE:
        position -= position % REPEAT_SPACING
    size = min(int(random.geometric(1 / MEAN_INDEL)), 50)
    if random.random() < 0.5:
        return Allele(position, 1 + size, text[position])
    return Allele(position, 1, text[position : position + 1 + size])


def _header(name: str, length: int) -> bytes:
    lines = [
        "##fileformat=VCFv4.2",
        '##ALT=<ID=NON_REF,Description="Any other allele">',
        *header_lines(*FIELDS),
        f"##contig=<ID={CONTIG},length={length}>",
        f"#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\t{name}\n",
    ]
    return "\n".join(lines).encode()


_Record = tuple[int, int, bytes]
"""Its start, its end and its line."""


class _Sample:
    def __init__(
        self, genome: Genome, haplotypes: list[list[Allele]], depth: float, random: Generator
    ) -> None:
        self.letters = LETTERS[genome.codes]
        self.text, self.haplotypes = self.letters.tobytes().decode(), haplotypes
        self.random, self.ploidy = random, len(haplotypes)
        rate = depth * random.lognormal(0, 0.1) / READ_LENGTH
        started = random.poisson(rate, len(self.text) + READ_LENGTH).cumsum()
        self.depths = started[READ_LENGTH:] - started[:-READ_LENGTH]

    def calls(self) -> Iterator[_Record]:
        false = self.random.poisson(FALSE_RATE * len(self.text))
        events = [
            (each, -1) for each in (_random_allele(self.text, self.random) for _ in range(false))
        ]
        events += [(each, copy) for copy, its in enumerate(self.haplotypes) for each in its]
        sites = [list(its) for _, its in groupby(sorted(events), lambda each: each[0].position)]
        positions = np.array([-PHASED_WITHIN, *(site[0][0].position for site in sites), 1 << 40])
        is_linked = np.diff(positions) < PHASED_WITHIN
        deleted_until, first = [0] * self.ploidy, 0
        for number, site in enumerate(sites):
            position = site[0][0].position
            first = first if is_linked[number] else position + 1
            held: list[Allele | None] = [
                Allele(position, 1, "*") if position < until else None for until in deleted_until
            ]
            for allele, copy in site:
                if copy >= 0:
                    held[copy], deleted_until[copy] = allele, position + allele.replaced
            listed = list(dict.fromkeys([*(each for each, _ in site), *filter(None, held)]))
            if self.depths[position]:
                phase_set = first if is_linked[number : number + 2].any() else 0
                yield self._call(listed, [listed.index(a) + 1 if a else 0 for a in held], phase_set)

    def _call(self, listed: list[Allele], held: list[int], phase_set: int) -> _Record:
        position, random = listed[0].position, self.random
        count, depth = len(listed) + 2, int(self.depths[position])
        shares = np.bincount(held, minlength=count) / self.ploidy
        shares[1:-1] += 0.06 * (shares[1:-1] == 0)
        reads = random.multinomial(depth, shares / shares.sum())
        genotypes = sorted(
            combinations_with_replacement(range(count), self.ploidy), key=lambda each: each[::-1]
        )
        fits = np.eye(count)[np.array(genotypes)].mean(axis=1) + 10 ** -random.uniform(2.5, 4)
        phreds = -10 * np.log10(fits) @ reads
        phreds = np.rint(phreds - phreds.min()).astype(int)
        best, quality = genotypes[phreds.argmin()], min(np.sort(phreds)[1], 99)
        if count - 1 in best:
            best, quality, phreds = (0,) * self.ploidy, 0, 0 * phreds

        reference = self.text[position : position + max(each.replaced for each in listed)]
        alleles = [a.bases + reference[a.replaced :] * (a.bases != "*") for a in listed]
        info = [f"DP={depth}", f"RAW_MQandDP={int(depth * random.uniform(55, 60) ** 2)},{depth}"]
        if 0 < reads[0] < depth:
            names = ("BaseQ", "MQ", "ReadPos")
            info += [f"{name}RankSum={random.normal():.3f}" for name in names]
        sides = np.array([reads[0], depth - reads[0]])
        forward = random.binomial(sides, 0.5)
        fields = {
            "GT": "/".join(map(str, best)),
            "AD": _joined(reads),
            "DP": depth,
            "GQ": quality,
            "PL": _joined(phreds),
            "SB": _joined(np.column_stack([forward, sides - forward]).ravel()),
        }
        if phase_set and best == (0, 1) and sorted(held) == [0, 1]:
            pair = f"{held[0]}|{held[1]}"
            fields |= {"GT": pair, "PGT": pair, "PID": f"{phase_set}_A_C", "PS": phase_set}
        keys = ["GT", *sorted(fields.keys() - {"GT"})]
        line = (
            f"{CONTIG}\t{position + 1}\t.\t{reference}\t{','.join(alleles)},<NON_REF>\t{phreds[0]}"
            f"\t.\t{';'.join(sorted(info))}\t{':'.join(keys)}"
            f"\t{':'.join(str(fields[key]) for key in keys)}\n"
        )
        return position, position + len(reference), line.encode()

    def blocks(self, calls: list[_Record], reblocked: bool) -> Iterator[_Record]:
        """Between the calls. A read with an error costs its base 30 of GQ."""
        errors = self.random.random(len(self.depths)) < ERROR_RATE * self.depths
        one_copy = np.clip(3 * self.depths - 30 * errors, 0, 120)
        bands = (COARSE_BANDS if reblocked else BANDS).searchsorted(one_copy, "right")
        for start, end, _ in calls:
            bands[start:end] = 0
        starts = np.flatnonzero(np.diff(bands, prepend=-1))
        ends = np.append(starts[1:], len(bands))
        one, least = (np.minimum.reduceat(each, starts) for each in (one_copy, self.depths))
        depths = np.add.reduceat(self.depths, starts) // (ends - starts)
        per_read = self.random.uniform(25, 70, len(starts)).clip(max=45)
        more = [np.maximum(one, (least * per_read).astype(int))] * (self.ploidy - 1)
        columns: list[NDArray[Any]] = [
            starts + 1,
            self.letters[starts],
            ends,
            depths,
            one.clip(max=99),
        ]
        line = f"{CONTIG}\t%d\t.\t%c\t<NON_REF>\t.\t.\tEND=%d\tGT:DP:GQ"
        called = "/".join("0" * self.ploidy)
        if reblocked:
            line += f"\t{called}:%d:%d\n"
        else:
            line += f":MIN_DP:PL\t{called}:%d:%d:%d:0{',%d' * self.ploidy}\n"
            columns += [least, one, *more]
        kept = bands[starts] > 0
        rows = zip(*(column[kept].tolist() for column in columns), strict=True)
        texts = map(line.encode().__mod__, rows)
        return zip(starts[kept].tolist(), ends[kept].tolist(), texts, strict=True)


def _joined(numbers: Offsets) -> str:
    return ",".join(map(str, numbers.tolist()))
