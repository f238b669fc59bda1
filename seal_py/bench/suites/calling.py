"""seal call against GATK's HaplotypeCaller: speed, agreement and accuracy.

Both call from one BAM, which is bwa mem's if that is installed, and Seal's otherwise.
"""

from functools import partial
from pathlib import Path
from typing import NamedTuple

import pysam

from seal_py.bench import aligners
from seal_py.bench.aligners import BWA
from seal_py.bench.results import Bars, Figure, Findings, at_least, at_most, ratio
from seal_py.bench.session import Bench
from seal_py.bench.suites.call_samples import (
    SIMULATED,
    Sample,
    called_by_seal,
    samples,
    write_dictionary,
)
from seal_py.bench.suites.call_scores import (
    against_truth,
    f1,
    of_kind,
    read_calls,
    share_on_same_side,
)

GATK = "GATK"
KINDS = {"vcf": "VCF", "gvcf": "gVCF"}
AGREEMENT = {"SNP": at_least(0.99), "Indel": at_least(0.95)}
ACCURACY = {"SNP": at_least(-0.0005, 0), "Indel": at_least(-0.003, 0)}
CLOSE_QUALITY = 10


class Calls(NamedTuple):
    cpu: float
    path: Path


def prepare(bench: Bench) -> None:
    for sample in samples(bench):
        fasta = sample.reads.reference.fasta
        aligners.index_for_seal(bench, sample.reads)
        aligners.index_for_peer(bench, BWA, sample.reads)
        write_dictionary(fasta)
        # This compiles the reference for the caller, which is done only once.
        empty = bench.work / "empty.fastq"
        empty.touch()
        flags = ("-r", fasta, "-1", empty, "--call", "vcf", "-o", bench.work / "empty.bam")
        bench.run(bench.seal("seqal", *flags))


def run(bench: Bench) -> Findings:
    for sample in samples(bench):
        yield str(sample.reads)
        yield from _measure(bench, sample)


def _measure(bench: Bench, sample: Sample) -> Findings:
    reads, name = sample.reads, sample.reads.name
    alone = called_by_seal(bench, sample, "")[0]
    fused = {kind: called_by_seal(bench, sample, kind)[0].cost.cpu for kind in KINDS}
    by_bwa = aligners.with_peer(bench, BWA, reads)
    finished = aligners.finished_by_samtools(bench, reads, by_bwa)
    bam = (finished or alone).path
    ours = {kind: _by_seal(bench, sample, bam, kind) for kind in KINDS}
    theirs = {kind: _by_gatk(bench, sample, bam, kind) for kind in KINDS if bench.find("gatk")}
    for kind, shown in KINDS.items():
        peer = theirs[kind].cpu if theirs else None
        yield Figure(f"{name}: {shown}, CPU time", ours[kind].cpu, "s")
        yield Figure(
            f"{name}: {shown}, against GATK",
            ratio(peer, ours[kind].cpu),
            "×",
            at_least(20, 40),
            "HaplotypeCaller's CPU time over seal call's",
        )
        yield Figure(
            f"{name}: cost of --call {kind}",
            fused[kind] / alone.cost.cpu,
            "×",
            at_most(2),
            "seal seqal's CPU time with --call over that without",
        )
    chain = None
    if theirs and by_bwa and finished:
        chain = by_bwa.cost.cpu + finished.cost.cpu + theirs["gvcf"].cpu
        times = {"Seal": fused["gvcf"], "bwa mem, samtools, GATK": chain}
        yield Bars(f"{name}: FASTQ to gVCF", "CPU seconds", times)
    yield Figure(
        f"{name}: FASTQ to gVCF",
        ratio(chain, fused["gvcf"]),
        "×",
        at_least(30),
        "the CPU time of bwa mem, samtools and HaplotypeCaller over seal seqal --call's",
    )
    if theirs:
        yield from _agreement(bench, sample, ours, theirs)
    if sample.truth:
        files = {"Seal": ours["vcf"].path} | ({GATK: theirs["vcf"].path} if theirs else {})
        read = partial(read_calls, bench.work, reads.reference.fasta, region=sample.confident)
        truth = set(read(sample.truth))
        # HaplotypeCaller filters nothing, so the two are compared before the filters.
        calls = {who: set(read(file, only_passing=False)) for who, file in files.items()}
        yield from against_truth(name, truth, calls, GATK, ACCURACY if name == SIMULATED else None)
        yield from against_truth(f"{name}, filtered", truth, {"Seal": set(read(files["Seal"]))})


def _agreement(
    bench: Bench, sample: Sample, ours: dict[str, Calls], theirs: dict[str, Calls]
) -> Findings:
    name = sample.reads.name
    found, expected = (
        read_calls(
            bench.work, sample.reads.reference.fasta, c["vcf"].path, None, only_passing=False
        )
        for c in (ours, theirs)
    )
    for kind, target in AGREEMENT.items():
        if wanted := of_kind(kind, expected.keys()):
            score = f1(wanted, of_kind(kind, found.keys()))
            yield Figure(f"{name}: {kind} F1 against GATK's {len(wanted):,}", score, "", target)
    shared = found.keys() & expected.keys()
    close = sum(abs(found[each] - expected[each]) <= CLOSE_QUALITY for each in shared)
    yield Figure(
        f"{name}: shared calls with GQ within {CLOSE_QUALITY}",
        ratio(100 * close, len(shared)),
        "%",
        at_least(95),
    )
    same = share_on_same_side(ours["gvcf"].path, theirs["gvcf"].path)
    yield Figure(f"{name}: gVCF bases on GATK's side of GQ 20", 100 * same, "%", at_least(99))


def _by_seal(bench: Bench, sample: Sample, bam: Path, kind: str) -> Calls:
    output = bam.with_suffix(f".seal.{kind}.vcf.gz")
    flags = ("-r", sample.reads.reference.fasta, "-o", output, *sample.intervals)
    command = bench.seal("call", bam, *flags, *(["--gvcf"] if kind == "gvcf" else []))
    return Calls(bench.time(f"{sample.reads.name}: seal call, {KINDS[kind]}", command).cpu, output)


def _by_gatk(bench: Bench, sample: Sample, bam: Path, kind: str) -> Calls:
    """Less its time on one base, which is Java's start-up.

    It has one thread for its pair-HMM, as more would only add to its CPU time.
    """
    output, fasta = bam.with_suffix(f".gatk.{kind}.vcf.gz"), sample.reads.reference.fasta
    command = [
        *("gatk", "HaplotypeCaller", "-R", fasta, "-I", bam, "-O", output),
        *("--native-pair-hmm-threads", 1, *(("-ERC", "GVCF") if kind == "gvcf" else ())),
    ]
    label = f"{sample.reads.name}: GATK, {KINDS[kind]}"
    with pysam.FastaFile(str(fasta)) as file:
        start_up = bench.time(f"{label} of one base", [*command, "-L", f"{file.references[0]}:1"])
    return Calls(bench.time(label, [*command, *sample.intervals]).cpu - start_up.cpu, output)
