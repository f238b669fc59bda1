import gzip
import json
import random
import shutil
import signal
import stat
import subprocess
import tarfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import fsspec
import pytest

from seal_py.core import storage
from seal_py.core.errors import SealError
from seal_py.core.options import JobOptions
from seal_py.core.run import Run
from seal_py.store.filesystem import SealFileSystem
from seal_py.store.transfer import STEP_BYTES
from seal_py.store.writing import StoreFile
from tests.cluster.clusters import Cluster, flip_a_byte, free_port, running, wait_until
from tests.core.jobs import sort_into, sorted_lines
from tests.support import SEAL

BLOCK = 100_000


def content(seed, size=450_000):
    return random.Random(seed).randbytes(size)


def write(store, path, data, **options):
    with store.open(path, "wb", block_size=BLOCK, **options) as file:
        file.write(data)


def copies_on_disk(cluster):
    """How many running workers have each block."""
    return Counter(path.name for number in cluster.workers for path in cluster.blocks(number))


def paths_of(cluster, store, name, block=0):
    wanted = store.locate(name)[block].block.id
    return [path for n in cluster.workers for path in cluster.blocks(n) if path.name == wanted]


@pytest.fixture(scope="module")
def five_workers(tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("store"))
    cluster.racks = {0: "a", 1: "a", 2: "a", 3: "b", 4: "b"}
    with running(cluster, 5):
        yield cluster


@pytest.fixture
def cluster(five_workers):
    yield five_workers
    five_workers.start_workers(*(set(range(5)) - set(five_workers.workers)))
    store = SealFileSystem(str(five_workers.file))
    wait_until(lambda: len(store.status().disks) == 5)
    store.rm(store.ls("", detail=False) + [".trash"] * store.exists(".trash"), True, forever=True)
    wait_until(lambda: not copies_on_disk(five_workers))


@pytest.fixture
def store(cluster):
    return SealFileSystem(str(cluster.file))


@pytest.mark.parametrize("size", [0, 1, BLOCK, 3 * BLOCK + 70_001])
def test_any_range_reads_back(store, size):
    data, rng = content(size, size), random.Random(1)
    write(store, "f", data)
    assert store.cat_file("f") == data
    with store.open("seal://f") as file:
        for _ in range(20):
            start, end = sorted(rng.randrange(size + 10) for _ in range(2))
            file.seek(start)
            assert file.read(end - start) == store.cat_file("f", start, end) == data[start:end]


def test_a_write_is_on_its_disks_and_two_racks_when_it_returns(cluster, store):
    write(store, "three", content(1))
    assert list(copies_on_disk(cluster).values()) == [3] * 5
    assert all(
        {each.rack for each in block.holders} == {"a", "b"} for block in store.locate("three")
    )
    write(store, "one", content(2), copies=1)
    assert sorted(copies_on_disk(cluster).values()) == [1] * 5 + [3] * 5


def test_a_file_appears_whole_or_not_at_all(cluster, store):
    with pytest.raises(KeyError), store.open("f", "wb", block_size=BLOCK) as file:
        file.write(content(1))
        assert copies_on_disk(cluster)
        assert not store.exists("f")
        raise KeyError
    dropped = store.open("f", "wb")
    dropped.write(b"half")
    del dropped
    assert not store.exists("f")
    wait_until(lambda: not copies_on_disk(cluster))


@pytest.mark.parametrize(
    ("through_fsspec", "mode", "compression"),
    [
        *((True, mode, compression) for mode in ("w", "wb") for compression in (None, "gzip")),
        *((False, mode, None) for mode in ("w", "wb")),
    ],
)
def test_an_exception_keeps_the_old_file(cluster, store, through_fsspec, mode, compression):
    def opened():
        if through_fsspec:
            return fsspec.open("seal://f", mode, compression, cluster=str(cluster.file))
        return store.open("f", mode)

    new = b"new" if "b" in mode else "new"
    store.pipe_file("f", b"old")
    with pytest.raises(KeyError), opened() as file:
        file.write(new)
        raise KeyError
    assert store.cat_file("f") == b"old"
    with opened() as file:
        file.write(new)
    assert (gzip.decompress if compression else bytes)(store.cat_file("f")) == b"new"


def test_an_exception_that_is_being_handled_loses_no_write(store):
    class Report:
        def __enter__(self):
            pass

        def __exit__(self, *_):
            with store.open("report", "w") as file:
                file.write("failed")

    file = store.open("closed", "w")
    try:
        raise EOFError
    except EOFError:
        file.write("all")
        file.close()
    with pytest.raises(KeyError), Report():
        raise KeyError
    assert store.cat(["closed", "report"]) == {"closed": b"all", "report": b"failed"}


