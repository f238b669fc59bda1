"""UMI consensus of simulated duplex molecules: cost, errors, rare alleles, and fgumi's bases.

The usual chain is bwa mem twice and two sorts, around fgumi's or fgbio's steps. Those steps are not
counted, so the ratio is a lower bound. The peers get a tenth of the molecules, and their time is
scaled, apart from loading the index.
"""

import json
from collections import defaultdict
from itertools import zip_longest
from pathlib import Path

import numpy as np
import pysam

from seal_py.bench.aligners import BWA, index_for_peer
from seal_py.bench.reads import Reads
from seal_py.bench.references import standard_reference
from seal_py.bench.results import Figure, Findings, at_least, at_most, ratio
from seal_py.bench.session import Bench
from seal_py.bench.suites.call_samples import write_dictionary
from seal_py.simulate.duplex import READ_STRUCTURE, DuplexLibrary, RareAlleles
from seal_py.simulate.genome import LETTERS, Genome, N

LIBRARY = DuplexLibrary()
# A million pairs, of a panel of so many bases.
MOLECULES, PANEL_BASES = 125_000, 500_000
PEERS_PART = 10
DEEP_BASES, DEPTH, ALLELE_SHARE, BASES_PER_ALLELE = 100_000, 2000, 0.005, 500
# Of the deep region's alleles and molecules. Change it after any fix that its result led to.
DEEP_SEED = 1
# Bases at each end of the deep region, where its depth rises.
RAMP = 400
SURE_MAPQ = 20
FILES = ("R1.fastq.gz", "R2.fastq.gz")
STRUCTURE = ("--read-structure", READ_STRUCTURE) * 2


def prepare(bench: Bench) -> None:
    bench.run(bench.seal("index", "--if-missing", standard_reference(bench).fasta))
    index_for_peer(bench, BWA, _panel(bench, PEERS_PART))
    _panel(bench, 1), _deep(bench)


def run(bench: Bench) -> Findings:
    whole, part, deep = _panel(bench, 1), _panel(bench, PEERS_PART), _deep(bench)
    yield (
        f"{whole.pairs:,} simulated 2×150 pairs from {whole.reference.description}, with "
        f"{LIBRARY.copies:g} for each strand, errors in PCR and damage. "
        f"The peers get {part.pairs:,}."
    )
    bam, raw = bench.work / "duplex.bam", bench.work / "raw.bam"
    ours = bench.time("Seal, FASTQ to consensus BAM", _consensus(bench, whole, bam))
    yield Figure("Seal", whole.pairs / ours.cpu, "pairs/CPU s")
    bench.run(bench.seal("seqal", *part.arguments, *STRUCTURE, "--unsorted", "-o", raw))
    before, after = _errors(raw), _errors(bam)
    yield Figure("Raw errors in a million bases", before)
    yield Figure("Consensus errors in a million bases", after, target=at_most(before / 100))
    bench.run(_consensus(bench, part, bam))
    yield from _beside_peers(bench, part, raw, bam, whole.pairs / part.pairs, ours.cpu)
    yield from _rare_alleles(bench, deep)


def _consensus(bench: Bench, reads: Reads, bam: Path) -> list[object]:
    return [*bench.seal("seqal", *reads.arguments, *STRUCTURE, "--consensus", "duplex", "-o", bam)]


