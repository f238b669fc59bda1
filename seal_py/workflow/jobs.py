"""The kinds of job in a run. Each says what it is for, what it reads and writes, and its flags."""

import json
import shutil
from contextlib import redirect_stdout, suppress
from functools import reduce
from operator import or_
from pathlib import Path
from typing import ClassVar

from seal_py.core import storage
from seal_py.core.declarations import offered
from seal_py.formats.pedigree import pedigree_text
from seal_py.pipeline.options import ReadOptions
from seal_py.tools.call.options import (
    CONSENSUS_SUFFIX,
    MITO_SUFFIX,
    UNCALLED_SUFFIX,
    CallOptions,
    beside_calls,
)
from seal_py.tools.consensus.options import ConsensusOptions
from seal_py.tools.markdup.options import DuplicateOptions
from seal_py.tools.qc.options import SIDE_SUFFIXES as QC_SUFFIXES
from seal_py.tools.qc.options import QcOptions
from seal_py.tools.recab.options import ApplyOptions
from seal_py.tools.seqal.options import AlignerOptions
from seal_py.tools.somatic.options import SomaticOptions
from seal_py.workflow import needs
from seal_py.workflow.families import COHORT_SETTINGS, pedigree_of
from seal_py.workflow.plan import CHECKSUMS, DEMUX_RECORD, Plan, digest
from seal_py.workflow.records import JobRecord, Records
from seal_py.workflow.scopes import (
    KINDS,
    Flags,
    FlowcellJob,
    GroupJob,
    Job,
    ReadsJob,
    ReferenceJob,
    SampleJob,
    Seal,
)

__all__ = ["KINDS"]

_ALIGNMENTS = ("bam/{name}.{format}", "bam/{name}.{format}.md5")
_WRITING = ("reference", "compression_level", "cram_version")
_COUNTING = ("reference", "known_sites", "intervals")


class Index(ReferenceJob, rule="index"):
    """The index lies beside its reference and serves other runs too, so only its path is ours."""

    command = "index --if-missing"
    writes = (".seal/index/{name}",)

    @property
    def flags(self) -> Flags:
        return {"": self.plan.references[self.name]}

    @property
    def needs(self) -> needs.Needs:
        return needs.indexing(self.plan.revealed.references[self.name])

    def key(self, records: Records) -> str:
        return self.name

    def run(self, seal: Seal) -> None:
        with open(self.outputs[0], "w") as path, redirect_stdout(path):
            super().run(seal)


class Demux(FlowcellJob, rule="demux"):
    command = "demux -o {name}"
    writes = ("{name}/" + CHECKSUMS,)

    @property
    def side_files(self) -> list[str]:
        return [f"{self.name}/{name}" for name in self.flowcell.files]

    @property
    def flags(self) -> Flags:
        flowcell, level = self.flowcell, {"compression_level": self.plan.compression_level}
        lanes = {"lanes": ",".join(map(str, flowcell.choices.get("lanes", ()))) or None}
        places = {"": flowcell.folder, "sample_sheet": flowcell.sample_sheet}
        return places | flowcell.choices | lanes | level

    @property
    def needs(self) -> needs.Needs:
        return needs.demultiplexing(self.flowcell)

    def key(self, records: Records) -> str:
        places = dict.fromkeys([self.flowcell.folder, self.flowcell.sample_sheet], "")
        return digest([self.flowcell.version, list(self.words(places))])

    def text_checksums(self, output: Path) -> dict[str, str]:
        return recorded_texts(output, self.name)

    def sources(self, records: Records, record: JobRecord) -> list[list[str]]:
        flowcell = self.flowcell
        # Each of these choices may leave out base calls, which the run folder may since have lost.
        part = [flowcell.choices.get(key) for key in ("tiles", "ignore_damaged_files")]
        return [[f"{flowcell.run} {each} {part}"] for each in (*flowcell.lanes, *flowcell.pools)]


