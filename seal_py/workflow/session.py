"""One invocation of Snakemake: what its Snakefile does before, around and after the jobs."""

import json
import os
import platform
import shlex
import shutil
import signal
import sys
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from importlib.metadata import version
from pathlib import Path
from types import FrameType
from typing import Any, Self

import psutil
from snakemake_interface_executor_plugins import utils as plugin_utils

from seal_py import __version__
from seal_py.core import storage
from seal_py.core.errors import SealError, explain_os_error
from seal_py.core.locks import is_locked
from seal_py.provenance import source_commit
from seal_py.workflow import OTHER_SNAKEFILE, PLAN_VARIABLE, WORKFLOW, jobs
from seal_py.workflow.access import hand_over, remember_access
from seal_py.workflow.config import Config, load_config
from seal_py.workflow.contents import project_folder
from seal_py.workflow.later_calls import with_calls_apart
from seal_py.workflow.plan import (
    RECORD,
    RECORD_FORMAT,
    REPORT,
    Plan,
    now,
    read_record,
    record_bytes,
)
from seal_py.workflow.records import Records
from seal_py.workflow.scopes import Job, logs_of
from seal_py.workflow.signed_urls import borrowed, lent_to_jobs
from seal_py.workflow.slurm import prepare_slurm_commands
from seal_py.workflow.status import LOCK, holding_lock, run_status
from seal_py.workflow.superseded import remove_abandoned_work, set_aside
from seal_py.workflow.unrecorded import earlier_run, records_in

# Of what the Snakefile and this module expect of each other.
SNAKEFILE_FORMAT = 3
# Holds an empty file for each job whose old outputs have been set aside.
SET_ASIDE = ".seal/set-aside"
# Seconds for the jobs to stop by themselves.
STOP_PATIENCE = 8
_JOB_FUNCTIONS = str(WORKFLOW / "scripts" / "job.sh")


