"""What a run is to do, with every setting decided. It is kept in the output folder as run.json.

Paths of inputs are absolute. Paths of what the run makes count from the output folder.
"""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from seal_py.core.errors import InputError
from seal_py.formats.identity import Identity, told_apart
from seal_py.formats.only_copy import OnlyCopy
from seal_py.workflow.options import FILE_KEYS, SOMATIC_OPTIONS
from seal_py.workflow.records import Records
from seal_py.workflow.signed_urls import stand_ins, substituted

RECORD = "run.json"
# Earlier formats lack some of the fields that have defaults here. The jobs of format 1 left no
# records, and those of format 2 had other keys.
RECORD_FORMAT = 3
# In a flowcell's `output`. Importing the name from demux would slow every start of Snakemake.
DEMUX_RECORD = "Reports/job.json"
REPORT, SAMPLES_TABLE, CHECKSUMS = "report.html", "qc/samples.csv", "checksums.md5"
# Snakemake reads braces and commas in a name as its own, and passes it through a shell on Slurm.
_UNFIT_FOR_FILES = re.compile(r"^[. ]|[^\w .+()@#%-]")


def digest(facts: object) -> str:
    return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()[:12]


def now() -> str:
    return datetime.now().astimezone().isoformat(timespec="milliseconds")


def file_name(name: str) -> str:
    return _UNFIT_FOR_FILES.sub("_", name)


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
    lanes: list[int] = field(default_factory=list)
    pools: list[str] = field(default_factory=list)
    """Digests of its reads, if they come as FASTQ or qseq files, whose run may have no name."""
    files: list[str] = field(default_factory=list)
    """What demultiplexing writes in `output`."""


@dataclass(frozen=True)
class CleanedRun:
    """How a cleaned run was demultiplexed, for when its run folder is no longer read."""

    id: str
    folder: str
    sample_sheet: str
    sheet_version: str
    choices: dict[str, Any]

    @classmethod
    def of(cls, flowcell: Flowcell, sheet_version: str) -> Self:
        sheet = flowcell.sample_sheet
        return cls(flowcell.id, flowcell.folder, sheet, sheet_version, flowcell.choices)


@dataclass(frozen=True)
class Lane:
    files: list[str]
    library: str
    """Empty where a BAM or CRAM keeps its own."""
    flowcell: str | None = None
    """The `output` of the flowcell whose demultiplexing makes the files, if any does."""
    barcodes: list[str] = field(default_factory=list)
    """Then also each of its rows in the sheet: its run, lane and indexes, and a digest of all else
    that decides its reads."""
    archived: list[str] = field(default_factory=list)
    """For a table's files that an earlier run demultiplexed: their paths in the output folder."""
    read_group: dict[str, str] = field(default_factory=dict)
    """Fields that replace those which are derived."""
    table: str = ""
    """The table that has its row, if one does."""
    run: str = ""
    """The ID of the run that its files were demultiplexed from, where that is known."""
    copy_of: list[str] = field(default_factory=list)
    """As `archived`, for files that have since been moved or copied out of the output folder."""

    @property
    def our_files(self) -> list[str]:
        """Its files' paths in the output folder, if they were demultiplexed there."""
        return self.files if self.flowcell else self.archived

    @property
    def demultiplexed_as(self) -> list[str]:
        """Its files' names in the record of the run's job that made them, if one did."""
        return self.our_files or self.copy_of

    def holder(self, records: Records) -> OnlyCopy | None:
        """The alignments that have its reads, if it has been cleaned."""
        first, *rest = [*map(records.holder_of, self.our_files)] or [None]
        return first if all(each is first for each in rest) else None

    def stand_in(self, records: Records) -> OnlyCopy | None:
        """Its holder, unless its FASTQ is still there, or there again."""
        copy, output = self.holder(records), records.output
        is_gone = (not records.of_fastq(n)[n].is_at(output / n) for n in self.our_files)
        return copy if copy and any(is_gone) else None


