"""The mask's file: the codes that mask.h describes, then a JSON footer, its size and a version."""

import json
import os
import struct
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from seal_py.core.errors import SealError
from seal_py.genome.known_sites.sites import mark_sites

MAGIC = b"SEALMASK"
VERSION = 1
TRAILER = struct.Struct("<Q8sI")
# Zero bytes around every contig, so that a kernel may read whole vectors past its ends.
MARGIN = 32


class Mask:
    """A compiled mask, mapped read-only."""

    def __init__(self, path: str) -> None:
        try:
            self.codes = np.asarray(np.memmap(path, np.uint8, "r"))
            size, magic, version = TRAILER.unpack(self.codes[-TRAILER.size :].tobytes())
            if (magic, version) != (MAGIC, VERSION):
                raise ValueError("it has the wrong ending")
            footer = json.loads(self.codes[-TRAILER.size - size : -TRAILER.size].tobytes())
        except (ValueError, struct.error) as error:
            raise SealError(f"The cached mask {path} is damaged ({error}). Remove it.") from None
        self.contigs: dict[str, tuple[int, int]] = {
            name: (offset, length) for name, offset, length in footer["contigs"]
        }
        """Each contig's offset and length, in bases."""
        self.notes: list[str] = footer["notes"]


def write_mask(path: Path, contigs: Iterable[tuple[str, int, bytes]], sites: Sequence[str]) -> None:
    """`contigs` gives each one's name, length and codes. Absent codes take no disk."""
    places = {}
    with path.open("wb") as file:
        file.write(bytes(MARGIN))
        for name, length, codes in contigs:
            places[name] = 2 * file.tell(), length
            file.write(codes)
            file.seek((length + 1) // 2 - len(codes), os.SEEK_CUR)
            file.write(bytes(MARGIN))
    notes = _mark(path, places, sites)
    listed = [(name, *place) for name, place in places.items()]
    footer = json.dumps({"contigs": listed, "notes": notes}).encode()
    with path.open("ab") as file:
        file.write(footer + TRAILER.pack(len(footer), MAGIC, VERSION))


def _mark(path: Path, places: Mapping[str, tuple[int, int]], sites: Sequence[str]) -> list[str]:
    codes = np.memmap(path, np.uint8, "r+")
    notes = [note for url in sites for note in mark_sites(url, codes, places)]
    codes.flush()
    return notes
