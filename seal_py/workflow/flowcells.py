"""What the plan needs to know of a run folder, before it is demultiplexed."""

import re
from collections import defaultdict
from collections.abc import Container
from dataclasses import fields
from itertools import count

from seal_py.core import storage
from seal_py.core.errors import InputError
from seal_py.formats.identity import Identity
from seal_py.tools.demux.inputs import open_input
from seal_py.tools.demux.lane import SampleFiles
from seal_py.tools.demux.options import DemuxOptions
from seal_py.tools.demux.output_folder import Inventory
from seal_py.tools.demux.plan import Plan, make_plan
from seal_py.tools.demux.sheet import read_sheet
from seal_py.workflow.config import Config
from seal_py.workflow.given import run_folder_version
from seal_py.workflow.plan import DEMUX_RECORD, Flowcell, Lane, digest
from seal_py.workflow.records import Records


def read_flowcell(
    entry: Config, records: Records, taken: Container[str]
) -> tuple[Flowcell, list[tuple[Identity, Lane]]]:
    """`entry` is one of the config's `runs`. A faulty sheet or a missing cycle is refused here."""
    folder, sheet_url, choices = entry["folder"].rstrip("/"), sheet_of(entry), choices_of(entry)
    if not storage.exists(folder):
        raise InputError(f"The run folder {folder} does not exist. Check its name.")
    if not storage.exists(sheet_url):
        raise InputError(
            f"{sheet_url} does not exist. Name the run's sheet with --sample-sheet, or in the "
            "config. For FASTQ files, give a samples table in place of their folder."
        )
    options = DemuxOptions(**choices)
    sheet = read_sheet(sheet_url)
    source = open_input(folder, sheet)
    demux = make_plan(source.info, sheet, options)
    files = source.prepare(demux.lanes, options)
    base_calls = run_folder_version(files)
    flowcell = Flowcell(
        id=demux.flowcell,
        run=demux.run.id,
        folder=folder,
        sample_sheet=sheet_url,
        choices=choices,
        output=_fastq_folder(demux.run.id, records, taken),
        size=sum(map(storage.size, files)),
        version=digest([storage.read_bytes(sheet_url).hex(), base_calls]),
        lanes=list(demux.lanes),
        pools=sorted(demux.run.pools),
        files=demux.files,
    )
    barcodes, lanes = _barcodes(demux, [base_calls, choices]), []
    for identity, made in demux.listed:
        reads = [f"{flowcell.output}/{path}" for read, path in made.files.items() if "R" in read]
        lanes.append((identity, Lane(reads, "", flowcell.output, barcodes[made], run=flowcell.run)))
    return flowcell, lanes


def sheet_of(entry: Config) -> str:
    return entry.get("sample_sheet") or f"{entry['folder'].rstrip('/')}/SampleSheet.csv"


def choices_of(entry: Config) -> Config:
    names = (field.name for field in fields(DemuxOptions))
    return {name: entry[name] for name in names if entry.get(name) not in (None, [])}


def _barcodes(demux: Plan, settings: object) -> dict[SampleFiles, list[str]]:
    found = defaultdict(list)
    for lane in demux.lanes.values():
        for sample in lane.samples:
            for row in lane.rows[sample.first_row : sample.first_row + len(sample.layouts)]:
                indexes = "+".join(row.barcode.indexes)
                rest = digest([settings, row.barcode.mismatches, repr(row.layout)])
                found[sample.output].append(f"{demux.run.id}:{lane.number}:{indexes}:{rest}")
    return found


def _fastq_folder(run: str, records: Records, taken: Container[str]) -> str:
    """The folder that has or had this run's reads, or else the first that is no other run's."""
    output, holders = records.output, {}
    for job in records.jobs("demux"):
        if sources := records.of(job).reads:
            holders[job.removeprefix("demux/")] = sources[0][0].partition(" ")[0]
    holders |= {
        name: inventory.run
        for name in storage.list_names(str(output))
        if re.fullmatch(r"fastq(-\d+)?", name)
        and (inventory := Inventory.read(str(output / name / DEMUX_RECORD)))
    }
    names = (f"fastq-{number}".removesuffix("-1") for number in count(1))
    own = (name for name, held in holders.items() if held == run and name not in taken)
    return next(own, None) or next(n for n in names if n not in holders and n not in taken)
