"""What each job of a run says of itself. Seal replaces or removes only files that these list."""

import hashlib
import json
import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from fnmatch import fnmatch
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Literal

from seal_py.core import storage
from seal_py.core.errors import InputError
from seal_py.formats import only_copy
from seal_py.formats.only_copy import OnlyCopy, read_only_copy

FOLDER, _DRAFT = ".seal/jobs", ".seal/draft"
FORMAT = 1
EMPTY_CRC32 = "00000000"
# Files that take long to read again, and that no one edits.
_BULK_SUFFIXES = (".bam", ".cram", ".gz")


@dataclass(frozen=True)
class MadeFile:
    size: int
    md5: str
    crc32: str = ""
    """Of a FASTQ file's text, which is the same however it was cut and compressed."""

    def is_at(self, path: Path) -> bool:
        if not path.is_file() or path.stat().st_size != self.size:
            return False
        return is_bulk(path.name) or md5_of(str(path)) == self.md5


@dataclass(frozen=True)
class Predecessor:
    """What an earlier attempt at a job finished, now in superseded/."""

    files: list[str]
    reads: list[list[str]]
    crc32: dict[str, str] = field(default_factory=dict)
    """Of those of its files that are FASTQ."""


@dataclass(frozen=True)
class JobRecord:
    state: Literal["waiting", "running", "done", "failed"] = "waiting"
    key: str = ""
    """Stands for all that went into the job."""
    run: str = ""
    """When the run that started it began."""
    reason: str = ""
    losses: int = 0
    """How often its files have been found gone or cut. Each time makes Snakemake run it again."""
    files: dict[str, MadeFile] = field(default_factory=dict)
    unfinished: list[str] = field(default_factory=list)
    """Files that it may have written before it was stopped."""
    reads: list[list[str]] = field(default_factory=list)
    """For each source of the reads in its files, the checksums by which that is known."""
    input_md5: dict[str, str] = field(default_factory=dict)
    """Of the given reads, by their versions."""
    predecessors: list[Predecessor] = field(default_factory=list)
    former_keys: dict[str, str] = field(default_factory=dict)
    """What a key was under an earlier format of run.json. Snakemake still knows the job by that."""
    lost_after: str = ""
    """When the last run before its record was lost began. It makes Snakemake run the job again."""


@dataclass(frozen=True)
class Records:
    """A folder's job records, by IDs such as `seqal/STEM`. They outlast their jobs' plans."""

    output: Path
    inferred: Mapping[str, JobRecord] = field(default_factory=dict)
    """In place of the records that an earlier Seal wrote, or that the folder lacks."""

    def of(self, job: str) -> JobRecord:
        if job in self.inferred:
            return self.inferred[job]
        path = self._path(job)
        try:
            status = path.stat()
        except FileNotFoundError:
            return JobRecord()
        return _read(path, (status.st_ino, status.st_size, status.st_ctime_ns))

    def refresh(self) -> None:
        """NFS shows what another node has written at once only after its folder is opened."""
        for folder in (self.output / FOLDER).glob("*/"):
            os.close(os.open(folder, os.O_RDONLY))

    def put(self, job: str, record: JobRecord) -> None:
        content = json.dumps({"format": FORMAT, "job": asdict(record)})
        storage.write_atomically(str(self._path(job)), content.encode())

    def keep_inferred(self) -> None:
        """Write the inferred records. A folder with any is taken to have all, so the first come
        at once."""
        if (self.output / FOLDER).exists():
            for job, record in self.inferred.items():
                self.put(job, record)
        else:
            draft = Records(self.output / _DRAFT)
            storage.remove(str(draft.output))
            (draft.output / FOLDER).mkdir(parents=True)
            for job, record in self.inferred.items():
                draft.put(job, record)
            (draft.output / FOLDER).rename(self.output / FOLDER)
            storage.remove(str(draft.output))

    def remove(self, job: str) -> None:
        self._path(job).unlink(missing_ok=True)

    def jobs(self, rule: str = "*") -> list[str]:
        paths = sorted((self.output / FOLDER).glob(f"{rule}/*.json"))
        inferred = (job for job in self.inferred if fnmatch(job, f"{rule}/*"))
        return list(dict.fromkeys([*inferred, *(f"{p.parent.name}/{p.stem}" for p in paths)]))

    def of_fastq(self, name: str) -> dict[str, MadeFile]:
        """What was demultiplexed into the folder `name`, or into the one that has that file."""
        return self.of(f"demux/{name.partition('/')[0]}").files

    @cached_property
    def only_copies(self) -> list[OnlyCopy]:
        """The cleaned samples' alignments that are there, oldest first."""
        paths = (self.output.absolute() / only_copy.FOLDER).glob("*.*am.json")
        copies = map(read_only_copy, sorted(paths, key=lambda path: (path.stat().st_mtime, path)))
        return [copy for copy in copies if copy.is_in(self.output)]

    def holder_of(self, name: str) -> OnlyCopy | None:
        """The latest alignments that hold the reads which were last demultiplexed as `name`."""
        made = self.of_fastq(name).get(name) if self._holders else None
        return self._holders.get((name, made.crc32)) if made else None

    @cached_property
    def _holders(self) -> dict[tuple[str, str], OnlyCopy]:
        lanes = ((lane, copy) for copy in self.only_copies for lane in copy.lanes)
        return {file: copy for lane, copy in lanes for file in lane.crc32.items()}

    def lost_files(self, job: str) -> list[str]:
        """A finished job's files that are gone or cut. steps/ is the user's to empty, and FASTQ is
        not lost while alignments hold it."""
        files = self.of(job).files
        paths = {name: self.output / name for name in files if not name.startswith("steps/")}
        return [
            name
            for name, path in paths.items()
            if not (files[name].is_at(path) if is_bulk(name) else path.exists())
            and not self.holder_of(name)
        ]

    def _path(self, job: str) -> Path:
        return self.output.absolute() / FOLDER / f"{job}.json"


def is_bulk(name: str) -> bool:
    return name.endswith(_BULK_SUFFIXES)


def md5_of(url: str) -> str:
    with storage.open_read(url) as file:
        md5 = hashlib.md5(usedforsecurity=False)
        while block := file.read(1 << 20):
            md5.update(block)
    return md5.hexdigest()


def checksum_lines(md5s: Mapping[str, str]) -> bytes:
    """Checksums as md5sum writes them."""
    return "".join(f"{md5}  {name}\n" for name, md5 in md5s.items()).encode()


@lru_cache(maxsize=256)
def _read(path: Path, _version: object) -> JobRecord:
    """Read a record. It is cached, since each sample of a flowcell asks for that long one."""
    try:
        content = json.loads(path.read_bytes())
        if content["format"] == FORMAT:
            fields = content["job"]
            return replace(
                JobRecord(**fields),
                files={name: MadeFile(**each) for name, each in fields["files"].items()},
                predecessors=[Predecessor(**each) for each in fields["predecessors"]],
            )
    except (ValueError, LookupError, TypeError):
        pass
    raise InputError(f"{path} is damaged, or from a later version of Seal. Choose another output.")
