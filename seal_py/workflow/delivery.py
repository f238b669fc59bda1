"""What a run hands over: the report, MultiQC's files and checksums, and nothing out of date."""

import csv
import hashlib
import json
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

from seal_py.core import storage
from seal_py.core.errors import SealError
from seal_py.core.storage import Location
from seal_py.report.flowcell import read_flowcell_figures
from seal_py.report.multiqc import SUFFIXES, multiqc_files
from seal_py.report.page import RunFigures, report_page, samples_table
from seal_py.report.sample import SampleFigures, read_duplicate_share, read_quality_counts
from seal_py.report.timing import StageTime, stage_times
from seal_py.workflow.plan import Plan, Sample, read_record
from seal_py.workflow.status import SAMPLES_TABLE, SampleStatus, jobs_of, run_status

_INDEXES = {"bam": (".bai", ".csi"), "cram": (".crai",)}


def deliver(folder: Location) -> None:
    """Write `report.html`, `qc/` and, if every sample is finished, `checksums.md5`."""
    output = Path(folder).absolute()
    record = read_record(output)
    plan: Plan = record["plan"]
    run = run_status(output)
    if run.state == "stopped":  # Files that it had yet to replace would pass for its own.
        raise SealError(f"The run in {output} was stopped. Give its seal run command again.")
    statuses = dict(zip(plan.samples, run.samples, strict=True))
    samples = [_sample_figures(output, plan, stem, each) for stem, each in statuses.items()]
    flowcells = [
        read_flowcell_figures(flowcell.id, output / flowcell.output / "Reports")
        for flowcell in plan.flowcells.values()
        if (output / flowcell.output / "checksums.md5").exists()
    ]
    figures = RunFigures(
        title=", ".join(dict.fromkeys(each.id for each in plan.flowcells.values())) or output.name,
        started=datetime.fromisoformat(record["started"]),
        samples=samples,
        flowcells=flowcells,
        times=[
            *(time for each in flowcells for time in each.times),
            *_times(output, plan, samples),
        ],
        versions=record["versions"],
        mode=plan.mode,
        notes=record["notes"],
    )
    for sample in samples:
        files = multiqc_files(sample.record["qc"]) if sample.reads else {}
        for suffix in SUFFIXES:
            path = str(output / "qc" / f"{sample.stem}{suffix}")
            if suffix in files:
                storage.write_atomically(path, files[suffix].encode())
            else:
                storage.remove(path)
    storage.write_atomically(str(output / SAMPLES_TABLE), samples_table(samples))
    storage.write_atomically(str(output / "report.html"), report_page(figures).encode())
    if all(status.state == "done" for status in statuses.values()):
        lines = "".join(_checksum_lines(output, plan))
        storage.write_atomically(str(output / "checksums.md5"), lines.encode())


def set_aside_superseded(earlier: Plan, plan: Plan, output: Path) -> list[str]:
    """Move away what the earlier run delivered and this one won't. Returns notes for the user.

    After a sheet is corrected, a BAM under a wrong name must not be sent out with the rest. And
    one with reads that its successor will lack may be their only copy.
    """
    stale: list[Path] = []
    for stem, sample in earlier.samples.items():
        goes_on = stem in plan.samples and _has_reads_of(plan.samples[stem], sample, output)
        wanted = set(_files_of(plan, stem)) if goes_on else set()
        stale += [output / name for name in _files_of(earlier, stem) if name not in wanted]
    aside = output / "superseded" / datetime.now().strftime("%Y-%m-%d_%H%M%S.%f")
    for path in filter(Path.exists, stale):
        if path.name.endswith((".duplicates.txt", ".table", *SUFFIXES)):
            path.unlink()  # MultiQC would take them for this run's.
        else:
            aside.mkdir(parents=True, exist_ok=True)
            path.rename(aside / path.name)
    moved = ", ".join(sorted(path.name for path in aside.glob(f"*.{earlier.format}")))
    return [f"Moved what this run has superseded to {aside}: {moved}."] if moved else []


