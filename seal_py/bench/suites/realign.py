"""Realigning a sorted BAM, against the job from FASTQ and against samtools in a pipe."""

from pathlib import Path

from seal_py.bench.aligners import index_for_seal
from seal_py.bench.measure import Command, Cost, family_usage
from seal_py.bench.reads import Reads, Recipe, headline_reads, simulated
from seal_py.bench.results import Bars, Figure, Findings, at_most, ratio
from seal_py.bench.session import Bench
from seal_py.core.options import PROCESS_MEMORY

# Small enough for the smaller input to fill it, so that any growth shows.
MEMORY_PER_THREAD = 48 << 20


def prepare(bench: Bench) -> None:
    index_for_seal(bench, headline_reads(bench))
    _tenth(bench)


def run(bench: Bench) -> Findings:
    reads, output = headline_reads(bench), bench.work / "realigned"
    yield str(reads)
    reference = ("-r", reads.reference.fasta)

    def seqal(label: str, *flags: object, before: tuple[Command, ...] = ()) -> Cost:
        command = bench.seal("seqal", *flags, "-o", output / "x.bam")
        return bench.time(f"Seal seqal, {label}", *before, command, into=output, probe=family_usage)

    bam, cram = (_archive(bench, reads, suffix) for suffix in ("bam", "cram"))
    seconds = {
        "From FASTQ": seqal("from FASTQ, to compare with realigning", *reads.arguments).cpu,
        "From BAM": seqal("realigning BAM", *reference, "-1", bam).cpu,
        "From CRAM": seqal("realigning CRAM", *reference, "-1", cram).cpu,
    }
    if samtools := bench.find("samtools"):
        collate = [samtools, "collate", "-u", "-O", bam, bench.work / "collate"]
        pipe = collate, [samtools, "fastq", "-"]
        seconds["Through samtools"] = seqal(
            "after samtools", *reference, "-1", "-", before=pipe
        ).cpu
    for kind, target in (("BAM", at_most(1.5)), ("CRAM", None)):
        yield Figure(
            f"Realigning a sorted {kind}, over the job from gzip FASTQ",
            seconds[f"From {kind}"] / seconds["From FASTQ"],
            "×",
            target,
            basis=f"The job's CPU time from {kind} over that from FASTQ",
        )
    yield Figure(
        "Realigning a sorted BAM, over samtools collate and fastq piped into Seal",
        ratio(seconds["From BAM"], seconds.get("Through samtools")),
        "×",
        at_most(1),
        basis="Seal's CPU time over that of the whole pipe",
    )
    yield Bars("To a sorted, marked BAM", "CPU seconds", seconds)

    cap = PROCESS_MEMORY + MEMORY_PER_THREAD * bench.options.threads
    for size, file in [("a tenth", _archive(bench, _tenth(bench), "bam")), ("all", bam)]:
        label = f"realigning {size} of the reads in {cap >> 20} MiB"
        own = seqal(label, *reference, "-1", file, "--memory", cap).peaks.get("own", 0)
        name = f"Peak memory for {size} of the reads, without the mapped index"
        yield Figure(name, own / 2**20, "MiB", at_most(cap >> 20))


def _tenth(bench: Bench) -> Reads:
    return simulated(bench, Recipe.load(bench, "2x150", 0.1))


def _archive(bench: Bench, reads: Reads, suffix: str) -> Path:
    path = bench.work / f"{reads.name}-{reads.pairs}.{suffix}"
    bench.run(bench.seal("seqal", *reads.arguments, "-o", path))
    return path
