"""The executor behind `--cluster`: tasks run on a Dask cluster's workers."""

import hashlib
import os
import pickle
import uuid
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import cloudpickle

from seal_py.cluster.launch import open_cluster
from seal_py.core import storage
from seal_py.core.executors.base import CANCEL_SECONDS, MAX_ATTEMPTS, Executor, Work
from seal_py.core.options import JobOptions
from seal_py.core.remote import using_cluster
from seal_py.core.side_data import SideData
from seal_py.core.work_file import WorkFile, WorkFileWriter

if TYPE_CHECKING:
    from seal_py.cluster.session import Session

T = TypeVar("T")

# Bytes in a piece of side data. They are dealt round the workers, so that none serves all nodes.
LEAST_PIECE_BYTES, MOST_PIECE_BYTES = 1 << 20, 64 << 20
# Bytes of a stage's function that may pass through the scheduler with each of its tasks.
INLINE_BYTES = 256 << 10


@contextmanager
def open_executor(options: JobOptions) -> Iterator[Executor]:
    """Dask is imported late in this module, so that `local:N` can start meanwhile."""
    with open_cluster(options) as where:
        from seal_py.cluster.session import open_session

        with open_session(str(where), options.progress) as session, using_cluster(session.link):
            yield ClusterExecutor(session, options)


class ClusterExecutor(Executor):
    in_process = False

    def __init__(self, session: "Session", options: JobOptions) -> None:
        self._session = session
        self._link = session.link
        self._options = options
        self._shared_folders: set[str] = set()
        self.on_this_machine = self._link.view().on_one_machine
        members = session.members().values()
        self.task_memory = min(member.task_memory for member in members)
        if options.memory and not self.on_this_machine:
            self.task_memory = options.task_memory(max(member.threads for member in members))

    @property
    def slots(self) -> int:  # type: ignore[override]
        return self._session.slots()

    def run(self, work: Iterable[Work[T]]) -> Generator[tuple[int, T], None, None]:
        from seal_py.cluster.attempt import perform
        from seal_py.cluster.futures import StageFutures

        stamp, pack_function = cache(storage.stamp), lru_cache(1)(self._pack_function)

        def pack(work: Work[T]) -> bytes:
            """The pickled task, with the size and time here of each local file that it needs."""
            paths = {extent.url for extent in work.extents} | self._shared_folders
            needed = () if self.on_this_machine else filter(storage.is_local, paths)
            call = partial(work.call)
            arguments = call.args, call.keywords, {path: stamp(path) for path in needed}
            function = pack_function(call.func)
            return pickle.dumps(partial(perform, function, cloudpickle.dumps(arguments)))

        return StageFutures[T](self._session, pack).results(work)

    def sees(self, path: str) -> bool:
        if self.on_this_machine:
            return True
        self._session.members()
        return set(self._link.call_all("stamp", path).values()) == {storage.stamp(path)}

    def scratch(self, work_folder: str) -> str:
        """The workers' own disks, unless they are ours too, or the user named a shared folder."""
        wanted = self.on_this_machine or self._options.work_dir is not None
        is_local = storage.is_local(work_folder)
        in_store = work_folder.startswith(storage.STORE_SCHEME)
        if wanted and (self.sees(work_folder) if is_local else not in_store):
            self._shared_folders.add(work_folder)
            self._scratch = super().scratch(work_folder)
        else:
            # Machines that share the cluster may each have a folder of this name.
            inode = Path(work_folder).stat().st_ino if is_local else 0
            name = hashlib.sha256(os.fsencode(f"{work_folder} {inode}")).hexdigest()[:16]
            self._scratch = f"{storage.WORK_SCHEME}{storage.ANY_DISK}/{name}"
        return self._scratch

    def share(self, url: str, scratch: str) -> SideData:
        data = super().share(url, scratch)
        if self.on_this_machine:
            return data
        size, members = storage.size(url), self._session.members()
        if any(0 < member.memory_limit < 2 * size for member in members.values()):
            self._session.tell(
                f"Dask counts {url} against each worker's memory limit, though they share one "
                "copy. If it kills workers, start them with --memory-limit 0."
            )
        if not storage.is_local(url) or all(self._link.call_all("is_here", data).values()):
            return data
        step = min(max(size // len(members), LEAST_PIECE_BYTES), MOST_PIECE_BYTES)
        pieces = (
            self._upload(storage.read_range(url, start, start + step), scratch, number)
            for number, start in enumerate(range(0, max(size, 1), step))
        )
        return replace(data, pieces=tuple(pieces))

    def settle(self) -> None:
        self._session.settle()

    def release(self, work_folder: str) -> None:
        super().release(work_folder)
        self._link.call_all("release_side_data", work_folder, seconds=CANCEL_SECONDS)

    def _pack_function(self, function: Callable[..., Any]) -> bytes | WorkFile:
        """A stage's function, pickled. A large one goes in a file that workers fetch once."""
        packed: bytes = cloudpickle.dumps(function)
        return packed if len(packed) <= INLINE_BYTES else self._upload(packed, self._scratch, 0)

    def _upload(self, data: bytes, scratch: str, number: int) -> WorkFile:
        for tried in range(MAX_ATTEMPTS):
            name = storage.place(f"{scratch}/side/{uuid.uuid4().hex}", stripe=number + tried)
            try:
                with storage.open_write(name) as stream:
                    writer = WorkFileWriter(name, stream)
                    writer.write(data)
                break
            except OSError:
                if tried == MAX_ATTEMPTS - 1:
                    raise
        return writer.file
