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

__all__ = ["GZIP_WINDOW", "HAS_ISAL", "gzip_reader", "joined_crc32", "zlib"]

# The `wbits` that stand for a gzip header and checksum.
GZIP_WINDOW = 31


def gzip_reader(file: Any, read_bytes: int) -> Any:
    """What the library's `gzip.open` wraps, which can't be told how much to read at a time."""
    return zlib._GzipReader(file, read_bytes)  # type: ignore[attr-defined]


def joined_crc32(first: int, second: int, second_bytes: int) -> int:
    """The CRC-32 of one text followed by another, from theirs."""
    return int(zlib.crc32_combine(first, second, second_bytes))  # type: ignore[attr-defined]
