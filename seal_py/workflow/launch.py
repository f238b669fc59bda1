"""Running the workflow from Python, and copying it out."""

import os
import shutil
import signal
import subprocess
import sys
import uuid
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from seal_py.cluster.launch import open_cluster
from seal_py.core import storage
from seal_py.core.errors import InputError, SealError, UsageError
from seal_py.core.options import DEFAULT_MEMORY_SHARE, JobOptions, on_its_cluster
from seal_py.core.processes import die_with_parent
from seal_py.core.progress import Progress
from seal_py.core.resources import granted_memory
from seal_py.core.storage import Location, Locations
from seal_py.workflow import PLAN_VARIABLE, WORKFLOW
from seal_py.workflow.checks import check_folder
from seal_py.workflow.cleaned_runs import CleanedRuns
from seal_py.workflow.config import SCHEMA_FILE, Config, load_config, schema
from seal_py.workflow.delivered import refuse_others_files
from seal_py.workflow.options import FLOWCELL_OPTIONS
from seal_py.workflow.planning import make_plan
from seal_py.workflow.signed_urls import private_file
from seal_py.workflow.snakemake_log import cause_in
from seal_py.workflow.status import RunStatus, run_status
from seal_py.workflow.unrecorded import earlier_run, records_in
from seal_py.workflow.waiting import wait_for_runs

# Seconds between looks at the jobs' records, for progress.
POLL_SECONDS = 2
_SNAKEMAKE = "seal_py.workflow.run_snakemake"
_LOG = "logs/snakemake.log"
# With one of these, Snakemake is told where jobs run, and this machine's limits don't apply.
_EXECUTOR_FLAGS = ("--profile", "--executor", "-e")


@on_its_cluster
def run_workflow(
    inputs: Locations,
    output: Location | None = None,
    *,
    profile: Location = "local",
    snakemake_arguments: Sequence[str] = (),
    wait: bool = False,
    options: JobOptions | None = None,
    **settings: Any,
) -> RunStatus | None:
    """Take run folders, samples tables or a config to alignments and a report.

    `settings` are the flags of `seal run`, such as `reference` and `known_sites`. A failed sample
    raises nothing: its status says why it failed. With `snakemake_arguments`,
    Snakemake's own output is shown, and the result is None if they kept it from running jobs.
    With `wait`, it starts once the instrument has finished copying each run folder.
    """
    options = options or JobOptions()
    config, folder = configure(inputs, output, options, settings)
    if wait:
        wait_for_runs(config, options.progress, CleanedRuns.of(folder).made_from)
    # Here, a refusal leaves nothing behind.
    plan, earlier = make_plan(config, Path.cwd(), folder), earlier_run(folder)
    check_folder(plan, earlier, records_in(folder, earlier))
    refuse_others_files(folder, [_LOG], [_LOG] if earlier or (folder / ".seal").exists() else [])
    chosen = any(word.split("=")[0] in _EXECUTOR_FLAGS for word in snakemake_arguments)
    where = [] if chosen and profile == "local" else _profile_arguments(profile, options)
    stem = folder / ".seal" / f"config-{uuid.uuid4().hex}"
    with (
        private_file(stem.with_suffix(".yaml"), config) as config_file,
        private_file(stem, {"plan": plan.to_json(), "secrets": plan.secrets}) as plan_file,
        open_cluster(options) as cluster,
    ):
        command = [sys.executable, "-P", "-m", _SNAKEMAKE, "--configfile", config_file, *where]
        command += ["--directory", str(folder), "--snakefile", str(WORKFLOW / "Snakefile")]
        variables = {PLAN_VARIABLE: plan_file} | ({"SEAL_CLUSTER": cluster} if cluster else {})
        shown = bool(snakemake_arguments)
        return _perform(
            [*command, *snakemake_arguments], variables, folder, shown, options.progress
        )


def configure(
    inputs: Locations, output: Location | None, options: JobOptions, settings: Config
) -> tuple[Config, Path]:
    """The config that a run's inputs and flags stand for, and its output folder."""
    scratch = options.work_dir and storage.absolute(options.work_dir)
    common = {"output": output, "compression_level": options.compression_level, "scratch": scratch}
    if options.cram_version != JobOptions.cram_version:
        common["cram_version"] = options.cram_version
    config = _config(storage.absolutes(inputs), common | settings)
    if not config.get("output") or not storage.is_local(config["output"]):
        raise UsageError("Name a folder to write with -o. It must be on a file system, not a URL.")
    return config, Path(config["output"])


