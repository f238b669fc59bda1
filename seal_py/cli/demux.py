"""`seal demux`."""

import re
from typing import Any

import click

from seal_py.cli.options import given, job_options, together
from seal_py.core.options import JobOptions


def _lanes(_context: object, _parameter: object, text: str | None) -> tuple[int, ...] | None:
    if text is None:
        return None
    if not re.fullmatch(r"\s*\d{1,2}(\s*,\s*\d{1,2})*\s*", text):
        raise click.BadParameter("give lane numbers between commas, as in 1,2")
    return tuple(sorted(set(map(int, text.split(",")))))


# `seal run` takes these too.
run_folder_options = together(
    click.option(
        "--mismatches",
        type=int,
        metavar="N",
        help="Allowed in each index: 0, 1 or 2. [default: the sheet's, else 1]",
    ),
    click.option("--lanes", metavar="1,2", callback=_lanes, help="Only these lanes."),
    click.option(
        "--tiles",
        metavar="PATTERN",
        help="Only tiles whose names, such as s_1_1101, have this regular expression in them.",
    ),
    click.option(
        "--i5",
        type=click.Choice(["auto", "as-read", "reverse-complement"]),
        help="How the sheet has the i5, against how it was read. [default: as RunInfo.xml says]",
    ),
    click.option(
        "--ignore-damaged-files",
        is_flag=True,
        help="Read a missing or damaged cycle as N; leave out a tile without filter or positions.",
    ),
)


@click.command("demux")
@click.argument("run", required=False)
@click.option("--sample-sheet", metavar="SHEET", help="[default: RUN/SampleSheet.csv]")
@click.option("-o", "--output", metavar="DIR", help="The folder for FASTQ files and Reports/.")
@click.option("--check", is_flag=True, help="Only check the sheet, and print its rows as TSV.")
@run_folder_options
@click.option("--no-lane-splitting", is_flag=True, help="One file for all of a sample's lanes.")
@click.option(
    "--library",
    metavar="NAME",
    help="A new preparation of the samples: fastq_list.csv adds NAME to each library's name.",
)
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
    from seal_py.tools.demux.options import DemuxOptions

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
