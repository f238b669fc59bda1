"""`seal rule`, by which the Snakefile's rules act in a run's folder. It is not for users."""

import os
import shlex
import sys
from functools import partial
from pathlib import Path

import click

from seal_py.cli.progress import ReportingLog
from seal_py.core.secrets import masked


@click.group("rule")
def command() -> None:
    """What the workflow's rules call, in the output folder."""
    # Snakemake has set it to the job's threads, each of which would spin as numpy is imported.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"


@command.command()
@click.argument("rule")
@click.argument("name")
@click.argument("threads", type=int)
@click.argument("more", nargs=-1)
@click.pass_context
def job(context: click.Context, rule: str, name: str, threads: int, more: tuple[str, ...]) -> None:
    """Run a job of the plan, with MORE after its own flags, and keep its record."""
    from seal_py.workflow.job_progress import clear_stage, write_stage
    from seal_py.workflow.jobs import KINDS
    from seal_py.workflow.performing import perform, without_folders

    seal = context.find_root().command
    place = Path.cwd(), f"{KINDS[rule].rule}/{name}"
    progress = ReportingLog(partial(write_stage, *place))

    def invoke(own: list[str], md5: bool) -> None:
        words = [*own, "-t", str(threads), *more]
        click.echo(shlex.join(["seal", *map(masked, words)]), err=True)
        sys.argv[1:] = map(without_folders, words)  # For the @PG line, which customers see.
        with seal.make_context("seal", words, obj={"md5": md5, "progress": progress}) as inner:
            seal.invoke(inner)

    clear_stage(*place)  # A killed job may have left one.
    try:
        perform(rule, name, threads, invoke)
    finally:
        clear_stage(*place)


@command.command("set-aside")
@click.argument("job_id")
def set_aside(job_id: str) -> None:
    """Move a job's old files to superseded/."""
    from seal_py.workflow.performing import set_aside_outputs

    set_aside_outputs(Path.cwd(), job_id)


@command.command()
def conclude() -> None:
    """Write the delivery."""
    from seal_py.workflow.delivery import conclude

    conclude(Path.cwd())
