"""A job's record: what a run did, and which files it wrote. The next run supersedes those.

The record is a run's last output, so it is also the sign of a finished job. A hidden copy is its
first, so that the files of a run that is killed between the two are still known to be Seal's.
"""

import json
import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from seal_py.core import storage
from seal_py.core.fast_zlib import zlib
from seal_py.core.outputs import Outputs
from seal_py.core.secrets import masked

RECORD_FORMAT = 1
# A file of up to this many bytes is known by its CRC-32 as well as by its size.
CHECKED_BYTES = 1 << 20


@dataclass(frozen=True)
class RecordFile:
    """Where a job's record is."""

    url: str
    folder: str = ""
    """What the names that it lists are relative to. By default, its own folder."""
    copy: str = ""
    """A list that the tool announces itself, in place of the hidden copy."""
    older_list: Callable[[dict[str, Any]], Iterable[str]] = lambda content: ()
    """The names of the files that a record or list without "side_files" stands for."""

    def __post_init__(self) -> None:
        own_folder = storage.absolute(self.url).rpartition("/")[0]
        object.__setattr__(self, "folder", storage.absolute(self.folder or own_folder or "/"))

    @property
    def copy_url(self) -> str:
        folder, _, name = storage.absolute(self.url).rpartition("/")
        return self.copy or f"{folder}/.{name[:50]}.{zlib.crc32(os.fsencode(name)):08x}.partial"

    def name_of(self, url: str) -> str:
        return storage.absolute(url).removeprefix(self.url_of(""))

    def url_of(self, name: str) -> str:
        return f"{self.folder.rstrip('/')}/{name}"

    def read(self) -> "JobRecord":
        """The record that is there. One that is missing or damaged lists nothing."""
        for url in () if storage.is_stream(self.url) else (self.url, self.copy_url):
            with suppress(
                *(FileNotFoundError, NotADirectoryError, IsADirectoryError),
                *(ValueError, LookupError, TypeError, AttributeError),
            ):
                content = json.loads(storage.read_bytes(url))
                listed = content["side_files"] if "side_files" in content else self._older(content)
                sizes = {name: size for name, size in listed.items() if _is_inside(name)}
                return JobRecord(self, content, sizes, dict(content.get("side_crc32", {})))
        return JobRecord(self)

    def _older(self, content: dict[str, Any]) -> dict[str, None]:
        return dict.fromkeys(self.older_list(content))


@dataclass(frozen=True)
class JobRecord:
    """What an earlier run left at a `RecordFile`."""

    file: RecordFile
    content: dict[str, Any] = field(default_factory=dict)
    sizes: dict[str, int | None] = field(default_factory=dict)
    """The sizes of the files that it lists, by name. An older record has none."""
    checksums: dict[str, str] = field(default_factory=dict)

    def wrote(self, url: str) -> bool:
        """Whether the file is there, and is as that run left it. Any other is the user's."""
        name = self.file.name_of(url)
        if name not in self.sizes or not storage.exists(url) or storage.is_folder(url):
            return False
        if self.sizes[name] not in (None, storage.size(url)):
            return False
        crc32 = self.checksums.get(name)
        return crc32 is None or crc32 == f"{zlib.crc32(storage.read_bytes(url)):08x}"

    def supersede(
        self,
        outputs: Outputs,
        output: str,
        facts: Mapping[str, Any],
        keeps: Callable[[str], bool],
        note: Callable[[str], None],
    ) -> dict[str, Any]:
        """Add the next record to `outputs`, and remove the files that it no longer lists."""
        record = {"format": RECORD_FORMAT, **facts}
        if storage.is_stream(self.file.url):
            outputs.append(self.file.url, text := record_text(record))
            return dict(json.loads(text))

        sizes: dict[str, int | None] = {}
        checksums = {}
        for url, size in outputs.sizes().items():
            if url not in (output, self.file.url):
                outputs.remove(url)  # Its predecessor must not outlast the record that lists it.
                sizes[name := self.file.name_of(url)] = size
                if size <= CHECKED_BYTES:
                    checksums[name] = f"{outputs.crc32(url):08x}"
        if output != self.file.url and output in outputs.sizes():
            record["output"] = storage.base_name(output)

        # Two jobs may share a record's name, as x.bam and x.cram do.
        is_same_job = all(
            self.content.get(key) in (None, record.get(key)) for key in ("job", "output")
        )
        for name in [name for name in self.sizes if is_same_job and name not in sizes]:
            url = self.file.url_of(name)
            if keeps(name):
                sizes[name] = self.sizes[name]
                checksums |= {name: self.checksums[name]} if name in self.checksums else {}
            elif not self.wrote(url):
                if storage.exists(url):
                    note(f"{url} is an earlier run's, but has been changed since, so it stays.")
            elif not outputs.is_input(url):
                outputs.remove(url)

        if md5 := outputs.md5():
            record["md5"] = {self.file.name_of(url): digest for url, digest in md5.items()}
        text = record_text({**record, "side_files": sizes, "side_crc32": checksums})
        outputs.append(self.file.url, text)
        if not self.file.copy:
            outputs.announce(self.file.copy_url, text, stays=False)
        return dict(json.loads(text))


def record_text(record: Mapping[str, Any]) -> bytes:
    return f"{masked(json.dumps(record, default=os.fspath))}\n".encode()


def _is_inside(name: str) -> bool:
    return not {"", ".", ".."} & set(name.split("/"))