class Gather(ReadsJob, rule="gather"):
    """Copies in a table's files, for a sample that is delivered without being aligned."""

    writes = (".seal/gathered/{name}",)
    takes = ("given_reads",)
    is_local = True

    @property
    def fits(self) -> bool:
        return not self.sample.is_aligned and bool(self._originals)

    @property
    def side_files(self) -> list[str]:
        names = list(map(storage.base_name, self._originals))
        numbers = [f"{n}." * (len({*names}) < len(names)) for n in range(1, len(names) + 1)]
        return [
            f"fastq-given/{self.name}/{n}{name}" for n, name in zip(numbers, names, strict=True)
        ]

    @property
    def needs(self) -> needs.Needs:
        return needs.Needs(0)

    def run(self, seal: Seal) -> None:
        """Copies, not links: the originals are the user's, who may yet change them."""
        for file, name in zip(self._originals, self.side_files, strict=True):
            url = self.plan.secrets.get(file, file)
            with storage.open_read(url) as source, storage.open_write(name) as copy:
                if storage.is_local(url):
                    storage.keep_private(name, url)
                shutil.copyfileobj(source, copy)
        Path(self.outputs[0]).touch()

    @property
    def _originals(self) -> list[str]:
        return [file for lane in self.sample.lanes if not lane.our_files for file in lane.files]


class Aligning(ReadsJob):
    takes: ClassVar[tuple[str | type, ...]] = (
        *_WRITING,
        ReadOptions,
        AlignerOptions,
        ConsensusOptions,
    )

    @property
    def after(self) -> list[Job]:
        return [Index(self.plan, self.plan.reference_key(self.sample.reference))]

    @property
    def flags(self) -> Flags:
        """Read groups get their IDs from the read names, which know the flowcell and the lane."""
        lanes = self.sample.lanes
        mates = [[*lane.files, ""][1] for lane in lanes]
        # What Seal has demultiplexed needs no guess, which a sample's few reads could get wrong.
        is_ours = all(lane.demultiplexed_as for lane in lanes)
        options = self.sample.options
        grouping = ("umi_mismatches", "duplex_umi") if options.get("consensus") else ()
        return super().flags | {
            **{name: options.get(name) for name in grouping},
            "1": [lane.files[0] for lane in lanes],
            "2": mates if any(mates) else None,
            "sample": self.sample.identity.name,
            "library": [lane.library for lane in lanes],
            "quality_offset": 33 if is_ours else self.sample.quality_offset,
            "read_group_field": [
                f"{number}={tag}:{value}"
                for number, lane in enumerate(lanes, 1)
                for tag, value in lane.read_group.items()
            ],
        }

    @property
    def needs(self) -> needs.Needs:
        return self._with_cleaned(needs.aligning(self.plan.revealed.samples[self.name]))

    def run(self, seal: Seal) -> None:
        """Where a lane's reads now lie is no part of the job's key."""
        records = Records(Path.cwd())
        holders = [lane.stand_in(records) for lane in self.sample.lanes]
        held = [f"--held-in={copy.record if copy else ''}" for copy in holders if any(holders)]
        super().run(lambda words, summed: seal([*words, *held], summed))


class Step(SampleJob):
    """Step-by-step mode gives the same records as the fused job, and keeps each tool's output."""

    mode = "steps"


class Align(Aligning, Step, rule="align"):
    command = "seqal --unsorted -o {outputs[0]}"
    writes = ("steps/{name}.aligned.bam",)
    may_write = ("steps/{name}.aligned.job.json",)


class Markdup(Step, rule="markdup"):
    where = "is_marked"
    follows = (Align,)
    command = (
        "markdup {0} -o {outputs[0]} --metrics {outputs[1]} --record steps/{name}.marked.job.json "
        "--assay=auto"
    )
    writes = ("steps/{name}.marked.bam", "bam/{name}.duplicates.txt")
    may_write = ("steps/{name}.marked.job.json",)
    takes = (DuplicateOptions, "assay", "compression_level")


class Readsort(Step, rule="readsort"):
    where = "gets_new_qualities"
    follows = (Markdup, Align)
    command = "readsort {0} -o {outputs[0]}"
    writes: ClassVar[tuple[str, ...]] = ("steps/{name}.sorted.bam",)
    takes = _WRITING


class ReadsortLast(Readsort, rule="readsort_last"):
    where, unless = SampleJob.where, "gets_new_qualities"
    writes = _ALIGNMENTS


class RecabTable(Step, rule="recab_table"):
    where = "known_sites"
    follows = (Readsort, ReadsortLast)
    command = "recab table {0} -o {outputs[0]} --skip-few-places"
    writes = ("bam/{name}.recal.table",)
    takes = _COUNTING


class RecabApply(Step, rule="recab_apply"):
    where = "gets_new_qualities"
    follows = (Readsort, RecabTable)
    command = "recab apply {0} --table {1} -o {outputs[0]} --allow-missing-read-group"
    writes = _ALIGNMENTS
    takes = (*_WRITING, ApplyOptions)


