"""What a sample of a lane's reads says of the rest: encoding, origin, insert sizes and UMIs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from seal_py.core.errors import InputError
from seal_py.core.side_data import SideData
from seal_py.core.task import Task
from seal_py.formats.alignments.header import Fields
from seal_py.formats.fastq import Encoding, FastqChunk, FastqSplit, detect_encoding
from seal_py.formats.fastq.mixed import paired
from seal_py.formats.fastq.parse import PHRED33
from seal_py.formats.fastq.split import SAMPLE_TEMPLATES, sample_size
from seal_py.formats.read_structure import ReadStructures
from seal_py.formats.reads import Mates, Reads
from seal_py.formats.templates._kernels import with_tags
from seal_py.pipeline.options import SeqalOptions
from seal_py.pipeline.read_groups import Origin
from seal_py.pipeline.umis import check_umis, umi_notes
from seal_py.stages.collate import CollatedLane
from seal_py.tools.markdup.rules import default_optical_distance
from seal_py.tools.seqal import Index, InsertSizes, estimate_inserts

# Reads whose names and bases are looked at, spread over the sample.
READS_LOOKED_AT = 200


@dataclass(frozen=True)
class Lane:
    """One FASTQ lane, or one read group of the alignments that are given."""

    files: tuple[str, ...]
    read_group: Fields
    encoding: Encoding
    inserts: InsertSizes | None
    optical_distance: int


@dataclass(frozen=True)
class Findings:
    origin: Origin
    encoding: Encoding
    inserts: InsertSizes | None
    optical_distance: int
    notes: list[str]


def templates_in(chunk: FastqChunk, encoding: Encoding) -> Mates:
    mates = chunk.reads(encoding)
    return paired(chunk, *mates) if chunk.files.mixed else mates


def inspect_fastq(
    index: SideData, settings: SeqalOptions, sample: FastqSplit, task: Task
) -> Findings:
    chunk = sample.as_one_chunk()
    files, offset = chunk.files, settings.quality_offset
    url = files.urls[0]
    encoding = Encoding(offset) if offset else detect_encoding(chunk.reads(), url)
    mates = with_tags(templates_in(chunk, encoding), False)
    notes = []
    if encoding.offset == 64 and not offset:
        notes.append(f"{url} has Phred+64 qualities, which are converted.")
    if len(mates) == 2:
        _refuse_copies(files.urls, *mates)
        if files.mixed and not settings.interleaved:
            notes.append(f"In {url}, reads are followed by their mates, so they are paired.")
    elif settings.interleaved and len(chunk) > 1:
        raise InputError(
            f"{url} is not interleaved: none of its first {len(chunk):,} reads is followed by its "
            "mate. Give the mates with -2, or leave out --interleaved."
        )
    is_whole = len(chunk) < sample_size(files)
    return _findings(index, settings, files.urls, mates, is_whole, encoding, notes)


def inspect_collated(
    index: SideData, settings: SeqalOptions, lane: CollatedLane, task: Task
) -> Findings:
    mates = lane.sample(2 * SAMPLE_TEMPLATES, task)
    return _findings(index, settings, [lane.source], mates, True, PHRED33, [])


def _findings(
    index: SideData,
    settings: SeqalOptions,
    urls: Sequence[str],
    mates: Mates,
    is_whole: bool,
    encoding: Encoding,
    notes: list[str],
) -> Findings:
    rows = _spread(len(mates[0]))
    lines = [mates[0].name_line(row) for row in rows]
    structures = ReadStructures.parse(settings.read_structure)
    notes += structures.check(mates, urls)
    first, *second = mates = structures.apply(mates)
    check_umis(settings, urls[0], mates, rows)
    notes += umi_notes(index.load(Index), urls[0], mates, rows, lines)
    return Findings(
        Origin.of(lines, is_whole, first.bases(0) if rows else b""),
        encoding,
        estimate_inserts(index.load(Index), first, *second),
        default_optical_distance(first.name(0) if rows else ""),
        notes,
    )


def _spread(count: int) -> list[int]:
    """Some of `count` rows, with the first and the last."""
    return [*range(0, count - 1, count // READS_LOOKED_AT + 1), count - 1] if count else []


def _refuse_copies(urls: Sequence[str], first: Reads, second: Reads) -> None:
    pairs = np.flatnonzero(second.fields["name_length"])
    rows = pairs[_spread(len(pairs))].tolist()
    # Clusters with no signal are runs of N or G in both reads.
    called = [row for row in rows if len(set(first.bases(row)) - set(b"Nn.")) > 1]
    if called and all(
        first.bases(row) == second.bases(row) and first.qualities(row) == second.qualities(row)
        for row in called
    ):
        raise InputError(
            f"Each read in {' and '.join(urls)} is the same as its mate, so R2 is a "
            "copy of R1. Find the real R2, or leave it out to align R1 alone."
        )
