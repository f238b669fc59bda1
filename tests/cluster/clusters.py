"""Clusters for tests: on loopback, or on nodes that share neither a network stack nor a disk."""

import os
import shutil
import signal
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest

from tests.support import PROJECT, SEAL, program

# Seconds of silence after which a test's worker is given up on.
PATIENCE = 3


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.1)
    return result


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def flip_a_byte(path, at=None):
    with open(path, "r+b") as file:
        file.seek(Path(path).stat().st_size // 2 if at is None else at)
        byte = file.read(1)[0]
        file.seek(-1, os.SEEK_CUR)
        file.write(bytes([byte ^ 0x10]))


def pids_of(folder):
    """The scheduler of the cluster in `folder`, then its children."""
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            is_first = process.pid == os.getsid(process.pid)
            is_ours = is_first and f'"folder": "{folder}"' in " ".join(process.cmdline())
            if is_ours:
                return [process.pid, *sorted(child.pid for child in process.children())]
    return []


class Cluster:
    """A scheduler and workers on loopback, each of which a test may kill and start again."""

    host = "127.0.0.1"

    def __init__(self, folder):
        self.folder = Path(folder)
        self.head = self.folder / "head"
        self.file = self.head / "cluster.json"
        self.workers = {}
        self.racks = {}
        self.environment = {**os.environ, "PYTHONPATH": str(PROJECT)}

    def command(self, *arguments, node=None):
        return list(map(str, arguments))

    def data(self, number):
        """A worker's data folder, as the test reaches it."""
        return self.data_dir(number)

    def data_dir(self, number):
        return self.folder / f"data-{number}"

    def seal(self, *arguments, status=0, **options):
        done = subprocess.run(
            self.command(*SEAL, *arguments),
            capture_output=True,
            text=True,
            env={**self.environment, "SEAL_CLUSTER": str(self.file)},
            **options,
        )
        assert done.returncode == status, done.stderr
        assert "Traceback" not in done.stderr, done.stderr
        return done

    def start_scheduler(self):
        flags = ["--workers", 0, "--patience", PATIENCE, "--host", self.host]
        self.seal("cluster", "start", self.head, *flags)

    def kill_scheduler(self):
        for pid in pids_of(self.head)[:1]:  # Its workers end with it.
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        time.sleep(0.2)

    def start_workers(self, *numbers):
        joined = self._joinings()
        for number in numbers:
            flags = [
                "--data-dir",
                self.data_dir(number),
                "-t",
                1,
                "--rack",
                self.racks.get(number, ""),
            ]
            with (self.folder / f"worker-{number}.log").open("a") as log:
                self.workers[number] = subprocess.Popen(
                    self.command(*SEAL, "cluster", "worker", self.file, *flags, node=number),
                    env=self.environment,
                    stderr=log,
                    cwd="/",
                )
        wait_until(lambda: self._joinings() >= joined + len(numbers))

    def kill_workers(self, *numbers):
        for number in numbers:
            worker = self.workers.pop(number)
            worker.kill()
            worker.wait()

    def restart_scheduler(self, lose_disk=False):
        """Returns when the running workers have found it again by themselves."""
        self.kill_scheduler()
        if lose_disk:
            shutil.rmtree(self.head)
        joined = self._joinings()
        self.start_scheduler()
        wait_until(lambda: self._joinings() >= joined + len(self.workers))

    def blocks(self, number):
        return sorted(path for path in self.data(number).glob("blocks/*") if not path.suffix)

    def work_files(self, number):
        return sorted(self.data(number).glob("work/*/*/*"))

    def close(self):
        self.kill_workers(*list(self.workers))
        self.kill_scheduler()

    def _joinings(self):
        log = self.head / "cluster.log"
        return log.read_text().count(" joined\n") if log.exists() else 0


class Nodes(Cluster):
    """Each worker has a network namespace, and a private disk that hides the client's `site`.

    The scheduler and the clients are in one more namespace, with the bridge. So nothing listens
    on the machine's own network, and every namespace ends with the process that holds it.
    """

    host = "10.77.0.254"

    def __init__(self, folder, count=4):
        super().__init__(folder)
        self.site = self.folder / "site"
        self.site.mkdir()
        self.environment |= {"SEAL_CACHE": str(self.site / "cache")}
        self._holders = {}
        program("ip")
        if subprocess.run([program("unshare"), "--net", "--mount", "true"]).returncode:
            pytest.skip("namespaces need root")
        self._hold(None)
        self.shell(None, "ip link add hub type bridge; ip link set hub up")
        self.shell(None, f"ip address add {self.host}/24 dev hub")
        for number in range(count):
            pid = self._hold(number)
            self.shell(None, f"ip link add to{number} master hub type veth peer eth netns {pid}")
            self.shell(
                number, f"ip address add 10.77.0.{number + 1}/24 dev eth; ip link set eth up"
            )
            self.shell(number, f"mount -t tmpfs -o size=512m disk {self.site}")
            self.set_cable(number, "up")

    def command(self, *arguments, node=None):
        enter = ["nsenter", f"--target={self._holders[node].pid}", "--net"]
        return super().command(*enter, *(["--mount"] * (node is not None)), *arguments)

    def data_dir(self, number):
        return self.site / "data"

    def data(self, number):
        return Path(f"/proc/{self._holders[number].pid}/root{self.data_dir(number)}")

    def shell(self, node, script):
        subprocess.run(self.command("sh", "-ec", script, node=node), check=True)

    def set_cable(self, number, state):
        self.shell(None, f"ip link set to{number} {state}")

    @contextmanager
    def full_disk(self, number):
        used = shutil.disk_usage(self.data(number)).used
        for extra in range(0, 256 << 20, 1 << 20):  # A task may be writing as we measure.
            script = f"mount -o remount,size={used + extra} {self.site}"
            if not subprocess.run(self.command("sh", "-c", script, node=number)).returncode:
                break
        filler = self.data(number).parent / "filler"
        with suppress(OSError):
            filler.write_bytes(bytes(shutil.disk_usage(filler.parent).free))
        yield
        filler.unlink()
        self.shell(number, f"mount -o remount,size=512m {self.site}")

    def close(self):
        super().close()
        for holder in self._holders.values():
            holder.communicate()

    def _hold(self, node):
        script = "ip link set lo up; echo; read _"
        holder = self._holders[node] = subprocess.Popen(
            ["unshare", "--net", "--mount", "sh", "-c", script],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        holder.stdout.readline()
        return holder.pid


@contextmanager
def running(cluster, workers):
    try:
        cluster.start_scheduler()
        cluster.start_workers(*range(workers))
        yield cluster
    finally:
        cluster.close()
