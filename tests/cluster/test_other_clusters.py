"""Clusters and storage that are a centre's own: its Dask scheduler, Slurm and S3."""

import random
import socket
import subprocess
import sys
import threading
from contextlib import ExitStack

import pytest

from seal_py.cluster import slurm
from seal_py.cluster.keeper import Keeper
from seal_py.cluster.launch import cluster_view, stop_cluster
from seal_py.cluster.slurm import SlurmRequest
from seal_py.core import storage
from seal_py.core.destinations import S3Object
from seal_py.core.errors import SealError, UsageError
from seal_py.core.options import JobOptions
from seal_py.core.run import Run
from tests.cluster.clusters import Cluster, free_port, wait_until
from tests.core.jobs import emit_random_pairs, sort_into, sorted_lines
from tests.slurm import one_node_slurm
from tests.support import program, run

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
            command = ["squeue", "--noheader", "--format=%a %P %l %C %m"]
            for line in subprocess.check_output(command, text=True).splitlines():
                task.count(line)

    with one_node_slurm(tmp_path) as environment:
        for name in ("SLURM_CONF", "PATH"):
            monkeypatch.setenv(name, environment[name])
        monkeypatch.setenv("PYTHONPATH", Cluster(tmp_path).environment["PYTHONPATH"])
        where = "slurm:2,account=lab,partition=short,time=10,cores=1,memory=2G,interface=lo"
        done = sort_into(tmp_path / "out.txt", range(12), note_the_queue, cluster=where)
        assert (tmp_path / "out.txt").read_bytes() == sorted_lines(range(12))
        assert done.counters == {"splits": 12, "lab short 10:00 1 2G": 2}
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
    slurm._watch(tmp_path, keeper := Keeper(), threading.Event())
    assert (tmp_path / "squeue.calls").read_text() == "\n" * 3
    assert "Every Slurm job has ended" in keeper.failure


def test_slurm_settings_are_read_as_typed_and_stay_text():
    options = JobOptions(threads=8)
    assert SlurmRequest.parse(" 4, Partition = a,b, time=1-12:00:00,", options) == SlurmRequest(
        4, 8, partition="a,b", time="1-12:00:00"
    )
    with pytest.raises(UsageError, match="account"):
        SlurmRequest.parse("4,account=a\nb", options)


@pytest.fixture(scope="module")
def bucket():
    port = free_port()
    with ExitStack() as stack, pytest.MonkeyPatch.context() as patch:
        start(stack, program("moto_server"), "--host", "127.0.0.1", "--port", str(port))
        patch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{port}")
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("AWS_DEFAULT_REGION", "us-east-1")
        for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
            patch.setenv(name, "dummy")

        def listens():
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        wait_until(listens)
        filesystem, path = storage.remote("s3://bucket")
        filesystem.mkdir(path)
        yield filesystem


@pytest.mark.parametrize("cluster", [None, "local:2"])
def test_s3_holds_the_input_the_work_and_the_output(bucket, cluster, monkeypatch):
    part = 5 << 20  # The least that S3 takes.
    monkeypatch.setattr(S3Object, "stretch_bytes", part)
    data = random.Random(1).randbytes(2 * part + 1000)
    bucket.pipe_file("bucket/in", data)
    bucket.pipe_file("bucket/out", b"old")

    def perform(fail):
        def copy(start, task):
            if fail and start == 2 * part:
                raise RuntimeError
            with task.create() as out:
                out.write(storage.read_range("s3://bucket/in", start, start + part))
            return out.file

        def plan(run):
            stage = run.map("copy", range(0, len(data), part), copy)
            run.outputs.append("s3://bucket/out", *stage.values)
            return stage

        options = JobOptions(threads=1, cluster=cluster)
        return Run("copy", options, inputs=["s3://bucket/in"], output="s3://bucket/out").perform(
            plan
        )

    with pytest.raises(SealError, match="failed 3 times"):
        perform(fail=True)
    assert bucket.cat_file("bucket/out") == b"old"
    assert perform(fail=False).resumed_tasks == 2
    assert bucket.cat_file("bucket/out") == data
    assert bucket.find("bucket") == ["bucket/in", "bucket/out"]
    assert not bucket.list_multipart_uploads("bucket")


def test_an_s3_output_is_cut_into_parts_by_bytes(bucket, monkeypatch):
    part = 5 << 20
    monkeypatch.setattr(S3Object, "stretch_bytes", part)
    data = random.Random(1).randbytes(2 * part + 1)

    def write(_, task):
        with task.create() as out:
            out.write(data)
        return out.file

    def plan(run):
        run.outputs.append("s3://bucket/big", *run.map("write", [0], write).values)

    Run("write", JobOptions(), inputs=[], output="s3://bucket/big").perform(plan)
    assert bucket.info("bucket/big", refresh=True)["ETag"].strip('"').endswith("-3")
    assert bucket.cat_file("bucket/big") == data


def test_a_second_job_on_one_s3_output_is_refused(bucket, tmp_path):
    def plan(run):
        for work_dir in (None, tmp_path):
            with pytest.raises(SealError, match="Another run is writing"):
                sort_into("s3://bucket/one", range(2), pytest.fail, work_dir=work_dir)
        run.outputs.append("s3://bucket/one", b"first")

    Run("first", JobOptions(), inputs=[], output="s3://bucket/one").perform(plan)
    assert bucket.cat_file("bucket/one") == b"first"


def test_a_missing_bucket_is_explained_before_any_work(bucket):
    with pytest.raises(SealError, match="s3://nowhere"):
        sort_into("s3://nowhere/out.txt", [1], pytest.fail)


def test_s3_ranges_and_names_behave_as_local_ones(bucket):
    for name in ("a1", "a[1]"):
        storage.write_atomically(f"s3://bucket/{name}", b"abcd")
    ranges = [(1, 3), (2, 2), (3, 9), (4, 9)]
    assert [storage.read_range("s3://bucket/a1", *each) for each in ranges] == [
        b"bc",
        b"",
        b"d",
        b"",
    ]
    storage.remove("s3://bucket/a[1]")
    assert (storage.exists("s3://bucket/a1"), storage.exists("s3://bucket/a[1]")) == (True, False)
