"""What a job of the workflow is, and the scopes that one can have. `jobs.py` has the kinds."""

import re
from collections import ChainMap
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import ClassVar, Self

from seal_py.core import storage
from seal_py.core.declarations import offered
from seal_py.core.errors import InputError
from seal_py.workflow import needs
from seal_py.workflow.needs import Needs
from seal_py.workflow.plan import Flowcell, Lane, Plan, Sample, digest
from seal_py.workflow.records import JobRecord, Records

Flags = dict[str, object]
"""By their names in the config. The name of the positional arguments is empty."""

Seal = Callable[[list[str], bool], None]
"""Runs a command, which sums its files as it writes them if the second argument is true."""

KINDS: dict[str, type["Job"]] = {}
"""By the names of their Snakemake rules, in the order in which a sample goes through them."""

_NUMBER_IN_SHEET = re.compile(r"_S\d+(?=(_L\d{3})?_R\d_001\.fastq\.gz$)")
_INDEXES = {".bam": (".bai", ".csi"), ".cram": (".crai",), ".vcf.gz": (".tbi", ".csi")}


@dataclass(frozen=True)
class Job:
    """One `seal` command of a plan. A subclass with a `rule` is a kind, and gets a Snakemake rule.

    A subclass of a kind is a variant with other outputs. It shares the kind's records and logs.
    """

    plan: Plan = field(compare=False, repr=False)
    name: str
    """What its scope has one job for: a reference's key, a flowcell's folder, a sample's stem,
    or a group's name."""
    kind: ClassVar[str]
    """The name of its Snakemake rule."""
    rule: ClassVar[str]
    """That of the kind that it is a variant of, or else its own."""
    wildcard: ClassVar[str]
    command: ClassVar[str]
    """`{0}` is the first output of the first job in `after`, and `{outputs[0]}` its own."""
    writes: ClassVar[tuple[str, ...]]
    """The files that Snakemake knows of, by the job's `{name}` and the run's `{format}`."""
    may_write: ClassVar[tuple[str, ...]] = ()
    is_local: ClassVar[bool] = False
    """Too small to be sent to a cluster."""

    def __init_subclass__(cls, rule: str = "") -> None:
        if rule:
            KINDS[rule], cls.kind, cls.rule = cls, rule, getattr(cls, "rule", rule)

    @classmethod
    def all_in(cls, plan: Plan) -> list[Self]:
        raise NotImplementedError

    @property
    def outputs(self) -> list[str]:
        return [file.format(name=self.name, format=self.plan.format) for file in self.writes]

    @property
    def side_files(self) -> list[str]:
        return [file.format(name=self.name) for file in self.may_write]

    @property
    def after(self) -> list["Job"]:
        """The jobs whose outputs it reads."""
        return []

    @property
    def flags(self) -> Flags:
        raise NotImplementedError

    @property
    def needs(self) -> Needs:
        raise NotImplementedError

    @property
    def stems(self) -> list[str]:
        """The samples that its files are about."""
        return []

    @property
    def project(self) -> str | None:
        """The project that all its samples are in, and that its files are delivered to."""
        projects = {self.plan.samples[stem].project for stem in self.stems}
        return projects.pop() if len(projects) == 1 else None

    @property
    def id(self) -> str:
        return f"{self.rule}/{self.name}"

    @property
    def set_aside_as(self) -> str:
        """Names one of its inputs, and Snakemake runs a job again if those change."""
        return f"{self.kind}/{self.name}"

    @property
    def log(self) -> str:
        return logs_of(self.id)[0]

    @property
    def benchmark(self) -> str:
        return logs_of(self.id)[1]

    @property
    def files(self) -> list[str]:
        """All that it may write or remove, apart from Seal's hidden ones."""
        own = (name for name in (*self.outputs, *self.side_files) if not name.startswith(".seal/"))
        return list(dict.fromkeys(name for file in own for name in (file, *indexes_of(file))))

    @property
    def tools_record(self) -> str | None:
        """The record that its command writes, if that writes one."""
        return next(
            (name for name in self.files if name.endswith((".job.json", "/job.json"))), None
        )

    @property
    def given_files(self) -> list[str]:
        """The user's files that its flags name."""
        return [item for _, item in _items(self.flags) if item in self.plan.versions]

    def cleaned_files(self, records: Records) -> set[str]:
        """The FASTQ files among its flags that it does not open, as alignments hold their reads."""
        return set()

    def words(self, names: Mapping[str, str]) -> Iterator[str]:
        """Its flags as arguments. `names` gives other text for the user's files."""
        for key, item in _items(self.flags):
            flag, text = f"--{key.replace('_', '-')}", names.get(item or "", item or "")
            if item is None or len(key) > 1:
                yield flag if item is None else f"{flag}={text}"
            else:
                yield from [f"-{key}", text] if key else [text]

    def key(self, records: Records) -> str:
        """A digest of all that goes into the job. To move an input does not change it."""
        return self._key(records, {})

    def _key(self, records: Records, reads: Mapping[str, str]) -> str:
        earlier = [job.key(records) for job in self.after if job.stems]
        projects = [self.plan.samples[stem].project for stem in sorted(self.stems)]
        words = list(self.words(ChainMap(dict(reads), self.plan.versions)))
        return digest([self.rule, self.outputs, words, earlier, projects])

    def is_current(self, records: Records) -> bool:
        record = records.of(self.id)
        return record.state == "done" and record.key == self.key(records)

    def is_whole(self, records: Records) -> bool:
        """Whether its files can be delivered."""
        is_made = self.is_current(records) and records.of(self.id).files
        return bool(is_made) and not records.lost_files(self.id)

    def check(self, records: Records) -> None:
        """Refuse to start on inputs that the key does not stand for."""

    def run(self, seal: Seal) -> None:
        """Do the work, in the output folder."""
        inputs = [job.outputs[0] for job in self.after]
        own = (
            word.format(*inputs, outputs=self.outputs, name=self.name)
            for word in self.command.split()
        )
        seal([*own, *self.words(self.plan.secrets)], bool(self.tools_record))

    def text_checksums(self, output: Path) -> dict[str, str]:
        """The CRC-32 of the text of each FASTQ file that it has just written."""
        return {}

    def sources(self, records: Records, record: JobRecord) -> list[list[str]]:
        """For each source of the reads in its files, the checksums by which that is known."""
        return [source for job in self.after for source in records.of(job.id).reads]


