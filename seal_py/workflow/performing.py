"""What happens around the command of each job: its record, its checksums and its old files."""

import os
import re
import stat
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from seal_py.core import storage
from seal_py.core.errors import InputError, SealError, explain_os_error
from seal_py.core.job_record import RecordFile
from seal_py.core.secrets import masked
from seal_py.workflow.access import private_model, write_like
from seal_py.workflow.contents import project_folder
from seal_py.workflow.given import version_in
from seal_py.workflow.jobs import KINDS
from seal_py.workflow.plan import CHECKSUMS, read_record
from seal_py.workflow.records import JobRecord, MadeFile, Records, checksum_lines, md5_of
from seal_py.workflow.scopes import Job, ReadsJob, Seal
from seal_py.workflow.signed_urls import borrowed
from seal_py.workflow.superseded import remove_replaced, restore_same_reads, set_aside


def set_aside_outputs(output: Path, job_id: str) -> None:
    """Snakemake deletes a job's old outputs before it starts the job, so this comes first."""
    set_aside(job_id, Records(output), read_record(output)["started"])


def perform(rule: str, name: str, threads: int, seal: Seal) -> None:
    """Run a job of the plan in the working folder."""
    output = Path.cwd()
    run, records = read_record(output), Records(output)
    job = KINDS[rule](replace(run["plan"], secrets=borrowed(output)), name)
    record = replace(
        set_aside(job.id, records, run["started"]),
        state="running",
        key=job.key(records),
        run=run["started"],
        unfinished=job.files,
    )
    records.put(job.id, record)
    if job.project:
        (output / project_folder(job.project) / CHECKSUMS).unlink(missing_ok=True)
    models = _private_models(output, job)
    try:
        with _summing(threads) as pool, _masking(models):
            _refuse_changed_inputs(job, records)
            # They are summed while the job reads them. A remote file would be fetched twice.
            reads = job.sample.given_reads if isinstance(job, ReadsJob) else []
            local_reads = filter(storage.is_local, {*reads} - job.cleaned_files(records))
            summed = {job.plan.versions[file]: pool.submit(md5_of, file) for file in local_reads}
            job.run(seal)
            files = _finish_files(output, job, record, pool)
            record = replace(record, files=files, input_md5=_results(summed))
        is_shared = len({job.plan.samples[stem].project for stem in job.stems}) > 1
        for file in files.keys() & models.keys():
            if is_shared:  # One customer's group must not read another's genotypes.
                (output / file).chmod(stat.S_IRUSR | stat.S_IWUSR)
            else:
                storage.keep_private(output / file, models[file])
    except Exception as error:
        left = [file for file in record.unfinished if (output / file).exists()]
        records.put(job.id, replace(record, state="failed", reason=_reason(error), unfinished=left))
        raise
    record = replace(record, state="done", unfinished=[], reads=job.sources(records, record))
    records.put(job.id, replace(record, predecessors=[]))
    with suppress(OSError):  # Tidying must not fail a job that has published.
        remove_replaced(record, output)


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


def _private_models(output: Path, job: Job) -> dict[str, Path]:
    """A file that is new to a sample takes after its alignments."""
    alignments = [f"bam/{stem}.{kind}" for stem in job.stems for kind in ("bam", "cram")]
    models = {name: private_model(output, name, *alignments) for name in job.files}
    return {name: model for name, model in models.items() if model}


@contextmanager
def _masking(models: dict[str, Path]) -> Iterator[None]:
    """Set the umask, so that a private file's successor is private even while it is written."""
    mask = usual = os.umask(stat.S_IRWXG | stat.S_IRWXO)
    for model in models.values():
        mode = model.stat().st_mode
        mask |= stat.S_IRWXG * (not mode & stat.S_IRGRP) | stat.S_IRWXO * (not mode & stat.S_IROTH)
    os.umask(mask)
    try:
        yield
    finally:
        os.umask(usual)


def _refuse_changed_inputs(job: Job, records: Records) -> None:
    """A job may wait for hours. What it makes must be of the inputs that its key stands for."""
    cleaned = job.cleaned_files(records)
    for file in job.given_files:
        if file not in cleaned and version_in(job.plan, file) != job.plan.versions[file]:
            raise InputError(f"{file} has changed since the run began. Run the same command again.")
    job.check(records)


def _summed_by_tool(output: Path, job: Job, names: list[str]) -> dict[str, str]:
    """The MD5s that the command computed as it wrote, which saves reading a large file again."""
    record = RecordFile(str(output / job.tools_record)).read().content if job.tools_record else {}
    sums = record.get("md5", {})  # By their paths below bam/, vcf/ or a FASTQ folder.
    return {name: sums[path] for name in names if (path := name.partition("/")[2]) in sums}


def _finish_files(
    output: Path, job: Job, record: JobRecord, pool: ThreadPoolExecutor
) -> dict[str, MadeFile]:
    """Sum a job's files, and write its list of checksums: a file's own, or a FASTQ folder's."""
    crc32 = job.text_checksums(output)
    restored = restore_same_reads(record, crc32, output)
    written = [name for name in job.files if (output / name).exists()]
    md5 = _summed_by_tool(output, job, [name for name in written if name not in restored])
    md5 |= _results({n: pool.submit(md5_of, str(output / n)) for n in written if n not in md5})
    for name in (name for name in job.outputs if name.endswith(".md5")):
        listed = sorted(crc32) or [name.removesuffix(".md5")]
        sums = {str(Path(file).relative_to(Path(name).parent)): md5[file] for file in listed}
        write_like(output / name, checksum_lines(sums), None)
        md5[name] = md5_of(str(output / name))
    return {
        name: MadeFile((output / name).stat().st_size, checksum, crc32.get(name, ""))
        for name, checksum in sorted(md5.items())
    }
