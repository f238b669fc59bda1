"""The interface of zlib, from the library that is the faster on this architecture.

Its `crc32` releases the GIL, as that of the `deflate` package does not.
"""

import platform
from typing import TYPE_CHECKING, Any

HAS_ISAL = platform.machine() == "x86_64"

if TYPE_CHECKING:
    import zlib
elif HAS_ISAL:
    from isal import isal_zlib as zlib
else:
    from zlib_ng import zlib_ng as zlib

__all__ = ["GZIP_WINDOW", "HAS_ISAL", "gzip_reader", "zlib"]

# The `wbits` that stand for a gzip header and checksum.
GZIP_WINDOW = 31


def gzip_reader(file: Any, read_bytes: int) -> Any:
    """What the library's `gzip.open` wraps, which can't be told how much to read at a time."""
    return zlib._GzipReader(file, read_bytes)  # type: ignore[attr-defined]
