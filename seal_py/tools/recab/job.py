"""`recab table` and `recab apply`. Neither needs a shuffle: counts add up, and order is kept."""

from collections import Counter
from functools import partial

from seal_py.core.errors import UsageError
from seal_py.core.options import JobOptions
from seal_py.core.run import Run
from seal_py.core.storage import Location, Locations, absolute, absolutes
from seal_py.core.task import Task
from seal_py.genome.reference_folder import ReferenceFiles
from seal_py.stages.alignment_input import AlignmentSplit, stream_alignments
from seal_py.stages.alignment_output import AlignmentOutput, output_format
from seal_py.stages.steps import Steps
from seal_py.tools.recab.counting import Counting, TableFormat, plan_counting
from seal_py.tools.recab.header import marked_recalibrated
from seal_py.tools.recab.notes import NOT_RECALIBRATED, note_counting, too_few_places
from seal_py.tools.recab.options import ApplyOptions, CountOptions
from seal_py.tools.recab.recalibrator import Recalibrator
from seal_py.tools.recab.report_reader import read_report
from seal_py.tools.recab.report_writer import report_bytes
from seal_py.tools.recab.seal_csv import csv_bytes
from seal_py.tools.recab.step import Recalibrate
from seal_py.tools.recab.table import Table


def recab_table(
    inputs: Locations,
    output: Location,
    *,
    reference: Location | None = None,
    known_sites: Locations = (),
    intervals: Locations = (),
    format: TableFormat = "gatk",
    rules: CountOptions | None = None,
    skip_few_places: bool = False,
    options: JobOptions | None = None,
) -> Counter[str]:
    """Count mismatches outside the known sites, and write the table. Returns the counters.

    With `skip_few_places`, reads that cover too few places to learn from give a table with no read
    groups, which changes no quality under `allow_missing_read_group`.
    """
    urls, sites, targets = map(absolutes, (inputs, known_sites, intervals))
    target = absolute(output)
    fasta = None
    if reference is not None:
        genome = ReferenceFiles.of(reference)
        fasta, sites = genome.fasta, sites or genome.known_sites
    rules = rules or CountOptions()
    _check_format(format, rules, has_inputs=bool(fasta and sites))

    def plan(run: Run) -> Counter[str]:
        run.outputs.reserve(target)
        # The original Seal's SAM files have no header.
        headerless = format == "seal" and not fasta
        header, splits = stream_alignments(run, urls, fasta, infer_header=headerless)
        counting = plan_counting(run, header, fasta, sites, targets, rules, format)
        tallies = run.map("count", splits, partial(count_split, counting)).tallies
        note_counting(run, counting, tallies)
        if format == "gatk" and (reason := too_few_places(tallies)):
            advice = "Applying this table may lose true variants."
            run.note(f"{reason} {NOT_RECALIBRATED if skip_few_places else advice}")
            tallies = {} if skip_few_places else tallies
        if format == "seal":
            run.outputs.append(target, csv_bytes(counting, tallies))
        else:
            run.outputs.append(target, report_bytes(Table.from_tallies(counting, tallies)))
        return run.counters

    read = [*urls, *absolutes(fasta), *sites, *targets]
    settings = format, rules, fasta, sites, targets, skip_few_places
    run = Run("recab-table", options or JobOptions(), inputs=read, output=target, settings=settings)
    return run.perform(plan)


def count_split(counting: Counting, split: AlignmentSplit, task: Task) -> None:
    counting.count(split.records(task.budget.block_bytes), task)


def recab_apply(
    input: Location,
    output: Location,
    *,
    table: Location,
    reference: Location | None = None,
    rules: ApplyOptions | None = None,
    options: JobOptions | None = None,
    command_line: str | None = None,
) -> Counter[str]:
    """Write the records with the qualities that `table` gives them. Returns the counters.

    `reference` is for CRAM, and `command_line` for the header's @PG line.
    """
    url, report, target = absolute(input), absolute(table), absolute(output)
    fasta = None if reference is None else absolute(reference)
    rules = rules or ApplyOptions()
    settings = rules, output_format(target)

    def plan(run: Run) -> Counter[str]:
        header, splits = stream_alignments(run, [url], fasta)
        recalibrator = Recalibrator.build(read_report(report), header, rules)
        header = header.with_program("seal", command_line)
        if recalibrator.changes_qualities:
            header = marked_recalibrated(header)
        out = AlignmentOutput(run, target, header, fasta)
        Steps([Recalibrate(recalibrator)], out).over_splits(run, "apply", splits)
        return run.counters

    read = [url, report, *absolutes(fasta)]
    run = Run("recab-apply", options or JobOptions(), inputs=read, output=target, settings=settings)
    return run.perform(plan)


def _check_format(format: str, rules: CountOptions, has_inputs: bool) -> None:
    if format not in ("gatk", "seal"):
        raise UsageError(f"The format must be gatk or seal, not {format!r}.")
    if format == "gatk" and not has_inputs:
        raise UsageError(
            "Give the reference with -r and the known variants with --known-sites. "
            "Without them, every true variant would count as an error."
        )
    shared = {name: getattr(rules, name) for name in ("interval_padding", "use_original_qualities")}
    if format == "seal" and rules != CountOptions(**shared):
        raise UsageError(
            "--format seal has fixed covariates, and takes none of GATK's options for them."
        )
