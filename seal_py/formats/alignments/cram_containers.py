"""The outer layer of CRAM, which is all that splitting and joining need. htslib does the rest.

A file is 26 bytes that give the version, a container with the header's text, containers of
records that each stand alone, and an empty container.
"""

import io
import re
import struct
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO

import deflate

from seal_py.core import fast_zlib, storage
from seal_py.core.errors import InputError
from seal_py.formats.alignments.header import MAX_HEADER_BYTES, Header, decode, encode

MAGIC = b"CRAM"
Version = tuple[int, int]
END = bytes.fromhex("0f000000ffffffff0fe0454f4600000000010005bdd94f0001000606010001000100ee63014b")
# Bytes. Writers make containers of a few megabytes.
MAX_CONTAINER_BYTES = 1 << 30
# Bytes in the head of a container of up to some 50 slices. Writers make one slice, or a few.
USUAL_HEAD_BYTES = 256
# Bytes read at a time in looking for a container.
SEARCH_BYTES = 256 << 10
# Bytes of content in a block that is worth deflating again.
LEAST_DEFLATED_BYTES = 16 << 10

# How a container's body starts: a raw or gzip block, of the kind that says how it is compressed.
_BODY_START = re.compile(rb"(?=[\x00\x01]\x01\x00)")
_DEFINITION = struct.Struct("4sBB20s")
_LEAST_HEAD_BYTES = 16
_RAW, _GZIP = 0, 1
_END_POSITION = int.from_bytes(b"EOF")


@dataclass(frozen=True)
class Container:
    head: bytes
    """The bytes that the other fields were read from. A body of `size` bytes follows them."""
    size: int
    contig: int
    start: int
    span: int
    records: int
    bases: int
    slices: list[int]
    """Offsets in the body."""

    @property
    def is_end(self) -> bool:
        return (self.contig, self.start, self.records) == (-1, _END_POSITION, 0)


class ContainerReader:
    """Take each container's body in turn. With no `version`, the stream is at the file's start."""

    def __init__(self, stream: BinaryIO, url: str, version: Version | None = None) -> None:
        self._stream, self._url = stream, url
        self.position = 0
        self.version = version or self._version()

    def header(self) -> Header:
        """It comes first."""
        return Header.from_text(self._header_text(), self._url)

    def __iter__(self) -> Iterator[Container]:
        """The last container must mark the end. Files that were joined have more such marks."""
        taken = b""
        while True:
            container, taken = self.container(taken), b""
            if not container.is_end:
                yield container
                continue
            self.body(container)
            if not (taken := self._stream.read(1)):
                return
            self.position += len(taken)

    def body(self, container: Container) -> bytes:
        return self._read(container.size)

    def _version(self) -> Version:
        _, major, minor, _ = _DEFINITION.unpack(self._read(_DEFINITION.size))
        if major not in (2, 3):
            raise InputError(f"{self._url} is CRAM {major}.{minor}; Seal reads versions 2 and 3.")
        return major, minor

    def _read(self, size: int) -> bytes:
        data = self._stream.read(size)
        self.position += len(data)
        if len(data) < size:
            raise InputError(f"{self._url} is cut short. It may be a partial copy.")
        return data

    def container(self, taken: bytes = b"") -> Container:
        """`taken` is what has already been read of it."""
        head = bytearray(taken + self._read(4 - len(taken)))

        def number(long: bool = False) -> int:
            first = self._read(1)
            encoded = first + self._read(_extra_bytes(first[0], long))
            head.extend(encoded)
            return _decode_number(encoded, long)

        size = int.from_bytes(head, "little")
        contig, start, span, records = (number() for _ in range(4))
        _counter, bases, _blocks = number(long=self.version[0] > 2), number(long=True), number()
        slice_count = number()
        if size > MAX_CONTAINER_BYTES or not 0 <= slice_count <= min(size, 1 << 16):
            raise self._corrupt("a container's size is impossible")
        slices = [number() for _ in range(slice_count)]
        checked = _with_checksum(bytes(head), self.version)
        if self._read(len(checked) - len(head)) != checked[len(head) :]:
            raise self._corrupt("a container fails its checksum")
        return Container(checked, size, contig, start, span, records, bases, slices)

    def _header_text(self) -> str:
        body = self.body(self.container())
        block = io.BytesIO(body)
        try:
            method, _kind = block.read(2)
            _id, stored_size, _size = (_read_number(block) for _ in range(3))
            content = block.read(stored_size)
            if not body.startswith(_with_checksum(body[: block.tell()], self.version)):
                raise ValueError("it fails its checksum")
            if method == _GZIP:
                content = zlib.decompressobj(wbits=31).decompress(content, MAX_HEADER_BYTES)
            elif method != _RAW:
                raise ValueError("its compression is unknown")
        except (ValueError, IndexError, zlib.error) as error:
            raise self._corrupt(f"its header can't be read ({error})") from None
        return decode(content[4 : 4 + int.from_bytes(content[:4], "little")])

    def _corrupt(self, cause: str) -> InputError:
        return InputError(f"{self._url} is corrupt CRAM: {cause}. Copy it again.")


