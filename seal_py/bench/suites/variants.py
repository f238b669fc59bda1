"""Variants against the truth: Seal's own, and bcftools' from Seal's and bwa mem's BAM.

With the user's reads and truth, it scores Seal alone, as the peers would take days on a genome.
"""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from seal_py.bench import aligners
from seal_py.bench.aligners import BWA
from seal_py.bench.results import Figure, Findings, at_least
from seal_py.bench.session import Bench
from seal_py.bench.suites.call_samples import OWN, SIMULATED, Sample, called_by_seal, samples
from seal_py.bench.suites.call_scores import Variant, against_truth, read_calls

TARGETS = {"SNP": at_least(-0.001, 0), "Indel": at_least(-0.005, 0)}


def prepare(bench: Bench) -> None:
    for sample in samples(bench):
        aligners.index_for_seal(bench, sample.reads)
        if sample.reads.name != OWN:
            aligners.index_for_peer(bench, BWA, sample.reads)


def run(bench: Bench) -> Findings:
    for sample in samples(bench):
        reads = sample.reads
        yield str(reads)
        if not sample.truth:
            bench.absent.add("the truth of your own reads (--truth and --confident)")
            yield Figure(f"{reads.name}: F1", None)
            continue
        truth = set(read_calls(bench.work, reads.reference.fasta, sample.truth, sample.confident))
        aligned, vcf = called_by_seal(bench, sample, "vcf")
        ours = set(read_calls(bench.work, reads.reference.fasta, vcf, sample.confident))
        yield from against_truth(reads.name, truth, {"Seal": ours})
        if reads.name != OWN and bench.find("bcftools"):
            yield from _by_bcftools(bench, sample, aligned.path, truth)


def _by_bcftools(bench: Bench, sample: Sample, bam: Path, truth: set[Variant]) -> Findings:
    """A caller that takes the alignments as they are shows more of an aligner's faults."""
    reads, bams = sample.reads, {"Seal": bam}
    by_bwa = aligners.with_peer(bench, BWA, reads)
    if finished := aligners.finished_by_samtools(bench, reads, by_bwa):
        bams[BWA] = finished.path
    with ThreadPoolExecutor(bench.options.threads) as pool:
        files = list(pool.map(partial(_pile_up, bench, sample), bams.values()))
    calls = {
        name: _alleles(set(read_calls(bench.work, reads.reference.fasta, file, sample.confident)))
        for name, file in zip(bams, files, strict=True)
    }
    targets = TARGETS if reads.name == SIMULATED else None
    yield from against_truth(f"{reads.name}, by bcftools", _alleles(truth), calls, BWA, targets)


def _alleles(calls: set[Variant]) -> set[Variant]:
    return {each._replace(copies=1) for each in calls}


def _pile_up(bench: Bench, sample: Sample, bam: Path) -> Path:
    calls, fasta = bam.with_suffix(".piled.vcf"), sample.reads.reference.fasta
    bench.run(
        ["bcftools", "mpileup", "-Ou", "-f", fasta, "-R", sample.confident, bam],
        ["bcftools", "call", "-mv", "-o", calls],
    )
    return calls
