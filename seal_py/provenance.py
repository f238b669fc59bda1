"""Which source this Seal was built from. The build runs this file too, so it imports no other."""

import subprocess
from contextlib import suppress
from pathlib import Path


def source_commit() -> str | None:
    """The git commit, with `-dirty` if the checkout had other changes. None if it is unknown."""
    package = Path(__file__).resolve().parent
    with suppress(OSError):
        return (package / "COMMIT").read_text()
    # Without this check, git would name the commit of whatever checkout holds the environment.
    if (package.parent / ".git").exists():
        describe = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
        with suppress(OSError, subprocess.CalledProcessError):
            done = subprocess.run(describe, cwd=package, capture_output=True, text=True, check=True)
            return done.stdout.strip()
    return None
