"""Time and speed by stage."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

# A stage or rule goes under its name, or else under the first word of it.
TITLES = {
    "demux": "Demultiplex",
    **dict.fromkeys(
        ["stage", "inspect", "collate", "input", "survey", "index", "count-reads", "gather"],
        "Prepare the reads",
    ),
    "align": "Align",
    "raw.align": "Align the raw reads",
    **dict.fromkeys(
        ["raw.molecules", "raw.molecule", "raw.duplicates", "raw.duplicate", "families"],
        "Group UMI families",
    ),
    **dict.fromkeys(["duplicates", "duplicate", "molecules", "molecule"], "Find duplicates"),
    **dict.fromkeys(["probe", "starts", "piles"], "Look for amplicons"),
    "markdup": "Mark duplicates",
    "readsort": "Sort",
    "count": "Count errors",
    "recab_table": "Count errors",
    "recab_apply": "Recalibrate",
    "recount": "Count errors again",
    "write": "Sort, finish and write",
    "qc": "Measure",
    "call": "Call variants",
    "mitochondrion": "Call the mitochondrion",
}


@dataclass(frozen=True)
class StageTime:
    name: str
    pairs: int
    wall_seconds: float
    cpu_seconds: float | None

    @property
    def pairs_per_second(self) -> float | None:
        return self.pairs / self.wall_seconds if self.wall_seconds else None


def stage_times(record: dict[str, Any], pairs: int) -> list[StageTime]:
    """The times of the stages in a job's record."""
    times = (
        StageTime(stage["name"], 0, stage["wall_seconds"], stage["cpu_seconds"])
        for stage in record["stages"]
    )
    return [replace(time, pairs=pairs) for time in summed_by_stage(times)]


def summed_by_stage(times: Iterable[StageTime]) -> list[StageTime]:
    stages: dict[str, list[StageTime]] = {}
    for time in times:
        word = re.split(r"-|(?<=^mitochondrion)\.", time.name)[0]
        stages.setdefault(TITLES.get(time.name, TITLES.get(word, word)), []).append(time)
    return [
        StageTime(
            name,
            sum(time.pairs for time in each),
            sum(time.wall_seconds for time in each),
            sum(time.cpu_seconds or 0 for time in each) or None,
        )
        for name, each in stages.items()
    ]
