"""`seal clean --yes`, in a process that gets SIGKILL once it has made so many changes."""

import multiprocessing
import os
import signal
import sys
from pathlib import Path

from seal_py.api import JobOptions, clean


def clean_until_killed(folder, changes):
    """Whether it was killed before its end."""
    process = multiprocessing.get_context("fork").Process(target=_clean, args=(folder, changes))
    process.start()
    process.join()
    assert process.exitcode in (0, -signal.SIGKILL)
    return bool(process.exitcode)


def _clean(folder, changes):
    def count(event, arguments):
        nonlocal changes
        if event in ("os.rename", "os.remove", "os.link", "os.utime"):
            path = Path(str(arguments[0]))
            if path.is_relative_to(folder.resolve()) and "lock" not in path.name:
                changes -= 1
                if changes < 0:
                    os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(count)
    assert not clean(folder, yes=True, options=JobOptions(1)).failures
