import errno
import fcntl
import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from seal_py.core import locks, storage
from seal_py.core.locks import is_locked, locked


def refuse_flock(*_):
    raise OSError(errno.ENOSYS, os.strerror(errno.ENOSYS))


@pytest.fixture(params=["flock", "no flock", "flock within a node", "remote"])
def lock(request, tmp_path, monkeypatch):
    monkeypatch.setattr(locks, "LOOK_SECONDS", 0.005)
    if request.param == "no flock":
        monkeypatch.setattr(fcntl, "flock", refuse_flock)
    if request.param == "flock within a node":  # Each caller is as if on a node of its own.
        monkeypatch.setattr(fcntl, "flock", lambda *_: None)
    return f"memory://{tmp_path.name}/lock" if request.param == "remote" else f"{tmp_path}/lock"


@pytest.fixture
def lease(tmp_path, monkeypatch):
    monkeypatch.setattr(fcntl, "flock", refuse_flock)
    monkeypatch.setattr(locks, "LOOK_SECONDS", 0.005)
    return tmp_path / "lock.lease"


def test_a_second_holder_is_refused_until_the_first_is_done(lock):
    with locked(lock) as is_held:
        with pytest.raises(BlockingIOError), locked(lock, wait=False):
            pass
        assert is_held()
    with locked(lock, wait=False):
        pass
    assert storage.list_names(lock.rpartition("/")[0]) == []


@pytest.mark.parametrize("lock", ["flock", "no flock", "flock within a node"], indirect=True)
def test_waiters_take_turns(lock):
    inside, most = [], []

    def take_a_turn(number):
        with locked(lock):
            inside.append(number)
            time.sleep(0.002)
            most.append((len(inside), is_locked(lock)))
            inside.remove(number)

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(take_a_turn, range(30)))
    assert most == [(1, True)] * 30
    assert not is_locked(lock)


def test_a_kill_frees_a_lease_at_once(lease):
    hold = (
        "import fcntl, os, sys; from seal_py.core.locks import locked\n"
        "fcntl.flock = lambda *_: os.close(-1)\n"
        "with locked(sys.argv[1]): os.kill(os.getpid(), 9)"
    )
    assert subprocess.run([sys.executable, "-c", hold, lease.with_suffix("")]).returncode == -9
    assert lease.exists()
    assert not is_locked(lease.with_suffix(""))
    with locked(lease.with_suffix(""), wait=False) as is_held:
        assert is_held()


def test_another_machines_lease_stands_while_it_is_renewed_and_then_lapses(lease, monkeypatch):
    lease.write_text("elsewhere 1 1 token 0")
    stop = threading.Event()

    def renew():
        while not stop.wait(0.002):
            storage.write_atomically(str(lease), b"elsewhere 1 1 token %d" % time.monotonic_ns())

    with ThreadPoolExecutor() as pool:
        pool.submit(renew)
        try:
            with pytest.raises(BlockingIOError), locked(lease.with_suffix(""), wait=False):
                pass
        finally:
            stop.set()
    monkeypatch.setattr(locks, "LAPSE_SECONDS", 0.02)
    with locked(lease.with_suffix(""), wait=False) as is_held:
        assert is_held()


def test_a_holder_whose_lease_was_taken_knows_it_and_leaves_it(lease):
    with locked(lease.with_suffix("")) as is_held:
        lease.write_text("elsewhere 1 1 token 0")
        assert not is_held()
    assert lease.read_text() == "elsewhere 1 1 token 0"


def test_a_killed_containers_lease_is_free_at_once_where_flock_shows_it(tmp_path, monkeypatch):
    with locked(lock := tmp_path / "lock"):
        ours = (tmp_path / "lock.lease").read_text()
    lock.touch()
    (tmp_path / "lock.lease").write_text(f"elsewhere {ours.partition(' ')[2]}")
    monkeypatch.setattr(time, "sleep", pytest.fail)
    assert not is_locked(lock)
    with locked(lock, wait=False) as is_held:
        assert is_held()


def test_an_old_lease_from_before_a_restart_lapses_sooner(lease, monkeypatch):
    lease.write_text("elsewhere 1 1 token 0")
    assert is_locked(lease.with_suffix(""))
    os.utime(lease, (1e9, 1e9))
    assert not is_locked(lease.with_suffix(""))
    monkeypatch.setattr(locks, "STALE_SECONDS", 0.02)
    started = time.monotonic()
    with locked(lease.with_suffix(""), wait=False):
        assert time.monotonic() - started < locks.LAPSE_SECONDS
