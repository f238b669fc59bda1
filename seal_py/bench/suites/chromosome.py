"""A user's job: 30× of chr20 through seal run, to a recalibrated BAM and a gVCF."""

import json
import re
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pysam

from seal_py.bench import aligners, gil
from seal_py.bench.aligners import BWA
from seal_py.bench.measure import Cost
from seal_py.bench.reads import Reads, Recipe, given, simulated_as_bgzf
from seal_py.bench.references import chr20
from seal_py.bench.results import Bars, Figure, Findings, at_least, at_most, ratio
from seal_py.bench.session import SEAL, Bench
from seal_py.bench.suites.call_samples import write_dictionary

# The peers get the reads of this many bases, and take about three CPU minutes over them.
PART_BASES = 1_000_000
# With this many threads, the input is read as it is on a large machine.
TRACED_THREADS = 8
GENOME_PAIRS = 400_000_000
SAMPLE = "sample"


@dataclass(frozen=True)
class Done:
    cost: Cost
    record: dict[str, Any]
    gil_seconds: float
    """In all of its processes, if they ran under the meter."""


def prepare(bench: Bench) -> None:
    reads = _reads(bench)
    aligners.index_for_seal(bench, reads)
    aligners.index_for_peer(bench, BWA, reads)
    write_dictionary(reads.reference.fasta)


def run(bench: Bench) -> Findings:
    reads = _reads(bench)
    yield str(reads)
    programs = {"Seal": SEAL} | ({"the baseline": (b,)} if (b := bench.options.baseline) else {})
    few = _first_pairs(bench, reads)
    for program in programs.values():
        _seal_run(bench, few, program)  # This makes what a reference needs only once.
    runs: dict[str, list[Done]] = {name: [] for name in programs}
    for _ in range(bench.options.repeats):
        for name in reversed(programs):
            bench.progress.note(f"Timing {name}")
            runs[name].append(_seal_run(bench, reads, programs[name]))
    best = {name: min(each, key=lambda done: done.cost.cpu) for name, each in runs.items()}
    bench.runs |= {f"{name}, seal run": done.cost for name, done in best.items()}
    ours = best["Seal"]
    yield Figure("CPU time", ours.cost.cpu, "s")
    yield Figure("Speed", reads.pairs / ours.cost.cpu, "pairs/CPU s")
    if theirs := best.get("the baseline"):
        yield (
            "The two ran in turn, and the quickest run of each counts. The kernel's time varies "
            "most, with what a fresh page of the cache costs, so the second ratio leaves it out."
        )
        basis = "The baseline's CPU time over Seal's"
        times = theirs.cost.cpu / ours.cost.cpu
        yield Figure("Against the baseline", times, "×", at_least(1.6, 2.2), basis)
        times = (theirs.cost.cpu - theirs.cost.system) / (ours.cost.cpu - ours.cost.system)
        yield Figure("The same, in user time", times, "×", basis=basis)

    seconds = {stage["name"]: stage["cpu_seconds"] for stage in ours.record["stages"]}
    seconds["reading, checksums and Snakemake"] = ours.cost.cpu - sum(seconds.values())
    shares = {name: 100 * each / ours.cost.cpu for name, each in seconds.items()}
    yield from (Figure(f"Share: {name}", share, "%") for name, share in shares.items())
    yield Bars("Each stage's share", "% of the CPU time", shares)
    part, region = _part(bench, reads)
    yield from _against_the_peers(bench, part, region, ours.cost.cpu / reads.pairs)
    yield from _serial_time(bench, reads, part)


def _reads(bench: Bench) -> Reads:
    return simulated_as_bgzf(bench, Recipe.load(bench, "chr20"), chr20(bench))


def _first_pairs(bench: Bench, reads: Reads, count: int = 500) -> Reads:
    lane = tuple(bench.work / f"few_R{mate}.fastq" for mate in (1, 2))
    for source, target in zip(reads.lanes[0], lane, strict=True):
        with pysam.FastxFile(str(source)) as file:
            target.write_text("".join(f"{r}\n" for r, _ in zip(file, range(count), strict=False)))
    return replace(reads, lanes=[lane], pairs=count)


def _results(bench: Bench) -> Path:
    return bench.work / "results"


def _seal_run(
    bench: Bench,
    reads: Reads,
    program: tuple[str, ...],
    threads: int | None = None,
    environment: Mapping[str, str] | None = None,
) -> Done:
    table, results = bench.work / "samples.csv", _results(bench)
    table.write_text("sample,fastq_1,fastq_2\n{},{},{}\n".format(SAMPLE, *reads.lanes[0]))
    shutil.rmtree(results, ignore_errors=True)
    for path in reads.lanes[0]:  # Into the page cache.
        bench.run(["cat", path], output=Path("/dev/null"))
    flags = ("-r", reads.reference.fasta, "--known-sites", reads.sites, "--call", "gvcf")
    words = bench.seal("run", table, *flags, "-o", results, threads=threads)[len(SEAL) :]
    cost = bench.run([*program, *words], environment=environment)
    logs = cost.log + "".join(path.read_text() for path in results.rglob("*.log"))
    held = sum(map(float, set(re.findall(gil.REPORT, logs))))
    return Done(cost, json.loads((results / "bam" / f"{SAMPLE}.job.json").read_text()), held)


