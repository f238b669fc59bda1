"""What the last run delivered, and how much of it the next must withdraw."""

import json
import os
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from seal_py.core import storage
from seal_py.core.errors import SealError
from seal_py.report.files import RUN_FILES, SAMPLE_SUFFIXES
from seal_py.workflow import jobs
from seal_py.workflow.access import remember_access
from seal_py.workflow.contents import Contents, place_in_project, project_folder
from seal_py.workflow.plan import (
    CHECKSUMS,
    REPORT,
    SAMPLES_TABLE,
    Plan,
    Sample,
)
from seal_py.workflow.records import Records, is_bulk
from seal_py.workflow.scopes import Job

_DELIVERED = ".seal/delivered.json"
# Of a sample's files in qc/, under format 1 of run.json.
_FIRST_SUFFIXES = (
    ".flagstat",
    ".mosdepth.summary.txt",
    ".mosdepth.global.dist.txt",
    ".fragment_length_hist.txt",
)


def planned_names(plan: Plan) -> Iterator[str]:
    """What a delivery may write, as far as that is known before the jobs."""
    yield from (CHECKSUMS, *RUN_FILES)
    yield from (f"qc/{stem}{suffix}" for stem in plan.samples for suffix in SAMPLE_SUFFIXES)
    by_project = _jobs_by_project(plan)
    for project, stems in plan.projects.items():
        made = [name for job in by_project[project] for name in job.files]
        made += [file for s in stems for lane in plan.samples[s].lanes for file in lane.our_files]
        for place in filter(None, [CHECKSUMS, REPORT, *map(place_in_project, made)]):
            yield f"{project_folder(project)}/{place}"


def delivered_names(output: Path, run: dict[str, Any] | None) -> list[str]:
    """What the last delivery wrote. `run` is the folder's record, if it has one."""
    with suppress(FileNotFoundError):
        return list(json.loads((output / _DELIVERED).read_bytes()))
    if run and run["seal_run_format"] == 1:
        tables = (f"qc/{stem}{end}" for stem in run["plan"].samples for end in _FIRST_SUFFIXES)
        return [CHECKSUMS, REPORT, SAMPLES_TABLE, *tables]
    return list(planned_names(run["plan"])) if run else []


def untouched_projects(run: dict[str, Any], plan: Plan, records: Records) -> set[str]:
    """The folders in projects/ that are whole, and in which `plan` will change nothing."""
    earlier, contents, found = run["plan"], Contents(plan, records), set()
    delivered = delivered_names(records.output, run)
    incomplete = {folder_of(name) for name in delivered if not (records.output / name).exists()}
    old_jobs, new_jobs = _jobs_by_project(earlier), _jobs_by_project(plan)

    def is_untouched(stem: str) -> bool:
        old, new = earlier.samples[stem], plan.samples[stem]
        if _facts(earlier, old) == _facts(plan, new):  # Even if its flowcell is sorted again.
            return True
        is_done = all(job.is_current(records) for job in jobs.jobs_of(plan, stem))
        return is_done and _judged_by(old) == _judged_by(new)

    for project, stems in plan.projects.items():
        folder = records.output / project_folder(project)
        own = {job: {*job.stems} for job in new_jobs[project]}
        if (
            not (folder / CHECKSUMS).exists()
            or project_folder(project) in incomplete
            or {*stems} != {*earlier.projects.get(project, ())}
            or own != {job: {*job.stems} for job in old_jobs[project]}
            or any(records.lost_files(job.id) for job in own)
        ):
            continue
        files = contents.of_samples(stems)
        links = {p: files[n] for n in files if is_bulk(n) and (p := place_in_project(n))}
        is_whole = all(made.is_at(folder / place) for place, made in links.items())
        if is_whole and all(map(is_untouched, stems)):
            found.add(project_folder(project))
    return found


def _jobs_by_project(plan: Plan) -> defaultdict[str | None, list[Job]]:
    found = defaultdict(list)
    for job in jobs.all_jobs(plan):
        found[job.project].append(job)
    return found


def _facts(plan: Plan, sample: Sample) -> object:
    versions = [plan.versions[file] for file in sample.given_files]
    return sample, versions, plan.mode, plan.format, plan.compression_level, plan.cram_version


def _judged_by(sample: Sample) -> object:
    fastq = {file for lane in sample.lanes for file in lane.our_files}
    stated = sample.sex, sample.individual, sample.father, sample.mother, sample.family
    called = sample.options.get("call"), sample.status
    return fastq, sample.is_aligned, called, sample.thresholds, stated, sample.absent_parents


def withdraw(
    output: Path, run: dict[str, Any] | None, following: Plan, untouched: Container[str]
) -> None:
    """Remove all but the `untouched` projects' files: it can be made again from the jobs'. Folders
    that the `following` plan will fill stay, with whatever permissions they were given."""
    delivered = sorted(delivered_names(output, run), key=lambda name: not name.endswith(CHECKSUMS))
    names = [name for name in delivered if folder_of(name) not in untouched]
    remember_access(output, names)
    for name in names:
        (output / name).unlink(missing_ok=True)
    list_as_delivered(output, [name for name in delivered if folder_of(name) in untouched])
    needed = {folder for name in planned_names(following) for folder in Path(name).parents}
    earlier = [*names, *(planned_names(run["plan"]) if run else ())]
    for folder in sorted({each for name in earlier for each in Path(name).parents} - needed)[::-1]:
        with suppress(OSError):
            (output / folder).rmdir()


def refuse_others_files(output: Path, wanted: Iterable[str], ours: Iterable[str]) -> None:
    taken = [name for name in sorted({*wanted} - {*ours}) if os.path.lexists(output / name)]
    if taken:
        more = f" and {len(taken) - 5:,} more" if len(taken) > 5 else ""
        raise SealError(
            f"{output} holds files that the run would overwrite, and that Seal has no record of "
            f"writing: {', '.join(taken[:5])}{more}. Move them away, or choose another output."
        )


def folder_of(name: str) -> str:
    return "/".join(name.split("/")[:2])


def list_as_delivered(output: Path, names: list[str]) -> None:
    storage.write_atomically(str(output / _DELIVERED), json.dumps(names).encode())
