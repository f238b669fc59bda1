"""Cutting the work: the genome into intervals, the gVCFs into batches, and the whole into rounds.

A split is a batch of gVCFs over one interval. A round is the splits of some neighbouring
intervals, whose tracks are shuffled, called and removed before the next begins.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from seal_py.core.batch import Offsets
from seal_py.core.errors import InputError
from seal_py.core.run import Run
from seal_py.core.side_data import SideData
from seal_py.core.split import Extent, Split
from seal_py.core.task import Task
from seal_py.formats.alignments.index import WINDOW_BITS
from seal_py.formats.variants.regions import Span
from seal_py.genome.contigs import Lengths
from seal_py.genome.intervals import Intervals
from seal_py.genome.loci import Loci, contig_of, locus, position_of
from seal_py.genome.reference import Reference
from seal_py.tools.genotype._native import WIDEST_WINDOW
from seal_py.tools.genotype.gvcfs import OTHER_REFERENCE, Gvcf, in_batches

# Bases. Intervals start and end where the windows of an index do.
GRAIN = 1 << WINDOW_BITS
# Bases. Targets that are nearer than twice this are read as one, with what lies between them.
TARGET_MARGIN = 4 * GRAIN
# Compressed bytes of one gVCF in an interval, at least: a block or two at its ends are read twice.
LEAST_INTERVAL_BYTES = 1 << 20
# Intervals that the genome is cut into, at most. The plan holds each one's span in every gVCF.
MOST_INTERVALS = 1000
# Compressed bytes in a split: few enough that the next task's tracks get the same memory. It has
# more if an interval would otherwise have more splits than one merge takes.
SPLIT_BYTES = 16 << 20
# Splits for each core in a round: enough that the cores finish together, and at most.
FEWEST_SPLITS_PER_SLOT, MOST_SPLITS_PER_SLOT = 2, 32
# Samples times bases in a window, so that a usual one's tracks stay in the cache...
WINDOW_AREA = 1 << 20
# ...but a track of fewer bases than this is mostly overhead.
USUAL_LEAST_WINDOW, LEAST_WINDOW = 512, 32
# Bytes that a track may take for each base: an entry, and room to grow.
TRACK_BYTES = 16
# Bytes that the plan and the job's record take for each gVCF.
SAMPLE_BYTES = 4 << 10


class SampleSpan(NamedTuple):
    """Of one sample's gVCF."""

    sample: int
    gvcf: Gvcf
    span: Span


@dataclass(frozen=True)
class GvcfSplit(Split):
    start: int
    end: int
    spans: list[SampleSpan]

    def __str__(self) -> str:
        more = f" and {len(self.spans) - 1:,} more" * (len(self.spans) > 1)
        return f"a part of {self.spans[0].gvcf.source}{more}"

    def extents(self) -> list[Extent]:
        return [Extent(g.url, span.start >> 16, span.end >> 16) for _, g, span in self.spans]


