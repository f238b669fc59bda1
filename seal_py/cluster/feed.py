"""A job's tasks go to a Dask worker's threads, and their answers come back, over one Dask stream.

Seal has chosen the worker already. A way through the scheduler would only add milliseconds to each
task, in the one process that no number of nodes makes faster. Each write carries all that waits.

    client to worker   START number function arguments  the function only if it is a new one
                       CANCEL number
    worker to client   ENDED number answer              no answer if it was cancelled
                       ACTIVE number                    it uses the CPU, or waits for one that does

When the stream closes, for whatever reason, the worker cancels what came through it.
"""

import asyncio
import itertools
import threading
import time
from collections.abc import Callable
from concurrent.futures import Executor, Future, InvalidStateError
from contextlib import suppress
from functools import partial
from typing import Any

from distributed.comm.core import Comm, connect
from distributed.core import ConnectionPool

from seal_py.cluster.attempt import Packed, perform, unpack
from seal_py.cluster.calls import Unreachable
from seal_py.cluster.dispatch import Progressing

# The name of the worker's handler.
FEED = "seal-feed"
START, CANCEL, ENDED, ACTIVE = range(4)
# Seconds between a worker's looks at its threads, and the share of them that an active one used.
LOOK_SECONDS, ACTIVE_SHARE = 1.0, 0.01
# Seconds for the cluster to tell whether a worker whose stream broke is gone.
VERDICT_SECONDS = 1.0

Message = tuple[Any, ...]


class Feed:
    """The client's end. After `start`, all happens on the event loop."""

    def __init__(self, loop: asyncio.AbstractEventLoop, pool: ConnectionPool, address: str) -> None:
        self._loop = loop
        self._pool = pool
        self._address = address
        self._numbers = itertools.count()
        self._stream: asyncio.Task[None] | None = None
        self._unended: dict[int, Progressing[Any]] = {}

    @property
    def is_busy(self) -> bool:
        """Whether a task, even a cancelled one, may still be running."""
        return bool(self._unended)

    def start(self, packed: Packed) -> Progressing[Any]:
        number, future = next(self._numbers), Progressing[Any]()
        self._unended[number] = future
        self._loop.call_soon_threadsafe(self._send_start, number, packed)
        future.add_done_callback(partial(self._cancel, number))
        return future

    async def close(self) -> None:
        if self._stream:
            self._stream.cancel()
            await asyncio.wait([self._stream])

    def _send_start(self, number: int, packed: Packed) -> None:
        if number not in self._unended:  # It failed with the stream that has just broken.
            return
        if self._stream is None:
            self._outbox: asyncio.Queue[Message] = asyncio.Queue()
            self._function: bytes | None = None
            self._stream = asyncio.create_task(self._carry())
        function = None if packed.function is self._function else packed.function
        self._function = packed.function
        self._outbox.put_nowait((START, number, function, packed.arguments))

    def _cancel(self, number: int, future: Future[Any]) -> None:
        if future.cancelled():
            self._loop.call_soon_threadsafe(lambda: self._outbox.put_nowait((CANCEL, number)))

    async def _carry(self) -> None:
        try:
            # Not one of the pool's, of which there may be fewer than workers.
            comm = await connect(self._address, self._pool.timeout, **self._pool.connection_args)
            await comm.write({"op": FEED, "reply": False})
            await _converse(comm, self._outbox, self._receive)
        except Exception as error:
            await asyncio.sleep(VERDICT_SECONDS)
            self._stream = None
            failure = Unreachable(f"The worker at {self._address} doesn't answer ({error})")
            for number in list(self._unended):
                with suppress(InvalidStateError):
                    self._unended.pop(number).set_exception(failure)

    def _receive(self, kind: int, number: int, answer: bytes | None = None) -> None:
        if kind == ACTIVE:
            self._unended[number].active_at = time.monotonic()
            return
        future = self._unended.pop(number)
        if answer is not None:
            with suppress(InvalidStateError):  # It may be cancelled at any moment.
                try:
                    future.set_result(unpack(answer))
                except Exception as error:
                    future.set_exception(error)


class FeedServer:
    """The worker's end of every job's stream."""

    def __init__(self, threads: Executor) -> None:
        self._threads = threads
        self._streams: dict[Comm, _Stream] = {}
        self._watching = asyncio.create_task(self._watch())

    async def serve(self, comm: Comm) -> None:
        stream = self._streams[comm] = _Stream(self._threads)
        try:
            with suppress(OSError):
                await _converse(comm, stream.outbox, stream.receive)
        finally:
            self._streams.pop(comm).cancel()

    def close(self) -> None:
        self._watching.cancel()
        for comm, stream in self._streams.items():
            comm.abort()
            stream.cancel()

    async def _watch(self) -> None:
        while True:
            await asyncio.sleep(LOOK_SECONDS)
            streams = self._streams.values()
            active = {run for each in streams for run in each.runs.values() if run.was_active()}
            for stream in streams if active else ():
                for number, run in stream.runs.items():
                    if run in active or run.clock is None:
                        stream.outbox.put_nowait((ACTIVE, number))


class _Stream:
    def __init__(self, threads: Executor) -> None:
        self._threads = threads
        self._function = b""
        self.outbox: asyncio.Queue[Message] = asyncio.Queue()
        self.runs: dict[int, _Run] = {}

    def receive(
        self, kind: int, number: int, function: bytes | None = None, arguments: bytes = b""
    ) -> None:
        if kind == START:
            self._function = function or self._function
            run = self.runs[number] = _Run()
            ending = asyncio.get_running_loop().run_in_executor(
                self._threads, run.perform, Packed(self._function, arguments)
            )
            ending.add_done_callback(partial(self._answer, number))
        elif number in self.runs:
            self.runs[number].cancel.set()

    def cancel(self) -> None:
        for run in self.runs.values():
            run.cancel.set()

    def _answer(self, number: int, ending: asyncio.Future[bytes | None]) -> None:
        del self.runs[number]
        self.outbox.put_nowait((ENDED, number, ending.result()))


class _Run:
    def __init__(self) -> None:
        self.cancel = threading.Event()
        self.clock: int | None = None
        """Its thread's CPU clock, once it has a thread."""
        self._used = 0.0

    def perform(self, packed: Packed) -> bytes | None:
        self._used = time.thread_time()
        self.clock = time.pthread_getcpuclockid(threading.get_ident())
        answer = None if self.cancel.is_set() else perform(packed, self.cancel)
        return None if self.cancel.is_set() else answer

    def was_active(self) -> bool:
        """Since the last look."""
        if self.clock is None:
            return False
        before, self._used = self._used, time.clock_gettime(self.clock)
        return self._used - before > ACTIVE_SHARE * LOOK_SECONDS


async def _converse(
    comm: Comm, outbox: asyncio.Queue[Message], receive: Callable[..., None]
) -> None:
    """Until the stream breaks, which raises OSError."""

    async def write() -> None:
        try:
            while True:
                first = await outbox.get()
                await comm.write([first, *(outbox.get_nowait() for _ in range(outbox.qsize()))])
        except Exception:
            comm.abort()  # So that the reading ends too.

    comm.allow_offload = False  # The messages are bytes already.
    writing = asyncio.create_task(write())
    try:
        while True:
            for message in await comm.read():
                receive(*message)
    finally:
        writing.cancel()
        comm.abort()
