"""Taking files that are about to go off a results folder's lists, so that each list stays true."""

import csv
import io
import os
import shutil
from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import replace
from pathlib import Path

from seal_py.workflow.access import write_like
from seal_py.workflow.delivered import folder_of
from seal_py.workflow.plan import CHECKSUMS, SAMPLES_TABLE
from seal_py.workflow.records import MadeFile, Records, checksum_lines, md5_of

# A line of md5sum's has its name after 32 digits and two spaces.
_NAME_AT = 34
# Not beside its list, where a kill would leave it to be sent to a customer.
_DRAFT = ".seal/list-draft"


def is_inside(output: Path, name: str) -> bool:
    """Whether no link lies on the way from `output`, which is resolved, to the name's folder."""
    return (output / name).parent.resolve() == (output / name).parent


def strike_off(records: Records, fastq: Collection[str], links: Collection[str]) -> None:
    """Take FASTQ files and their links off the lists. It may be stopped, and called again."""
    output, by_folder = records.output, defaultdict(list)
    for name in links:
        by_folder[folder_of(name)].append(name)
    for name in fastq:
        by_folder[name.partition("/")[0]].append(name)
    for folder, names in by_folder.items():
        _strike_off_folder(records, folder, {name.removeprefix(f"{folder}/") for name in names})
    if fastq:
        _rewrite(output, SAMPLES_TABLE, lambda text: _without_fastq(text, {*fastq}))
        _rewrite(output, CHECKSUMS, lambda text: _with_table(output, _without_sums(text, {*fastq})))


def _strike_off_folder(records: Records, folder: str, paths: set[str]) -> None:
    """A FASTQ folder's list is one of its job's files, so that job's record follows."""
    output, job, name = records.output, f"demux/{folder}", f"{folder}/{CHECKSUMS}"
    record = records.of(job)
    was_as_made = name in record.files and record.files[name].is_at(output / name)
    _rewrite(output, name, lambda text: _without_sums(text, paths))
    if was_as_made and job not in records.inferred:
        made = MadeFile((output / name).stat().st_size, md5_of(str(output / name)))
        records.put(job, replace(record, files=record.files | {name: made}))


def _rewrite(output: Path, name: str, edit: Callable[[str], str]) -> None:
    """The file keeps its time, or Snakemake would take the jobs after it for out of date."""
    path = output / name
    if not path.is_file() or path.is_symlink() or not is_inside(output, name):
        return
    old, status = os.fsdecode(path.read_bytes()), path.stat()
    if (new := edit(old)) != old:
        write_like(draft := output / _DRAFT, os.fsencode(new), path)
        os.utime(draft, ns=(status.st_atime_ns, status.st_mtime_ns))
        shutil.move(draft, path)


def _without_sums(text: str, names: set[str]) -> str:
    return "".join(line for line in text.splitlines(True) if line[_NAME_AT:-1] not in names)


def _with_table(output: Path, text: str) -> str:
    """The whole run's checksums, with that of the samples' table as it is now."""
    for line in text.splitlines(True):
        if line[_NAME_AT:-1] == SAMPLES_TABLE and (output / SAMPLES_TABLE).is_file():
            now = checksum_lines({SAMPLES_TABLE: md5_of(str(output / SAMPLES_TABLE))})
            return text.replace(line, now.decode())
    return text


def _without_fastq(text: str, names: set[str]) -> str:
    rows, table = list(csv.reader(io.StringIO(text, newline=""))), io.StringIO()
    kept = [
        [";".join(f for f in cell.split(";") if f not in names) for cell in row] for row in rows
    ]
    csv.writer(table, lineterminator="\n").writerows(kept)
    return text if kept == rows else table.getvalue()
