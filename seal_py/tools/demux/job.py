"""Demultiplexing as a job.

A split is a tile. Map matches its clusters and emits each FASTQ file's records, compressed already
and keyed by file and tile. Reduce joins them. So no task holds more than one output open, however
many samples there are. A second shuffle counts the barcodes that match no sample.
"""

from typing import Any

from seal_py.core import storage
from seal_py.core.options import JobOptions
from seal_py.core.run import Run
from seal_py.core.shuffle import Shuffle
from seal_py.core.task import MAIN
from seal_py.tools.demux.diagnosis import summarize
from seal_py.tools.demux.inputs import open_input
from seal_py.tools.demux.options import DemuxOptions
from seal_py.tools.demux.parts import check_counts, piece_shuffle, text_checksums, write_parts
from seal_py.tools.demux.plan import make_plan
from seal_py.tools.demux.record import Record
from seal_py.tools.demux.reports import reports
from seal_py.tools.demux.sheet import read_sheet
from seal_py.tools.demux.sorter import SortClusters
from seal_py.tools.demux.unknown import UNKNOWN, count_barcodes, merge_counts


def demux(
    run_folder: storage.Location,
    sample_sheet: storage.Location,
    output: storage.Location,
    settings: DemuxOptions | None = None,
    options: JobOptions | None = None,
) -> dict[str, Any]:
    """Write each sample's FASTQ files and Reports/. Returns what Reports/job.json holds.

    `run_folder` may also be a folder of qseq or FASTQ files, or one file of a set.
    """
    settings, options = settings or DemuxOptions(), options or JobOptions()
    folder = storage.absolute(output).rstrip("/")
    sheet = read_sheet(storage.absolute(sample_sheet))
    source = open_input(storage.absolute(run_folder), sheet)
    plan = make_plan(source.info, sheet, settings)
    record = Record(plan, folder)
    inputs = [sheet.url, *source.prepare(plan.lanes, settings)]
    paths = [path for each in plan.outputs for path in each.files.values()]
    urls = [f"{folder}/{path}" for path in paths]
    numbers = {path: number for number, path in enumerate(paths)}
    sort_clusters = SortClusters(plan.lanes, numbers, options.compression_level)

    def perform(run: Run) -> dict[str, Any]:
        for note in plan.notes:
            run.note(note)
        for url in urls:
            run.outputs.check(url)
        shuffles = {MAIN: piece_shuffle(run), UNKNOWN: Shuffle()}
        mapped = run.map("demux", source.splits(run), sort_clusters, shuffles)
        unknown = run.reduce("count-unknown", mapped.shuffled[UNKNOWN], count_barcodes)
        parts = write_parts(run, mapped.shuffled[MAIN], urls)
        check_counts(plan, mapped.counters["clusters"], mapped.tallies, numbers, parts)

        for note in summarize(plan, mapped):
            run.note(note)
        tables = reports(plan, mapped.tallies, merge_counts(unknown.values), folder)
        for name, content in tables.items():
            run.outputs.append(f"{folder}/Reports/{name}", content)
        return record.publish(run, settings, text_checksums(paths, parts))

    return Run("demux", options, inputs=inputs, output=folder, settings=settings).perform(perform)