class Recount(Step, rule="recount"):
    """Counts errors again, for the report's picture of the qualities after recalibration."""

    where = "gets_new_qualities"
    follows = (RecabApply,)
    command = RecabTable.command
    writes = ("steps/{name}.after.table",)
    takes = _COUNTING


class Qc(Step, rule="qc"):
    follows = (ReadsortLast, RecabApply, Recount)
    command = "qc {0} -o {outputs[0]}"
    writes = ("bam/{name}.job.json",)
    may_write = tuple("bam/{name}." + suffix for suffix in QC_SUFFIXES)
    takes = (*_COUNTING, QcOptions)


class Call(Step, rule="call"):
    where = "has_vcf"
    follows = (ReadsortLast, RecabApply)
    command = "call {0} -o {outputs[0]}"
    writes = ("vcf/{name}.vcf.gz",)
    takes = ("reference", CallOptions)

    @property
    def is_planned(self) -> bool:
        return super().is_planned or (self.fits and bool(self.sample.called_apart))

    @property
    def after(self) -> list[Job]:
        if self.sample.called_apart:
            return [Seqal(self.plan, self.name)]
        return [*super().after, *self._tables]

    @property
    def flags(self) -> Flags:
        return super().flags | {"recal_table": [job.outputs[0] for job in self._tables]}

    @property
    def _tables(self) -> list[Job]:
        """The recalibration table, if the alignments have kept the sequencer's qualities."""
        table = RecabTable(self.plan, self.name)
        return [table] * (self.is_planned and table.fits and not self.sample.gets_new_qualities)

    @property
    def side_files(self) -> list[str]:
        suffixes = [
            UNCALLED_SUFFIX,
            MITO_SUFFIX,
            *[CONSENSUS_SUFFIX] * ("consensus_fasta" in self.sample.options),
        ]
        [calls] = self.outputs
        return [f"{calls}.job.json", *(beside_calls(calls, suffix) for suffix in suffixes)]


class CallGvcf(Call, rule="call_gvcf"):
    where = "has_gvcf"
    command = Call.command + " --gvcf"
    writes = ("vcf/{name}.g.vcf.gz",)


class Seqal(Aligning, rule="seqal"):
    """The fused job. It takes the flags of the steps that it stands for, and writes their files."""

    mode = "fused"
    unless = "has_fused_calls"
    command = "seqal -o {outputs[0]}"
    writes: ClassVar[tuple[str, ...]] = (*_ALIGNMENTS, *Qc.writes)
    takes = (*Aligning.takes, "assay", "primers", "call", "no_mark_duplicates")

    @property
    def set_aside_as(self) -> str:
        return f"{self.sample.called_apart or self.kind}/{self.name}"

    @property
    def side_files(self) -> list[str]:
        files = [
            name for step in self._steps for name in step.files if name[:4] in ("bam/", "vcf/")
        ]
        return [*files, *(f"bam/{Path(name).name}" for name in files)]

    @property
    def flags(self) -> Flags:
        kept = "keep_qualities" in self.sample.options and bool(self.sample.known_sites)
        own = super().flags | {"keep_qualities": kept}
        own |= {"call": None} if self.sample.called_apart else {}
        return reduce(or_, (step.flags for step in self._steps), own)

    def run(self, seal: Seal) -> None:
        """The calls are written beside the alignments, and then moved."""
        super().run(seal)
        for name in (name for name in self.side_files if name.startswith("vcf/")):
            with suppress(FileNotFoundError):
                shutil.move(f"bam/{Path(name).name}", name)

    @property
    def _steps(self) -> list[SampleJob]:
        calls = () if self.sample.called_apart else (Call, CallGvcf)
        kinds = (Markdup, RecabTable, RecabApply, Qc, *calls)
        return [step for kind in kinds if (step := kind(self.plan, self.name)).fits]


class SeqalVcf(Seqal, rule="seqal_vcf"):
    where, unless = Call.where, "called_apart"
    writes = (*Seqal.writes, *Call.writes)


class SeqalGvcf(Seqal, rule="seqal_gvcf"):
    where, unless = CallGvcf.where, "called_apart"
    writes = (*Seqal.writes, *CallGvcf.writes)


