"""Clusters that are a centre's own: its Dask scheduler and Slurm."""

import subprocess
import sys
import threading
from contextlib import ExitStack

import pytest

from seal_py.cluster import slurm
from seal_py.cluster.launch import cluster_view, stop_cluster
from seal_py.cluster.scheduler_plugin import SealSchedulerPlugin
from seal_py.cluster.slurm import SlurmRequest
from seal_py.core.errors import SealError, UsageError
from seal_py.core.options import JobOptions
from tests.cluster.clusters import Cluster, wait_until
from tests.core.jobs import emit_random_pairs, sort_into, sorted_lines
from tests.slurm import one_node_slurm
from tests.support import run

LOOPBACK = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"]


def start(stack, *command, **options):
    process = subprocess.Popen([sys.executable, *command], stderr=subprocess.DEVNULL, **options)
    stack.callback(process.wait)
    stack.callback(process.kill)


def test_a_centres_scheduler_runs_jobs_and_refuses_other_versions(tmp_path):
    file, environment = tmp_path / "scheduler.json", Cluster(tmp_path).environment
    dask = "from dask.__main__ import main; main()"
    older = f"import seal_py; seal_py.__version__ = '0.0.1'; {dask}"
    with ExitStack() as stack:
        shared = [*LOOPBACK, "--scheduler-file", file]
        start(stack, "-c", dask, "scheduler", "--port", "0", *shared, env=environment)
        absent = f"import sys; sys.modules['seal_py'] = None; {dask}"
        for code in (dask, dask, older, absent):
            flags = ["--no-nanny", "--nthreads", "1", "--local-directory", tmp_path / "dask"]
            start(stack, "-c", code, "worker", *flags, *shared, env=environment)
        wait_until(lambda: file.exists() and file.read_text().endswith("}"))
        wait_until(lambda: len((view := cluster_view(file)).refusals) == len(view.members) == 2)
        done = sort_into(tmp_path / "out.txt", range(12), cluster=str(file))
        assert (tmp_path / "out.txt").read_bytes() == sorted_lines(range(12))
        assert done.stages[1].reads
        refusals = " ".join(cluster_view(file).refusals)
        assert "it has Seal 0.0.1" in refusals
        assert "seal_py" in refusals
        with pytest.raises(SealError, match="has no store"):
            sort_into("seal://out.txt", range(12), cluster=str(file))
        with pytest.raises(SealError, match="leaves it be"):
            stop_cluster(file)


def test_slurm_runs_a_job_and_takes_its_settings(tmp_path, monkeypatch):
    def note_the_queue(seed, task):
        emit_random_pairs(seed, task)
        if seed == 0:
            command = ["squeue", "--noheader", "--format=%a %P %l %C %m %.5j"]
            for line in subprocess.check_output(command, text=True).splitlines():
                task.count(line)

    with one_node_slurm(tmp_path) as environment:
        for name in ("SLURM_CONF", "PATH"):
            monkeypatch.setenv(name, environment[name])
        monkeypatch.setenv("PYTHONPATH", Cluster(tmp_path).environment["PYTHONPATH"])
        # A user's own defaults, which sbatch puts above a script's lines.
        theirs = {"ACCOUNT": "other", "PARTITION": "main", "TIMELIMIT": "5", "JOB_NAME": "mine"}
        for name, value in (theirs | {"MEM_PER_CPU": "100", "WAIT": "1"}).items():
            monkeypatch.setenv(f"SBATCH_{name}", value)
        where = "slurm:2,account=lab,partition=short,time=10,cores=1,memory=2G,interface=lo"
        done = sort_into(tmp_path / "out.txt", range(12), note_the_queue, cluster=where)
        assert (tmp_path / "out.txt").read_bytes() == sorted_lines(range(12))
        assert done.counters == {"splits": 12, "lab short 10:00 1 2G seal-": 2}
        wait_until(lambda: not run("squeue", "--noheader"))
        with pytest.raises(SealError, match="invalid partition"):
            sort_into(tmp_path / "out.txt", [1], cluster="slurm:1,partition=none,interface=lo")


def test_jobs_that_squeue_would_hide_do_not_count_as_ended(tmp_path, monkeypatch):
    squeue = tmp_path / "squeue"
    squeue.write_text(
        '#!/bin/sh\necho >> "$0.calls"\n[ $(wc -l < "$0.calls") -lt 3 ] || exit 0\n'
        'case "$SQUEUE_PARTITION$*" in --all*) echo job;; esac\n'
    )
    squeue.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    monkeypatch.setenv("SQUEUE_PARTITION", "another")
    monkeypatch.setattr(slurm, "WATCH_SECONDS", 0)
    slurm._watch(tmp_path, plugin := SealSchedulerPlugin(), threading.Event())
    assert (tmp_path / "squeue.calls").read_text() == "\n" * 3
    assert "Every Slurm job has ended" in plugin.failure


def test_slurm_settings_are_read_as_typed_and_stay_text():
    options = JobOptions(threads=8)
    assert SlurmRequest.parse(" 4, Partition = a,b, time=1-12:00:00,", options) == SlurmRequest(
        4, 8, partition="a,b", time="1-12:00:00"
    )
    with pytest.raises(UsageError, match="account"):
        SlurmRequest.parse("4,account=a\nb", options)
