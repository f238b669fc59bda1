"""The interfaces of zlib and gzip, from the library that is the faster on this architecture.

Its `crc32` releases the GIL, as that of the `deflate` package does not.
"""

import platform
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import gzip
    import zlib
elif platform.machine() == "x86_64":
    from isal import igzip as gzip
    from isal import isal_zlib as zlib
else:
    from zlib_ng import gzip_ng as gzip
    from zlib_ng import zlib_ng as zlib

__all__ = ["GZIP_WINDOW", "gzip", "joined_crc32", "zlib"]

# The `wbits` that stand for a gzip header and checksum.
GZIP_WINDOW = 31


def joined_crc32(first: int, second: int, second_bytes: int) -> int:
    """The CRC-32 of one text followed by another, from theirs."""
    return int(zlib.crc32_combine(first, second, second_bytes))  # type: ignore[attr-defined]
