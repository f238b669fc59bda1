"""Progress on standard error: a bar on a terminal, plain lines in a log."""

import sys
import time
from collections.abc import Callable, Mapping

import click

from seal_py.core.progress import Progress
from seal_py.core.secrets import masked

# Seconds between a log's lines within one stage.
LOG_INTERVAL = 30
# Seconds between a workflow job's reports within one stage.
REPORT_INTERVAL = 2


def terminal_progress(quiet: bool) -> Progress:
    if quiet:
        return Notes()
    return Bar() if sys.stderr.isatty() else Log()


def _describe(tasks: int, counters: Mapping[str, int], detail: str) -> str:
    """The first counter that a stage's tasks add to is its headline."""
    name, amount = next(iter(counters.items()), ("task" if tasks == 1 else "tasks", tasks))
    return f"{amount:,} {name.replace('_', ' ')}" + f"; {detail}" * bool(detail)


class Notes(Progress):
    _detail = ""

    def detail(self, text: str) -> None:
        self._detail = text

    def note(self, message: str) -> None:
        click.echo(f"Note: {masked(message)}", err=True)


class Log(Notes):
    def start(self, stage: str) -> None:
        self._stage = stage
        self._state = ""
        self._started = self._logged = time.monotonic()

    def advance(self, tasks: int, share: float | None, counters: Mapping[str, int]) -> None:
        self._state = _describe(tasks, counters, self._detail)
        if time.monotonic() - self._logged > LOG_INTERVAL:
            self._log("" if share is None else f" ({share:.0%})")

    def finish(self) -> None:
        if self._state:
            self._log("")

    def _log(self, share: str) -> None:
        self._logged = time.monotonic()
        seconds = self._logged - self._started
        click.echo(f"{self._stage}: {self._state}{share} in {seconds:.1f} s", err=True)


class ReportingLog(Log):
    """A workflow job's log, which also tells `report` how far its stage is."""

    def __init__(self, report: Callable[[str], None]) -> None:
        self._report = report

    def start(self, stage: str) -> None:
        super().start(stage)
        self._report(stage)
        self._reported = time.monotonic()

    def advance(self, tasks: int, share: float | None, counters: Mapping[str, int]) -> None:
        super().advance(tasks, share, counters)
        if share is not None and time.monotonic() - self._reported >= REPORT_INTERVAL:
            self._report(f"{self._stage} {share:.0%}")
            self._reported = time.monotonic()


class Bar(Notes):
    def start(self, stage: str) -> None:
        from rich import console, progress

        self._bar = progress.Progress(
            progress.TextColumn("{task.description:<14}", markup=False),
            progress.BarColumn(),
            progress.TaskProgressColumn(),
            progress.TimeElapsedColumn(),
            progress.TextColumn("{task.fields[state]}", markup=False),
            console=console.Console(stderr=True),
            refresh_per_second=2,
            redirect_stdout=False,
        )
        self._task = self._bar.add_task(stage, total=None, state="")
        self._bar.start()

    def advance(self, tasks: int, share: float | None, counters: Mapping[str, int]) -> None:
        total = None if share is None else 1
        state = _describe(tasks, counters, self._detail)
        self._bar.update(self._task, total=total, completed=share, state=state)

    def finish(self) -> None:
        self._bar.stop()