def test_bytes_that_are_closed_in_a_handler_are_never_lost_in_silence(store):
    def write_and(end):
        file = store.open("f", "wb")
        file.write(b"new")
        try:
            raise EOFError
        except EOFError:
            end(file)

    store.pipe_file("f", b"old")
    with pytest.raises(EOFError, match=r"seal://f is unchanged.*commit"):
        write_and(lambda file: file.close())
    assert store.cat_file("f") == b"old"
    write_and(lambda file: file.commit())
    assert store.cat_file("f") == b"new"


def test_compression_that_would_never_show_the_file_is_refused(store):
    with pytest.raises(OSError, match=r"use `fsspec\.open`"):
        store.open("f", "wb", compression="gzip")


def test_only_one_of_those_that_create_a_file_at_once_succeeds(store):
    def create(number):
        with suppress(FileExistsError):
            store.pipe_file("f", b"%d" % number, mode="create")
            return b"%d" % number

    with ThreadPoolExecutor(4) as pool:
        assert list(filter(None, pool.map(create, range(4)))) == [store.cat_file("f")]


def test_a_second_job_on_one_output_is_refused(cluster, store):
    def plan(run):
        with pytest.raises(SealError, match="Another run is writing"):
            sort_into("seal://out", range(2), pytest.fail, cluster=str(cluster.file))
        store.pipe_file("out.seal-work/lock.lease", store.cat_file("out.seal-work/lock.lease"))
        run.outputs.append("seal://out", b"first")

    Run("first", JobOptions(cluster=str(cluster.file)), inputs=[], output="seal://out").perform(
        plan
    )
    assert store.cat(store.find("")) == {"out": b"first"}
    assert not store.trash()


def test_two_clusters_work_from_one_process(cluster, store, tmp_path):
    def read(_, task):
        return storage.read_bytes("seal://sheet.csv")

    def plan(run):
        return storage.read_bytes("seal://sheet.csv"), *run.map("read", [0], read).values

    def perform(options):
        return Run("read", options, inputs=["seal://sheet.csv"], output=None).perform(plan)

    with running(Cluster(tmp_path), 1) as other, ThreadPoolExecutor(2) as pool:
        store.pipe_file("sheet.csv", b"A")
        SealFileSystem(str(other.file)).pipe_file("sheet.csv", b"B")
        both = [JobOptions(cluster=str(each.file)) for each in (cluster, other)]
        assert perform(both[0]) == (b"A", b"A")
        assert list(pool.map(perform, both)) == [(b"A", b"A"), (b"B", b"B")]


def test_get_keeps_a_private_file_private(cluster, store, tmp_path):
    store.pipe_file("f", b"new")
    (tmp_path / "f").touch(mode=0o600)
    cluster.seal("store", "get", "f", tmp_path, umask=0o022)
    assert (tmp_path / "f").read_bytes() == b"new"
    assert stat.S_IMODE((tmp_path / "f").stat().st_mode) == 0o600


@pytest.mark.parametrize("release", ["0.1.0", "0.2.0"])
def test_a_released_store_and_connection_file_open_whole(tmp_path, release):
    with tarfile.open(Path(__file__).with_name(f"store_of_{release}.tar.gz")) as archive:
        archive.extractall(tmp_path, filter="data")
    with closing(Cluster(tmp_path)) as cluster:
        # The archive's trash grows older, and would be emptied as the cluster starts.
        (tmp_path / "sitecustomize.py").write_text(
            "from seal_py.store import catalogue; catalogue.TRASH_SECONDS = float('inf')"
        )
        cluster.environment["PYTHONPATH"] += f":{tmp_path}"
        (tmp_path / "seal").rename(cluster.head)
        key = json.loads(cluster.file.read_text())["key"]
        cluster.seal("cluster", "start", cluster.head, "--port", free_port())
        assert json.loads(cluster.file.read_text())["key"] == key
        store = SealFileSystem(str(cluster.file))
        assert store.check() == 0
        store.restore("note")
        assert store.cat(store.find("")) == {
            "reads/a.txt": b"ACGTN" * 30_000,
            "moved/né note": b"new",
            "note": b"old",
        }
        assert [disk.blocks for disk in store.status().disks] == [5, 5]


def start_command(cluster, *arguments):
    command = [*SEAL, "store", "--cluster", cluster.file, *arguments]
    return subprocess.Popen(
        command, **dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    )


def test_a_put_that_is_stopped_leaves_the_old_file_and_no_blocks(cluster, store):
    store.pipe_file("f", b"old")
    with start_command(cluster, "put", "--force", "--block-size", "4M", "-", "f") as put:
        put.stdin.write(bytes(STEP_BYTES))
        put.stdin.flush()
        wait_until(lambda: list(copies_on_disk(cluster).values()) == [3] * 3)
        put.terminate()
        assert put.wait(30) == -signal.SIGTERM
    assert store.cat_file("f") == b"old"
    wait_until(lambda: len(copies_on_disk(cluster)) == 1)


