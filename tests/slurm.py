"""A real one-node Slurm, on loopback.

with one_node_slurm(tmp_path) as environment:
    seal(..., env=environment)
"""

import os
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from tests.support import program

CONFIGURATION = """\
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket={munge}/socket
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/controller.pid
SlurmdPidFile={folder}/node.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
DefMemPerCPU=1000
SlurmdParameters=config_overrides
ReturnToService=2
MinJobAge=3600
KillWait=5
NodeName={host} NodeAddr=127.0.0.1 CPUs=8 RealMemory=32000
PartitionName=main Nodes=ALL Default=YES State=UP
PartitionName=short Nodes=ALL State=UP
"""


@contextmanager
def one_node_slurm(folder):
    """The environment in which `sbatch` and the rest reach it. Each call has a Slurm of its own."""
    if os.getuid() != 0:
        pytest.skip("Slurm's daemons need root")
    folder = Path(folder, "slurm")
    for name in ("state", "spool"):
        (folder / name).mkdir(parents=True)
    with ExitStack() as stack:
        # A socket's path must be short, and munged wants one that everyone may reach.
        munge = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="munge-")))
        munge.chmod(0o755)
        environment = _configure(folder, munge)
        log = stack.enter_context((folder / "daemons.log").open("w"))

        def start(name, *arguments):
            command = [program(name), *arguments]
            daemon = subprocess.Popen(command, env=environment, stdout=log, stderr=log)
            stack.callback(daemon.wait)
            stack.callback(daemon.terminate)

        def says(*command):
            return subprocess.run(command, env=environment, capture_output=True, text=True).stdout

        def wait_until(condition):
            deadline = time.monotonic() + 60
            while not condition():
                assert time.monotonic() < deadline, Path(log.name).read_text()[-3000:]
                time.sleep(0.2)

        subprocess.run([program("mungekey"), "--create", f"--keyfile={munge}/key"], check=True)
        files = (f"--{kind}-file={munge}/{kind}" for kind in ("key", "pid", "seed"))
        start("munged", "--foreground", f"--socket={munge}/socket", *files)
        wait_until((munge / "socket").exists)
        start("slurmctld", "-D")
        start("slurmd", "-D")
        wait_until(lambda: "idle" in says("sinfo", "--noheader", "--format=%T").split())
        try:
            yield environment
        finally:
            says("scancel", "--user=root")
            wait_until(lambda: not says("squeue", "--noheader"))


def _configure(folder, munge):
    with socket.create_server(("127.0.0.1", 0)) as a, socket.create_server(("127.0.0.1", 0)) as b:
        ports = [each.getsockname()[1] for each in (a, b)]
    host = socket.gethostname().partition(".")[0]
    file = folder / "slurm.conf"
    file.write_text(CONFIGURATION.format(host=host, ports=ports, folder=folder, munge=munge))
    return {**os.environ, "SLURM_CONF": str(file)}
