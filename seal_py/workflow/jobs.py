"""The jobs of a plan: which there are, what each writes, and whether its work still holds."""

import re
from collections import ChainMap, Counter
from collections.abc import Mapping
from dataclasses import replace

from seal_py.core import storage
from seal_py.tools.qc.options import SIDE_SUFFIXES as QC_SUFFIXES
from seal_py.workflow.commands import arguments
from seal_py.workflow.plan import CHECKSUMS, VARIANT_SUFFIXES, Lane, Plan, digest
from seal_py.workflow.records import Job, Records, is_bulk

# The jobs that read a sample's FASTQ or other given reads.
FIRST_RULES = ("seqal", "align", "gather")
_NUMBER_IN_SHEET = re.compile(r"_S\d+(?=(_L\d{3})?_R\d_001\.fastq\.gz$)")
_INDEXES = {".bam": (".bai", ".csi"), ".cram": (".crai",), ".vcf.gz": (".tbi", ".csi")}


def jobs_of(plan: Plan, stem: str) -> list[Job]:
    """Those that the sample shares with others, and then its own."""
    sample = plan.samples[stem]
    index = [Job("index", plan.reference_key(sample.reference))] if sample.is_aligned else []
    return [
        *index,
        *(Job("demux", flowcell) for flowcell in sample.flowcells),
        *own_jobs(plan, stem),
    ]


def own_jobs(plan: Plan, stem: str) -> list[Job]:
    """In the order in which they run."""
    sample = plan.samples[stem]
    if not sample.is_aligned:
        rules = ["gather"] if gathered(plan, stem) else []
    elif plan.mode == "fused":
        rules = ["seqal"]
    else:
        marking = [] if sample.duplicates == "ignore" else ["markdup"]
        recalibrating = ["recab_table", "recab_apply", "recount"] if sample.known_sites else []
        rules = ["align", *marking, "readsort", *recalibrating, "qc"]
        rules += ["call"] if sample.call else []
    return [Job(rule, stem) for rule in rules]


def all_jobs(plan: Plan) -> list[Job]:
    return [
        *(Job("index", key) for key in plan.references),
        *(Job("demux", folder) for folder in plan.flowcells),
        *(job for stem in plan.samples for job in own_jobs(plan, stem)),
    ]


def gathered(plan: Plan, stem: str) -> dict[str, str]:
    """Where each of a table's files is delivered, for a sample that is not aligned."""
    lanes = (lane for lane in plan.samples[stem].lanes if not lane.our_files)
    names = {file: storage.base_name(file) for lane in lanes for file in lane.files}
    numbered = max(Counter(names.values()).values(), default=0) > 1
    return {
        file: f"fastq-given/{stem}/{f'{number}.' * numbered}{name}"
        for number, (file, name) in enumerate(names.items(), 1)
    }


def called_beside(plan: Plan, stem: str) -> dict[str, str]:
    """The fused job writes variants beside the alignments. This says where each file belongs."""
    call = plan.samples[stem].call
    if not call:
        return {}
    files = [f"bam/{stem}.{VARIANT_SUFFIXES[call]}", plan.variants(stem)]
    return dict(zip(*([file, *indexes_of(file)] for file in files), strict=True))


def calling_record(plan: Plan, stem: str) -> str:
    return f"{plan.variants(stem)}.job.json"


def indexes_of(file: str) -> list[str]:
    """Every name that its index may have."""
    for suffix, endings in _INDEXES.items():
        if file.endswith(suffix):
            return [*(file + ending for ending in endings), file.removesuffix(suffix) + endings[0]]
    return []