@dataclass(frozen=True)
class Sample:
    name: str
    project: str | None
    lanes: list[Lane]
    reference: str
    """Empty if the sample is not aligned."""
    known_sites: list[str]
    intervals: str | None
    duplicates: str
    optical_distance: int | None
    thresholds: dict[str, float]
    quality_offset: int | None = None
    has_namesake: bool = False
    sex: str | None = None
    individual: str | None = None
    options: dict[str, Any] = field(default_factory=dict)
    """The other flags of `seal seqal` that are set, by their keys in the config."""
    father: str | None = None
    """The stem of a sample of the run, as is the mother."""
    mother: str | None = None
    family: str | None = None
    cohort: str | None = None
    """Where it is not the project's."""
    absent_parents: list[str] = field(default_factory=list)
    """`father` or `mother`, where one is stated but is no sample of the run."""
    status: str | None = None
    """`normal` or `tumour`."""
    called_apart: str | None = None
    """Set once its calls have a job of their own in fused mode: the kind of its job until then."""

    @property
    def identity(self) -> Identity:
        return Identity(self.name, self.project or "", has_namesake=self.has_namesake)

    @property
    def name_in_vcf(self) -> str:
        return self.lanes[0].read_group.get("SM", self.identity.name)

    @property
    def is_aligned(self) -> bool:
        return bool(self.reference)

    @property
    def call(self) -> str | None:
        """The kind of its germline calls."""
        return None if self.is_somatic else self.options.get("call")

    @property
    def has_fused_calls(self) -> bool:
        return bool(self.call) and not self.called_apart

    @property
    def is_somatic(self) -> bool:
        return self.options.get("call") == "somatic"

    @property
    def is_marked(self) -> bool:
        return self.duplicates != "ignore"

    @property
    def gets_new_qualities(self) -> bool:
        return bool(self.known_sites) and "keep_qualities" not in self.options

    @property
    def has_vcf(self) -> bool:
        return self.call == "vcf"

    @property
    def has_gvcf(self) -> bool:
        return self.call in ("gvcf", "joint")

    @property
    def settings(self) -> dict[str, Any]:
        """All the sample's settings, by the names of the tools' flags."""
        stated = self.options.get("assay")
        return (vars(self) | self.options) | {
            "call": "gvcf" if self.has_gvcf else self.call,
            "given_reads": self.given_reads,
            "remove_duplicates": self.duplicates == "remove",
            "no_mark_duplicates": not self.is_marked,
            "assay": "amplicon" if "primers" in self.options and stated != "shotgun" else stated,
        }

    @property
    def flowcells(self) -> list[str]:
        return list(dict.fromkeys(lane.flowcell for lane in self.lanes if lane.flowcell))

    @property
    def given_reads(self) -> list[str]:
        return [file for lane in self.lanes if not lane.flowcell for file in lane.files]

    @property
    def other_sites(self) -> list[str]:
        return [
            self.options[key]
            for key in ("fingerprint_sites", "dbsnp", *SOMATIC_OPTIONS)
            if key in self.options
        ]

    @property
    def given_files(self) -> list[str]:
        """The inputs that the run does not make itself."""
        named = (self.options.get(key) for key in FILE_KEYS)
        others = [self.reference, *self.known_sites, self.intervals, *named]
        return [*self.given_reads, *filter(None, others)]


