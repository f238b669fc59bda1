"""What a run is to do, with every setting decided. It is kept in the output folder as run.json.

Paths of inputs are absolute. Paths of what the run makes count from the output folder.
"""

import hashlib
import json
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from seal_py.core import storage
from seal_py.core.errors import InputError

RECORD = "run.json"
RECORD_FORMAT = 1
# In a flowcell's `output`. Importing the name from demux would slow every start of Snakemake.
DEMUX_RECORD = "Reports/job.json"


def digest(facts: object) -> str:
    return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()[:12]


def file_version(url: str) -> str:
    """Unlike `storage.fingerprint`, the same after a chmod, which should not redo a genome."""
    if not storage.is_local(url):
        return storage.fingerprint(url)
    status = Path(url).stat()
    return f"{status.st_size}:{status.st_mtime_ns}"


@dataclass(frozen=True)
class Flowcell:
    id: str
    run: str
    folder: str
    sample_sheet: str
    choices: dict[str, Any]
    """The fields of `DemuxOptions` that the user has set."""
    output: str
    """Where its FASTQ files go: `fastq`, then `fastq-2` and so on."""
    size: int
    """Bytes of base calls."""
    version: str
    """Changes when the sheet or the base calls do."""


@dataclass(frozen=True)
class Lane:
    files: list[str]
    library: str
    flowcell: str | None = None
    """The `output` of the flowcell whose demultiplexing makes the files, if any does."""
    barcodes: list[str] = field(default_factory=list)
    """Then also the run, lane and indexes of each of its rows in the sheet."""


@dataclass(frozen=True)
class Sample:
    name: str
    project: str | None
    lanes: list[Lane]
    reference: str
    known_sites: list[str]
    intervals: str | None
    duplicates: str
    optical_distance: int | None
    thresholds: dict[str, float]
    quality_offset: int | None = None

    @property
    def flowcells(self) -> list[str]:
        return list(dict.fromkeys(lane.flowcell for lane in self.lanes if lane.flowcell))

    @property
    def given_files(self) -> list[str]:
        """The inputs that the run does not make itself."""
        reads = [file for lane in self.lanes if not lane.flowcell for file in lane.files]
        return [*reads, self.reference, *self.known_sites, *filter(None, [self.intervals])]


@dataclass(frozen=True)
class Plan:
    flowcells: dict[str, Flowcell]
    """By their `output`."""
    samples: dict[str, Sample]
    """By the stems of their files' names."""
    versions: dict[str, str]
    """For each given file, text that changes when the file does."""
    mode: str
    format: str
    compression_level: int | None
    scratch: str | None

    def reference_key(self, reference: str) -> str:
        """Names a reference, as it is now, in file names."""
        return digest([reference, self.versions[reference]])

    @cached_property
    def references(self) -> dict[str, str]:
        return {self.reference_key(s.reference): s.reference for s in self.samples.values()}

    def alignments(self, stem: str) -> str:
        return f"bam/{stem}.{self.format}"

    def recount(self, stem: str) -> str:
        """In step-by-step mode, the table of the recalibrated file."""
        return f"steps/{stem}.after.table"

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, plan: dict[str, Any]) -> Self:
        flowcells = {key: Flowcell(**each) for key, each in plan["flowcells"].items()}
        samples = {
            stem: Sample(**each | {"lanes": [Lane(**lane) for lane in each["lanes"]]})
            for stem, each in plan["samples"].items()
        }
        return replace(cls(**plan), flowcells=flowcells, samples=samples)


def read_record(output: Path) -> dict[str, Any]:
    """The latest run's start time, versions and notes, and its `Plan` under "plan"."""
    try:
        record: dict[str, Any] = json.loads((output / RECORD).read_bytes())
        if record["seal_run_format"] == RECORD_FORMAT:
            return record | {"plan": Plan.from_json(record["plan"])}
    except FileNotFoundError:
        raise InputError(f"{output} has no {RECORD}. Name a folder that seal run wrote.") from None
    except (ValueError, KeyError, TypeError, AttributeError):
        pass
    raise InputError(
        f"{output / RECORD} is not a record that this version of Seal wrote. "
        "Move it away, or choose another output folder."
    )
