"""The stage that a running job is in, which it leaves in a file for whoever watches the run."""

from contextlib import suppress
from pathlib import Path

from seal_py.core import storage

_FOLDER = ".seal/progress"


def write_stage(output: Path, job_id: str, text: str) -> None:
    with suppress(OSError):  # It must not fail the job.
        storage.write_atomically(str(output / _FOLDER / job_id), text.encode())


def read_stage(output: Path, job_id: str) -> str:
    """Such as `align 42%`, or nothing."""
    with suppress(OSError):
        return (output / _FOLDER / job_id).read_text("utf-8")
    return ""


def clear_stage(output: Path, job_id: str) -> None:
    with suppress(OSError):
        (output / _FOLDER / job_id).unlink()
