"""Whether a file is still the one that it was: between runs, and during one."""

import hashlib
import os
import stat
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from seal_py.core import storage
from seal_py.core.errors import InputError
from seal_py.core.remote import reaching

# A file of up to this many bytes is read whole. Of a larger one, so many evenly spread samples.
WHOLE_BYTES = 1 << 20
SAMPLES, SAMPLE_BYTES = 32, 8 << 10


def version(url: str) -> str:
    """Text that changes with the content, also when two files of one size and time swap names.

    A `chmod` is no change, and nor is a copy to another disk that keeps times, as `rsync -a` does.
    """
    if not storage.is_local(url):
        return _digest([storage.fingerprint(url).encode(), _remote_sample(url)])
    status = Path(url).stat()
    # An edit between the samples shows only in the time.
    time = int(status.st_mtime) if status.st_size > WHOLE_BYTES else ""
    return f"{status.st_size}:{time}:{_local_sample(url, status)}"


def is_version(url: str, stored: str) -> bool:
    """Whether the file still has a version that was stored, by this or an earlier release."""
    if stored == version(url):
        return True
    if not url.startswith("s3://"):
        return False
    with reaching(url) as (filesystem, path):  # Up to 0.2, all of an object's details counted.
        details = filesystem.info(path)
    forms = (str(details), str(details | {"StorageClass": "STANDARD"}))
    return stored in (_digest([hashlib.sha256(f.encode()).hexdigest().encode()]) for f in forms)


@dataclass(frozen=True)
class _Sighting:
    content: str
    inode: int = 0
    changed: int = 0

    @classmethod
    def of(cls, url: str, sampled: bool) -> "_Sighting":
        if not storage.is_local(url):
            return cls(version(url) if sampled else storage.fingerprint(url))
        status = Path(url).stat()
        sample = _local_sample(url, status) if sampled else status.st_mtime_ns
        size = status.st_size if stat.S_ISREG(status.st_mode) else 0
        return cls(f"{size}:{sample}", status.st_ino, status.st_ctime_ns)

    def is_same_file(self, other: "_Sighting") -> bool:
        """Whether nothing replaced it. A backup may change its times, and FUSE its inode."""
        in_place = self.inode == other.inode or self.changed == other.changed
        return self.content == other.content and in_place


class Inputs:
    """The files that a run reads, as they were when it began."""

    def __init__(self, urls: Iterable[str], unsampled: Iterable[str] = ()) -> None:
        """The `unsampled` are too many to open, and are known by what the storage says of them."""
        self._sampled = dict.fromkeys(unsampled, False) | dict.fromkeys(urls, True)
        self._seen = {
            url: _first_sighting(url, sampled)
            for url, sampled in self._sampled.items()
            if not storage.is_stream(url)
        }

    @property
    def state(self) -> list[tuple[str, str, int]]:
        """The inputs' names and versions. A later run resumes only if its own are equal."""
        seen = self._seen.items()
        return [(storage.absolute(url), each.content, each.changed) for url, each in seen]

    def refuse_changes(self) -> None:
        for url, before in self._seen.items():
            try:
                is_same = before.is_same_file(_Sighting.of(url, self._sampled[url]))
            except FileNotFoundError:
                is_same = False
            if not is_same:
                raise InputError(
                    f"{url} changed while it was being read. If it is still being written, "
                    "copied or replaced, wait for that to end, and run the command again."
                )


def _first_sighting(url: str, sampled: bool) -> _Sighting:
    try:
        return _Sighting.of(url, sampled)
    except (FileNotFoundError, NotADirectoryError):
        raise InputError(f"{url} does not exist. Check its name and folder.") from None


def _local_sample(path: str, status: os.stat_result) -> str:
    if not stat.S_ISREG(status.st_mode):
        return ""
    with open(path, "rb", buffering=0) as file:
        if status.st_size <= WHOLE_BYTES:
            return _digest([file.readall()])
        last = status.st_size - SAMPLE_BYTES
        starts = (last * number // (SAMPLES - 1) for number in range(SAMPLES))
        return _digest(os.pread(file.fileno(), SAMPLE_BYTES, start) for start in starts)


def _remote_sample(url: str) -> bytes:
    """A file's start, where the server's key is only a size and a time, as on the web or FTP."""
    is_web = url.startswith(("http://", "https://"))
    if url.startswith((storage.STORE_SCHEME, "s3://")) or (not is_web and storage.is_folder(url)):
        return b""
    # With no block size the start is streamed, so the server need not know of ranges.
    options = {"block_size": 0} if is_web else {}
    with reaching(url) as (filesystem, path), filesystem.open(path, "rb", **options) as file:
        sample = b""
        while len(sample) < WHOLE_BYTES and (more := file.read(WHOLE_BYTES - len(sample))):
            sample += more
        return sample


def _digest(pieces: Iterable[bytes]) -> str:
    return hashlib.sha256(b"".join(pieces)).hexdigest()[:32]
