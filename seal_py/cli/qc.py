"""`seal qc`."""

from typing import Any

import click

from seal_py.cli.options import job_options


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
@click.option("--intervals", metavar="BED", help="The targets of an exome or panel.")
@click.option(
    "--fingerprint-sites",
    metavar="VCF",
    help="Common SNPs, with AF where known, to check contamination and identity.",
)
@click.option(
    "--known-sites",
    metavar="VCF",
    multiple=True,
    help="Take the common SNPs from these instead, if they have frequencies. May be repeated.",
)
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