@dataclass
class Session:
    output: Path
    plan: Plan
    is_job: bool
    _records: Records
    untouched: set[str] = field(default_factory=set)
    """The folders in projects/ that the run leaves as they are."""
    _config_files: Sequence[storage.Location] = ()
    _damaged: set[str] = field(default_factory=set)
    """Finished jobs that have lost files, of which Snakemake may not know."""
    _held: ExitStack = field(default_factory=ExitStack)
    _stopping: bool = False

    @classmethod
    def open(
        cls,
        config_files: Sequence[storage.Location],
        given: Mapping[str, Any],
        start: str,
        directory: storage.Location | None,
        is_job: bool,
        snakefile_format: int = 1,
    ) -> Self:
        """`directory` is Snakemake's --directory, and then `start` too.

        `is_job` is true on a cluster's node.
        """
        with _ending_on_error():
            if snakefile_format != SNAKEFILE_FORMAT:
                raise SealError(OTHER_SNAKEFILE)
            mend_quoting()
            if is_job:  # It must not see a table that was edited since the run began.
                output = _output_of(load_config(config_files, given, Path(start)), start, directory)
                plan = replace(read_record(output)["plan"], secrets=borrowed(output))
                return cls(output, plan, is_job, Records(output))
            if not (config_files or given):  # --lint and --list-rules need no config.
                return cls(Path(start), Plan.empty(), is_job, Records(Path(start)))
            from seal_py.workflow.delivered import untouched_projects

            output, plan = _planned(config_files, given, start, directory)
            records = records_in(output, earlier := earlier_run(output))
            records = with_calls_apart(records, earlier["plan"], plan) if earlier else records
            if not is_locked(output / LOCK):
                shutil.rmtree(output / SET_ASIDE, ignore_errors=True)
            prepare_slurm_commands(output)
            damaged = jobs.damaged_jobs(plan, records)
            untouched = untouched_projects(earlier, plan, records) if earlier else set()
            return cls(output, plan, is_job, records, untouched, config_files, damaged)

    def shell_prefix(self) -> str:
        scratch = os.path.expandvars(self.plan.scratch or "")
        settings = {"PYTHON": sys.executable, "SCRATCH": scratch, "ON_NODE": "y" * self.is_job}
        assignments = " ".join(f"{name}={shlex.quote(value)}" for name, value in settings.items())
        return f"{assignments}; source {shlex.quote(_JOB_FUNCTIONS)};"

    def version_of(self, job: Job) -> str:
        """The one parameter of a job that Snakemake watches: it runs the job when this changes."""
        self._records.refresh()
        record, key = self._records.of(job.id), job.key(self._records)
        losses = record.losses + (job.id in self._damaged)
        return f"{record.former_keys.get(key, key)}.{losses}{record.lost_after}"

    def begin(self) -> None:
        """Check all that can be checked, clear away what is outdated, and record the plan."""
        from seal_py.workflow.checks import check_folder, check_inputs
        from seal_py.workflow.delivered import withdraw

        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, self._stop)
        with _ending_on_error(), ExitStack() as held:
            held.enter_context(holding_lock(self.output))
            earlier = earlier_run(self.output)
            records = records_in(self.output, earlier, summed=True)
            check_folder(self.plan, earlier, records)
            records = with_calls_apart(records, earlier["plan"], self.plan) if earlier else records
            run: dict[str, Any] = {
                "state": "running",
                "seal_run_format": RECORD_FORMAT,
                "started": now(),
                "versions": _versions(),
                "notes": check_inputs(self.plan, self.output),
                "inputs": earlier.get("inputs", {}) if earlier else {},
                "plan": self.plan,
            }
            records.keep_inferred()
            self._records = Records(self.output)
            withdraw(self.output, earlier, self.plan, self.untouched)
            if earlier:
                dropped = jobs.all_outputs(earlier["plan"]) - jobs.all_outputs(self.plan)
                remove_abandoned_work(self.output, dropped)
                for mark in (name for name in dropped if name.startswith(".seal/gathered/")):
                    (self.output / mark).unlink(missing_ok=True)
                self._hand_over_moved_samples(earlier["plan"])
            self._save(run)
            self._tidy(run["started"])
            held.enter_context(lent_to_jobs(self.output, self.plan.secrets))
            self._held = held.pop_all()

    def end(self, succeeded: bool) -> None:
        from seal_py.workflow.delivery import write_delivery

        with self._held, _ending_on_error():
            if (self.output / REPORT).exists() and (succeeded or self._stopping):
                return  # The report's rule has ended the record.
            state = "stopped" if self._stopping else "done" if succeeded else "failed"
            run = read_record(self.output) | {"state": state, "ended": now()}
            self._save(run)
            if not self._stopping:
                write_delivery(self.output, run)
            status = run_status(self.output)
            for sample in (sample for sample in status.samples if sample.state == "failed"):
                print(f"{sample.name} failed: {sample.reason}", file=sys.stderr)
            for group in (group for group in status.groups if group.state == "failed"):
                print(f"Error: {group.reason}", file=sys.stderr)

    def _hand_over_moved_samples(self, earlier: Plan) -> None:
        """Whoever could read a sample's files has no right to those of its new project."""
        owners = {job.name: job.project for job in jobs.all_jobs(earlier) if job.stems}
        owners |= {stem: sample.project for stem, sample in earlier.samples.items()}
        moved = [
            (job.name, job.project, job.files) for job in jobs.all_jobs(self.plan) if job.stems
        ]
        for stem, sample in self.plan.samples.items():
            archived = (file for lane in sample.lanes for file in lane.archived)
            moved.append((stem, sample.project, [f"bam/{stem}.bam", f"bam/{stem}.cram", *archived]))
        for name, project, files in moved:
            if owners.get(name, "") != project:
                folder = self.output / project_folder(project) if project else None
                hand_over(self.output, files, folder)

    def _tidy(self, started: str) -> None:
        """After a sheet is corrected, a BAM under a wrong name must not go out with the rest."""
        from seal_py.workflow.checks import archived_folders

        output, records = self.output, self._records
        planned = {job.id for job in jobs.all_jobs(self.plan)}
        copied = (name.partition("/")[0] for lane in self.plan.lanes for name in lane.copy_of)
        folders = (*archived_folders(self.plan, output), *copied)
        kept = {*planned, *(f"demux/{name}" for name in folders)}
        for job in records.jobs():
            remember_access(output, records.of(job).files)
            if job not in kept:
                for name in logs_of(job):
                    (output / name).unlink(missing_ok=True)
                set_aside(job, records, started)
                records.remove(job)
        for job in self._damaged:
            record = set_aside(job, records, started)
            records.put(job, replace(record, losses=record.losses + 1))
        self._damaged = set()
        for job in planned - {*records.jobs()}:  # Its log is ours from now on.
            records.put(job, records.of(job))
        in_use = {Path(file).stem for file in self._config_files}
        for config in (output / ".seal").glob("config-*"):  # It may hold a signed URL.
            if config.stem not in in_use:
                config.unlink(missing_ok=True)

    def _save(self, run: dict[str, Any]) -> None:
        storage.write_atomically(str(self.output / RECORD), record_bytes(run))

    def _stop(self, _number: int, _frame: FrameType | None) -> None:
        """Snakemake cancels a cluster's jobs, but would wait for local ones to finish."""
        if not self._stopping:
            self._stopping = True
            threading.Thread(target=_end_local_jobs, daemon=True).start()
            raise KeyboardInterrupt


