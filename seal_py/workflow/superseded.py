"""superseded/, where a job's files wait while it runs again, and stay unless it replaces them."""

import gzip
import os
import re
import shutil
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from seal_py.core import storage
from seal_py.core.work_folder import choose_work_folder
from seal_py.workflow.access import write_like
from seal_py.workflow.records import JobRecord, Predecessor, Records
from seal_py.workflow.scopes import indexes_of

# Compressed when set aside, or MultiQC would take them for the current run's.
_TABLES = (".txt", ".table", ".csv", ".tsv", ".xml")
_CALLS = re.compile(r"\.(vcf\.gz(\.tbi|\.csi)?|uncalled\.bed|consensus\.fa)$")


def claimed_by(record: JobRecord) -> list[str]:
    """A job's files, with any index made since, as that would not fit the file's successor."""
    indexes = (index for name in record.files for index in indexes_of(name))
    return list(dict.fromkeys([*record.files, *record.unfinished, *indexes]))


def folder_for(started: str) -> str:
    return f"superseded/{datetime.fromisoformat(started):%Y-%m-%d_%H%M%S.%f}"


def set_aside(job: str, records: Records, started: str) -> JobRecord:
    """Move the job's files away, and return its record, by which it is now waiting."""
    record, output = records.of(job), records.output
    replaceable: dict[str, str] = {}
    for name in claimed_by(record):
        if os.path.lexists(output / name):
            is_as_made = name in record.files and record.files[name].is_at(output / name)
            moved = _move(output, name, folder_for(started))
            replaceable |= {moved: record.files[name].crc32} if is_as_made else {}
            remove_empty_folders(output, name, keep=1)
    texts = {name: crc32 for name, crc32 in replaceable.items() if crc32}
    latest = [Predecessor(list(replaceable), record.reads, texts)] if replaceable else []
    waiting = JobRecord(
        losses=record.losses,
        predecessors=[*record.predecessors, *latest],
        former_keys=record.former_keys,
        lost_after=record.lost_after,
    )
    records.put(job, waiting)
    return waiting


def restore_same_reads(record: JobRecord, crc32: Mapping[str, str], output: Path) -> set[str]:
    """Give each FASTQ file with the same text as before its old bytes back, whose MD5 may have been
    sent, and return their names. The new bytes depend on the other samples of the sheet."""
    restored = set()
    for each in record.predecessors:
        for place, earlier in each.crc32.items():
            name = place.split("/", 2)[2]
            if crc32.get(name) == earlier and (output / place).exists():
                shutil.move(output / place, output / name)
                restored.add(name)
    return restored


def remove_replaced(successor: JobRecord, output: Path) -> None:
    """A predecessor with reads that its successor lacks may be their only copy, and stays. So do
    calls that the successor has not made anew."""
    made = {Path(name).name for name in successor.files}
    known = {checksum for source in successor.reads for checksum in source}
    for each in successor.predecessors:
        if each.reads and all(known.intersection(source) for source in each.reads):
            for name in each.files:
                if Path(name).name in made or not _CALLS.search(name):
                    (output / name).unlink(missing_ok=True)
                    remove_empty_folders(output, name)


def remove_empty_folders(output: Path, name: str, keep: int = 0) -> None:
    """Remove the empty folders above the file `name`, but for the `keep` nearest to `output`."""
    with suppress(OSError):
        for folder in Path(name).parents[: -1 - keep]:
            (output / folder).rmdir()


def remove_abandoned_work(output: Path, names: set[str]) -> None:
    """Remove what killed jobs left beside the outputs `names`, which no job will take up."""
    for name in names:
        storage.remove(choose_work_folder("", str(output / name), None))
    starts = {f"{Path(name).name[:50]}.".lstrip(".") for name in names}
    for folder in {(output / name).parent for name in names}:
        for path in folder.glob(".*.partial"):
            if path.name.lstrip(".").startswith(tuple(starts)):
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
