"""Demultiplexing as a job.

A split is a tile. Map matches its clusters and emits each FASTQ file's records, compressed already
and keyed by file and tile. Reduce joins them. So no task holds more than one output open, however
many samples there are. A second shuffle counts the barcodes that match no sample.
"""

from dataclasses import asdict
from functools import partial
from typing import Any

from seal_py.core import storage
from seal_py.core.options import JobOptions, on_its_cluster
from seal_py.core.run import Run
from seal_py.core.shuffle import Shuffle
from seal_py.core.task import MAIN
from seal_py.tools.demux.diagnosis import summarize
from seal_py.tools.demux.hopping import merge_hops
from seal_py.tools.demux.inputs import open_input
from seal_py.tools.demux.near_barcodes import UnknownBarcodes
from seal_py.tools.demux.options import DemuxOptions
from seal_py.tools.demux.output_folder import OutputFolder, record_file
from seal_py.tools.demux.parts import check_counts, piece_shuffle, text_checksums, write_parts
from seal_py.tools.demux.plan import Plan, make_plan
from seal_py.tools.demux.reports import Reports, matches_of
from seal_py.tools.demux.sheet import read_sheet
from seal_py.tools.demux.sorter import SortClusters
from seal_py.tools.demux.source import ClusterInput
from seal_py.tools.demux.unknown import UNKNOWN, count_barcodes, merge_counts


@on_its_cluster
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
    files = source.prepare(plan.lanes, settings)
    few, many = ([], files) if source.has_many_files else (files, [])
    inputs = [sheet.url, *few]
    run = Run(
        "demux",
        options,
        inputs=inputs,
        many_inputs=many,
        output=folder,
        settings=settings,
        record=record_file(folder),
    )
    return run.perform(partial(_demultiplex, source, plan, folder))


def _demultiplex(source: ClusterInput, plan: Plan, folder: str, run: Run) -> dict[str, Any]:
    output = OutputFolder(plan, folder)
    output.reserve(run)
    for note in plan.notes:
        run.note(note)

    paths = plan.fastq_files
    numbers = {path: number for number, path in enumerate(paths)}
    sort_clusters = SortClusters(plan.lanes, numbers, run.options.compression_level)
    shuffles = {MAIN: piece_shuffle(run), UNKNOWN: Shuffle()}
    mapped = run.map("demux", source.splits(run), sort_clusters, shuffles)
    count = partial(count_barcodes, plan.lanes)
    counted = run.reduce("count-unknown", mapped.shuffled[UNKNOWN], count).values
    parts = write_parts(run, mapped.shuffled[MAIN], [f"{folder}/{path}" for path in paths])
    check_counts(plan, mapped.counters["clusters"], mapped.tallies, numbers, parts)

    unknown = merge_counts(commonest for commonest, _ in counted)
    reports = Reports(plan, mapped.tallies, unknown, merge_hops(hops for _, hops in counted))
    checksums = text_checksums(paths, parts)
    for name, content in reports.files(folder, checksums).items():
        run.outputs.append(f"{folder}/Reports/{name}", content)
    lanes = [
        UnknownBarcodes(lane, matches_of(lane, mapped.tallies), unknown.get(number, []))
        for number, lane in plan.lanes.items()
    ]
    for note in (*summarize(plan, mapped), *(note for lane in lanes for note in lane.notes())):
        run.note(note)
    facts = {
        "options": asdict(plan.options),
        "samples": _samples(plan),
        "lanes": [lane.record() for lane in lanes],
        "crc32": checksums,
    }
    return output.publish(run, facts)


def _samples(plan: Plan) -> list[dict[str, str]]:
    names = {(own.project, own.sample): identity.sample for identity, own in plan.listed}
    return [
        {"sample": sample, "project": project, "read_group_sample": name}
        for (project, sample), name in names.items()
    ]