def _has_reads_of(successor: Sample, sample: Sample, output: Path) -> bool:
    """A run's files are known by their barcodes, since a row's place in the sheet names them."""
    barcodes = {barcode for lane in successor.lanes for barcode in lane.barcodes}
    files = {output / file for lane in successor.lanes if not lane.flowcell for file in lane.files}
    return all(
        (lane.barcodes and barcodes.issuperset(lane.barcodes))
        or files.issuperset(output / file for file in lane.files)
        for lane in sample.lanes
    )


def _files_of(plan: Plan, stem: str) -> Iterator[str]:
    """All that the sample may have, its alignments first."""
    sample, alignments = plan.samples[stem], plan.alignments(stem)
    yield from (alignments + suffix for suffix in ("", ".md5", *_INDEXES[plan.format]))
    yield f"bam/{stem}.job.json"
    if sample.duplicates != "ignore":
        yield f"bam/{stem}.duplicates.txt"
    if sample.known_sites:
        yield f"bam/{stem}.recal.table"
    yield from (f"qc/{stem}{suffix}" for suffix in SUFFIXES)
    if plan.mode == "steps":
        marked = [] if sample.duplicates == "ignore" else ["marked.bam"]
        in_order = ["sorted.bam", "sorted.bam.bai", "sorted.bam.csi"] if sample.known_sites else []
        names = ["aligned.bam", "aligned.job.json", *marked, *in_order]
        yield from (f"steps/{stem}.{name}" for name in names)
        if sample.known_sites:
            yield plan.recount(stem)


def _checksum_lines(output: Path, plan: Plan) -> Iterator[str]:
    """The large files' jobs have summed them already."""
    for folder in plan.flowcells:
        for line in (output / folder / "checksums.md5").read_text().splitlines():
            yield f"{line[:34]}{folder}/{line[34:]}\n"
    for stem in plan.samples:
        alignments, checksum, *side_files = _files_of(plan, stem)
        yield f"{(output / checksum).read_text()[:32]}  {alignments}\n"
        for name in side_files:
            if name.startswith("bam/") and (output / name).exists():
                md5 = hashlib.md5((output / name).read_bytes(), usedforsecurity=False)
                yield f"{md5.hexdigest()}  {name}\n"


def _sample_figures(output: Path, plan: Plan, stem: str, status: SampleStatus) -> SampleFigures:
    sample = plan.samples[stem]
    record: dict[str, Any] = {}
    duplicate_share = None
    if status.state == "done":
        record = json.loads((output / f"bam/{stem}.job.json").read_bytes())
        metrics = output / f"bam/{stem}.duplicates.txt"
        if metrics.exists():
            duplicate_share = read_duplicate_share(metrics)
        if plan.mode == "steps" and sample.known_sites:
            tables = {"before": f"bam/{stem}.recal.table", "after": plan.recount(stem)}
            record["recalibration"] = {
                when: read_quality_counts(output / table)
                for when, table in tables.items()
                if (output / table).exists()
            }
    settings = {
        "Reference": sample.reference,
        "Known sites": "\n".join(sample.known_sites) or "none, so no recalibration",
        "Targets": sample.intervals or "none",
        "Duplicates": sample.duplicates,
    }
    failure = None if status.state == "done" else status.reason or "It has not been run."
    return SampleFigures(
        sample.name,
        stem,
        sample.project,
        settings,
        sample.thresholds,
        record,
        duplicate_share,
        failure,
    )


def _times(output: Path, plan: Plan, samples: list[SampleFigures]) -> Iterator[StageTime]:
    """The fused job times its own stages, and Snakemake times the separate steps."""
    for sample in samples:
        if not sample.reads:
            continue
        if plan.mode == "fused":
            yield from stage_times(sample.record, sample.pairs)
            continue
        for rule, wildcard in jobs_of(plan, sample.stem):
            benchmark = output / "logs" / rule / f"{wildcard}.benchmark.tsv"
            if rule not in ("index", "demux") and benchmark.exists():
                (row, *_) = csv.DictReader(benchmark.read_text().splitlines(), delimiter="\t")
                yield StageTime(rule, sample.pairs, float(row["s"]), None)