def window_width(run: Run, samples: int) -> int:
    """Bases. All samples' tracks of one window are in memory at once."""
    run.set_aside(SAMPLE_BYTES * samples, f"{samples:,} gVCFs")
    fitting = run.budget.memory // (4 * TRACK_BYTES * samples)
    width = min(max(WINDOW_AREA // samples, USUAL_LEAST_WINDOW), fitting, WIDEST_WINDOW)
    return run.remember("window", lambda: 1 << max(width, LEAST_WINDOW).bit_length() - 1)


def rounds_of_splits(
    run: Run, gvcfs: Sequence[Gvcf], reference: SideData, targets: Intervals | None
) -> Iterator[list[GvcfSplit]]:
    lengths = reference.load(Reference).lengths
    intervals = run.remember("intervals", lambda: _intervals(gvcfs, lengths, targets))
    locate = _Locate(reference, intervals, targets is not None)
    spans = np.concatenate(run.map("locate", in_batches(gvcfs, run), locate).values)
    sizes = (spans[..., 1] >> 16) - (spans[..., 0] >> 16) + 1
    run.set_aside(3 * spans.nbytes, "their intervals' places")

    slots, budget = run.executor.slots, run.budget
    even = int(sizes.sum()) // (FEWEST_SPLITS_PER_SLOT * slots)
    usual = max(SPLIT_BYTES, int(sizes.sum(axis=0).max()) // (budget.fan_in - 1))
    split_bytes = max(min(even, usual, budget.sort_bytes // 2), 1)
    most = max(min(MOST_SPLITS_PER_SLOT * slots, budget.fan_in), FEWEST_SPLITS_PER_SLOT * slots)
    split_bytes, most = run.remember("split-sizes", lambda: (split_bytes, most))

    splits: list[GvcfSplit] = []
    for column, (start, end) in enumerate(intervals.tolist()):
        samples = np.flatnonzero(spans[:, column, 1])
        its_sizes = sizes[samples, column]
        numbers = (np.cumsum(its_sizes) - its_sizes // 2) // split_bytes
        batches = np.split(samples, np.flatnonzero(np.diff(numbers)) + 1) if len(samples) else []
        if splits and len(splits) + len(batches) > most:
            yield splits
            splits = []
        for batch in batches:
            its = zip(batch.tolist(), spans[batch, column].tolist(), strict=True)
            splits.append(
                GvcfSplit(start, end, [SampleSpan(i, gvcfs[i], Span(*at)) for i, at in its])
            )
    if splits:
        yield splits


def _intervals(gvcfs: Sequence[Gvcf], lengths: Lengths, targets: Intervals | None) -> Loci:
    """Rows of loci, each with about as many bytes of the largest gVCF."""
    largest = max(gvcfs, key=lambda each: each.size)
    bounds = largest.read_index(lengths).bounds
    step = max(largest.size // MOST_INTERVALS, LEAST_INTERVAL_BYTES)
    cuts, before = [], 0
    for number, name in enumerate(lengths):
        if name in bounds:
            offsets = bounds[name][0, :-1] >> 16
            steps = (before + offsets - offsets[0]) // step
            cuts += (locus(number) + GRAIN * (np.flatnonzero(np.diff(steps)) + 1)).tolist()
            before += (bounds[name][1, -1] >> 16) - offsets[0]
    wanted = [[0, locus(len(lengths))]]
    if targets is not None:
        wanted = (targets.padded(TARGET_MARGIN, lengths).rows + np.array([0, GRAIN - 1])) & -GRAIN
    return Intervals.of(wanted).cut_at(np.array(cuts, np.int64))


@dataclass(frozen=True)
class _Locate:
    """For each gVCF and interval, a span of the file, or zeros."""

    reference: SideData
    intervals: Loci
    allows_strays: bool

    def __call__(self, gvcfs: Sequence[Gvcf], task: Task) -> Offsets:
        lengths = self.reference.load(Reference).lengths
        pieces = self._pieces(lengths)
        spans = np.zeros((len(gvcfs), len(self.intervals), 2), np.int64)
        for row, gvcf in enumerate(task.until_cancelled(gvcfs)):
            index, found = gvcf.read_index(lengths), dict[int, Span]()
            self._check_contigs(gvcf, list(index.bounds), lengths)
            for contig in index.bounds:
                for column, start, end in pieces.get(contig, ()):
                    if span := index.span(contig, start, end):
                        known = found.get(column, span)
                        found[column] = Span(min(known.start, span.start), max(known.end, span.end))
            if found:
                spans[row, list(found)] = list(found.values())
        return spans

    def _pieces(self, lengths: Lengths) -> dict[str, list[tuple[int, int, int]]]:
        """Each contig's parts of the intervals: the interval's number, and positions."""
        names, pieces = list(lengths), dict[str, list[tuple[int, int, int]]]()
        for column, (start, end) in enumerate(self.intervals.tolist()):
            for contig in range(contig_of(start), contig_of(end - 1) + 1):
                first = position_of(max(start, locus(contig)))
                pieces.setdefault(names[contig], []).append((column, first, end - locus(contig)))
        return pieces

    def _check_contigs(self, gvcf: Gvcf, contigs: list[str], lengths: Lengths) -> None:
        strays = [name for name in contigs if name not in lengths]
        if strays and (len(strays) == len(contigs) or not self.allows_strays):
            raise InputError(
                f"{gvcf.source} is for another reference: it has records on {strays[0][:80]}, "
                f"which is not among the reference's contigs ({next(iter(lengths))}, ...). "
                f"{OTHER_REFERENCE}"
            )
