"""`seal rule`, by which the Snakefile's rules act in a run's folder. It is not for users."""

import sys
from pathlib import Path

import click


@click.group("rule")
def command() -> None:
    """What the workflow's rules call, in the output folder."""


@command.command()
@click.argument("rule")
@click.argument("name")
@click.argument("threads", type=int)
@click.argument("words", nargs=-1)
@click.pass_context
def job(context: click.Context, rule: str, name: str, threads: int, words: tuple[str, ...]) -> None:
    """Run `seal WORDS` as a job that keeps a record."""
    from seal_py.workflow.performing import perform, without_folders
    from seal_py.workflow.plan import Plan
    from seal_py.workflow.records import Job
    from seal_py.workflow.signed_urls import revealed_word

    seal = context.find_root().command
    sys.argv[1:] = map(without_folders, words)  # For the @PG line, which customers see.

    def invoke(plan: Plan) -> None:
        with seal.make_context("seal", [revealed_word(w, plan.secrets) for w in words]) as inner:
            seal.invoke(inner)

    perform(Path.cwd(), Job(rule, name), threads, invoke)


@command.command()
@click.argument("stem")
def gather(stem: str) -> None:
    """Copy in a table's files of a sample that is not aligned."""
    from seal_py.workflow.performing import gather

    gather(Path.cwd(), stem)


@command.command("make-way")
@click.argument("rule")
@click.argument("name")
def make_way(rule: str, name: str) -> None:
    """Move a job's old files to superseded/."""
    from seal_py.workflow.performing import make_way
    from seal_py.workflow.records import Job

    make_way(Path.cwd(), Job(rule, name))


@command.command()
def conclude() -> None:
    """Write the delivery."""
    from seal_py.workflow.delivery import conclude

    conclude(Path.cwd())
