"""The standalone tools beside samtools and Picard, at compression level 1 and the same memory."""

from pathlib import Path
from typing import Any

import pysam

from seal_py.bench import aligners
from seal_py.bench.measure import Command
from seal_py.bench.reads import headline_reads
from seal_py.bench.results import Bars, Figure, Findings, at_least, at_most, ratio
from seal_py.bench.session import Bench

MEMORY_MB = 2048


def prepare(bench: Bench) -> None:
    aligners.index_for_seal(bench, headline_reads(bench))


def run(bench: Bench) -> Findings:
    reads, work, threads = headline_reads(bench), bench.work, bench.options.threads
    yield str(reads)
    samtools, picard = bench.find("samtools"), bench.find("PicardCommandLine")
    unsorted, ordered = aligners.with_seal(bench, reads).path, work / "ordered.bam"
    if samtools:  # So that no tool reads its own compression.
        bench.run(["samtools", "view", "-1", "-@", threads, "-o", work / "input.bam", unsorted])
        unsorted = work / "input.bam"
    cpu: dict[str, float] = {}
    sizes: dict[str, int] = {}

    def time(name: str, output: Path, *pipeline: Command, **settings: Any) -> None:
        cpu[name] = bench.time(f"{reads.name}: {name}", *pipeline, **settings).cpu
        sizes[name] = output.stat().st_size

    same = ("--compression-level", 1, "--memory", f"{MEMORY_MB}M", "-o")
    time("Seal readsort", ordered, bench.seal("readsort", unsorted, *same, ordered))
    if samtools:
        memory = ("-@", threads, "-m", f"{MEMORY_MB // threads}M")
        sort = ["samtools", "sort", "-l", 1, *memory, "--write-index", "-o", ordered, unsorted]
        time("samtools sort", ordered, sort)

    marked = work / "marked.bam"
    time("Seal markdup", marked, bench.seal("markdup", ordered, *same, marked))
    if samtools:
        collate = ["samtools", "collate", "-O", "-u", ordered, work / "collate"]
        marking = aligners.samtools_marking(bench, "-", marked, f"{MEMORY_MB}M")
        time("samtools markdup", marked, collate, *marking)
    if picard:
        empty = work / "no-reads.bam"
        with pysam.AlignmentFile(str(ordered)) as file:
            pysam.AlignmentFile(str(empty), "wb", template=file).close()
        files = ("-O", marked, "-M", work / "picard.txt", "--TMP_DIR", work)
        command = ["PicardCommandLine", "MarkDuplicates", *files, "--COMPRESSION_LEVEL", 1]
        command += ["--CREATE_INDEX", "true", "-I"]
        java = {"JAVA_OPTIONS": f"-Xmx{MEMORY_MB}m -XX:+UseSerialGC"}
        start_up = bench.time("Picard's start-up", [*command, empty], environment=java)
        time("Picard", marked, [*command, ordered], environment=java)
        cpu["Picard"] -= start_up.cpu
        yield "Java's start-up is taken off Picard's time."

    if reads.sites:
        table, sites = work / "recal.table", ("--known-sites", reads.sites)
        count = ("recab", "table", ordered, "-r", reads.reference.fasta, *sites, "-o", table)
        time("Seal recab table", table, bench.seal(*count))
    if samtools:
        time("samtools view -c", ordered, ["samtools", "view", "-c", ordered])

    for ours, theirs, against, target in (
        ("Seal readsort", "samtools sort", "samtools sort", 1),
        ("Seal markdup", "samtools markdup", "samtools collate, fixmate, sort, markdup", 2),
        ("Seal markdup", "Picard", "Picard MarkDuplicates", 4),
    ):
        name = f"{ours.removeprefix('Seal ')} against {against}"
        faster, basis = ratio(cpu.get(theirs), cpu[ours]), f"CPU time of {against} over Seal's"
        yield Figure(f"{name}: speed", faster, "×", at_least(target), basis)
        larger, basis = (
            ratio(sizes[ours], sizes.get(theirs)),
            f"Seal's bytes over those of {theirs}",
        )
        yield Figure(f"{name}: size of the BAM", larger, "×", basis=basis)
    slower = ratio(cpu.get("Seal recab table"), cpu.get("samtools view -c"))
    basis = "Seal's CPU time over that of only reading the BAM"
    yield Figure("recab table: CPU time over samtools view -c", slower, "×", at_most(3), basis)
    for title, names in {
        "Sorting": ("Seal readsort", "samtools sort"),
        "Marking duplicates": ("Seal markdup", "samtools markdup", "Picard"),
        "Counting covariates": ("Seal recab table", "samtools view -c"),
    }.items():
        if present := {name: cpu[name] for name in names if name in cpu}:
            yield Bars(title, "CPU seconds", present)
