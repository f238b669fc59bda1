"""`seal reference`."""

from typing import Any

import click

from seal_py.cli.options import job_options


@click.command("reference")
@click.argument("fasta", metavar="FASTA")
@click.option("-o", "--output", required=True, metavar="DIR", help="A new or empty folder.")
@click.option("--known-sites", multiple=True, metavar="VCF", help="For recalibration. Repeats.")
@click.option("--dbsnp", metavar="VCF", help="Gives known variants their IDs.")
@click.option("--fingerprint-sites", metavar="VCF", help="Common SNPs, to check identity.")
@job_options
def command(fasta: str, output: str, **settings: Any) -> None:
    """Make one folder with a genome, its sites, and all that Seal derives from them.

    Give the folder as -r to any command. Everyone can read it, and it may be moved or read-only.

    \b
    Example:
      seal reference GRCh38.fa --known-sites dbsnp.vcf.gz --dbsnp dbsnp.vcf.gz -o /ref/GRCh38
    """
    from seal_py.pipeline.reference import build_reference

    build_reference(fasta, output, **settings)
    settings["options"].progress.note(f"Wrote {output}. Give it to any command as -r.")
