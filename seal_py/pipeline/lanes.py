"""What a lane's first reads say of the rest: encoding, read group and insert sizes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from seal_py.core.errors import InputError
from seal_py.core.run import Run
from seal_py.core.side_data import SideData
from seal_py.core.task import Task
from seal_py.formats.alignments.header import Fields
from seal_py.formats.fastq import Encoding, FastqChunk, FastqSplit, detect_encoding
from seal_py.formats.fastq.split import SAMPLE_TEMPLATES
from seal_py.formats.reads import Reads
from seal_py.pipeline.options import SeqalOptions
from seal_py.pipeline.read_groups import (
    Origin,
    complete_read_group,
    derive_read_groups,
    parse_read_group,
    sample_name,
)
from seal_py.tools.markdup.rules import default_optical_distance
from seal_py.tools.seqal import Index, InsertSizes, estimate_inserts

# Reads whose names and bases are looked at, spread over the sample.
READS_LOOKED_AT = 200


@dataclass(frozen=True)
class Lane:
    read_group: Fields
    encoding: Encoding
    inserts: InsertSizes | None
    optical_distance: int


@dataclass(frozen=True)
class _Findings:
    origin: Origin
    encoding: Encoding
    inserts: InsertSizes | None
    optical_distance: int


def describe_lanes(
    run: Run, samples: Sequence[FastqSplit], index: SideData, settings: SeqalOptions, output: str
) -> list[Lane]:
    found = run.map("inspect", samples, partial(_inspect, index, settings.quality_offset)).values
    for sample, findings in zip(samples, found, strict=True):
        if findings.encoding.offset == 64 and not settings.quality_offset:
            run.note(f"{sample.files.urls[0]} has Phred+64 qualities, which are converted.")
    groups = _read_groups(run, samples, [each.origin for each in found], settings, output)
    distance = settings.optical_distance
    return [
        Lane(
            group,
            each.encoding,
            each.inserts,
            each.optical_distance if distance is None else distance,
        )
        for group, each in zip(groups, found, strict=True)
    ]


def _read_groups(
    run: Run,
    samples: Sequence[FastqSplit],
    origins: Sequence[Origin],
    settings: SeqalOptions,
    output: str,
) -> list[Fields]:
    lanes = [sample.files for sample in samples]
    groups = [parse_read_group(line) for line in settings.read_groups]
    named = settings.sample or next((group["SM"] for group in groups if "SM" in group), None)
    guesses = list(dict.fromkeys(sample_name(files, output) for files in lanes))
    if not named and len(guesses) > 1:
        run.note(f"All lanes are taken as the sample {guesses[0]}. Use --sample to name it.")
    sample = named or guesses[0]
    return [
        complete_read_group(group, sample, settings.library_of(lane))
        for lane, group in enumerate(groups or derive_read_groups(lanes, origins, sample))
    ]


def _inspect(index: SideData, offset: int | None, sample: FastqSplit, task: Task) -> _Findings:
    chunk = sample.as_one_chunk()
    url = chunk.files.urls[0]
    encoding = Encoding(offset) if offset else detect_encoding(chunk.reads(), url)
    first, *second = chunk.reads(encoding)
    rows = _spread(len(first))
    if second:
        _refuse_copies(chunk, first, second[0], rows)
    step = chunk.files.records_per_template
    names = [chunk.records[0][row * step].lstrip()[1:].split(b"\n")[0] for row in rows]
    return _Findings(
        Origin.of([name.decode("latin-1") for name in names], len(first) < SAMPLE_TEMPLATES),
        encoding,
        estimate_inserts(index.load(Index), first, second[0]) if second else None,
        default_optical_distance(first.name(0) if len(first) else ""),
    )


def _spread(count: int) -> list[int]:
    """Some of `count` rows, with the first and the last."""
    return [*range(0, count - 1, count // READS_LOOKED_AT + 1), count - 1] if count else []


def _refuse_copies(chunk: FastqChunk, first: Reads, second: Reads, rows: list[int]) -> None:
    # Clusters with no signal are runs of N or G in both reads.
    called = [row for row in rows if len(set(first.bases(row)) - set(b"Nn.")) > 1]
    if called and all(
        first.bases(row) == second.bases(row) and first.qualities(row) == second.qualities(row)
        for row in called
    ):
        raise InputError(
            f"Each read in {' and '.join(chunk.files.urls)} is the same as its mate, so R2 is a "
            "copy of R1. Find the real R2, or leave it out to align R1 alone."
        )
