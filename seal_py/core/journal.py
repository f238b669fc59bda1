"""The record of committed tasks, from which a run resumes.

A stage has numbered pages, each a checksummed file that appears atomically and that records tasks
or takes them back. A page that can't be read, or that another job wrote, counts as absent, so its
tasks run again.
"""

import pickle
import time
import uuid
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

import zstandard

from seal_py.core import storage
from seal_py.core.errors import LostBlock, SealError
from seal_py.core.task import Outcome

# A task whose files are lost more often than this has a bad disk under it.
MAX_LOSSES = 8

# Seconds of commits that share a page, and that a kill may lose. A remote write costs round trips.
REMOTE_PAGE_SECONDS = 2
# Tasks that each get a page before pages are shared on a local path too, which may be on NFS.
UNSHARED_PAGES, LOCAL_PAGE_SECONDS = 100, 0.2

TaskName = tuple[str, int]


class Journal:
    def __init__(self, folder: str, identity: str) -> None:
        self._folder = folder
        self._mark = identity.encode()
        """What each page starts with."""
        self._is_local = storage.is_local(folder)
        self._page_seconds = LOCAL_PAGE_SECONDS if self._is_local else REMOTE_PAGE_SECONDS
        self._flushed = time.monotonic()
        self._pages: dict[str, int] = {}
        self._unwritten: defaultdict[str, dict[int, Any]] = defaultdict(dict)
        self._files: dict[TaskName, dict[str, int]] = {}
        self._consumed: dict[TaskName, list[str]] = {}
        self._owners: dict[str, TaskName] = {}
        self._freed: set[str] = set()
        self._losses: Counter[TaskName | str] = Counter()

    def resume(self) -> bool:
        """Whether the folder holds this job's journal, which is then the one that is read."""
        mark = self.get("identity")
        self._mark = mark or self._mark
        return bool(mark)

    def begin(self) -> None:
        """Start afresh, even if pages of the same job could not be removed."""
        mark = uuid.uuid4().bytes
        self.put("identity", mark)
        self._mark = mark

    def put(self, name: str, value: object) -> None:
        content = zstandard.ZstdCompressor(1, write_checksum=True).compress(pickle.dumps(value))
        storage.write_atomically(f"{self._folder}/{name}", self._mark + content)

    def get(self, name: str) -> Any:
        try:
            page = storage.read_bytes(f"{self._folder}/{name}")
            if not page.startswith(self._mark):
                return None
            return pickle.loads(zstandard.decompress(page.removeprefix(self._mark)))
        except (FileNotFoundError, LostBlock, zstandard.ZstdError):
            return None

    def commit(self, stage: str, index: int, outcome: Outcome, consumed: list[str]) -> None:
        """`consumed` names the work files that will be freed, wholly or in part, for this task."""
        self._unwritten[stage][index] = outcome, consumed
        self._track((stage, index), outcome, consumed)
        is_due = time.monotonic() - self._flushed >= self._page_seconds
        if consumed or is_due or (self._is_local and self._pages[stage] < UNSHARED_PAGES):
            self.flush()

    def free(self, stage: str) -> None:
        """Remove the files of a stage's tasks. Only a task that misses one has it made again.

        After a loss they stay, since a bad disk's other losses would each need them again.
        """
        if self._losses:
            return
        for url in [url for url, (name, _) in self._owners.items() if name == stage]:
            self._freed.add(url)
            storage.remove(url)

    def flush(self) -> None:
        for stage in list(self._unwritten):
            self._pages[stage] += 1
            self.put(f"{stage}/{self._pages[stage]}", self._unwritten[stage])
            del self._unwritten[stage]
        self._flushed = time.monotonic()

    def committed(self, stage: str) -> Iterable[tuple[int, Outcome]]:
        """Call this before a stage's first commit."""
        pages = sorted(map(int, filter(str.isdigit, storage.list_names(f"{self._folder}/{stage}"))))
        self._pages[stage] = max(pages, default=0)
        seen: set[int] = set()
        for page in reversed(pages):
            for index, entry in (self.get(f"{stage}/{page}") or {}).items():
                if entry and index not in seen:
                    self._track((stage, index), *entry)
                    yield index, entry[0]
                seen.add(index)

    def recover(self, url: str) -> None:
        """Take back the task that wrote the lost file, and any other whose files are gone too."""
        if url not in self._owners:  # Side data or an output, which the plan writes afresh.
            self._losses[url] += 1
            if self._losses[url] > MAX_LOSSES:
                raise SealError(f"{url} is missing or damaged. Run the command again.")
        freed = self._freed.union(*self._consumed.values())
        lost = {
            task
            for task, files in self._files.items()
            if url in files
            or not all(name in freed or _is_whole(name, size) for name, size in files.items())
        }
        for task in lost:
            self._take_back(task)
        self.flush()

    def _track(self, task: TaskName, outcome: Outcome, consumed: list[str]) -> None:
        self._files[task] = outcome.files
        self._consumed[task] = consumed
        self._owners.update(dict.fromkeys(outcome.files, task))

    def _take_back(self, task: TaskName) -> None:
        if task not in self._files:
            return
        stage, index = task
        self._losses[task] += 1
        if self._losses[task] > MAX_LOSSES:
            raise SealError(
                f"The files of task {index} of stage {stage} were lost {MAX_LOSSES} times. "
                "Check the disk that holds the work folder, or choose another with --work-dir."
            )
        self._unwritten[stage][index] = None
        for url in self._files.pop(task):
            storage.remove(url)
            del self._owners[url]
        for url in self._consumed.pop(task):
            if url in self._owners:
                self._take_back(self._owners[url])


def _is_whole(url: str, size: int) -> bool:
    try:
        return storage.size(url) == size
    except FileNotFoundError:
        return False
