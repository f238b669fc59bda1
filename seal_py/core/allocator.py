"""Keeps glibc from handing each freed batch back to the kernel.

By default it does, with the GIL held, and the next batch is then paid for again in page faults.
"""

import ctypes

_TRIM_THRESHOLD, _TOP_PAD, _MMAP_THRESHOLD = -1, -2, -3
# Bytes. glibc allows no larger threshold, and its threads' heaps are twice that.
_LARGEST = 32 << 20


def reuse_freed_memory(task_memory: int) -> None:
    """Tune malloc for the whole process, which must therefore be Seal's own."""
    if set_option := getattr(ctypes.CDLL(None), "mallopt", None):
        size = min(task_memory // 16, _LARGEST)
        set_option(_MMAP_THRESHOLD, size)
        set_option(_TOP_PAD, 2 * size)
        set_option(_TRIM_THRESHOLD, 2 * size)
