"""Files by URL: a local path, `-`, or whatever fsspec knows.

Local paths never import fsspec, which keeps start-up short.
"""

import errno
import glob
import os
import re
import shutil
import stat
import sys
import uuid
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, cast

from seal_py.core.errors import InputError, UsageError
from seal_py.core.remote import STORE_SCHEME as STORE_SCHEME
from seal_py.core.remote import WORK_SCHEME as WORK_SCHEME
from seal_py.core.remote import reaching as reaching
from seal_py.core.remote import remote as remote

Location = str | os.PathLike[str]
Locations = Location | Sequence[Location]

ANY_DISK = "any"

_STANDARD_STREAMS = {"/dev/stdin": 0, "/dev/stdout": 1, "/dev/stderr": 2}
_ACCESS_LIST = "system.posix_acl_access"


def is_local(url: str) -> bool:
    return "://" not in url


def is_stream(url: str) -> bool:
    """Whether `url` can be read or written only once, in order: `-`, a pipe or a device.

    So is `/dev/stderr` when it leads to a job's log, which must never be replaced.
    """
    if url == "-" or _descriptor(url) is not None:
        return True
    path = Path(url)
    return is_local(url) and path.exists() and not (path.is_file() or path.is_dir())


def _descriptor(url: str) -> int | None:
    numbered = re.fullmatch(r"/(?:dev|proc/self)/fd/(\d{1,9})", url)
    return int(numbered[1]) if numbered else _STANDARD_STREAMS.get(url)


def is_folder(url: str) -> bool:
    if is_local(url):
        return Path(url).is_dir()
    with reaching(url) as (filesystem, path):
        return bool(filesystem.isdir(path))


def absolute(url: Location) -> str:
    """A name for `url` that means the same in any working folder."""
    url = os.fspath(url).removeprefix("file://")
    if url == "-" or not is_local(url):
        return url
    return str(Path(os.path.expanduser(url)).absolute())  # noqa: PTH111 - Path's fails on ~name


def absolutes(given: Locations | None) -> list[str]:
    """`absolute` of none, one or several."""
    several = [given] if isinstance(given, str | os.PathLike) else given or []
    return [absolute(url) for url in several]


def place(url: str, stripe: int | None = None) -> str:
    """A work file's final name. On a cluster, that says which worker's disk it goes to."""
    if not url.startswith(WORK_SCHEME):
        return url
    filesystem, path = remote(url)
    return f"{WORK_SCHEME}{filesystem.place(path, stripe)}"


def open_read(url: str) -> BinaryIO:
    if url == "-":
        return open(sys.stdin.fileno(), "rb", closefd=False)
    if is_local(url):
        return open(url, "rb")
    with reaching(url) as (filesystem, path):
        return cast(BinaryIO, filesystem.open(path, "rb"))


def open_write(url: str) -> BinaryIO:
    """Create `url` and the folders above it. For a job's outputs, use `Run.outputs`."""
    if url == "-":
        return open(sys.stdout.fileno(), "wb", closefd=False)
    if (descriptor := _descriptor(url)) is not None:
        return open(descriptor, "wb", closefd=False)
    if is_local(url):
        with suppress(FileNotFoundError):
            return open(url, "wb")
        Path(url).parent.mkdir(parents=True, exist_ok=True)
        return open(url, "wb")
    with reaching(url) as (filesystem, path):
        return cast(BinaryIO, filesystem.open(path, "wb"))


def read_bytes(url: str) -> bytes:
    with open_read(url) as file:
        return file.read()


def read_range(url: str, start: int, end: int) -> bytes:
    """Bytes `start` to `end`, or fewer where the file ends. No file stays open."""
    if not is_local(url):
        with reaching(url) as (filesystem, path):
            try:
                data = filesystem.cat_file(path, start=start, end=end) if start < end else b""
            except OSError as error:
                if error.errno == errno.EINVAL and start >= filesystem.size(path):
                    return b""  # S3 refuses a range that starts at the end.
                raise
        if len(data) > max(end - start, 0):
            raise InputError(f"The server of {url} can't send a part of it. Download it first.")
        return bytes(data)
    descriptor = os.open(url, os.O_RDONLY)
    try:
        with naming(url):
            return os.pread(descriptor, end - start, start)
    finally:
        os.close(descriptor)


def write_atomically(
    url: str, content: bytes | memoryview | Iterator[bytes], *, durably: bool = False
) -> None:
    """Readers see all of `content` or none. `durably`, it then survives a power cut too."""
    pieces = content if isinstance(content, Iterator) else [content]
    if not is_local(url):
        with reaching(url) as (filesystem, path):
            filesystem.pipe_file(path, b"".join(pieces))
        return
    temporary = Path(url).with_name(f".{Path(url).name[:50]}.{uuid.uuid4().hex}.partial")
    try:
        with naming(url), open_write(str(temporary)) as file:
            keep_private(temporary, url)
            file.writelines(pieces)
            if durably:
                file.flush()
                os.fsync(file.fileno())
        temporary.replace(url)
    except BaseException:
        with suppress(OSError):
            temporary.unlink()
        raise
    if durably:
        with suppress(OSError), ExitStack() as stack:  # Some file systems can't, and needn't.
            folder = os.open(temporary.parent, os.O_RDONLY)
            stack.callback(os.close, folder)
            os.fsync(folder)