@dataclass(frozen=True)
class Plan:
    flowcells: dict[str, Flowcell]
    """By their `output`."""
    samples: dict[str, Sample]
    """By the stems of their files' names."""
    versions: dict[str, str]
    """For each given file, table and sheet, text that changes when the file does."""
    mode: str
    format: str
    compression_level: int | None
    scratch: str | None
    pedigree: str | None = None
    notes: list[str] = field(default_factory=list)
    cram_version: str | None = None
    """Where it is not the default."""
    cleaned_runs: dict[str, CleanedRun] = field(default_factory=dict)
    """By their FASTQ folders, those that are not among `flowcells`."""
    secrets: dict[str, str] = field(default_factory=dict, repr=False)
    """The URL that each masked one in the plan stands for. They are never put on record."""

    @classmethod
    def empty(cls) -> Self:
        return cls({}, {}, {}, "fused", "bam", None, None)

    def reference_key(self, reference: str) -> str:
        """Names a reference, as it is now, in file names."""
        return digest(self.versions[reference])

    @cached_property
    def references(self) -> dict[str, str]:
        used = (sample.reference for sample in self.samples.values() if sample.is_aligned)
        return {self.reference_key(reference): reference for reference in used}

    @cached_property
    def projects(self) -> dict[str, list[str]]:
        """The stems of each project's samples."""
        stems: dict[str, list[str]] = {}
        for stem, sample in self.samples.items():
            if sample.project:
                stems.setdefault(sample.project, []).append(stem)
        return stems

    @property
    def lanes(self) -> list[Lane]:
        return [lane for sample in self.samples.values() for lane in sample.lanes]

    @property
    def unaligned_lanes(self) -> list[Lane]:
        """The lanes that are delivered as FASTQ."""
        return [lane for e in self.samples.values() if not e.is_aligned for lane in e.lanes]

    @cached_property
    def cohorts(self) -> dict[str, list[str]]:
        """The stems of the samples that are genotyped together, by the stem of their VCF."""
        stems: dict[str, list[str]] = {}
        spellings: dict[str, str] = {}
        for stem, sample in self.samples.items():
            if sample.call == "joint":
                name = f"{file_name(sample.cohort or sample.project or '')}.joint".removeprefix(".")
                stems.setdefault(spellings.setdefault(name.casefold(), name), []).append(stem)
        return stems

    def each_tumour(self) -> Iterator[tuple[str, list[str]]]:
        """The stem of each somatic VCF, and those of its tumour and of any normal."""
        normals = defaultdict(list)
        for stem, sample in self.samples.items():
            if sample.status == "normal" and sample.individual and sample.is_aligned:
                normals[sample.project, sample.individual].append(stem)
        for stem, sample in self.samples.items():
            if sample.is_somatic and sample.status == "tumour":
                own = normals.get((sample.project, sample.individual or ""), [])
                for stems in [[stem, normal] for normal in own] or [[stem]]:
                    yield f"{'_vs_'.join(stems)}.somatic", stems

    @cached_property
    def tumours(self) -> dict[str, list[str]]:
        return dict(self.each_tumour())

    @property
    def tables(self) -> list[str]:
        sheets = (flowcell.sample_sheet for flowcell in self.flowcells.values())
        others = {
            *sheets,
            self.pedigree,
            *(file for each in self.samples.values() for file in each.given_files),
        }
        return [file for file in self.versions if file not in others]

    def alignments(self, stem: str) -> str:
        return f"bam/{stem}.{self.format}"

    def variants(self, stem: str) -> str:
        return f"vcf/{stem}{'.g' * self.samples[stem].has_gvcf}.vcf.gz"

    def masked(self) -> Self:
        hidden = stand_ins(self.to_json())
        plan = self.from_json(substituted(self.to_json(), hidden))
        return replace(plan, secrets={masked: url for url, masked in hidden.items()})

    @cached_property
    def revealed(self) -> Self:
        """The plan with URLs that can be opened."""
        return self.from_json(substituted(self.to_json(), self.secrets)) if self.secrets else self

    def to_json(self) -> dict[str, Any]:
        return {key: value for key, value in asdict(self).items() if key != "secrets"}

    @classmethod
    def from_json(cls, plan: dict[str, Any]) -> Self:
        flowcells = {key: Flowcell(**each) for key, each in plan["flowcells"].items()}
        stored = [
            Sample(**each | {"lanes": [Lane(**lane) for lane in each["lanes"]]})
            for each in plan["samples"].values()
        ]
        identities = told_apart(sample.identity for sample in stored)
        samples = {
            stem: replace(sample, has_namesake=identity.has_namesake)
            for stem, sample, identity in zip(plan["samples"], stored, identities, strict=True)
        }
        cleaned = {key: CleanedRun(**each) for key, each in plan.get("cleaned_runs", {}).items()}
        return replace(cls(**plan), flowcells=flowcells, samples=samples, cleaned_runs=cleaned)


def read_record(output: Path) -> dict[str, Any]:
    """The latest run's start time, versions and notes, and its `Plan` under "plan"."""
    try:
        record: dict[str, Any] = json.loads((output / RECORD).read_bytes())
        if record["seal_run_format"] in range(1, RECORD_FORMAT + 1):
            datetime.fromisoformat(record["started"])
            if {"state", "notes"} <= record.keys():
                return record | {"plan": Plan.from_json(record["plan"])}
    except FileNotFoundError:
        raise InputError(f"{output} has no {RECORD}. Name a folder that seal run wrote.") from None
    except (ValueError, KeyError, TypeError, AttributeError):
        pass
    raise InputError(
        f"{output / RECORD} is damaged, or is not a record that this version of Seal wrote. "
        "Move it away, or choose another output folder."
    )


def record_bytes(record: dict[str, Any]) -> bytes:
    return json.dumps(record | {"plan": record["plan"].to_json()}, indent=1).encode()
