"""Folders whose jobs lack today's records: those of an earlier Seal, and copies without .seal."""

import json
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from seal_py.core.errors import InputError
from seal_py.formats.tables import from_text, read_rows
from seal_py.tools.qc.options import SIDE_SUFFIXES as QC_SUFFIXES
from seal_py.workflow import jobs
from seal_py.workflow.plan import (
    CHECKSUMS,
    DEMUX_RECORD,
    RECORD,
    REPORT,
    SAMPLES_TABLE,
    Plan,
    read_record,
)
from seal_py.workflow.records import FOLDER, JobRecord, MadeFile, Records, is_bulk, md5_of


def earlier_run(output: Path) -> dict[str, Any] | None:
    return read_record(output) if (output / RECORD).exists() else None


def records_in(output: Path, run: dict[str, Any] | None, *, summed: bool = False) -> Records:
    """A folder's records, inferred if need be. Small files then have MD5s only if `summed`."""
    inferred: dict[str, JobRecord] = {}
    records = Records(output, inferred)
    if not run:
        return records
    if (output / FOLDER).exists():
        return Records(output, _with_new_keys(run, records) if run["seal_run_format"] == 2 else {})
    plan: Plan = run["plan"]
    failures = _failures(output, plan)
    archived = {name.partition("/")[0] for lane in plan.lanes for name in lane.archived}
    for folder in archived - {*plan.flowcells}:
        files = _demultiplexed(records, folder, [f"{folder}/{CHECKSUMS}"], summed)
        inferred[f"demux/{folder}"] = JobRecord("done", files=files, lost_after=run["started"])
    for job in jobs.all_jobs(plan):
        if isinstance(job, jobs.Demux):
            files = _demultiplexed(records, job.name, job.files, summed)
        else:
            files = _files(output, job.files, summed)
        if run["seal_run_format"] == 1:  # It had no such files, so these are the user's.
            files = {name: made for name, made in files.items() if not name.endswith(QC_SUFFIXES)}
        record = JobRecord("done", job.key(records), run["started"], files=files)
        if isinstance(job, jobs.Demux) and job.outputs[0] not in files:
            record = replace(record, state="done" if not files else "waiting")
        elif job.stems:
            record = replace(record, reads=job.sources(records, record))
            if job.name in failures:
                record = replace(record, state="failed", reason=failures[job.name])
            elif not all(_is_finished(output, plan, stem) for stem in job.stems):
                record = replace(record, state="waiting")
        inferred[job.id] = replace(record, lost_after=run["started"])
    return records


def reported(output: Path, plan: Plan) -> dict[str, dict[str, str]]:
    """Each sample's row of the report's table, by its stem. A run removes the report first.

    The table may since have been sorted or filtered in a spreadsheet, so rows go by their names.
    """
    if not (output / REPORT).exists():
        return {}
    columns = ("sample", "project", "verdict", "reason")
    try:
        header, *rows = read_rows(str(output / SAMPLES_TABLE), columns)
    except (InputError, ValueError):
        return {}
    named = {}
    for row in rows:
        cells = dict(zip(header.keys, row.cells, strict=False))
        name, project, verdict, reason = (from_text(cells.get(key, "")) for key in columns)
        named[name, project] = {"verdict": verdict, "reason": reason}
    return {
        stem: found
        for stem, sample in plan.samples.items()
        for name in (sample.name, sample.identity.name)  # Seal 0.1 wrote the first.
        if (found := named.get((name, sample.project or "")))
    }


def _with_new_keys(run: dict[str, Any], records: Records) -> dict[str, JobRecord]:
    """The records of the samples' jobs that are known to have been done as `run` plans them."""
    plan, found = run["plan"], {}
    rows = reported(records.output, plan)
    for stem in plan.samples:
        is_delivered = stem in rows and rows[stem]["verdict"] != "failed"
        for job in jobs.own_jobs(plan, stem):
            record = records.of(job.id)
            is_current = is_delivered or record.run == run["started"]
            if record.state == "done" and is_current and not record.former_keys:
                key = job.key(records)
                found[job.id] = replace(record, key=key, former_keys={key: record.key})
    return found


def _failures(output: Path, plan: Plan) -> dict[str, str]:
    rows = reported(output, plan).items()
    return {stem: row["reason"] for stem, row in rows if row["verdict"] == "failed"}


def _is_finished(output: Path, plan: Plan, stem: str) -> bool:
    """After a partial run, the alignments may be those of an earlier plan."""
    sample = plan.samples[stem]
    if not sample.is_aligned:
        return all((output / name).exists() for name in jobs.Gather(plan, stem).files)
    name = f"bam/{stem}.job.json" if plan.mode == "fused" else f"steps/{stem}.aligned.job.json"
    needed = [plan.alignments(stem), f"{plan.alignments(stem)}.md5", f"bam/{stem}.job.json"]
    if not all((output / file).exists() for file in needed):
        return False
    with suppress(FileNotFoundError):  # steps/ may have been emptied.
        record = json.loads((output / name).read_bytes())
        files = [Path(file).name for lane in record["lanes"] for file in lane["files"]]
        planned = [Path(file).name for lane in sample.lanes for file in lane.files]
        return (record["reference"], files) == (sample.reference, planned)
    return True


def _files(output: Path, names: list[str], summed: bool) -> dict[str, MadeFile]:
    present = [name for name in names if (output / name).is_file()]
    md5 = {
        str(Path(name).parent / line[34:]): line[:32]
        for name in present
        if name.endswith(".md5")
        for line in (output / name).read_text().splitlines()
    }
    if summed:
        md5 |= {name: md5_of(str(output / name)) for name in present if not is_bulk(name)}
    return {name: MadeFile((output / name).stat().st_size, md5.get(name, "")) for name in present}


def _demultiplexed(
    records: Records, folder: str, names: list[str], summed: bool
) -> dict[str, MadeFile]:
    """A FASTQ folder's files: `names`, and those that `seal demux` recorded, even if cleaned."""
    output, crc32 = records.output, {}
    with suppress(FileNotFoundError):
        if crc32 := jobs.recorded_texts(output, folder):
            reports = (output / folder / DEMUX_RECORD).parent.iterdir()
            names = [*names, *crc32, *(str(path.relative_to(output)) for path in reports)]
    lanes = (lane for copy in records.only_copies for lane in copy.lanes)
    held = (name for lane in lanes for name, text in lane.crc32.items() if crc32.get(name) == text)
    files = dict.fromkeys(held, MadeFile(0, "")) | _files(output, names, summed)
    return {name: replace(made, crc32=crc32.get(name, "")) for name, made in files.items()}