def next_container(url: str, offset: int, end: int) -> int:
    """Where a container of CRAM 3 starts, as a rule the first from `offset` on; else `end`.

    It is a guess, from a head's checksum. Reading up to it from a true start proves it.
    """
    for start in range(offset, end, SEARCH_BYTES):
        data = storage.read_range(url, start, start + SEARCH_BYTES + 2 * USUAL_HEAD_BYTES)
        for body in (found.start() for found in _BODY_START.finditer(data)):
            checksum = int.from_bytes(data[body - 4 : body], "little")
            for head in range(max(body - USUAL_HEAD_BYTES, 0), body - _LEAST_HEAD_BYTES + 1):
                if zlib.crc32(data[head : body - 4]) == checksum:
                    return min(start + head, end)
    return end


def file_start(header: Header, version: Version) -> bytes:
    """What comes before the first container of records."""
    text = encode(header.to_text())
    content = struct.pack("<I", len(text)) + text
    block = _with_checksum(
        bytes([_RAW, 0, 0]) + 2 * _encode_number(len(content)) + content, version
    )
    # No contig, position, span, records, counter or bases; one block, which starts the body.
    head = struct.pack("<I", len(block)) + bytes([0, 0, 0, 0, 0, 0, 1, 1, 0])
    return _DEFINITION.pack(MAGIC, *version, b"") + _with_checksum(head, version) + block


def deflated_again(container: Container, body: bytes, level: int) -> tuple[bytes, bytes]:
    """The head and body of a container of CRAM 3, with its large gzip blocks at libdeflate's level.

    It must have one slice, as no later one's offset is mended.
    """
    (first,) = container.slices
    stream, view = io.BytesIO(body), memoryview(body)
    stream.seek(first)
    pieces: list[bytes | memoryview] = []
    kept = 0
    while (start := stream.tell()) < len(body):
        method, kind = stream.read(2)
        content_id, stored_size, size = (_read_number(stream) for _ in range(3))
        stored = view[stream.tell() :][:stored_size]
        end = stream.seek(stored_size + 4, io.SEEK_CUR)
        if method == _GZIP and size >= LEAST_DEFLATED_BYTES:
            again = deflate.gzip_compress(deflate.gzip_decompress(stored, size), level)
            if len(again) < stored_size:
                numbers = b"".join(map(_encode_number, (content_id, len(again), size)))
                pieces += view[kept:start], _with_crc32(bytes([method, kind]) + numbers + again)
                kept = end
    body = b"".join([*pieces, view[kept:]])
    return _with_crc32(struct.pack("<I", len(body)) + container.head[4:-4]), body


def _with_checksum(data: bytes, version: Version) -> bytes:
    return _with_crc32(data) if version[0] > 2 else data


def _with_crc32(data: bytes) -> bytes:
    return data + struct.pack("<I", fast_zlib.zlib.crc32(data))


# ITF-8, and LTF-8 for long numbers: the first byte's leading ones count the bytes that follow.


def _extra_bytes(first: int, long: bool) -> int:
    return min(8 - (first ^ 0xFF).bit_length(), 8 if long else 4)


def _decode_number(encoded: bytes, long: bool) -> int:
    value = int.from_bytes(encoded)
    if long or len(encoded) < 5:
        return value & (1 << 7 * len(encoded)) - 1
    value = (value >> 8 << 4 | value & 0xF) & 0xFFFFFFFF
    return value - (value >> 31 << 32)


def _read_number(stream: BinaryIO) -> int:
    first = stream.read(1)
    return _decode_number(first + stream.read(_extra_bytes(first[0], False)), False)


def _encode_number(value: int) -> bytes:
    if value >> 28:
        return (0xF << 36 | value >> 4 << 8 | value & 0xF).to_bytes(5)
    extra = max(value.bit_length() - 1, 0) // 7
    return ((0xFF00 >> extra & 0xFF) << 8 * extra | value).to_bytes(extra + 1)
