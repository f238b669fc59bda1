"""seal somatic against GATK's Mutect2 and its filter, on simulated tumours at 100× and 2,000×.

GATK is timed without its orientation steps, though Seal is timed with its own. Its calls are scored
with them.
"""

from collections.abc import Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pysam

from seal_py.bench.measure import family_usage
from seal_py.bench.references import standard_reference
from seal_py.bench.results import Bars, Figure, Findings, at_least, at_most, difference, ratio
from seal_py.bench.session import Bench
from seal_py.bench.suites.call_samples import write_dictionary
from seal_py.bench.suites.call_scores import Variant, f1, normalized, of_kind
from seal_py.core.options import PROCESS_MEMORY
from seal_py.simulate.genome import Genome, N
from seal_py.simulate.tumour import Tumour

CONTIG, FASTA, TRUTH = "stretch", "ref.fa", "truth.vcf"
AGREEMENT = {"SNP": at_least(0.97), "Indel": at_least(0.92)}
MEMORY_PER_THREAD = 48 << 20


class Case(NamedTuple):
    depth: int
    """The tumour's. The normal has half of it."""
    bases: int
    spacing: int
    """Of the somatic variants, which lie far closer than a tumour's so that there are enough."""


CASES = Case(100, 1_000_000, 4000), Case(2000, 50_000, 1000)


def prepare(bench: Bench) -> None:
    for _, folder in chain(_cases(bench), _cases(bench, 10)):
        # This compiles the reference for the caller, which is done only once.
        first = bench.work / "first.bed"
        first.write_text(f"{CONTIG}\t0\t1\n")
        bench.run(_by_seal(bench, folder, bench.work / "first.vcf", "--intervals", first))


def run(bench: Bench) -> Findings:
    for (case, folder), (_, tenth) in zip(_cases(bench), _cases(bench, 10), strict=True):
        yield (
            f"{case.depth:,}×: a tumour with clones at 5% to 50%, and its normal at half that, "
            f"simulated over {case.bases:,} bases of {standard_reference(bench).description}"
        )
        yield from _measure(bench, f"{case.depth:,}×", folder)
        for size, reads in ("about a tenth", tenth), ("all", folder):
            yield _memory(bench, f"{case.depth:,}×: peak memory for {size} of the bases", reads)