class ReferenceJob(Job):
    """A job that the whole run shares, one for each reference."""

    wildcard = "key"

    @classmethod
    def all_in(cls, plan: Plan) -> list[Self]:
        return [cls(plan, key) for key in plan.references]


class FlowcellJob(Job):
    wildcard = "flowcell"

    @classmethod
    def all_in(cls, plan: Plan) -> list[Self]:
        return [cls(plan, folder) for folder in plan.flowcells]

    @property
    def flowcell(self) -> Flowcell:
        return self.plan.flowcells[self.name]


class SampleJob(Job):
    wildcard = "sample"
    mode: ClassVar[str | None] = None
    where: ClassVar[str] = "is_aligned"
    unless: ClassVar[str] = ""
    """It is for the samples that have the one attribute of `Sample`, and lack the other."""
    follows: ClassVar[tuple[type["SampleJob"], ...]] = ()
    """It reads from the sample's jobs of these kinds."""
    takes: ClassVar[tuple[str | type, ...]] = ()
    """The settings that are its flags: by their names, or all that a class of options declares."""

    @classmethod
    def all_in(cls, plan: Plan) -> list[Self]:
        return [job for stem in plan.samples if (job := cls(plan, stem)).is_planned]

    @property
    def sample(self) -> Sample:
        return self.plan.samples[self.name]

    @property
    def stems(self) -> list[str]:
        return [self.name]

    @property
    def fits(self) -> bool:
        return bool(getattr(self.sample, self.where) and not getattr(self.sample, self.unless, ()))

    @property
    def is_planned(self) -> bool:
        return self.mode in (None, self.plan.mode) and self.fits

    @property
    def after(self) -> list[Job]:
        return [job for kind in self.follows if (job := kind(self.plan, self.name)).is_planned]

    @property
    def flags(self) -> Flags:
        settings = vars(self.plan) | self.sample.settings
        names = (
            n for each in self.takes for n in ([each] if isinstance(each, str) else offered(each))
        )
        return {name: settings.get(name) for name in names}

    @property
    def needs(self) -> Needs:
        return self._with_cleaned(needs.refining(self.plan.revealed.samples[self.name]))

    def _with_cleaned(self, of_files: Needs) -> Needs:
        """With the lanes whose FASTQ is gone. The working folder is the run's."""
        records = _records_here(Path.cwd())
        sizes = (
            records.of_fastq(name)[name].size or copy.size // len(copy.lanes)
            for lane in self.sample.lanes
            if (copy := lane.stand_in(records))
            for name in lane.our_files
        )
        return replace(of_files, size=of_files.size + sum(sizes))


