"""How far a run has come, from the records in its output folder."""

import json
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import Any, Literal

from seal_py.core.errors import InputError, SealError, explain_os_error
from seal_py.core.locks import is_locked, locked
from seal_py.core.storage import Location
from seal_py.formats.only_copy import FOLDER as ONLY_COPIES
from seal_py.workflow import jobs
from seal_py.workflow.job_progress import read_stage
from seal_py.workflow.plan import (
    CHECKSUMS,
    DEMUX_RECORD,
    RECORD,
    REPORT,
    SAMPLES_TABLE,
    Plan,
    read_record,
)
from seal_py.workflow.records import FOLDER, Records
from seal_py.workflow.scopes import Job, text_checksums
from seal_py.workflow.superseded import folder_for
from seal_py.workflow.unrecorded import records_in, reported

LOCK = ".seal/lock"
# Seconds for a run that was just killed to let go of the lock.
LOCK_PATIENCE = 5
# As many as fit on a terminal's line.
MOST_STAGES_SHOWN = 3
_CRC32_OF_NOTHING = "00000000"

State = Literal["waiting", "running", "done", "failed", "stopped", "missing", "unreadable"]
"""A sample is missing if its finished files have gone, and a run unreadable if its records are."""


@dataclass(frozen=True)
class SampleStatus:
    name: str
    state: State
    """It is done only if its files are those of the latest run's sheet, table and config."""
    alignments: Path | None
    """None for a sample that is delivered as FASTQ."""
    reason: str = ""
    """Why it failed, or why the report flags it."""
    log: Path | None = None
    project: str = ""
    verdict: str = ""
    """The report's, once that is written. Before that it can only be `no reads`."""
    variants: Path | None = None
    stage: str = ""
    """While it runs, how far its job is, such as `align 42%`."""
    only_copies: list[Path] = field(default_factory=list)
    """The alignments that hold those of its reads whose FASTQ `seal clean` has freed."""


@dataclass(frozen=True)
class GroupStatus:
    """The state of samples that are called together, such as a cohort."""

    name: str
    state: State
    variants: Path
    reason: str = ""
    """Why it failed, or which failed samples it waits for."""
    stage: str = ""


@dataclass(frozen=True)
class RunStatus:
    folder: Path
    started: str
    """In ISO 8601, with its time zone."""
    state: State
    samples: list[SampleStatus]
    report: Path | None
    notes: list[str]
    groups: list[GroupStatus] = field(default_factory=list)

    def count(self, state: State) -> int:
        return sum(sample.state == state for sample in self.samples)

    @property
    def verdicts(self) -> Counter[str]:
        """How many samples the report gives each verdict, once it is written."""
        return Counter(sample.verdict for sample in self.samples if sample.verdict)

    @property
    def stages(self) -> str:
        """What the first running jobs are doing. Samples at one point share a place."""
        names: dict[str, list[str]] = {}
        for sample in (sample for sample in self.samples if sample.stage):
            names.setdefault(sample.stage, []).append(sample.name)
        parts = [
            f"{each[0] if len(each) == 1 else f'{len(each):,} samples'}: {stage}"
            for stage, each in names.items()
        ]
        parts += (f"{group.name}: {group.stage}" for group in self.groups if group.stage)
        return ", ".join(parts[:MOST_STAGES_SHOWN] + ["…"] * (len(parts) > MOST_STAGES_SHOWN))

    @property
    def share(self) -> float:
        """Of the samples, those that have ended, well or badly."""
        return (self.count("done") + self.count("failed")) / max(len(self.samples), 1)


@contextmanager
def holding_lock(output: Path) -> Iterator[None]:
    (output / LOCK).parent.mkdir(exist_ok=True)
    deadline = time.monotonic() + LOCK_PATIENCE
    with ExitStack() as held:
        while True:
            with suppress(BlockingIOError):
                held.enter_context(locked(output / LOCK, wait=False))
                break
            if time.monotonic() > deadline:
                raise SealError(f"Another run is writing {output}. Wait for it, or choose another.")
            time.sleep(0.1)
        yield


