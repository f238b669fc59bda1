"""Deep panels and tiled amplicons: passing calls against the truth, beside GATK's defaults.

GATK calls from the BAM that Seal wrote, so an amplicon's reads are not marked as duplicates for it.
"""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pysam

from seal_py.bench.references import standard_reference
from seal_py.bench.results import Figure, Findings, at_least, difference
from seal_py.bench.session import Bench
from seal_py.bench.suites.call_samples import write_dictionary
from seal_py.bench.suites.call_scores import Variant, f1, read_calls
from seal_py.simulate.genome import LETTERS, N
from seal_py.simulate.panel import FASTA, FIRST, PRIMERS, SECOND, TRUTH, Panel

CONTIGS, DEPTHS = 100, (20, 5000)


def prepare(bench: Bench) -> None:
    for _, _, folder in _panels(bench):
        bench.run(bench.seal("index", "--if-missing", folder / FASTA))


def run(bench: Bench) -> Findings:
    for name, panel, folder in _panels(bench):
        yield (
            f"{name}: {panel.contigs * panel.targets:,} targets of {DEPTHS[0]} to {DEPTHS[1]:,} "
            f"molecules each, cut from {standard_reference(bench).description} and simulated"
        )
        yield from _measure(bench, name, panel, folder)


def _panels(bench: Bench) -> Iterator[tuple[str, Panel, Path]]:
    reference, contigs = standard_reference(bench), bench.options.scaled(CONTIGS, 3)

    def make(panel: Panel, folder: Path) -> None:
        codes = reference.primary().codes
        panel.write(folder, LETTERS[codes[codes != N]].tobytes().decode())
        pysam.faidx(str(folder / FASTA))
        write_dictionary(folder / FASTA)

    for name in ("capture", "amplicons"):
        panel = Panel(name == "amplicons", contigs, depths=DEPTHS)
        yield name, panel, bench.cached(f"{reference.name}-{name}-{contigs}", partial(make, panel))


def _measure(bench: Bench, name: str, panel: Panel, folder: Path) -> Findings:
    fasta, bam = folder / FASTA, bench.work / f"{name}.bam"

    def calls(vcf: Path) -> set[Variant]:
        return set(read_calls(bench.work, fasta, vcf, None))

    lane = ("-1", folder / FIRST, "-2", folder / SECOND)
    fused = bench.seal("seqal", "-r", fasta, *lane, "--call", "vcf", "-o", bam)
    bench.time(f"{name}: Seal, FASTQ to VCF", fused)
    truth, ours = calls(folder / TRUTH), {name: calls(bam.with_suffix(".vcf.gz"))}
    if panel.is_amplicon:
        vcf = bench.work / "primers.vcf"
        command = bench.seal("call", bam, "-r", fasta, "--primers", folder / PRIMERS, "-o", vcf)
        bench.time(f"{name}: seal call --primers", command)
        ours[f"{name} with --primers"] = calls(vcf)
    theirs = None
    if bench.find("gatk"):
        vcf = bench.work / f"{name}.gatk.vcf"
        flags = ("-R", fasta, "-I", bam, "-O", vcf, "--native-pair-hmm-threads", 1)
        bench.time(f"{name}: GATK, VCF", ["gatk", "HaplotypeCaller", *flags])
        theirs = f1(truth, calls(vcf))
    for title, found in ours.items():
        score = f1(truth, found)
        yield Figure(f"{title}: F1, of {len(truth):,} true", score, target=at_least(0.995))
        yield Figure(f"{title}: missed", len(truth - found))
        yield Figure(f"{title}: false", len(found - truth))
        yield Figure(f"{title}: F1, less GATK's", difference(score, theirs), target=at_least(0))
