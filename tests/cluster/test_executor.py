"""The cluster executor's rules, with small jobs of the tests' own."""

import json
import mmap
import os
import random
import signal
import socket
import ssl
import stat
import subprocess
import sys
import threading
import time
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

import psutil
import pytest

from seal_py.cluster import executor, futures
from seal_py.cluster.launch import cluster_view, open_cluster
from seal_py.core import side_data
from seal_py.core.errors import InputError, SealError, UsageError
from seal_py.core.options import JobOptions
from seal_py.core.run import Run
from seal_py.core.split import Extent, Split
from seal_py.store.connection import Connection
from seal_py.store.link import connect
from tests.cluster.clusters import Cluster, pids_of, running, wait_until
from tests.core.jobs import emit_random_pairs, sort_into, sorted_lines
from tests.support import SEAL


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with running(Cluster(tmp_path_factory.mktemp("cluster")), 2) as cluster:
        yield cluster


@pytest.fixture(scope="module")
def four_local():
    with open_cluster(JobOptions(cluster="local:4")) as file:
        yield file


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out.txt"


def map_on(where, out, splits, mapper):
    run = Run("test", JobOptions(cluster=str(where)), inputs=[], output=str(out))
    return run.perform(lambda run: run.map("map", splits, mapper))


def is_first_call(marker):
    with suppress(FileExistsError):
        marker.mkdir()
        return True
    return False


def test_jobs_share_a_cluster_and_leave_nothing_on_it(cluster, tmp_path):
    outputs = {tmp_path / f"{count}.txt": range(count) for count in (0, 9, 20)}
    sort = partial(sort_into, cluster=str(cluster.file))
    jobs = [threading.Thread(target=sort, args=each) for each in outputs.items()]
    for job in jobs:
        job.start()
    for job in jobs:
        job.join()
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == {
        path: sorted_lines(seeds) for path, seeds in outputs.items()
    }
    assert not cluster.work_files(0) + cluster.work_files(1)


def test_a_straggler_gets_a_copy_and_is_cancelled(cluster, out, tmp_path):
    def stall_once(seed, task):
        task.count("splits")
        if seed == 2 and is_first_call(tmp_path / "stalled") and task.cancelled.wait(100):
            (tmp_path / "cancelled").touch()
        return os.getpid()

    stage = map_on(cluster.file, out, range(6), stall_once)
    assert stage.counters == {"splits": 6}
    wait_until((tmp_path / "cancelled").exists)


def test_a_stages_only_task_gets_a_copy_if_it_hangs_but_not_if_it_works(
    four_local, out, tmp_path, monkeypatch
):
    def hang_then_work(_, task):
        with (tmp_path / "tries").open("a") as log:
            print(os.getpid(), file=log)
        if is_first_call(tmp_path / "hung"):
            task.cancelled.wait(100)
        until = time.monotonic() + 3.5
        while time.monotonic() < until and not task.cancelled.wait(0.005):
            sum(range(50_000))
        return os.getpid()

    monkeypatch.setattr(futures, "STALL_SECONDS", 2.5)
    (pid,) = map_on(four_local, out, [0], hang_then_work).values
    assert (tmp_path / "tries").read_text().split()[1:] == [str(pid)]


def test_the_tasks_of_a_client_that_is_killed_are_cancelled(cluster, tmp_path):
    (tmp_path / "in.txt").write_text("a\n")
    command = ["stream", "--mapper", "sleep 100", "in.txt", "out", "--cluster", cluster.file]
    client = subprocess.Popen([*SEAL, *command], cwd=tmp_path)
    workers = [psutil.Process(worker.pid) for worker in cluster.workers.values()]
    programs = wait_until(lambda: [child for each in workers for child in each.children()])
    client.kill()
    client.wait()
    wait_until(lambda: all(map(has_ended, programs)), 10)


def test_a_worker_that_hangs_holds_up_no_others(cluster, out, tmp_path):
    def hang_once(seed, task):
        if is_first_call(tmp_path / "hung"):
            os.kill(os.getpid(), signal.SIGSTOP)
        return seed

    try:
        assert map_on(cluster.file, out, range(8), hang_once).values == list(range(8))
        states = [psutil.Process(worker.pid).status() for worker in cluster.workers.values()]
        assert states.count(psutil.STATUS_STOPPED) == 1
    finally:
        for worker in cluster.workers.values():
            worker.send_signal(signal.SIGCONT)
        wait_until(lambda: len(cluster_view(cluster.file).members) == 2)


