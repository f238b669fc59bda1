"""Writing part of a large file past the page cache.

Cached, an output would push out the index and the parts still to copy, and the kernel would spend
more time on finding pages for it than on the copy.
"""

import errno
import mmap
import os
from collections.abc import Iterable

import numpy as np

# Bytes in one write: a multiple of every block size, and enough to keep a disk or a server busy.
WRITE_BYTES = 4 << 20


def write_directly(path: str, start: int, chunks: Iterable[bytes]) -> None:
    """`start` is a multiple of `WRITE_BYTES`. The bytes are on the disk when this returns."""
    aligned = np.frombuffer(mmap.mmap(-1, WRITE_BYTES, mmap.MAP_PRIVATE), np.uint8)
    with open(path, "r+b") as file:
        at, filled, is_direct = start, 0, True
        for chunk in (np.frombuffer(each, np.uint8) for each in chunks):
            while size := min(len(chunk), WRITE_BYTES - filled):
                aligned[filled : filled + size] = chunk[:size]  # numpy releases the GIL.
                chunk, filled = chunk[size:], filled + size
                if filled == WRITE_BYTES:
                    if not (is_direct := is_direct and _wrote_directly(path, at, aligned.data)):
                        file.seek(at)
                        file.write(aligned.data)
                    at, filled = at + WRITE_BYTES, 0
        file.seek(at)
        file.write(aligned.data[:filled])
        file.flush()
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), start, file.tell() - start, os.POSIX_FADV_DONTNEED)


def _wrote_directly(path: str, at: int, aligned: memoryview) -> bool:
    """False where the file system can't."""
    try:
        with open(os.open(path, os.O_WRONLY | os.O_DIRECT), "wb", buffering=0) as file:
            return os.pwrite(file.fileno(), aligned, at) == len(aligned)
    except OSError as error:
        if error.errno != errno.EINVAL:
            raise
        return False
