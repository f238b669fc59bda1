"""What a scheduler and its workers on this machine are started with."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from seal_py.store.connection import CONNECTION_FILE
from seal_py.store.members import PATIENCE

LOOPBACK = "127.0.0.1"
LOCK_FILE, LOG_FILE = "cluster.lock", "cluster.log"


@dataclass(frozen=True)
class ClusterLayout:
    folder: str
    workers: int
    threads: int
    task_memory: int
    temporary: bool = False
    host: str = LOOPBACK
    port: int | None = None
    dashboard: int | None = None
    rack: str = ""
    patience: float = PATIENCE
    modules: Sequence[str] = ()
    """The modules that the tasks will need, to import early."""

    @property
    def file(self) -> Path:
        return Path(self.folder, CONNECTION_FILE)
