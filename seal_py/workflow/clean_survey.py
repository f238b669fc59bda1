"""Which of a results folder's files may go, and why each other large one stays. It changes nothing.

The files of one sample and kind go or stay together.
"""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from seal_py.core import storage
from seal_py.core.errors import SealError, explain_os_error
from seal_py.core.options import JobOptions
from seal_py.formats.only_copy import HeldLane, OnlyCopy
from seal_py.workflow import jobs
from seal_py.workflow.clean_checks import AlignmentChecks, lossy_setting
from seal_py.workflow.clean_lists import is_inside
from seal_py.workflow.contents import place_in_project, project_folder
from seal_py.workflow.given import version_in
from seal_py.workflow.plan import Plan, Sample
from seal_py.workflow.records import MadeFile, Records, is_bulk, md5_of
from seal_py.workflow.scopes import text_checksums
from seal_py.workflow.status import sample_statuses

_HELD = "The alignments hold every read, base and UMI, with the sequencer's qualities."
_REMADE = "These were steps on the way to finished files, and can be made again."
_SUCCEEDED = "Later alignments hold all the reads that these were the only copy of."
_RUN_AGAIN = "Give the seal run command again."
_NOT_FINISHED = f"The sample's results are not finished. {_RUN_AGAIN}"
_NOT_ALIGNED = "The sample is delivered as FASTQ."
_IN_NO_ALIGNMENTS = "Undetermined reads, index reads and others that are in no alignments."
_NOT_REMADE = "The reads that these were made from are gone or changed."
_ONLY_COPY = "These are the only copy of reads whose FASTQ is gone. Never remove them."
_REFERENCE = "CRAM can't be decoded without its reference. Keep it as long as the CRAM."
_SET_ASIDE = "These may be the only copy of some reads or calls. Remove what you don't need."


@dataclass(frozen=True)
class ListedFile:
    name: str
    """Its path in the results folder, or a reference's whole path."""
    size: int
    reason: str
    links: list[str] = field(default_factory=list)
    """Its other names in projects/, which share its fate."""


