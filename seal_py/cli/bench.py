"""`seal bench`."""

from typing import Any

import click

from seal_py.bench.catalogue import SUITES
from seal_py.bench.options import BenchOptions
from seal_py.cli.progress import Notes
from seal_py.cli.tables import print_table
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
@click.option("--scale", type=float, metavar="X", help="Multiplies every size. [default: 1]")
@click.option(
    "-t", "--threads", type=int, metavar="N", help="For every tool. [default: all granted]"
)
@click.option("--repeats", type=int, metavar="N", help="Runs of each short command. [default: 3]")
@click.option("-r", "--reference", metavar="REF", help="Your own, in place of chrX.")
@click.option("-1", "first", metavar="R1", help="Your own reads, in place of the 2×150 set.")
@click.option("-2", "second", metavar="R2", help="Their mates.")
@click.option("--known-sites", metavar="VCF", help="To recalibrate your own reads.")
@click.option("--truth", metavar="VCF", help="The true variants of your own reads.")
@click.option("--confident", metavar="BED", help="Where that truth is known.")
@click.option("--intervals", "sequenced", metavar="BED", help="Call your own reads only here.")
@click.option(
    "--real",
    metavar="DIR",
    help="A small real sample for aligners, variants and calling: *R1.fastq.gz, *R2.fastq.gz, "
    "ref.fa.gz, truth.vcf.gz and confident.bed.",
)
@click.option(
    "--hard", metavar="DIR", help="Real reads far from their reference, for the aligners suite."
)
@click.option(
    "--baseline", metavar="SEAL", help="Another version's seal program, to time beside this one."
)
@click.option(
    "--cluster",
    "clusters",
    multiple=True,
    metavar="WHERE",
    help="For scaling; repeats, smallest first. [default: local:1, local:2, ...]",
)
@click.option(
    "--dataset-share",
    type=float,
    metavar="X",
    help=f"How much of B3, MR1, MR3 and MR8 to run. [default: {BenchOptions.dataset_share}]",
)
@click.option("--node-cores", type=int, metavar="N", help="In the projection. [default: 8]")
@click.option("--network-gbits", type=float, metavar="X", help="In the projection. [default: 10]")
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

    given = {name: value for name, value in settings.items() if value not in (None, ())}
    progress = None if quiet else Notes()
    record = bench(output, BenchOptions(**given), prepare_only=prepare, progress=progress)
    for name, suite in record["suites"].items():
        absent = [f"Absent: {', '.join(suite['absent'])}."] if suite["absent"] else []
        click.echo("\n".join([f"== {name}", *suite["notes"], *absent]))
        print_table(COLUMNS, [figure_row(figure) for figure in suite["figures"]])
        click.echo()
    if errors := [f"{name}: {s['error']}" for name, s in record["suites"].items() if s["error"]]:
        raise SealError("\n".join(errors))
    if not prepare:
        click.echo(f"The report is {output}/report.html.")