class ReadsJob(SampleJob):
    """A sample's first job, which reads its lanes."""

    def key(self, records: Records) -> str:
        """Demultiplexed reads are known by their text, wherever they lie and however the sheet
        numbers them. So call it once the sample's flowcells are demultiplexed."""
        reads = {}
        for lane in self.sample.lanes:
            for file, crc32 in zip(lane.files, text_checksums(lane, records), strict=True):
                # A file's name can say which lane it holds.
                name = _NUMBER_IN_SHEET.sub("", storage.base_name(file))
                reads[file] = f"{name} {crc32 or self.plan.versions.get(file)}"
        lanes = sorted(self.sample.lanes, key=lambda lane: reads[lane.files[0]])
        plan = replace(self.plan, samples={self.name: replace(self.sample, lanes=lanes)})
        return replace(self, plan=plan)._key(records, reads)

    def cleaned_files(self, records: Records) -> set[str]:
        return {file for lane in self.sample.lanes if lane.holder(records) for file in lane.files}

    def check(self, records: Records) -> None:
        for lane in (e for e in self.sample.lanes if e.flowcell and not e.holder(records)):
            made = records.of_fastq(lane.files[0])
            for file in made.keys() & lane.files:
                if not made[file].is_at(records.output / file):
                    raise InputError(
                        f"{file} has changed since it was made. Run the command again."
                    )

    def sources(self, records: Records, record: JobRecord) -> list[list[str]]:
        sources = []
        for lane in self.sample.lanes:
            made = records.of_fastq(lane.files[0]) if lane.flowcell else {}
            for file, crc32 in zip(lane.files, text_checksums(lane, records), strict=True):
                version = self.plan.versions.get(file, "")
                md5 = made[file].md5 if file in made else record.input_md5.get(version, version)
                sources.append(list(filter(None, [md5, crc32])))
        return sources


class GroupJob(Job):
    """A job for samples that are analysed together. It waits for all of them."""

    wildcard = "group"

    @classmethod
    def groups_in(cls, plan: Plan) -> dict[str, list[str]]:
        """The stems of each group's samples, by its name."""
        raise NotImplementedError

    @classmethod
    def all_in(cls, plan: Plan) -> list[Self]:
        return [cls(plan, name) for name in cls.groups_in(plan)]

    @property
    def stems(self) -> list[str]:
        return self.groups_in(self.plan)[self.name]

    @property
    def needs(self) -> Needs:
        return needs.of_files(job.outputs[-1] for job in self.after)


def logs_of(job_id: str) -> tuple[str, str]:
    return f"logs/{job_id}.log", f"logs/{job_id}.benchmark.tsv"


def indexes_of(file: str) -> list[str]:
    """Every name that a file's index may have."""
    for suffix, endings in _INDEXES.items():
        if file.endswith(suffix):
            return [*(file + ending for ending in endings), file.removesuffix(suffix) + endings[0]]
    return []


def text_checksums(lane: Lane, records: Records) -> list[str]:
    """The CRC-32 of the text of each of a lane's files, or '' if no job of the run made it."""
    names = lane.demultiplexed_as
    made = records.of_fastq(names[0]) if names else {}
    return [made[name].crc32 if name in made else "" for name in names or lane.files]


@cache
def _records_here(output: Path) -> Records:
    """Snakemake asks for each job's needs many times, and no sample is cleaned meanwhile."""
    return Records(output)


def _items(flags: Flags) -> Iterable[tuple[str, str | None]]:
    """Each use of a flag, with its value if it takes one."""
    for key, value in flags.items():
        for item in value if isinstance(value, list) else [value]:
            if item is not None and item is not False:
                yield key, None if item is True else str(item)
