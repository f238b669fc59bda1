"""`seal somatic`."""

from typing import Any

import click

from seal_py.cli.options import flags_for, given, job_options
from seal_py.core.declarations import declared
from seal_py.core.options import JobOptions
from seal_py.tools.somatic.options import SomaticOptions


@click.command("somatic")
@click.argument("tumour", metavar="TUMOUR")
@click.option("--normal", metavar="BAM", help="The same person's normal tissue.")
@click.option(
    "-r", "--reference", required=True, metavar="REF", help="The FASTA that both were aligned to."
)
@click.option(
    "-o", "--output", required=True, metavar="OUT", help="A .vcf.gz, .vcf or .bcf, or - for a pipe."
)
@click.option(
    "--recal-table",
    metavar="TABLE",
    help="Recalibrate the tumour first, if it was written with --keep-qualities.",
)
@click.option("--normal-recal-table", metavar="TABLE", help="The same for the normal.")
@flags_for(declared(SomaticOptions))
@job_options
def command(
    tumour: str,
    normal: str | None,
    reference: str,
    output: str,
    recal_table: str | None,
    normal_recal_table: str | None,
    options: JobOptions,
    **flags: Any,
) -> None:
    """Call and filter a tumour's SNVs and indels, as GATK's Mutect2 and its filters do.

    TUMOUR and the normal are SAM, BAM or CRAM in coordinate order, with their duplicates marked.
    They need no index.

    \b
    Examples:
      seal somatic t.bam --normal n.bam -r GRCh38.fa -o t.vcf.gz \\
          --germline-resource gnomad.vcf.gz --panel-of-normals pon.vcf.gz
      seal somatic x.bam --mitochondria -r GRCh38.fa -o x.mito.vcf.gz
    """
    from seal_py.pipeline.somatic import somatic

    somatic(
        tumour,
        output,
        reference=reference,
        normal=normal,
        calling=SomaticOptions(**given(flags)),
        recal_table=recal_table,
        normal_recal_table=normal_recal_table,
        options=options,
    )
