"""The namespace, made safe: each change goes to every disk, and counts once three have it."""

import asyncio
import uuid
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from seal_py.core.errors import SealError
from seal_py.store.copies import Copies
from seal_py.store.log import Log
from seal_py.store.members import Member
from seal_py.store.namespace import Block, Change, File, Namespace
from seal_py.store.roll import Roll

# Disks that must have a change before it is acknowledged, where there are that many.
LOG_COPIES = 3


class Ledger:
    def __init__(self, roll: Roll, copies: Copies, folder: Path | None) -> None:
        self.names = Namespace()
        self._roll = roll
        self._copies = copies
        self._log = Log(folder) if folder else None
        self._unsent: dict[str, list[Change]] = {}
        """The changes that each disk's log still lacks."""
        self._sending: dict[str, asyncio.Lock] = {}
        self._heard_from: set[str] = set()
        self._account_for(self._merge(self._log.read_log() if self._log else [])[1])
        # The scheduler's own log is written only while it is sure, and has every change since.
        self._sure = bool(self.names.generation)
        if self._log and self._sure:
            self._log.replace_log(self.names.snapshot())

    def missing_disks(self) -> dict[str, str]:
        """The disks that took the last change, and have not joined this scheduler."""
        disks = self.names.disks
        return {name: disks[name] for name in disks.keys() - self._heard_from}

    def is_sure(self) -> bool:
        """Whether no later change can be out there, on a disk that has yet to come back."""
        missing = len(self.missing_disks())
        most_are_back = not missing or 2 * missing < len(self.names.disks)
        if not self._sure and most_are_back and missing < LOG_COPIES:
            self._sure = True
            if self._log:
                self._log.replace_log(self.names.snapshot())
        return self._sure

    def give_up_on(self, disk: str) -> None:
        self._heard_from.add(disk)

    def refuse_foreign(self, changes: list[Change]) -> None:
        if len({self.names.store, *(change.store for change in changes)} - {""}) > 1:
            raise SealError(
                "its data folder belongs to another cluster's store. Give it an empty folder. To "
                "reach the files in this one, start a cluster with only that store's workers."
            )

    def join(self, disk: str, changes: list[Change]) -> None:
        news, touched = self._merge(changes)
        self._account_for(touched)
        self._heard_from.add(disk)
        self._unsent.pop(disk, None)
        if news:
            self._sure = False

    async def commit(self, files: dict[str, File], removed: list[str]) -> None:
        """Record a change on the disks. Readers see it before the disks have it."""
        disks = self._copies.disks()
        listed = {name: str(member) for name, member in disks.items()}
        are_new = listed.keys() != self.names.disks.keys()
        change = Change(
            self.names.next_generation(),
            files,
            removed,
            listed if are_new else None,
            self.names.store or uuid.uuid4().hex[:12],
        )
        if self._log:
            self._log.append_log([change])
        _, touched = self.names.apply(change)
        for block in touched & self.names.uses.keys():
            self._copies.want(block)
        for unsent in self._unsent.values():
            unsent.append(change)
        sendings = [self._roll.in_background(self._send(member)) for member in disks.values()]
        stored = 0
        for sending in asyncio.as_completed(sendings):
            stored += await sending
            if stored >= LOG_COPIES and not are_new:
                break
        if stored < max(min(LOG_COPIES, len(disks.keys() & self._copies.disks().keys())), 1):
            raise SealError(
                f"Only {stored} of the store's disks could record the change, so it may not last. "
                "`seal store status` shows which are full."
            )
        self._account_for(touched)

    def catch_up(self) -> None:
        """Start sending to the disks that are new, or that missed something."""
        for name, member in self._copies.disks().items():
            busy = name in self._sending and self._sending[name].locked()
            if self._unsent.get(name) != [] and not busy:
                self._roll.in_background(self._send(member))

    async def _send(self, member: Member) -> bool:
        async with self._sending.setdefault(member.id, asyncio.Lock()):
            changes = self._unsent.get(member.id)
            self._unsent[member.id] = []
            with suppress(OSError):
                if changes is None:
                    await self._roll.call(member, "replace_log", self.names.snapshot())
                elif changes:
                    await self._roll.call(member, "append_log", changes)
                return True
            self._unsent.pop(member.id, None)
            return False

    def _merge(self, changes: Iterable[Change]) -> tuple[bool, set[Block]]:
        results = [self.names.apply(change) for change in changes]
        touched = {block for _, blocks in results for block in blocks}
        news = any(news for news, _ in results)
        if news:
            self._unsent.clear()
        return news, touched

    def _account_for(self, blocks: Iterable[Block]) -> None:
        for block in blocks:
            if block in self.names.uses:
                self._copies.want(block)
            else:
                self._copies.release(block.id)