def copy_workflow(folder: Location) -> Path:
    """Copy the workflow to a new or empty folder."""
    target = Path(folder)
    if storage.list_names(str(target)):
        raise SealError(f"{target} is not empty. Name a new folder for the workflow.")
    shutil.copytree(WORKFLOW, target, dirs_exist_ok=True)
    (target / SCHEMA_FILE).write_text(yaml.safe_dump(schema(), sort_keys=False), encoding="utf-8")
    return target


def _config(inputs: list[str], settings: Config) -> Config:
    files = [name for name in inputs if name.lower().endswith((".yaml", ".yml"))]
    runs = [name for name in inputs if _is_folder(name) or _was_folder(name, files, settings)]
    tables = [name for name in inputs if name not in files and name not in runs]
    given = settings | {"runs": runs, "samples": tables}
    given = {key: value for key, value in given.items() if value not in (None, (), [])}
    choices = {
        key: value for key in FLOWCELL_OPTIONS if (value := given.pop(key, False)) is not False
    }
    config = load_config(files, given, Path.cwd())
    for key in choices:
        if len(config.get("runs", [])) != 1:
            raise UsageError(
                f"--{key.replace('_', '-')} is for one run folder. For several, write a config, "
                f"and set {key} in a run's entry."
            )
    if choices:
        config["runs"] = load_config([], {"runs": [config["runs"][0] | choices]}, Path.cwd())[
            "runs"
        ]
    return config


def _is_folder(url: str) -> bool:
    return Path(url).is_dir() if storage.is_local(url) else storage.exists(f"{url}/RunInfo.xml")


def _was_folder(url: str, config_files: list[str], settings: Config) -> bool:
    """Whether it is a run folder that has gone since its results were cleaned."""
    if storage.exists(url):
        return False
    output = settings["output"] or load_config(config_files, {}, Path.cwd()).get("output")
    return bool(output and CleanedRuns.of(Path(output)).made_from(url))


def profile_folder(profile: Location) -> Path:
    shipped = profile in ("local", "slurm")
    folder = WORKFLOW / "profiles" / profile if shipped else Path(profile).absolute()
    if not folder.exists():
        raise UsageError(f"--profile takes local, slurm or a folder, and {profile} is none.")
    return folder


def _profile_arguments(profile: Location, options: JobOptions) -> list[str]:
    arguments, memory = ["--profile", str(profile_folder(profile))], options.memory
    if profile == "local":
        # Not mem_mb, which counts the index for each job: on one machine they share it.
        memory = memory or int(granted_memory() * DEFAULT_MEMORY_SHARE)
        arguments += ["--cores", str(options.threads)]
    return [*arguments, "--resources", f"own_mb={memory >> 20}"] if memory else arguments


def _perform(
    command: list[str], variables: dict[str, str], folder: Path, shown: bool, progress: Progress
) -> RunStatus | None:
    before = _status(folder)
    log = folder / _LOG
    log.parent.mkdir(exist_ok=True)
    with log.open("ab") as file:
        start = file.tell()
        snakemake = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=None if shown else file,
            stderr=None if shown else file,
            env=os.environ | variables,
            # It stops its jobs on SIGTERM, which it gets even if this process is killed.
            preexec_fn=lambda: die_with_parent(signal.SIGTERM),
        )
    try:
        _follow(snakemake, folder, before, Progress() if shown else progress)
    finally:
        snakemake.terminate()
        snakemake.wait()
    status = _status(folder)
    ran = status is not None and (before is None or status.started != before.started)
    if snakemake.returncode and not (ran and status and status.count("failed")):
        raise SealError("Snakemake failed; see above." if shown else cause_in(log, start))
    if status and ran:
        for note in status.notes:
            progress.note(note)
    elif not shown:
        progress.note("Everything is up to date.")
    return status if ran or not shown else None


def _follow(
    snakemake: subprocess.Popen[bytes], folder: Path, before: RunStatus | None, progress: Progress
) -> None:
    progress.start("workflow")
    try:
        while snakemake.poll() is None:
            with suppress(subprocess.TimeoutExpired):
                snakemake.wait(POLL_SECONDS)
            status = _status(folder)
            if status and (before is None or status.started != before.started):
                done = status.count("done")
                progress.detail(status.stages)
                # Until a sample has ended, only the stages tell how far the run is.
                progress.advance(done, status.share or None, {"samples_finished": done})
    finally:
        progress.finish()


def _status(folder: Path) -> RunStatus | None:
    try:
        return run_status(folder)
    except InputError:
        return None
