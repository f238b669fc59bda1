"""A change to a finished sample's calls does not align it again.

In fused mode one job aligns and calls. When only the calls are to change, the sample is *called
apart* from then on: its fused job counts as one that only aligned, and a job of its own calls.
"""

from collections.abc import Mapping
from dataclasses import replace

from seal_py.core.declarations import offered
from seal_py.tools.call.options import CallOptions
from seal_py.workflow import jobs
from seal_py.workflow.options import SOMATIC_OPTIONS
from seal_py.workflow.plan import Plan
from seal_py.workflow.records import JobRecord, Records
from seal_py.workflow.scopes import Job


def with_finished_work(plan: Plan, unstated: list[str], earlier: Plan, records: Records) -> Plan:
    """`unstated` are the stems of the samples for which `call` is left out."""
    is_fused = plan.mode == earlier.mode == "fused"
    both = [
        stem
        for stem, sample in plan.samples.items()
        if is_fused and sample.is_aligned
        if stem in earlier.samples and earlier.samples[stem].is_aligned
    ]
    plan = _called_apart(plan, {stem: earlier.samples[stem].called_apart for stem in both})
    plan = _with_finished_calls(plan, unstated, earlier, records)
    newly = {
        stem: _fused_job(earlier, stem).kind
        for stem in both
        if not plan.samples[stem].called_apart
        and not _fused_job(plan, stem).is_current(records)
        and _is_aligned(stem, plan, earlier, records)
    }
    return _called_apart(plan, newly)


def with_calls_apart(records: Records, earlier: Plan, plan: Plan) -> Records:
    """The records, with the calls of each newly parted sample taken over by the job that calls."""
    inferred = dict(records.inferred)
    for stem in (stem for stem, sample in plan.samples.items() if sample.called_apart):
        job = jobs.Seqal(plan, stem)
        if job.is_current(records) or not _is_aligned(stem, plan, earlier, records):
            continue
        record, key = records.of(job.id), job.key(records)
        calls = {name: made for name, made in record.files.items() if name.startswith("vcf/")}
        # First, so that the calls are on some record whenever a kill comes.
        inferred[jobs.Call(plan, stem).id] = JobRecord(files=calls, reads=record.reads)
        inferred[job.id] = replace(
            record,
            key=key,
            files={name: made for name, made in record.files.items() if name not in calls},
            former_keys={key: record.former_keys.get(record.key, record.key)},
        )
    return Records(records.output, inferred)


def _with_finished_calls(plan: Plan, stems: list[str], earlier: Plan, records: Records) -> Plan:
    """A sample whose only change is that `call` is left out, with any options of the caller,
    keeps its calls and its alignments."""
    samples, versions = dict(plan.samples), dict(plan.versions)
    trial = replace(plan, versions=earlier.versions | plan.versions)
    callers = {"call", *offered(CallOptions), *SOMATIC_OPTIONS}
    for stem in stems:
        if not (was := earlier.samples.get(stem)) or "call" not in was.options:
            continue
        if was.is_somatic and was.status != samples[stem].status:
            continue
        calling = {key: value for key, value in was.options.items() if key in callers}
        sample = replace(samples[stem], options=calling | samples[stem].options)
        called = replace(trial, samples={stem: sample})
        own = jobs.own_jobs(called, stem) if sample.is_aligned else []
        if own and all(job.is_current(records) for job in own):
            samples[stem] = sample
            versions |= {file: trial.versions[file] for file in sample.given_files}
    return replace(plan, samples=samples, versions=versions)


def _is_aligned(stem: str, plan: Plan, earlier: Plan, records: Records) -> bool:
    """Whether the fused job has made the alignments that `plan` asks for, with any calls."""
    job = _only_aligning(plan, stem)
    if job.is_whole(records):
        return True
    if earlier.mode != "fused" or stem not in earlier.samples or not earlier.samples[stem].call:
        return False
    is_whole = _fused_job(earlier, stem).is_whole(records)
    return is_whole and _only_aligning(earlier, stem).key(records) == job.key(records)


def _only_aligning(plan: Plan, stem: str) -> Job:
    sample = replace(plan.samples[stem], called_apart=jobs.Seqal.kind)
    return jobs.Seqal(replace(plan, samples={stem: sample}), stem)


def _fused_job(plan: Plan, stem: str) -> Job:
    return jobs.own_jobs(plan, stem)[0]


def _called_apart(plan: Plan, kinds: Mapping[str, str | None]) -> Plan:
    parted = {stem: replace(plan.samples[stem], called_apart=kind) for stem, kind in kinds.items()}
    return replace(plan, samples=plan.samples | parted)
