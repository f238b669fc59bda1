import os
import signal
from contextlib import suppress

import pytest

from seal_py.core.errors import InputError
from seal_py.workflow.records import Records
from seal_py.workflow.status import run_status
from tests.cluster.clusters import wait_until
from tests.support import held_at, run, seal
from tests.workflow.runs import (
    add_contig,
    killed_afterwards,
    survivors,
    wait_for,
    write_reads,
    write_reference,
    write_table,
)

PAIRS = 5000
COMMAND = ["run", "samples.csv", "-r", "ref.fa", "-o", "out"]


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lab")
    reads = write_reads(folder, write_reference(folder), "a", PAIRS)
    write_table(folder / "samples.csv", [["a", *reads]])
    return folder


def aligning(lab):
    def has_begun():
        with suppress(InputError):
            status = run_status(lab / "out")
            is_aligning = Records(lab / "out").of("seqal/a").run == status.started
            return is_aligning and status.started != before and status.samples[0].state == "running"

    before = run_status(lab / "out").started if (lab / "out/run.json").exists() else None
    return killed_afterwards(COMMAND, lab, has_begun, held_at("*.bam"))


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


def test_during_and_after_a_stopped_rerun_the_old_bam_is_safe_but_not_done(lab):
    seal(*COMMAND, cwd=lab)
    old = (lab / "out/bam/a.bam").read_bytes()
    add_contig(lab, "decoy")
    with aligning(lab):
        assert run_status(lab / "out").report is None
    wait_until(lambda: run_status(lab / "out").state == "stopped")
    [sample] = run_status(lab / "out").samples
    assert (sample.state, sample.verdict) == ("stopped", "")
    [kept] = lab.glob("out/**/a.bam")
    assert kept.parents[1].name == "superseded"
    assert kept.read_bytes() == old
