"""One run of `seal bench`: its folders, the peers that it finds, and the commands that it times."""

import os
import shutil
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from seal_py.bench import measure
from seal_py.bench.measure import Command, Cost, Probe
from seal_py.bench.options import BenchOptions
from seal_py.core.progress import Progress

SEAL = (sys.executable, "-m", "seal_py")
# Where Debian installs Mason.
MASON_FOLDER = "/usr/lib/seqan/bin"
# Seconds. A command that takes longer is steady enough to be run once.
SHORT_SECONDS = 8


@dataclass
class Bench:
    options: BenchOptions
    data: Path
    """Simulated data and indexes, kept from run to run."""
    work: Path
    """Outputs, removed when the run ends."""
    progress: Progress
    runs: dict[str, Cost] = field(default_factory=dict)
    """The current suite's commands, by label."""
    absent: set[str] = field(default_factory=set)
    """What the current suite has looked for in vain."""
    found: set[str] = field(default_factory=set)
    """The paths of the programs, and the names of the packages, that it has found."""
    _done: dict[str, Cost] = field(default_factory=dict)

    def find(self, program: str) -> str | None:
        path = shutil.which(program, path=os.pathsep.join([*os.get_exec_path(), MASON_FOLDER]))
        if path is None:
            self.absent.add(program)
        else:
            self.found.add(str(Path(path).absolute()))
        return path

    def cached(self, name: str, make: Callable[[Path], object]) -> Path:
        """A folder in `data` that `make` has filled, now or in an earlier run."""
        folder = self.data / name
        if not folder.exists():
            self.progress.note(f"Making {name}")
            partial = self.data / f"{name}.partial"
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir(parents=True)
            make(partial)
            partial.rename(folder)
        return folder

    def run(
        self,
        *pipeline: Command,
        output: Path | None = None,
        environment: Mapping[str, str] | None = None,
        probe: Probe | None = None,
    ) -> Cost:
        """Run a command once, and keep no record of it."""
        ours = {"SEAL_CACHE": str(self.data / "cache"), "SEAL_CLUSTER": "", **(environment or {})}
        return measure.run(*pipeline, output=output, environment=ours, probe=probe)

    def time(
        self,
        label: str,
        *pipeline: Command,
        into: Path | None = None,
        short_seconds: float = SHORT_SECONDS,
        **settings: Any,
    ) -> Cost:
        """Time a command, unless another suite has under the same label.

        `into` is an output folder, made empty for each run. A command is repeated if it takes under
        `short_seconds`. `settings` go to `run`.
        """
        if label not in self._done:
            self.progress.note(f"Timing {label}")
            costs: list[Cost] = []
            while not costs or (
                len(costs) < self.options.repeats and costs[0].wall < short_seconds
            ):
                if into:
                    shutil.rmtree(into, ignore_errors=True)
                    into.mkdir()
                os.sync()  # Or this command would wait for the last one's output.
                costs.append(self.run(*pipeline, **settings))
            self._done[label] = sorted(costs, key=lambda cost: cost.wall)[len(costs) // 2]
        self.runs[label] = self._done[label]
        return self.runs[label]

    def seal(self, *arguments: object, threads: int | None = None) -> Command:
        return [*SEAL, *arguments, "-q", "-t", threads or self.options.threads]
