"""`seal qc`."""

from typing import Any

import click

from seal_py.cli.options import flags_for, job_options
from seal_py.core.declarations import declared
from seal_py.tools.qc.options import QcOptions


@click.command("qc")
@click.argument("alignments", metavar="IN")
@click.option(
    "-o",
    "--output",
    default="-",
    metavar="JSON",
    help="Picard's metrics files go beside it.  [default: standard output]",
)
@click.option(
    "-r", "--reference", metavar="REF", help="The FASTA, to leave out its N's and to read CRAM."
)
@flags_for(declared(QcOptions))
@job_options
def command(alignments: str, output: str, **settings: Any) -> None:
    """Measure the depth, quality, contamination and sex of a BAM in coordinate order.

    seal seqal gathers the same figures as it writes, into its .job.json.

    \b
    Example:
      seal qc sample.bam -r genome.fa --intervals exome.bed -o sample.json
    """
    from seal_py.tools.qc.job import qc

    qc(alignments, output, **settings)