@pytest.mark.parametrize("arguments", [["ls"], ["get", "f", "-"]])
def test_a_closed_pipe_ends_a_command_quietly(cluster, store, arguments):
    write(store, "f", content(1))
    with start_command(cluster, *arguments) as command:
        command.stdout.close()
        assert (command.stderr.read(), command.wait()) == (b"", -signal.SIGPIPE)


def test_any_two_workers_can_be_lost_and_the_copies_return(cluster, store):
    files = {f"f{seed}": content(seed) for seed in range(4)}
    for name, data in files.items():
        write(store, name, data)
    for pair in [(3, 4), (0, 2)]:
        cluster.kill_workers(*pair)
        assert {name: store.cat_file(name) for name in files} == files
        wait_until(lambda: list(copies_on_disk(cluster).values()) == [3] * 20)
        cluster.start_workers(*pair)
        wait_until(lambda: list(copies_on_disk(cluster).values()) == [3] * 20)


def test_a_hung_worker_stalls_neither_reads_nor_writes_for_long(cluster, store):
    write(store, "old", content(1))
    cluster.workers[3].send_signal(signal.SIGSTOP)
    try:
        write(store, "new", content(2))
        assert (store.cat_file("old"), store.cat_file("new")) == (content(1), content(2))
        assert store.info("new")["copies"] == 3
    finally:
        cluster.workers[3].send_signal(signal.SIGCONT)


def test_a_block_with_no_good_copy_fails_the_read_and_names_the_file(cluster, store, tmp_path):
    write(store, "runs/f", content(1))
    first, second, third = paths_of(cluster, store, "runs/f", block=2)
    first.unlink()
    flip_a_byte(second)
    third.write_bytes(third.read_bytes()[:-1000])
    with pytest.raises(SealError, match=r"seal://runs/f .* 200,000 to 300,000"):
        store.cat_file("runs/f")
    assert store.cat_file("runs/f", 0, 2 * BLOCK) == content(1)[: 2 * BLOCK]
    assert "seal://runs/f" in cluster.seal("store", "get", "runs/f", tmp_path, status=1).stderr
    assert not list(tmp_path.iterdir())
    assert "Lost: seal://runs/f" in cluster.seal("store", "check", status=1).stdout


@pytest.mark.parametrize("finder", ["reading", "scan", "check"])
def test_bad_copies_are_found_and_replaced(cluster, store, finder):
    write(store, "f", content(1, BLOCK))
    first, second, third = paths_of(cluster, store, "f")
    good = third.read_bytes()
    flip_a_byte(first)
    second.unlink()
    if finder == "check":
        assert store.check() <= 2  # The scan may have been first.

    def is_mended():
        if finder == "reading":
            assert store.cat_file("f") == content(1, BLOCK)
        try:
            return [path.read_bytes() for path in paths_of(cluster, store, "f")] == [good] * 3
        except FileNotFoundError:
            return False

    wait_until(is_mended, {"reading": 8, "scan": 60, "check": 2}[finder])


def test_a_last_copy_that_could_not_be_read_for_a_while_counts_again(cluster, store):
    write(store, "f", content(1, BLOCK), copies=1)
    (path,) = paths_of(cluster, store, "f")
    (holder,) = store.locate("f")[0].holders
    aside = path.rename(path.with_suffix(".aside"))
    assert "Lost: seal://f" in cluster.seal("store", "check", status=1).stdout
    refused = cluster.seal("store", "drain", holder.id, status=1)
    assert "Keep the data folder" in refused.stderr
    aside.rename(path)
    store.drain(holder.id)
    assert not path.exists()
    assert store.cat_file("f") == content(1, BLOCK)
    cluster.restart_scheduler()  # So that the worker takes blocks again.


def test_a_data_folder_of_another_store_is_refused_and_removes_nothing(cluster, store, tmp_path):
    write(store, "runs/f", content(1))
    with running(Cluster(tmp_path), 1) as other:
        other_store = SealFileSystem(str(other.file))
        other_store.pipe_file("runs/g", b"theirs")
        other_store.rm("runs", recursive=True)
    arguments = ["cluster", "worker", cluster.file, "--data-dir", other.data(0)]
    assert "another cluster's store" in cluster.seal(*arguments, status=1, timeout=30).stderr
    assert store.cat(store.find("")) == {"runs/f": content(1)}
    assert len(other.blocks(0)) == 1


def test_a_folder_moves_into_the_root(store):
    store.pipe_file("a/b/x", b"x")
    store.mv("a", "/")
    assert store.cat(store.find("")) == {"b/x": b"x"}