def _serial_time(bench: Bench, reads: Reads, few: Reads) -> Findings:
    """What no number of cores can share. Some of the plan's and the input's also holds the GIL."""
    if not (meter := gil.meter_environment(bench)):
        return
    fixed, whole = (_seal_run(bench, each, SEAL, TRACED_THREADS, meter) for each in (few, reads))
    bam = _results(bench) / "bam" / f"{SAMPLE}.bam"
    work = whole.cost.cpu - fixed.cost.cpu
    serial = {"the GIL": whole.gil_seconds - fixed.gil_seconds} | {
        f"the {name}": seconds - fixed.record["serial_cpu_seconds"][name]
        for name, seconds in whole.record["serial_cpu_seconds"].items()
    }
    yield (
        f"Serial time is from a run on {TRACED_THREADS} threads, less that of one on {few.pairs:,} "
        "pairs. It is a sum of CPU times, and not a measurement on 64 cores."
    )
    yield Figure("That smaller run, which stands for start-up", fixed.cost.cpu, "s")
    yield from (Figure(f"Serial: {name}", 100 * each / work, "%") for name, each in serial.items())
    start_up = fixed.cost.cpu / (work * GENOME_PAIRS / (reads.pairs - few.pairs))
    share = 100 * (sum(serial.values()) / work + start_up)
    yield Figure("Serial in all, with a genome's share of start-up", share, "%", at_most(1))
    hashing = bench.time("MD5 of the BAM", ["md5sum", bam], short_seconds=0)
    yield "One thread hashes the BAM while the others write it, so that bounds only the last stage."
    yield Figure("The BAM's MD5", 100 * (hashing.cpu - hashing.system) / work, "%")


def _against_the_peers(bench: Bench, part: Reads, region: str, seconds_a_pair: float) -> Findings:
    aligned = aligners.with_peer(bench, BWA, part)
    marked = aligners.finished_by_samtools(bench, part, aligned)
    seconds = (
        {"bwa mem": aligned.cost.cpu, "samtools": marked.cost.cpu} if aligned and marked else {}
    )
    if marked and bench.find("gatk"):
        seconds |= _by_gatk(bench, part, marked.path, region)
    yield f"The peers ran on the {part.pairs:,} pairs of {region}. Java's start-up is taken off."
    basis = "Their CPU time for a pair over that of Seal's whole job"
    ours = seconds_a_pair * part.pairs
    first_two = sum(seconds[name] for name in ("bwa mem", "samtools")) if seconds else None
    yield Figure("Against bwa mem and samtools", ratio(first_two, ours), "×", basis=basis)
    chain = sum(seconds.values()) if "HaplotypeCaller" in seconds else None
    yield Figure("Against those, BQSR and HaplotypeCaller", ratio(chain, ours), "×", basis=basis)
    rates = {name: 1e6 * each / part.pairs for name, each in ({"Seal": ours} | seconds).items()}
    yield Bars("Cost of a pair", "CPU µs", rates)


def _part(bench: Bench, reads: Reads) -> tuple[Reads, str]:
    """The pairs that Seal placed in a stretch, two thirds along the reference."""
    mates: dict[str | None, dict[bool, str]] = {}
    with pysam.AlignmentFile(str(_results(bench) / "bam" / f"{SAMPLE}.bam")) as bam:
        contig, start = bam.references[0], 2 * bam.lengths[0] // 3
        end = min(start + bench.options.scaled(PART_BASES, 2000), bam.lengths[0])
        for read in bam.fetch(contig, start, end):
            if not read.is_supplementary:
                qualities = pysam.qualities_to_qualitystring(read.get_forward_qualities() or [])
                text = f"@{read.query_name}\n{read.get_forward_sequence()}\n+\n{qualities}\n"
                mates.setdefault(read.query_name, {})[read.is_read2] = text
    pairs = [mates[name] for name in sorted(mates, key=str) if len(mates[name]) == 2]
    lane = tuple(bench.work / f"part_R{mate}.fastq" for mate in (1, 2))
    for is_second, path in zip((False, True), lane, strict=True):
        path.write_text("".join(pair[is_second] for pair in pairs))
    part = replace(given(bench, "part", reads.reference, lane), sites=reads.sites)
    return part, f"{contig}:{start + 1}-{end}"


def _by_gatk(bench: Bench, part: Reads, bam: Path, region: str) -> dict[str, float]:
    """Each tool's time, less its time on one base."""
    sites = bench.work / "sites.bed.gz"
    with open(str(part.sites)) as vcf, open(sites.with_suffix(""), "w") as bed:
        for contig, position, _, bases, *_ in (row.split() for row in vcf if row[0] != "#"):
            bed.write(f"{contig}\t{int(position) - 1}\t{int(position) - 1 + len(bases)}\n")
    pysam.tabix_index(str(sites.with_suffix("")), preset="bed", force=True)
    seconds: dict[str, float] = {}
    for sign, where in ((-1, region.rpartition("-")[0]), (1, region)):
        table, applied, calls = (
            bam.with_suffix(f".{sign}.{e}") for e in ("txt", "bam", "g.vcf.gz")
        )
        tools = {
            "BaseRecalibrator": ("-I", bam, "--known-sites", sites, "-O", table),
            "ApplyBQSR": ("-I", bam, "--bqsr-recal-file", table, "-O", applied),
            "HaplotypeCaller": (
                *("-I", applied, "-ERC", "GVCF", "-O", calls),
                *("--native-pair-hmm-threads", 1),
            ),
        }
        for tool, flags in tools.items():
            command = ["gatk", tool, "-R", part.reference.fasta, "-L", where, *flags]
            cost = bench.time(f"{tool} on {where}", command, short_seconds=0)
            seconds[tool] = seconds.get(tool, 0) + sign * cost.cpu
    return seconds
