"""`--wait`: knowing when an instrument has finished copying its run folder."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from seal_py.core import storage
from seal_py.core.errors import InputError, UsageError
from seal_py.core.progress import Progress
from seal_py.workflow.config import Config
from seal_py.workflow.options import FILE_KEYS

COPIED = "CopyComplete.txt"
# These say only that the bases are called. Older instruments write nothing later.
CALLED = ("RTAComplete.txt", "RTAComplete.xml")
POLL_SECONDS = 5
# Seconds without a change to the base calls, where no file says that they came before it.
QUIET_SECONDS = 300


def wait_for_runs(
    config: Config, progress: Progress, is_cleaned: Callable[[str], object] = lambda folder: False
) -> None:
    folders = [entry["folder"].rstrip("/") for entry in config.get("runs", [])]
    if not folders:
        raise UsageError("--wait is for run folders, and none is given. Check the input's name.")
    folders = [folder for folder in folders if not is_cleaned(folder)]
    # A slip must show now, and not in two days.
    for url in [
        *folders,
        *(url for key in FILE_KEYS for url in storage.absolutes(config.get(key))),
    ]:
        if not storage.exists(url):
            raise InputError(f"{url} does not exist. Check its name and folder.")
    for folder in folders:
        if pause := seconds_to_wait(folder):
            progress.note(f"Waiting for the instrument to finish copying {folder}.")
        while pause:
            time.sleep(pause)
            pause = seconds_to_wait(folder)


def seconds_to_wait(folder: str) -> float:
    """How long to wait before the next look, or 0 if the run is all there."""
    mark = next((name for name in (COPIED, *CALLED) if storage.exists(f"{folder}/{name}")), None)
    if not storage.is_local(folder):
        return 0 if mark == COPIED else POLL_SECONDS
    calls = Path(folder, "Data/Intensities/BaseCalls")
    # Every instrument that writes CBCL also says when it has copied.
    if not mark or (mark != COPIED and any(calls.glob("L*/C1.1/*.cbcl"))):
        return POLL_SECONDS
    marked, changed = Path(folder, mark).stat().st_ctime, _last_change(calls)
    if not changed:
        return POLL_SECONDS
    # A second copy, as by rsync, may bring the mark before the base calls.
    if mark == COPIED and marked >= changed:
        return 0
    return min(max(max(marked, changed) + QUIET_SECONDS - time.time(), 0), QUIET_SECONDS / 10)


def _last_change(folder: Path) -> float:
    """When a file below `folder` was last written. A copy can't set that time back."""
    last = 0.0
    for parent, _, names in os.walk(folder, followlinks=True):
        for name in names:
            with suppress(FileNotFoundError):
                last = max(last, Path(parent, name).stat().st_ctime)
    return last
