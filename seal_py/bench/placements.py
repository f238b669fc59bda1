"""Where each simulated read belongs, where an aligner put it, and how often the two agree."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, pairwise
from pathlib import Path
from zlib import crc32

import numpy as np
import pysam
from numpy.typing import NDArray

from seal_py.simulate import Genome

# A row for each read: twice its pair's number, plus one for read 2. `contig` is the CRC of the
# name, as aligners may reorder contigs, or 0 if unmapped. `start` and `end` include the clips.
PLACEMENT = np.dtype(
    [("contig", "u4"), ("start", "i8"), ("end", "i8"), ("reverse", "?"), ("mapq", "u1")]
)
Placements = NDArray[np.void]
# And the score of each.
Scored = tuple[Placements, NDArray[np.int64]]
# Bases by which an end may be off.
TOLERANCE = 20
# As a true start: any place on the contig is right.
ANYWHERE = -(1 << 40)
SURE_MAPQ = 20
MAPQ_BANDS = (1, 10, 20, 30, 40, 50, 60, 61)
NOT_PRIMARY_OR_UNMAPPED = pysam.FSECONDARY | pysam.FSUPPLEMENTARY | pysam.FUNMAP
CLIPS = (pysam.CSOFT_CLIP, pysam.CHARD_CLIP)
_NUMBER = re.compile(r"\d+")


@dataclass(frozen=True)
class Accuracy:
    """Shares of all reads."""

    right_percent: float
    sure_percent: float
    wrong_per_million: float
    """Of those that are sure: at MAPQ 20 or more."""

    @classmethod
    def of(cls, placed: Placements, truth: Placements) -> "Accuracy":
        right, sure = are_right(placed, truth), placed["mapq"] >= SURE_MAPQ
        return cls(100 * right.mean(), 100 * sure.mean(), 1e6 * (sure & ~right).mean())


def calibration(
    mapqs: NDArray[np.integer], wrong: NDArray[np.bool_]
) -> Iterator[tuple[str, int, float]]:
    """For each band of MAPQ, its name, the reads that are wrong, and how many they claim to be.

    A read at MAPQ q claims to be wrong 10^(-q/10) of the time.
    """
    counts, errors = (np.bincount(each, minlength=61) for each in (mapqs, mapqs[wrong]))
    claims = counts[:61] * 10 ** (np.arange(61) / -10)
    for low, past in pairwise(MAPQ_BANDS):
        span = f"{low}" if past == low + 1 else f"{low} to {past - 1}"
        name = f"MAPQ {span}, of {counts[low:past].sum():,}"
        yield name, int(errors[low:past].sum()), float(claims[low:past].sum())


def contig_key(name: str) -> int:
    return crc32(name.encode())


def read(path: Path, pairs: int) -> Placements:
    """A pair's number is the first in its name, and may count from 0 or from 1."""
    placed = np.zeros(2 * pairs, PLACEMENT)
    with pysam.AlignmentFile(str(path)) as file:
        contigs = [contig_key(name) for name in file.references]
        for record in file:
            if record.flag & NOT_PRIMARY_OR_UNMAPPED:
                continue
            number = int(_NUMBER.findall(record.query_name or "")[0])
            placed[2 * (number % pairs) + record.is_read2] = _placement(record, contigs)
    return placed


def read_in_order(path: Path, count: int) -> Scored:
    """The first `count` reads of a file in the input's order, and their scores."""
    placed, scores = np.zeros(count, PLACEMENT), np.zeros(count, np.int64)
    with pysam.AlignmentFile(str(path)) as file:
        contigs = [contig_key(name) for name in file.references]
        for row, record in enumerate(_primaries(file, count)):
            if not record.is_unmapped:
                placed[row], scores[row] = _placement(record, contigs), _score(record)
    return placed, scores


def list_other_places(path: Path, count: int) -> NDArray[np.bool_]:
    """Whether each of the first `count` reads has an XA tag."""
    with pysam.AlignmentFile(str(path)) as file:
        return np.array([record.has_tag("XA") for record in _primaries(file, count)], bool)


def _primaries(file: pysam.AlignmentFile, count: int) -> Iterator[pysam.AlignedSegment]:
    return islice(
        (each for each in file if not (each.is_secondary or each.is_supplementary)), count
    )


def _placement(record: pysam.AlignedSegment, contigs: list[int]) -> tuple[int, ...]:
    before, after = clips(record)
    start, end = record.reference_start - before, (record.reference_end or 0) + after
    return contigs[record.reference_id], start, end, record.is_reverse, record.mapping_quality


def _score(record: pysam.AlignedSegment) -> int:
    """Of the alignment as written, by bwa mem's scores. Aligners differ on what AS holds."""
    bases, operations = record.get_cigar_stats()
    gapped = bases[pysam.CINS] + bases[pysam.CDEL]
    gaps = operations[pysam.CINS] + operations[pysam.CDEL]
    mismatches = int(record.get_tag("NM")) - gapped
    clipped_ends = sum(map(bool, clips(record)))
    return int(bases[pysam.CMATCH] - 5 * mismatches - 6 * gaps - gapped - 5 * clipped_ends)


def clips(record: pysam.AlignedSegment) -> tuple[int, int]:
    """Bases clipped at the left and at the right."""
    cigar = record.cigartuples or [(pysam.CMATCH, 0)]
    (first, before), (last, after) = cigar[0], cigar[-1]
    return before * (first in CLIPS), after * (last in CLIPS)


def of_fragments(fragments: NDArray[np.void], genome: Genome, read_length: int) -> Placements:
    truth = np.zeros((len(fragments), 2), PLACEMENT)
    contigs = np.array([contig_key(name) for name in genome.names])
    for mate, reads in enumerate(truth.T):
        reads["contig"] = contigs[fragments["contig"]]
        reads["reverse"] = fragments["reverse"] != bool(mate)
        reads["start"] = fragments["start"] + reads["reverse"] * (fragments["length"] - read_length)
        reads["end"] = reads["start"] + read_length
    return truth.reshape(-1)


def are_right(placed: Placements, truth: Placements) -> NDArray[np.bool_]:
    near = np.minimum(*(abs(placed[end] - truth[end]) for end in ("start", "end"))) <= TOLERANCE
    same = (placed["contig"] == truth["contig"]) & (placed["reverse"] == truth["reverse"])
    anywhere = (placed["contig"] == truth["contig"]) & (truth["start"] == ANYWHERE)
    return np.asarray(near & same | anywhere)
