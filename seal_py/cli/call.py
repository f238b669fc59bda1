"""`seal call`."""

from typing import Any

import click

from seal_py.cli.options import given, job_options, together
from seal_py.core.options import JobOptions

calling_flags = together(
    click.option("--ploidy", type=int, metavar="1|2", help="Copies of the genome. [default: 2]"),
    click.option(
        "--haploid-regions",
        metavar="BED",
        help="Where there is one copy, such as a male's X and Y.",
    ),
    click.option("--pcr-free", is_flag=True, help="The library was made without PCR."),
    click.option("--dbsnp", metavar="VCF", help="Give known variants their IDs from this file."),
)


@click.command("call")
@click.argument("alignments", metavar="IN")
@click.option(
    "-r", "--reference", required=True, metavar="REF", help="The FASTA that IN was aligned to."
)
@click.option(
    "-o", "--output", required=True, metavar="OUT", help="A .vcf.gz, .vcf or .bcf, or - for a pipe."
)
@click.option("--gvcf", is_flag=True, help="Cover every base, for joint genotyping.")
@click.option("--intervals", metavar="BED", help="Call only in an exome's or panel's targets.")
@calling_flags
@job_options
def command(
    alignments: str, reference: str, output: str, options: JobOptions, **flags: Any
) -> None:
    """Call one sample's SNPs and indels, as GATK's HaplotypeCaller does.

    IN is a SAM, BAM or CRAM in coordinate order, with its duplicates marked. It needs no index.
    seal seqal --call gives the same records as it writes the BAM.

    \b
    Example:
      seal call sample.bam -r GRCh38.fa -o sample.g.vcf.gz --gvcf
    """
    from seal_py.tools.call.job import call
    from seal_py.tools.call.options import CallOptions

    calling = CallOptions(**given(flags))
    call(alignments, output, reference=reference, calling=calling, options=options)
