"""A remote file for a reader that moves through it quickly, and not quite in order."""

import io
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from functools import partial
from typing import Any

from seal_py.core import storage


class FetchedAhead(io.RawIOBase):
    """Fetches `threads` ranges at once, as one connection to S3 is slower than one inflater."""

    def __init__(self, url: str, range_bytes: int, threads: int) -> None:
        self._url, self._range_bytes, self._threads = url, range_bytes, threads
        self._size, self._at = storage.size(url), 0
        self._pool, self._context = ThreadPoolExecutor(threads), copy_context()
        self._ranges: dict[int, Future[bytes]] = {}
        self.failure: Exception | None = None
        """What stopped a fetch. It reads as the file's end, as compiled callers hide errors."""

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._at = offset + (0, self._at, self._size)[whence]
        return self._at

    def readinto(self, buffer: Any) -> int:
        view, filled = memoryview(buffer), 0
        while filled < len(view) and self._at < self._size:
            number, skip = divmod(self._at, self._range_bytes)
            part = memoryview(self._range(number))[skip:][: len(view) - filled]
            if not part:
                break
            view[filled : filled + len(part)] = part
            filled, self._at = filled + len(part), self._at + len(part)
        return filled

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)
        super().close()

    def _range(self, number: int) -> bytes:
        for old in [each for each in self._ranges if each < number - 2 * self._threads]:
            del self._ranges[old]
        for each in range(number, number + self._threads):
            if each not in self._ranges and (start := each * self._range_bytes) < self._size:
                end = min(start + self._range_bytes, self._size)
                fetch = partial(storage.read_range, self._url, start, end)
                self._ranges[each] = self._pool.submit(self._context.copy().run, fetch)
        try:
            return self._ranges[number].result()
        except Exception as error:
            self.failure = error
            return b""
