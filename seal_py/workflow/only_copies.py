"""only-copies/, where a cleaned sample's alignments have a second name.

Jobs, Snakemake and superseded/ act on the name in bam/, and a run only ever reads this folder. So
no rerun can lose these reads. `seal clean` alone adds a copy, and releases one.
"""

import json
import os
import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from seal_py.core import storage
from seal_py.formats.only_copy import FOLDER, HeldLane, OnlyCopy
from seal_py.workflow import jobs
from seal_py.workflow.plan import Plan
from seal_py.workflow.records import Records

# Hexadecimal digits of the MD5 in a copy's name, which tell it from the sample's earlier ones.
_DIGITS = 12


def keep(plan: Plan, records: Records, stem: str, lanes: Sequence[HeldLane]) -> OnlyCopy:
    """Keep a finished sample's alignments, which were checked to hold `lanes`. Once it returns,
    their FASTQ may go. `records` do not know of the new copy, so make new ones."""
    output, name, own = records.output, plan.alignments(stem), jobs.own_jobs(plan, stem)
    [made] = (files[name] for job in own if name in (files := records.of(job.id).files))
    inserts = _inserts_by_group(output, own[0].tools_record)
    copy = OnlyCopy(
        f"{FOLDER}/{stem}.{made.md5[:_DIGITS]}.{plan.format}",
        made.size,
        made.md5,
        plan.samples[stem].reference,
        [replace(lane, inserts=inserts.get(lane.read_group)) for lane in lanes],
    )
    (output / FOLDER).mkdir(exist_ok=True)
    storage.keep_private(output / FOLDER, (output / name).parent)
    _link_durably(output / name, output / copy.alignments)
    copy.write(output)
    return copy


def release(output: Path, copy: OnlyCopy) -> None:
    """Remove a copy, each of whose lanes a later one was checked to hold."""
    (output / copy.alignments).unlink(missing_ok=True)
    (output / copy.record).unlink(missing_ok=True)


def _inserts_by_group(output: Path, record: str | None) -> dict[str, Any]:
    with suppress(FileNotFoundError):  # steps/ may have been emptied.
        lanes = json.loads((output / record).read_bytes())["lanes"] if record else []
        return {lane["read_group"]["ID"]: lane["inserts"] for lane in lanes}
    return {}


def _link_durably(source: Path, target: Path) -> None:
    if target.exists() and target.samefile(source):
        return
    partial = target.with_name(f".{target.name}.partial")
    partial.unlink(missing_ok=True)
    try:
        os.link(source.resolve(), partial)
    except OSError:  # The file system has no hard links, or the two folders are on two disks.
        partial.touch()
        storage.keep_private(partial, source)
        shutil.copyfile(source, partial)
    with partial.open("rb") as file:
        os.fsync(file.fileno())
    partial.replace(target)
