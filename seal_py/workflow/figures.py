"""What the report is made from, gathered from the jobs' files."""

import csv
import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from seal_py.report.cohort import CohortFigures
from seal_py.report.flowcell import read_flowcell_figures
from seal_py.report.run import RunFigures
from seal_py.report.sample import (
    SampleFigures,
    read_duplicate_share,
    read_quality_counts,
    read_umi_families,
)
from seal_py.report.somatic import TumourFigures
from seal_py.report.timing import StageTime, stage_times
from seal_py.tools.qc.options import FINGERPRINT_SUFFIX
from seal_py.workflow.jobs import Align, Gather, Genotype, Markdup, Recount, Somatic, own_jobs
from seal_py.workflow.plan import Plan, Sample
from seal_py.workflow.records import Records
from seal_py.workflow.scopes import Job

_CALLS_FIGURES = ("variants", "ploidy", "mitochondrion")


def run_figures(
    records: Records,
    run: dict[str, Any],
    failures: Mapping[str, str],
    folders: list[str],
    groups: list[Job],
) -> RunFigures:
    """A run's figures. `failures` are by stem, and `folders` are the demultiplexed flowcells'.

    `groups` are the finished jobs of groups of samples.
    """
    plan: Plan = run["plan"]
    output = records.output
    joint = {s: job.outputs[0] for job in groups if isinstance(job, Genotype) for s in job.stems}
    samples = [
        replace(
            _sample_figures(records, plan, stem, failures.get(stem)),
            files=_files(output, plan, stem, joint.get(stem)) if stem not in failures else {},
        )
        for stem in plan.samples
    ]
    ids = {folder: plan.flowcells[folder].id for folder in folders} | _archived_ids(output, plan)
    flowcells = [read_flowcell_figures(id, output / each / "Reports") for each, id in ids.items()]
    titles = [each.id for each in plan.cleaned_runs.values()]
    titles += (each.id for each in plan.flowcells.values())
    return RunFigures(
        title=", ".join(dict.fromkeys(titles)) or output.name,
        started=datetime.fromisoformat(run["started"]),
        samples=samples,
        flowcells=flowcells,
        times=[
            *(time for each in flowcells for time in each.times),
            *(time for each in samples if each.record for time in _times(output, plan, each)),
        ],
        versions=run["versions"],
        mode=plan.mode,
        notes=run["notes"],
        cohorts=[_cohort_figures(output, job) for job in groups if isinstance(job, Genotype)],
        tumours=[_tumour_figures(output, job) for job in groups if isinstance(job, Somatic)],
    )


def _files(output: Path, plan: Plan, stem: str, joint: str | None) -> dict[str, list[str]]:
    """A finished sample's main files in the output folder."""
    sample, gather = plan.samples[stem], Gather(plan, stem)
    reads = [file for lane in sample.lanes for file in lane.our_files]
    files = {
        "alignments": [plan.alignments(stem)] * sample.is_aligned,
        "variants": [plan.variants(stem)] * bool(sample.call),
        "joint_variants": [joint] if joint else [],
        "fastq": reads + gather.side_files * gather.is_planned,
    }
    return {kind: [n for n in names if (output / n).exists()] for kind, names in files.items()}


def _tumour_figures(output: Path, job: Somatic) -> TumourFigures:
    record = json.loads((output / job.side_files[0]).read_bytes())
    return TumourFigures(job.stems[0], [*job.stems, None][1], record["somatic"])


def _cohort_figures(output: Path, job: Genotype) -> CohortFigures:
    samples = {stem: job.plan.samples[stem] for stem in job.stems}
    first = samples[job.stems[0]]
    record = json.loads((output / job.side_files[0]).read_bytes())
    stems = {sample.name_in_vcf: stem for stem, sample in samples.items()}
    return CohortFigures.of(first.cohort or first.project or "", record["cohort"], stems)


def _archived_ids(output: Path, plan: Plan) -> dict[str, str]:
    """By folder, the flowcells whose FASTQ is given in their place. Their lanes still count."""
    folders = sorted({file.partition("/")[0] for lane in plan.lanes for file in lane.archived})
    return {
        folder: ElementTree.parse(run_info).findtext(".//Flowcell") or folder
        for folder in folders
        if folder not in plan.flowcells
        and (run_info := output / folder / "Reports/RunInfo.xml").exists()
    }


