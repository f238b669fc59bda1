"""Seal on a stock Dask cluster, and the parts of Dask that it uses beyond the documented ones."""

import asyncio
import inspect
import os
import signal
import subprocess
import sys
import time
from collections import Counter
from functools import partial

import dask.config
import distributed.core
import pytest
from distributed import LocalCluster, Scheduler, SchedulerPlugin, Status, Worker
from distributed.core import ConnectionPool

from seal_py.api import seqal
from seal_py.cluster import futures
from seal_py.core.errors import SealError
from seal_py.core.options import JobOptions
from seal_py.core.progress import Progress
from seal_py.simulate import Genome, Library, Variants, write_fastq_pairs
from tests.cluster.clusters import wait_until
from tests.cluster.test_nodes import records
from tests.core.jobs import emit_random_pairs, sort_into, sorted_lines

LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}


class Counting(SchedulerPlugin):
    def __init__(self):
        self.done = set()

    def transition(self, key, start, finish, *_, **__):
        if finish == "memory" and isinstance(key, tuple):
            self.done.add(key[:2])


@pytest.fixture(scope="module")
def adaptive():
    with LocalCluster(n_workers=0, threads_per_worker=1, **LOOPBACK) as cluster:
        cluster.adapt(minimum=0, maximum=1, interval="0.2s", wait_count=5)
        yield cluster


def test_an_adaptive_cluster_grows_for_a_job_counts_its_tasks_and_shrinks(adaptive, tmp_path):
    genome = Genome.random((30_000,), 1)
    genome.write(tmp_path / "ref.fa")
    reads = tmp_path / "R1.fq.gz", tmp_path / "R2.fq.gz"
    write_fastq_pairs(*reads, Variants.random(genome).donor(), 1000, Library())

    def align(name, cluster):
        options = JobOptions(cluster=cluster, memory=66 << 20)
        return seqal(tmp_path / "ref.fa", *reads, tmp_path / name, options=options)

    align("threads.bam", None)
    adaptive.scheduler.add_plugin(counting := Counting())
    assert not adaptive.scheduler.workers
    record = align("dask.bam", adaptive.scheduler_address)
    assert records(tmp_path / "dask.bam") == records(tmp_path / "threads.bam")
    counted = Counter(name.rpartition("-")[0] for name, _ in counting.done)
    assert counted.pop("seqal-publish")
    assert counted == Counter({f"seqal-{s['name']}": s["tasks"] for s in record["stages"]})
    wait_until(lambda: not adaptive.scheduler.workers)


def test_a_worker_is_held_for_its_spills(adaptive, tmp_path):
    def splits():
        yield from range(3)
        time.sleep(3)  # Dask has no task meanwhile, and would retire the worker after a second.
        yield 3

    def note_the_worker(seed, task):
        emit_random_pairs(seed, task)
        task.count(str(os.getpid()))

    run = sort_into(tmp_path / "out", splits(), note_the_worker, cluster=adaptive.scheduler_address)
    assert (tmp_path / "out").read_bytes() == sorted_lines(range(4))
    assert list(run.counters.values()) == [4, 4]


def test_a_first_job_logs_no_error_and_a_paused_worker_is_explained(tmp_path, monkeypatch):
    def set_status(status, dask_worker):
        dask_worker.memory_manager.memory_pause_fraction = False
        dask_worker.status = status

    class Listening(Progress):
        def note(self, message):
            notes.append(message)

    monkeypatch.setattr(futures, "PAUSE_SECONDS", 1)
    out, notes = tmp_path / "out", []
    with LocalCluster(n_workers=1, threads_per_worker=1, **LOOPBACK) as cluster:
        job = partial(sort_into, out, range(3), cluster=cluster.scheduler_address)
        with monkeypatch.context() as patch:
            patch.setattr(distributed.core.logger, "warning", lambda *said, **_: notes.append(said))
            job()
        assert notes == []
        with cluster.get_client() as client:
            client.run(set_status, Status.paused)
            with pytest.raises(SealError, match=r"every worker paused.*--memory-limit 0"):
                job(progress=Listening())
            assert "Dask has paused a worker" in notes[0]
            client.run(set_status, Status.running)
        job()
    assert out.read_bytes() == sorted_lines(range(3))


def test_the_undocumented_parts_of_dask_are_there():
    """`pyproject.toml` bounds Dask's version for these. Look here first when raising the bound."""

    async def look():
        async with Scheduler(**LOOPBACK) as scheduler, Worker(scheduler.address, **LOOPBACK) as w:
            # The store's calls: a handler in each server, reached through Dask's connection pool.
            assert isinstance(scheduler.handlers, dict)
            assert isinstance(w.handlers, dict)
            assert isinstance(scheduler.rpc, ConnectionPool)
            assert isinstance(w.rpc, ConnectionPool)
            assert callable(w.rpc.reuse)
            # The scheduler's plugin sends one worker its agent.
            assert {"plugin", "name"} <= set(inspect.signature(w.handlers["plugin-add"]).parameters)
            # What a worker tells of itself.
            assert w.state.nthreads > 0
            assert w.memory_manager.memory_limit > 0
            assert scheduler.coerce_address(w.contact_address) in scheduler.workers

    with dask.config.set({"distributed.worker.profile.enabled": False}):
        asyncio.run(look())


def test_ctrl_c_is_still_an_interruption_once_slurm_is_in_use():
    code = (
        "from signal import *; signal(SIGINT, SIG_DFL)\n"
        "import seal_py.cluster.slurm; raise_signal(SIGINT)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == -signal.SIGINT
