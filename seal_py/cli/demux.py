"""`seal demux`."""

from typing import Any

import click

from seal_py.cli.options import flags_for, given, job_options
from seal_py.core.declarations import declared
from seal_py.core.options import JobOptions
from seal_py.tools.demux.options import DemuxOptions


@click.command("demux")
@click.argument("run", required=False)
@click.option("--sample-sheet", metavar="SHEET", help="[default: RUN/SampleSheet.csv]")
@click.option("-o", "--output", metavar="DIR", help="The folder for FASTQ files and Reports/.")
@click.option("--check", is_flag=True, help="Only check the sheet, and print its rows as TSV.")
@flags_for(declared(DemuxOptions))
@job_options
def command(
    run: str | None,
    sample_sheet: str | None,
    output: str | None,
    check: bool,
    options: JobOptions,
    **choices: Any,
) -> None:
    """Split an Illumina run into each sample's FASTQ files, as BCL Convert does.

    RUN is a run folder, a folder of qseq or undemultiplexed FASTQ files, or the R1 of one set.

    \b
    Examples:
      seal demux --check --sample-sheet SampleSheet.csv
      seal demux 240101_A00111_0296_AHJCWWDSXX --sample-sheet SampleSheet.csv -o fastq
    """
    from seal_py.tools.demux.check import check_sample_sheet, describe_rows
    from seal_py.tools.demux.job import demux

    settings = DemuxOptions(**given(choices))
    sheet = sample_sheet or f"{run}/SampleSheet.csv"
    if check and (run or sample_sheet):
        plan = check_sample_sheet(sheet, run, settings)
        for note in plan.notes:
            options.progress.note(note)
        click.echo(describe_rows(plan), nl=False)
    elif run and output:
        demux(run, sheet, output, settings, options)
    else:
        raise click.UsageError("Give RUN and -o DIR, or --check and --sample-sheet SHEET.")
