"""Writing a file: its blocks go to the disks as they fill, and its name appears at the end."""

import io
import sys
import uuid
import zlib
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING, Any, cast

from seal_py.core import storage
from seal_py.core.destinations import Destination
from seal_py.core.errors import LostBlock, LostWork, SealError
from seal_py.store.link import Link
from seal_py.store.members import Member
from seal_py.store.namespace import Block

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

BLOCK_BYTES = 64 << 20
COPIES = 3


def write_block(link: Link, data: bytes, copies: int, affinity: int) -> Block:
    """Returns once every copy is on a disk."""
    failed: set[str] = set()
    writer = link.home and link.home.id
    while True:
        block, first = link.ask("allocate", len(data), copies, affinity, writer, failed)
        with ExitStack() as undo:
            undo.callback(_abandon, link, [block])
            if _write_first_copy(link, first, block, data) and link.ask(
                "replicate", block, first.id
            ):
                undo.pop_all()
                return cast(Block, block)
        failed.add(first.id)


def _write_first_copy(link: Link, holder: Member, block: Block, data: bytes) -> bool:
    try:
        if link.disk and link.disk.id == holder.id:
            link.disk.write_block(block.id, data)
        else:
            link.call(holder, "write_block", block.id, data)
    except OSError:
        return False
    return True


def _abandon(link: Link, blocks: list[Block]) -> None:
    with suppress(SealError):
        link.ask("abandon", blocks)


class BlockWriter(io.RawIOBase):
    """Only `commit`, or `close` with `autocommit`, shows the file; being dropped does not.

    Files of the same `kin` lie on the same disks, block for block.
    """

    def __init__(
        self,
        link: Link,
        path: str,
        *,
        copies: int = COPIES,
        block_size: int = BLOCK_BYTES,
        overwrite: bool = True,
        autocommit: bool = True,
        kin: str | None = None,
    ) -> None:
        self._link = link
        self._path = path
        self._copies = copies
        self._block_size = block_size
        self._overwrite = overwrite
        self._autocommit = autocommit
        self._kin = kin or uuid.uuid4().hex
        self._held = bytearray()
        self.blocks: list[Block] = []
        self._discarded = False
        self._handled_at_start = sys.exception()

    def writable(self) -> bool:
        return True

    def tell(self) -> int:
        return sum(block.size for block in self.blocks) + len(self._held)

    def write(self, data: "ReadableBuffer") -> int:
        if self.closed:
            raise ValueError(f"seal://{self._path} is closed")
        view = memoryview(data).cast("B")
        for start in range(0, len(view), self._block_size):
            self._held += view[start : start + self._block_size]
            if len(self._held) >= self._block_size:
                self._send()
        return len(view)

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind and not self.closed:
            self.discard()
        self.finish()

    def close(self) -> None:
        """Finish, unless an exception that arose since the file was opened is being handled.

        `fsspec.open` closes its file without saying that its block has failed. The exception is
        raised again, so that a program that meant to keep the file can't miss that it is gone.
        """
        error = sys.exception()
        if error and error is not self._handled_at_start and not self.closed:
            self.discard()
            error.add_note(f"seal://{self._path} is unchanged. To write it anyway, call commit().")
            raise error
        self.finish()

    def finish(self) -> None:
        if not self.closed:
            if self._held:
                self._send()
            super().close()
            if self._autocommit:
                self.commit()

    def commit(self) -> None:
        self._autocommit = False
        self.finish()
        if self._discarded:
            raise SealError(f"seal://{self._path} was not written in full.")
        try:
            self._link.ask("commit", self._path, self.blocks, self._overwrite)
        except BaseException:
            self.discard()
            raise

    def discard(self) -> None:
        super().close()
        self._discarded = True
        _abandon(self._link, self.blocks)

    def __del__(self) -> None:
        """Unlike other files, it is not closed here: what was written may be only a part."""

    def _send(self) -> None:
        data = bytes(memoryview(self._held)[: self._block_size])
        del self._held[: self._block_size]
        affinity = zlib.crc32(ascii((self._kin, len(self.blocks))).encode())
        try:
            self.blocks.append(write_block(self._link, data, self._copies, affinity))
        except BaseException:
            self.discard()
            raise


class TextWriter(io.TextIOWrapper):
    """Text over a `BlockWriter`, which it tells how its `with` block ended."""

    buffer: Any

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind:
            self.buffer.__exit__(kind)
        self.close()

    def close(self) -> None:
        if not self.closed:
            self.flush()
            self.buffer.finish()


class StoreFile(Destination):
    """A job's output. Each task makes blocks of its own, and the manifest strings them together."""

    def write(self, number: int, start: int, chunks: Iterable[bytes]) -> list[Block]:
        store, path = storage.remote(self.url)
        with BlockWriter(store.link, path, autocommit=False) as file:
            file.writelines(chunks)
        return file.blocks

    def show(self, receipts: list[list[Block]]) -> None:
        store, path = storage.remote(self.url)
        try:
            store.link.ask("commit", path, [b for blocks in receipts for b in blocks], True)
        except LostBlock as error:  # With its workers, or by a scheduler that has restarted.
            raise LostWork(self.url) from error

    def abandon(self, receipts: list[list[Block]]) -> None:
        _abandon(storage.remote(self.url)[0].link, [b for blocks in receipts for b in blocks])
