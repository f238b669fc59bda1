"""`seal call`."""

from typing import Any

import click

from seal_py.cli.options import flags_for, given, job_options
from seal_py.core.declarations import declared
from seal_py.core.options import JobOptions
from seal_py.tools.call.options import CallOptions


@click.command("call")
@click.argument("alignments", metavar="IN")
@click.option(
    "-r", "--reference", required=True, metavar="REF", help="The FASTA that IN was aligned to."
)
@click.option(
    "-o", "--output", required=True, metavar="OUT", help="A .vcf.gz, .vcf or .bcf, or - for a pipe."
)
@click.option(
    "--recal-table",
    metavar="TABLE",
    help="Recalibrate first, for a file that was written with --keep-qualities.",
)
@flags_for(declared(CallOptions))
@job_options
def command(
    alignments: str,
    reference: str,
    output: str,
    recal_table: str | None,
    options: JobOptions,
    **flags: Any,
) -> None:
    """Call one sample's SNPs and indels, as GATK's HaplotypeCaller does.

    IN is a SAM, BAM or CRAM in coordinate order, with its duplicates marked. It needs no index.
    seal seqal --call gives the same records as it writes the BAM.

    \b
    Example:
      seal call sample.bam -r GRCh38.fa -o sample.g.vcf.gz --gvcf
    """
    from seal_py.pipeline.call import call

    calling = CallOptions(**given(flags))
    call(
        alignments,
        output,
        reference=reference,
        calling=calling,
        recal_table=recal_table,
        options=options,
    )
