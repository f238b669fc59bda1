"""A worker's duties to its blocks: serve them, fetch them, and look them over."""

import asyncio
import logging
import time
from contextlib import suppress

from seal_py.core.errors import SealError
from seal_py.store import calls
from seal_py.store.disk import BadCopy, Disk
from seal_py.store.link import Link
from seal_py.store.members import Member
from seal_py.store.namespace import Block

logger = logging.getLogger(__name__)

# The background scan reads at this many bytes a second, then rests thrice as long as it took...
SCAN_RATE = 32 << 20
# ...and at least this many seconds.
SCAN_REST = 10
CHECK_BYTES = 4 << 20


class Holder:
    def __init__(self, disk: Disk, link: Link) -> None:
        self._disk = disk
        self._link = link

    async def read_block(self, block: Block, start: int, end: int) -> bytes:
        """Read part of a block, and report a bad copy to the catalogue."""
        try:
            return await asyncio.to_thread(self._disk.read_block, block.id, block.size, start, end)
        except BadCopy as error:
            with suppress(SealError):
                if await self._link.asking("report_bad_copy", block.id, self._disk.id):
                    logger.warning("%s", error)
            raise

    async def fetch_block(self, block: Block, sources: list[Member]) -> None:
        for source in sources:
            with suppress(BadCopy, calls.Unreachable):
                data = await self._link.calling(source, "read_block", block, 0, block.size)
                return await asyncio.to_thread(self._disk.write_block, block.id, data)
        raise BadCopy(f"No worker gave a good copy of block {block.id}")

    async def check_blocks(self, blocks: list[Block]) -> int:
        """How many of them are bad here."""
        bad = 0
        for block in blocks:
            try:
                for start in range(0, block.size, CHECK_BYTES):
                    await self.read_block(block, start, min(start + CHECK_BYTES, block.size))
            except BadCopy:
                bad += 1
        return bad

    async def maintain(self) -> None:
        rest = float(SCAN_REST)
        while True:
            await asyncio.sleep(rest)
            started = time.monotonic()
            with suppress(SealError, OSError):
                listed = await asyncio.to_thread(self._disk.list_blocks)
                for block in await self._link.asking("blocks_of", self._disk.id, listed):
                    await self.check_blocks([block])
                    await asyncio.sleep(block.size / SCAN_RATE)
                await asyncio.to_thread(self._disk.remove_abandoned_work)
            rest = max(SCAN_REST, 3 * (time.monotonic() - started))
