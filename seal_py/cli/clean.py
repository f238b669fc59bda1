"""`seal clean`."""

from typing import TYPE_CHECKING

import click

from seal_py.cli.options import job_options
from seal_py.cli.tables import readable_size
from seal_py.core.errors import SealError
from seal_py.core.options import JobOptions

if TYPE_CHECKING:
    from seal_py.workflow.clean_survey import ListedFile
    from seal_py.workflow.cleaning import Cleaning


@click.command("clean")
@click.argument("results", metavar="RESULTS")
@click.option("--yes", is_flag=True, help="Remove the files. Without it, they are only listed.")
@job_options
def command(results: str, yes: bool, options: JobOptions) -> None:
    """Free the disk under a folder from seal run: its FASTQ files, and its steps.

    A FASTQ file goes only once the alignments have been decoded, and found to hold its every read,
    base and UMI, with the sequencer's qualities.

    \b
    Example:
      seal clean results
      seal clean results --yes
    """
    from seal_py.workflow.cleaning import clean

    cleaning = clean(results, yes=yes, options=options, show=_show)
    size = readable_size(cleaning.freed_bytes)
    if not cleaning.freed:
        click.echo("There is nothing to free.")
    else:
        click.echo(
            f"Freed {size}B." if yes else f"Nothing was removed. To free {size}B, add --yes."
        )
    if cleaning.failures:
        count = len(cleaning.failures)
        raise SealError(
            "\n".join([f"{count:,} of the samples failed the check.", *cleaning.failures])
        )


def _show(cleaning: "Cleaning") -> None:
    for title, files in [("Keep", cleaning.kept), ("Remove", cleaning.freed)]:
        by_reason: dict[str, list[ListedFile]] = {}
        for file in files:
            by_reason.setdefault(file.reason, []).append(file)
        for reason, alike in by_reason.items():
            click.echo(f"{title}: {reason}")
            for file in alike:
                click.echo(f"{readable_size(file.size):>9}  {file.name}")
                for link in file.links:
                    click.echo(f"{'link':>9}  {link}")
            click.echo()
