"""The options that every job takes."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import wraps
from typing import Literal, ParamSpec, TypeVar

from seal_py.core.errors import UsageError
from seal_py.core.progress import Progress
from seal_py.core.remote import using_cluster
from seal_py.core.resources import granted_cores, granted_memory

P = ParamSpec("P")
T = TypeVar("T")

MAX_THREADS = 1024
# Bytes. What the interpreter and its libraries take before any task runs.
PROCESS_MEMORY = 64 << 20
# Bytes a task. With less than the least, a job would only crawl; more than the most gains nothing.
LEAST_TASK_MEMORY = 1 << 20
MOST_DEFAULT_TASK_MEMORY = 768 << 20
# The rest of what is granted is left for the shared index and the page cache.
DEFAULT_MEMORY_SHARE = 0.4


@dataclass(frozen=True)
class JobOptions:
    """Where and with what a job runs. None of it changes the records that come out."""

    threads: int = field(default_factory=granted_cores)
    memory: int | None = None
    """Bytes for the job's own use, the shared index apart. The default is a safe share."""
    work_dir: str | os.PathLike[str] | None = None
    cluster: str | None = field(default_factory=lambda: os.environ.get("SEAL_CLUSTER") or None)
    compression_level: int | None = None
    """From 0 to 9, or None for the output format's own default."""
    cram_version: Literal["3.0", "3.1"] = "3.0"
    """3.1 is a tenth smaller, and needs htslib 1.12 or later to read."""
    md5: bool = False
    """Whether the job's record is to give the MD5 of each file that the job writes."""
    progress: Progress = field(default_factory=Progress, compare=False)

    def __post_init__(self) -> None:
        if not 1 <= self.threads <= MAX_THREADS:
            raise UsageError(f"--threads must be from 1 to {MAX_THREADS}, not {self.threads}.")
        if self.memory is not None and self.memory < LEAST_TASK_MEMORY:
            raise UsageError(
                f"--memory is {self.memory} bytes, which is too little. Give a unit, as in 2G."
            )
        if self.compression_level not in (None, *range(10)):
            raise UsageError(
                f"--compression-level must be from 0 to 9, not {self.compression_level}."
            )
        if self.cram_version not in ("3.0", "3.1"):
            raise UsageError(f"--cram-version must be 3.0 or 3.1, not {self.cram_version}.")

    def task_memory(self, tasks: int, overhead: int = PROCESS_MEMORY) -> int:
        """Bytes for each of `tasks` that run at once, in processes that take `overhead`."""
        total = self.memory or int(granted_memory() * DEFAULT_MEMORY_SHARE)
        each = max((total - overhead) // tasks, LEAST_TASK_MEMORY)
        return each if self.memory else min(each, MOST_DEFAULT_TASK_MEMORY)


def on_its_cluster(command: Callable[P, T]) -> Callable[P, T]:
    """For a function that opens files outside a run: `seal://` is the store of its `JobOptions`."""

    @wraps(command)
    def scoped(*arguments: P.args, **named: P.kwargs) -> T:
        given = (each for each in (*arguments, *named.values()) if isinstance(each, JobOptions))
        with using_cluster(next((options.cluster for options in given), None)):
            return command(*arguments, **named)

    return scoped


def parse_size(text: str) -> int:
    """Bytes in a size such as `512M`, `2g` or `1.5 GiB`. Units are powers of 1,024."""
    match = re.fullmatch(r"\s*(\d+(?:\.\d+)?)\s*(?:([kmgt])i?)?b?\s*", text.lower())
    if not match:
        raise UsageError(f"{text!r} is not a size. Write it like 512M or 2G.")
    return int(float(match[1]) * 1024 ** " kmgt".index(match[2] or " "))
