"""S3, as moto imitates it. With SEAL_TEST_MINIO=1, a real `minio` from PATH serves instead."""

import gzip
import hashlib
import os
import random
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack, suppress

import pytest

from seal_py.core import storage
from seal_py.core.destinations import S3Object
from seal_py.core.errors import SealError
from seal_py.core.options import JobOptions
from seal_py.core.run import Run
from seal_py.core.versions import is_version, version
from seal_py.formats import bgzf, text_stream
from tests.cluster.clusters import free_port, wait_until
from tests.core.jobs import sort_into, sorted_lines
from tests.support import PROJECT, program

# A job that is killed at one moment: in a task, or as its output is about to appear.
KILLED_JOB = """
import os, sys
from seal_py.core import journal
from seal_py.core.destinations import S3Object
from tests.core.jobs import emit_random_pairs, sort_into

def mapper(seed, task):
    if sys.argv[2] == "map" and seed == 4:
        os.kill(os.getpid(), 9)
    emit_random_pairs(seed, task)

journal.REMOTE_PAGE_SECONDS = 0
S3Object.show = lambda *_: os.kill(os.getpid(), 9)
sort_into(sys.argv[1], range(6), mapper, threads=1, memory=1 << 30)
"""


def server_command(port, folder):
    if os.environ.get("SEAL_TEST_MINIO"):
        return [program("minio"), "server", "--quiet", "--address", f"127.0.0.1:{port}", folder]
    return [sys.executable, program("moto_server"), "--host", "127.0.0.1", "--port", str(port)]


@pytest.fixture(scope="module")
def bucket(tmp_path_factory):
    port, home = free_port(), tmp_path_factory.mktemp("s3")
    with ExitStack() as stack, pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{port}")
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("AWS_DEFAULT_REGION", "us-east-1")
        keys = "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"
        for name in (*keys, "MINIO_ROOT_USER", "MINIO_ROOT_PASSWORD"):
            patch.setenv(name, "dummy-key")
        for name in ("MINIO_UPDATE", "MINIO_BROWSER", "MINIO_CALLHOME_ENABLE"):
            patch.setenv(name, "off")
        server = subprocess.Popen(
            server_command(port, home / "data"),
            env=os.environ | {"HOME": str(home)},
            stderr=subprocess.DEVNULL,
        )
        stack.callback(server.wait)
        stack.callback(server.kill)
        filesystem, path = storage.remote("s3://bucket")

        def serves():
            with socket.socket() as probe, suppress(OSError):
                probe.connect(("127.0.0.1", port))
                return filesystem.mkdir(path) is None

        wait_until(serves)
        yield filesystem


@pytest.mark.parametrize("compress", [gzip.compress, lambda text: bgzf.compress(text) + bgzf.EOF])
def test_several_threads_fetch_and_inflate_a_file(bucket, monkeypatch, compress):
    monkeypatch.setattr(text_stream, "FETCH_BYTES", 100_000)
    text = random.Random(1).randbytes(400_000).hex().encode()
    bucket.pipe_file("bucket/text.gz", compress(text))
    pieces = text_stream.TextStream("s3://bucket/text.gz", 100_000, threads=3)
    assert b"".join(piece.tobytes() for piece in pieces) == text
    bucket.rm_file("bucket/text.gz")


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


@pytest.mark.parametrize(("moment", "resumed"), [("map", 3), ("publish", 6)])
def test_a_killed_job_resumes(bucket, moment, resumed):
    url = f"s3://bucket/killed-{moment}/out"
    killed = subprocess.run([sys.executable, "-c", KILLED_JOB, url, moment], cwd=PROJECT)
    assert killed.returncode == -signal.SIGKILL
    assert bucket.exists(f"{url}.seal-work/lock.lease")
    assert not bucket.exists(url)
    run = sort_into(url, range(6), threads=1, memory=1 << 30)
    assert run.stages[0].resumed_tasks >= resumed
    assert bucket.cat_file(url) == sorted_lines(range(6))
    assert bucket.find(url.removesuffix("/out")) == [url.removeprefix("s3://")]


def test_another_storage_class_is_no_change_but_other_content_is(bucket):
    url, place = "s3://bucket/reads", {"Bucket": "bucket", "Key": "reads"}
    bucket.pipe_file(url, b"ACGT")
    before = version(url)
    stored_by_0_2 = hashlib.sha256(bucket.ukey("bucket/reads").encode()).hexdigest()[:32]
    assert is_version(url, stored_by_0_2)
    bucket.call_s3("copy_object", **place, CopySource=place, StorageClass="REDUCED_REDUNDANCY")
    assert bucket.info(url)["StorageClass"] == "REDUCED_REDUNDANCY"
    assert version(url) == before
    bucket.pipe_file(url, b"TTTT")
    assert not is_version(url, before)
    assert not is_version(url, stored_by_0_2)
