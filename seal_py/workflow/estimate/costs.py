"""What each kind of job costs, from the totals of its reads."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from seal_py.workflow import jobs
from seal_py.workflow.estimate import rates
from seal_py.workflow.estimate.reads import ReadTotals
from seal_py.workflow.plan import Plan, Sample
from seal_py.workflow.scopes import Job

NANOSECOND = 1e-9


@dataclass(frozen=True)
class Cost:
    seconds: float = 0
    disk: float = 0
    """Bytes that stay."""
    scratch: float = 0
    """Bytes of its work folder, at their most."""

    def __add__(self, other: "Cost") -> "Cost":
        """Of two parts of one job."""
        scratch = max(self.scratch, other.scratch)
        return Cost(self.seconds + other.seconds, self.disk + other.disk, scratch)


@dataclass(frozen=True)
class SampleWork:
    """A sample's reads, and the sizes of what is made of them."""

    plan: Plan
    sample: Sample
    raw: ReadTotals
    genome_bases: float
    target_bases: float | None

    @cached_property
    def reads(self) -> ReadTotals:
        """Those that are written."""
        if not (kind := self.sample.options.get("consensus")):
            return self.raw
        reads = self.raw * (1 / rates.FAMILY_READS[kind])
        tags = reads.bases * rates.CONSENSUS_BYTES[kind]  # They compress as qualities do.
        return reads + ReadTotals(
            deflated_qualities=tags, modelled_qualities=tags, packed_qualities=tags
        )

    @property
    def territory(self) -> float:
        return max(self.target_bases or self.genome_bases, 1)

    @property
    def depth(self) -> float:
        share = rates.ON_TARGET_SHARE if self.territory < self.genome_bases / 2 else 1
        return share * self.reads.bases / self.territory

    @property
    def covered_bases(self) -> float:
        return self.territory * -math.expm1(-self.depth)

    def seconds(self, nanoseconds: float) -> float:
        return nanoseconds * NANOSECOND * self.reads.bases

    def aligning(self) -> Cost:
        raw, rate = self.raw, _by_size(rates.ALIGNING_NS, self.genome_bases)
        nanoseconds = raw.bases * (rates.READING_NS + rate) + raw.uncollated * rates.COLLATING_NS
        collated = rates.COLLATED_RATIO * _bam_bytes(raw, 0) * raw.uncollated / max(raw.bases, 1)
        if self.reads is raw:
            return Cost(nanoseconds * NANOSECOND, scratch=collated + _spilled_bytes(raw))
        nanoseconds += raw.bases * rates.CONSENSUS_NS + self.reads.bases * rate
        templates = raw.bases + raw.names + rates.SPILLED_READ_BYTES * raw.reads
        return Cost(nanoseconds * NANOSECOND, scratch=max(collated, templates) + templates)

    def writing(self, is_sorted: bool = True, is_last: bool = True) -> Cost:
        """A file of the reads. Its parts take its room a second time."""
        plan = self.plan
        reads, level = self._final_reads() if is_last else self.reads, plan.compression_level
        nanoseconds: float = 0
        if is_last and plan.format == "cram":
            size = _cram_bytes(reads) * (rates.CRAM_3_1_RATIO if plan.cram_version else 1)
            nanoseconds = rates.CRAM_NS
        else:
            size = _bam_bytes(reads, self.depth if is_sorted else 0)
            if level and level > 1:
                size, nanoseconds = size * rates.HIGH_LEVEL_RATIO, rates.LEVEL_NS * (level - 1)
        if level == 0:
            size = _uncompressed_bytes(reads)
        return Cost(self.seconds(nanoseconds), size, size)

    def calling(self) -> Cost:
        size = self.covered_bases * rates.VARIANTS_A_BASE * rates.SITE_BYTES
        calls = Cost(self.seconds(rates.CALLING_NS), size)
        if not self.sample.has_gvcf:
            return calls
        bands = len(self.sample.options.get("gq_bands", ()))
        share = min(bands * rates.BAND_SHARE, 1) if bands else 1
        blocks = share * self.territory * _between(rates.GVCF_BYTES, self.depth)
        return calls + Cost(rates.GVCF_NS * NANOSECOND * self.covered_bases, blocks, blocks)

    def _final_reads(self) -> ReadTotals:
        """With the qualities that recalibration leaves."""
        reads, options = self.reads, self.sample.options
        if not self.sample.gets_new_qualities:
            return reads
        bins = len(options.get("static_quantized_quals", ()))
        most = reads.bases * bins * rates.BIN_BITS / 8 if bins else math.inf

        def new(old: float) -> float:
            kept = old if "emit_original_quals" in options else 0
            return min(old + reads.spread_qualities, most) + kept

        deflated, modelled = new(reads.deflated_qualities), new(reads.modelled_qualities)
        return replace(reads, deflated_qualities=deflated, modelled_qualities=modelled)