def _sample_figures(records: Records, plan: Plan, stem: str, failure: str | None) -> SampleFigures:
    output, sample = records.output, plan.samples[stem]
    record = _record(output, plan, stem) if sample.is_aligned and not failure else {}
    metrics = output / f"bam/{stem}.duplicates.txt"
    is_marked = record and sample.is_marked
    return SampleFigures(
        sample.identity.name,
        stem,
        sample.project,
        _settings(sample) | _cleaned(sample, records),
        sample.thresholds,
        record,
        read_duplicate_share(metrics) if is_marked else None,
        failure,
        sample=sample.name,
        sex=sample.sex,
        individual=sample.individual,
        absent_parents=sample.absent_parents,
        father=sample.father,
        mother=sample.mother,
        aligned=sample.is_aligned,
        fingerprint=output / f"bam/{stem}.{FINGERPRINT_SUFFIX}" if record else None,
    )


def _record(output: Path, plan: Plan, stem: str) -> dict[str, Any]:
    """A sample's job record: the fused job's, or the same from the separate steps."""
    sample = plan.samples[stem]
    record: dict[str, Any] = json.loads((output / f"bam/{stem}.job.json").read_bytes())
    if plan.mode == "steps" and sample.known_sites:
        tables = {"before": f"bam/{stem}.recal.table", "after": Recount(plan, stem).outputs[0]}
        record["recalibration"] = {
            when: read_quality_counts(output / table)
            for when, table in tables.items()
            if (output / table).exists()
        }
    if plan.mode == "steps" and (stated := sample.settings["assay"]) in ("shotgun", "amplicon"):
        record["assay"] = {"kind": stated, "stated": True}
    if plan.mode == "steps" and sample.is_marked:
        with suppress(FileNotFoundError):  # steps/ may have been emptied.
            marking = json.loads((output / Markdup(plan, stem).side_files[0]).read_bytes())
            record["assay"] = marking["assay"]
        record["umi_families"] = read_umi_families(output / f"bam/{stem}.duplicates.txt")
    if plan.mode == "steps" and sample.options.get("consensus"):
        record["umi_families"] = None  # Only the step that aligned saw the raw reads.
        with suppress(FileNotFoundError):
            aligning = json.loads((output / Align(plan, stem).side_files[0]).read_bytes())
            record |= {key: aligning.get(key) for key in ("umi_families", "consensus")}
    if sample.called_apart:  # Its fused job may have made earlier calls.
        record = {key: value for key, value in record.items() if key not in _CALLS_FIGURES}
    if (plan.mode == "steps" or sample.called_apart) and sample.call:
        calling = json.loads((output / f"{plan.variants(stem)}.job.json").read_bytes())
        record |= {key: calling.get(key) for key in (*_CALLS_FIGURES, "assay")}
    return record


def _settings(sample: Sample) -> dict[str, Any]:
    if not sample.is_aligned:
        return {"Delivered as": "FASTQ"}
    settings = {
        "Reference": sample.reference,
        "Known sites": sample.known_sites or "none, so no recalibration",
        "Targets": sample.intervals or "none",
        "Duplicates": sample.duplicates,
    }
    return settings | ({"Other settings": sample.options} if sample.options else {})


def _cleaned(sample: Sample, records: Records) -> dict[str, str]:
    is_cleaned = sample.is_aligned and any(lane.holder(records) for lane in sample.lanes)
    return {"FASTQ": "freed by seal clean, as the alignments held it"} if is_cleaned else {}


def _times(output: Path, plan: Plan, sample: SampleFigures) -> Iterator[StageTime]:
    """The fused job times its own stages, and Snakemake times the separate steps."""
    if not sample.reads:
        return
    if plan.mode == "fused":
        yield from stage_times(sample.record, sample.pairs)
        return
    for job in own_jobs(plan, sample.stem):
        if (benchmark := output / job.benchmark).exists():
            (row, *_) = csv.DictReader(benchmark.read_text().splitlines(), delimiter="\t")
            yield StageTime(job.rule, sample.pairs, float(row["s"]), None)
