"""The sizes of a plan's inputs: each sample's reads, its reference and its targets."""

import os
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache, cached_property

from seal_py.core import storage
from seal_py.formats.text_stream import HEAD_BYTES, is_compressed
from seal_py.genome.intervals import read_intervals
from seal_py.tools.seqal.indexing import SUFFIX as INDEX_SUFFIX
from seal_py.workflow.checks import contig_lengths
from seal_py.workflow.estimate import rates, sampling
from seal_py.workflow.estimate.costs import SampleWork
from seal_py.workflow.estimate.reads import ReadTotals, of_mates, total
from seal_py.workflow.plan import Lane, Plan
from seal_py.workflow.records import Records


@dataclass
class Inputs:
    plan: Plan
    """With URLs that can be opened."""
    records: Records
    flowcells: Collection[str]
    """Those that are still to be demultiplexed."""
    stems: Collection[str]
    """The samples that have work left."""

    def __post_init__(self) -> None:
        self.genome_bases = cache(_genome_bases)
        self._contigs = cache(contig_lengths)
        self._target_bases = cache(
            lambda url, reference: read_intervals(url, self._contigs(reference)).bases
        )

    @cached_property
    def fastq(self) -> dict[str, dict[str, ReadTotals]]:
        """The files that each of `flowcells` will give."""
        plan, level = self.plan, self.plan.compression_level
        return {name: sampling.of_flowcell(plan.flowcells[name], level) for name in self.flowcells}

    def work_of(self, stem: str) -> SampleWork:
        sample = self.plan.samples[stem]
        coming = (
            [self.fastq[lane.flowcell].get(file, ReadTotals()) for file in lane.files]
            for lane in sample.lanes
            if lane.flowcell and lane.flowcell in self.flowcells
        )
        present = ([self._files[url] for url in urls] for urls in self._present_lanes(stem))
        reads = total(map(of_mates, [*coming, *present]))
        if not sample.is_aligned:
            return SampleWork(self.plan, sample, reads, 0, None)
        targets = sample.intervals and self._target_bases(sample.intervals, sample.reference)
        bases = self.genome_bases(sample.reference)
        return SampleWork(self.plan, sample, reads, bases, targets or None)

    @cached_property
    def _files(self) -> dict[str, ReadTotals]:
        lanes = (urls for stem in self.stems for urls in self._present_lanes(stem))
        return sampling.of_files(url for urls in lanes for url in urls)

    def _present_lanes(self, stem: str) -> list[tuple[str, ...]]:
        """The files of a sample's lanes that exist now. One file may hold several cleaned lanes."""
        lanes = self.plan.samples[stem].lanes
        urls = (self._urls(lane) for lane in lanes if lane.flowcell not in self.flowcells)
        return list(dict.fromkeys(urls))

    def _urls(self, lane: Lane) -> tuple[str, ...]:
        output = self.records.output
        if copy := lane.stand_in(self.records):
            return (str(output / copy.alignments),)
        return tuple(str(output / file) if lane.flowcell else file for file in lane.files)


def has_index(reference: str) -> bool:
    """One in the cache does not count, since to look there may write there."""
    real = os.path.realpath(reference) if storage.is_local(reference) else reference
    return any(storage.exists(fasta + INDEX_SUFFIX) for fasta in {reference, real})


def _genome_bases(reference: str) -> float:
    if storage.exists(reference + INDEX_SUFFIX):
        return sum(contig_lengths(reference).values())
    is_packed = is_compressed(storage.read_range(reference, 0, HEAD_BYTES))
    return storage.size(reference) * (rates.FASTA_RATIO if is_packed else 1)
