"""`seal seqal`."""

from typing import Any

import click

from seal_py.cli.options import command_line, flags_for, given, job_options
from seal_py.core.declarations import declared
from seal_py.core.options import JobOptions
from seal_py.pipeline.options import FUSED_OPTIONS, SeqalOptions


@click.command("seqal")
@click.option(
    "-r", "--reference", required=True, metavar="REF", help="FASTA, or a reference folder."
)
@click.option(
    "-1",
    "first",
    multiple=True,
    required=True,
    metavar="R1",
    help="FASTQ, a BAM or CRAM to realign, or - for standard input. Repeat it for each lane.",
)
@click.option(
    "-2", "second", multiple=True, metavar="R2", help="The mates of each R1, or '' for none."
)
@click.option(
    "-o", "--output", required=True, metavar="OUT", help="A .bam, .cram or .sam file, or - for SAM."
)
@click.option(
    "--call",
    type=click.Choice(["vcf", "gvcf"], case_sensitive=False),
    help="Also call variants, into x.vcf.gz or x.g.vcf.gz beside x.bam.",
)
@flags_for(declared(SeqalOptions), FUSED_OPTIONS)
@job_options
def command(
    reference: str,
    first: tuple[str, ...],
    second: tuple[str, ...],
    output: str,
    options: JobOptions,
    **flags: Any,
) -> None:
    """Turn one sample's reads into a sorted, duplicate-marked and indexed BAM.

    Beside x.bam go its index, x.duplicates.txt, x.job.json and, with known sites, x.recal.table.

    \b
    Example:
      seal seqal -r ref.fa -1 R1.fastq.gz -2 R2.fastq.gz --known-sites dbsnp.vcf.gz -o x.bam
    """
    from seal_py.genome.reference_folder import ReferenceFiles
    from seal_py.pipeline.seqal import seqal

    if not flags["unsorted"]:  # Some flags are refused without known sites.
        flags["known_sites"] = flags["known_sites"] or tuple(
            ReferenceFiles.of(reference).known_sites
        )
    chosen = SeqalOptions.from_flags(**given(flags))
    seqal(reference, first, second, output, chosen, options=options, command_line=command_line())
