"""`seal demo`."""

import click

from seal_py.cli.options import job_options
from seal_py.cli.run import PROFILE, summarize
from seal_py.core.options import JobOptions


@click.command("demo")
@click.argument("folder", default="seal-demo", metavar="[DIR]")
@PROFILE
@job_options
def command(folder: str, profile: str, options: JobOptions) -> None:
    """Simulate a small flowcell in DIR, then take it to BAMs, a trio's VCF and a report.

    \b
    Example:
      seal demo
    """
    from seal_py.workflow.demo import demo

    summarize(demo(folder, profile=profile, options=options))
