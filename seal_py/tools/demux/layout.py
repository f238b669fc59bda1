"""What each cycle of a run is to a sample: sequence, index, UMI or nothing."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from seal_py.formats.reads import MAX_READ_LENGTH
from seal_py.tools.demux._kernels import LONGEST_INDEX, MOST_SPANS
from seal_py.tools.demux.run_info import RunRead
from seal_py.tools.demux.settings import Settings

# Bases in all of a read's UMIs, which must fit in a name that SAM allows.
MAX_UMI_LENGTH = 100
# Bases: BCL Convert's MinimumTrimmedReadLength and MaskShortReads, for reads that are not shorter.
USUAL_LEAST_LENGTH, USUAL_LEAST_REAL_BASES = 35, 22
INDEX_NAMES = ("Index", "Index2")

Segments = list[tuple[str, int]]
"""One read's part of OverrideCycles: `U7Y144` is `[("U", 7), ("Y", 144)]`."""


class Span(NamedTuple):
    """Cycles of one of the run's reads, both counted from 0 in the order of sequencing."""

    read: int
    start: int
    length: int
    reversed: bool = False
    """The sheet, and a UMI in a name, have the reverse complement of what was read."""


@dataclass(frozen=True)
class Trimming:
    mask: bool
    stringency: float
    least_overlap: int
    least_length: int
    least_real_bases: int


@dataclass(frozen=True)
class OutputRead:
    label: str
    """The label in the file's name: R1, R2, I1."""
    body: tuple[Span, ...]
    adapters: tuple[str, ...]


@dataclass(frozen=True)
class CycleLayout:
    cycles: str
    """The layout as OverrideCycles would give it."""
    reads: tuple[OutputRead, ...]
    indexes: tuple[Span, ...]
    umis: tuple[Span, ...]
    trimming: Trimming

    @property
    def labels(self) -> list[str]:
        return [read.label for read in self.reads]


def parse_cycles(text: str) -> list[tuple[str, Segments]]:
    """Each part with its label, such as R1. Either all have one, or all have ''."""
    parts = [
        re.fullmatch(r"(?:([RI][1-8]):)?((?:[YIUN][0-9]{1,4})+)", part)
        for part in re.split("[;,]", text.strip(";,"))
    ]
    found = [(part[1] or "", _segments(part[2])) for part in parts if part]
    if len(found) < len(parts) or len({bool(label) for label, _ in found}) > 1:
        raise ValueError(
            f"OverrideCycles is {text[:80]!r}. Write it like U7N1Y143;I8N2;I8N2;Y151, "
            "or with a label on every part, like R1:Y151;I1:I8;I2:I8;R2:Y151."
        )
    return found


def _segments(text: str) -> Segments:
    return [(kind, int(count)) for kind, count in re.findall(r"(\D)(\d+)", text) if int(count)]


def lay_out(reads: Sequence[RunRead], settings: Settings, lengths: tuple[int, int]) -> CycleLayout:
    """The layout for indexes of these lengths. Raises ValueError with what doesn't fit the run."""
    if settings.override_cycles:
        segments = _given_cycles(settings.override_cycles, reads)
    else:
        segments = _usual_cycles(reads, lengths)
    spans = [
        span
        for number, (read, own) in enumerate(zip(reads, segments, strict=True))
        for span in _spans(number, read, own)
    ]
    layout = CycleLayout(
        _cycles_text(segments),
        _output_reads(reads, spans, settings),
        tuple(span for kind, span in spans if kind == "I"),
        tuple(span for kind, span in spans if kind == "U"),
        _trimming(reads, spans, settings),
    )
    _check_layout(layout, [length for length in lengths if length])
    return layout


def _trimming(
    reads: Sequence[RunRead], spans: list[tuple[str, Span]], settings: Settings
) -> Trimming:
    lengths = [span.length for kind, span in spans if kind == "Y" and not reads[span.read].is_index]
    least_length, least_real_bases = settings.least_length, settings.least_real_bases
    if least_length is None:
        least_length = min([USUAL_LEAST_LENGTH, *lengths])
    if least_real_bases is None:
        least_real_bases = min(USUAL_LEAST_REAL_BASES, least_length)
    matching = settings.stringency, settings.least_overlap
    return Trimming(settings.mask_adapters, *matching, least_length, least_real_bases)


def _cycles_text(segments: list[Segments]) -> str:
    return ";".join("".join(f"{kind}{count}" for kind, count in own) for own in segments)


