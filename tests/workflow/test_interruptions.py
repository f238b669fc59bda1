import os
import signal
import subprocess
import time
from contextlib import contextmanager, suppress

import psutil
import pytest

from seal_py.workflow.status import run_status
from tests.cluster.clusters import wait_until
from tests.support import SEAL, run, seal
from tests.workflow.runs import write_reads, write_reference, write_table

PAIRS = 60_000
COMMAND = ["run", "samples.csv", "-r", "ref.fa", "-o", "out"]


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lab")
    reads = write_reads(folder, write_reference(folder), "a", PAIRS)
    write_table(folder / "samples.csv", [["a", *reads]])
    return folder


@contextmanager
def aligning(lab):
    """A run whose aligner is at work, and every process in it."""
    process = subprocess.Popen([*SEAL, *COMMAND], cwd=lab, start_new_session=True)
    family = []
    try:
        while True:
            assert process.poll() is None
            with suppress(psutil.NoSuchProcess):
                family = psutil.Process(process.pid).children(recursive=True)
                if any("seqal" in member.cmdline() for member in family):
                    break
            time.sleep(0.02)
        yield process, family
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        wait_for(family)


def survivors(family):
    def lives(member):
        with suppress(psutil.NoSuchProcess):
            return member.is_running() and member.status() != psutil.STATUS_ZOMBIE

    return [member for member in family if lives(member)]


def wait_for(family):
    while survivors(family):
        time.sleep(0.05)


@pytest.mark.parametrize(
    ("send", "number"), [(os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM)]
)
def test_ctrl_c_and_sigterm_leave_no_process_and_no_bam(lab, send, number):
    with aligning(lab) as (process, family):
        assert run_status(lab / "out").samples[0].state == "running"
        send(process.pid, number)
        assert process.wait() == -number
        assert not survivors(family)
    assert "was stopped" in seal("report", lab / "out", status=1).stderr
    assert not (lab / "out/bam/a.bam").exists()


def test_the_jobs_stop_when_seal_run_alone_is_killed(lab):
    with aligning(lab) as (process, family):
        process.kill()
        wait_for(family)
    assert not (lab / "out/bam/a.bam").exists()


def test_a_second_run_is_kept_out_until_the_first_is_killed_and_then_carries_on(lab):
    with aligning(lab) as (process, _):
        os.killpg(process.pid, signal.SIGSTOP)
        assert "Another run is writing" in seal(*COMMAND, cwd=lab, status=1).stderr
    # A killed process shows as a zombie while its other threads still hold its lock.
    wait_until(lambda: run_status(lab / "out").state == "stopped")
    seal(*COMMAND, cwd=lab)
    assert run("samtools", "view", "-c", "-F0x900", lab / "out/bam/a.bam") == f"{2 * PAIRS}\n"
    assert not list(lab.glob("out/**/*.seal-work"))