class Genotype(GroupJob, rule="genotype"):
    command = "genotype -o {outputs[0]}"
    writes = ("vcf/{name}.vcf.gz",)
    may_write = ("vcf/{name}.vcf.gz.job.json",)

    @classmethod
    def groups_in(cls, plan: Plan) -> dict[str, list[str]]:
        return plan.cohorts

    @property
    def after(self) -> list[Job]:
        each = (kind(self.plan, s) for s in sorted(self.stems) for kind in (SeqalGvcf, CallGvcf))
        return [job for job in each if job.is_planned]

    @property
    def flags(self) -> Flags:
        settings = self.plan.samples[self.stems[0]].settings
        return {key: settings.get(key) for key in COHORT_SETTINGS} | {
            "": sorted(map(self.plan.variants, self.stems)),
            "pedigree": f".seal/pedigrees/{self.name}.ped" if self._pedigree else None,
        }

    def key(self, records: Records) -> str:
        return digest([super().key(records), self._pedigree])

    def run(self, seal: Seal) -> None:
        if path := self.flags["pedigree"]:
            storage.write_atomically(str(path), self._pedigree.encode())
        super().run(seal)

    @property
    def _pedigree(self) -> str:
        """The cohort's PED file, which is empty unless the cohort has a parent and a child."""
        people = pedigree_of({stem: self.plan.samples[stem] for stem in sorted(self.stems)})
        return pedigree_text(people) if any(p.father or p.mother for p in people.values()) else ""


class Somatic(GroupJob, rule="somatic"):
    command = "somatic -o {outputs[0]}"
    writes = ("vcf/{name}.vcf.gz",)
    may_write = ("vcf/{name}.vcf.gz.job.json",)

    @classmethod
    def groups_in(cls, plan: Plan) -> dict[str, list[str]]:
        return plan.tumours

    @property
    def after(self) -> list[Job]:
        own = ((stem, job) for stem in self.stems for job in own_jobs(self.plan, stem))
        aligning = [job for stem, job in own if self.plan.alignments(stem) in job.outputs]
        return [*aligning, *(job for job in self._tables.values() if job.is_planned)]

    @property
    def flags(self) -> Flags:
        """The tumour's settings hold for both."""
        settings = self.plan.samples[self.stems[0]].settings
        reads = dict(zip(("", "normal"), map(self.plan.alignments, self.stems), strict=False))
        own = {key: settings.get(key) for key in ("reference", *offered(SomaticOptions))}
        return own | reads | {flag: job.outputs[0] for flag, job in self._tables.items()}

    @property
    def _tables(self) -> dict[str, SampleJob]:
        """By their flags, the tables of the alignments that have kept the sequencer's qualities."""
        stems = zip(("recal_table", "normal_recal_table"), self.stems, strict=False)
        tables = {flag: RecabTable(self.plan, stem) for flag, stem in stems}
        return {
            k: job for k, job in tables.items() if job.fits and not job.sample.gets_new_qualities
        }

    @property
    def needs(self) -> needs.Needs:
        return needs.of_files(map(self.plan.alignments, self.stems))


def recorded_texts(output: Path, folder: str) -> dict[str, str]:
    """The CRC-32 of the text of each FASTQ file that `seal demux` wrote into `folder`."""
    texts = json.loads((output / folder / DEMUX_RECORD).read_bytes())["crc32"]
    return {f"{folder}/{path}": crc32 for path, crc32 in texts.items()}


def all_jobs(plan: Plan) -> list[Job]:
    return [job for kind in KINDS.values() for job in kind.all_in(plan)]


def damaged_jobs(plan: Plan, records: Records) -> set[str]:
    """The finished jobs that have lost files, or whose cleaned FASTQ is now to be delivered."""
    wanted = (lane.flowcell for lane in plan.unaligned_lanes if lane.stand_in(records))
    lost = (job.id for job in all_jobs(plan) if records.lost_files(job.id))
    return {*lost, *(Demux(plan, folder).id for folder in wanted if folder)}


def all_outputs(plan: Plan) -> set[str]:
    return {*plan.flowcells, *(name for job in all_jobs(plan) for name in job.files + job.outputs)}


def group_jobs(plan: Plan) -> list[Job]:
    kinds = (kind for kind in KINDS.values() if issubclass(kind, GroupJob))
    return [job for kind in kinds for job in kind.all_in(plan)]


def own_jobs(plan: Plan, stem: str) -> list[Job]:
    """A sample's jobs, in the order in which they run."""
    kinds = (kind for kind in KINDS.values() if issubclass(kind, SampleJob))
    own: list[Job] = [job for kind in kinds if (job := kind(plan, stem)).is_planned]
    return sorted(own, key=lambda job: not isinstance(job, ReadsJob))


def jobs_of(plan: Plan, stem: str) -> list[Job]:
    """The jobs that make a sample's files: its flowcells', and then its own."""
    return [*(Demux(plan, each) for each in plan.samples[stem].flowcells), *own_jobs(plan, stem)]
