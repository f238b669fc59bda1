"""What the run asks of an executor, which only decides where tasks run."""

import errno
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from seal_py.core import storage
from seal_py.core.errors import SealError, explain_os_error, is_full
from seal_py.core.side_data import SideData, release_side_data
from seal_py.core.split import Extent

T = TypeVar("T")

MAX_ATTEMPTS = 3
# Seconds to wait for cancelled tasks. One that is reading a silent pipe never answers.
CANCEL_SECONDS = 2


@dataclass(frozen=True)
class Work(Generic[T]):
    """A call that is safe to make twice. It ends early once the event that it is given is set."""

    index: int
    label: str
    call: Callable[[threading.Event], T]
    extents: Sequence[Extent] = ()
    stage: str = "task"
    """The job's name and the stage's, for an executor to show."""


class Executor(ABC):
    slots: int
    """Tasks that run at once."""
    task_memory: int
    in_process: bool
    """Whether tasks share this process's memory, so that a split may carry its data."""
    on_this_machine = True
    drawing_seconds = 0.0
    """CPU time that other threads than the plan's have spent on drawing work, one at a time."""

    @abstractmethod
    def run(self, work: Iterable[Work[T]]) -> Generator[tuple[int, T], None, None]:
        """Each work's index and result, once, as they finish. `work` is drawn as it is needed.

        Closing the generator cancels what is running.
        """

    def scratch(self, work_folder: str) -> str:
        """The folder for the work files of the run whose journal is in `work_folder`."""
        return f"{work_folder}/files"

    def share(self, url: str, scratch: str) -> SideData:
        """Make a file that this process can read readable by every task."""
        return SideData(url, storage.fingerprint(url))

    def sees(self, path: str) -> bool:
        """Whether every task sees this local file or folder."""
        return True

    def settle(self) -> None:  # noqa: B027
        """Wait a little for cancelled tasks to stop writing."""

    def release(self, work_folder: str) -> None:
        """Have every process unmap the folder's side data, which NFS could not remove else."""
        release_side_data(work_folder)


def is_worth_retrying(error: BaseException) -> bool:
    if isinstance(error, OSError):
        return not is_full(error) and error.errno != errno.EPIPE
    return isinstance(error, Exception) and not isinstance(error, SealError)


def final_error(label: str, error: BaseException, attempts: int = MAX_ATTEMPTS) -> BaseException:
    """What to raise when the task called `label` is given up on."""
    if isinstance(error, SealError | BrokenPipeError) or not isinstance(error, Exception):
        return error
    if isinstance(error, OSError) and not is_worth_retrying(error):
        failure = explain_os_error(error)
    else:
        often = f" {attempts} times" if attempts > 1 else ""
        failure = SealError(f"{label} failed{often}: {type(error).__name__}: {error}")
    failure.__cause__ = error
    return failure