def test_a_failing_task_is_tried_on_other_workers_and_then_named(cluster, out, tmp_path):
    def fail(seed, task):
        if seed == 3:
            with (tmp_path / "tries").open("a") as log:
                print(os.getpid(), file=log)
            raise KeyError("broken")

    with pytest.raises(SealError, match=r"Task 3 of stage map \(3\) failed 3 times: KeyError"):
        map_on(cluster.file, out, range(5), fail)
    tries = (tmp_path / "tries").read_text().split()
    assert (len(tries), len(set(tries))) == (3, 2)


def test_a_secret_in_a_tasks_error_reaches_no_log(cluster, out):
    def fail(url, task):
        raise OSError(f"{url} is down")

    with pytest.raises(SealError, match="is down"):
        map_on(cluster.file, out, ["https://me:hunter2@host.invalid/a?sig=hunter2"], fail)
    logs = "".join(path.read_text() for path in cluster.folder.rglob("*.log"))
    assert "is down" in logs
    assert "hunter2" not in logs


def test_a_large_function_reaches_the_workers(cluster, out):
    table = random.Random(1).randbytes(2 * executor.INLINE_BYTES)
    assert map_on(cluster.file, out, range(4), lambda at, _: table[at]).values == list(table[:4])


def test_bad_input_is_not_retried_and_its_first_fault_is_the_one_told(cluster, out, tmp_path):
    def refuse(seed, task):
        assert is_first_call(tmp_path / str(seed))
        time.sleep(0.5 * (seed == 0))
        raise InputError(f"record {seed} is wrong")

    with pytest.raises(InputError, match="record 0"):
        map_on(cluster.file, out, range(4), refuse)
    assert not out.with_suffix(".txt.seal-work").exists()


def test_a_worker_that_joins_gets_tasks_and_one_that_leaves_loses_none(cluster, out):
    def map_splits():
        yield from range(6)
        cluster.start_workers(2)
        wait_until(lambda: len(cluster_view(cluster.file).members) == 3)
        cluster.workers[0].terminate()
        time.sleep(0.5)
        yield from range(6, 30)

    def mapper(seed, task):
        emit_random_pairs(seed, task)
        task.count(f"process {os.getpid()}")

    class Splits:
        """The plan may run twice, and the workers change in the first."""

        first = map_splits()

        def __iter__(self):
            splits, self.first = self.first, iter(range(30))
            return splits

    run = sort_into(out, Splits(), mapper, cluster=str(cluster.file))
    assert out.read_bytes() == sorted_lines(range(30))
    assert run.counters[f"process {cluster.workers[2].pid}"] > 0
    assert run.counters["splits"] == 30
    cluster.kill_workers(0)


def test_a_task_that_kills_its_workers_ends_the_job(four_local, out):
    with pytest.raises(SealError, match=r"Task 0 of stage map \(7\) was running on 4 workers"):
        map_on(four_local, out, [7], lambda *_: os.kill(os.getpid(), signal.SIGKILL))
    wait_until(lambda: len(cluster_view(four_local).members) == 4)


def map_whole(path):
    with open(path, "rb") as file:
        mapping = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
    return path, mapping, sum(mapping[:: mmap.PAGESIZE])


