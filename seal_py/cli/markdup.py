"""`seal markdup`."""

from typing import Any

import click

from seal_py.cli.options import command_line, job_options, together
from seal_py.core.options import JobOptions

# The fields of DuplicateOptions. `seal seqal` takes these too.
duplicate_options = together(
    click.option("--remove-duplicates", is_flag=True, help="Leave duplicates out of the output."),
    click.option(
        "--optical-distance",
        type=int,
        metavar="PIXELS",
        help="How near optical duplicates lie. [default: 2500 on patterned flowcells, else 100]",
    ),
    click.option(
        "--umi-mismatches",
        type=int,
        metavar="N",
        help="Join UMIs this far apart, from 0 (exact) to 3. [default: 1]",
    ),
    click.option(
        "--duplex-umi", is_flag=True, help="Join a molecule's two strands, with UMIs A-B and B-A."
    ),
)


@click.command("markdup")
@click.argument("inputs", nargs=-1, required=True, metavar="IN...")
@click.option("-o", "--output", required=True, metavar="OUT", help="A .bam, .sam or .cram, or -.")
@click.option(
    "--metrics", metavar="FILE", help="Picard's metrics. [default: x.duplicates.txt beside x.bam]"
)
@duplicate_options
@click.option(
    "--umi-tag",
    "--barcode-tag",
    metavar="TAG",
    help="The tag that holds the UMI, or none. [default: RX if seal seqal aligned IN, or with "
    "another UMI option]",
)
@click.option("-r", "--reference", metavar="REF", help="The FASTA file, for CRAM.")
@job_options
def command(
    inputs: tuple[str, ...],
    output: str,
    metrics: str | None,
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
    from seal_py.tools.markdup.options import MarkdupOptions

    markdup(
        inputs,
        output,
        MarkdupOptions(**settings),
        metrics=metrics,
        reference=reference,
        options=options,
        command_line=command_line(),
    )
