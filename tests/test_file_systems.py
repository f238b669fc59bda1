"""Centres' file systems: NFS, which can't remove an open file, and Lustre without flock.

A bindfs mount stands in for NFS. A preloaded library makes flock fail in every process.
"""

import json
import signal
import subprocess
import time
from contextlib import ExitStack

import pytest

from seal_py.simulate import Genome, Variants, write_fastq_pairs
from tests.pipeline.bams import lines_in, record_of
from tests.support import SEAL, held_at, program, run, seal

NO_FLOCK = "#include <errno.h>\nint flock(int file, int how) { errno = ENOSYS; return -1; }\n"
SEQAL = [
    "seqal",
    "-q",
    "-r",
    "ref.fa",
    "-1",
    "1.fq",
    "-2",
    "2.fq",
    "--known-sites",
    "sites.vcf",
    "-o",
    "out/x.bam",
]


def write_inputs(folder):
    genome = Genome.random((60_000,), 1)
    variants = Variants.random(genome)
    genome.write(folder / "ref.fa")
    variants.write_vcf(folder / "sites.vcf")
    write_fastq_pairs(folder / "1.fq", folder / "2.fq", variants.donor(), 6000)


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ext4")
    write_inputs(folder)
    seal(*SEQAL, cwd=folder)
    return folder / "out"


@pytest.fixture(scope="module", params=["nfs", "no-flock"])
def disk(request, tmp_path_factory):
    top = tmp_path_factory.mktemp(request.param)
    (folder := top / "disk").mkdir()
    with ExitStack() as stack:
        patch = stack.enter_context(pytest.MonkeyPatch.context())
        patch.setenv("SEAL_CACHE", str(folder / "cache"))
        if request.param == "nfs":
            (top / "server").mkdir()
            if subprocess.run([program("bindfs"), top / "server", folder]).returncode:
                pytest.skip("bindfs can't mount here")
            stack.callback(run, "fusermount", "-uz", folder)
        else:
            run("cc", "-shared", "-fPIC", "-xc", "-", "-o", top / "no_flock.so", input=NO_FLOCK)
            patch.setenv("LD_PRELOAD", str(top / "no_flock.so"))
        yield folder


@pytest.fixture
def folder(disk, tmp_path):
    (folder := disk / tmp_path.name).mkdir()
    write_inputs(folder)
    return folder


def assert_same_and_tidy(folder, expected):
    assert lines_in(folder / "out/x.bam") == lines_in(expected / "x.bam")
    assert {path.name for path in folder.glob("out/*")} == {
        each.name for each in expected.iterdir()
    }


def test_the_demo(disk):
    seal("demo", "demo", cwd=disk)
    assert json.loads((disk / "demo/run.json").read_text())["state"] == "done"
    run("md5sum", "--check", "checksums.md5", cwd=disk / "demo")
    assert len(list(disk.glob("demo/bam/*.bam"))) == 3
    assert not list(disk.glob("demo/**/*.seal-work"))


def test_a_cluster_on_this_machine(folder, expected):
    seal(*SEQAL, "--cluster", "local:2", cwd=folder)
    assert_same_and_tidy(folder, expected)


def test_a_paused_run_keeps_others_out_and_a_killed_one_is_resumed(folder, expected):
    command = [*SEQAL, "--memory", "1M"]
    with subprocess.Popen([*SEAL, *command], cwd=folder, env=held_at("*.bam")) as first:
        try:
            while len(list(folder.glob("out/*/journal/align/*[0-9]"))) < 5:
                assert first.poll() is None
                time.sleep(0.002)
            first.send_signal(signal.SIGSTOP)
            assert "Another run" in seal(*command, cwd=folder, status=1).stderr
        finally:
            first.kill()
    seal(*command, cwd=folder)
    stages = {stage["name"]: stage for stage in record_of(folder / "out/x.bam")["stages"]}
    assert stages["align"]["resumed_tasks"] >= 5
    assert_same_and_tidy(folder, expected)


def test_jobs_that_need_one_index_and_mask_at_once_all_succeed(folder, expected):
    outputs = [f"{number}/x.bam" for number in range(4)]
    jobs = [subprocess.Popen([*SEAL, *SEQAL[:-1], output], cwd=folder) for output in outputs]
    assert [job.wait() for job in jobs] == [0] * len(jobs)
    assert all(lines_in(folder / output) == lines_in(expected / "x.bam") for output in outputs)