def indexing(bases: float) -> Cost:
    """The index is no file of the output folder."""
    return Cost(_by_size(rates.INDEXING_NS, bases) * NANOSECOND * bases)


def demultiplexing(fastq: ReadTotals, level: int | None) -> Cost:
    nanoseconds = rates.DEMUX_NS + rates.LEVEL_NS * max((level or 0) - 1, 0)
    return Cost(nanoseconds * NANOSECOND * fastq.bases, fastq.stored, fastq.stored)


def analysing(job: Job, samples: list[SampleWork]) -> Cost:
    """A job for one sample, or for a group of them."""
    work = samples[0]
    match job:
        case jobs.Gather():
            return Cost(work.seconds(rates.COPYING_NS), work.raw.stored)
        case jobs.Seqal():
            return _fused(work, is_calling=isinstance(job, jobs.SeqalVcf | jobs.SeqalGvcf))
        case jobs.Align():
            return work.aligning() + work.writing(is_sorted=False, is_last=False)
        case jobs.Call():
            return Cost(work.seconds(rates.PASS_NS)) + work.calling()
        case jobs.Genotype():
            return _genotyping(samples)
        case jobs.Somatic():
            return Cost(sum(each.seconds(rates.SOMATIC_NS) for each in samples))
    step = Cost(work.seconds(rates.STEP_NS.get(job.rule, rates.PASS_NS)))
    if isinstance(job, jobs.Markdup | jobs.Readsort):
        step += Cost(scratch=_uncompressed_bytes(work.reads))
    if job.outputs[0].endswith(".table"):
        return step + Cost(disk=work.reads.table)
    if job.outputs[0].endswith((".bam", ".cram")):
        is_last = job.outputs[0] == work.plan.alignments(job.name)
        return step + work.writing(not isinstance(job, jobs.Markdup), is_last)
    return step


def _fused(work: SampleWork, is_calling: bool) -> Cost:
    cost = work.aligning() + Cost(work.seconds(rates.FINISHING_NS)) + work.writing()
    if work.sample.known_sites:
        cost += Cost(work.seconds(rates.RECALIBRATING_NS), work.reads.table)
    return cost + work.calling() if is_calling else cost


def _genotyping(people: list[SampleWork]) -> Cost:
    """Sites grow with the logarithm of the people, as in a population of constant size."""
    bases, count = max(each.covered_bases for each in people), len(people)
    sites = bases * rates.VARIANTS_A_BASE * (1 + math.log(count))
    size = sites * (rates.SITE_BYTES + count * rates.GENOTYPE_BYTES)
    return Cost(rates.GENOTYPING_NS * NANOSECOND * bases * count, size, size)


def _bam_bytes(reads: ReadTotals, depth: float) -> float:
    base = rates.BAM_BASE_BYTES + rates.NEW_BASE_BYTES / (1 + depth / rates.HALVING_DEPTH)
    sequences = base * reads.bases + reads.deflated_qualities
    return rates.BAM_READ_BYTES * reads.reads + reads.deflated_names + sequences


def _uncompressed_bytes(reads: ReadTotals) -> float:
    """A base takes half a byte, and its quality one."""
    return rates.STORED_READ_BYTES * reads.reads + reads.names + 1.5 * reads.bases


def _cram_bytes(reads: ReadTotals) -> float:
    """Mates mostly share a container, and so a name."""
    sequences = rates.CRAM_BASE_BYTES * reads.bases + reads.modelled_qualities
    return rates.CRAM_READ_BYTES * reads.reads + reads.deflated_names / 2 + sequences


def _spilled_bytes(reads: ReadTotals) -> float:
    return rates.SPILLED_READ_BYTES * reads.reads + reads.names + reads.packed_qualities


def _between(points: Mapping[float, float], at: float) -> float:
    return float(np.interp(at, list(points), list(points.values())))


def _by_size(points: Mapping[float, float], bases: float) -> float:
    return _between({math.log(size): rate for size, rate in points.items()}, math.log1p(bases))
