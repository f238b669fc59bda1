"""The MD5s of a run's outputs, computed as their pieces are delivered.

One thread must hash all of a file, which for a genome's BAM takes as long as the job on 64 cores.
So it starts with the first piece, while that is still in the page cache.
"""

import hashlib
import threading
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context

from seal_py.core.stretches import Piece
from seal_py.core.work_file import WorkFile


class Digests:
    def __init__(self, threads: int) -> None:
        self._pool = ThreadPoolExecutor(threads)
        self._stopped = threading.Event()
        self._latest: dict[str, Future[hashlib._Hash]] = {}

    def add(self, url: str, pieces: Sequence[Piece]) -> None:
        before = self._latest.get(url)
        self._latest[url] = self._pool.submit(copy_context().run, self._after, before, pieces)

    def md5(self) -> dict[str, str]:
        """Waits for each file's. Raises LostWork if a piece was not as it had been written."""
        return {url: latest.result().hexdigest() for url, latest in self._latest.items()}

    def stop(self) -> None:
        self._stopped.set()
        self._pool.shutdown(wait=False, cancel_futures=True)

    def _after(
        self, before: "Future[hashlib._Hash] | None", pieces: Sequence[Piece]
    ) -> "hashlib._Hash":
        digest = before.result() if before else hashlib.md5(usedforsecurity=False)
        for piece in pieces:
            for chunk in piece.chunks() if isinstance(piece, WorkFile) else [piece]:
                if self._stopped.is_set():
                    return digest
                digest.update(chunk)
        return digest
