"""A run's outputs, which appear together and whole, or not at all."""

import hashlib
import os
import uuid
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO, cast

from seal_py.core import storage
from seal_py.core.destinations import Destination, LocalFile, OtherFile, S3Object
from seal_py.core.digests import Digests
from seal_py.core.errors import InputError, SealError, UsageError
from seal_py.core.executors.base import Executor, Work
from seal_py.core.fast_zlib import joined_crc32, zlib
from seal_py.core.stretches import Piece, Written, check_whole, cut, size_of
from seal_py.core.work_file import WorkFile


class Outputs:
    """Collects what to write while the plan runs; the run publishes it when the plan has ended."""

    def __init__(
        self, job: str, inputs: Iterable[str], work_folder: str, md5_threads: int = 0
    ) -> None:
        self._stage = f"{job}-publish"
        named = ("/dev/stdin" if url == "-" else url for url in inputs)
        files = (url for url in named if not storage.is_stream(url) or Path(url).is_file())
        self._inputs = {storage.identity(url): url for url in files}
        self._mark = hashlib.sha256(os.fsencode(work_folder)).hexdigest()[:8]
        self._files: dict[str, list[Piece]] = {}
        self._outdated: list[str] = []
        self._announcement: dict[str, list[Piece]] = {}
        self._temporary: list[str] = []
        self._streams: dict[str, BinaryIO] = {}
        self._md5_threads = md5_threads
        self._digests: Digests | None = None

    @property
    def has_streamed(self) -> bool:
        return bool(self._streams)

    def is_input(self, url: str) -> bool:
        return storage.identity(url) in self._inputs

    def check(self, url: str) -> None:
        """Refuse an output that is one of the inputs."""
        if source := self._inputs.get(storage.identity(url)):
            raise UsageError(f"Writing {url} would overwrite the input {source}. Name another.")

    def reserve(self, url: str) -> None:
        """Name an output before the work, so that a bad name is refused at once."""
        if storage.is_stream(url):
            return
        self.check(url)
        if storage.is_folder(url):
            raise _folder_refusal(url)
        if url in self._files or url in self._outdated:
            raise UsageError(f"{url} is another output's name, or its index's. Name another.")
        self._files[url] = []

    def append(self, url: str, *pieces: Piece) -> None:
        """Add to an output. Files appear in the order of their first mention, main file first.

        A pipe gets its pieces at once, and their work files are then removed.
        """
        if url not in self._files and storage.is_stream(url):
            self._send(url, pieces)
            return
        if url not in self._files:
            self.check(url)
            if storage.is_local(url) and Path(url).is_dir():
                raise _folder_refusal(url)
        self._files.setdefault(url, []).extend(pieces)
        if self._md5_threads:
            self._digests = self._digests or Digests(self._md5_threads)
            self._digests.add(url, pieces)

    def remove(self, url: str) -> None:
        """Remove what an earlier run left, such as an index of another kind, on publishing."""
        self.check(url)
        self._outdated.append(url)

    def announce(self, url: str, content: bytes, stays: bool) -> None:
        """A file that appears before all others and, unless it `stays`, goes after the last."""
        self._announcement = {url: [content]}
        self._temporary = [] if stays else [url]

    def sizes(self) -> dict[str, int]:
        """The size of each file so far."""
        return {url: sum(map(size_of, pieces)) for url, pieces in self._files.items()}

    def crc32(self, url: str) -> int:
        crc32 = 0
        for piece in self._files[url]:
            own = piece.crc32 if isinstance(piece, WorkFile) else zlib.crc32(piece)
            crc32 = joined_crc32(crc32, own, size_of(piece))
        return crc32

    def md5(self) -> dict[str, str]:
        """The MD5 of each file so far, if there are `md5_threads`."""
        return self._digests.md5() if self._digests else {}

    def stop_hashing(self) -> None:
        if self._digests:
            self._digests.stop()
        self._digests = None

    def clear(self) -> None:
        self.stop_hashing()
        self._files, self._outdated, self._announcement, self._temporary = {}, [], {}, []

    def publish(self, workers: Executor, here: Executor, last_check: Callable[[], None]) -> None:
        """The `workers` write what they can reach. The rest is fetched and written `here`."""
        # The old side files go first: a new main file must never stand beside an old index.
        outdated = dict.fromkeys([*self._outdated, *list(self._files)[1:]])
        self._files = self._announcement | self._files
        hidden = self._hidden_files()
        unshown: dict[str, Destination] = {}
        written: dict[str, dict[int, Written]] = {url: {} for url in self._files}
        try:
            for url, pieces in self._files.items():
                unshown[url] = _destination(url, hidden.get(url), pieces)
            one_a_folder = {Path(path).parent: path for path in hidden.values()}
            unseen = {folder for folder, path in one_a_folder.items() if not workers.sees(path)}
            work: dict[Executor, list[Work[Written]]] = {workers: [], here: []}
            places: list[tuple[str, int]] = []
            for url, destination in unshown.items():
                reached = url not in hidden or Path(hidden[url]).parent not in unseen
                for number, stretch in enumerate(cut(self._files[url], destination.stretch_bytes)):
                    start = number * destination.stretch_bytes
                    write = partial(stretch.write, partial(destination.write, number, start))
                    extents = stretch.extents()
                    far = reached and destination.workers_can_write and extents
                    work[workers if far else here].append(
                        Work(len(places), f"Writing {url}", write, extents, self._stage)
                    )
                    places.append((url, number))
            for executor, its_work in work.items():
                with closing(executor.run(its_work)) as results:
                    for index, result in results:
                        url, number = places[index]
                        written[url][number] = result
            in_order = {url: [its[n] for n in sorted(its)] for url, its in written.items()}
            for url, pieces in self._files.items():
                check_whole(pieces, in_order[url])
            last_check()
            for url in outdated:
                storage.remove_file(os.path.realpath(url) if url in hidden else url)
            for url in self._files:
                unshown[url].show([each.receipt for each in in_order[url]])
                del unshown[url]
            for url in self._temporary:
                storage.remove_file(url)
        finally:
            for url, destination in unshown.items():
                with suppress(OSError, SealError):
                    destination.abandon([each.receipt for each in written[url].values()])
        for stream in self._streams.values():
            stream.close()

    def _hidden_files(self) -> dict[str, str]:
        """A new name beside each local output, or beside its target if it is a link.

        New, because a worker that was given up on may yet wake and write to an old one.
        """
        ending = f".{self._mark}.partial"
        targets = {url: Path(os.path.realpath(url)) for url in self._files if storage.is_local(url)}
        for folder in {target.parent for target in targets.values()}:
            for stale in folder.glob(f".*{ending}"):
                stale.unlink()
        return {
            url: str(target.with_name(f".{target.name[:50]}.{uuid.uuid4().hex[:8]}{ending}"))
            for url, target in targets.items()
        }

    def _send(self, url: str, pieces: Sequence[Piece]) -> None:
        with storage.naming(url):
            if url not in self._streams:
                self._streams[url] = storage.open_write(url)
            for piece in pieces:
                chunks = piece.chunks() if isinstance(piece, WorkFile) else [piece]
                self._streams[url].writelines(chunks)
            self._streams[url].flush()
        for piece in pieces:
            if isinstance(piece, WorkFile):
                storage.remove(piece.url)


def _folder_refusal(url: str) -> InputError:
    return InputError(f"{url} is a folder. Name a file to write.")


def _destination(url: str, hidden: str | None, pieces: list[Piece]) -> Destination:
    if hidden:
        return LocalFile(url, hidden, pieces)
    if url.startswith(storage.STORE_SCHEME):
        return cast(Destination, storage.remote(url)[0].destination(url))
    return S3Object(url, sum(map(size_of, pieces))) if url.startswith("s3://") else OtherFile(url)
