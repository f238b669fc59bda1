"""The default executor: threads in this process."""

import queue
import threading
import time
from collections.abc import Generator, Iterable
from contextvars import copy_context
from typing import Generic, TypeVar

from seal_py.core.executors.base import (
    CANCEL_SECONDS,
    MAX_ATTEMPTS,
    Executor,
    Work,
    final_error,
    is_worth_retrying,
)
from seal_py.core.options import JobOptions

T = TypeVar("T")


class ThreadExecutor(Executor):
    in_process = True

    def __init__(self, options: JobOptions) -> None:
        self.slots = options.threads
        self.task_memory = options.task_memory(options.threads)

    def run(self, work: Iterable[Work[T]]) -> Generator[tuple[int, T], None, None]:
        crew = _Crew(work, self.slots)
        try:
            yield from crew.results()
        finally:
            crew.stop()
            self.drawing_seconds += crew.drawing_seconds


class _Crew(Generic[T]):
    """Threads that draw their own work, so that inflating a stream counts among the cores."""

    def __init__(self, work: Iterable[Work[T]], size: int) -> None:
        self._work = iter(work)
        self._drawing = threading.Lock()
        self.drawing_seconds = 0.0
        self._cancels: list[threading.Event] = []
        self._failures: dict[int, BaseException] = {}
        self._stopping = False
        self._results: queue.SimpleQueue[tuple[int, T] | None] = queue.SimpleQueue()
        # Keeps the threads from running far ahead of a slow consumer, such as a pipe.
        self._room = threading.Semaphore(2 * size)
        self._threads = [
            threading.Thread(target=copy_context().run, args=[self._serve], daemon=True)
            for _ in range(size)
        ]

    def results(self) -> Generator[tuple[int, T], None, None]:
        for thread in self._threads:
            thread.start()
        for _ in self._threads:
            while (result := self._results.get()) is not None:
                yield result
                self._room.release()
        if self._failures:
            # A fault in the input also breaks the splits after it; the first one names the cause.
            raise self._failures[min(self._failures)]

    def stop(self) -> None:
        self._cancel_from(0)
        deadline = time.monotonic() + CANCEL_SECONDS
        for thread in self._threads:
            if thread.is_alive():
                thread.join(max(deadline - time.monotonic(), 0))

    def _cancel_from(self, turn: int) -> None:
        self._stopping = True
        self._room.release(len(self._threads))
        for cancel in self._cancels[turn:]:
            cancel.set()

    def _serve(self) -> None:
        while self._room.acquire() and self._do_next():
            pass
        self._results.put(None)

    def _do_next(self) -> bool:
        cancel = threading.Event()
        try:
            with self._drawing:
                turn = len(self._cancels)
                self._cancels.append(cancel)
                started = time.thread_time()
                work = None if self._stopping else next(self._work, None)
                self.drawing_seconds += time.thread_time() - started
            if work is None:
                return False
            self._results.put((work.index, _call_with_retries(work, cancel)))
        except BaseException as error:
            self._failures[turn] = error
            self._cancel_from(turn)
            return False
        return True


def _call_with_retries(work: Work[T], cancel: threading.Event) -> T:
    attempts = 0
    while True:
        try:
            return work.call(cancel)
        except BaseException as error:
            attempts += 1
            if attempts == MAX_ATTEMPTS or cancel.is_set() or not is_worth_retrying(error):
                raise final_error(work.label, error)  # noqa: B904
