"""Checking a sample sheet before the run, with or without its run folder."""

from contextlib import suppress

from seal_py.core import storage
from seal_py.formats.reads import MAX_READ_LENGTH
from seal_py.formats.tables import table_bytes
from seal_py.tools.demux._kernels import MOST_READS
from seal_py.tools.demux.inputs import open_input
from seal_py.tools.demux.layout import Segments, parse_cycles
from seal_py.tools.demux.options import DemuxOptions
from seal_py.tools.demux.plan import Plan, make_plan
from seal_py.tools.demux.run_info import RunInfo, RunRead
from seal_py.tools.demux.sheet import Sheet, read_sheet

USUAL_READ_CYCLES = 151


def check_sample_sheet(
    sample_sheet: storage.Location,
    run_folder: storage.Location | None = None,
    settings: DemuxOptions | None = None,
) -> Plan:
    """Raises InputError with everything that is wrong. The run's base calls need not exist yet."""
    sheet = read_sheet(storage.absolute(sample_sheet))
    if run_folder is not None:
        return make_plan(open_input(storage.absolute(run_folder), sheet).info, sheet, settings)
    lanes = () if any(row.lane for row in sheet.rows) else (settings and settings.lanes) or ()
    return make_plan(RunInfo(_implied_reads(sheet), tuple(lanes)), sheet, settings)


def describe_rows(plan: Plan) -> bytes:
    """A TSV of the sheet's rows, as Seal understood them."""
    fitted = {row.source.number: row for lane in plan.lanes.values() for row in lane.rows}
    table: list[list[object]] = [
        ["lane", "sample", "project", "index", "index2", "mismatches", "cycles", "adapters"]
    ]
    for _, row in sorted(fitted.items()):
        source = row.source
        # Without a run, cycles that the sheet doesn't give are only a guess.
        known = plan.run.id or source.settings.override_cycles
        table.append(
            [
                *(source.lane or "all", source.sample, source.project, *source.indexes),
                ";".join(map(str, row.barcode.mismatches)),
                row.layout.cycles if known else "",
                ";".join("+".join(read.adapters) for read in row.layout.reads).rstrip(";"),
            ]
        )
    return table_bytes(table, "\t")


def _implied_reads(sheet: Sheet) -> tuple[RunRead, ...]:
    """The run that the sheet is meant for: by its [Reads], its OverrideCycles or its indexes."""
    parts = _first_override(sheet)
    labels = [label for label, _ in parts if label]
    is_index = [
        label.startswith("I") if label else "Y" not in dict(own) and (at > 0 or "I" in dict(own))
        for at, (label, own) in enumerate(parts)
    ]
    names = ["read1cycles", "index1cycles", "index2cycles", "read2cycles"]
    if names[0] in sheet.cycles and names[1] in sheet.cycles:
        stated = [name for name in names if name in sheet.cycles]
        if is_index[:1] == [True]:  # A MiSeq i100 reads its indexes first.
            stated.sort()
        return tuple(
            RunRead(min(sheet.cycles[name], MAX_READ_LENGTH), "index" in name) for name in stated
        )
    reads = [
        RunRead(sum(count for _, count in own), index)
        for (_, own), index in zip(parts, is_index, strict=True)
    ]
    if labels:
        order = sorted(range(len(reads)), key=lambda at: (labels[at] != "R1", labels[at]))
        reads = [reads[at] for at in order]
    if reads:
        return tuple(reads)
    longest = [max((len(row.indexes[at]) for row in sheet.rows), default=0) for at in (0, 1)]
    read = RunRead(USUAL_READ_CYCLES, False)
    indexes = [RunRead(max(length, 1), True) for length in longest]
    return (read, *(indexes if longest[1] else indexes[:1] if longest[0] else []), read)


def _first_override(sheet: Sheet) -> list[tuple[str, Segments]]:
    for row in sheet.rows:
        with suppress(ValueError):
            return parse_cycles(row.settings.override_cycles)[:MOST_READS]
    return []