def test_four_workers_fetch_side_data_once_and_hold_one_copy(four_local, out, tmp_path):
    size = 16 << 20
    (tmp_path / "index").write_bytes(random.Random(1).randbytes(size))
    # A URL that is not a local path, so that the node has to fetch it.
    data = side_data.SideData(f"local://{tmp_path}/index", "1")

    def hold(_, task):
        (tmp_path / f"{os.getpid()}.here").touch()
        wait_until(lambda: len(list(tmp_path.glob("*.here"))) == 4)
        return os.getpid(), data.load(map_whole)[0]

    paths = dict(map_on(four_local, out, range(4), hold).values)
    (path,) = set(paths.values())
    held = [
        mapping.pss
        for pid in paths
        for mapping in psutil.Process(pid).memory_maps()
        if mapping.path == path
    ]
    assert held == [size // 4] * 4


def test_the_keys_are_private_and_nothing_listens_beyond_loopback(cluster):
    assert stat.S_IMODE(cluster.file.stat().st_mode) == 0o600
    pids = pids_of(cluster.head) + [worker.pid for worker in cluster.workers.values()]
    sockets = [each for pid in pids for each in psutil.Process(pid).net_connections()]
    assert {each.laddr.ip for each in sockets if each.status == "LISTEN"} == {"127.0.0.1"}


def test_a_client_without_the_keys_is_refused(cluster, tmp_path):
    ours = Connection.find(cluster.file)
    Connection.with_new_keys(ours.address).write(tmp_path / "other.json")
    for where, reason in [
        (ours.address, "have its keys"),
        (tmp_path / "other.json", "not its keys"),
    ]:
        assert reason in cluster.seal("store", "ls", "--cluster", where, status=1).stderr
    # Those clients gave up by themselves. This one trusts anybody, so the refusal is the server's.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    workers = [member.address for member in cluster_view(cluster.file).members.values()]
    for address in [ours.address, *workers]:
        port = int(address.rpartition(":")[2])
        with (
            pytest.raises(ssl.SSLError, match="CERTIFICATE_REQUIRED"),
            context.wrap_socket(socket.create_connection(("127.0.0.1", port), 30)) as stream,
        ):
            stream.recv(1)


def test_a_worker_of_another_version_is_refused(cluster, tmp_path):
    older = (
        "import seal_py; seal_py.__version__ = '0.0.1'; from seal_py.cli.main import main; main()"
    )
    arguments = ["cluster", "worker", cluster.file, "--data-dir", tmp_path]
    done = subprocess.run([sys.executable, "-c", older, *arguments], capture_output=True, text=True)
    assert done.returncode == 1
    assert "refuses this one, 0.0.1" in done.stderr


def test_a_port_that_is_taken_is_explained(cluster, tmp_path):
    port = Connection.find(cluster.file).address.rpartition(":")[2]
    done = cluster.seal("cluster", "start", tmp_path, "--port", port, status=1)
    assert "Address already in use" in done.stderr


def test_two_workers_cannot_share_a_folder(cluster):
    arguments = ["cluster", "worker", cluster.file, "--data-dir", cluster.data(1)]
    assert "Another worker is using" in cluster.seal(*arguments, status=1).stderr


@pytest.mark.parametrize("where", ["local:0", "local:two", "nowhere.json", "slurm:2,acount=x"])
def test_a_wrong_cluster_is_a_wrong_call(out, where):
    with pytest.raises(UsageError):
        sort_into(out, [1], cluster=where)
    assert not list(out.parent.iterdir())


def test_an_output_is_never_left_on_workers_that_end_with_the_job(four_local):
    for where, reason in [("local:2", "lasts for one job"), (four_local, "has no store")]:
        with pytest.raises(SealError, match=reason):
            sort_into("seal://out.txt", [1], cluster=where)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_local_workers_end_with_their_client(tmp_path, number):
    (tmp_path / "in.txt").write_text("a\n")
    command = ["stream", "--mapper", "sleep 100", "in.txt", "out"]
    client = subprocess.Popen([*SEAL, *command, "--cluster", "local:1"], cwd=tmp_path)
    family = psutil.Process(client.pid).children
    wait_until(lambda: any(each.name() == "sleep" for each in family(recursive=True)))
    others = family(recursive=True)
    client.send_signal(number)
    assert client.wait(30) == -number
    wait_until(lambda: all(map(has_ended, others)), 10)


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def test_a_cluster_stops_and_starts_again_with_its_store(tmp_path):
    cluster = Cluster(tmp_path)
    with closing(cluster):
        cluster.seal("cluster", "start", cluster.head, "--workers", 2)
        keys = json.loads(cluster.file.read_text())
        assert "already running" in cluster.seal("cluster", "start", cluster.head, status=1).stderr
        cluster.seal("store", "put", "-", "kept", input="precious")
        cluster.start_workers(0)
        cluster.seal("cluster", "stop", cluster.file)
        assert cluster.workers[0].wait(30) == 0
        assert not pids_of(cluster.head)
        cluster.seal("cluster", "start", cluster.head)
        assert json.loads(cluster.file.read_text()) == keys
        assert cluster.seal("store", "get", "kept", "-").stdout == "precious"
        with closing(connect(Connection.find(Path(cluster.head)))) as link:
            assert len(link.view().members) == 2


def test_a_cancelled_task_in_the_client_leaves_no_work_folder(cluster, out):
    class Piped(Split):
        def extent(self):
            return Extent("-", 0, 0)

    started, ended = threading.Event(), threading.Event()

    def fail_or_write_late(split, task):
        if task.index == 0:
            started.wait(30)
            raise InputError("A bad read.")
        started.set()
        try:
            task.cancelled.wait(30)
            time.sleep(0.3)
            with task.create() as file:
                file.write(b"late")
        finally:
            ended.set()

    options = JobOptions(cluster=str(cluster.file), work_dir=out.parent)
    with pytest.raises(InputError):
        Run("test", options, inputs=[], output=str(out)).perform(
            lambda run: run.map("map", [Piped(), Piped()], fail_or_write_late)
        )
    assert ended.is_set()
    assert list(out.parent.iterdir()) == []
