"""The arguments that rules give to `seal`. Snakemake runs a job again when they change."""

import json
from functools import lru_cache
from pathlib import Path

from seal_py.workflow.plan import DEMUX_RECORD, Plan, Sample


def demux_arguments(plan: Plan, output: str) -> list[str]:
    flowcell = plan.flowcells[output]
    choices = flowcell.choices
    return [
        flowcell.folder,
        *_flag("--sample-sheet", flowcell.sample_sheet),
        *_flag("--mismatches", choices.get("mismatches")),
        *_flag("--lanes", ",".join(map(str, choices.get("lanes", ()))) or None),
        *_flag("--tiles", choices.get("tiles")),
        *_flag("--i5", choices.get("i5")),
        *(["--ignore-damaged-files"] if choices.get("ignore_damaged_files") else []),
        *compression_arguments(plan),
    ]


def compression_arguments(plan: Plan) -> list[str]:
    return _flag("--compression-level", plan.compression_level)


def reference(sample: Sample) -> list[str]:
    return ["-r", sample.reference]


def reads(sample: Sample) -> list[str]:
    """Read groups get their IDs from the read names, which know the flowcell and the lane."""
    mates = [zip(("-1", "-2"), lane.files, strict=False) for lane in sample.lanes]
    # What Seal has demultiplexed needs no guess, which a sample's few reads could get wrong.
    offset = 33 if all(lane.flowcell for lane in sample.lanes) else sample.quality_offset
    return [
        *(word for pairs in mates for pair in pairs for word in pair),
        *_flag("--sample", sample.name),
        *_flag("--library", *(lane.library for lane in sample.lanes)),
        *_flag("--quality-offset", offset),
    ]


def duplicates(sample: Sample) -> list[str]:
    if sample.duplicates == "ignore":
        return ["--no-mark-duplicates"]
    removal = ["--remove-duplicates"] if sample.duplicates == "remove" else []
    return [*removal, *_flag("--optical-distance", sample.optical_distance)]


def sites(sample: Sample) -> list[str]:
    return _flag("--known-sites", *sample.known_sites)


def targets(sample: Sample) -> list[str]:
    return _flag("--intervals", sample.intervals)


def read_versions(plan: Plan, sample: Sample) -> list[str]:
    """Call it once the sample's flowcells are demultiplexed.

    After a sheet is corrected, a sample with the same reads and barcodes is not aligned again.
    """
    made = {
        folder: _text_checksums(folder, Path(folder, DEMUX_RECORD).stat().st_mtime_ns)
        for folder in sample.flowcells
    }
    files = (
        (made[lane.flowcell] if lane.flowcell else plan.versions)[file]
        for lane in sample.lanes
        for file in lane.files
    )
    return [*files, *(barcode for lane in sample.lanes for barcode in lane.barcodes)]


def site_versions(plan: Plan, sample: Sample) -> list[str]:
    return [plan.versions[file] for file in (*sample.known_sites, sample.intervals) if file]


@lru_cache(maxsize=64)
def _text_checksums(folder: str, _modified: int) -> dict[str, str]:
    checksums = json.loads(Path(folder, DEMUX_RECORD).read_bytes())["crc32"]
    return {f"{folder}/{path}": checksum for path, checksum in checksums.items()}


def _flag(name: str, *values: object) -> list[str]:
    return [f"{name}={value}" for value in values if value is not None]
