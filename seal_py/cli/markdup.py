"""`seal markdup`."""

from typing import Any

import click

from seal_py.cli.options import command_line, flags_for, given, job_options
from seal_py.core.declarations import declared
from seal_py.core.options import JobOptions
from seal_py.tools.markdup.options import MarkdupOptions


@click.command("markdup")
@click.argument("inputs", nargs=-1, required=True, metavar="IN...")
@click.option("-o", "--output", required=True, metavar="OUT", help="A .bam, .sam or .cram, or -.")
@click.option(
    "--metrics", metavar="FILE", help="Picard's metrics. [default: x.duplicates.txt beside x.bam]"
)
@click.option("--record", metavar="JSON", help="Write the job's record, with the assay, here.")
@flags_for(declared(MarkdupOptions))
@click.option("-r", "--reference", metavar="REF", help="The FASTA file, for CRAM.")
@job_options
def command(
    inputs: tuple[str, ...],
    output: str,
    metrics: str | None,
    record: str | None,
    reference: str | None,
    options: JobOptions,
    **settings: Any,
) -> None:
    """Mark duplicates as Picard does, in SAM, BAM or CRAM files in any order.

    Input sorted by coordinate gets its primary mapped records marked. Any other gets whole
    templates marked. The output keeps the input's order.

    \b
    Example:
      seal markdup lane1.bam lane2.bam -o sample.bam --metrics sample.duplicates.txt
    """
    from seal_py.tools.markdup.job import markdup

    markdup(
        inputs,
        output,
        MarkdupOptions(**given(settings)),
        metrics=metrics,
        record=record,
        reference=reference,
        options=options,
        command_line=command_line(),
    )
