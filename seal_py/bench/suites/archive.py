"""What is kept: the sizes of BAM and CRAM on real reads, and what CRAM adds to the job."""

import gzip
import os
import time
from dataclasses import replace
from pathlib import Path

import pysam

from seal_py.bench import aligners
from seal_py.bench.reads import Reads, given
from seal_py.bench.references import FASTA, RealSample, Reference, fingerprint
from seal_py.bench.results import Bars, Figure, Findings, at_most, ratio
from seal_py.bench.session import Bench
from seal_py.core.options import JobOptions
from seal_py.formats.fasta import read_fasta
from seal_py.pipeline.read_sums import sum_alignments

# What A, C, G and T become. Each keeps complements, so the reads fit their genome as before.
SPELLINGS = (b"ACGT", b"TCGA", b"AGCT", b"TGCA", b"CATG", b"GATC", b"CTAG", b"GTAC")
KEPT, NEWER = ("--keep-qualities",), ("--cram-version", "3.1")
OUTPUTS: dict[str, tuple[str, ...]] = {
    "BAM": ("bam",),
    "CRAM 3.0": ("cram",),
    "CRAM 3.1": ("cram", *NEWER),
    "BAM, qualities kept": ("bam", *KEPT),
    "CRAM 3.0, qualities kept": ("cram", *KEPT),
    "CRAM 3.1, qualities kept": ("cram", *KEPT, *NEWER),
}


def prepare(bench: Bench) -> None:
    if reads := respelled(bench):
        aligners.index_for_seal(bench, reads)


def run(bench: Bench) -> Findings:
    if not (reads := respelled(bench)):
        yield Figure("BAM: size against samtools' default", None, "%", at_most(12))
        return
    yield (
        f"{reads} They are real reads, in copies that each spell the bases of the reads and the "
        "genome another way. Every job recalibrates and writes a gVCF."
    )
    cpu, sizes = {}, {}
    for name, (extension, *flags) in OUTPUTS.items():
        output = bench.work / f"archive.{extension}"
        flags += ["--known-sites", str(reads.sites), "--call", "gvcf", "-o", str(output)]
        cpu[name] = bench.time(name, bench.seal("seqal", *reads.arguments, *flags)).cpu
        sizes[name] = output.stat().st_size
        share = ratio(100 * sizes[name], _size_by_samtools(bench, reads, output))
        target = at_most(12) if extension == "bam" else None
        yield Figure(f"{name}: size against samtools' default", share and share - 100, "%", target)
        if extension == "cram":
            bam = cpu["BAM" + "".join(name.partition(",")[1:])]
            basis = "The job's CPU time to CRAM over that to BAM"
            yield Figure(f"{name}: cost of the job", cpu[name] / bam, "×", at_most(1.25), basis)
        if name == "CRAM 3.0, qualities kept":
            basis = "CPU time to decode and sum it for seal clean, over that of samtools fastq"
            yield Figure(
                f"{name}: cost of the check", _check(bench, reads, output), "×", None, basis
            )
    yield Bars("Size", "Bytes a read", {name: size / reads.count for name, size in sizes.items()})


def _check(bench: Bench, reads: Reads, cram: Path) -> float | None:
    """It is timed in this process, as one start of Python serves all of a folder's samples."""
    if not bench.find("samtools"):
        return None
    fasta = reads.reference.fasta
    command = ["samtools", "fastq", "--reference", fasta, cram]
    peer = bench.time("samtools fastq of the CRAM", command, output=Path(os.devnull))
    started = time.process_time()
    sum_alignments(str(cram), str(fasta), JobOptions(1, cluster=None))
    return ratio(time.process_time() - started, peer.cpu)


def _size_by_samtools(bench: Bench, reads: Reads, file: Path) -> int | None:
    if not bench.find("samtools"):
        return None
    copy = file.with_stem("samtools")
    bench.run(["samtools", "view", "-T", reads.reference.fasta, "-o", copy, file])
    return copy.stat().st_size


def respelled(bench: Bench) -> Reads | None:
    """Enough real reads to time, at their true depth and with no more duplicates than they had."""
    if not (real := RealSample.find(bench)):
        return None
    count = min(bench.options.scaled(len(SPELLINGS)), len(SPELLINGS))
    tables = [bytes.maketrans(b"ACGT", spelling) for spelling in SPELLINGS[:count]]

    def make(folder: Path) -> None:
        with open(folder / FASTA, "wb") as fasta:
            for contig in read_fasta(str(real.reference)):
                for number, table in enumerate(tables):
                    name = contig.name + f"_{number}" * bool(number)
                    fasta.write(
                        b">%b\n%b\n" % (name.encode(), bytes(contig.bases).translate(table))
                    )
        pysam.faidx(str(folder / FASTA))
        for source in (real.first, real.second):
            lines = gzip.decompress(source.read_bytes()).splitlines(keepends=True)
            bases = lines[1::4]
            with gzip.open(folder / source.name, "wb", compresslevel=1) as target:
                for table in tables:
                    lines[1::4] = [line.translate(table) for line in bases]
                    target.write(b"".join(lines))

    folder = bench.cached(f"respelled-{fingerprint(real.first)}-{count}", make)
    reference = Reference(folder / FASTA, "their own reference")
    lane = folder / real.first.name, folder / real.second.name
    return replace(given(bench, "real", reference, lane), sites=real.truth)
