"""`seal run`."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import click

from seal_py.cli.options import flags_for, given, job_options
from seal_py.core.declarations import Option
from seal_py.core.errors import SealError
from seal_py.workflow.options import FLOWCELL_OPTIONS, RUN_OPTIONS, SAMPLE_OPTIONS

if TYPE_CHECKING:
    from seal_py.workflow.status import RunStatus

# Of the cohorts' files, in the summary.
MAX_LISTED = 5
PROFILE = click.option(
    "--profile",
    default="local",
    show_default=True,
    metavar="NAME",
    help="Where jobs run: local, slurm, or the folder of a Snakemake profile.",
)


class SnakemakeCommand(click.Command):
    """Gives what follows `--` to its function as `snakemake_arguments`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        cut = args.index("--") if "--" in args else len(args)
        rest = super().parse_args(ctx, args[:cut])
        ctx.params["snakemake_arguments"] = args[cut + 1 :]
        return rest


def _with_flags(options: Mapping[str, Option]) -> dict[str, Option]:
    return {name: each for name, each in options.items() if not each.alone}


@click.command("run", cls=SnakemakeCommand)
@click.argument("inputs", nargs=-1, required=True, metavar="INPUT... [-- SNAKEMAKE-ARGS]")
@click.option("-o", "--output", metavar="DIR", help="The folder to write.")
@flags_for(_with_flags(SAMPLE_OPTIONS))
@flags_for(_with_flags(RUN_OPTIONS), FLOWCELL_OPTIONS)
@click.option("--wait", is_flag=True, help="Start when the instrument has finished copying.")
@click.option(
    "--estimate",
    is_flag=True,
    help="Print the CPU time, memory, scratch and final disk, and do no work.",
)
@PROFILE
@job_options
def command(inputs: tuple[str, ...], output: str | None, estimate: bool, **arguments: Any) -> None:
    """Take run folders or FASTQ files to finished BAMs and a report.

    Each INPUT is a run folder, a samples table or a config.yaml; options win over a config. A
    sample in several inputs is merged. The same command again does only what is left or changed.

    \b
    Example:
      seal run /seq/flowcell -r ref.fa --known-sites dbsnp.vcf.gz -o results
      seal run samples.csv -r ref.fa -o results --estimate
      seal run samples.csv -r ref.fa -o results -- --dry-run
      seal run config.yaml --profile slurm
    """
    if estimate:
        from seal_py.cli.estimate import show_estimate
        from seal_py.workflow.estimate.run import estimate_workflow

        del arguments["wait"], arguments["snakemake_arguments"]
        show_estimate(estimate_workflow(inputs, output, **given(arguments)))
        return
    from seal_py.workflow.launch import run_workflow

    if status := run_workflow(inputs, output, **given(arguments)):
        summarize(status)


def summarize(status: "RunStatus") -> None:
    failed = [sample for sample in status.samples if sample.state == "failed"]
    verdicts = ", ".join(f"{count:,} {verdict}" for verdict, count in status.verdicts.items())
    click.echo(f"Samples:    {verdicts or len(status.samples)}")
    for title, name in [("Alignments:", "bam"), ("Variants:", "vcf"), ("Projects:", "projects")]:
        if any((status.folder / name).glob("*")):
            click.echo(f"{title:11} {status.folder / name}")
    for group in [group for group in status.groups if group.state == "done"][:MAX_LISTED]:
        title = "Somatic:" if group.name.endswith(".somatic") else "Joint VCF:"
        click.echo(f"{title:11} {group.variants}")
    if status.report:
        click.echo(f"Report:     {status.report}")
    causes: dict[tuple[str, object], list[str]] = {}
    for sample in failed:
        causes.setdefault((sample.reason, sample.log), []).append(sample.name)
    if failed:
        lines = [f"{', '.join(names)}: {why}\n  Log: {log}" for (why, log), names in causes.items()]
        raise SealError("\n".join([f"{len(failed):,} of the samples failed.", *lines]))
