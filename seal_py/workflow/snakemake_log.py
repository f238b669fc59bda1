"""Why Snakemake gave up, from the end of its output."""

import errno
import os
import shutil
from pathlib import Path

from seal_py.core.errors import explain_os_error

# Bytes at the end of the output that are searched.
LOG_TAIL = 16 << 10
# Bytes. With less room than this, the error itself may not have been written.
LEAST_ROOM = 64 << 10


def cause_in(log: Path, start: int) -> str:
    """The last error from byte `start` on, or else the last lines. `log` is in logs/."""
    with log.open("rb") as file:
        file.seek(max(file.seek(0, os.SEEK_END) - LOG_TAIL, start))
        text = file.read().decode(errors="replace")
    is_full = shutil.disk_usage(log).free < LEAST_ROOM
    for number in (errno.EDQUOT, errno.ENOSPC):
        if os.strerror(number) in text or (is_full and number == errno.ENOSPC):
            return str(explain_os_error(OSError(number, os.strerror(number), str(log.parents[1]))))
    lines = text.splitlines()
    errors = [number for number, line in enumerate(lines) if line.startswith("Error: ")]
    return "\n".join(lines[errors[-1] :] if errors else lines[-12:]).removeprefix("Error: ")