def list_runs(folder: Location) -> list[RunStatus]:
    """The runs in `folder` itself and up to two levels below it, newest first."""
    runs = []
    for pattern in (RECORD, f"*/{RECORD}", f"*/*/{RECORD}"):
        for record in Path(folder).glob(pattern):
            try:
                runs.append(run_status(record.parent))
            except (InputError, OSError) as error:
                with suppress(OSError):
                    runs += _unreadable(record, error)
    return sorted(runs, key=lambda run: run.started, reverse=True)


def _unreadable(record: Path, error: InputError | OSError) -> list[RunStatus]:
    """The run whose records can't be read, or none if this is another program's run.json."""
    output = record.parent
    if not any((output / name).exists() for name in (FOLDER, LOCK, SAMPLES_TABLE)):
        return []
    changed = datetime.fromtimestamp(record.stat().st_mtime).astimezone().isoformat()
    report = output / REPORT if (output / REPORT).exists() else None
    cause = explain_os_error(error) if isinstance(error, OSError) else error
    return [RunStatus(output, changed, "unreadable", [], report, [str(cause)])]


def run_status(output: Location) -> RunStatus:
    output = Path(output)
    # First, or a run that ends between the two looks would seem to have been killed.
    is_going = is_locked(output / LOCK)
    run = read_record(output)
    if is_going or is_locked(output / LOCK):
        run["state"] = "running"
    elif run["state"] == "running":
        run["state"] = "stopped"
    plan, records = run["plan"], records_in(output, run)
    samples = sample_statuses(run, records)
    for stem, sample in samples.items():
        if run["state"] != "running" and (lost := _lost_file(plan, records, stem)):
            reason = f"{lost} has been removed or changed. Give the seal run command again."
            samples[stem] = replace(sample, state="missing", reason=reason)
        elif sample.state == "done" and _has_no_reads(plan, records, stem):
            samples[stem] = replace(sample, verdict="no reads")
        if copies := _only_copies(plan, records, stem):
            samples[stem] = replace(samples[stem], only_copies=copies)
    groups = [_group_status(run, records, job, samples) for job in jobs.group_jobs(plan)]
    for stem, row in reported(output, plan).items():
        sample = samples[stem]
        if sample.state in ("done", "failed"):
            reason = sample.reason or row["reason"]
            samples[stem] = replace(sample, verdict=row["verdict"], reason=reason)
    report = output / REPORT if (output / REPORT).exists() else None
    notes = [*run["notes"], *_superseded_notes(output, run["started"])]
    notes += (f"In {lane}: {finding}" for lane, finding in run.get("lane_findings", {}).items())
    notes += _flowcell_notes(output, plan) if report else ()
    if cleaned := sum(bool(sample.only_copies) for sample in samples.values()):
        notes.append(
            f"Samples whose FASTQ was freed: {cleaned:,}. Keep {output / ONLY_COPIES}, which has "
            "the only copy of those reads, and any CRAM's reference."
        )
    notes += (group.reason for group in groups if group.reason)
    statuses = list(samples.values())
    return RunStatus(output, run["started"], run["state"], statuses, report, notes, groups)


def sample_statuses(run: dict[str, Any], records: Records) -> dict[str, SampleStatus]:
    """The samples' states, by their stems."""
    plan, output = run["plan"], records.output
    state_of = cache(partial(_job_state, run, records))
    stage_of = cache(partial(read_stage, output))
    statuses = {}
    for stem, sample in plan.samples.items():
        status = SampleStatus(
            sample.name,
            "done",
            output / plan.alignments(stem) if sample.is_aligned else None,
            project=sample.project or "",
            variants=output / plan.variants(stem) if sample.call else None,
        )
        own = [job for job in jobs.jobs_of(plan, stem) if state_of(job)[0] != "done"]
        pending = [j for job in own for j in (*job.after, job) if state_of(j)[0] != "done"]
        # Shared jobs run side by side, so the first that is not done may not be the telling one.
        if job := next((j for j in pending if state_of(j)[0] != "waiting"), None):
            state, reason = state_of(job)
            log = output / job.log if state == "failed" else None
            status = replace(status, state=state, reason=reason, log=log)
            if state == "running":
                status = replace(status, stage=stage_of(job.id) or job.rule)
        elif pending or (status.alignments and not status.alignments.exists()):
            status = replace(status, state="waiting")
        statuses[stem] = status
    return statuses


