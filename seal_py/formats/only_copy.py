"""The record of alignments that are the only copy of some lanes' reads, whose FASTQ is gone.

It lies beside them, in a results folder's `only-copies/`, and names files from that results folder.
"""

import json
from dataclasses import asdict, dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from seal_py.core import storage
from seal_py.core.errors import InputError

FOLDER = "only-copies"
FORMAT = 1


@dataclass(frozen=True)
class HeldLane:
    crc32: dict[str, str]
    """Of the text of its R1 and any R2, by the names that the files had."""
    read_group: str
    """The ID of the read group that has its reads, and no others."""
    sums: dict[str, Any] | None
    """The fields of the `ReadSum` by which they were checked. None if it has no reads."""
    inserts: dict[str, Any] | None = None
    """The fields of the `InsertSizes` that the FASTQ's first reads gave."""


@dataclass(frozen=True)
class OnlyCopy:
    alignments: str
    size: int
    md5: str
    reference: str
    """The FASTA that they were aligned to, which a CRAM needs to be decoded."""
    lanes: list[HeldLane]

    @property
    def record(self) -> str:
        return f"{self.alignments}.json"

    def is_in(self, results: Path) -> bool:
        path = results / self.alignments
        return path.is_file() and path.stat().st_size == self.size

    def write(self, results: Path) -> None:
        content = json.dumps({"format": FORMAT, **asdict(self)}, indent=1)
        storage.write_atomically(str(results / self.record), content.encode(), durably=True)


def read_only_copy(record: Path) -> OnlyCopy:
    status = record.stat()
    return _read(record, (status.st_ino, status.st_size, status.st_ctime_ns))


@lru_cache(maxsize=1 << 16)
def _read(record: Path, _version: object) -> OnlyCopy:
    """Read a record. It is cached, since a run's page asks for all of them every few seconds."""
    try:
        fields = json.loads(record.read_bytes())
        if fields.pop("format") == FORMAT:
            copy = OnlyCopy(**fields)
            if copy.record == f"{FOLDER}/{record.name}":
                return replace(copy, lanes=[HeldLane(**lane) for lane in fields["lanes"]])
    except (ValueError, LookupError, TypeError, AttributeError):
        pass
    raise InputError(
        f"{record} is damaged, renamed, or from a later version of Seal. Put it back as it was: "
        "it says which reads the alignments beside it are the only copy of."
    )
