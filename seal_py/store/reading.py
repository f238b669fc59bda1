"""Reading ranges of what the workers hold, and counting how far each byte came."""

import io
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import BinaryIO, cast

from fsspec.spec import AbstractBufferedFile

from seal_py.core.errors import LostBlock
from seal_py.core.locality import NODE_LOCAL, RACK_LOCAL, REMOTE, this_thread
from seal_py.store import placement
from seal_py.store.calls import Unreachable
from seal_py.store.catalogue import Located
from seal_py.store.disk import BadCopy
from seal_py.store.link import Link
from seal_py.store.members import Member

# Bytes that a small read fetches, as each may cost a round trip.
BUFFER_BYTES = 1 << 20
_DISTANCES = (NODE_LOCAL, NODE_LOCAL, RACK_LOCAL, REMOTE)


def count_read(link: Link, holder: Member, size: int) -> None:
    this_thread.reads[_DISTANCES[placement.distance(holder, link.home)]] += size


def read_blocks(link: Link, path: str, blocks: Iterable[Located], start: int, end: int) -> bytes:
    """Bytes `start` to `end` of a file, each from the nearest good copy."""
    pieces = []
    for located in blocks:
        low, high = max(start - located.start, 0), min(end - located.start, located.block.size)
        if low >= high:
            continue
        piece = _read_any_copy(link, located, low, high)
        if piece is None:  # The copies may have moved since the file was opened.
            located = link.ask("locate_block", located.start, located.block)
            piece = _read_any_copy(link, located, low, high)
        if piece is None:
            raise LostBlock(
                f"seal://{path} can't be read: no worker has a good copy of its bytes "
                f"{located.start:,} to {located.start + located.block.size:,}. Start the workers "
                "that are down (see `seal store status`), or put the file again."
            )
        pieces.append(piece)
    return b"".join(pieces)


def _read_any_copy(link: Link, located: Located, start: int, end: int) -> bytes | None:
    block = located.block
    for holder in placement.nearest_first(located.holders, link.home) + located.damaged:
        data = None
        if link.disk and link.disk.id == holder.id:
            with suppress(BadCopy):  # The call below then finds it too, and reports it.
                data = link.disk.read_block(block.id, block.size, start, end)
        if data is None and (present := link.member(holder.id)):
            with suppress(BadCopy, Unreachable):
                data = link.call(present, "read_block", block, start, end)
        if data is not None:
            count_read(link, holder, len(data))
            return data
    return None


def open_ranges(read: Callable[[int, int], bytes], size: int) -> BinaryIO:
    """A file over `read(start, end)`."""
    raw = AbstractBufferedFile(None, "", size=size, cache_type="none")
    raw.cache.fetcher = read
    return cast(BinaryIO, io.BufferedReader(raw, BUFFER_BYTES))
