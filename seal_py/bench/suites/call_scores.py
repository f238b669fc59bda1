"""Sets of calls, and how far two of them agree."""

import gzip
from collections.abc import Callable, Iterator, Mapping, Set
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pysam
import pysam.bcftools
from pysam.utils import SamtoolsError

from seal_py.bench.results import Bars, Figure, Findings, Target, difference
from seal_py.core.batch import Bytes
from seal_py.core.errors import InputError
from seal_py.genome.intervals import read_intervals

LEAST_QUALITY = 20
LONG_INDEL = 20


class Variant(NamedTuple):
    """One allele, split from any others, trimmed and moved left."""

    contig: str
    position: int
    reference: str
    allele: str
    copies: int


KINDS: dict[str, Callable[[int], bool]] = {
    "SNP": lambda change: change == 0,
    "Indel": lambda change: change > 0,
    f"Indel of over {LONG_INDEL} bases": lambda change: change > LONG_INDEL,
}


def normalized(work: Path, reference: Path, vcf: Path, region: Path | None) -> Path:
    """A copy whose records are as `Variant` describes. The next call replaces it."""
    fasta, normal = str(reference), work / "normal.vcf"
    inside = ("-T", _as_bed(region, fasta, work / "scored.bed")) if region else ()
    flags = ("-f", fasta, "-c", "w", "-m-", "--atomize", "--force", *inside, "-o", normal)
    try:
        pysam.bcftools.norm(*map(str, flags), str(vcf), catch_stdout=False)
    except SamtoolsError as error:
        raise InputError(f"Can't normalise the variants of {vcf}: {error}") from None
    return normal


def read_calls(
    work: Path, reference: Path, vcf: Path, region: Path | None, *, only_passing: bool = True
) -> dict[Variant, int]:
    """Each with its GQ, or 0. A record with a low QUAL is left out."""
    calls = {}
    with pysam.VariantFile(str(normalized(work, reference, vcf, region))) as file:
        if len(file.header.samples) != 1:
            raise InputError(f"{vcf} must have the genotypes of exactly one sample.")
        for record in file:
            allele, sample = (record.alts or "*")[0], record.samples[0]
            is_sure = record.qual is None or record.qual >= LEAST_QUALITY
            copies = sample["GT"].count(1)
            is_wanted = not only_passing or set(record.filter) <= {"PASS"}
            if allele.isalpha() and copies and is_sure and is_wanted:
                variant = Variant(record.contig, record.pos, str(record.ref), allele, copies)
                calls[variant] = sample.get("GQ") or 0
    return calls


def _as_bed(intervals: Path, fasta: str, bed: Path) -> Path:
    with pysam.FastaFile(fasta) as file:
        names, lengths = file.references, file.lengths
    found = read_intervals(str(intervals), dict(zip(names, lengths, strict=True)))
    rows = zip(found.contigs, found.starts, found.ends, strict=True)
    bed.write_text("".join(f"{names[contig]}\t{start}\t{end}\n" for contig, start, end in rows))
    return bed


def of_kind(kind: str, calls: Set[Variant]) -> set[Variant]:
    return {each for each in calls if KINDS[kind](abs(len(each.reference) - len(each.allele)))}


def f1(expected: Set[Variant], found: Set[Variant]) -> float:
    return 2 * len(expected & found) / (len(expected) + len(found))


def against_truth(
    title: str,
    truth: Set[Variant],
    calls: Mapping[str, Set[Variant]],
    peer: str | None = None,
    targets: Mapping[str, Target] | None = None,
) -> Findings:
    """`calls` has Seal's, and those of the `peer` if it is installed."""
    for kind in KINDS:
        if not (true := of_kind(kind, truth)):
            continue
        found = {name: of_kind(kind, each) for name, each in calls.items()}
        scores = {name: f1(true, each) for name, each in found.items()}
        yield Figure(f"{title}: {kind} F1, of {len(true):,} true", scores["Seal"])
        if peer is None:
            yield Figure(f"{title}: {kind}, missed", len(true - found["Seal"]))
            yield Figure(f"{title}: {kind}, false", len(found["Seal"] - true))
            continue
        lead = difference(scores["Seal"], scores.get(peer))
        yield Figure(f"{title}: {kind} F1, less {peer}'s", lead, target=(targets or {}).get(kind))
        yield Bars(f"{title}: {kind}", "1 − F1", {name: 1 - each for name, each in scores.items()})


def share_on_same_side(first: Path, second: Path) -> float:
    """Of the bases that two gVCFs cover, those whose GQ both put under 20, or both don't."""
    same = compared = 0
    for ours, theirs in zip(_sure_bases(first), _sure_bases(second), strict=True):
        size = min(len(ours), len(theirs))
        both = (ours[:size] > 0) & (theirs[:size] > 0)
        same += int(np.count_nonzero(both & (ours[:size] == theirs[:size])))
        compared += int(np.count_nonzero(both))
    return same / compared


def _sure_bases(gvcf: Path) -> Iterator[Bytes]:
    """For each contig, a byte for each base: 0 if it has no record, 2 if it is sure, or else 1."""
    contig, sides = None, bytearray()
    with gzip.open(gvcf, "rt") as lines:
        for fields in (line.split() for line in lines if not line.startswith("#")):
            if fields[0] != contig:
                yield np.frombuffer(sides, np.uint8)
                contig, sides = fields[0], bytearray()
            start, info = int(fields[1]) - 1, fields[7]
            end = int(info[4:]) if info.startswith("END=") else start + len(fields[3])
            sample = dict(zip(fields[8].split(":"), fields[9].split(":"), strict=False))
            side = 1 + (int(sample.get("GQ", "0").replace(".", "0")) >= LEAST_QUALITY)
            sides += bytes(max(start - len(sides), 0))
            sides[start:end] = bytes([side]) * (end - start)
    yield np.frombuffer(sides, np.uint8)
