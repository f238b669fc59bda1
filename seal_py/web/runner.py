"""The process that runs one of the page's jobs, in that job's folder."""

import errno
import os
import pickle
import resource
import signal
import sys
import threading
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from seal_py.core.errors import SealError, explain_os_error
from seal_py.core.options import JobOptions
from seal_py.core.progress import Progress
from seal_py.web.options import Limits
from seal_py.web.performing import run_test, run_whole
from seal_py.web.store import JobSpec, write_json
from seal_py.web.wording import for_the_form, showable

RESULT = "result.json"
# The last notes and printed lines that the page keeps.
MAX_NOTES = 50


@dataclass(frozen=True)
class Request:
    spec: JobSpec
    options: JobOptions
    limits: Limits
    is_test: bool = False


class ProgressFile(Progress):
    """Keeps `progress.json` up to date for the status page."""

    def __init__(self) -> None:
        self.notes: list[str] = []
        self._stages: dict[str, dict[str, Any]] = {}
        self._counters: dict[str, Mapping[str, int]] = {}

    def start(self, stage: str) -> None:
        self._stage = stage
        self.advance(0, None, {})

    def advance(self, tasks: int, share: float | None, counters: Mapping[str, int]) -> None:
        self._stages[self._stage] = {"name": self._stage, "tasks": tasks, "share": share}
        self._counters[self._stage] = counters
        self._save()

    def note(self, message: str) -> None:
        self.notes = [*self.notes, showable(message)][-MAX_NOTES:]
        self._save()

    def conclude(self, record: Mapping[str, Any]) -> None:
        for stage in record["stages"]:
            self._stage = stage["name"]
            self.advance(stage["tasks"], 1, stage["counters"])

    def _save(self) -> None:
        totals: Counter[str] = Counter()
        for counters in self._counters.values():
            totals.update({showable(name): amount for name, amount in counters.items()})
        stages = [stage for stage in self._stages.values() if stage["name"] != "load"]
        progress = {"stages": stages, "counters": totals, "notes": self.notes}
        write_json(Path("progress.json"), progress | {"folder": str(Path.cwd())})


def main() -> None:
    request: Request = pickle.load(sys.stdin.buffer)
    # The supervisor explains a breach. These stop what grows too fast for it to see in time.
    _restrict(resource.RLIMIT_DATA, 2 * request.limits.memory)
    _restrict(resource.RLIMIT_FSIZE, 2 * request.limits.output)
    _restrict(resource.RLIMIT_CORE, 0)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    threading.Thread(target=_end_with_the_server, daemon=True).start()
    progress = ProgressFile()
    spec, options = request.spec, replace(request.options, progress=progress)
    result: dict[str, Any] = {}
    with suppress(KeyboardInterrupt):
        try:
            if request.is_test:
                run_test(spec, options, result)
            else:
                progress.conclude(run_whole(spec, options))
        except (SealError, OSError, MemoryError) as error:
            result["error"] = _explain(error, request.limits)
        write_json(Path(RESULT), {**result, "notes": progress.notes})


def _explain(error: Exception, limits: Limits) -> str:
    cause = error.__cause__ or error
    if isinstance(cause, MemoryError):
        return limits.too_much_memory()
    if isinstance(cause, OSError) and cause.errno == errno.EFBIG:
        return limits.too_much_output()
    return for_the_form(str(explain_os_error(error) if isinstance(error, OSError) else error))


def _restrict(kind: int, limit: int) -> None:
    current, _ = resource.getrlimit(kind)
    if current == resource.RLIM_INFINITY or limit < current:
        resource.setrlimit(kind, (limit, limit))


def _end_with_the_server() -> None:
    os.read(sys.stdin.fileno(), 1)
    os.kill(os.getpid(), signal.SIGTERM)