def files_of(plan: Plan, job: Job) -> list[str]:
    """All that the job may write or remove."""
    if job.rule == "index":
        return []
    if job.rule == "demux":
        return [f"{job.name}/{name}" for name in (*plan.flowcells[job.name].files, CHECKSUMS)]
    if job.rule == "gather":
        return list(gathered(plan, job.name).values())
    stem, sample = job.name, plan.samples[job.name]
    alignments = [plan.alignments(stem), f"{plan.alignments(stem)}.md5"]
    metrics = [] if sample.duplicates == "ignore" else [f"bam/{stem}.duplicates.txt"]
    table = [f"bam/{stem}.recal.table"] if sample.known_sites else []
    figures = [f"bam/{stem}.{suffix}" for suffix in ("job.json", *QC_SUFFIXES)]
    variants = [plan.variants(stem)] if sample.call else []
    files = {
        "seqal": [*alignments, *figures, *metrics, *table, *variants, *called_beside(plan, stem)],
        "align": [f"steps/{stem}.aligned.bam", f"steps/{stem}.aligned.job.json"],
        "markdup": [f"steps/{stem}.marked.bam", *metrics],
        "readsort": [f"steps/{stem}.sorted.bam"] if sample.known_sites else alignments,
        "recab_table": table,
        "recab_apply": alignments,
        "recount": [plan.recount(stem)],
        "qc": figures,
        "call": [*variants, calling_record(plan, stem)] if sample.call else [],
    }[job.rule]
    return list(dict.fromkeys(name for file in files for name in (file, *indexes_of(file))))


def outputs_of(plan: Plan) -> set[str]:
    return {*plan.flowcells, *(name for job in all_jobs(plan) for name in files_of(plan, job))}


def key_of(plan: Plan, job: Job, records: Records) -> str:
    """Changes with anything that went into the job, but not when an input is only moved.

    A flowcell's reads are known by their text: after a sheet is corrected, or a list is given in
    place of the run, a sample with the same reads is not aligned again. So call it once the
    sample's flowcells are demultiplexed.
    """
    if job.rule == "index":
        return job.name
    if job.rule == "demux":
        flowcell = plan.flowcells[job.name]
        places = dict.fromkeys([flowcell.folder, flowcell.sample_sheet], "")
        return digest([flowcell.version, arguments(plan, job, places)])
    sample, reads = plan.samples[job.name], {}
    for lane in sample.lanes:
        for file, crc32 in zip(lane.files, text_checksums(lane, records), strict=True):
            # A file's name can say which lane it holds.
            name = _NUMBER_IN_SHEET.sub("", storage.base_name(file))
            reads[file] = f"{name} {crc32 or plan.versions.get(file)}"
    lanes = sorted(sample.lanes, key=lambda lane: reads[lane.files[0]])
    plan = replace(plan, samples={job.name: replace(sample, lanes=lanes)})
    facts: list[object] = [sample.project, plan.format]
    steps = own_jobs(plan, job.name)
    for step in steps[: steps.index(job) + 1]:
        facts.append([step.rule, arguments(plan, step, ChainMap(reads, plan.versions))])
    return digest(facts)


def text_checksums(lane: Lane, records: Records) -> list[str]:
    """The CRC-32 of each of its files' text. It is empty unless a job of the run made the file."""
    names = lane.demultiplexed_as
    made = records.of(Job("demux", names[0].partition("/")[0])).files if names else {}
    return [made[name].crc32 if name in made else "" for name in names or lane.files]


def is_current(plan: Plan, job: Job, records: Records) -> bool:
    record = records.of(job)
    return record.state == "done" and record.key == key_of(plan, job, records)


def lost_files(job: Job, records: Records) -> list[str]:
    """Those of a finished job that are gone or cut. steps/ is the user's to empty."""
    files = records.of(job).files
    paths = {name: records.output / name for name in files if not name.startswith("steps/")}
    return [
        name
        for name, path in paths.items()
        if not (files[name].is_at(path) if is_bulk(name) else path.exists())
    ]


def sources_of(plan: Plan, stem: str, md5: Mapping[str, str], records: Records) -> list[list[str]]:
    """A job's `reads`. `md5` is its `input_md5`."""
    sources = []
    for lane in plan.samples[stem].lanes:
        if lane.flowcell:
            made = records.of(Job("demux", lane.flowcell)).files
            sums = (made.get(file) for file in lane.files)
            sources += [[each.md5, each.crc32] if each else [] for each in sums]
        else:
            versions = (plan.versions[file] for file in lane.files)
            for version, crc32 in zip(versions, text_checksums(lane, records), strict=True):
                sources.append([md5.get(version, version), *filter(None, [crc32])])
    return sources
