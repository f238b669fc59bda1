"""Runs the chosen suites, and saves the results as each one ends."""

import json
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import asdict
from datetime import UTC, datetime
from importlib import import_module
from pathlib import Path
from typing import Any

from seal_py import __version__
from seal_py.bench.options import BenchOptions
from seal_py.bench.page import report_page
from seal_py.bench.record import FORMAT, read_suites, with_suite
from seal_py.bench.results import Bars, Figure, Lines
from seal_py.bench.session import Bench
from seal_py.bench.versions import version_of
from seal_py.core import storage
from seal_py.core.errors import SealError
from seal_py.core.locks import locked
from seal_py.core.progress import Progress
from seal_py.core.resources import granted_cores, granted_memory


def bench(
    folder: storage.Location,
    options: BenchOptions | None = None,
    *,
    prepare_only: bool = False,
    progress: Progress | None = None,
) -> dict[str, Any]:
    """Add the suites to `bench.json` and `report.html` in `folder`, and return their record.

    The results of other suites stay in those files, and simulated data and indexes stay in
    `folder`/data for the next run. A suite that fails has an `error`, and the others still run.
    """
    options, folder = options or BenchOptions(), Path(folder).absolute()
    folder.mkdir(parents=True, exist_ok=True)
    circumstances = {
        "seal_version": __version__,
        "started": datetime.now(UTC).isoformat(timespec="seconds"),
        "machine": _machine(),
        "options": asdict(options),
    }
    record: dict[str, Any] = {"format": FORMAT, **circumstances, "suites": {}}
    with (
        locked(folder / "lock"),
        tempfile.TemporaryDirectory(prefix="work-", dir=folder, ignore_cleanup_errors=True) as work,
    ):
        suites = read_suites(folder / "bench.json")
        session = Bench(options, folder / "data", Path(work), progress or Progress())
        for name in options.chosen:
            if prepare_only:
                import_module(f"seal_py.bench.suites.{name}").prepare(session)
                continue
            record["suites"][name] = circumstances | _run_suite(name, session)
            suites = with_suite(suites, name, record["suites"][name])
            saved = json.dumps(record | {"suites": suites}, indent=1)
            storage.write_atomically(f"{folder}/bench.json", saved.encode())
            storage.write_atomically(f"{folder}/report.html", report_page(suites).encode())
    return record


def _run_suite(name: str, session: Bench) -> dict[str, Any]:
    suite = import_module(f"seal_py.bench.suites.{name}")
    session.runs, session.absent, session.found = {}, set(), set()
    started, load = time.monotonic(), os.getloadavg()[0]
    findings, error = [], None
    try:
        suite.prepare(session)
        findings.extend(suite.run(session))
    except SealError as failure:
        error = str(failure)
    runs = [
        {
            "label": label,
            "command": _shortened(cost.command, session),
            "cpu_seconds": round(cost.cpu, 3),
            "wall_seconds": round(cost.wall, 3),
            "peaks": cost.peaks,
        }
        for label, cost in session.runs.items()
    ]
    return {
        "figures": [each.as_json() for each in findings if isinstance(each, Figure)],
        "plots": [asdict(each) for each in findings if isinstance(each, Bars | Lines)],
        "notes": [each for each in findings if isinstance(each, str)],
        "runs": runs,
        "versions": {Path(each).name: version_of(each) for each in sorted(session.found)},
        "absent": sorted(session.absent),
        "error": error,
        "load_at_start": round(load, 2),
        "wall_seconds": round(time.monotonic() - started, 1),
    }


def _shortened(command: str, session: Bench) -> str:
    command = command.replace(f"{sys.executable} -m seal_py", "seal")
    return command.replace(f"{session.work}/", "").replace(str(session.data), "data")


def _machine() -> str:
    model = ""
    if shutil.which("lscpu"):
        listing = subprocess.run(["lscpu"], capture_output=True, text=True, env={"LC_ALL": "C"})
        model = "".join(re.findall(r"^Model name:\s*(.+)", listing.stdout, re.MULTILINE)[:1])
    cores = f"{granted_cores()} cores {model} ({platform.machine()})"
    return f"{cores}, {granted_memory() / 2**30:.0f} GiB, Python {platform.python_version()}"