def _cases(bench: Bench, part: int = 1) -> Iterator[tuple[Case, Path]]:
    reference = standard_reference(bench)

    def make(case: Case, folder: Path) -> None:
        codes = reference.primary().codes
        codes = codes[codes != N][-case.bases :]
        tumour = Tumour.grown(Genome((CONTIG,), np.array([0, len(codes)]), codes), case.spacing)
        tumour.reference.write(folder / FASTA)
        pysam.faidx(str(folder / FASTA))
        write_dictionary(folder / FASTA)
        (folder / TRUTH).write_text(tumour.truth())
        first, second = folder / "1.fq", folder / "2.fq"
        for name, depth in ("tumour", case.depth), ("normal", case.depth // 2):
            tumour.write_reads(first, second, depth, is_normal=name == "normal")
            flags = ("-r", folder / FASTA, "-1", first, "-2", second, "--sample", name)
            bench.run(bench.seal("seqal", *flags, "-o", folder / f"{name}.bam"))
        first.unlink()
        second.unlink()

    for full in CASES:
        case = full._replace(bases=bench.options.scaled(full.bases // part, 6 * full.spacing))
        name = f"{reference.name}-tumour-{case.depth}-{case.bases}"
        yield case, bench.cached(name, partial(make, case))


def _measure(bench: Bench, name: str, folder: Path) -> Findings:
    def calls(vcf: Path) -> set[Variant]:
        return passing(bench.work, folder / FASTA, vcf)

    output = bench.work / f"{folder.name}.seal.vcf"
    cpu = bench.time(f"{name}: seal somatic", _by_seal(bench, folder, output)).cpu
    yield Figure(f"{name}: CPU time", cpu, "s")
    truth, ours, theirs, peer = calls(folder / TRUTH), calls(output), None, None
    if bench.find("gatk"):
        output = bench.work / f"{folder.name}.gatk.vcf"
        peer = _by_gatk(bench, name, folder, CONTIG, output)
        peer -= _by_gatk(bench, "Start-up", folder, f"{CONTIG}:1-1", bench.work / "none.vcf")
        theirs = calls(_with_orientation(bench, folder, output))
        yield Bars(
            f"{name}: from BAMs to filtered calls", "CPU seconds", {"Seal": cpu, "GATK": peer}
        )
    yield Figure(
        f"{name}: against GATK",
        ratio(peer, cpu),
        "×",
        at_least(30, 50),
        "the CPU time of Mutect2 and FilterMutectCalls, less their start-up, over seal somatic's",
    )
    for kind, target in AGREEMENT.items():
        if not (true := of_kind(kind, truth)):
            continue
        found = of_kind(kind, ours)
        yield Figure(f"{name}: {kind} F1, of {len(true):,} true", score := f1(true, found))
        if theirs is not None and (expected := of_kind(kind, theirs)):
            lead = difference(score, f1(true, expected))
            yield Figure(f"{name}: {kind} F1, less GATK's", lead, target=at_least(-0.005))
            yield Figure(f"{name}: {kind} F1 against GATK", f1(expected, found), target=target)


def _memory(bench: Bench, name: str, folder: Path) -> Figure:
    cap = PROCESS_MEMORY + MEMORY_PER_THREAD * bench.options.threads
    command = _by_seal(bench, folder, bench.work / "capped.vcf", "--memory", cap)
    own = bench.time(f"{name}, in {cap >> 20} MiB", command, probe=family_usage).peaks.get("own", 0)
    return Figure(name, own / 2**20, "MiB", at_most(cap >> 20))


def passing(work: Path, reference: Path, vcf: Path) -> set[Variant]:
    """The alleles of the sites that pass."""
    with pysam.VariantFile(str(normalized(work, reference, vcf, None))) as file:
        return {
            Variant(record.contig, record.pos, str(record.ref), allele, 1)
            for record in file
            if set(record.filter) <= {"PASS"} and (allele := (record.alts or "*")[0]).isalpha()
        }


def _by_seal(bench: Bench, folder: Path, output: Path, *flags: object) -> list[object]:
    reads = (folder / "tumour.bam", "--normal", folder / "normal.bam")
    return list(bench.seal("somatic", *reads, "-r", folder / FASTA, "-o", output, *flags))


def _by_gatk(bench: Bench, name: str, folder: Path, region: str, output: Path) -> float:
    """With one thread for its pair-HMM, as more would only add to its CPU time."""
    raw = output.with_suffix(".raw.vcf")
    reads = ("-I", folder / "tumour.bam", "-I", folder / "normal.bam", "-normal", "normal")
    commands = {
        "Mutect2": (*reads, "-L", region, "-O", raw, "--native-pair-hmm-threads", 1),
        "FilterMutectCalls": ("-V", raw, "-O", output),
    }
    return sum(
        bench.time(
            f"{name}: {tool}", ["gatk", tool, "-R", folder / FASTA, *flags], short_seconds=0
        ).cpu
        for tool, flags in commands.items()
    )


def _with_orientation(bench: Bench, folder: Path, output: Path) -> Path:
    """The calls of `_by_gatk`, filtered again."""
    counts, priors = (output.with_suffix(f".{name}.tar.gz") for name in ("f1r2", "priors"))
    reference, raw = ("-R", folder / FASTA), ("-V", output.with_suffix(".raw.vcf"))
    bench.run(["gatk", "CollectF1R2Counts", *reference, "-I", folder / "tumour.bam", "-O", counts])
    bench.run(["gatk", "LearnReadOrientationModel", "-I", counts, "-O", priors])
    bench.run(["gatk", "FilterMutectCalls", *reference, *raw, "--ob-priors", priors, "-O", output])
    return output
