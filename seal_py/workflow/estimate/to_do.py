"""Which of a plan's jobs a run would start."""

from functools import cache

from seal_py.workflow import jobs
from seal_py.workflow.later_calls import with_calls_apart
from seal_py.workflow.plan import Plan
from seal_py.workflow.records import Records
from seal_py.workflow.scopes import Job, ReadsJob

# Without either, Snakemake does everything again: see the rule `history`.
_HISTORY = (".seal/history", ".snakemake/seal-history")


def jobs_to_do(plan: Plan, earlier: Plan | None, records: Records) -> list[Job]:
    planned, output = jobs.all_jobs(plan), records.output
    if not earlier or not all((output / name).exists() for name in _HISTORY):
        return planned
    records = with_calls_apart(records, earlier, plan)
    damaged = jobs.damaged_jobs(plan, records)

    def lacks_output(job: Job) -> bool:
        return not all((output / name).exists() for name in job.outputs)

    @cache
    def is_outdated(job: Job) -> bool:
        if isinstance(job, jobs.Index):
            return lacks_output(job)
        if job.id in damaged or not job.is_current(records):
            return True
        if isinstance(job, ReadsJob) and _rows(earlier, job.name) != _rows(plan, job.name):
            folders = job.sample.flowcells
            if any(is_outdated(jobs.Demux(plan, folder)) for folder in folders):
                return True
        return any(is_outdated(each) for each in job.after if each.stems)

    found = {job for job in planned if is_outdated(job)}
    for job in reversed(planned):  # steps/ may have been emptied.
        if job in found:
            found.update(filter(lacks_output, job.after))
    return [job for job in planned if job in found]


def _rows(plan: Plan, stem: str) -> set[str]:
    """What decides which of the flowcells' reads are a sample's."""
    lanes = plan.samples[stem].lanes if stem in plan.samples else []
    return {row for lane in lanes for row in lane.barcodes}
