"""Where the blocks are, and the moves that keep each at its number of copies.

None of this is stored. Each worker lists its blocks when it joins.
"""

import asyncio
import logging
import time
import uuid
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from weakref import WeakValueDictionary

from seal_py.store import placement
from seal_py.store.members import Member
from seal_py.store.namespace import Block
from seal_py.store.roll import Roll

logger = logging.getLogger(__name__)

# Seconds for which a block that no manifest has ever named is kept: its writer may yet commit it.
UNNAMED_SECONDS = 24 * 3600


class Copies:
    def __init__(self, roll: Roll) -> None:
        self._roll = roll
        self._life = uuid.uuid4().hex[:8]
        self._good: defaultdict[str, set[str]] = defaultdict(set)
        self._bad: defaultdict[str, set[str]] = defaultdict(set)
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._unnamed: dict[str, float] = {}
        self.wanted: dict[str, Block] = {}
        self.draining: set[str] = set()
        self.spoilt = 0
        self.unsettled: set[str] = set()
        """Blocks that may need a move."""

    def disks(self) -> dict[str, Member]:
        return {name: each for name, each in self._roll.members().items() if each.lasting}

    def holders(self, block: str, disks: dict[str, Member]) -> list[Member]:
        return [disks[name] for name in self._good.get(block, ()) if name in disks]

    def damaged_holders(self, block: str, disks: dict[str, Member]) -> list[Member]:
        return [disks[name] for name in self._bad.get(block, ()) if name in disks]

    def held_by(self, disk: str) -> list[Block]:
        return [each for name, each in self.wanted.items() if disk in self._good.get(name, ())]

    def learn(self, disk: str, blocks: Iterable[str]) -> None:
        """Note that these blocks, and no others, are on `disk`."""
        for holders in (*self._good.values(), *self._bad.values()):
            holders.discard(disk)
        for block in blocks:
            self.add(block, disk)
            self._spare_if_unknown(block)

    def learn_strays(self, disk: str, blocks: Iterable[str]) -> None:
        """A worker that was given up on in the middle of a write may have finished it later."""
        for block in blocks:
            if disk not in self._good[block]:
                self._bad[block].add(disk)
                self._spare_if_unknown(block)
                self.unsettled.add(block)

    def new_block(self, size: int, copies: int, affinity: int) -> Block:
        block = Block(self._life + uuid.uuid4().hex[:24], size, copies, affinity)
        self.wanted[block.id] = block
        self._unnamed[block.id] = time.monotonic()
        return block

    def add(self, block: str, disk: str) -> None:
        self._good[block].add(disk)
        self._bad.get(block, set()).discard(disk)

    def spoil(self, block: str, disk: str) -> bool:
        """Whether it is news. The copy stays until it is replaced, as most of it can be read."""
        if block not in self.wanted or disk not in self._good.get(block, ()):
            return False
        self._good[block].remove(disk)
        self._bad[block].add(disk)
        self.unsettled.add(block)
        self.spoilt += 1
        return True

    def want(self, block: Block) -> None:
        self.wanted[block.id] = block
        self._unnamed.pop(block.id, None)
        self.unsettled.add(block.id)

    def release(self, block: str) -> None:
        self.wanted.pop(block, None)
        self._unnamed.pop(block, None)
        self.unsettled.add(block)

    def release_unnamed(self, blocks: Iterable[str], age: float = 0) -> None:
        now = time.monotonic()
        for block in list(blocks):
            if block in self._unnamed and now - self._unnamed[block] >= age:
                self.release(block)

    def review(self) -> None:
        """Look at every block again."""
        self.release_unnamed(self._unnamed, UNNAMED_SECONDS)
        self.unsettled.update(self._good)

    def is_short(self, block: Block, disks: dict[str, Member]) -> bool:
        """Whether it has fewer copies than it should, and than there are disks for."""
        staying = disks.keys() - self.draining
        count = len(staying & self._good.get(block.id, set()))
        return count < max(min(block.copies, len(staying)), 1)

    async def mend(self, name: str) -> None:
        """Bring a block to its number of copies, as far as the disks allow."""
        async with self._locks.setdefault(name, asyncio.Lock()):
            if block := self.wanted.get(name):
                await self._redeem(block)
                await self._fill(block)
                await self._trim(block)
            elif name not in self._unnamed:
                await self._delete(name)

    async def move(self, block: Block, source: Member, target: Member) -> bool:
        async with self._locks.setdefault(block.id, asyncio.Lock()):
            return await self._copy(block, target) and await self._drop_spare(block, source)

    def _spare_if_unknown(self, block: str) -> None:
        """Keep a block from before this scheduler's time: a log yet to come may name it."""
        if block not in self.wanted and not block.startswith(self._life):
            self._unnamed.setdefault(block, time.monotonic())

    async def _redeem(self, block: Block) -> None:
        """Where no good copy is known, try the others again: a read can fail for a while only."""
        disks = self.disks()
        for holder in (
            [] if self.holders(block.id, disks) else self.damaged_holders(block.id, disks)
        ):
            with suppress(OSError):
                if not await self._roll.call(holder, "check_blocks", [block]):
                    self.add(block.id, holder.id)

    async def _fill(self, block: Block) -> None:
        failed: set[str] = set()
        while holders := self.holders(block.id, disks := self.disks()):
            staying = [each for each in holders if each.id not in self.draining]
            taken = failed | self.draining | self._good[block.id]
            others = [each for each in disks.values() if each.id not in taken]
            target = placement.next_holder(block, staying, others)
            if target is None:
                return
            if not await self._copy(block, target):
                failed.add(target.id)

    async def _trim(self, block: Block) -> None:
        while not self.is_short(block, disks := self.disks()):
            holders = self.holders(block.id, disks)
            leaving = [each for each in holders if each.id in self.draining]
            if not leaving and len(holders) <= block.copies:
                for holder in self.damaged_holders(block.id, disks):
                    await self._drop(block.id, holder)
                return
            spare = leaving[0] if leaving else placement.spare_holder(holders)
            if not await self._drop_spare(block, spare):
                return

    async def _drop_spare(self, block: Block, spare: Member) -> bool:
        """Remove a surplus copy, once the others have been read, as one may have rotted unseen."""
        staying = [each for each in self.holders(block.id, self.disks()) if each.id != spare.id]
        checks = (self._roll.call(each, "check_blocks", [block]) for each in staying)
        results = await asyncio.gather(*checks, return_exceptions=True)
        return bool(staying) and not any(results) and await self._drop(block.id, spare)

    async def _delete(self, block: str) -> None:
        disks = self.disks()
        for holder in self.holders(block, disks) + self.damaged_holders(block, disks):
            await self._drop(block, holder)
        for table in (self._good, self._bad):
            if not table.get(block):
                table.pop(block, None)

    async def _copy(self, block: Block, target: Member) -> bool:
        sources = placement.nearest_first(self.holders(block.id, self.disks()), target)
        try:
            await self._roll.call(target, "fetch_block", block, sources)
        except Exception as error:
            logger.warning("Block %s was not copied to %s: %s", block.id, target, error)
            self._bad[block.id].add(target.id)  # It may have been written all the same.
            return False
        self.add(block.id, target.id)
        return True

    async def _drop(self, block: str, holder: Member) -> bool:
        # Forgotten first: if the answer is lost, we must not count on a copy that is gone.
        self._good[block].discard(holder.id)
        self._bad[block].add(holder.id)
        try:
            await self._roll.call(holder, "remove_block", block)
        except OSError:
            return False
        self._bad[block].discard(holder.id)
        return True