@dataclass
class Survey:
    """Call `make` once. `records.output` must be resolved."""

    records: Records
    run: dict[str, Any]
    options: JobOptions
    freed: list[ListedFile] = field(default_factory=list)
    kept: list[ListedFile] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    """Why each check that was expected to pass did not."""
    held: dict[str, list[HeldLane]] = field(default_factory=dict)
    """By their stems, the samples whose alignments have passed the check."""
    released: list[OnlyCopy] = field(default_factory=list)
    fingerprints: dict[str, str] = field(default_factory=dict)
    """Of the files that the decisions rest on, from before they were read."""

    def make(self) -> None:
        checks = AlignmentChecks(self.records, self.run, self.options)
        for stem, status in sample_statuses(self.run, self.records).items():
            own = jobs.own_jobs(self._plan, stem)
            is_done = status.state == "done" and not any(self.records.lost_files(j.id) for j in own)
            self._survey_fastq(stem, is_done, checks)
            self._survey_steps(stem, is_done)
        self._survey_only_copies()
        self._survey_the_rest()

    def _survey_fastq(self, stem: str, is_done: bool, checks: AlignmentChecks) -> None:
        sample = self._plan.samples[stem]
        names = [name for lane in sample.lanes for name in lane.our_files]
        present = [name for name in names if os.path.lexists(self._output / name)]
        links = {name: self._links(name, sample.project) for name in names}
        reason = self._why_fastq_stays(sample, is_done, links)
        has_work = present or any(links.values()) or self._steps(stem) or self._has_old_copy(stem)
        if names and has_work and not reason:
            self._remember([self._plan.alignments(stem), *present])
            try:
                self.held[stem] = checks.held_lanes(stem)
            except (SealError, OSError) as error:
                reason = str(explain_os_error(error) if isinstance(error, OSError) else error)
                self.failures.append(f"{sample.identity.name}: {reason}")
        for name in names:
            if there := [name] * (name in present) + links[name]:
                self._list(there[0], reason or _HELD, goes=not reason, links=there[1:])

    def _why_fastq_stays(self, sample: Sample, is_done: bool, links: dict[str, list[str]]) -> str:
        """The reason that is known without reading the files, if there is one."""
        if not sample.is_aligned:
            return _NOT_ALIGNED
        if reason := lossy_setting(sample) if is_done else _NOT_FINISHED:
            return reason
        for name, its_links in links.items():
            if sample.project and not is_inside(
                self._output, link := _link_to(name, sample.project)
            ):
                return self._is_elsewhere(link)
            if os.path.lexists(self._output / name):
                if reason := self._obstacle(name, self._made(name), its_links, readers=1):
                    return reason
            elif not self.records.holder_of(name):
                return f"{name} is gone, so the sample can't be checked. {_RUN_AGAIN}"
        return ""

    def _has_old_copy(self, stem: str) -> bool:
        """Whether an only copy of some of the sample's reads is not its present alignments."""
        lanes = (lane for lane in self._plan.samples[stem].lanes if lane.our_files)
        texts = (tuple(text_checksums(lane, self.records)) for lane in lanes)
        return any(c.md5 not in self._md5s for text in texts for c in self._copies_by_text[text])

    def _survey_steps(self, stem: str, is_done: bool) -> None:
        if not (files := self._steps(stem)):
            return
        obstacles = (self._obstacle(name, made) for name, made in files.items())
        reason = next(filter(None, obstacles), "") if is_done else _NOT_FINISHED
        reason = reason or ("" if self._has_its_reads(stem) else _NOT_REMADE)
        self._remember(() if reason else files)
        for name in files:
            self._list(name, reason or _REMADE, goes=not reason)

    def _steps(self, stem: str) -> dict[str, MadeFile]:
        """The report needs the steps' small files."""
        return {
            name: made
            for job in jobs.own_jobs(self._plan, stem)
            for name, made in self.records.of(job.id).files.items()
            if name.startswith("steps/") and name.endswith((".bam", ".bai", ".csi"))
            if os.path.lexists(self._output / name)
        }

    def _has_its_reads(self, stem: str) -> bool:
        """Whether all that the sample's first job read is still to be had."""
        lanes = self._plan.samples[stem].lanes
        ours = () if stem in self.held else (name for lane in lanes for name in lane.our_files)
        given = (file for lane in lanes if not lane.our_files for file in lane.files)
        with suppress(SealError, OSError):
            return all(
                (made := self._made(name)) and made.is_at(self._output / name) for name in ours
            ) and all(version_in(self._plan, file) == self._plan.versions[file] for file in given)
        return False

    def _survey_only_copies(self) -> None:
        checked = {_mark(lane) for lanes in self.held.values() for lane in lanes}
        for copy in self.records.only_copies:
            lanes = [lane for lane in copy.lanes if lane.sums] or copy.lanes
            reason = _ONLY_COPY
            if copy.md5 not in self._md5s and checked.issuperset(map(_mark, lanes)):
                reason = self._obstacle(copy.alignments, MadeFile(copy.size, copy.md5))
            self.released += [] if reason else [copy]
            self._list(copy.alignments, reason or _SUCCEEDED, goes=not reason)

    def _survey_the_rest(self) -> None:
        listed = {each.name for each in (*self.freed, *self.kept)}
        for rule, reason in [("demux", _IN_NO_ALIGNMENTS), ("gather", _NOT_ALIGNED)]:
            for job in self.records.jobs(rule):
                for name in self.records.of(job).files:
                    is_reads = rule == "gather" or is_bulk(name)
                    if is_reads and name not in listed and (self._output / name).exists():
                        self._list(name, reason, goes=False, links=self._hard_links(name))
        for folder in sorted((self._output / "superseded").glob("*/")):
            size = sum(path.lstat().st_size for path in _files_in(folder))
            self.kept.append(ListedFile(f"superseded/{folder.name}/", size, _SET_ASIDE))
        copies = (c for c in self.records.only_copies if c.alignments.endswith(".cram"))
        references = [copy.reference for copy in copies if copy not in self.released]
        references += self._plan.references.values() if self._plan.format == "cram" else ()
        for url in dict.fromkeys(references):
            is_here = storage.is_local(url) and Path(url).exists()
            self.kept.append(ListedFile(url, storage.size(url) if is_here else 0, _REFERENCE))

    def _obstacle(
        self, name: str, made: MadeFile | None, links: Sequence[str] = (), readers: int = 0
    ) -> str:
        """Why a file that so many lanes should read is not Seal's to remove, or ''."""
        path = self._output / name
        if path.is_symlink() or not is_inside(self._output, name):
            return self._is_elsewhere(name)
        if not made or not made.is_at(path):
            return f"{name} is not as Seal's records have it."
        if self._readers[path] > readers:
            return f"{name} is an input of another sample."
        for link in (each for each in self._soft_links[path] if each not in links):
            return f"The link {link} leads to {name}. To free that, remove the link."
        return ""

    def _is_elsewhere(self, name: str) -> str:
        return f"{name} leads to {os.path.realpath(self._output / name)}, and Seal follows no link."

    def _made(self, fastq: str) -> MadeFile | None:
        return self.records.of_fastq(fastq).get(fastq)

    def _links(self, name: str, project: str | None) -> list[str]:
        """A FASTQ file's other name in its project's folder, if that is still the same file. Where
        the file system has no links, it is a copy."""
        if not project:
            return []
        link, made = _link_to(name, project), self._made(name)
        path, file = self._output / link, self._output / name
        if not path.is_file() or self._readers[path]:
            return []
        if file.exists() and path.samefile(file):
            return [link]
        may_be_copy = made and made.is_at(path) and not path.is_symlink()
        return [link] if made and may_be_copy and md5_of(str(path)) == made.md5 else []

    def _hard_links(self, name: str) -> list[str]:
        return self._in_projects[storage.identity(str(self._output / name))]

    def _list(self, name: str, reason: str, *, goes: bool, links: Sequence[str] = ()) -> None:
        size = (self._output / name).lstat().st_size
        (self.freed if goes else self.kept).append(ListedFile(name, size, reason, list(links)))

    def _remember(self, names: Iterable[str]) -> None:
        self.fingerprints |= {name: storage.fingerprint(str(self._output / name)) for name in names}

    @property
    def _plan(self) -> Plan:
        plan: Plan = self.run["plan"]
        return plan

    @property
    def _output(self) -> Path:
        return self.records.output

    @cached_property
    def _md5s(self) -> set[str]:
        """Of the samples' present files."""
        own = (job for stem in self._plan.samples for job in jobs.own_jobs(self._plan, stem))
        return {made.md5 for job in own for made in self.records.of(job.id).files.values()}

    @cached_property
    def _copies_by_text(self) -> defaultdict[tuple[str, ...], list[OnlyCopy]]:
        found = defaultdict(list)
        for copy in self.records.only_copies:
            for lane in (lane for lane in copy.lanes if lane.sums):
                found[tuple(lane.crc32.values())].append(copy)
        return found

    @cached_property
    def _readers(self) -> Counter[Path]:
        """How many lanes read each local file."""
        files = (file for lane in self._plan.lanes for file in lane.our_files or lane.files)
        return Counter((self._output / file).resolve() for file in files if storage.is_local(file))

    @cached_property
    def _soft_links(self) -> defaultdict[Path, list[str]]:
        """The folder's symbolic links, by where they lead."""
        found = defaultdict(list)
        for path in filter(Path.is_symlink, _files_in(self._output)):
            found[Path(os.path.realpath(path))].append(str(path.relative_to(self._output)))
        return found

    @cached_property
    def _in_projects(self) -> defaultdict[object, list[str]]:
        found = defaultdict(list)
        for path in _files_in(self._output / "projects"):
            found[storage.identity(str(path))].append(str(path.relative_to(self._output)))
        return found


def _link_to(fastq: str, project: str) -> str:
    return f"{project_folder(project)}/{place_in_project(fastq)}"


def _mark(lane: HeldLane) -> tuple[object, ...]:
    """What stands for a lane's reads or, if it has none, for its files."""
    return tuple(sorted((lane.sums or lane.crc32).items()))


def _files_in(folder: Path) -> Iterator[Path]:
    """It follows no link, and leaves out hidden folders."""
    for parent, folders, names in () if folder.is_symlink() else os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        yield from (Path(parent, name) for name in sorted(names))
