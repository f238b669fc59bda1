"""Keeps glibc from handing each freed batch back to the kernel.

By default it does, with the GIL held, and the next batch is then paid for again in page faults.
"""

import ctypes
import mmap
from pathlib import Path

_TRIM_THRESHOLD, _TOP_PAD, _MMAP_THRESHOLD = -1, -2, -3
# Bytes. glibc allows no larger threshold, and its threads' heaps are twice that.
_LARGEST = 32 << 20
# Bytes. Less than the interpreter is allowed, as a task grows between two looks.
_INTERPRETER = 24 << 20

# Bytes of the process's own memory up to which freed pages are kept. None if it is not Seal's.
_most_kept: int | None = None


def reuse_freed_memory(task_memory: int, tasks: int) -> None:
    """Tune malloc for the whole process, which must therefore be Seal's own."""
    global _most_kept
    if set_option := getattr(ctypes.CDLL(None), "mallopt", None):
        size = min(task_memory // 16, _LARGEST)
        set_option(_MMAP_THRESHOLD, size)
        set_option(_TOP_PAD, 2 * size)
        set_option(_TRIM_THRESHOLD, 2 * size)
        _most_kept = _INTERPRETER + task_memory * tasks


def release_surplus() -> None:
    """Hand back the holes in the heaps, which glibc never does, if they would pass the limit."""
    if _most_kept is not None:
        _, resident, shared, *_ = map(int, Path("/proc/self/statm").read_bytes().split())
        if (resident - shared) * mmap.PAGESIZE > _most_kept:
            ctypes.CDLL(None).malloc_trim(0)
