# The plan, and what the rules ask of it.
#
# The user's own files reach the rules as parameters, not as inputs, since they may be URLs or have
# braces in their names. Their versions are parameters too, so a changed file runs its jobs again.

import re

from seal_py.workflow import commands, needs
from seal_py.workflow.plan import digest
from seal_py.workflow.session import Session

session = Session.open(
    workflow.configfiles,
    workflow.config_settings.config,
    start=workflow.workdir_init,
    directory=workflow.overwrite_workdir,
    is_job=not workflow.is_main_process,
)
plan = session.plan
# `seal`, `logged` and the rules' other shell functions come from scripts/job.sh.
shell.prefix(session.shell_prefix().replace("{", "{{").replace("}", "}}"))

ALIGNMENTS = plan.alignments("{sample}")


wildcard_constraints:
    sample="[^/]+",
    flowcell=r"fastq(-\d+)?",


def sample_of(wildcards):
    return plan.samples[wildcards.sample]


def samples_where(wanted):
    """A wildcard constraint that gives a rule some of the samples."""
    stems = [re.escape(stem) for stem, sample in plan.samples.items() if wanted(sample)]
    return "|".join(stems) or "(?!)"


def index_of(wildcards):
    return f".seal/index/{plan.reference_key(sample_of(wildcards).reference)}"


def fastq_checksums(wildcards):
    """Ancient, since the sample's own reads decide whether it is aligned again."""
    flowcells = sample_of(wildcards).flowcells
    return [ancient(checkpoints.demux.get(flowcell=each).output[0]) for each in flowcells]


def read_versions(wildcards):
    fastq_checksums(wildcards)  # Waits for demultiplexing.
    return commands.read_versions(plan, sample_of(wildcards))


def site_versions(wildcards):
    return commands.site_versions(plan, sample_of(wildcards))


def arguments(*builders):
    """A parameter that joins what each of `builders` gives for the job's sample."""
    return lambda wildcards: [word for build in builders for word in build(sample_of(wildcards))]


def compression(wildcards):
    return commands.compression_arguments(plan)


def to_sort(wildcards):
    name = "aligned" if sample_of(wildcards).duplicates == "ignore" else "marked"
    return f"steps/{wildcards.sample}.{name}.bam"


def recount_of(wildcards):
    return [plan.recount(wildcards.sample)] if sample_of(wildcards).known_sites else []


def results(wildcards):
    """Snakemake overlooks a missing file unless it is asked for, so this names them all."""
    if not plan.samples:
        raise WorkflowError("There is nothing to do. Give a config with --configfile.")
    files = [ALIGNMENTS, f"{ALIGNMENTS}.md5", "bam/{sample}.job.json"]
    fastq = expand("{flowcell}/checksums.md5", flowcell=plan.flowcells)
    return [*expand(files, sample=plan.samples), *fastq, *rules.history.output]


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
    return needs.indexing(plan.references[wildcards.key])


def demultiplexing(wildcards):
    return needs.demultiplexing(plan.flowcells[wildcards.flowcell])


def aligning(wildcards):
    return needs.aligning(sample_of(wildcards))


def refining(wildcards):
    return needs.refining(sample_of(wildcards))
