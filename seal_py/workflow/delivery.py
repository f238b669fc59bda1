"""What a run hands over: reports, projects' folders and checksums, and nothing out of date."""

import hashlib
import json
import os
import shutil
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from seal_py.core import storage
from seal_py.core.errors import SealError
from seal_py.core.secrets import masked
from seal_py.core.storage import Location
from seal_py.report.files import project_page, run_files
from seal_py.workflow import jobs
from seal_py.workflow.access import private_model, write_like
from seal_py.workflow.contents import Contents, place_in_project, project_folder
from seal_py.workflow.delivered import (
    delivered_names,
    folder_of,
    list_as_delivered,
    refuse_others_files,
    withdraw,
)
from seal_py.workflow.figures import run_figures
from seal_py.workflow.given import input_checksums
from seal_py.workflow.plan import (
    CHECKSUMS,
    RECORD,
    REPORT,
    Plan,
    digest,
    now,
    read_record,
    record_bytes,
)
from seal_py.workflow.records import Records, checksum_lines, md5_of
from seal_py.workflow.scopes import indexes_of
from seal_py.workflow.status import holding_lock, sample_statuses
from seal_py.workflow.superseded import remove_abandoned_work
from seal_py.workflow.unrecorded import records_in

_VERDICTS = ".seal/verdicts.json"
_NOT_MADE = "It has not been made with the present inputs and settings."


@dataclass
class _Delivery:
    written: dict[str, bytes]
    links: dict[str, str] = field(default_factory=dict)
    """The file that each is another name of."""
    checksums: dict[str, bytes] = field(default_factory=dict)
    """They say that all the rest is there, so they come last."""
    untouched: set[str] = field(default_factory=set)
    """The projects' folders that stay as they are."""
    verdicts: dict[str, str] = field(default_factory=dict)
    """For each project's folder, a digest of its samples' verdicts and reasons."""


def deliver(folder: Location) -> None:
    """Write `report.html`, `qc/`, `projects/` and, if all is finished, `checksums.md5`."""
    output = Path(folder).absolute()
    read_record(output)  # Before a lock is left in a folder that is not a run's.
    with holding_lock(output):
        run = read_record(output)
        if run["state"] in ("running", "stopped"):
            raise SealError(f"The run in {output} was stopped. Give its seal run command again.")
        if lacking := write_delivery(output, run):
            raise SealError(
                f"The report is written, but not {CHECKSUMS}. {lacking[0]} "
                "Give the seal run command again."
            )


def conclude(output: Path) -> None:
    """The last rule of a run in which every job has succeeded."""
    run: dict[str, Any] = read_record(output) | {"state": "done", "ended": now()}
    # A job takes up its own work, but not once the folder has been renamed.
    remove_abandoned_work(output, jobs.all_outputs(run["plan"]))
    if lacking := write_delivery(output, run):
        raise SealError(lacking[0])


def write_delivery(output: Path, run: dict[str, Any]) -> list[str]:
    """Deliver, for the holder of the lock. Returns a sentence on each thing that is lacking though
    no job failed. `run` is written too, since the checksums cover it."""
    plan: Plan = run["plan"]
    records = records_in(output, run)
    records.refresh()
    failures, lacking = _shortcomings(run, records)
    demuxes = jobs.Demux.all_in(plan)
    whole = [job.name for job in demuxes if job.is_whole(records)]
    lacking += [f"{job.name}/ is not whole." for job in demuxes if job.name not in whole]
    contents = Contents(plan, records)
    waiting = [job for job in jobs.group_jobs(plan) if job not in contents.whole_groups]
    lacking += [
        f"{job.outputs[0]}: {_NOT_MADE}" for job in waiting if not failures.keys() & job.stems
    ]
    figures = run_figures(records, run, failures, whole, contents.whole_groups)
    if run["seal_run_format"] > 1:
        inputs = input_checksums(plan, records, run["inputs"])
        run = run | {"inputs": inputs, "lane_findings": figures.lane_findings}
        storage.write_atomically(str(output / RECORD), record_bytes(run))

    delivery = _Delivery(run_files(figures))
    with suppress(FileNotFoundError):
        delivery.verdicts = json.loads((output / _VERDICTS).read_bytes())
    if not failures and not lacking:
        files = contents.fastq | contents.of_samples(plan.samples)
        own = {name: _md5(content) for name, content in delivery.written.items()}
        md5 = contents.md5(files) | {RECORD: md5_of(str(output / RECORD))} | own
        delivery.checksums[CHECKSUMS] = checksum_lines(md5)
    unsorted = {job.name for job in demuxes if not job.is_current(records)}
    rows = {
        each.figures.stem: {"verdict": each.verdict, "reason": masked(" ".join(each.reasons()))}
        for each in figures.judged
    }
    for project, stems in plan.projects.items():
        waits = any(unsorted.intersection(plan.samples[stem].flowcells) for stem in stems)
        if waits and (output / project_folder(project) / CHECKSUMS).exists():
            delivery.untouched.add(project_folder(project))  # Or it would have been withdrawn.
            continue
        delivery.verdicts[project_folder(project)] = digest({stem: rows[stem] for stem in stems})
        finished = (stem for stem in stems if stem not in failures)
        ready = [stem for stem in finished if {*plan.samples[stem].flowcells} <= {*whole}]
        is_whole = ready == stems and all(job.project != project for job in waiting)
        page = project_page(figures, project).encode()
        _add_project(delivery, project_folder(project), page, contents, ready, is_whole)
    _freshen_indexes(records)
    _replace_delivery(output, run, delivery)
    return lacking


