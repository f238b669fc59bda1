"""What happens around the command of each job: its record, its checksums and its old files."""

import json
import os
import re
import shutil
import stat
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from seal_py.core import storage
from seal_py.core.errors import InputError, SealError, explain_os_error
from seal_py.core.secrets import masked
from seal_py.workflow import jobs
from seal_py.workflow.access import private_model, write_like
from seal_py.workflow.contents import project_folder
from seal_py.workflow.given import version_in
from seal_py.workflow.plan import CHECKSUMS, DEMUX_RECORD, Plan, read_record
from seal_py.workflow.records import Job, JobRecord, MadeFile, Records, checksum_lines, md5_of
from seal_py.workflow.signed_urls import borrowed
from seal_py.workflow.superseded import remove_replaced, restore_same_reads, set_aside


def make_way(output: Path, job: Job) -> None:
    """Snakemake deletes a job's old outputs before it starts the job, so this comes first."""
    set_aside(job, Records(output), read_record(output)["started"])


def perform(output: Path, job: Job, threads: int, command: Callable[[Plan], None]) -> None:
    run, records = read_record(output), Records(output)
    plan = replace(run["plan"], secrets=borrowed(output))
    planned = jobs.files_of(plan, job)
    record = replace(
        set_aside(job, records, run["started"]),
        state="running",
        key=jobs.key_of(plan, job, records),
        run=run["started"],
        unfinished=planned,
    )
    records.put(job, record)
    if job.rule not in ("index", "demux") and (project := plan.samples[job.name].project):
        (output / project_folder(project) / CHECKSUMS).unlink(missing_ok=True)
    models = _private_models(output, plan, job, planned)
    try:
        with _summing(threads) as pool, _masking(models):
            _refuse_changed_inputs(plan, job, records)
            summed = {plan.versions[f]: pool.submit(md5_of, f) for f in _local_reads(plan, job)}
            command(plan)
            files = _finish_files(output, plan, job, record, pool)
            record = replace(record, files=files, input_md5=_results(summed))
        for name in files.keys() & models.keys():
            storage.keep_private(output / name, models[name])
    except Exception as error:
        left = [name for name in planned if (output / name).exists()]
        records.put(job, replace(record, state="failed", reason=_reason(error), unfinished=left))
        raise
    record = replace(record, state="done", unfinished=[], reads=_reads(plan, job, record, records))
    records.put(job, replace(record, predecessors=[]))
    with suppress(OSError):  # Tidying must not fail a job that has published.
        remove_replaced(record, output)


def gather(output: Path, stem: str) -> None:
    """Copies, not links: the originals are the user's, who may yet change them."""

    def copy_all(plan: Plan) -> None:
        for file, name in jobs.gathered(plan, stem).items():
            url = plan.secrets.get(file, file)
            with storage.open_read(url) as source, storage.open_write(str(output / name)) as copy:
                if storage.is_local(url):
                    storage.keep_private(output / name, url)
                shutil.copyfileobj(source, copy)

    perform(output, Job("gather", stem), 1, copy_all)


def without_folders(word: str) -> str:
    """An argument, or a flag, `=` and its value, with only the last part of a full path or URL."""
    match = re.fullmatch(r"(--[\w-]+=)?((/|\w+://).*)", word)
    return (match[1] or "") + storage.base_name(match[2]) if match else word


def _reason(error: Exception) -> str:
    if isinstance(error, OSError):
        error = explain_os_error(error)
    return masked(str(error) if isinstance(error, SealError) else f"The job crashed: {error!r}.")


@contextmanager
def _summing(threads: int) -> Iterator[ThreadPoolExecutor]:
    pool = ThreadPoolExecutor(threads)
    try:
        yield pool
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _results(futures: dict[str, Future[str]]) -> dict[str, str]:
    return {name: future.result() for name, future in futures.items()}


