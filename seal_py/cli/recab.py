"""`seal recab table` and `seal recab apply`."""

import re
from typing import Any, Literal

import click

from seal_py.cli.options import command_line, given, job_options
from seal_py.core.options import JobOptions

_SITES_FILE = re.compile(r"\.(vcf|bcf|bed)(\.b?gz)?$", re.IGNORECASE)

_least_quality = click.option(
    "--preserve-qscores-less-than",
    type=int,
    metavar="Q",
    help="Leave out the bases below this quality. [default: 6]",
)
_original_qualities = click.option(
    "--use-original-qualities", "-OQ", is_flag=True, help="Start from the OQ tag, if there is one."
)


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
@click.option("--interval-padding", type=int, metavar="N", help="Widen each interval at both ends.")
@click.option(
    "--mismatches-context-size", type=int, metavar="N", help="Bases in a context. [default: 2]"
)
@click.option(
    "--low-quality-tail",
    type=int,
    metavar="Q",
    help="Ends of this quality or less give no context. [default: 2]",
)
@_least_quality
@_original_qualities
@click.option(
    "--quantizing-levels", type=int, metavar="N", help="Bins in the report. [default: 16]"
)
@click.option("--compute-indel-bqsr-tables", "-indels", is_flag=True, help="Count indels too.")
@click.option("--indels-context-size", type=int, metavar="N", help="For indels. [default: 3]")
@click.option("--enable-baq", is_flag=True, help="Share errors where the alignment is uncertain.")
@click.option(
    "--bqsr-baq-gap-open-penalty",
    type=float,
    metavar="Q",
    help="For BAQ. [default: 40]",
)
@job_options
def table(
    inputs: tuple[str, ...],
    reference: str | None,
    known_sites: tuple[str, ...],
    output: str,
    format: Literal["gatk", "seal"],
    intervals: tuple[str, ...],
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
    from seal_py.tools.recab.options import CountOptions

    # `--known-sites *.vcf.gz` leaves all but the first among the inputs.
    more_sites = [url for url in inputs if known_sites and _SITES_FILE.search(url)]
    recab_table(
        [url for url in inputs if url not in more_sites],
        output,
        reference=reference,
        known_sites=[*known_sites, *more_sites],
        intervals=intervals,
        format=format,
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
@click.option("--emit-original-quals", is_flag=True, help="Keep the old qualities in an OQ tag.")
@_original_qualities
@_least_quality
@click.option(
    "--static-quantized-quals",
    type=int,
    multiple=True,
    metavar="Q",
    help="Bin qualities to the nearest of these. Repeats.",
)
@click.option("--round-down-quantized", is_flag=True, help="Bin to the next below instead.")
@click.option(
    "--quantize-quals",
    type=int,
    metavar="N",
    help="Bin into N levels that suit the data; -1 takes the table's own bins.",
)
@click.option(
    "--global-qscore-prior", type=float, metavar="Q", help="The prior for every read group."
)
@click.option(
    "--allow-missing-read-group",
    is_flag=True,
    help="Keep the qualities of a read group that the table lacks.",
)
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
    from seal_py.tools.recab.options import ApplyOptions

    recab_apply(
        input,
        output,
        table=table,
        reference=reference,
        rules=ApplyOptions(**given(flags)),
        options=options,
        command_line=command_line(),
    )
