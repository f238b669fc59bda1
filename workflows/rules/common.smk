# The plan, and what the rules ask of it.
#
# The user's own files reach the rules as parameters, not as inputs, since they may be URLs or have
# braces in their names. A job runs again when its `version` parameter changes, which stands for its
# options and for the content of its files.

import os
import re
import shlex

from seal_py.workflow import commands, needs
from seal_py.workflow.contents import project_folder
from seal_py.workflow.jobs import gathered
from seal_py.workflow.plan import digest
from seal_py.workflow.records import Job
from seal_py.workflow.session import GATHERED, WAY_MADE, Session

session = Session.open(
    workflow.configfiles,
    workflow.config_settings.config,
    start=os.getcwd(),
    directory=workflow.overwrite_workdir,
    is_job=not workflow.is_main_process,
    snakefile_format=2,
)
plan = session.plan
# `seal`, `logged` and the rules' other shell functions come from scripts/job.sh.
shell.prefix(session.shell_prefix().replace("{", "{{").replace("}", "}}"))

ALIGNMENTS = plan.alignments("{sample}")
# Snakemake deletes a job's outputs first, so the projects that stay as they are can't be among them.
CHANGING = sorted({*map(project_folder, plan.projects)} - session.untouched)
DELIVERY = [
    f"{folder}{name}"
    for folder in ("", *(f"{folder}/" for folder in CHANGING))
    for name in ("report.html", "checksums.md5")
]


wildcard_constraints:
    sample="[^/]+",
    flowcell=r"fastq(-\d+)?",


def sample_of(wildcards):
    return plan.samples[wildcards.sample]


def samples_where(wanted):
    """A wildcard constraint that gives a rule some of the samples."""
    stems = [re.escape(stem) for stem, s in plan.samples.items() if s.is_aligned and wanted(s)]
    return "|".join(stems) or "(?!)"


def index_of(wildcards):
    return f".seal/index/{plan.reference_key(sample_of(wildcards).reference)}"


def fastq_checksums(wildcards):
    """Waits for demultiplexing. The sample's own reads decide whether it is aligned again."""
    for flowcell in sample_of(wildcards).flowcells:
        checkpoints.demux.get(flowcell=flowcell)
    return []


def way_made_for(step):
    """An input that has the job's old outputs set aside. It is temporary, so that it is made
    anew whenever the job is to run."""

    def marker(wildcards):
        fastq_checksums(wildcards)  # Only demultiplexing can tell whether the job is to run.
        return f"{WAY_MADE}/{step}/{wildcards.sample}"

    return marker


def version(step):
    def of_job(wildcards):
        if "sample" in wildcards.keys():
            fastq_checksums(wildcards)  # Waits for demultiplexing.
        return session.version_of(Job(step, wildcards[0]))

    return of_job


def arguments(step):
    """Snakemake doesn't watch a parameter that takes `input`, so a moved file is no change.
    The words are quoted here, since its own quoting drops empty ones."""
    return lambda wildcards, input: shlex.join(commands.arguments(plan, Job(step, wildcards[0])))


def to_sort(wildcards):
    name = "aligned" if sample_of(wildcards).duplicates == "ignore" else "marked"
    return f"steps/{wildcards.sample}.{name}.bam"


def recount_of(wildcards):
    return [plan.recount(wildcards.sample)] if sample_of(wildcards).known_sites else []


def results(wildcards):
    """Snakemake overlooks a missing file unless it is asked for, so this names them all."""
    if not plan.samples:
        raise WorkflowError("There is nothing to do. Give a config with --configfile.")
    files = [*rules.history.output, *(f"{folder}/checksums.md5" for folder in plan.flowcells)]
    for stem, sample in plan.samples.items():
        if sample.is_aligned:
            files += [plan.alignments(stem), f"{plan.alignments(stem)}.md5", f"bam/{stem}.job.json"]
            files += [plan.variants(stem)] if sample.call else []
        elif gathered(plan, stem):
            files += [f"{GATHERED}/{stem}"]
    return files


def threads_for(work):
    return lambda wildcards: work(wildcards).threads


def resources_for(work):
    """`own_mb` is what `seal` gets as --memory; `mem_mb` adds the index and the interpreter."""
    return {
        "own_mb": lambda wildcards, threads: work(wildcards).own_mb(threads),
        "mem_mb": lambda wildcards, threads, attempt: work(wildcards).mem_mb(threads) * attempt,
        "disk_mb": lambda wildcards: work(wildcards).disk_mb,
        "runtime": lambda wildcards, threads, attempt: work(wildcards).minutes(threads) * attempt,
    }


def indexing(wildcards):
    return needs.indexing(plan.revealed.references[wildcards.key])


def demultiplexing(wildcards):
    return needs.demultiplexing(plan.flowcells[wildcards.flowcell])


def aligning(wildcards):
    return needs.aligning(plan.revealed.samples[wildcards.sample])


def refining(wildcards):
    return needs.refining(plan.revealed.samples[wildcards.sample])