def _private_models(output: Path, plan: Plan, job: Job, names: list[str]) -> dict[str, Path]:
    """A file that is new to a sample takes after its alignments."""
    is_shared = job.rule in ("index", "demux")
    alignments = [] if is_shared else [f"bam/{job.name}.{kind}" for kind in ("bam", "cram")]
    models = {name: private_model(output, name, *alignments) for name in names}
    return {name: model for name, model in models.items() if model}


@contextmanager
def _masking(models: dict[str, Path]) -> Iterator[None]:
    """So that the successor of a private file is not open to others even while it is written."""
    mask = usual = os.umask(stat.S_IRWXG | stat.S_IRWXO)
    for model in models.values():
        mode = model.stat().st_mode
        mask |= stat.S_IRWXG * (not mode & stat.S_IRGRP) | stat.S_IRWXO * (not mode & stat.S_IROTH)
    os.umask(mask)
    try:
        yield
    finally:
        os.umask(usual)


def _refuse_changed_inputs(plan: Plan, job: Job, records: Records) -> None:
    """A job may wait for hours. What it makes must be of the inputs that its key stands for."""
    if job.rule in ("index", "demux"):
        return
    sample = plan.samples[job.name]
    is_first = job.rule in jobs.FIRST_RULES
    for file in sample.given_files[0 if is_first else len(sample.given_reads) :]:
        if version_in(plan, file) != plan.versions[file]:
            raise InputError(f"{file} has changed since the run began. Run the same command again.")
    for lane in sample.lanes if is_first else ():
        made = records.of(Job("demux", lane.flowcell)).files if lane.flowcell else {}
        for file in made.keys() & lane.files:
            if not made[file].is_at(records.output / file):
                raise InputError(f"{file} has changed since it was made. Run the command again.")


def _local_reads(plan: Plan, job: Job) -> list[str]:
    """They are summed while the job reads them. A remote file would be fetched twice."""
    reads = plan.samples[job.name].given_reads if job.rule in jobs.FIRST_RULES else []
    return [file for file in reads if storage.is_local(file)]


def _finish_files(
    output: Path, plan: Plan, job: Job, record: JobRecord, pool: ThreadPoolExecutor
) -> dict[str, MadeFile]:
    planned, texts = record.unfinished, {}
    moves = jobs.called_beside(plan, job.name) if job.rule == "seqal" else {}
    for name, place in moves.items():
        if (output / name).exists():
            shutil.move(output / name, output / place)
    if job.rule == "demux":
        texts = json.loads((output / job.name / DEMUX_RECORD).read_bytes())["crc32"]
    crc32 = {f"{job.name}/{path}": checksum for path, checksum in texts.items()}
    restore_same_reads(record, crc32, output)
    written = [name for name in planned if (output / name).exists()]
    md5 = _results({name: pool.submit(md5_of, str(output / name)) for name in written})
    listed = {}
    if job.rule == "demux":
        listed[f"{job.name}/{CHECKSUMS}"] = {p: md5[f"{job.name}/{p}"] for p in sorted(texts)}
    for name in written:
        if f"{name}.md5" in planned:
            listed[f"{name}.md5"] = {Path(name).name: md5[name]}
    for name, sums in listed.items():
        write_like(output / name, checksum_lines(sums), None)
        md5[name] = md5_of(str(output / name))
    return {
        name: MadeFile((output / name).stat().st_size, checksum, crc32.get(name, ""))
        for name, checksum in md5.items()
    }


def _reads(plan: Plan, job: Job, record: JobRecord, records: Records) -> list[list[str]]:
    if job.rule == "index":
        return []
    if job.rule == "demux":
        flowcell = plan.flowcells[job.name]
        # Each of these choices may leave out base calls, which the run folder may since have lost.
        part = [flowcell.choices.get(key) for key in ("tiles", "ignore_damaged_files")]
        return [[f"{flowcell.run} {each} {part}"] for each in (*flowcell.lanes, *flowcell.pools)]
    if job.rule not in jobs.FIRST_RULES:
        return records.of(jobs.own_jobs(plan, job.name)[0]).reads
    return jobs.sources_of(plan, job.name, record.input_md5, records)
