"""One job's Dask client, and its link to the scheduler's plugin and the agents."""

import itertools
import math
import pickle
import threading
import time
import uuid
from collections.abc import Iterator, Mapping
from concurrent.futures import Future, InvalidStateError
from contextlib import ExitStack, closing, contextmanager, suppress
from contextvars import copy_context
from typing import Any, TypeVar
from weakref import WeakSet

from distributed import Client
from distributed.client import ClosedClientError

from seal_py import __version__
from seal_py.cluster.attempt import Failed
from seal_py.cluster.scheduler_plugin import CLIENT_NAME, SealSchedulerPlugin
from seal_py.core.errors import SealError
from seal_py.core.executors.base import CANCEL_SECONDS, Work
from seal_py.core.progress import Progress
from seal_py.store.connection import Connection
from seal_py.store.link import CONNECT_SECONDS, Link, connect, quiet_dask
from seal_py.store.members import Member

T = TypeVar("T")

# Seconds without a worker before the user is told, and before the job gives up.
NOTE_SECONDS, WAIT_SECONDS = 3, 600


def connect_with_plugin(connection: Connection) -> Link:
    """A link to the scheduler. A centre's own gets Seal's plugin from the first job."""

    def bring_plugin() -> None:
        with _client(connection) as client:
            try:
                client.register_plugin(SealSchedulerPlugin())
            except ImportError as error:
                raise SealError(
                    f"The scheduler at {connection.address} can't load Seal ({error}). "
                    f"Install Seal {__version__} where it and its workers run."
                ) from error

    return connect(connection, bring_plugin)


@contextmanager
def open_session(where: str, progress: Progress) -> Iterator["Session"]:
    found = Connection.find(where)
    with quiet_dask(), closing(connect_with_plugin(found)) as link, _client(found) as client:
        yield Session(client, link, progress)


@contextmanager
def _client(connection: Connection) -> Iterator[Any]:
    client = Client(
        connection.address,
        security=connection.security(),
        name=CLIENT_NAME,
        set_as_default=False,
        timeout=2 * CONNECT_SECONDS,
    )
    try:
        yield client
    finally:
        with suppress(OSError):
            client.close()


class Session:
    def __init__(self, client: Any, link: Link, progress: Progress) -> None:
        self.link = link
        self._client = client
        self._progress = progress
        self._id = uuid.uuid4().hex
        self._serial = itertools.count()
        self._threads: WeakSet[threading.Thread] = WeakSet()
        self._told: set[str] = set()

    def slots(self) -> int:
        view = self.link.view()
        return max(sum(member.threads for member in view.members.values()), view.promised_slots, 1)

    def members(self) -> Mapping[str, Member]:
        """Waits until there is one."""
        started = time.monotonic()
        with ExitStack() as stack:
            if not self.link.view().members:  # An adaptive cluster starts one only for a task.
                stack.callback(self._future(int, key=f"seal-wait-{self._id}").release)
            while not (view := self.link.view()).members:
                waited = time.monotonic() - started
                if view.failure or (view.refusals and waited > NOTE_SECONDS):
                    raise SealError(view.failure or view.refusals[0])
                if waited > (math.inf if view.promised_slots else WAIT_SECONDS):
                    raise SealError(
                        f"The cluster has had no worker for {WAIT_SECONDS // 60} minutes. Start "
                        "one, and run the same command to carry on."
                    )
                if waited > NOTE_SECONDS:
                    self.tell("Waiting for a worker to join the cluster.")
                time.sleep(0.1)
        for refusal in view.refusals:
            self.tell(refusal)
        return view.members

    def new_key(self, work: Work[T]) -> Any:
        return f"{work.stage}-{self._id}", work.index, next(self._serial)

    def submit(self, call: bytes, key: Any, **hints: Any) -> Future[tuple[T, float]]:
        """The value and its seconds. Cancelling the future cancels the task."""
        future = self._future(
            # A worker that can't unpickle a task shuts down, so that is left for the task to do.
            lambda call: pickle.loads(call)(),
            call,
            key=key,
            allow_other_workers=bool(hints["workers"]),
            fifo_timeout=0,
            **hints,
        )
        result = Future[tuple[T, float]]()
        result.add_done_callback(lambda _: future.release())

        async def fetch() -> None:
            with _failing(result):
                if isinstance(answer := await future, Failed):
                    raise answer
                result.set_result(pickle.loads(answer))

        self._client.loop.add_callback(fetch)
        return result

    def start_here(self, work: Work[T]) -> Future[tuple[T, float]]:
        result, cancel = Future[tuple[T, float]](), threading.Event()
        result.add_done_callback(lambda _: cancel.set())

        def call() -> None:
            with _failing(result):
                result.set_result((work.call(cancel), math.inf))

        thread = threading.Thread(target=copy_context().run, args=(call,), daemon=True)
        thread.start()
        self._threads.add(thread)
        return result

    def settle(self) -> None:
        deadline = time.monotonic() + CANCEL_SECONDS
        for thread in list(self._threads):
            thread.join(max(deadline - time.monotonic(), 0))
        with suppress(SealError):
            while left := max(deadline - time.monotonic(), 0):
                if not any(self.link.call_all("is_running", self._id, seconds=left).values()):
                    return
                time.sleep(0.02)

    def tell(self, message: str) -> None:
        if message not in self._told:
            self._told.add(message)
            self._progress.note(message)

    def _future(self, *call: object, **options: object) -> Any:
        try:
            return self._client.submit(*call, **options)
        except ClosedClientError as error:
            raise self.link.lost() from error


@contextmanager
def _failing(result: Future[Any]) -> Iterator[None]:
    """Give an error to `result`, which may be cancelled at any moment."""
    try:
        yield
    except BaseException as error:
        with suppress(InvalidStateError):
            result.set_exception(error)
