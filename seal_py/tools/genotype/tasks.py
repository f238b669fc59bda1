"""The job's mapper and reducer."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from seal_py.core.ranges import Bounds, KeyRange
from seal_py.core.side_data import SideData
from seal_py.core.task import Task
from seal_py.formats.alignments.index import IndexEntries
from seal_py.formats.variants.header import read_header
from seal_py.formats.variants.regions import read_span
from seal_py.formats.variants.writer import Encoder, VariantWriter
from seal_py.genome.known_ids import KnownIds
from seal_py.genome.loci import END_OF_GENOME
from seal_py.genome.reference import Reference
from seal_py.stages.variant_output import VariantPart
from seal_py.tools.genotype._native import LONG_BLOCK, Genotyper, Tracker
from seal_py.tools.genotype.cohort import load_cohort
from seal_py.tools.genotype.splits import GvcfSplit

KEY_BYTES = 8
# Bytes of text that are compressed at a time, at most: few enough to be in the cache still.
TEXT_BYTES = 1 << 20


class Tracked(NamedTuple):
    longest: int
    """Bases in any variant's REF."""
    long_blocks: NDArray[np.void]


@dataclass(frozen=True)
class MakeTracks:
    """Emits each sample's track of each window, keyed by the window."""

    reference: SideData
    width: int

    def __call__(self, split: GvcfSplit, task: Task) -> Tracked:
        reference = self.reference.load(Reference)
        contigs = {
            name: (number, *at) for number, (name, at) in enumerate(reference.contigs.items())
        }
        tracker = Tracker(reference.codes, contigs, split.start, split.end, self.width)
        for sample, gvcf, span in split.spans:
            with gvcf.reading():
                bcf = read_header(gvcf.url).bcf if gvcf.is_bcf else b""
                records = read_span(gvcf.url, span, bcf, gvcf.source)
                for tracks in tracker.tracks(sample, gvcf.source, task.until_cancelled(records)):
                    task.emit(tracks)
        return Tracked(tracker.longest, tracker.take_long_blocks())


class Genotyped(NamedTuple):
    part: VariantPart | None
    deleted_until: int
    """The locus where the last of its deletions ends."""


@dataclass(frozen=True)
class CallSites:
    """Writes the lines of a range of windows."""

    cohort: SideData
    ids: SideData | None
    writer: VariantWriter
    width: int
    long_blocks: SideData | None = None
    deleted_until: int = 0
    """By the rounds before."""

    def __call__(self, keys: KeyRange, task: Task) -> Genotyped:
        cohort = self.cohort.load(load_cohort)
        ids = self.ids.load(KnownIds) if self.ids else None
        blocks = (
            self.long_blocks.load(_load_blocks) if self.long_blocks else np.zeros(0, LONG_BLOCK)
        )
        low, high = keys.own
        own = int.from_bytes(low or b""), int.from_bytes(high) if high else END_OF_GENOME
        genotyper = Genotyper(cohort, ids, blocks, own, self.deleted_until, self.width)
        encoder, indexed, offsets = Encoder(self.writer, cohort.header), [], [0]
        text_bytes = min(task.budget.batch_bytes, TEXT_BYTES)
        with task.create(".variants") as out:
            for lines in task.until_cancelled(genotyper.lines(keys.batches(task), text_bytes)):
                content, entries = encoder.part(lines)
                out.write(content)
                indexed += [entries] if entries else []
                offsets.append(offsets[-1] + len(content))
        for name, counts in genotyper.counts.items():
            task.tally(name, np.trim_zeros(counts, "b") if name == "spectrum" else counts)
        entries = IndexEntries.join(indexed, offsets[:-1]) if indexed else None
        part = VariantPart(out.file, entries) if out.file.size else None
        return Genotyped(part, genotyper.deleted_until)


def _load_blocks(path: str) -> NDArray[np.void]:
    return np.fromfile(path, LONG_BLOCK)


def back_by(bases: int, width: int, own: Bounds) -> Bounds:
    """A range's reach: it must know whether a deletion that covers its first site was called."""
    start = max(int.from_bytes(own.low or b"") - bases + 1, 0) & -width
    return Bounds(own.low and min(start.to_bytes(KEY_BYTES), own.low), own.high)
