"""superseded/, where a job's files wait while it runs again, and stay unless it replaces them."""

import gzip
import os
import shutil
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from seal_py.core import storage
from seal_py.core.work_folder import choose_work_folder
from seal_py.workflow.access import write_like
from seal_py.workflow.jobs import indexes_of
from seal_py.workflow.records import Job, JobRecord, Predecessor, Records

# Compressed when set aside, or MultiQC would take them for the current run's.
_TABLES = (".txt", ".table", ".csv", ".tsv", ".xml")


def claimed_by(record: JobRecord) -> list[str]:
    """With any index that was made since, as that would not fit the file's successor."""
    indexes = (index for name in record.files for index in indexes_of(name))
    return list(dict.fromkeys([*record.files, *record.unfinished, *indexes]))


def folder_for(started: str) -> str:
    return f"superseded/{datetime.fromisoformat(started):%Y-%m-%d_%H%M%S.%f}"


def set_aside(job: Job, records: Records, started: str) -> JobRecord:
    """Move the job's files away, and return its record, by which it is now waiting."""
    record, output = records.of(job), records.output
    replaceable = []
    for name in claimed_by(record):
        if os.path.lexists(output / name):
            is_as_made = name in record.files and record.files[name].is_at(output / name)
            moved = _move(output, name, folder_for(started))
            replaceable += [moved] * is_as_made
            remove_empty_folders(output, name, keep=1)
    latest = [Predecessor(replaceable, record.reads)] if replaceable else []
    waiting = JobRecord(losses=record.losses, predecessors=[*record.predecessors, *latest])
    records.put(job, waiting)
    return waiting


def remove_replaced(successor: JobRecord, output: Path) -> None:
    """A predecessor with reads that its successor lacks may be their only copy, and stays."""
    known = {checksum for source in successor.reads for checksum in source}
    for each in successor.predecessors:
        if each.reads and all(known.intersection(source) for source in each.reads):
            for name in each.files:
                (output / name).unlink(missing_ok=True)
                remove_empty_folders(output, name)


def remove_empty_folders(output: Path, name: str, keep: int = 0) -> None:
    """Those above the file `name`, but for the `keep` nearest to `output`."""
    with suppress(OSError):
        for folder in Path(name).parents[: -1 - keep]:
            (output / folder).rmdir()


def remove_abandoned_work(output: Path, names: set[str]) -> None:
    """What killed jobs left beside the outputs `names`, which no job will take up again."""
    for name in names:
        storage.remove(choose_work_folder("", str(output / name), None))
    starts = {f".{Path(name).name[:50]}." for name in names}
    for folder in {(output / name).parent for name in names}:
        for path in folder.glob(".*.partial"):
            if path.name.startswith(tuple(starts)):
                path.unlink()


def _move(output: Path, name: str, folder: str) -> str:
    source = output / name
    is_table = name.endswith(_TABLES) and source.is_file()
    # FASTQ files keep their folders, since two runs give them the same names.
    place = (name if name.startswith("fastq") else source.name) + ".gz" * is_table
    if os.path.lexists(output / folder / place):
        folder = folder_for(datetime.now().isoformat())
    target = output / folder / place
    target.parent.mkdir(parents=True, exist_ok=True)
    for above in Path(name).parents[:-1]:  # A folder may be all that kept the file private.
        storage.keep_private(target.parent, output / above)
    if is_table:
        write_like(target, gzip.compress(source.read_bytes()), source)
        source.unlink()
    else:
        shutil.move(source, target)
    return f"{folder}/{place}"
