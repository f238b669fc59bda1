"""How far a run has come, read from its output folder."""

import csv
import fcntl
import json
import os
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from seal_py.core.errors import InputError
from seal_py.core.storage import Location
from seal_py.workflow.plan import DEMUX_RECORD, RECORD, Plan, read_record

LOCK = ".seal/lock"
SAMPLES_TABLE = "qc/samples.csv"
# The last line of every job's log, before the number.
EXIT_LINE = "Exit status "
# Bytes at a log's end that are searched for the cause of a failure.
LOG_TAIL = 16 << 10

State = Literal["waiting", "running", "done", "failed", "stopped"]


@dataclass(frozen=True)
class SampleStatus:
    name: str
    state: State
    alignments: Path
    reason: str = ""
    log: Path | None = None


@dataclass(frozen=True)
class RunStatus:
    folder: Path
    started: str
    """In ISO 8601, with its time zone."""
    state: State
    samples: list[SampleStatus]
    report: Path | None
    notes: list[str]

    def count(self, state: State) -> int:
        return sum(sample.state == state for sample in self.samples)

    @property
    def verdicts(self) -> Counter[str]:
        """How many samples the report gives each verdict, once it is written."""
        with suppress(FileNotFoundError), (self.folder / SAMPLES_TABLE).open(newline="") as file:
            return Counter(row["verdict"] for row in csv.DictReader(file) if self.report)
        return Counter()

    @property
    def share(self) -> float:
        """Of the samples, those that have ended, well or badly."""
        return (self.count("done") + self.count("failed")) / len(self.samples)


def list_runs(folder: Location) -> list[RunStatus]:
    """The runs in `folder` itself and up to two levels below it, newest first."""
    runs = []
    for pattern in (RECORD, f"*/{RECORD}", f"*/*/{RECORD}"):
        for record in Path(folder).glob(pattern):
            with suppress(InputError, OSError):
                runs.append(run_status(record.parent))
    return sorted(runs, key=lambda run: run.started, reverse=True)


def run_status(output: Location) -> RunStatus:
    output = Path(output)
    record = read_record(output)
    plan, state = record["plan"], record["state"]
    if state == "running" and not _is_locked(output / LOCK):
        state = "stopped"
    samples = [_sample_status(output, plan, stem, state) for stem in plan.samples]
    report = output / "report.html"
    found = report if report.exists() else None
    notes = [*record["notes"], *(_flowcell_notes(output, plan) if found else ())]
    return RunStatus(output, record["started"], state, samples, found, notes)


def jobs_of(plan: Plan, stem: str) -> Iterator[tuple[str, str]]:
    """The rule and the wildcard of each job that a sample goes through, in order."""
    sample = plan.samples[stem]
    yield "index", plan.reference_key(sample.reference)
    yield from (("demux", flowcell) for flowcell in sample.flowcells)
    marking = [] if sample.duplicates == "ignore" else ["markdup"]
    recalibrating = ["recab_table", "recab_apply", "recount"] if sample.known_sites else []
    steps = ["align", *marking, "readsort", *recalibrating, "qc"]
    yield from ((rule, stem) for rule in (["seqal"] if plan.mode == "fused" else steps))


def cause_in(log: Path, start: int = 0) -> str:
    """The last error message in a log from byte `start` on, or else its last lines."""
    lines = [line for line in _tail(log, start) if not line.startswith(EXIT_LINE)]
    errors = [number for number, line in enumerate(lines) if line.startswith("Error: ")]
    return "\n".join(lines[errors[-1] :] if errors else lines[-12:]).removeprefix("Error: ")


def _flowcell_notes(output: Path, plan: Plan) -> Iterator[str]:
    """Such as why most of a lane matches no sample."""
    for flowcell in plan.flowcells.values():
        record = output / flowcell.output / DEMUX_RECORD
        if record.exists() and (output / flowcell.output / "checksums.md5").exists():
            notes = json.loads(record.read_bytes())["notes"]
            yield from (f"Flowcell {flowcell.id}: {note}" for note in notes)


def _sample_status(output: Path, plan: Plan, stem: str, run: State) -> SampleStatus:
    name, alignments = plan.samples[stem].name, output / plan.alignments(stem)
    for rule, wildcard in jobs_of(plan, stem):
        log = output / "logs" / rule / f"{wildcard}.log"
        last = (_tail(log) or [""])[-1]
        if not log.exists() or last == f"{EXIT_LINE}0":
            continue
        if run == "stopped":
            return SampleStatus(name, "stopped", alignments)
        status = last.removeprefix(EXIT_LINE)
        if status in ("1", "2"):
            return SampleStatus(name, "failed", alignments, cause_in(log), log)
        if run == "running" and status == last:
            return SampleStatus(name, "running", alignments)
        reason = (
            f"The {rule} job crashed, or was killed for lack of memory or time. "
            "On Slurm, .snakemake/slurm_logs may say which."
        )
        return SampleStatus(name, "failed", alignments, reason, log)
    done = alignments.exists() and Path(f"{alignments}.md5").exists()
    return SampleStatus(name, "done" if done else "waiting", alignments)


def _tail(log: Path, start: int = 0) -> list[str]:
    try:
        with log.open("rb") as file:
            file.seek(max(file.seek(0, os.SEEK_END) - LOG_TAIL, start))
            return file.read().decode(errors="replace").splitlines()
    except FileNotFoundError:
        return []


def _is_locked(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except FileNotFoundError:
        return False
    except OSError:
        return True  # Or the file system has no locks, and then the file's presence must do.
    return False
