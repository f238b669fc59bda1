"""`seal genotype`."""

from typing import Any

import click

from seal_py.cli.options import flags_for, given, job_options
from seal_py.core.declarations import declared
from seal_py.core.options import JobOptions
from seal_py.tools.genotype.options import GenotypeOptions


@click.command("genotype")
@click.argument("gvcfs", metavar="GVCF...", nargs=-1)
@click.option(
    "-r", "--reference", required=True, metavar="REF", help="The FASTA that they were made with."
)
@click.option(
    "-o", "--output", required=True, metavar="OUT", help="A .vcf.gz, .vcf or .bcf, or - for a pipe."
)
@flags_for(declared(GenotypeOptions))
@job_options
def command(
    gvcfs: tuple[str, ...], reference: str, output: str, options: JobOptions, **flags: Any
) -> None:
    """Genotype a cohort or a family, as GATK's GenotypeGVCFs does.

    Each GVCF is one sample's, from seal call --gvcf or from GATK. There is no database: to add
    people, run the command again with more files.

    \b
    Examples:
      seal genotype gvcfs/*.g.vcf.gz -r GRCh38.fa -o cohort.vcf.gz
      seal genotype --list trio.txt --pedigree trio.ped -r GRCh38.fa -o trio.vcf.gz
    """
    from seal_py.tools.genotype.job import genotype

    genotyping = GenotypeOptions(**given(flags))
    genotype(gvcfs, output, reference=reference, genotyping=genotyping, options=options)
