"""What tests need from outside: other programs, the shared data, and the `seal` command."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

PROJECT = Path(__file__).resolve().parents[1]
SEAL = [sys.executable, "-m", "seal_py"]


def shared(relative):
    """A path under ../shared/data. Skips the test if it is absent."""
    path = PROJECT.parent / "shared" / "data" / relative
    if not path.exists():
        pytest.skip(f"../shared/data/{relative} is absent")
    return path


def program(name):
    """The path of an outside program, this environment's first. Skips the test if it is absent."""
    path = shutil.which(name, path=Path(sys.executable).parent) or shutil.which(name)
    if os.environ.get("SEAL_QUICK"):
        pytest.skip("outside programs are left out")
    if path is None:
        pytest.skip(f"{name} is not installed")
    return path


def run(name, *arguments, **options):
    """Run an outside program, which must succeed, and return what it printed."""
    command = [program(name), *map(str, arguments)]
    # `make sanitize` preloads a runtime that is meant for Seal alone.
    options["env"] = {**options.get("env", os.environ), "LD_PRELOAD": ""}
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-2000:]
    return done.stdout


def seal(*arguments, status=0, **options):
    """Run `seal`, which must end with `status` and without a traceback."""
    options.setdefault("text", True)
    done = subprocess.run([*SEAL, *map(str, arguments)], capture_output=True, **options)
    assert done.returncode == status, done.stderr
    assert "Traceback" not in str(done.stderr), done.stderr
    return done


def held_at(name):
    """An environment in which a job waits for ever before it writes a file of that name.

    A signal then can't come too late, however busy the machine.
    """
    folders = [str(PROJECT / "tests/holding"), *filter(None, [os.environ.get("PYTHONPATH")])]
    folder, _, file = f"*/{name}".rpartition("/")
    held = {
        "PYTHONPATH": os.pathsep.join(folders),
        "SEAL_TEST_HELD_AT": f"{folder}/.{file}.*.partial",
    }
    return {**os.environ, **held}


def blocks(page, language):
    """The fenced blocks of one language in a page of the manual."""
    return re.findall(rf"```{language}\n(.*?)```", (PROJECT / page).read_text(), re.DOTALL)


def run_blocks(page, folder, *needed, skipped=()):
    """Run a page's shell blocks as one script, with the outside programs `needed` on its path."""
    chosen = (block for block in blocks(page, "sh") if block not in skipped)
    script = ["set -euo pipefail", f'seal() {{ {shlex.join(SEAL)} "$@"; }}', *chosen]
    folders = [Path(each).parent for each in (sys.executable, *map(program, needed))]
    path = os.pathsep.join([*map(str, folders), os.environ["PATH"]])
    done = subprocess.run(
        ["bash", "-c", "\n".join(script)],
        cwd=folder,
        env={**os.environ, "PATH": path},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr[-3000:]
    return done