def _region(bench: Bench, bases: int) -> tuple[Genome, int]:
    """The first stretch without N in the first contig's second half, and its start."""
    genome = standard_reference(bench).primary()
    codes = genome.codes[: genome.offsets[1]]
    bases = min(bases, len(codes) // 8)
    start = len(codes) // 2
    while len(gaps := np.flatnonzero(codes[start : start + bases] == N)):
        start += int(gaps[-1]) + 1
    own = codes[start : start + bases]
    return Genome(genome.names[:1], np.array([0, len(own)]), own), start


def _reads(bench: Bench, folder: Path) -> Reads:
    pairs, lane = int((folder / "pairs").read_text()), tuple(folder / name for name in FILES)
    return Reads(
        "duplex", standard_reference(bench), [lane], pairs, LIBRARY.read_length, "simulated"
    )


def _write(
    folder: Path, region: Genome, count: int, alleles: RareAlleles | None = None, seed: int = 0
) -> None:
    pairs = LIBRARY.write(folder / FILES[0], folder / FILES[1], region, count, alleles, seed)
    (folder / "pairs").write_text(str(pairs))


def _panel(bench: Bench, part: int) -> Reads:
    count = bench.options.scaled(MOLECULES, 1000) // part
    name = f"{standard_reference(bench).name}-duplex-{count}"
    return _reads(
        bench, bench.cached(name, lambda to: _write(to, _region(bench, PANEL_BASES)[0], count))
    )


def _deep(bench: Bench) -> Reads:
    bases = bench.options.scaled(DEEP_BASES, BASES_PER_ALLELE)

    def make(folder: Path) -> None:
        region, start = _region(bench, bases + 2 * RAMP)
        size, random = len(region.codes), np.random.default_rng(DEEP_SEED)
        places = np.arange(RAMP + BASES_PER_ALLELE // 2, size - RAMP, BASES_PER_ALLELE)
        places -= random.integers(BASES_PER_ALLELE // 2, size=len(places))
        codes = region.codes[places] ^ random.integers(1, 4, len(places), np.uint8)
        count = DEPTH * (size - LIBRARY.insert_mean) // LIBRARY.insert_mean
        _write(folder, region, count, RareAlleles(places, codes, ALLELE_SHARE), DEEP_SEED)
        alleles = list(zip((start + places).tolist(), map(chr, LETTERS[codes]), strict=True))
        truth = {"start": start + RAMP, "stop": start + size - RAMP, "alleles": alleles}
        (folder / "truth.json").write_text(json.dumps(truth))

    name = f"{standard_reference(bench).name}-duplex-deep-{bases}-{DEEP_SEED}"
    return _reads(bench, bench.cached(name, make))


def _errors(bam: Path) -> float:
    """In a million called bases of reads that are placed surely."""
    wrong = bases = 0
    with pysam.AlignmentFile(str(bam)) as file:
        for read in (each for each in file if each.mapping_quality >= SURE_MAPQ):
            aligned = read.query_alignment_sequence or ""
            wrong += int(read.get_tag("NM")) - aligned.count("N")
            bases += len(aligned) - aligned.count("N")
    return 1e6 * wrong / bases


def _beside_peers(
    bench: Bench, reads: Reads, raw: Path, called: Path, scale: float, seconds: float
) -> Findings:
    """`raw` and `called` are Seal's alignments of these reads and of their consensus."""
    index, chain, same = index_for_peer(bench, BWA, reads), None, None
    if index and bench.find("samtools"):
        fastq, chain = bench.work / "reads.fastq", 0.0
        bwa = ["bwa", "mem", "-p", "-t", bench.options.threads, index, fastq]
        fastq.write_text("")
        loading = bench.time("bwa mem, no reads", bwa).cpu
        for name, bam, order in [
            ("consensus", called, ["-l", "1", "--write-index"]),
            ("raw", raw, ["-u", "--template-coordinate"]),
        ]:
            collate = ["samtools", "collate", "-Ou", bam, bench.work / "collate"]
            bench.run(collate, ["samtools", "fastq", "-n", "-"], output=fastq)
            sam = bench.work / f"{name}.sam"
            aligning = bench.time(f"bwa mem, {name} reads", bwa, output=sam).cpu
            sort = ["samtools", "sort", *order, "-o", bench.work / f"{name}.sorted.bam", sam]
            sorting = bench.time(f"samtools sort, {name} reads", sort).cpu
            chain += loading + scale * (max(aligning - loading, 0) + sorting)
        if bench.find("fgumi"):
            same = _share_equal(called, _with_fgumi(bench, reads, index))
    basis = (
        "CPU time of bwa mem and samtools sort on raw and consensus reads, over Seal's whole job"
    )
    yield Figure("Against the chain with bwa mem", ratio(chain, seconds), "×", at_least(10), basis)
    yield Figure("Consensus bases that equal fgumi's", same, "%", at_least(99.9))


def _with_fgumi(bench: Bench, reads: Reads, index: Path) -> Path:
    fasta = reads.reference.fasta
    write_dictionary(fasta)
    unaligned, zipped, ordered, grouped, called, filtered = (
        bench.work / f"fgumi-{step}.bam" for step in range(6)
    )
    names = ("--sample", "s", "--library", "s", "--read-structures", READ_STRUCTURE, READ_STRUCTURE)
    bench.run(["fgumi", "extract", "--inputs", *reads.lanes[0], *names, "-o", unaligned])
    bench.run(
        ["samtools", "fastq", "-n", unaligned],
        ["bwa", "mem", "-p", "-K", 10_000_000, "-t", bench.options.threads, index, "-"],
        ["fgumi", "zipper", "--unmapped", unaligned, "--reference", fasta, "-o", zipped],
    )
    agreeing = ("--require-single-strand-agreement", "true")
    for step, source, target, flags in [
        ("sort", zipped, ordered, ("--order", "template-coordinate")),
        ("group", ordered, grouped, ("--strategy", "paired")),
        ("duplex", grouped, called, ("--min-reads", 1)),
        ("filter", called, filtered, ("--min-reads", 1, *agreeing)),
    ]:
        bench.run(["fgumi", step, "-i", source, "-o", target, *flags])
    return filtered


def _share_equal(one: Path, other: Path) -> float:
    """The percentage of either's bases that both have. Molecules are known by their UMIs."""
    reads: dict[tuple[object, bool], tuple[list[str], ...]] = defaultdict(lambda: ([], []))
    for side, bam in enumerate((one, other)):
        with pysam.AlignmentFile(str(bam), check_sq=False) as file:
            for read in (each for each in file if not each.is_supplementary):
                bases = read.get_forward_sequence() or ""
                reads[read.get_tag("RX"), read.is_read2][side].append(bases)
    equal = [
        a == b
        for sides in reads.values()
        for pair in zip_longest(*map(sorted, sides), fillvalue="")
        for a, b in zip_longest(*pair)
    ]
    return 100 * sum(equal) / len(equal)


def _rare_alleles(bench: Bench, reads: Reads) -> Findings:
    bam, vcf = bench.work / "deep.bam", bench.work / "deep.vcf"
    bench.time("Seal, the deep region", _consensus(bench, reads, bam))
    bench.time("seal somatic", bench.seal("somatic", bam, "-r", reads.reference.fasta, "-o", vcf))
    truth = json.loads((reads.lanes[0][0].parent / "truth.json").read_text())
    true, region = set(map(tuple, truth["alleles"])), range(truth["start"], truth["stop"])
    with pysam.VariantFile(str(vcf)) as file:
        passing = [each for each in file if "PASS" in each.filter and each.start in region]
    calls = {(each.start, allele) for each in passing for allele in each.alts or ()}
    yield f"The deep region is {len(region):,} bases at {DEPTH:,} molecules: {reads.pairs:,} pairs."
    found, false = 100 * len(calls & true) / len(true), 1e5 * len(calls - true) / len(region)
    yield Figure(f"Alleles at {ALLELE_SHARE:.1%} found, of {len(true)}", found, "%", at_least(95))
    yield Figure("False calls in 100 kb", false, target=at_most(1))
