"""Reference FASTA, plain or gzip, read once from start to end so that a pipe will do."""

import codecs
import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np
import zstandard

from seal_py.core.batch import Bytes
from seal_py.core.errors import InputError
from seal_py.formats.text_stream import TextStream

# Bases. BAM holds positions in 31 bits.
MAX_CONTIG_LENGTH = 2**31 - 1
# More would not fit in a header that Seal reads.
MAX_CONTIGS = 2_000_000
# More than in any human chromosome.
PLAIN_BASES = 1 << 28
# Bytes in a `>` line.
MAX_TITLE_LENGTH = 1 << 20
CHUNK_SIZE = 4 << 20

# IUPAC's codes, and the X that some tools mask with.
BASES = b"ACGTURYKMSWBDHVNX"
UPPER_CASE_OR_NUL = bytes(c if c in BASES else 0 for c in bytes(range(256)).upper())
WHITE_SPACE = b" \t\r\n"
SAM_CONTIG_NAME = re.compile(r"(?![*=])[0-9A-Za-z!#$%&*+./:;=?@^_|~-]+")


@dataclass(frozen=True)
class Contig:
    """One sequence of a reference. Its bases are upper-case letters, with IUPAC codes kept."""

    name: str
    bases: Bytes

    @cached_property
    def md5(self) -> str:
        """The checksum that `@SQ M5` gives."""
        return hashlib.md5(self.bases.data, usedforsecurity=False).hexdigest()


class _Sequence:
    """A growing contig. Past a length it is held compressed, so that one which proves too long,
    as a decompression bomb does, is refused before it has taken gigabytes."""

    def __init__(self) -> None:
        self.length = 0
        self._bases = bytearray()
        self._frames: list[bytes] = []

    def add(self, bases: bytes) -> None:
        if self.length < PLAIN_BASES:
            self._bases += bases
        else:
            # The frame is copied, as it lies in a buffer as large as its input.
            self._frames.append(bytes(memoryview(zstandard.compress(bases, 1))))
        self.length += len(bases)

    def joined(self) -> Bytes:
        while self._frames:
            self._bases += zstandard.decompress(self._frames.pop(0))
        return np.frombuffer(self._bases, np.uint8)


def read_fasta(url: str) -> Iterator[Contig]:
    """The contigs in file order. Only one is held in memory."""
    names: set[str] = set()
    name, bases = None, _Sequence()
    for line, text in _titles_and_sequence(url):
        if text.startswith(b">"):
            if name is not None:
                yield _finished(url, name, bases)
            name, bases = _new_name(f"{url}, line {line:,}", text, names), _Sequence()
        elif name is not None:
            bases.add(_checked_bases(url, line, text))
            if bases.length > MAX_CONTIG_LENGTH:
                raise InputError(
                    f"{url}: contig {name} is longer than the {MAX_CONTIG_LENGTH:,} bases "
                    "that BAM can address. Split it into parts."
                )
        elif text.strip():
            raise InputError(f"{url} is not FASTA: it does not start with a line like '>chr1'.")
    if name is None:
        raise InputError(f"{url} is empty. The reference needs at least one contig.")
    yield _finished(url, name, bases)


def _titles_and_sequence(url: str) -> Iterator[tuple[int, bytes]]:
    """Whole `>` lines and the stretches between them, each with its first line's number."""
    line, unfinished = 1, b""
    for piece in chain(map(bytes, TextStream(url, CHUNK_SIZE)), [b"\n"]):
        chunk, unfinished = unfinished + piece, b""
        start = len(codecs.BOM_UTF8) if line == 1 and chunk.startswith(codecs.BOM_UTF8) else 0
        while start < len(chunk):
            is_title = chunk.startswith(b">", start)
            end = chunk.find(b"\n" if is_title else b"\n>", start) + 1
            if is_title and (end or len(chunk)) - start > MAX_TITLE_LENGTH:
                raise InputError(
                    f"{url}, line {line:,}: the '>' line is longer than {MAX_TITLE_LENGTH:,} "
                    "bytes. Check that the file's lines end with a line feed."
                )
            if is_title and not end:
                unfinished = chunk[start:]
                break
            end = end or len(chunk)
            yield line, chunk[start:end]
            line += chunk.count(b"\n", start, end)
            start = end


def _new_name(where: str, title: bytes, names: set[str]) -> str:
    if b"\r" in title.rstrip():
        raise InputError(f"{where} ends with a bare carriage return. Convert it with mac2unix.")
    words = title[1:].split(maxsplit=1)
    name = words[0].decode(errors="replace") if words else ""
    if not SAM_CONTIG_NAME.fullmatch(name):
        raise InputError(
            f"{where}: {name[:80]!r} cannot name a contig in SAM, which allows no empty name, "
            "commas, quotes, brackets or accents. Rename it."
        )
    if name in names:
        raise InputError(f"{where}: a second contig is called {name}. Rename or remove one.")
    if len(names) == MAX_CONTIGS:
        raise InputError(f"{where}: there are over {MAX_CONTIGS:,} contigs. Join the small ones.")
    names.add(name)
    return name


def _checked_bases(url: str, line: int, text: bytes) -> bytes:
    bases = text.translate(UPPER_CASE_OR_NUL, WHITE_SPACE)
    if 0 in bases:
        wrong = text.translate(None, BASES + BASES.lower() + WHITE_SPACE)[0]
        line += text.count(b"\n", 0, text.index(wrong))
        raise InputError(
            f"{url}, line {line:,}: {chr(wrong)!r} is not a base. The reference must be DNA."
        )
    return bases


def _finished(url: str, name: str, bases: _Sequence) -> Contig:
    if not bases.length:
        raise InputError(f"{url}: contig {name} has no bases, which SAM does not allow. Remove it.")
    return Contig(name, bases.joined())
