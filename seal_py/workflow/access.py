"""A file that replaces a private one is private too.

The old file is gone before its successor comes, so an empty one with its permissions stands in.
"""

import stat
import uuid
from collections.abc import Iterable
from pathlib import Path

from seal_py.core.storage import keep_private

_STAND_INS = ".seal/access"
_READ_BY_ALL = stat.S_IRGRP | stat.S_IROTH


def remember_access(output: Path, names: Iterable[str]) -> None:
    for name in names:
        path, stand_in = output / name, output / _STAND_INS / name
        if path.exists() and path.stat().st_mode & _READ_BY_ALL == _READ_BY_ALL:
            stand_in.unlink(missing_ok=True)
        elif path.exists():
            write_like(stand_in, b"", path)


def private_model(output: Path, *names: str) -> Path | None:
    """A file with the permissions of the first of `names` that was private."""
    return next(filter(Path.is_file, (output / _STAND_INS / name for name in names)), None)


def write_like(path: Path, content: bytes, model: Path | None) -> None:
    """Whole or not at all, and at no time open to anyone who can't read `model`."""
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