def _lost_file(plan: Plan, records: Records, stem: str) -> str | None:
    finished = (job for job in jobs.own_jobs(plan, stem) if job.is_current(records))
    return next((name for job in finished for name in records.lost_files(job.id)), None)


def _only_copies(plan: Plan, records: Records, stem: str) -> list[Path]:
    names = (name for lane in plan.samples[stem].lanes for name in lane.our_files)
    copies = filter(None, map(records.holder_of, names))
    return sorted({records.output / copy.alignments for copy in copies})


def _has_no_reads(plan: Plan, records: Records, stem: str) -> bool:
    """Whether a finished sample is empty, which need not wait for the report."""
    sample = plan.samples[stem]
    if not sample.is_aligned:
        texts = {crc32 for lane in sample.lanes for crc32 in text_checksums(lane, records)}
        return texts == {_CRC32_OF_NOTHING}
    with suppress(OSError, ValueError, LookupError):
        path = records.output / f"bam/{stem}.job.json"
        return _reads_in(path, path.stat().st_ctime_ns) == 0
    return False


@lru_cache(maxsize=1 << 16)
def _reads_in(record: Path, _version: int) -> int:
    """The count in a job's record. It is cached, since a page asks every few seconds."""
    return int(json.loads(record.read_bytes())["qc"]["counts"]["reads"])


def _group_status(
    run: dict[str, Any], records: Records, job: Job, samples: dict[str, SampleStatus]
) -> GroupStatus:
    (state, reason), file = _job_state(run, records, job), job.outputs[0]
    if state == "done" and run["state"] != "running" and records.lost_files(job.id):
        state, reason = "missing", f"{file} has been removed or changed."
    elif failed := [samples[stem].name for stem in job.stems if samples[stem].state == "failed"]:
        state, reason = "waiting", f"{file} waits for {', '.join(failed[:5])}, which failed."
    elif state == "failed":
        reason = f"{file} could not be made: {reason} See {records.output / job.log}."
    stage = (read_stage(records.output, job.id) or job.rule) if state == "running" else ""
    return GroupStatus(job.name, state, records.output / file, reason, stage)


def _job_state(run: dict[str, Any], records: Records, job: Job) -> tuple[State, str]:
    record = records.of(job.id)
    if job.is_current(records):
        return "done", ""
    if record.run != run["started"] or record.state not in ("running", "failed"):
        return "waiting", ""
    if record.state == "failed":
        return "failed", record.reason
    if run["state"] in ("running", "stopped"):
        return run["state"], ""
    return "failed", (
        f"The {job.rule} job crashed, or was killed for lack of memory or time. "
        "On Slurm, .snakemake/slurm_logs may say which."
    )


def _superseded_notes(output: Path, started: str) -> Iterator[str]:
    folder = output / folder_for(started)
    kinds = ("*.bam", "*.cram", "*.vcf.gz", "fastq*/")
    if moved := ", ".join(sorted({path.name for kind in kinds for path in folder.glob(kind)})):
        yield f"Moved what this run has superseded to {folder}: {moved}."


def _flowcell_notes(output: Path, plan: Plan) -> Iterator[str]:
    """Demultiplexing's notes, such as why most of a lane matches no sample."""
    for flowcell in plan.flowcells.values():
        record = output / flowcell.output / DEMUX_RECORD
        if record.exists() and (output / flowcell.output / CHECKSUMS).exists():
            notes = json.loads(record.read_bytes())["notes"]
            yield from (f"Flowcell {flowcell.id}: {note}" for note in notes)
