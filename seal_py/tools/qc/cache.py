"""Arrays that take a pass over a large file, kept in this node's cache."""

import hashlib
import io
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from seal_py.core import storage
from seal_py.core.locks import locked

# Changes whenever what is kept does.
VERSION = 1
KEPT_SECONDS = 30 * 24 * 3600

Arrays = dict[str, NDArray[Any]]


def packed(arrays: Mapping[str, Any]) -> bytes:
    file = io.BytesIO()
    np.savez(file, **arrays)
    return file.getvalue()


def unpacked(path: storage.Location) -> Arrays:
    with open(path, "rb") as file:
        return dict(np.load(file))


def cached(urls: Sequence[str], settings: object, make: Callable[[], Arrays]) -> Arrays:
    """What `make` gives for these files. A job must not fail for want of a cache."""
    if any(map(storage.is_stream, urls)):
        return make()
    facts = VERSION, settings, [(url, storage.fingerprint(url)) for url in urls]
    arrays = None
    with suppress(OSError):
        folder = storage.cache_folder() / "qc"
        folder.mkdir(exist_ok=True)
        path = folder / f"{hashlib.sha256(ascii(facts).encode()).hexdigest()}.npz"
        with locked(path.with_suffix(".lock")):
            with suppress(FileNotFoundError, BadZipFile, EOFError, ValueError):
                return unpacked(path)
            arrays = make()
            storage.write_atomically(str(path), packed(arrays))
        for each in folder.iterdir():
            if each.stat().st_atime < time.time() - KEPT_SECONDS:
                each.unlink()
    return make() if arrays is None else arrays
