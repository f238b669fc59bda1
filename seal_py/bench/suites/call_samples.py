"""The samples that variants are called from: a simulated one, a real one, or the user's own."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pysam

from seal_py.bench import aligners
from seal_py.bench.aligners import Aligned
from seal_py.bench.reads import Reads, Recipe, given, headline_reads, made, sequence
from seal_py.bench.references import RealSample, standard_reference
from seal_py.bench.session import Bench
from seal_py.core.batch import Bytes
from seal_py.genome.known_sites import check_known_sites
from seal_py.simulate.genome import LETTERS, Genome, N

# Variants lie four times as close as a human's, so that a small stretch has over 20,000.
SAMPLE_BASES, DEPTH, MEAN_SPACING = 5_000_000, 30, 235
INDEL_SHARE, LONGEST_INDEL = 0.2, 50
HOMOZYGOUS_SHARE = 1 / 3
TRUTH_VCF, REGION = "truth.vcf", "region.bed"
SIMULATED, OWN = "diploid", "own"


@dataclass(frozen=True)
class Sample:
    reads: Reads
    truth: Path | None
    confident: Path | None
    """A BED file of where the truth is known."""
    sequenced: Path | None
    """One of where the reads come from, if that is a small part of the reference."""

    @property
    def intervals(self) -> tuple[object, ...]:
        return ("--intervals", self.sequenced) if self.sequenced else ()


def samples(bench: Bench) -> Iterator[Sample]:
    options = bench.options
    if options.first:
        reads = headline_reads(bench)
        truth, confident = (
            Path(each) if each else None for each in (options.truth, options.confident)
        )
        if truth:
            check_known_sites(str(reads.reference.fasta), [str(truth)])
        yield Sample(
            reads, truth, confident, None if options.sequenced is None else Path(options.sequenced)
        )
        return
    reference = standard_reference(bench)
    recipe = Recipe.load(bench, "2x150")
    bases = options.scaled(SAMPLE_BASES, 20_000)
    recipe = replace(recipe, name=SIMULATED, pairs=bases * DEPTH // (2 * recipe.read_length))

    def make(folder: Path) -> None:
        sequence(bench, recipe, _diploid(reference.primary(), bases, folder), folder)

    folder = bench.cached(f"{reference.name}-{recipe.key}-genotypes", make)
    yield Sample(made(recipe, reference, folder), folder / TRUTH_VCF, *[folder / REGION] * 2)
    if real := RealSample.find(bench):
        reads = given(bench, "real sample", real.with_reference(bench), (real.first, real.second))
        yield Sample(reads, real.truth, real.confident, _extent(real.truth, bench.work / REGION))


def called_by_seal(bench: Bench, sample: Sample, kind: str) -> tuple[Aligned, Path]:
    """From FASTQ in one job: the BAM, and the `vcf` or `gvcf` beside it."""
    sites = ("--known-sites", sample.reads.sites) if sample.reads.sites else ()
    flags = (*sites, *sample.intervals, *(("--call", kind) if kind else ()))
    done = aligners.finished_by_seal(bench, sample.reads, f"FASTQ to {kind or 'BAM'}", *flags)
    return done, done.path.with_suffix(".g.vcf.gz" if kind == "gvcf" else ".vcf.gz")


def write_dictionary(fasta: Path) -> None:
    """GATK needs one."""
    if not fasta.with_suffix(".dict").exists():
        fasta.with_suffix(".dict").write_text(str(pysam.samtools.dict(str(fasta))))


def _extent(vcf: Path, bed: Path) -> Path:
    """From each contig's first variant to its last."""
    spans: dict[str, tuple[int, int]] = {}
    with pysam.VariantFile(str(vcf)) as file:
        for record in file:
            spans[record.contig] = spans.get(record.contig, (record.start,))[0], record.stop
    bed.write_text("".join(f"{name}\t{start}\t{end}\n" for name, (start, end) in spans.items()))
    return bed


def _diploid(genome: Genome, bases: int, folder: Path) -> Genome:
    """Two haplotypes of the end of the first contig. Writes their variants and their region."""
    random, end = np.random.default_rng(7), int(genome.offsets[1])
    contig, start, codes = genome.names[0], max(end - bases, 0), genome.codes
    haplotypes: list[list[Bytes]] = [[], []]
    lines = ["##fileformat=VCFv4.2", f"##contig=<ID={contig}>"]
    lines.append('##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">')
    lines.append("#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\tdonor")
    copied = start
    while (at := copied + int(random.geometric(1 / MEAN_SPACING))) + LONGEST_INDEL < end:
        old, new = _alleles(random, codes[at : at + LONGEST_INDEL + 1])
        carriers = [0, 1] if random.random() < HOMOZYGOUS_SHARE else [random.integers(2)]
        if N in old:
            carriers = []
        else:
            alleles = "\t".join(LETTERS[each].tobytes().decode() for each in (old, new))
            lines.append(f"{contig}\t{at + 1}\t.\t{alleles}\t.\t.\t.\tGT\t{len(carriers) - 1}/1")
        for number, pieces in enumerate(haplotypes):
            pieces += [codes[copied:at], new if number in carriers else old]
        copied = at + len(old)
    (folder / TRUTH_VCF).write_text("\n".join(lines) + "\n")
    (folder / REGION).write_text(f"{contig}\t{start}\t{end}\n")
    both = [np.concatenate([*pieces, codes[copied:end]]) for pieces in haplotypes]
    return Genome(("maternal", "paternal"), np.cumsum([0, *map(len, both)]), np.concatenate(both))


def _alleles(random: np.random.Generator, ahead: Bytes) -> tuple[Bytes, Bytes]:
    """Three quarters of the indels are short, as most real ones are. The rest have any size."""
    if random.random() >= INDEL_SHARE:
        return ahead[:1], (ahead[:1] + random.integers(1, 4, 1, np.uint8)) % np.uint8(4)
    short = random.random() < 0.75
    size = random.geometric(0.4) if short else random.integers(1, LONGEST_INDEL + 1)
    if random.random() < 0.5:
        return ahead[: size + 1], ahead[:1]
    return ahead[:1], np.concatenate([ahead[:1], random.integers(0, 4, size, np.uint8)])
