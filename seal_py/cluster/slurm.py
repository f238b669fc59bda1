"""`slurm:N`: a scheduler in this process, and a worker in each of N Slurm jobs."""

import os
import re
import shlex
import shutil
import signal
import subprocess
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, Self

import dask.config

from seal_py.cluster.scheduler_plugin import SealSchedulerPlugin
from seal_py.cluster.servers import DASK_SETTINGS
from seal_py.core.cache import cache_folder
from seal_py.core.errors import SealError, UsageError
from seal_py.core.options import JobOptions, parse_size
from seal_py.store.connection import CONNECTION_FILE, Connection
from seal_py.store.link import quiet_dask

# Importing it makes Ctrl-C end the process with status 0, as if the job were done.
_on_interrupt = signal.getsignal(signal.SIGINT)
from dask_jobqueue.slurm import SLURMCluster, SLURMJob  # noqa: E402

signal.signal(signal.SIGINT, _on_interrupt)

MAX_JOBS = 1000
# Seconds between looks at the queue. Slurm's controller is shared by a whole centre.
WATCH_SECONDS = 10


@dataclass(frozen=True)
class SlurmRequest:
    """What is left out is the site's default."""

    jobs: int
    cores: int
    memory: str | None = None
    account: str | None = None
    partition: str | None = None
    qos: str | None = None
    time: str | None = None
    interface: str | None = None

    @classmethod
    def parse(cls, text: str, options: JobOptions) -> Self:
        """`text` is like `8,account=lab,partition=short,time=2:00:00,interface=ib0`."""
        names = [each.name for each in fields(cls)][1:]
        count, *settings = (part.strip() for part in re.split(r",(?=[^,=]*=)", text.strip(", ")))
        given = {"cores": str(options.threads)}
        for setting in settings:
            name, _, value = (part.strip() for part in setting.partition("="))
            # The values go into a job script, so none may hold more than a name or a time does.
            if name.lower() not in names or not re.fullmatch(r"[\w.,:@+-]+", value):
                raise UsageError(
                    f"Can't use {setting!r} in --cluster slurm:N. Write NAME=VALUE after a comma, "
                    f"for any of {', '.join(names)}."
                )
            given[name.lower()] = value
        cores = given.pop("cores")
        if not all(each.isdecimal() and 1 <= int(each) <= MAX_JOBS for each in (count, cores)):
            raise UsageError(
                f"In --cluster slurm:{text}, the jobs and cores must be numbers from 1 to "
                f"{MAX_JOBS}, as in slurm:4,cores=32."
            )
        return cls(int(count), int(cores), **given)

    def sbatch(self, folder: Path) -> list[str]:
        """The command. A user's `SBATCH_` variables override a script's lines, but not flags."""
        megabytes = self.memory and f"{max(parse_size(self.memory) >> 20, 1)}M"
        values = {
            "job-name": folder.name,
            "output": f"{folder}/%j.out",
            "error": f"{folder}/%j.err",
            "nodes": 1,
            "ntasks": 1,
            "cpus-per-task": self.cores,
            "mem": megabytes,
            **{name: getattr(self, name) for name in ("account", "partition", "qos", "time")},
        }
        flags = (f"--{name}={value}" for name, value in values.items() if value)
        # No flag undoes these two, with which a submission would wait or become many jobs.
        return ["env", "-u", "SBATCH_WAIT", "-u", "SBATCH_ARRAY_INX", "sbatch", *flags]


@contextmanager
def slurm_cluster(request: SlurmRequest) -> Iterator[Path]:
    if not shutil.which("sbatch"):
        raise SealError("--cluster slurm:N needs sbatch. Run it where you submit Slurm jobs.")
    # The nodes read their keys here, so it is under the home folder, and private.
    folder = Path(tempfile.mkdtemp(prefix="seal-", dir=cache_folder()))
    keys = Connection.with_new_keys("")
    plugin = SealSchedulerPlugin()
    plugin.promised_slots = request.jobs * request.cores
    done = threading.Event()
    with ExitStack() as stack:
        stack.callback(shutil.rmtree, folder, ignore_errors=True)
        stack.enter_context(quiet_dask())
        stack.enter_context(dask.config.set(DASK_SETTINGS))
        cluster = stack.enter_context(_cluster(request, folder, keys, plugin))
        trial = subprocess.run(
            [*request.sbatch(folder), "--test-only"],
            input=cluster.job_script(),
            capture_output=True,
            text=True,
        )
        if trial.returncode:
            raise SealError(f"Slurm refused the workers' job. {trial.stderr.strip()}")
        cluster.scale(jobs=request.jobs)
        stack.callback(done.set)
        threading.Thread(target=_watch, args=(folder, plugin, done), daemon=True).start()
        replace(keys, address=cluster.scheduler_address).write(folder / CONNECTION_FILE)
        yield folder / CONNECTION_FILE


def _cluster(
    request: SlurmRequest, folder: Path, keys: Connection, plugin: SealSchedulerPlugin
) -> Any:
    in_files = Connection("", str(folder / "certificate.pem"), str(folder / "key.pem"))
    Path(str(in_files.certificate)).write_text(str(keys.certificate))
    Path(str(in_files.key)).touch(mode=0o600)
    Path(str(in_files.key)).write_text(str(keys.key))
    variables = {
        "DASK_" + name.upper().replace(".", "__").replace("-", "_"): shlex.quote(repr(value))
        for name, value in DASK_SETTINGS.items()
    }

    class Job(SLURMJob):
        submit_command = shlex.join(request.sbatch(folder))

    try:
        return SLURMCluster(
            job_cls=Job,  # type: ignore[arg-type]
            job_name=folder.name,
            cores=request.cores,
            processes=1,
            memory="1GB",  # Required, but both of its uses are overridden below.
            job_directives_skip=["--mem=", "-t ", "-n ", "--cpus-per-task="],
            worker_extra_args=["--memory-limit 0 --no-dashboard --dashboard-address 127.0.0.1:0"],
            job_script_prologue=[
                *(f"export {name}={value}" for name, value in variables.items()),
                # Dask's default has the allocator give back, and fault in, every batch.
                "export MALLOC_TRIM_THRESHOLD_=67108864 MALLOC_TOP_PAD_=67108864",
                "export MALLOC_MMAP_THRESHOLD_=33554432",
            ],
            interface=request.interface,
            security=in_files.security(),
            protocol="tls://",
            scheduler_options={
                "dashboard": False,
                "dashboard_address": "127.0.0.1:0",
                "plugins": [plugin],
            },
        )
    except (RuntimeError, ValueError) as error:
        raise SealError(f"Can't start the scheduler: {error.__cause__ or error}") from error


def _watch(folder: Path, plugin: SealSchedulerPlugin, done: threading.Event) -> None:
    """Tell the clients when every job has ended, as they would otherwise wait for ever."""
    # Hidden partitions are listed only with --all, and a user's SQUEUE_ settings hide jobs too.
    command = ["squeue", "--all", "--noheader", f"--name={folder.name}"]
    plain = {name: value for name, value in os.environ.items() if not name.startswith("SQUEUE_")}
    while not done.wait(WATCH_SECONDS):
        queue = subprocess.run(command, capture_output=True, text=True, env=plain)
        if queue.returncode == 0 and not queue.stdout.strip():
            logs = sorted(folder.glob("*.err"))
            ending = logs[0].read_text(errors="replace").splitlines()[-5:] if logs else []
            plugin.failure = "\n".join(
                ["Every Slurm job has ended. Run the same command again to carry on.", *ending]
            )
            return