def _shortcomings(run: dict[str, Any], records: Records) -> tuple[dict[str, str], list[str]]:
    """Why each sample can't be delivered, by its stem; and those reasons that are no job's."""
    failures, lacking = {}, []
    for stem, status in sample_statuses(run, records).items():
        own = jobs.own_jobs(run["plan"], stem)
        lost = [name for job in own for name in records.lost_files(job.id)]
        if status.state == "failed":
            failures[stem] = status.reason
        elif status.state != "done" or lost:
            failures[stem] = f"{lost[0]} has been removed or changed." if lost else _NOT_MADE
            lacking.append(f"{status.name}: {failures[stem]}")
    return failures, lacking


def _add_project(
    delivery: _Delivery,
    folder: str,
    page: bytes,
    contents: Contents,
    stems: list[str],
    is_whole: bool,
) -> None:
    files, output = contents.of_samples(stems), contents.records.output
    places = {name: place for name in files if (place := place_in_project(name))}
    delivery.links |= {f"{folder}/{place}": name for name, place in places.items()}
    delivery.written[f"{folder}/{REPORT}"] = page
    if not is_whole:
        return
    sums = {places[name]: md5 for name, md5 in contents.md5(files).items() if name in places}
    sums = dict(sorted(sums.items()))
    delivery.checksums[f"{folder}/{CHECKSUMS}"] = checksum_lines(sums | {REPORT: _md5(page)})
    with suppress(FileNotFoundError):  # The page that was sent stays, if its verdicts hold.
        sent = checksum_lines(sums | {REPORT: md5_of(str(output / folder / REPORT))})
        if (
            (output / folder / CHECKSUMS).read_bytes() == sent
            and json.loads((output / _VERDICTS).read_bytes()).get(folder)
            == delivery.verdicts[folder]
            and all(
                (output / folder / at).stat().st_size == files[n].size for n, at in places.items()
            )
        ):
            delivery.untouched.add(folder)


def _replace_delivery(output: Path, run: dict[str, Any], delivery: _Delivery) -> None:
    every = [*delivery.links, *delivery.written, *delivery.checksums]
    names = [name for name in every if folder_of(name) not in delivery.untouched]
    refuse_others_files(output, names, delivered_names(output, run))
    withdraw(output, run, run["plan"], delivery.untouched)
    list_as_delivered(output, [*delivered_names(output, run), *names])
    contents = delivery.written | delivery.checksums
    for name in names:
        if name in contents:
            write_like(output / name, contents[name], private_model(output, name, REPORT))
        else:
            _link(output, name, delivery.links[name])
    storage.write_atomically(str(output / _VERDICTS), json.dumps(delivery.verdicts).encode())


def _link(output: Path, name: str, source: str) -> None:
    path = output / name
    if not path.parent.exists():
        path.parent.mkdir(parents=True)
        for above in Path(source).parents[:-1]:  # A folder may be all that keeps the file private.
            storage.keep_private(path.parent, output / above)
    try:
        os.link(output / source, path)
    except OSError:  # The file system has no hard links, or the two folders are on two disks.
        path.touch()
        storage.keep_private(path, output / source)
        shutil.copyfile(output / source, path)


def _freshen_indexes(records: Records) -> None:
    """Snakemake touches a job's outputs, and htslib warns of an index older than its file."""
    for job in records.jobs():
        for name in (files := records.of(job).files):
            for index in files.keys() & indexes_of(name):
                file, path = records.output / name, records.output / index
                with suppress(OSError):
                    if path.stat().st_mtime < file.stat().st_mtime:
                        os.utime(path)


def _md5(content: bytes) -> str:
    return hashlib.md5(content, usedforsecurity=False).hexdigest()
