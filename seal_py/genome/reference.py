"""A reference's bases and its known sites, compiled into one file that tasks map.

The file holds the codes that reference.h describes, and then a footer.
"""

import os
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from seal_py.core.cache import user_cache
from seal_py.formats.fasta import read_fasta
from seal_py.genome._sites import pack
from seal_py.genome.contigs import Lengths, check_same_length
from seal_py.genome.footer import footer_bytes, map_compiled
from seal_py.genome.sites import mark_sites

VERSION = 2
# Zero bytes around every contig, so that a kernel may read whole vectors past its ends.
MARGIN = 32
_LETTERS = np.frombuffer(b"NACGT" * 3 + b"N", np.uint8)


class Reference:
    """A compiled reference, mapped read-only."""

    def __init__(self, path: str) -> None:
        self.codes, footer = map_compiled(path)
        self.contigs: dict[str, tuple[int, int]] = {
            name: (offset, length) for name, (offset, length) in footer["contigs"].items()
        }
        """Each contig's offset in the codes and its length, in bases."""
        self.notes: list[str] = footer["notes"]
        """What was odd about the known sites."""

    @property
    def lengths(self) -> dict[str, int]:
        return {name: length for name, (_, length) in self.contigs.items()}

    def bases(self, contig: str, start: int = 0, end: int | None = None) -> bytes:
        """Capital letters, with N for any but A, C, G and T. They stop at the contig's end."""
        offset, length = self.contigs[contig]
        first, last = offset + start, offset + (length if end is None else min(end, length))
        packed = self.codes[first // 2 : (last + 1) // 2]
        letters = np.column_stack([_LETTERS[packed >> 4], _LETTERS[packed & 15]]).ravel()
        return letters[first % 2 :][: max(last - first, 0)].tobytes()

    def offsets_of(self, lengths: Lengths, fasta: str | None) -> NDArray[np.int64]:
        """The offset of each contig of a header, or -1 for one that the reference lacks."""
        for name, (_, actual) in self.contigs.items():
            check_same_length(name, lengths.get(name, actual), actual, fasta)
        return np.array([self.contigs.get(name, (-1, 0))[0] for name in lengths], np.int64)


def compile_reference(fasta: str | Lengths, known_sites: Sequence[str] = ()) -> str:
    """The path of the compiled file, in the cache. Sites that don't fit raise InputError.

    Where only the sites are needed, the contigs' lengths can stand in for the FASTA.
    """
    return user_cache().get(*_cache_entry(fasta, known_sites), partial(_write, fasta, known_sites))


def is_compiled(fasta: str, known_sites: Sequence[str]) -> bool:
    return bool(user_cache().find(*_cache_entry(fasta, known_sites)))


def _cache_entry(fasta: str | Lengths, sites: Sequence[str]) -> tuple[str, object, list[str]]:
    if isinstance(fasta, str):
        return "mask", VERSION, [fasta, *sites]
    return "mask", (VERSION, list(fasta.items())), list(sites)


def _write(fasta: str | Lengths, sites: Sequence[str], path: Path) -> None:
    contigs = {}
    with path.open("wb") as file:
        file.write(bytes(MARGIN))
        for name, length, packed in _packed_contigs(fasta):
            contigs[name] = 2 * file.tell(), length
            file.write(packed)
            file.seek((length + 1) // 2 - len(packed), os.SEEK_CUR)  # Absent bases take no disk.
            file.write(bytes(MARGIN))
    codes = np.memmap(path, np.uint8, "r+")
    notes = [note for url in sites for note in mark_sites(url, codes, contigs)]
    codes.flush()
    with path.open("ab") as file:
        file.write(footer_bytes(contigs=contigs, notes=notes))


def _packed_contigs(fasta: str | Lengths) -> Iterator[tuple[str, int, bytes]]:
    if isinstance(fasta, str):
        return ((each.name, len(each.bases), pack(each.bases)) for each in read_fasta(fasta))
    return ((name, length, b"") for name, length in fasta.items())
