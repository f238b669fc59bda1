"""What is checked before any job starts, beyond the tables and sheets that planning has read."""

import shutil
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from seal_py.core import storage
from seal_py.core.errors import InputError, SealError
from seal_py.core.secrets import masked
from seal_py.formats.fasta import read_fasta
from seal_py.genome.intervals import read_intervals
from seal_py.genome.known_sites import check_known_sites
from seal_py.genome.primers import read_primers
from seal_py.genome.sex_ploidy import read_haploid_regions, read_ploidy_regions
from seal_py.tools.seqal.index_file import read_summary
from seal_py.tools.seqal.indexing import SUFFIX as INDEX_SUFFIX
from seal_py.workflow import jobs, needs
from seal_py.workflow.delivered import delivered_names, planned_names, refuse_others_files
from seal_py.workflow.plan import CHECKSUMS, DEMUX_RECORD, Plan
from seal_py.workflow.records import Records
from seal_py.workflow.scopes import logs_of
from seal_py.workflow.superseded import claimed_by
from seal_py.workflow.tumours import tumour_notes

# Alignments over compressed FASTQ, at the least: a run that may fit is not refused.
OUTPUT_RATIO = {"bam": 0.8, "cram": 0.4}
# BAM files that step-by-step mode keeps beside the last.
STEP_FILES = 2
_REGION_READERS: dict[str, Callable[[str, dict[str, int], Callable[[str], None]], object]] = {
    "intervals": read_intervals,
    "haploid_regions": read_haploid_regions,
    "ploidy_regions": read_ploidy_regions,
    "primers": read_primers,
}
_REPORT_LOGS = ("logs/report.log", "logs/report.benchmark.tsv")


def check_folder(plan: Plan, earlier: dict[str, Any] | None, records: Records) -> None:
    """Refuse a run that would destroy a file. `earlier` is the folder's run.json, if any."""
    output, inputs = records.output, _inputs_in(records.output, plan)
    archived = archived_folders(plan, output)
    _check_flowcells(plan, records, archived)
    recorded = {*records.jobs()} - {f"demux/{folder}" for folder in archived}
    ours = {*delivered_names(output, earlier), *(_REPORT_LOGS if earlier else ())}
    for job_id in recorded:
        ours |= {*logs_of(job_id), *claimed_by(records.of(job_id))}
    wanted = {*planned_names(plan), *_REPORT_LOGS}
    for job in jobs.all_jobs(plan):
        wanted |= {job.log, job.benchmark, *job.files}
    if clash := next((name for name in inputs if name in wanted or name in ours), None):
        raise InputError(
            f"{output / clash} is an input, and the run would replace it. "
            "Move it elsewhere, or choose another output."
        )
    for folder, flowcell in plan.flowcells.items():
        if (output / folder / DEMUX_RECORD).exists():  # Then seal demux goes by its own record.
            ours |= {f"{folder}/{name}" for name in flowcell.files}
    refuse_others_files(output, wanted, ours)


def check_inputs(plan: Plan, output: Path) -> list[str]:
    """Check the free disk, and the files of each reference. Returns notes for the user."""
    _check_room(plan.revealed, output)
    return [*plan.notes, *tumour_notes(plan), *_check_references(plan.revealed)]


def archived_folders(plan: Plan, output: Path) -> set[str]:
    """The folders of `output` that hold FASTQ files of a table."""
    names = (name for name in _inputs_in(output, plan) if name.endswith(".fastq.gz"))
    return {name.partition("/")[0] for name in names}


def _inputs_in(output: Path, plan: Plan) -> list[str]:
    """The inputs in `output`, by their own names and by those that their links lead to."""
    root, given = output.resolve(), map(Path, filter(storage.is_local, plan.versions))
    paths = (each for path in given for each in (path.resolve(), path.parent.resolve() / path.name))
    return [str(path.relative_to(root)) for path in paths if path.is_relative_to(root)]


def _check_flowcells(plan: Plan, records: Records, archived: set[str]) -> None:
    output = records.output
    for folder, flowcell in plan.flowcells.items():
        if folder in archived:
            raise InputError(
                f"A samples table names files in {output / folder}, where the run "
                f"{flowcell.run} is to be demultiplexed. Give the run or the table, "
                "or choose another output."
            )


def _check_references(plan: Plan) -> list[str]:
    contigs = cache(contig_lengths)
    samples = [sample for sample in plan.samples.values() if sample.is_aligned]
    notes: list[str] = []
    for reference in plan.references.values():
        contigs(reference)
    for reference, sites in dict.fromkeys(
        (sample.reference, tuple(sites))
        for sample in samples
        for sites in (sample.known_sites, *([file] for file in sample.other_sites))
    ):
        if sites:
            check_known_sites(reference, sites)
    for key, read in _REGION_READERS.items():
        for reference, url in dict.fromkeys(
            (each.reference, each.settings.get(key)) for each in samples
        ):
            if url:
                read(url, contigs(reference), notes.append)
    return list(map(masked, notes))


def contig_lengths(reference: str) -> dict[str, int]:
    """A reference's contigs. Its index saves reading it, and the index job checks that it fits."""
    if storage.exists(index := reference + INDEX_SUFFIX):
        with suppress(InputError):
            return {contig.name: contig.length for contig in read_summary(index).contigs}
    return {contig.name: len(contig.bases) for contig in read_fasta(reference)}


def _check_room(plan: Plan, output: Path) -> None:
    """Refuse a run whose new outputs can't fit. A job's parts take that room a second time."""
    unread = [
        flowcell.size * needs.FASTQ_RATIO
        for folder, flowcell in plan.flowcells.items()
        if not (output / folder / CHECKSUMS).exists()
    ]
    unaligned = [
        needs.read_bytes(sample)
        for stem, sample in plan.samples.items()
        if sample.is_aligned and not (output / plan.alignments(stem)).exists()
    ]
    ratio = OUTPUT_RATIO[plan.format] + (plan.mode == "steps") * STEP_FILES * OUTPUT_RATIO["bam"]
    work = max([*unread, *unaligned], default=0) if not plan.scratch else 0
    needed = sum(unread) + max(work, ratio * sum([*unread, *unaligned]))
    free = shutil.disk_usage(output).free
    if needed > free:
        raise SealError(
            f"The run needs at least {needed / 1e9:,.1f} GB in {output}, and {free / 1e9:,.1f} GB "
            "is free. Free some space, or choose another output."
        )
