"""Signals, on commands that are waiting for more input and so could run for ever; closed pipes."""

import os
import signal
import subprocess
from itertools import cycle

import psutil
import pytest
from waitress import wasyncore

from seal_py.cli.main import Stopped
from seal_py.simulate import Genome, Variants
from tests.support import PROJECT, SEAL, seal

SAM = b"@SQ\tSN:chr1\tLN:2000\n@RG\tID:a\tSM:a\n"
SAM += b"r\t0\tchr1\t1\t60\t4M\t*\t0\t0\tACGT\tIIII\tRG:Z:a\n" * 200_000
FASTQ = b"@r\nACGT\n+\nIIII\n" * 500_000
COMMANDS = {
    "seqal -r ref.fa -1 - -o out.bam": FASTQ,
    "readsort - -o out.bam": SAM,
    "markdup - -o out.bam": SAM,
    "qc - -o out.json": SAM,
    "recab table - -r ref.fa --known-sites sites.vcf -o out.table": SAM,
    "stream --mapper cat --reducer cat - out": FASTQ,
    "script word_count.py - out": FASTQ,
    "readsort - -o out.bam --cluster local:1": SAM,
    "recab apply - --table given.table --allow-missing-read-group -o out.bam": SAM,
    "compare - given.sam": SAM,
}


@pytest.fixture(scope="module")
def given(tmp_path_factory):
    folder = tmp_path_factory.mktemp("given")
    genome = Genome.random((2000,), 1)
    genome.write(folder / "ref.fa")
    Variants.random(genome).write_vcf(folder / "sites.vcf")
    (folder / "word_count.py").symlink_to(PROJECT / "examples/word_count.py")
    (folder / "given.sam").write_bytes(b"".join(SAM.splitlines(keepends=True)[:3]))
    (folder / "sheet.csv").write_text("Sample_ID,Index\na,ACGTACGT\n")
    counting = "recab table given.sam -r ref.fa --known-sites sites.vcf -o given.table"
    seal(*counting.split(), cwd=folder)
    return folder


@pytest.mark.parametrize(
    ("command", "number"),
    list(zip(COMMANDS, cycle([signal.SIGINT, signal.SIGTERM]))),
)
def test_a_signal_leaves_no_process_and_no_output(given, command, number):
    arguments = [*SEAL, *command.split(), "-q", "--memory", "70M"]
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(arguments, cwd=given, **pipes) as process:
        process.stdin.write(COMMANDS[command])
        process.stdin.flush()
        children = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(number)
        assert process.wait(timeout=30) == -number
        assert b"Traceback" not in process.stderr.read()
    _, alive = psutil.wait_procs(children, timeout=10)
    assert [child for child in alive if child.status() != psutil.STATUS_ZOMBIE] == []
    assert list(given.glob("*out*")) == []


@pytest.mark.parametrize(
    "command",
    [
        "readsort given.sam -o -",
        "markdup given.sam -o -",
        "recab apply given.sam --table given.table --allow-missing-read-group -o -",
        "qc given.sam",
        "compare given.sam given.sam",
        "demux --check --sample-sheet sheet.csv",
        "script word_count.py sheet.csv -",
    ],
)
def test_a_closed_pipe_ends_quietly(given, command):
    reader, writer = os.pipe()
    os.close(reader)
    arguments = [*SEAL, *command.split(), "-q"]
    done = subprocess.run(arguments, cwd=given, stdout=writer, stderr=subprocess.PIPE, text=True)
    os.close(writer)
    assert done.returncode == -signal.SIGPIPE
    assert [line for line in done.stderr.splitlines() if not line.startswith("Note: ")] == []


def test_a_signal_that_arrives_inside_a_web_request_is_not_swallowed():
    class Channel:
        def handle_read_event(self):
            raise Stopped(signal.SIGTERM)

        def handle_error(self):
            pass

    with pytest.raises(Stopped):
        wasyncore.read(Channel())
