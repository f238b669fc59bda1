"""Simulated people: their genotypes at common SNPs, and what reads of them show."""

from dataclasses import replace

import numpy as np

from seal_py.genome.loci import locus
from seal_py.simulate import Genome, Library, write_fastq_pairs
from seal_py.simulate.genome import LETTERS
from seal_py.tools.qc.fingerprint import Fingerprint

READ_LENGTH = 100


class Population:
    """A person is two rows of alleles, 0 or 1."""

    def __init__(self, sites, seed=0):
        self.random = np.random.default_rng(seed)
        self.frequencies = self.random.uniform(0.1, 0.9, sites)
        self.loci = locus(np.arange(sites) * 22 // max(sites, 1), np.arange(sites) * 100_000)

    def person(self, *parents):
        sites = len(self.frequencies)
        alleles = (self.random.random((2, sites)) < self.frequencies).astype(np.uint8)
        for row, parent in enumerate(parents):
            alleles[row] = np.choose(self.random.integers(0, 2, sites), parent)
        return alleles

    def tumour(self, person, purity, changed):
        """The `changed` part of 40 segments has lost a copy, or gained one. Each row is twice its
        haplotype's share of the allele."""
        ends = np.sort(self.random.integers(0, len(self.frequencies), 39))
        states = np.array([(1, 0), (2, 0), (2, 1)])[self.random.integers(0, 3, 40)]
        states[int(40 * changed) :] = 1
        segments = np.searchsorted(ends, np.arange(len(self.frequencies)))
        copies = 1 - purity + purity * self.random.permutation(states)[segments].T
        return 2 * person * copies / copies.sum(0)

    def alleles(self, person, depth, contaminant=None, share=0, error=0.002):
        """Reads of the reference's allele, of the other and of neither."""
        other = (1 - share) * person.mean(0) + (share * contaminant.mean(0) if share else 0)
        other = other * (1 - error) + (1 - other) * error / 3
        chances = np.column_stack(
            [1 - other - 2 * error / 3, other, np.full(len(other), 2 * error / 3)]
        )
        return self.random.poisson(depth * chances)

    def fingerprint(self, *how):
        sites = np.arange(len(self.frequencies), dtype=np.uint64)
        return Fingerprint.of(sites, self.alleles(*how)[:, :2])


class Lab(Population):
    """With a genome of two autosomes, X and Y, in `folder`."""

    LENGTHS = 150_000, 100_000, 30_000, 20_000

    def __init__(self, folder):
        self.folder, self.reference, self.sites = folder, folder / "ref.fa", folder / "sites.vcf"
        self.genome = replace(Genome.random(self.LENGTHS), names=("chr1", "chr2", "chrX", "chrY"))
        self.places = np.arange(25, sum(self.LENGTHS[:2]), 50)
        super().__init__(len(self.places))
        self.genome.write(self.reference)
        codes = self.genome.codes[self.places]
        rows = zip(*self.genome.locate(self.places), codes, self.frequencies, strict=True)
        self.sites.write_text(
            "##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n"
            + "".join(
                f"chr{contig + 1}\t{at + 1}\t.\t"
                f"{LETTERS[code]:c}\t{LETTERS[code ^ 2]:c}\t.\t.\tAF={af:.3f}\n"
                for contig, at, code, af in rows
            )
        )

    def lane(self, name, *parts):
        """Two FASTQ files. Each part is a person, their sex and a depth."""
        files = [self.folder / f"{name}_{mate}.fq" for mate in (1, 2)]
        texts = [[], []]
        for number, (person, sex, depth) in enumerate(parts):
            donor = self._diploid(person, sex)
            pairs = int(depth * len(donor.codes) / 4 / READ_LENGTH)
            library, seed = Library(READ_LENGTH, 300, 50, 0), int(self.random.integers(1 << 30))
            write_fastq_pairs(*files, donor, pairs, library, seed)
            for text, file in zip(texts, files, strict=True):
                text.append(file.read_bytes().replace(b"@sim", f"@{name}-{number}-".encode()))
        for text, file in zip(texts, files, strict=True):
            file.write_bytes(b"".join(text))
        return files

    def _diploid(self, person, sex):
        contigs = []
        for alleles, last in zip(person, (2, 3 if sex == "male" else 2), strict=True):
            codes = self.genome.codes.copy()
            codes[self.places] ^= 2 * alleles
            own = np.split(codes, self.genome.offsets[1:-1])
            contigs += [*own[:2], own[last]]
        return Genome(("",) * 6, np.cumsum([0, *map(len, contigs)]), np.concatenate(contigs))


class SmallLab(Lab):
    LENGTHS = 15_000, 10_000, 4000, 3000
