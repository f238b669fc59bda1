"""Two things that Snakemake's Slurm plugin gets wrong on some clusters, mended from outside it."""

import os
import shlex
import shutil
from pathlib import Path

from seal_py.core import storage

_COMMANDS = ("sbatch", "srun", "squeue", "scancel", "scontrol", "sinfo", "sacct", "sacctmgr")


def prepare_slurm_commands(output: Path) -> None:
    """Sets up this process's environment, which the jobs inherit."""
    # The plugin's squeue has no --all, so it would wait for ever for jobs in a hidden partition.
    os.environ.setdefault("SQUEUE_ALL", "1")
    # It drops every SLURM_ variable in a job's steps, and in a run that is itself a job.
    if not (configuration := os.environ.get("SLURM_CONF")):
        return
    folder = output / ".seal" / "slurm"
    for name in _COMMANDS:
        if (program := shutil.which(name)) and Path(program).parent != folder:
            line = shlex.join(["exec", "env", f"SLURM_CONF={configuration}", program])
            storage.write_atomically(str(folder / name), f'#!/bin/sh\n{line} "$@"\n'.encode())
            (folder / name).chmod(0o755)
    os.environ["PATH"] = os.pathsep.join([str(folder), os.environ["PATH"]])
