"""`bench.json`, which gathers the latest results of every suite that has run in its folder."""

import json
from pathlib import Path
from typing import Any

from seal_py.bench.catalogue import SUITES
from seal_py.core.errors import InputError

FORMAT = 1
# When, where and how a suite ran. At the top of the file, these keys describe the latest run.
CIRCUMSTANCES = ("seal_version", "started", "machine", "options")

Suites = dict[str, dict[str, Any]]


def read_suites(path: Path) -> Suites:
    """A suite with no circumstances of its own has those of its file."""
    if not path.exists():
        return {}
    try:
        record = json.loads(path.read_bytes())
        if record["format"] != FORMAT:
            raise InputError(f"{path} is from a later Seal. Name another folder with -o.")
        shared = {key: record[key] for key in CIRCUMSTANCES}
        return {name: shared | suite for name, suite in record["suites"].items()}
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(
            f"{path} does not hold Seal's results. Move it, or name another folder with -o."
        ) from error


def with_suite(suites: Suites, name: str, result: dict[str, Any]) -> Suites:
    """A run that failed does not take the place of whole results."""
    if result["error"] and name in suites and not suites[name]["error"]:
        result = suites[name] | {"later_error": result["error"]}
    suites = suites | {name: result}
    return {name: suites[name] for name in SUITES if name in suites} | suites
