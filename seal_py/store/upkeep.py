"""Looking after the store: repairs, which nobody asks for, and status, check, balance and drain."""

import asyncio
import math
import time
from collections import Counter
from dataclasses import dataclass

from seal_py.core.errors import SealError
from seal_py.store import placement
from seal_py.store.copies import Copies
from seal_py.store.ledger import Ledger
from seal_py.store.members import Member
from seal_py.store.namespace import Block
from seal_py.store.roll import Roll

# Blocks on the move at once, for each disk. More would starve the jobs of disk and network.
MOVES_PER_DISK = 2
# Seconds before a repair that failed is tried again.
RETRY_SECONDS = 5


@dataclass(frozen=True)
class DiskStatus:
    member: Member
    blocks: int
    used_bytes: int
    draining: bool


@dataclass(frozen=True)
class Status:
    """The files in the trash count too."""

    disks: list[DiskStatus]
    missing_disks: list[str]
    files: int
    size: int
    short_files: list[str]
    """Files that can be read, but have fewer copies than they should."""
    lost_files: list[str]


class Upkeep:
    def __init__(self, roll: Roll, copies: Copies, ledger: Ledger) -> None:
        self._roll = roll
        self._copies = copies
        self._ledger = ledger
        self._to_retry: set[str] = set()
        self._retried = time.monotonic()

    async def repair(self) -> None:
        """Mend the unsettled blocks, those with the fewest copies first, until a disk is lost."""
        copies, disks = self._copies, self._copies.disks()
        if time.monotonic() - self._retried > RETRY_SECONDS:
            copies.unsettled |= self._to_retry
            self._to_retry, self._retried = set(), time.monotonic()
        queue = sorted(copies.unsettled, key=lambda name: -len(copies.holders(name, disks)))
        copies.unsettled.clear()

        async def serve() -> None:
            while queue and disks.keys() <= (now := copies.disks()).keys():
                await copies.mend(name := queue.pop())
                block = copies.wanted.get(name)
                # One without a good copy waits for the next review.
                if block and copies.holders(name, now) and copies.is_short(block, now):
                    self._to_retry.add(name)
                await asyncio.sleep(0)  # Most blocks need nothing, and the scheduler has work.

        await asyncio.gather(*(serve() for _ in range(MOVES_PER_DISK * len(disks))))
        copies.unsettled.update(queue)

    async def status(self) -> Status:
        disks = self._copies.disks()
        blocks: Counter[str] = Counter()
        used: Counter[str] = Counter()
        short, lost = [], []
        files = list(self._ledger.names.under(""))
        for path, file in files:
            holders = {block: self._copies.holders(block.id, disks) for block in file.blocks}
            for block, members in holders.items():
                blocks.update(member.id for member in members)
                used.update({member.id: block.size for member in members})
            if not all(holders.values()):
                lost.append(path)
            elif any(len(members) < block.copies for block, members in holders.items()):
                short.append(path)
        draining = self._copies.draining
        return Status(
            [DiskStatus(m, blocks[m.id], used[m.id], m.id in draining) for m in disks.values()],
            [text for name, text in self._ledger.names.disks.items() if name not in disks],
            len(files),
            sum(file.size for _, file in files),
            short,
            lost,
        )

    async def check(self) -> int:
        """Read every copy now, and mend what can be. Returns the number of bad copies."""
        checks = (
            self._roll.call(disk, "check_blocks", self._copies.held_by(name), seconds=math.inf)
            for name, disk in self._copies.disks().items()
        )
        before = self._copies.spoilt
        await asyncio.gather(*checks, return_exceptions=True)
        self._copies.review()
        await self.repair()
        return self._copies.spoilt - before

    async def balance(self) -> int:
        """Move some blocks from fuller disks to emptier ones. Returns how many; 0 when even."""
        disks = [each for each in (await self.status()).disks if not each.draining]
        used = {each.member.id: each.used_bytes for each in disks}
        room = {each.member.id: each.used_bytes + each.member.free_bytes + 1 for each in disks}
        members = sorted((each.member for each in disks), key=lambda m: used[m.id] / room[m.id])
        present = self._copies.disks()
        moves: dict[Block, tuple[Member, Member]] = {}

        def evens_out(block: Block, source: Member, target: Member) -> bool:
            holders = self._copies.holders(block.id, present)
            after = [target, *(each for each in holders if each.id != source.id)]
            # Half a block short of swapping their places, so that no block goes to and fro.
            gives, takes = used[source.id] - block.size / 2, used[target.id] + block.size
            return (
                takes / room[target.id] < gives / room[source.id]
                and all(each.id != target.id for each in holders)
                and placement.has_room(target, block.size)
                and placement.spread(after) >= placement.spread(holders)
            )

        for source in reversed(members):
            for block in self._copies.held_by(source.id):
                if block in moves or len(moves) == MOVES_PER_DISK * len(members):
                    continue
                if target := next((m for m in members if evens_out(block, source, m)), None):
                    moves[block] = source, target
                    used[source.id] -= block.size
                    used[target.id] += block.size
        moved = await asyncio.gather(*(self._copies.move(b, *ends) for b, ends in moves.items()))
        return sum(moved)

    async def drain(self, name: str) -> None:
        """Move every block off a disk, and put no more there. One that is gone is given up on."""
        copies, disks = self._copies, self._copies.disks()
        named = [m.id for m in disks.values() if name in (m.id, m.address, m.folder, m.host)]
        if not named and name in self._ledger.names.disks:
            self._ledger.give_up_on(name)
            if self._ledger.is_sure() and disks:
                await self._ledger.commit({}, [])
            return
        if not named:
            raise SealError(f"The store has no worker {name}. `seal store status` lists them.")
        if not self._ledger.is_sure():
            raise SealError(
                f"The store is closed, so it can't tell which blocks of {name} are needed. Start "
                "the workers that `seal store status` lists as down, or give them up first."
            )
        if not disks.keys() - copies.draining - set(named):
            raise SealError(f"No other worker could take the blocks of {name}. Add one first.")
        copies.draining.update(named)
        copies.review()
        await self.repair()
        before = math.inf
        while blocks := [block for each in named for block in copies.held_by(each)]:
            if len(blocks) >= before:
                copies.draining.difference_update(named)
                raise SealError(
                    f"{len(blocks)} blocks can't leave {name}, as the other workers have no room."
                )
            before = len(blocks)
            copies.unsettled.update(block.id for block in blocks)
            await self.repair()