def _planned(
    config_files: Sequence[storage.Location],
    given: Mapping[str, Any],
    start: str,
    directory: storage.Location | None,
) -> tuple[Path, Plan]:
    """The output folder and the plan. `seal run` has made that already, and sends it along."""
    sent = os.environ.pop(PLAN_VARIABLE, None)
    if sent and len(config_files) == 1 and not given:
        stored = json.loads(Path(sent).read_bytes())
        return Path(start), replace(Plan.from_json(stored["plan"]), secrets=stored["secrets"])
    from seal_py.workflow.planning import make_plan

    config = load_config(config_files, given, Path(start))
    output = _output_of(config, start, directory)
    return output, make_plan(config, Path(start), output)


def _output_of(config: Config, start: str, directory: storage.Location | None) -> Path:
    output = Path(config.get("output") or start)
    if directory and output.resolve() != Path.cwd():
        raise SealError(f"--directory is not the config's output, {output}. Drop one.")
    return output


def _versions() -> dict[str, str]:
    commit = source_commit()
    return {
        "seal": __version__,
        **({"commit": commit} if commit else {}),
        "python": platform.python_version(),
        **{name: version(name) for name in ("snakemake", "pysam", "numpy")},
    }


def mend_quoting() -> None:
    """Snakemake quotes a cluster job's arguments as Python does, not as the shell does. In a
    folder with a quote and a `$` in its name, the shell would then run part of that name."""
    original = plugin_utils.format_cli_value

    def format_value(value: object, quote: bool = False, base64_encode: bool = False) -> str:
        text = original(value, quote, base64_encode)
        return shlex.quote(value) if isinstance(value, str) and text == repr(value) else text

    plugin_utils.format_cli_value = format_value


def _end_local_jobs() -> None:
    """Goes on until Snakemake exits, since a job may be about to start. A job's shell outlives
    its commands, so Snakemake waits for all."""
    deadline = time.monotonic() + STOP_PATIENCE
    asked: set[psutil.Process] = set()
    while True:
        for shell in psutil.Process().children():
            with suppress(psutil.Error):
                if _JOB_FUNCTIONS in " ".join(shell.cmdline()):
                    for process in (shell, *shell.children(recursive=True)):
                        if time.monotonic() > deadline:
                            process.kill()
                        elif process not in asked:
                            asked.add(process)
                            process.terminate()
        time.sleep(0.1)


@contextmanager
def _ending_on_error() -> Iterator[None]:
    """Snakemake would show a traceback."""
    try:
        yield
    except OSError as error:
        sys.exit(f"Error: {explain_os_error(error)}")
    except SealError as error:
        sys.exit(f"Error: {error}")
