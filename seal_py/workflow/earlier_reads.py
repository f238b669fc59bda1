"""A sample keeps the reads that earlier runs into its folder gave it, unless the user says so.

To edit a sheet or a table that is still given says so, and so does `drop`. To leave out a whole
run or table does not: it is how a top-up would replace the reads that it was to add to.
"""

import re
from collections.abc import Sequence

from seal_py.core import storage
from seal_py.core.errors import InputError
from seal_py.tools.demux.run_info import UNKNOWN_RUN
from seal_py.workflow.plan import Lane, Plan
from seal_py.workflow.records import EMPTY_CRC32, Records
from seal_py.workflow.scopes import text_checksums

_TIME_IN_VERSION = re.compile(r":\d*:")


def refuse_lost_reads(earlier: Plan, plan: Plan, records: Records, dropped: Sequence[str]) -> None:
    """Refuse a plan that leaves out a run or a table whose ID or name is not in `dropped`."""
    made = map(records.of, records.jobs())
    has_results = any(each.files or each.losses for each in made)
    if not has_results and not (records.output / "superseded").exists():
        return
    given = {mark for lane in plan.lanes for mark in _marks(lane, plan, records)}
    kept = [lane for lane in earlier.lanes if given & _marks(lane, earlier, records)]
    renamed_tables, kept_files = {lane.table for lane in kept}, {lane.files[0] for lane in kept}
    missing = [table for table in earlier.tables if table not in plan.versions]
    for stem, sample in earlier.samples.items():
        for lane in (lane for lane in sample.lanes if lane.files[0] not in kept_files):
            if lane.run in dropped:
                continue
            if lane.flowcell:
                flowcell = earlier.flowcells[lane.flowcell]
                if not {flowcell.run, flowcell.id} & {*dropped}:
                    raise _run_is_missing(flowcell.run, lane.flowcell, records)
            elif not lane.table and lane.holder(records):
                folder = lane.archived[0].partition("/")[0]
                if not (run := earlier.cleaned_runs.get(folder)) or run.id not in dropped:
                    raise _run_is_missing(lane.run, folder, records)
            elif stem in plan.samples or lane.table not in renamed_tables:
                for table in (table for table in missing if lane.table in (table, "")):
                    if not any(f"/{table}".endswith(f"/{name}") for name in dropped):
                        raise _table_is_missing(table, sample.identity.name, records)


def _marks(lane: Lane, plan: Plan, records: Records) -> set[object]:
    """Two lanes that share any of these have the same reads, or come from the same run."""
    marks: set[object] = {*text_checksums(lane, records)}
    run, file = lane.run, lane.files[0]
    if lane.flowcell:
        flowcell = plan.flowcells[lane.flowcell]
        run = flowcell.run
        marks |= {(run, flowcell.folder), *flowcell.pools}
    else:  # A copy may have another time.
        marks |= {file, _TIME_IN_VERSION.sub(":", plan.versions[file])}
    return {*marks, run} - {"", UNKNOWN_RUN, EMPTY_CRC32}


def _run_is_missing(run: str, folder: str, records: Records) -> InputError:
    is_there = not records.lost_files(f"demux/{folder}")
    place = f"{records.output / folder}/" if is_there else "a copy of its FASTQ folder's "
    return InputError(
        f"{records.output} holds the results of the run {run}, which is not among the inputs "
        f"now. To add to them, give its run folder too, or else {place}Reports/fastq_list.csv. "
        f"To go on without its reads, add --drop {run}. Or choose another output."
    )


def _table_is_missing(table: str, sample: str, records: Records) -> InputError:
    return InputError(
        f"In {records.output}, {sample} has reads from {table}, which is not among the inputs "
        "now. To add to them, give that table too. To go on without its reads, add "
        f"--drop {storage.base_name(table)}. Or choose another output."
    )