def keep_private(path: Location, old: Location) -> None:
    """Give others no access to the new, empty `path` that they lack to the file it will replace."""
    path = Path(path)
    with suppress(OSError):  # There is no old file, or the file system has no permissions.
        before, now = Path(old).stat(), path.stat()
        allowed = before.st_mode | stat.S_IRWXU
        try:
            if now.st_gid != before.st_gid:
                os.chown(path, -1, before.st_gid)
        except PermissionError:
            allowed &= ~stat.S_IRWXG | (before.st_mode & stat.S_IRWXO) << 3
        if _access_list(old) not in (None, _access_list(path)):
            os.setxattr(path, _ACCESS_LIST, os.getxattr(old, _ACCESS_LIST))
        path.chmod(path.stat().st_mode & allowed)


def _access_list(path: Location) -> bytes | None:
    with suppress(OSError):
        return os.getxattr(path, _ACCESS_LIST)
    return None


def size(url: str) -> int:
    if is_local(url):
        return Path(url).stat().st_size
    with reaching(url) as (filesystem, path):
        return int(filesystem.size(path))


def exists(url: str) -> bool:
    if is_local(url):
        return Path(url).exists()
    with reaching(url) as (filesystem, path):
        return bool(filesystem.exists(path))


def list_names(url: str) -> list[str]:
    """The sorted names in a folder; none if it is absent."""
    try:
        if is_local(url):
            return sorted(entry.name for entry in Path(url).iterdir())
        with reaching(url) as (filesystem, path):
            return sorted(name.rpartition("/")[2] for name in filesystem.ls(path, detail=False))
    except FileNotFoundError:
        return []


def base_name(url: str) -> str:
    """The file's own name, without its folders or a URL's query."""
    has_query = url.startswith(("http://", "https://"))
    return (url.partition("?")[0] if has_query else url).rstrip("/").rpartition("/")[2]


def beside(output: str, suffix: str) -> str:
    """`x.job.json` for `x.bam`."""
    return f"{output.rpartition('.')[0]}.{suffix}"


def remove(url: str) -> None:
    """Remove a file, or a folder and all in it. It need not exist."""
    with suppress(FileNotFoundError):
        if not is_local(url):
            with reaching(url) as (filesystem, path):
                if url.startswith((STORE_SCHEME, WORK_SCHEME)):
                    filesystem.rm(path, recursive=True, forever=True)
                elif glob.has_magic(path):  # fsspec's `rm` would take it for a pattern.
                    for name in filesystem.find(path):
                        filesystem.rm_file(name)
                else:
                    filesystem.rm(path, recursive=True)
        elif stat.S_ISDIR(os.lstat(url).st_mode):
            shutil.rmtree(url)
        else:
            Path(url).unlink()


def remove_file(url: str) -> None:
    """Remove a file, if there is one. A folder of that name stays; the store keeps its trash."""
    with suppress(FileNotFoundError, IsADirectoryError):
        if is_local(url):
            Path(url).unlink()
        else:
            with reaching(url) as (filesystem, path):
                filesystem.rm_file(path)


def fingerprint(url: str) -> str:
    """Text that changes whenever the file does."""
    if is_local(url):
        status = Path(url).stat()
        return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"
    with reaching(url) as (filesystem, path):
        if url.startswith(("http://", "https://")):  # Their `ukey` is the same for ever.
            # The address, or a redirection's target, may be signed anew each time.
            return str({**filesystem.info(path), "url": None, "name": None})
        if url.startswith("s3://"):  # Its `ukey` changes with the storage class.
            details = filesystem.info(path)
            if details.get("ETag"):
                return f"{details['size']}:{details['ETag']}"
        return str(filesystem.ukey(path))


def stamp(path: str) -> str | None:
    """What two machines agree on if `path` is the same file, or a faithful copy, on both."""
    try:
        status = Path(path).stat()
    except OSError:
        return None
    return "folder" if stat.S_ISDIR(status.st_mode) else f"{status.st_size}:{int(status.st_mtime)}"


def identity(url: str) -> object:
    """A value that is equal for two names of one file, through links too."""
    if url != "-" and is_local(url) and Path(url).exists():
        status = Path(url).stat()
        return status.st_dev, status.st_ino
    return absolute(url)


def refuse_repeats(urls: Sequence[str], advice: str = "Give it once.") -> None:
    """A file that is read twice, under any of its names, would double its reads."""
    seen: dict[object, str] = {}
    for url in urls:
        if (file := identity(url)) in seen:
            raise UsageError(f"{seen[file]} and {url} are the same file. {advice}")
        seen[file] = url


@contextmanager
def naming(url: str) -> Iterator[None]:
    """Put `url` into an OSError that names no file, as a failed write's doesn't."""
    try:
        yield
    except OSError as error:
        if error.errno and not error.filename:
            error.filename = url
        raise
