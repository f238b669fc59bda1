"""The estimate of a whole run: its jobs' costs added up, and set against the free disk."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from seal_py.core.options import JobOptions, on_its_cluster
from seal_py.core.secrets import masked
from seal_py.core.storage import Location, Locations
from seal_py.workflow import jobs
from seal_py.workflow.checks import check_folder
from seal_py.workflow.estimate import costs, rates
from seal_py.workflow.estimate.costs import Cost, SampleWork
from seal_py.workflow.estimate.inputs import Inputs, has_index
from seal_py.workflow.estimate.machine import CostedJob, Machine, pace
from seal_py.workflow.estimate.reads import total
from seal_py.workflow.estimate.room import Shortage, phases, shortages
from seal_py.workflow.estimate.to_do import jobs_to_do
from seal_py.workflow.launch import configure
from seal_py.workflow.needs import RECALIBRATION_BYTES, Needs, aligners_share
from seal_py.workflow.planning import make_plan
from seal_py.workflow.scopes import Job
from seal_py.workflow.unrecorded import earlier_run, records_in


@dataclass(frozen=True)
class Estimate:
    """What the jobs that are still to do will take."""

    output: Path
    jobs: int
    jobs_to_do: int
    bases: int
    """Of the reads that they work on."""
    cpu_seconds: float
    """On cores like this machine's."""
    memory_bytes: int
    """At most, with the index. On this machine it is for all that run at once; else for a job."""
    scratch_bytes: int
    """At the most, likewise."""
    disk_bytes: int
    """Of the files that they leave in `output`."""
    index_bytes: int
    """Of the indexes that they build, which lie elsewhere."""
    shortages: list[Shortage]
    notes: list[str]


@on_its_cluster
def estimate_workflow(
    inputs: Locations,
    output: Location | None = None,
    *,
    profile: Location = "local",
    options: JobOptions | None = None,
    **settings: Any,
) -> Estimate:
    """What `run_workflow` would cost with these arguments. It writes nothing."""
    options = options or JobOptions()
    config, folder = configure(inputs, output, options, settings)
    machine = Machine.of(profile, options)
    plan, earlier = make_plan(config, Path.cwd(), folder), earlier_run(folder)
    check_folder(plan, earlier, records := records_in(folder, earlier))
    to_do = jobs_to_do(plan, earlier["plan"] if earlier else None, records)
    flowcells = {job.name for job in to_do if isinstance(job, jobs.Demux)}
    stems = dict.fromkeys(stem for job in to_do for stem in job.stems)
    given = Inputs(plan.revealed, records, flowcells, stems)
    samples = {stem: given.work_of(stem) for stem in stems}
    keys = {job.name for job in to_do if isinstance(job, jobs.Index)}
    references = given.plan.references.items()
    unindexed = {key: url for key, url in references if key in keys and not has_index(url)}
    costed = [_costed(job, given, samples, job.name in unindexed) for job in to_do]
    indexes = {url: rates.INDEX_BYTES * given.genome_bases(url) for url in unindexed.values()}
    reports = rates.REPORT_BYTES * (1 + len(plan.projects)) * bool(to_do)
    disk = reports + sum(each.cost.disk for each in costed)
    demultiplexed = (file for files in given.fastq.values() for file in files.values())
    return Estimate(
        output=folder,
        jobs=len(jobs.all_jobs(plan)),
        jobs_to_do=len(to_do),
        bases=round(max(total(demultiplexed).bases, sum(s.raw.bases for s in samples.values()))),
        cpu_seconds=pace() * (rates.RUN_SECONDS + sum(each.cost.seconds for each in costed)),
        memory_bytes=round(machine.memory_for(costed)),
        scratch_bytes=round(max(map(machine.scratch, phases(costed)))),
        disk_bytes=round(disk),
        index_bytes=round(sum(indexes.values())),
        shortages=shortages(machine, costed, folder, plan.scratch, indexes),
        notes=[*map(_index_note, indexes), *_consensus_notes(samples.values())],
    )


def _costed(job: Job, given: Inputs, samples: dict[str, SampleWork], indexes: bool) -> CostedJob:
    """`indexes` says that a job for an index has to build it."""
    if isinstance(job, jobs.Index):
        cost, need = Cost(), Needs(0)
        if indexes:
            bases = given.genome_bases(given.plan.references[job.name])
            cost, need = costs.indexing(bases), job.needs
    elif isinstance(job, jobs.Demux):
        fastq = total(given.fastq[job.name].values())
        cost, need = costs.demultiplexing(fastq, given.plan.compression_level), job.needs
    else:
        own = [samples[stem] for stem in job.stems]
        cost, need = costs.analysing(job, own), _needs(job, own)
    return CostedJob(job, cost + Cost(rates.JOB_SECONDS, rates.JOB_BYTES), need)


def _needs(job: Job, samples: list[SampleWork]) -> Needs:
    """What `job.needs` will be once its inputs exist."""
    if job.is_local:
        return job.needs
    if isinstance(job, jobs.Genotype):
        return Needs(round(sum(each.calling().disk for each in samples)))
    first, is_aligning = samples[0], isinstance(job, jobs.Aligning)
    share = aligners_share(first.sample) if is_aligning else RECALIBRATION_BYTES
    return Needs(round(sum(each.raw.stored for each in samples)), share * first.genome_bases)


def _index_note(reference: str) -> str:
    return masked(f"{reference} has no index beside it, so the estimate includes building one.")


def _consensus_notes(samples: Iterable[SampleWork]) -> list[str]:
    kinds = {each.sample.options.get("consensus") for each in samples}
    return [
        f"The estimate assumes that {reads} raw reads make one {kind} consensus read."
        for kind, reads in rates.FAMILY_READS.items()
        if kind in kinds
    ]
