"""A file that replaces a private one is private too.

The old file is gone before its successor comes, so an empty one with its permissions stands in.
"""

import os
import stat
import uuid
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from seal_py.core.storage import keep_private

_STAND_INS = ".seal/access"
_ACCESS_LIST = "system.posix_acl_access"
_OWNER_ONLY = stat.S_IRUSR | stat.S_IWUSR
_READ_BY_ALL = stat.S_IRGRP | stat.S_IROTH


def remember_access(output: Path, names: Iterable[str]) -> None:
    for name in names:
        path, stand_in = output / name, output / _STAND_INS / name
        if path.exists() and not is_private(path):
            stand_in.unlink(missing_ok=True)
        elif path.exists():
            write_like(stand_in, b"", path)


def hand_over(output: Path, names: Iterable[str], folder: Path | None) -> None:
    """Close the private files among `names` to their old customer. They are left to their owner,
    and to the group of the new customer's `folder` if that is private too."""
    for path in (place / name for name in names for place in (output, output / _STAND_INS)):
        with suppress(OSError):  # It is absent, or the file system has no permissions.
            if is_private(path):
                path.chmod(_OWNER_ONLY)
                with suppress(OSError):
                    os.removexattr(path, _ACCESS_LIST)
                if folder and is_private(folder):
                    os.chown(path, -1, folder.stat().st_gid)
                    path.chmod(_OWNER_ONLY | folder.stat().st_mode & stat.S_IRGRP)


def is_private(path: Path) -> bool:
    return path.stat().st_mode & _READ_BY_ALL != _READ_BY_ALL


def private_model(output: Path, *names: str) -> Path | None:
    """A file with the permissions of the first of `names` that was private."""
    return next(filter(Path.is_file, (output / _STAND_INS / name for name in names)), None)


def write_like(path: Path, content: bytes, model: Path | None) -> None:
    """Write a file whole or not at all, and never open to anyone who can't read `model`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("xb") as file:
            if model:
                keep_private(partial, model)
            file.write(content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
