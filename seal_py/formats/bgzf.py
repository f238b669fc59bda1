"""BGZF: gzip in blocks of at most 64 KB, which can be written and read in any order."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from seal_py.core import storage
from seal_py.core.batch import Bytes, Offsets
from seal_py.core.errors import InputError
from seal_py.formats._bgzf import CONTENT_BYTES as CONTENT_BYTES
from seal_py.formats._bgzf import FASTQ_MARK, Deflater, find_blocks, inflate_blocks

Buffer = bytes | bytearray | memoryview | Bytes

MAGIC = b"\x1f\x8b\x08\x04"
EOF = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")
MAX_BLOCK_BYTES = 1 << 16
# Level 6 makes a BAM of real reads a tenth smaller, and takes about eight times as long.
DEFAULT_LEVEL = 1
# Bytes read or inflated at a time: enough to hide Python's cost, and a share of the L2 cache.
PIECE_BYTES = 1 << 20


def deflater(level: int | None) -> Deflater:
    return Deflater(DEFAULT_LEVEL if level is None else level)


def compress(content: Buffer, level: int | None = None) -> bytes:
    """`content` as blocks, without the `EOF` block that ends a file."""
    return deflater(level).compress(content).tobytes()


def is_bgzf(head: bytes) -> bool:
    """Whether a file that starts with `head`, of 18 bytes or more, is BGZF."""
    return head.startswith(MAGIC) and find_blocks(head[:MAX_BLOCK_BYTES])[2]


@dataclass(frozen=True)
class Blocks:
    """Whole blocks, from byte `start` of the file `url`.

    Block `i` is `data[offsets[i]:offsets[i + 1]]`, and `content_offsets` cuts the content alike.
    """

    url: str
    start: int
    data: memoryview
    offsets: Offsets
    content_offsets: Offsets

    @classmethod
    def find(cls, data: Buffer, url: str, start: int = 0) -> "Blocks":
        """The whole blocks that `data` begins with. The last block may be cut, and is left out."""
        offsets, content_offsets, well_formed = find_blocks(data)
        if not well_formed:
            raise _corrupt(url, start + offsets[-1])
        view = memoryview(data)[: offsets[-1]]  # type: ignore[arg-type]
        return cls(url, start, view, offsets, content_offsets)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def end(self) -> int:
        return self.start + len(self.data)

    @property
    def content_size(self) -> int:
        return int(self.content_offsets[-1])

    @property
    def ends_in_our_fastq(self) -> bool:
        """Whether the last block is FASTQ that Seal wrote."""
        start = MAGIC + FASTQ_MARK
        return len(self) > 0 and self.data[self.offsets[-2] :][: len(start)] == start

    def inflate(self, spare: int = 0) -> Bytes:
        """The content, checked against its CRCs. Its `base` has `spare` bytes before it."""
        content = np.empty(spare + self.content_size, np.uint8)[spare:]
        done = inflate_blocks(self.data, self.offsets, content)
        if done < len(self):
            raise _corrupt(self.url, self.start + self.offsets[done])
        return content

    def pieces(self, content_bytes: int) -> Iterator["Blocks"]:
        """The same blocks in groups of about `content_bytes`, however well they are compressed."""
        first = 0
        while first < len(self):
            goal = self.content_offsets[first] + max(content_bytes, 1)
            stop = min(int(self.content_offsets.searchsorted(goal)), len(self))
            offsets = self.offsets[first : stop + 1]
            yield Blocks(
                self.url,
                self.start + int(offsets[0]),
                self.data[offsets[0] : offsets[-1]],
                offsets - offsets[0],
                self.content_offsets[first : stop + 1] - self.content_offsets[first],
            )
            first = stop


def blocks_in(
    chunks: Iterable[bytes], url: str, start: int = 0, content_bytes: int = PIECE_BYTES
) -> Iterator[Blocks]:
    """The blocks in a file's bytes from `start` on, which must end where a block does."""
    rest = b""
    for chunk in chunks:
        data = rest + chunk
        blocks = Blocks.find(data, url, start)
        yield from blocks.pieces(content_bytes)
        start, rest = blocks.end, data[len(blocks.data) :]
    if rest:
        raise _cut_short(url, start)


def read_blocks(
    url: str, start: int, end: int, content_bytes: int = PIECE_BYTES
) -> Iterator[Blocks]:
    """The blocks from byte `start` to byte `end`, both of which lie between blocks."""
    step = max(content_bytes, MAX_BLOCK_BYTES) * (1 if storage.is_local(url) else 4)
    while start < end:
        blocks = Blocks.find(storage.read_range(url, start, min(start + step, end)), url, start)
        if not blocks:
            raise _cut_short(url, start)
        yield from blocks.pieces(content_bytes)
        start = blocks.end


def inflate_range(url: str, start: int, end: int) -> Bytes:
    """The content of the blocks from byte `start` to byte `end`, all at once."""
    blocks = Blocks.find(storage.read_range(url, start, end), url, start)
    if blocks.end != end:
        raise _corrupt(url, blocks.end)
    return blocks.inflate()


def next_block(url: str, offset: int, size: int) -> int:
    """Where the first block at or after `offset` starts, in a file of `size` bytes; else `size`.

    This is a guess, since a stored block could hold what looks like a row of blocks. Reading from
    a true start up to the guess proves it: `read_blocks` fails unless a block ends there.
    """
    data = storage.read_range(url, offset, min(offset + 3 * MAX_BLOCK_BYTES, size))
    at = _first_block(data)
    return size if at is None else offset + at


def blocks_starting_in(url: str, start: int, end: int) -> Blocks | None:
    """The blocks that start in these bytes. As in `next_block`, the first one is a guess."""
    data = storage.read_range(url, start, end + MAX_BLOCK_BYTES)
    if (at := _first_block(data)) is None:
        return None
    offsets, content_offsets, _ = find_blocks(memoryview(data)[at:])
    stop = min(int(offsets.searchsorted(end - start - at)), len(offsets) - 1) + 1
    view = memoryview(data)[at : at + offsets[stop - 1]]
    return Blocks(url, start + at, view, offsets[:stop], content_offsets[:stop])


def _first_block(data: bytes) -> int | None:
    at = -1
    while (at := data.find(MAGIC, at + 1)) >= 0:
        offsets, _, well_formed = find_blocks(memoryview(data)[at:])
        if well_formed and len(offsets) > 1:
            return at
    return None


def _corrupt(url: str, offset: int) -> InputError:
    return InputError(f"{url} is corrupt in the BGZF block at byte {offset:,}. Copy it again.")


def _cut_short(url: str, offset: int) -> InputError:
    return InputError(
        f"{url} is cut short in the block at byte {offset:,}. It may be a partial copy."
    )