def _usual_cycles(reads: Sequence[RunRead], lengths: tuple[int, int]) -> list[Segments]:
    """A short index is read first. Without any index, the index reads are kept whole."""
    index_reads = [number for number, read in enumerate(reads) if read.is_index]
    used = dict(zip(index_reads, lengths, strict=False))
    for place, (name, length) in enumerate(zip(INDEX_NAMES, lengths, strict=True)):
        cycles = reads[index_reads[place]].cycles if place < len(index_reads) else 0
        if length > cycles:
            raise ValueError(
                f"{name} has {length} bases, but the run read {cycles or 'none'} of that index. "
                f"{'Shorten' if cycles else 'Remove'} it, or check that the sheet is this run's."
            )
    if not any(lengths):
        used = {number: min(reads[number].cycles, LONGEST_INDEX) for number in used}
    segments = []
    for number, read in enumerate(reads):
        length = used.get(number, 0)
        own = (
            [("I", length), ("N", read.cycles - length)] if read.is_index else [("Y", read.cycles)]
        )
        own = [segment for segment in own if segment[1]]
        segments.append(own[::-1] if read.reverse_complement else own)
    return segments


def _given_cycles(text: str, reads: Sequence[RunRead]) -> list[Segments]:
    """The segments of OverrideCycles, in the order of the run's reads."""
    parts = parse_cycles(text)
    labels = [_label(reads, number) for number in range(len(reads))]
    given = [label for label, _ in parts if label]
    if given and sorted(given) != sorted(labels):
        raise ValueError(
            f"OverrideCycles {text[:80]} has parts for {', '.join(given)}, but the run's reads are "
            f"{', '.join(labels)}. Give each of them once."
        )
    segments = [dict(parts)[label] for label in labels] if given else [own for _, own in parts]
    found = [sum(count for _, count in own) for own in segments]
    cycles = [read.cycles for read in reads]
    if found != cycles:
        advice = "Skip the rest with N."
        if not given and sorted(found) == sorted(cycles):
            advice = f"Put its parts in the order of sequencing: {', '.join(labels)}."
        raise ValueError(
            f"OverrideCycles {text[:80]} covers {', '.join(map(str, found))} cycles, but the run's "
            f"reads have {', '.join(map(str, cycles))}. {advice}"
        )
    if any([kind for kind, _ in own].count(each) > 1 for own in segments for each in "YI"):
        raise ValueError(f"OverrideCycles {text[:80]} has more than one Y or I in a read.")
    return segments


def _label(reads: Sequence[RunRead], number: int) -> str:
    """R1 for the run's first read that is no index, I2 for its second index, and so on."""
    is_index = reads[number].is_index
    return f"{'RI'[is_index]}{sum(read.is_index == is_index for read in reads[: number + 1])}"


def _spans(number: int, read: RunRead, segments: Segments) -> list[tuple[str, Span]]:
    spans, start = [], 0
    for kind, count in segments[::-1] if read.reverse_complement else segments:
        turned = read.reverse_complement != (kind == "I" and read.listed_reversed)
        spans.append((kind, Span(number, start, count, turned)))
        start += count
    return spans


def _output_reads(
    reads: Sequence[RunRead], spans: list[tuple[str, Span]], settings: Settings
) -> tuple[OutputRead, ...]:
    sequences: list[OutputRead] = []
    indexes: list[OutputRead] = []
    for number, read in enumerate(reads):
        own = [(kind, span) for kind, span in spans if span.read == number]
        is_sequence = not read.is_index or any(kind == "Y" for kind, _ in own)
        kept = ("Y" if is_sequence else "I") + ("" if settings.trim_umi else "U")
        body = [span for kind, span in own if kind in kept]
        if not body:
            continue
        if body[-1].start + body[-1].length == read.cycles:
            # Reads in FASTQ may be longer than the first few showed.
            body[-1] = body[-1]._replace(length=MAX_READ_LENGTH)
        if is_sequence:
            place = sum(not each.is_index for each in reads[:number])
            adapters = (settings.adapters2 if place else settings.adapters1) or settings.adapters
            label = f"R{len(sequences) + 1}"
            sequences.append(OutputRead(label, tuple(body), () if read.is_index else adapters))
        elif settings.index_files:
            indexes.append(OutputRead(_label(reads, number), tuple(body), ()))
    return (*sequences, *indexes)


def _check_layout(layout: CycleLayout, lengths: list[int]) -> None:
    name = f"OverrideCycles {layout.cycles[:80]}"
    found = [span.length for span in layout.indexes]
    if "Y" not in layout.cycles:
        raise ValueError(f"{name} leaves no read to write. It needs a Y.")
    if len(found) > 2 or max(found, default=0) > LONGEST_INDEX:
        raise ValueError(f"{name} may have two indexes at most, of up to {LONGEST_INDEX} cycles.")
    if len(layout.umis) >= MOST_SPANS or sum(umi.length for umi in layout.umis) > MAX_UMI_LENGTH:
        raise ValueError(
            f"{name} may have {MOST_SPANS - 1} UMIs at most, of {MAX_UMI_LENGTH} cycles together."
        )
    if lengths and found != lengths:
        raise ValueError(
            f"{name} reads indexes of {' and '.join(map(str, found)) or 'no'} bases, but the row's "
            f"have {' and '.join(map(str, lengths))}. Correct one, or give the row its own "
            "OverrideCycles."
        )
