"""The store as its clients see it, inside the scheduler. No file's data passes through here."""

import asyncio
import errno
import logging
import os
import time
from collections.abc import Iterator
from functools import wraps
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from seal_py.core.errors import LostBlock, SealError
from seal_py.store import placement
from seal_py.store.calls import Method
from seal_py.store.copies import Copies
from seal_py.store.ledger import Ledger
from seal_py.store.members import Member
from seal_py.store.namespace import Block, Change, File, folders_above
from seal_py.store.roll import Roll
from seal_py.store.upkeep import Upkeep

logger = logging.getLogger(__name__)

# A removed file goes to TRASH/GENERATION/ITS-PATH, for this many seconds.
TRASH = ".trash"
TRASH_SECONDS = 7 * 24 * 3600
# Seconds between rounds of repairs, and between reviews of every block.
REPAIR_SECONDS = 0.25
REVIEW_SECONDS = 600


class Located(NamedTuple):
    start: int
    block: Block
    holders: list[Member]
    damaged: list[Member]


class Entry(NamedTuple):
    """A line of a listing. A folder has no `version`."""

    path: str
    size: int = 0
    time: float = 0
    version: str | None = None
    copies: int = 0
    """The copies of its worst-off block."""
    wanted_copies: int = 0


class Catalogue:
    def __init__(self, roll: Roll, folder: Path | None) -> None:
        self._copies = Copies(roll)
        self._ledger = Ledger(roll, self._copies, folder)
        self._names = self._ledger.names
        self._upkeep = Upkeep(roll, self._copies, self._ledger)
        self._patience = roll.patience
        self._wait_until = time.monotonic() + roll.patience

    def methods(self) -> list[Method]:
        """What clients and workers may call."""
        upkeep = self._upkeep
        when_open: list[Method] = [
            *(self.stat, self.listing, self.locate, self.locate_block, self.holders),
            *(self.allocate, self.replicate, self.commit, self.move, self.remove),
            *(self.trash, self.restore, upkeep.check, upkeep.balance),
        ]
        always: list[Method] = [self.abandon, self.report_bad_copy, self.blocks_of]
        return [*map(self._when_open, when_open), *always, upkeep.status, upkeep.drain]

    def join(self, disk: str, changes: list[Change], blocks: list[str]) -> None:
        self._ledger.refuse_foreign(changes)
        self._copies.learn(disk, blocks)
        self._ledger.join(disk, changes)
        if not self._ledger.is_sure():
            self._wait_until = time.monotonic() + self._patience

    async def maintain(self) -> None:
        disks: set[str] = set()
        reviewed = time.monotonic()
        while True:
            await asyncio.sleep(REPAIR_SECONDS)
            try:
                if self._is_gathering() or not self._ledger.is_sure():
                    continue
                self._ledger.catch_up()
                now = {member.address for member in self._copies.disks().values()}
                if now != disks or time.monotonic() - reviewed > REVIEW_SECONDS:
                    disks, reviewed = now, time.monotonic()
                    self._copies.review()
                    await self._empty_old_trash()
                await self._upkeep.repair()
            except Exception:
                logger.exception("The store's upkeep failed, and will be tried again")

    async def stat(self, path: str) -> Entry:
        if file := self._names.file(path):
            return self._entry(path, file, self._copies.disks())
        if path:
            self._existing(path, limit=1)
        return Entry(path)

    async def listing(self, path: str, recursive: bool) -> list[Entry]:
        """The trash shows only to those who name it."""
        disks = self._copies.disks()
        entries: dict[str, Entry] = {}
        for name, file in self._existing(path).items():
            child, slash, _ = name[len(path) :].lstrip("/").partition("/")
            if slash and not recursive:
                folder = f"{path}/{child}".lstrip("/")
                entries[folder] = Entry(folder, entries.get(folder, Entry("")).size + file.size)
            else:
                entries[name] = self._entry(name, file, disks)
        return [each for name, each in entries.items() if path or name.split("/")[0] != TRASH]

    async def locate(self, path: str, start: int, end: int | None) -> list[Located]:
        """The blocks that hold bytes `start` to `end`."""
        file = self._names.file(path)
        if file is None:
            self._existing(path, limit=1)
            raise _refusal(errno.EISDIR, path)
        disks = self._copies.disks()
        found, offset = [], 0
        for block in file.blocks:
            if offset + block.size > start and (end is None or offset < end):
                found.append(self._located(offset, block, disks))
            offset += block.size
        return found

    async def holders(self, paths: list[str]) -> list[list[tuple[int, int, list[str]]]]:
        """For each file, where each block starts and ends, and the disks that have it."""
        return [
            [(at, at + block.size, [each.id for each in holders]) for at, block, holders, _ in file]
            for file in [await self.locate(path, 0, None) for path in paths]
        ]

    async def locate_block(self, start: int, block: Block) -> Located:
        return self._located(start, block, self._copies.disks())

    async def allocate(
        self, size: int, copies: int, affinity: int, writer: str | None, failed: set[str]
    ) -> tuple[Block, Member]:
        """A new block, and the disk for its first copy: the writer's own if it can be."""
        block = self._copies.new_block(size, copies, affinity)
        shunned = failed | self._copies.draining
        disks = [each for each in self._copies.disks().values() if each.id not in shunned]
        own = [each for each in disks if each.id == writer]
        first = placement.next_holder(block, [], own) or placement.next_holder(block, [], disks)
        if first is None:
            self._copies.release(block.id)
            raise _no_room()
        return block, first

    async def replicate(self, block: Block, disk: str) -> bool:
        """Make the other copies from the first. False if that one was lost before they were."""
        self._copies.add(block.id, disk)
        return await self._secure(block)

    async def abandon(self, blocks: list[Block]) -> None:
        self._copies.release_unnamed(block.id for block in blocks)

    async def commit(self, path: str, blocks: list[Block], overwrite: bool) -> None:
        """A file that was at `path` goes to the trash, unless it is a running job's lease."""
        disks = self._copies.disks()
        short = [block for block in blocks if self._copies.is_short(block, disks)]
        secured = all([await self._secure(block) for block in short])
        # Only after the last wait, in which a writer that is stopped may give its blocks up.
        if not secured or any(block.id not in self._copies.wanted for block in blocks):
            raise LostBlock(f"Part of seal://{path} was lost as it was written. Try again.")
        self._check_room_for(path, overwrite)
        old = None if path.endswith(".lease") else self._names.file(path)
        replaced = self._in_trash({path: old}) if old else {}
        await self._ledger.commit({path: File(tuple(blocks), time.time()), **replaced}, [])

    async def move(self, source: str, target: str) -> None:
        """Rename a file or a folder. Nothing is ever overwritten."""
        if not source or source in (target, *folders_above(target)):
            raise SealError(f"Can't move seal://{source} into itself.")
        files = self._existing(source)
        moved = {(target + name[len(source) :]).lstrip("/"): files[name] for name in files}
        await self._rename(moved, [source])

    async def remove(self, path: str, forever: bool) -> None:
        if not path:
            raise SealError("Name a file or a folder to remove, not the whole store.")
        files = self._existing(path)
        forever = forever or path.split("/")[0] == TRASH
        await self._ledger.commit({} if forever else self._in_trash(files), [path])

    async def trash(self, path: str) -> list[Entry]:
        disks = self._copies.disks()
        return [
            self._entry(original, file, disks)._replace(time=generation / 1e9)
            for generation, original, file in self._trashed(path)
        ]

    async def restore(self, path: str) -> int:
        """Undo the latest removal of a file or a folder. Returns the number of files."""
        found: dict[int, dict[str, File]] = {}
        for generation, original, file in self._trashed(path):
            found.setdefault(generation, {})[original] = file
        if not found:
            raise SealError(f"seal://{path} is not in the trash. `seal store ls --trash` lists it.")
        latest = max(found)
        await self._rename(found[latest], [f"{TRASH}/{latest}/{path}".rstrip("/")])
        return len(found[latest])

    async def report_bad_copy(self, block: str, disk: str) -> bool:
        return self._copies.spoil(block, disk)

    async def blocks_of(self, disk: str, listed: list[str]) -> list[Block]:
        """What a disk should have, given what it has."""
        self._copies.learn_strays(disk, listed)
        return self._copies.held_by(disk)

    def _when_open(self, method: Method) -> Method:
        @wraps(method)
        async def guarded(*arguments: object) -> Any:
            while self._is_gathering():
                await asyncio.sleep(0.05)
            if not self._ledger.is_sure():
                raise SealError(
                    "The store is closed until more of its workers are back, as these may know of "
                    f"later changes: {', '.join(self._ledger.missing_disks().values())}. "
                    "Start them, or give one up with `seal store drain ID`."
                )
            if not self._copies.disks():
                raise SealError(
                    "No worker of this cluster has a lasting data folder, so it has no store. Add "
                    "one with `seal cluster worker`, or use a shared file system or S3."
                )
            return await method(*arguments)

        return guarded

    def _is_gathering(self) -> bool:
        """Whether, after a restart, the store still waits for its workers to come back."""
        return bool(self._ledger.missing_disks()) and time.monotonic() < self._wait_until

    async def _secure(self, block: Block) -> bool:
        for _ in range(2):
            await self._copies.mend(block.id)
            disks = self._copies.disks()
            if block.id not in self._copies.wanted or not self._copies.holders(block.id, disks):
                return False
            if not self._copies.is_short(block, disks):
                return True
            await asyncio.sleep(1)  # A worker that has just died is still listed.
        raise _no_room()

    async def _rename(self, files: dict[str, File], removed: list[str]) -> None:
        for path in files:
            self._check_room_for(path, overwrite=False)
        await self._ledger.commit(files, removed)

    async def _empty_old_trash(self) -> None:
        for generation in {generation for generation, _, _ in self._trashed("")}:
            if time.time() - generation / 1e9 > TRASH_SECONDS:
                await self._ledger.commit({}, [f"{TRASH}/{generation}"])

    def _existing(self, path: str, limit: int | None = None) -> dict[str, File]:
        files = dict(islice(self._names.under(path), limit))
        if path and not files:
            raise _refusal(errno.ENOENT, path)
        return files

    def _check_room_for(self, path: str, overwrite: bool) -> None:
        if path.split("/")[0] == TRASH:
            raise _refusal(errno.EACCES, path)
        if self._names.file(path):
            if not overwrite:
                raise _refusal(errno.EEXIST, path)
        elif not path or any(self._names.under(path)):
            raise _refusal(errno.EISDIR, path)
        if any(map(self._names.file, folders_above(path))):
            raise _refusal(errno.ENOTDIR, path)

    def _in_trash(self, files: dict[str, File]) -> dict[str, File]:
        folder = f"{TRASH}/{self._names.next_generation()}"
        return {f"{folder}/{name}": file for name, file in files.items()}

    def _trashed(self, path: str) -> Iterator[tuple[int, str, File]]:
        for name, file in self._names.under(TRASH):
            _, generation, original = name.split("/", 2)
            if path in ("", original, *folders_above(original)):
                yield int(generation), original, file

    def _located(self, start: int, block: Block, disks: dict[str, Member]) -> Located:
        copies = self._copies
        return Located(
            start, block, copies.holders(block.id, disks), copies.damaged_holders(block.id, disks)
        )

    def _entry(self, path: str, file: File, disks: dict[str, Member]) -> Entry:
        copies = min((len(self._copies.holders(b.id, disks)) for b in file.blocks), default=0)
        first = file.blocks[0] if file.blocks else Block("empty", 0, 0, 0)
        return Entry(path, file.size, file.written, first.id, copies, first.copies)


def _refusal(number: int, path: str) -> OSError:
    return OSError(number, os.strerror(number), f"seal://{path}")


def _no_room() -> OSError:
    return OSError(errno.ENOSPC, "too few workers have room", "every copy in the store")
