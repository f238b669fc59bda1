"""The executor behind `--cluster`: tasks run on a Dask cluster's workers."""

import hashlib
import math
import os
import threading
import time
import uuid
from collections.abc import Generator, Iterable, Iterator, Mapping
from concurrent.futures import InvalidStateError
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TypeVar
from weakref import WeakSet

from seal_py.cluster.attempt import Packer
from seal_py.cluster.connection import Connection
from seal_py.cluster.dispatch import Dispatcher, Progressing
from seal_py.cluster.feed import Feed
from seal_py.cluster.link import Link, connect, quiet_dask
from seal_py.cluster.members import Member
from seal_py.cluster.nearness import Nearness
from seal_py.core import storage
from seal_py.core.errors import SealError
from seal_py.core.executors.base import CANCEL_SECONDS, MAX_ATTEMPTS, Executor, Work
from seal_py.core.options import JobOptions
from seal_py.core.side_data import SideData
from seal_py.core.work_file import WorkFile, WorkFileWriter

T = TypeVar("T")

# Seconds without a worker before the user is told, and before the job gives up.
NOTE_SECONDS, WAIT_SECONDS = 3, 600
# Bytes in a piece of side data. They are dealt round the workers, so that none serves all nodes.
LEAST_PIECE_BYTES, MOST_PIECE_BYTES = 1 << 20, 64 << 20


@contextmanager
def cluster_executor(where: str, options: JobOptions) -> Iterator["ClusterExecutor"]:
    with (
        quiet_dask(),
        closing(connect(Connection.find(where))) as link,
        closing(ClusterExecutor(link, options)) as executor,
    ):
        yield executor


class ClusterExecutor(Executor):
    in_process = False

    def __init__(self, link: Link, options: JobOptions) -> None:
        self._link = link
        self._options = options
        self._feeds: dict[str, Feed] = {}
        self._threads: WeakSet[threading.Thread] = WeakSet()
        self._told: set[str] = set()
        self._shared_folder: str | None = None
        self.on_this_machine = link.view().on_one_machine
        members = self.members().values()
        self.task_memory = min(member.task_memory for member in members)
        if options.memory and not self.on_this_machine:
            most_threads = max(member.threads for member in members)
            self.task_memory = options.task_memory(most_threads)

    @property
    def slots(self) -> int:  # type: ignore[override]
        view = self._link.view()
        return max(sum(member.threads for member in view.members.values()), view.promised_slots, 1)

    def run(self, work: Iterable[Work[T]]) -> Generator[tuple[int, T], None, None]:
        return Dispatcher(_Stage(self, self._link, self._shared_folder), work).results()

    def sees(self, path: str) -> bool:
        if self.on_this_machine:
            return True
        self.members()
        return set(self._link.call_all("stamp", path).values()) == {storage.stamp(path)}

    def scratch(self, work_folder: str) -> str:
        """The workers' own disks, unless they are ours too, or the user named a shared folder."""
        wanted = self.on_this_machine or self._options.work_dir is not None
        if not storage.is_local(work_folder):
            if wanted and not work_folder.startswith(storage.STORE_SCHEME):
                return super().scratch(work_folder)
        elif wanted and self.sees(work_folder):
            self._shared_folder = work_folder
            return super().scratch(work_folder)
        # Machines that share the cluster may each have a folder of this name.
        inode = Path(work_folder).stat().st_ino if storage.is_local(work_folder) else 0
        name = hashlib.sha256(os.fsencode(f"{work_folder} {inode}")).hexdigest()[:16]
        return f"{storage.WORK_SCHEME}{storage.ANY_DISK}/{name}"

    def share(self, url: str, scratch: str) -> SideData:
        data = super().share(url, scratch)
        if self.on_this_machine:
            return data
        size = storage.size(url)
        if any(0 < member.memory_limit < 2 * size for member in self.members().values()):
            self._tell(
                f"Dask counts {url} against each worker's memory limit, though they share one "
                "copy. If it kills workers, start them with --memory-limit 0."
            )
        if not storage.is_local(url) or all(self._link.call_all("is_here", data).values()):
            return data
        step = min(max(size // len(self.members()), LEAST_PIECE_BYTES), MOST_PIECE_BYTES)
        pieces = (
            self._upload(storage.read_range(url, start, start + step), scratch, number)
            for number, start in enumerate(range(0, max(size, 1), step))
        )
        return replace(data, pieces=tuple(pieces))

    def settle(self) -> None:
        deadline = time.monotonic() + CANCEL_SECONDS
        for thread in list(self._threads):
            thread.join(max(deadline - time.monotonic(), 0))
        with suppress(SealError):
            while time.monotonic() < deadline and any(
                self.feed(member).is_busy for member in self._link.view().members.values()
            ):
                time.sleep(0.01)

    def close(self) -> None:
        for feed in self._feeds.values():
            self._link.wait(feed.close())

    def feed(self, member: Member) -> Feed:
        if member.address not in self._feeds:
            self._feeds[member.address] = Feed(self._link.loop, self._link.pool, member.address)
        return self._feeds[member.address]

    def start_here(self, work: Work[T]) -> Progressing[T]:
        future = Progressing[T]()
        cancel = threading.Event()
        future.add_done_callback(lambda _: cancel.set())

        def call() -> None:
            with suppress(InvalidStateError):
                try:
                    future.set_result(work.call(cancel))
                except BaseException as error:
                    future.set_exception(error)

        thread = threading.Thread(target=call, daemon=True)
        thread.start()
        self._threads.add(thread)
        return future

    def members(self) -> Mapping[str, Member]:
        started = time.monotonic()
        while True:
            view = self._link.view()
            if view.members:
                for refusal in view.refusals:
                    self._tell(refusal)
                return view.members
            waited = time.monotonic() - started
            if view.failure or (view.refusals and waited > NOTE_SECONDS):
                raise SealError(view.failure or view.refusals[0])
            if waited > (math.inf if view.promised_slots else WAIT_SECONDS):
                raise SealError(
                    f"The cluster has had no worker for {WAIT_SECONDS // 60} minutes. Start one, "
                    "and run the same command to carry on."
                )
            if waited > NOTE_SECONDS:
                self._tell("Waiting for a worker to join the cluster.")
            time.sleep(0.1)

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

    def _tell(self, message: str) -> None:
        if message not in self._told:
            self._told.add(message)
            self._options.progress.note(message)


class _Stage:
    """The workers as one stage sees them. What its tasks have in common is worked out once."""

    def __init__(self, executor: ClusterExecutor, link: Link, shared_folder: str | None) -> None:
        self._executor = executor
        self._link = link
        self._shared = {shared_folder} if shared_folder else set()
        self._nearness = Nearness()
        self._packer = Packer()
        self._stamp = cache(storage.stamp)
        self._is_stream = cache(storage.is_stream)

    def members(self) -> Mapping[str, Member]:
        return self._executor.members()

    def nearest(self, work: Work[T]) -> Mapping[str, int]:
        return self._nearness.distances(work.extents, self._link.view().members)

    def in_client(self, work: Work[T]) -> bool:
        return any(self._is_stream(extent.url) for extent in work.extents)

    def start(self, work: Work[T], member: Member | None) -> Progressing[T]:
        if member is None:
            return self._executor.start_here(work)
        paths = {extent.url for extent in work.extents} | self._shared
        needed = () if self._executor.on_this_machine else filter(storage.is_local, paths)
        packed = self._packer.pack(work.call, {path: self._stamp(path) for path in needed})
        return self._executor.feed(member).start(packed)
