"""`seal seqal`."""

from typing import Any

import click

from seal_py.cli.aligner import aligner_options
from seal_py.cli.call import calling_flags
from seal_py.cli.markdup import duplicate_options
from seal_py.cli.options import command_line, given, job_options
from seal_py.core.errors import UsageError
from seal_py.core.options import JobOptions


@click.command("seqal")
@click.option("-r", "--reference", required=True, metavar="REF", help="FASTA, plain or gzip.")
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
    "--interleaved",
    is_flag=True,
    help="Reads of R1 are followed by their mates. [default: detected]",
)
@click.option(
    "--input-reference", metavar="REF", help="The FASTA of a CRAM to realign. [default: -r]"
)
@click.option(
    "--copy-comments", is_flag=True, help="Keep FASTQ comments as tags, as bwa mem -C does."
)
@click.option("--sample", metavar="NAME", help="[default: a BAM's own, or from R1's file name]")
@click.option(
    "--library",
    "libraries",
    multiple=True,
    metavar="NAME",
    help="Once, or once for each lane. [default: the sample's name]",
)
@click.option(
    "--read-group",
    "read_groups",
    multiple=True,
    metavar="LINE",
    help=r"Such as '@RG\tID:lane1\tSM:x', once for each lane. [default: from the read names]",
)
@click.option(
    "--platform", metavar="NAME", help="The read groups' PL. [default: from the read names]"
)
@click.option("--centre", metavar="NAME", help="The read groups' CN.")
@click.option(
    "--read-group-field",
    "read_group_fields",
    multiple=True,
    metavar="[N=]TAG:VALUE",
    help="Set this field in every read group, or in those of lane N. Repeats.",
)
@click.option(
    "--known-sites",
    multiple=True,
    metavar="VCF",
    help="Also recalibrate qualities, apart from these sites. VCF, BCF or BED; repeats.",
)
@click.option(
    "--intervals",
    metavar="BED",
    help="An exome's or panel's targets, to recalibrate, measure and call.",
)
@click.option(
    "--static-quantized-quals",
    type=int,
    multiple=True,
    metavar="Q",
    help="Bin recalibrated qualities to the nearest of these. Repeats.",
)
@click.option("--emit-original-quals", is_flag=True, help="Keep the old qualities in an OQ tag.")
@click.option(
    "--fingerprint-sites",
    metavar="VCF",
    help="Common SNPs, with AF where known, to check contamination and identity. "
    "[default: those of the known sites]",
)
@click.option(
    "--call",
    type=click.Choice(["vcf", "gvcf"], case_sensitive=False),
    help="Also call variants, into x.vcf.gz or x.g.vcf.gz beside x.bam.",
)
@calling_flags
@click.option("--no-mark-duplicates", is_flag=True, help="For amplicons.")
@duplicate_options
@aligner_options
@click.option("--unsorted", is_flag=True, help="Only align, and keep the input's order.")
@click.option("--quality-offset", type=int, metavar="33|64", help="[default: detected]")
@job_options
def command(
    reference: str,
    first: tuple[str, ...],
    second: tuple[str, ...],
    output: str,
    no_mark_duplicates: bool,
    static_quantized_quals: tuple[int, ...],
    emit_original_quals: bool,
    call: str | None,
    options: JobOptions,
    **settings: Any,
) -> None:
    """Turn one sample's reads into a sorted, duplicate-marked and indexed BAM.

    Beside x.bam go its index, x.duplicates.txt, x.job.json and, with known sites, x.recal.table.

    \b
    Example:
      seal seqal -r ref.fa -1 R1.fastq.gz -2 R2.fastq.gz --known-sites dbsnp.vcf.gz -o x.bam
    """
    from seal_py.pipeline.options import SeqalOptions
    from seal_py.pipeline.seqal import seqal
    from seal_py.tools.call.options import CallOptions
    from seal_py.tools.recab.options import ApplyOptions

    applying = ApplyOptions(
        static_quantized_quals=static_quantized_quals, emit_original_quals=emit_original_quals
    )
    flags = {
        name: settings.pop(name) for name in ("ploidy", "haploid_regions", "pcr_free", "dbsnp")
    }
    calling = CallOptions(gvcf=call == "gvcf", **given(flags))
    if not call and calling != CallOptions():
        raise UsageError("--ploidy, --haploid-regions, --pcr-free and --dbsnp need --call.")
    chosen = SeqalOptions(
        mark_duplicates=not no_mark_duplicates,
        recalibration=applying,
        call=calling if call else None,
        **settings,
    )
    seqal(reference, first, second, output, chosen, options=options, command_line=command_line())
