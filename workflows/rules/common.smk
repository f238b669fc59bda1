# The plan, and what the rules ask of its jobs.
#
# The user's own files are not among a rule's inputs, since they may be URLs or have braces in their
# names. A job runs again when its `version` parameter changes, which stands for its options and for
# the content of its files.

import os
import re

from seal_py.workflow.contents import project_folder
from seal_py.workflow.jobs import KINDS, Demux, Index, all_jobs
from seal_py.workflow.plan import digest
from seal_py.workflow.session import SET_ASIDE, Session

session = Session.open(
    workflow.configfiles,
    workflow.config_settings.config,
    start=os.getcwd(),
    directory=workflow.overwrite_workdir,
    is_job=not workflow.is_main_process,
    snakefile_format=3,
)
plan = session.plan
# `seal`, `logged` and the rules' other shell functions come from scripts/job.sh.
shell.prefix(session.shell_prefix().replace("{", "{{").replace("}", "}}"))

# Snakemake deletes a job's outputs first, so the projects that stay as they are can't be among them.
CHANGING = sorted({*map(project_folder, plan.projects)} - session.untouched)
DELIVERY = [
    f"{folder}{name}"
    for folder in ("", *(f"{folder}/" for folder in CHANGING))
    for name in ("report.html", "checksums.md5")
]


wildcard_constraints:
    sample="[^/]+",


def pattern_of(kind):
    """A job whose name is the wildcard, and so whose files' names are the rule's."""
    return kind(plan, f"{{{kind.wildcard}}}")


def constraint_of(kind):
    return {kind.wildcard: "|".join(re.escape(job.name) for job in kind.all_in(plan)) or "(?!)"}


def of_job(kind, function):
    return lambda wildcards: function(kind(plan, wildcards[0]))


def replaced_job(wildcards):
    return KINDS[wildcards.kind](plan, wildcards.name)


def once_demultiplexed(job):
    """Only a sample's reads can tell whether its jobs are to run."""
    for flowcell in {each for stem in job.stems for each in plan.samples[stem].flowcells}:
        checkpoints.demux.get(flowcell=flowcell)
    return job


def earlier_outputs(job):
    return [file for each in once_demultiplexed(job).after for file in each.outputs]


def inputs_of(job):
    """The last is temporary, so that it is made anew whenever the job is to run."""
    is_set_aside = any(file.startswith(("bam/", "vcf/")) for file in job.outputs)
    marks = [f"{SET_ASIDE}/{job.set_aside_as}"] if is_set_aside else []
    return [*(earlier_outputs(job) or rules.history.output), *marks]


def parameters_of(kind):
    """Snakemake doesn't watch a parameter that takes `input`."""
    return {
        "version": of_job(kind, lambda job: session.version_of(once_demultiplexed(job))),
        "job": lambda wildcards, input: [kind.kind, wildcards[0]],
        "first": lambda wildcards, input: input[0],
    }


def resources_of(kind):
    """`own_mb` is what `seal` gets as --memory; `mem_mb` adds the index and the interpreter."""
    needs = of_job(kind, lambda job: job.needs)
    return {
        "own_mb": lambda wildcards, threads: needs(wildcards).own_mb(threads),
        "mem_mb": lambda wildcards, threads, attempt: needs(wildcards).mem_mb(threads) * attempt,
        "disk_mb": lambda wildcards: needs(wildcards).disk_mb,
        "runtime": lambda wildcards, threads, attempt: needs(wildcards).minutes(threads) * attempt,
    }


def results(wildcards):
    """Snakemake overlooks a missing file unless it is asked for, so this names them all."""
    if not plan.samples:
        raise WorkflowError("There is nothing to do. Give a config with --configfile.")
    files = (file for job in all_jobs(plan) if not isinstance(job, Index) for file in job.outputs)
    return [*rules.history.output, *(file for file in files if not file.startswith("steps/"))]
