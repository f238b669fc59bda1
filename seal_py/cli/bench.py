"""`seal bench`."""

from typing import Any

import click

from seal_py.bench.catalogue import SUITES
from seal_py.bench.options import BenchOptions
from seal_py.cli.options import flags_for, given
from seal_py.cli.progress import Notes
from seal_py.cli.tables import print_table
from seal_py.core.declarations import declared
from seal_py.core.errors import SealError

_SUITE_LIST = "\n".join(f"  {name:<12} {text}" for name, text in SUITES.items())


@click.command("bench", epilog=f"\b\nSuites, or all:\n{_SUITE_LIST}")
@click.argument("suites", nargs=-1, metavar="[SUITE]...")
@click.option(
    "-o",
    "--output",
    default="seal-bench",
    show_default=True,
    metavar="DIR",
    help="For bench.json, report.html, and the data that later runs reuse.",
)
@click.option(
    "-t", "--threads", type=int, metavar="N", help="For every tool. [default: all granted]"
)
@flags_for(declared(BenchOptions))
@click.option("--prepare", is_flag=True, help="Only make the data and the indexes.")
@click.option("-q", "--quiet", is_flag=True, help="Show no progress.")
def command(output: str, prepare: bool, quiet: bool, **settings: Any) -> None:
    """Measure Seal beside whichever of its peers are on PATH, and print each figure and target.

    Without a suite it runs speed, which takes about ten minutes of CPU time.

    \b
    Example:
      seal bench speed tools --scale 0.2
    """
    from seal_py.bench.page import COLUMNS, figure_row
    from seal_py.bench.runner import bench

    progress = None if quiet else Notes()
    record = bench(output, BenchOptions(**given(settings)), prepare_only=prepare, progress=progress)
    for name, suite in record["suites"].items():
        absent = [f"Absent: {', '.join(suite['absent'])}."] if suite["absent"] else []
        click.echo("\n".join([f"== {name}", *suite["notes"], *absent]))
        print_table(COLUMNS, [figure_row(figure) for figure in suite["figures"]])
        click.echo()
    if errors := [f"{name}: {s['error']}" for name, s in record["suites"].items() if s["error"]]:
        raise SealError("\n".join(errors))
    if not prepare:
        click.echo(f"The report is {output}/report.html.")
