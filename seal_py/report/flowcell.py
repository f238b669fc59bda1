"""A flowcell's yield, index balance and unknown barcodes, from demultiplexing's reports."""

import csv
import json
import statistics
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from seal_py.report.timing import StageTime

UNDETERMINED = "Undetermined"
# For each lane, and one more for each sample that has under this part of an even share of it.
TOP_BARCODES, STARVED_SHARE = 5, 0.2

SampleKey = tuple[str, str]
"""A sample's project, which may be empty, and its name."""


class Barcode(NamedTuple):
    i7: str
    i5: str
    clusters: int
    relation: str = ""
    """How it differs from the barcode of the sample that it is near."""


@dataclass
class Yield:
    bases: int = 0
    bases_q30: int = 0
    reads_per_cluster: int = 1


@dataclass
class LaneFigures:
    samples: Counter[SampleKey] = field(default_factory=Counter)
    """Each sample's clusters."""
    undetermined: int = 0
    perfect: int = 0
    bases: int = 0
    bases_q30: int = 0
    unknown_barcodes: list[Barcode] = field(default_factory=list)
    near_barcodes: dict[SampleKey, Barcode] = field(default_factory=dict)
    yields: dict[SampleKey, Yield] = field(default_factory=lambda: defaultdict(Yield))

    @property
    def clusters(self) -> int:
        return self.samples.total() + self.undetermined

    @property
    def variation(self) -> float | None:
        """The coefficient of variation of the samples' clusters."""
        counts = list(self.samples.values())
        return statistics.pstdev(counts) / statistics.fmean(counts) if any(counts) else None


@dataclass(frozen=True)
class FlowcellFigures:
    id: str
    lanes: dict[int, LaneFigures]
    times: list[StageTime]
    notes: list[str]
    barcodes_fit_the_sheet: bool = True
    """The first release kept the unknown barcodes only as they were sequenced."""


def read_flowcell_figures(flowcell: str, reports: Path) -> FlowcellFigures:
    record = json.loads((reports / "job.json").read_bytes())
    names = {
        (each["project"], each["sample"]): each["read_group_sample"]
        for each in record.get("samples", [])
    }

    def key_of(project: str | None, sample: str) -> SampleKey:
        project, sample = ((each or "").removeprefix("'") for each in (project, sample))
        return project, names.get((project, sample)) or sample

    lanes: defaultdict[int, LaneFigures] = defaultdict(LaneFigures)
    for row in _rows(reports / "Demultiplex_Stats.csv"):
        lane = lanes[int(row["Lane"])]
        if row["SampleID"] == UNDETERMINED:
            lane.undetermined += int(row["# Reads"])
        else:
            lane.samples[key_of(row.get("Sample_Project"), row["SampleID"])] += int(row["# Reads"])
            lane.perfect += int(row["# Perfect Index Reads"])
    for row in _rows(reports / "Quality_Metrics.csv"):
        if row["ReadNumber"].isdigit():
            lane, bases, q30 = lanes[int(row["Lane"])], int(row["Yield"]), int(row["YieldQ30"])
            lane.bases += bases
            lane.bases_q30 += q30
            own = lane.yields[key_of(row.get("Sample_Project"), row["SampleID"])]
            own.bases += bases
            own.bases_q30 += q30
            own.reads_per_cluster = max(own.reads_per_cluster, int(row["ReadNumber"]))
    for each in record.get("lanes") or _as_sequenced(reports):
        lane = lanes[each["lane"]]
        least = STARVED_SHARE * lane.clusters / max(len(lane.samples), 1)
        shown = TOP_BARCODES + sum(clusters < least for clusters in lane.samples.values())
        lane.unknown_barcodes = list(map(_barcode, each["unknown_barcodes"][:shown]))
        for near in sorted(each.get("near_barcodes", []), key=lambda near: near["reads"]):
            lane.near_barcodes[key_of(near["project"], near["sample"])] = _barcode(near)
    wall, cpu = (sum(s[key] for s in record["stages"]) for key in ("wall_seconds", "cpu_seconds"))
    time = StageTime("demux", sum(lane.clusters for lane in lanes.values()), wall, cpu)
    return FlowcellFigures(flowcell, dict(lanes), [time], record["notes"], "lanes" in record)


def _barcode(found: dict[str, Any]) -> Barcode:
    return Barcode(found["index"], found["index2"], int(found["reads"]), found.get("relation", ""))


def _as_sequenced(reports: Path) -> list[dict[str, Any]]:
    lanes = defaultdict(list)
    for row in _rows(reports / "Top_Unknown_Barcodes.csv"):
        lanes[int(row["Lane"])].append(row | {"reads": row["# Reads"]})
    return [{"lane": lane, "unknown_barcodes": rows} for lane, rows in lanes.items()]


def _rows(path: Path) -> list[dict[str, str]]:
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))
