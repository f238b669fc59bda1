"""A worker's data folder.

    disk.json       the format's version, and the folder's id
    namespace.log   every file's manifest
    blocks/ID       a block: its bytes, then a CRC-32 for each 64 KiB of them
    work/           running jobs' spills and parts, as plain files: they have checksums of their own

The checksums start from the block's id and the chunk's place, so misplaced data fails too.
"""

import json
import shutil
import time
import uuid
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from seal_py.core import storage
from seal_py.core.errors import SealError
from seal_py.core.fast_zlib import zlib
from seal_py.core.locks import locked
from seal_py.store.log import Log

DISK_FORMAT = 1
# Bytes under one checksum: the least that a ranged read must fetch.
CHUNK_BYTES = 64 << 10
# Seconds after which the work files of a job that nobody resumed are removed.
WORK_SECONDS = 7 * 24 * 3600


class BadCopy(OSError):
    """This disk's copy of a block is missing, unreadable or not what was written."""


class Disk:
    def __init__(self, folder: Path, lasting: bool = True) -> None:
        self.folder = folder.absolute()
        self.lasting = lasting
        self._blocks = self.folder / "blocks"
        self._work = self.folder / "work"
        self.log = Log(self.folder)
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._lock = ExitStack()
        try:
            self._lock.enter_context(locked(self.folder / "disk.lock", wait=False))
        except BlockingIOError:
            raise SealError(f"Another worker is using {folder}. Give each its own.") from None
        self.id = self._identify()
        for each in (self._blocks, self._work):
            each.mkdir(mode=0o700, exist_ok=True)
        for partial in self._blocks.glob("*.partial"):
            partial.unlink()

    def methods(self) -> list[Callable[..., Any]]:
        """What other processes may call."""
        return [
            *(self.log.append_log, self.log.replace_log, self.write_block, self.remove_block),
            *(self.read_work, self.write_work, self.size_of_work, self.remove_work),
        ]

    def free_bytes(self) -> int:
        with suppress(OSError):
            return shutil.disk_usage(self.folder).free
        return 0

    def list_blocks(self) -> list[str]:
        return [name for name in storage.list_names(str(self._blocks)) if "." not in name]

    def write_block(self, block: str, data: bytes) -> None:
        with storage.naming(str(self._blocks)):
            pieces = iter([data, _checksums(block, 0, data)])
            storage.write_atomically(str(self._blocks / block), pieces, durably=True)

    def read_block(self, block: str, size: int, start: int, end: int) -> bytes:
        first, last = start // CHUNK_BYTES, -(-end // CHUNK_BYTES)
        low, high = first * CHUNK_BYTES, min(last * CHUNK_BYTES, size)
        path = str(self._blocks / block)
        try:
            data = storage.read_range(path, low, high)
            sums = storage.read_range(path, size + 4 * first, size + 4 * last)
        except OSError as error:
            raise BadCopy(f"{path} can't be read: {error.strerror}") from error
        if len(data) != high - low or sums != _checksums(block, first, data):
            raise BadCopy(f"{path} is damaged")
        return data[start - low : end - low]

    def remove_block(self, block: str) -> None:
        (self._blocks / block).unlink(missing_ok=True)

    def has_work_files(self) -> bool:
        return any(self._work.iterdir())

    def work_path(self, name: str) -> str:
        return str(self._work / name)

    def read_work(self, name: str, start: int, end: int) -> bytes:
        return storage.read_range(self.work_path(name), start, end)

    def write_work(self, name: str, start: int, data: bytes) -> None:
        path = self.work_path(name)
        with storage.naming(path), open(path, "r+b") if start else storage.open_write(path) as file:
            file.seek(start)
            file.write(data)

    def size_of_work(self, name: str) -> int:
        return storage.size(self.work_path(name))

    def remove_work(self, name: str) -> None:
        storage.remove(self.work_path(name))

    def remove_abandoned_work(self) -> None:
        for run in self._work.iterdir():
            touched = max(each.stat().st_mtime for each in (run, *run.iterdir()))
            if time.time() - touched > WORK_SECONDS:
                storage.remove(str(run))

    def _identify(self) -> str:
        label = self.folder / "disk.json"
        if not label.exists():
            # Seal removes what it doesn't know from these, so they must never be someone else's.
            if any(storage.list_names(str(each)) for each in (self._blocks, self._work)):
                raise SealError(
                    f"{self.folder} has files under blocks/ or work/ but no disk.json, so it is "
                    "not Seal's. Give the worker a folder of its own."
                )
            content = {"format": DISK_FORMAT, "id": uuid.uuid4().hex[:12]}
            storage.write_atomically(str(label), json.dumps(content).encode(), durably=True)
        try:
            content = json.loads(label.read_bytes())
            version, name = content["format"], str(content["id"])
        except (ValueError, KeyError, TypeError):
            raise SealError(
                f"{label} is damaged. Give the worker an empty folder; the store will refill it."
            ) from None
        if version != DISK_FORMAT:
            raise SealError(
                f"{self.folder} is in format {version}, and this Seal reads format {DISK_FORMAT}. "
                "Use the version that wrote it."
            )
        return name


def _checksums(block: str, first_chunk: int, data: bytes) -> bytes:
    view, seed = memoryview(data), zlib.crc32(block.encode())
    return b"".join(
        zlib.crc32(view[start : start + CHUNK_BYTES], seed ^ number).to_bytes(4, "little")
        for number, start in enumerate(range(0, len(view), CHUNK_BYTES), first_chunk)
    )
