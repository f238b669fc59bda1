"""Each peer's version, as it states it."""

import re
import subprocess
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path

# What makes a program print its version, where `--version` does not.
_ARGUMENTS = {
    "bwa": (),
    "elprep": (),
    "minibwa": ("version",),
    "snap-aligner": (),
    "PicardCommandLine": ("MarkDuplicates", "--version"),
}
# The first number with a dot that stands as a word, which the time in a line of a log does not.
_VERSION = re.compile(r"(?:^|\s|[a-z]:)v?(\d+\.\d+(?:[-+.]\w+|\w)*)")
PATIENCE_SECONDS = 60


@cache
def version_of(program: str) -> str:
    """`program` is a path, or the name of a Python package."""
    if not Path(program).is_absolute():
        return metadata.version(program)
    with suppress(OSError, subprocess.TimeoutExpired):
        printed = subprocess.run(
            [program, *_ARGUMENTS.get(Path(program).name, ("--version",))],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=PATIENCE_SECONDS,
        ).stdout.decode(errors="replace")
        if found := _VERSION.search(printed):
            return found[1]
    return "(version unknown)"
