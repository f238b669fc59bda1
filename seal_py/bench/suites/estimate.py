"""What `seal run --estimate` says, against what three unlike runs then take."""

import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pysam

from seal_py.bench.measure import disk_used, family_usage, final_bytes
from seal_py.bench.references import FASTA, RealSample
from seal_py.bench.results import Figure, Findings, at_most
from seal_py.bench.session import Bench
from seal_py.bench.suites.archive import respelled
from seal_py.core.options import JobOptions
from seal_py.formats.tables import table_bytes
from seal_py.simulate import Flowcell, Genome, Library, Trio, write_fastq_pairs, write_flowcell
from seal_py.workflow.estimate.run import estimate_workflow

FLOWCELL_BASES, TILE_CLUSTERS = 3_000_000, 300_000
SHARES = (0.4, 0.3, 0.2, 0.1)
# Each of the trio then has 12×.
TRIO_BASES, HAPLOTYPE_PAIRS = 4_000_000, 120_000
LEAST_BASES, LEAST_READS = 100_000, 3000
COLUMNS = ("sample", "fastq_1", "fastq_2")
DISK, CPU = at_most(30), at_most(2)
SITES = "sites.vcf"


@dataclass(frozen=True)
class Case:
    name: str
    input: Path
    reference: Path
    settings: dict[str, Any]


def prepare(bench: Bench) -> None:
    _flowcell(bench), _trio(bench), respelled(bench)


def run(bench: Bench) -> Findings:
    yield (
        "The flowcell and the trio are simulated. Each run builds its index. An error is positive "
        "where the estimate is the higher."
    )
    for number, case in enumerate(_cases(bench)):
        yield from _compared(bench, case, bench.work / f"estimate-{number}")


def _compared(bench: Bench, case: Case, folder: Path) -> Findings:
    folder.mkdir()
    output, scratch = folder / "results", folder / "scratch"
    settings = case.settings | {"reference": shutil.copy(case.reference, folder)}
    options = JobOptions(bench.options.threads, work_dir=scratch, cluster=None)
    estimate = estimate_workflow(case.input, output, options=options, **settings)
    flags = [f"--{key.replace('_', '-')}={value}" for key, value in settings.items()]
    cost = bench.time(
        case.name,
        bench.seal("run", case.input, "-o", output, "--work-dir", scratch, *flags),
        short_seconds=0,
        probe=lambda pid: {"scratch": disk_used(scratch), **family_usage(pid)},
    )
    disk = final_bytes(output)
    error = 100 * (estimate.disk_bytes / disk - 1)
    slower = estimate.cpu_seconds / cost.cpu
    yield Figure(f"{case.name}: final disk", disk / 1e6, "MB")
    yield Figure(f"{case.name}: error of the final disk", error, "%")
    yield Figure(f"{case.name}: size of that error", abs(error), "%", DISK)
    yield Figure(f"{case.name}: CPU time", cost.cpu, "s")
    yield Figure(f"{case.name}: estimated CPU time", estimate.cpu_seconds, "s")
    basis = "The larger of those two over the smaller"
    yield Figure(f"{case.name}: factor between them", max(slower, 1 / slower), "×", CPU, basis)
    for name, stated, peak in [
        ("scratch", estimate.scratch_bytes, cost.peaks.get("scratch")),
        ("memory", estimate.memory_bytes, cost.peaks.get("own")),
    ]:
        over = stated / peak if peak else None
        yield Figure(f"{case.name}: {name}", over, "×", basis="The estimate over the measured peak")
    shutil.rmtree(folder)


def _cases(bench: Bench) -> Iterator[Case]:
    lab = _flowcell(bench)
    yield Case("Flowcell to BAM", lab / "run", lab / FASTA, {"known_sites": lab / SITES})
    if (reads := respelled(bench)) and (real := RealSample.find(bench)):
        table, targets = bench.work / "real.csv", bench.work / "real.bed"
        table.write_bytes(table_bytes([COLUMNS, ("real", *map(str, reads.lanes[0]))]))
        with pysam.VariantFile(str(real.truth)) as truth:  # The reads lie where it has variants.
            places = [record.pos for record in truth]
        rows = (f"{name}\t{min(places)}\t{max(places)}\n" for name in reads.reference.layout()[0])
        targets.write_text("".join(rows))
        settings = {"format": "cram", "call": "gvcf", "intervals": targets}
        settings["known_sites"] = reads.sites
        yield Case("Real reads to CRAM and a gVCF", table, reads.reference.fasta, settings)
    lab = _trio(bench)
    yield Case("A table to joint calls", lab / "trio.csv", lab / FASTA, {"call": "joint"})


def _family(bench: Bench, folder: Path, bases: int) -> Trio:
    trio = Trio.random(Genome.random((bench.options.scaled(bases, LEAST_BASES),)))
    trio.reference.write(folder / FASTA)
    trio.write_known_sites(folder / SITES)
    return trio


def _flowcell(bench: Bench) -> Path:
    clusters = bench.options.scaled(TILE_CLUSTERS, LEAST_READS)

    def make(folder: Path) -> None:
        trio, names = _family(bench, folder, FLOWCELL_BASES), tuple("abcd")
        people = [each for number in range(len(names)) for each in trio.haplotypes(number % 3)]
        flowcell = Flowcell(names, SHARES, lanes=2, tiles=2, clusters=clusters)
        write_flowcell(folder / "run", trio.reference, flowcell, people)

    return bench.cached(f"estimate-flowcell-{clusters}", make)


def _trio(bench: Bench) -> Path:
    pairs = bench.options.scaled(HAPLOTYPE_PAIRS, LEAST_READS)

    def make(folder: Path) -> None:
        trio, rows = _family(bench, folder, TRIO_BASES), [COLUMNS]
        for person, name in enumerate(("mother", "father", "child")):
            for lane, haplotype in enumerate(trio.haplotypes(person), 1):
                first, second = (f"{name}_L00{lane}_R{mate}.fastq.gz" for mate in (1, 2))
                library, seed = Library(read_length=100), len(rows)
                write_fastq_pairs(
                    folder / first, folder / second, haplotype.genome, pairs, library, seed
                )
                rows.append((name, first, second))
        (folder / "trio.csv").write_bytes(table_bytes(rows))

    return bench.cached(f"estimate-trio-{pairs}", make)
