"""Which of the jobs' files a delivery holds, for the whole run and for each project."""

import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath

from seal_py.tools.qc.options import FINGERPRINT_SUFFIX
from seal_py.workflow import jobs
from seal_py.workflow.plan import Plan, file_name
from seal_py.workflow.records import MadeFile, Records, is_bulk, md5_of
from seal_py.workflow.scopes import Job

_READ_IN_NAME = re.compile(r"_[RI]\d_001\.fastq\.gz$")


def project_folder(project: str) -> str:
    return f"projects/{file_name(project)}"


def place_in_project(name: str) -> str | None:
    """A file's path in its project's folder. Fingerprints identify people, and jobs' records name
    the centre's folders, so they have none."""
    top, *rest = PurePosixPath(name).parts
    if top == "steps" or name.endswith((FINGERPRINT_SUFFIX, ".job.json")):
        return None
    return "/".join(["fastq", *rest] if top == "fastq-given" else [top, rest[-1]])


@dataclass
class Contents:
    plan: Plan
    records: Records

    @cached_property
    def fastq(self) -> dict[str, MadeFile]:
        """All that was demultiplexed, for this run or for one that is archived, and not cleaned."""
        archived = (file.partition("/")[0] for lane in self.plan.lanes for file in lane.archived)
        wanted = {name for lane in self.plan.unaligned_lanes for name in lane.our_files}
        return {
            name: made
            for folder in dict.fromkeys([*self.plan.flowcells, *archived])
            for name, made in self.records.of_fastq(folder).items()
            if is_bulk(name)
            and (name in wanted or not self.records.holder_of(name))
            and (folder in self.plan.flowcells or made.is_at(self.records.output / name))
        }

    @cached_property
    def whole_groups(self) -> list[Job]:
        return [job for job in jobs.group_jobs(self.plan) if job.is_whole(self.records)]

    def of_samples(self, stems: Collection[str]) -> dict[str, MadeFile]:
        """The samples' FASTQ files, index reads too, and what was made of no other samples."""
        files: dict[str, MadeFile] = {}
        for job in (job for job in self.whole_groups if job.stems[0] in stems):
            files |= self.records.of(job.id).files if {*job.stems} <= {*stems} else {}
        for stem in stems:
            for file in (file for lane in self.plan.samples[stem].lanes for file in lane.our_files):
                names = self._fastq_sets[_READ_IN_NAME.sub("", file)]
                files |= {name: self.fastq[name] for name in names}
            for job in jobs.own_jobs(self.plan, stem):
                files |= self.records.of(job.id).files
        return {name: made for name, made in files.items() if not name.startswith("steps/")}

    def md5(self, files: dict[str, MadeFile]) -> dict[str, str]:
        """The files' MD5s. The large files' jobs have summed them already."""
        return {
            name: (is_bulk(name) and made.md5) or md5_of(str(self.records.output / name))
            for name, made in files.items()
            if not name.endswith(".md5")
        }

    @cached_property
    def _fastq_sets(self) -> defaultdict[str, list[str]]:
        sets = defaultdict(list)
        for name in self.fastq:
            sets[_READ_IN_NAME.sub("", name)].append(name)
        return sets
