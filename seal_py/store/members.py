"""What a cluster knows of its workers."""

from dataclasses import dataclass

# Seconds of silence after which a worker is given up on. It counts again once it is heard from.
PATIENCE = 20.0


@dataclass(frozen=True, slots=True)
class Member:
    id: str
    """Its data folder's name for itself, which outlasts the process and its address."""
    address: str
    host: str
    rack: str
    pid: int
    threads: int
    task_memory: int
    memory_limit: int
    """Bytes at which Dask kills it, or 0."""
    folder: str
    lasting: bool
    """Whether the folder outlives the worker, so that it may hold the store's files."""
    free_bytes: int

    def __str__(self) -> str:
        return f"{self.id} ({self.host}:{self.folder})"


@dataclass(frozen=True)
class View:
    """The cluster at one moment."""

    members: dict[str, Member]
    refusals: list[str]
    """Why each of Dask's other workers is no member."""
    on_one_machine: bool
    """Whether every worker, now and later, is on the client's machine."""
    promised_slots: int
    """The threads of all the workers that were asked of a batch system, started or not."""
    failure: str | None
    """Why no more workers will come."""
