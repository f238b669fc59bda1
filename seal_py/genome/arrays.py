"""Named arrays in one file, and a cache of those that take a pass over a large input."""

import io
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from seal_py.core.cache import CacheError, user_cache
from seal_py.core.storage import Location

# Changes whenever what is kept does.
VERSION = 2

Arrays = dict[str, NDArray[Any]]


def packed(arrays: Mapping[str, Any]) -> bytes:
    file = io.BytesIO()
    np.savez(file, **arrays)
    return file.getvalue()


def unpacked(path: Location) -> Arrays:
    with open(path, "rb") as file:
        return dict(np.load(file))


def cached(urls: Sequence[str], facts: object, make: Callable[[], Arrays]) -> Arrays:
    """What `make` gives for these files. A job must not fail for want of a cache."""
    once = cache(make)
    try:
        return unpacked(
            user_cache().get("npz", (VERSION, facts), urls, lambda p: p.write_bytes(packed(once())))
        )
    except (CacheError, BadZipFile, EOFError):
        return once()
