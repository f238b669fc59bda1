"""`seal recab table` and `seal recab apply`."""

import re
from typing import Any, Literal

import click

from seal_py.cli.options import command_line, flags_for, given, job_options
from seal_py.core.declarations import declared
from seal_py.core.options import JobOptions
from seal_py.tools.recab.options import ApplyOptions, CountOptions

_SITES_FILE = re.compile(r"\.(vcf|bcf|bed)(\.b?gz)?$", re.IGNORECASE)


@click.group("recab")
def command() -> None:
    """Recalibrate base qualities, as GATK does.

    \b
    Example:
      seal recab table in.bam -r ref.fa --known-sites dbsnp.vcf.gz -o recal.table
      seal recab apply in.bam --table recal.table -o out.bam
    """


@command.command("table")
@click.argument("inputs", nargs=-1, required=True, metavar="IN...")
@click.option("-r", "--reference", metavar="REF", help="The FASTA that the reads were aligned to.")
@click.option(
    "--known-sites", multiple=True, metavar="VCF", help="A VCF, BCF or BED of variants. Repeats."
)
@click.option("-o", "--output", required=True, metavar="TABLE", help="A file, or - to print it.")
@click.option(
    "--format",
    type=click.Choice(["gatk", "seal"], case_sensitive=False),
    default="gatk",
    show_default=True,
    help="GATK's report, or the original Seal's CSV, which can use MD tags in place of -r.",
)
@click.option(
    "-L", "--intervals", multiple=True, metavar="BED", help="Count only reads on these. Repeats."
)
@click.option(
    "--skip-few-places",
    is_flag=True,
    help="Write an empty table if the reads cover too few places to learn from.",
)
@flags_for(declared(CountOptions))
@job_options
def table(
    inputs: tuple[str, ...],
    reference: str | None,
    known_sites: tuple[str, ...],
    output: str,
    format: Literal["gatk", "seal"],
    intervals: tuple[str, ...],
    skip_few_places: bool,
    options: JobOptions,
    **flags: Any,
) -> None:
    """Count errors by read group, quality, context and cycle, as BaseRecalibrator does.

    IN is SAM, BAM or CRAM in any order, with its duplicates marked.

    \b
    Example:
      seal recab table in.bam -r ref.fa --known-sites dbsnp.vcf.gz -o recal.table
    """
    from seal_py.tools.recab.job import recab_table

    # `--known-sites *.vcf.gz` leaves all but the first among the inputs.
    more_sites = [url for url in inputs if known_sites and _SITES_FILE.search(url)]
    recab_table(
        [url for url in inputs if url not in more_sites],
        output,
        reference=reference,
        known_sites=[*known_sites, *more_sites],
        intervals=intervals,
        format=format,
        skip_few_places=skip_few_places,
        rules=CountOptions(**given(flags)),
        options=options,
    )


@command.command("apply")
@click.argument("input", metavar="IN")
@click.option(
    "--table", "--bqsr-recal-file", required=True, metavar="TABLE", help="Ours, or GATK's report."
)
@click.option(
    "-o", "--output", required=True, metavar="OUT", help="A .bam, .cram or .sam file, or - for SAM."
)
@click.option("-r", "--reference", metavar="REF", help="The FASTA, to read or write CRAM.")
@flags_for(declared(ApplyOptions))
@job_options
def apply(
    input: str, table: str, output: str, reference: str | None, options: JobOptions, **flags: Any
) -> None:
    """Give every base its recalibrated quality, as ApplyBQSR does.

    \b
    Example:
      seal recab apply in.bam --table recal.table -o out.bam
    """
    from seal_py.tools.recab.job import recab_apply

    recab_apply(
        input,
        output,
        table=table,
        reference=reference,
        rules=ApplyOptions(**given(flags)),
        options=options,
        command_line=command_line(),
    )
