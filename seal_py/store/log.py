"""The namespace on a disk: a line of JSON for each change, behind its checksum."""

import json
import os
import threading
import zlib
from collections.abc import Iterable
from pathlib import Path

from seal_py.core import storage
from seal_py.store.namespace import Block, Change, File


class Log:
    def __init__(self, folder: Path) -> None:
        self._path = folder / "namespace.log"
        self._writing = threading.Lock()

    def read_log(self) -> list[Change]:
        """The changes on this disk, less any torn or damaged line, which the other disks have."""
        lines = self._path.read_bytes().splitlines() if self._path.exists() else []
        return [_decode(line[9:]) for line in lines if line[:9] == _checksum(line[9:])]

    def append_log(self, changes: Iterable[Change]) -> None:
        with self._writing, self._path.open("ab") as file:
            file.write(_encode(changes))
            file.flush()
            os.fsync(file.fileno())

    def replace_log(self, changes: Iterable[Change]) -> None:
        with self._writing:
            storage.write_atomically(str(self._path), _encode(changes), durably=True)


def _checksum(text: bytes) -> bytes:
    return b"%08x " % zlib.crc32(text)


def _encode(changes: Iterable[Change]) -> bytes:
    # The newline comes first, so that a torn line can't spoil the one after it.
    texts = (json.dumps(vars(change)).encode() for change in changes)
    return b"".join(b"\n" + _checksum(text) + text for text in texts)


def _decode(text: bytes) -> Change:
    fields = json.loads(text)
    fields["files"] = {
        path: File(tuple(Block(*block) for block in blocks), written)
        for path, (blocks, written) in fields["files"].items()
    }
    return Change(**fields)
