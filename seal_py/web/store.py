"""Jobs on disk, a folder to each, so that they outlast the server.

job.json        what was asked for, and how it ended
progress.json   written by the job's own process
input/          what was pasted or uploaded
output/         the parts

A deleted job has no job.json. Its upload or output stays for as long as another job reads it.
"""

import json
import re
import secrets
import time
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

from seal_py.core import storage

JOB_FORMAT = 1
_ID = r"\d{8}-\d{6}-[0-9a-f]{8}"

State = Literal["queued", "running", "done", "failed", "cancelled", "interrupted"]


@dataclass(frozen=True)
class JobSpec:
    name: str = ""
    language: str = "python"
    mapper: str = ""
    reducer: str = ""
    source: str = "paste"
    """`paste`, `upload` or `dataset`."""
    input: str = ""
    """The input's URL, masked; relative to the job's folder if it was pasted or uploaded."""
    input_label: str = ""
    input_format: str = "auto"
    reference: str | None = None
    num_reducers: int | None = None
    settings: dict[str, str] = field(default_factory=dict)


@dataclass
class Job:
    folder: Path
    spec: JobSpec
    state: State = "queued"
    error: str = ""
    submitted: float = field(default_factory=time.time)
    started: float | None = None
    ended: float | None = None

    @property
    def id(self) -> str:
        return self.folder.name

    @property
    def tag(self) -> str:
        """Tells jobs of one name apart."""
        return f"#{self.id[-8:-2]}"

    @property
    def has_moved(self) -> bool:
        """Whether it last ran in another place. Its finished tasks name their files by path."""
        here = str(self.folder.resolve())
        return bool(self.progress().get("folder", here) != here)

    @property
    def is_active(self) -> bool:
        return self.state in ("queued", "running")

    @property
    def seconds(self) -> float | None:
        end = time.time() if self.state == "running" else self.ended
        return end - self.started if self.started and end else None

    @property
    def output(self) -> Path:
        return self.folder / "output"

    @property
    def lender(self) -> Path | None:
        """The folder of the other job whose upload or output this one reads.

        It is found by its name, so that the folder of all the jobs can be moved.
        """
        found = re.search(rf"/({_ID})/(output|input/[^/]+)$", self.spec.input)
        folder = self.folder.parent / found[1] if found else None
        return folder if folder and folder.is_dir() else None

    @property
    def input(self) -> str:
        if self.spec.source != "dataset":
            return str(self.folder / self.spec.input)
        if lender := self.lender:
            return f"{lender}{self.spec.input.rpartition(lender.name)[2]}"
        return self.spec.input

    def progress(self) -> dict[str, Any]:
        return read_json(self.folder / "progress.json") or {}

    def save(self) -> None:
        record = {"format": JOB_FORMAT, **asdict(self)}
        del record["folder"]
        write_json(self.folder / "job.json", record)


class JobStore:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def new_folder(self) -> Path:
        folder = self.folder / f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(4)}"
        folder.mkdir(mode=0o700)
        return folder

    def get(self, job_id: str) -> Job | None:
        record = read_json(self.folder / job_id / "job.json") if _is_id(job_id) else None
        if not record or record.pop("format", None) != JOB_FORMAT:
            return None
        return Job(self.folder / job_id, JobSpec(**record.pop("spec")), **record)

    def all(self) -> list[Job]:
        """The newest first."""
        jobs = filter(None, map(self.get, storage.list_names(str(self.folder))))
        return sorted(jobs, key=lambda job: -job.submitted)

    def borrowers(self, folder: Path) -> list[Job]:
        return [job for job in self.all() if job.lender == folder]

    def delete(self, job: Job) -> None:
        (job.folder / "job.json").unlink()
        for folder in filter(None, (job.folder, job.lender)):
            self.clear_if_unsaved(folder)

    def clear_if_unsaved(self, folder: Path) -> None:
        """What can't go yet, as an open file on NFS, goes when the server next starts."""
        if (folder / "job.json").exists():
            return
        needed = {Path(job.input).relative_to(folder).parts[0] for job in self.borrowers(folder)}
        for name in set(storage.list_names(str(folder))) - needed:
            with suppress(OSError):
                storage.remove(str(folder / name))
        with suppress(OSError):
            folder.rmdir()

    def tidy(self) -> None:
        """Mend what a killed server left: its jobs are not running, and its tests are litter."""
        for job in self.all():
            if job.is_active:
                job.state = "interrupted"
                job.save()
        for folder in self.folder.iterdir():
            if _is_id(folder.name):
                self.clear_if_unsaved(folder)


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError):
        return None


def write_json(path: Path, content: object) -> None:
    storage.write_atomically(str(path), json.dumps(content, indent=1).encode())


def _is_id(name: str) -> bool:
    return re.fullmatch(_ID, name) is not None
