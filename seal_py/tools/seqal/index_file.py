"""The index as a file, which every process on a node maps and shares.

    magic and version | genome | seed shards | shard table | summary (JSON) | trailer

native/genome.h and native/seed_table.h describe the sections. The summary says where they lie
and holds their checksums; the trailer holds the summary's.
"""

import json
import mmap
import os
import struct
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

import seal_py.tools.seqal._native as _native
from seal_py.core import storage
from seal_py.core.batch import Bytes
from seal_py.core.errors import InputError
from seal_py.core.fast_zlib import zlib

MAGIC = b"SEAL INDEX\n\0"
VERSION = 1
HEADER = MAGIC + struct.pack("<I", VERSION)
# The summary's size and CRC-32.
TRAILER = struct.Struct("<QI")
# More than the system reads ahead of the header, and less than a large page.
HEAD_BYTES = 1 << 20


class IndexedContig(NamedTuple):
    name: str
    length: int
    md5: str
    is_alt: bool


class GenomeSections(NamedTuple):
    """Offsets into the file."""

    packed: int
    contigs: int
    contig_blocks: int
    runs: int
    run_blocks: int
    names: int
    name_offsets: int


class IndexedFasta(NamedTuple):
    """What the index was built from."""

    fingerprint: str
    """Cheap to take, but changed by a mere copy. The checksums then decide."""
    fasta_crc32: int
    alt_crc32: int


@dataclass(frozen=True)
class IndexLayout:
    source: IndexedFasta
    sections: GenomeSections
    shard_table: int
    shard_count: int
    parts: list[tuple[int, int]]
    """The size and CRC-32 of each stretch of the file before the summary."""


@dataclass(frozen=True)
class Summary(IndexLayout):
    contigs: list[IndexedContig]


def as_json(value: object) -> bytes:
    return json.dumps(value, separators=(",", ":")).encode()


def summary_and_trailer(layout: IndexLayout, contigs: bytes) -> bytes:
    """`contigs` are JSON already, joined by commas: as objects they take five times the memory."""
    text = b'{"contigs":[%b],%b' % (contigs, as_json(vars(layout))[1:])
    return text + TRAILER.pack(len(text), zlib.crc32(text))


def read_summary(url: str) -> Summary:
    """Reads only the file's two ends."""
    end = storage.size(url) - TRAILER.size
    header = storage.read_range(url, 0, len(HEADER))
    if end < len(HEADER) or not header.startswith(MAGIC):
        raise unusable(url, "is not a Seal index")
    if header != HEADER:
        raise unusable(url, "was built by another version of Seal")
    size, crc32 = TRAILER.unpack(storage.read_range(url, end, end + TRAILER.size))
    text = storage.read_range(url, end - size, end) if 0 < size < min(end, 1 << 30) else b""
    if not text or zlib.crc32(text) != crc32:
        raise unusable(url, "is cut short or damaged")
    fields = json.loads(text)
    if sum(part_size for part_size, _ in fields["parts"]) != end - size:
        raise unusable(url, "is cut short or damaged")
    fields["source"] = IndexedFasta(*fields["source"])
    for number, contig in enumerate(fields["contigs"]):  # In place, as there may be millions.
        fields["contigs"][number] = IndexedContig(*contig)
    fields["sections"] = GenomeSections(*fields["sections"])
    return Summary(**fields)


def unusable(url: str, why: str) -> InputError:
    return InputError(f"The index {url} {why}. Build it again with `seal index` on its FASTA.")


def forget_cached_pages(path: str, size: int = 0) -> None:
    """Writes and plain reads leave small pages in the cache, where a map would bring large ones."""
    with open(path, "rb") as file, suppress(AttributeError):
        os.posix_fadvise(file.fileno(), 0, size, os.POSIX_FADV_DONTNEED)


def map_file(path: str) -> Bytes:
    with open(path, "rb") as file:
        mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    # Look-ups land anywhere, so large pages spare a page-table walk for each. Only Linux has them.
    with suppress(AttributeError, OSError):
        mapped.madvise(mmap.MADV_HUGEPAGE)
    return np.frombuffer(mapped, np.uint8)


class Index:
    """An index, mapped read-only. Checking it also reads it into memory, in order."""

    def __init__(self, path: str) -> None:
        summary = read_summary(path)
        # Linux would carry on from the header's small pages, through the whole file.
        forget_cached_pages(path, HEAD_BYTES)
        file, start = map_file(path), 0
        for size, crc32 in summary.parts:
            if zlib.crc32(file[start : start + size].data) != crc32:
                raise unusable(path, "is damaged")
            start += size
        self.contigs, self.file, self.sections = summary.contigs, file, summary.sections
        genome = _native.Genome(file, summary.sections, len(self.contigs))
        self.aligner = _native.Aligner(genome, summary.shard_table, summary.shard_count)
