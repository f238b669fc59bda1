"""What Linux knows of processes."""

import ctypes
import os
from pathlib import Path

_SET_PARENT_DEATH_SIGNAL = 1
# Looked up now, as a child between fork and exec must not take the loader's lock.
_prctl = ctypes.CDLL(None).prctl


def die_with_parent(signal_number: int) -> None:
    """Get this signal when the thread that started this process ends, even by a kill."""
    _prctl(_SET_PARENT_DEATH_SIGNAL, signal_number)


def this_kernel() -> str:
    """An id that all of a node's containers share, until it is restarted."""
    return Path("/proc/sys/kernel/random/boot_id").read_text().strip()


def this_machine() -> str:
    """An id that two processes share only if each can look the other up."""
    return f"{this_kernel()}-{Path('/proc/self/ns/pid').stat().st_ino}-{os.getuid()}"


def start_time(process_id: int) -> int | None:
    """What tells a process from a later one with its id. None if it has ended."""
    try:
        state, *fields = Path(f"/proc/{process_id}/stat").read_bytes().rpartition(b")")[2].split()
    except (FileNotFoundError, ProcessLookupError):
        return None
    return None if state in b"ZX" else int(fields[18])