def test_renaming_and_the_trash(store):
    for name in ("a/x", "a/b/y", "a0", "a.txt"):
        store.pipe_file(name, name.encode())
    store.mv("a", "c/d")
    assert store.find("") == ["a.txt", "a0", "c/d/b/y", "c/d/x"]
    for target, refusal in [("a0", FileExistsError), ("c", OSError), ("a0/z", NotADirectoryError)]:
        with pytest.raises(refusal):
            store.mv("a.txt", target)
    with pytest.raises(SealError, match="into itself"):
        store.mv("c", "c/d/e")
    with pytest.raises(IsADirectoryError):
        store.rm("c")
    store.rm("c", recursive=True)
    assert store.find("") == ["a.txt", "a0"]
    assert store.restore("c/d/x") == 1
    assert [entry.path for entry in store.trash()] == ["c/d/b/y"]
    store.pipe_file("c/d/x", b"newer")
    with pytest.raises(FileExistsError):
        store.restore("c/d/x")
    store.mv("c/d/x", "newer")
    store.restore("c/d/x")
    assert store.cat(["c/d/x", "newer"]) == {"c/d/x": b"a/x", "newer": b"newer"}


def test_stale_data_stays_out_of_view_even_if_its_worker_is_first_back(cluster, store):
    for name in ("removed", "replaced", "moved"):
        write(store, name, content(name), copies=5)
    cluster.kill_workers(0)
    store.rm("removed", forever=True)
    write(store, "replaced", b"new")
    store.mv("moved", "there")
    cluster.kill_workers(1, 2, 3, 4)
    cluster.restart_scheduler(lose_disk=True)
    cluster.start_workers(0)
    with pytest.raises(SealError, match="closed until more of its workers are back"):
        store.ls("")
    with pytest.raises(SealError, match="can't tell which blocks"):
        store.drain(str(cluster.data(0)))
    cluster.start_workers(1, 2, 3)
    assert store.cat(store.find("")) == {"replaced": b"new", "there": content("moved")}
    wait_until(lambda: len(cluster.blocks(0)) <= 11)  # Of 15; the replaced file is in the trash.


def test_an_output_whose_blocks_are_forgotten_is_written_again(cluster, store, monkeypatch):
    show, shown = StoreFile.show, []

    def restart_then_show(destination, receipts):
        if not shown:
            cluster.restart_scheduler()
        shown.append(receipts)
        show(destination, receipts)

    monkeypatch.setattr(StoreFile, "show", restart_then_show)
    sort_into("seal://out", range(3), cluster=str(cluster.file))
    assert len(shown) == 2
    assert store.cat_file("out") == sorted_lines(range(3))


def test_balancing_fills_a_new_worker_and_draining_empties_one(cluster, store):
    cluster.kill_workers(2)
    shutil.rmtree(cluster.data(2))
    write(store, "f", content(1, 20 * BLOCK))
    cluster.start_workers(2)
    assert store.balance() >= 10
    assert all(10 <= len(cluster.blocks(number)) <= 14 for number in range(5))
    cluster.seal("store", "drain", cluster.data(2))
    assert not cluster.blocks(2)
    assert list(copies_on_disk(cluster).values()) == [3] * 20
    assert all({each.rack for each in block.holders} == {"a", "b"} for block in store.locate("f"))
    cluster.kill_workers(2)
    shutil.rmtree(cluster.data(2))
    assert store.cat_file("f") == content(1, 20 * BLOCK)


def test_the_commands_copy_folders_in_and_out(cluster, tmp_path):
    (tmp_path / "run" / "L 1").mkdir(parents=True)
    (tmp_path / "run" / "L 1" / "é[1].bcl").write_bytes(content(1))
    (tmp_path / "run" / "empty").touch()
    cluster.seal("store", "put", tmp_path / "run", "seal://runs/", "--copies", 2)
    assert "--force" in cluster.seal("store", "put", tmp_path / "run", "runs", status=1).stderr
    listing = cluster.seal("store", "ls", "-r").stdout.splitlines()
    assert listing[1].split()[:2] == ["450000", "2/2"]
    assert listing[1].endswith(" seal://runs/run/L 1/é[1].bcl")
    cluster.seal("store", "rm", "-r", "runs")
    assert "runs/run/empty" in cluster.seal("store", "ls", "--trash").stdout
    cluster.seal("store", "restore", "runs")
    cluster.seal("store", "mv", "runs/run", "/")
    cluster.seal("store", "get", "run", tmp_path / "back")
    assert (tmp_path / "back" / "L 1" / "é[1].bcl").read_bytes() == content(1)
    assert (tmp_path / "back" / "empty").read_bytes() == b""
    assert "Files: 2" in cluster.seal("store", "status").stdout
