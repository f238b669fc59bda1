"""Seal's tools on four nodes that share no file system, with and without faults.

SEAL_FAULT_ROUNDS=100 runs that many seeded fault rounds, in place of the short form.
"""

import gzip
import itertools
import json
import os
import random
import signal
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

import pysam
import pytest

from seal_py.simulate import Flowcell, Genome, Library, Variants, write_fastq_pairs, write_flowcell
from tests.cluster.clusters import Nodes, flip_a_byte, running

# So little that a small input makes dozens of tasks.
SMALL = ["--memory", "66M", "-q"]
PHASES = {"map": "stage align ", "reduce": "stage write ", "commit": "^Writing "}


@pytest.fixture(scope="module")
def nodes(tmp_path_factory):
    with running(Nodes(tmp_path_factory.mktemp("nodes")), 4) as nodes:
        genome = Genome.random((150_000, 50_000), 1)
        variants = Variants.random(genome)
        genome.write(nodes.site / "ref.fa")
        variants.write_vcf(nodes.site / "sites.vcf")
        nodes.donor = variants.donor()
        yield nodes


def write_reads(nodes, name, pairs):
    folder = nodes.site / name
    folder.mkdir()
    library = Library(duplicate_rate=0.1)
    write_fastq_pairs(folder / "R1.fq.gz", folder / "R2.fq.gz", nodes.donor, pairs, library)
    return folder


def seqal(nodes, folder):
    reads = ["-1", f"{folder}/R1.fq.gz", "-2", f"{folder}/R2.fq.gz"]
    return ["seqal", "-r", nodes.site / "ref.fa", *reads, "--known-sites", nodes.site / "sites.vcf"]


def records(path):
    with pysam.AlignmentFile(str(path)) as file:
        return [record.to_string() for record in file]


def contents(folder):
    """What must be the same wherever a job ran: records, tables, and the counters."""
    found = {}
    for path in Path(folder).rglob("*.*"):
        name = str(path.relative_to(folder))
        if path.suffix == ".bam":
            found[name] = records(path)
        elif path.suffix == ".gz":
            found[name] = gzip.decompress(path.read_bytes())
        elif path.suffix == ".table" or path.name == "Demultiplex_Stats.csv":
            found[name] = path.read_bytes()
        elif path.suffix == ".json":
            found[name] = json.loads(path.read_text()).get("counters")
    return found


def run_the_tools(nodes, inputs, out, cluster):
    flags = [*([] if cluster == "local:2" else SMALL), "--cluster", cluster]
    known = ["-r", nodes.site / "ref.fa", "--known-sites", nodes.site / "sites.vcf"]
    for command in [
        ["demux", f"{inputs}/run", "-o", f"{out}/fastq"],
        [*seqal(nodes, inputs), "-o", f"{out}/fused.bam"],
        ["readsort", f"{inputs}/raw.bam", "-o", f"{out}/sorted.bam"],
        ["markdup", f"{out}/sorted.bam", "-o", f"{out}/marked.bam"],
        ["recab", "table", f"{out}/marked.bam", *known, "-o", f"{out}/r.table"],
        ["recab", "apply", f"{out}/marked.bam", "--table", f"{out}/r.table", "-o", f"{out}/r.bam"],
    ]:
        nodes.seal(*command, *flags)


@pytest.fixture(scope="module")
def on_threads(nodes):
    inputs = write_reads(nodes, "in", 16_000)
    flowcell = Flowcell(clusters=1000, library=Library(read_length=100))
    write_flowcell(inputs / "run", nodes.donor, flowcell)
    nodes.seal(*seqal(nodes, inputs)[:-2], "--unsorted", "-o", inputs / "raw.bam", "--cluster", "")
    run_the_tools(nodes, nodes.site / "in", nodes.site / "threads", "")
    found = contents(nodes.site / "threads")
    assert len(found["r.bam"]) >= 32_000
    assert sum(name.endswith(".gz") for name in found) == 8
    return found


def test_local_workers_give_the_same_records(nodes, on_threads):
    run_the_tools(nodes, nodes.site / "in", nodes.site / "local", "local:2")
    assert contents(nodes.site / "local") == on_threads


@pytest.fixture
def no_stealing(nodes):
    """What Dask steals depends on the timing, so `seal bench scaling` measures that."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(nodes.environment, "DASK_DISTRIBUTED__SCHEDULER__WORK_STEALING", "False")
        nodes.restart_scheduler()
    yield
    nodes.restart_scheduler()


def test_four_nodes_give_the_same_records_and_read_their_own_disks(nodes, on_threads, no_stealing):
    nodes.seal("store", "put", nodes.site / "in", "seal://", "--block-size", "512K")
    run_the_tools(nodes, "seal://in", "seal://out", nodes.file)
    nodes.seal("store", "get", "seal://out", nodes.site)
    nodes.seal("store", "rm", "-r", "--forever", "in", "out")
    assert contents(nodes.site / "out") == on_threads
    jobs = [json.loads(path.read_text()) for path in (nodes.site / "out").rglob("*.json")]
    stages = [stage for job in jobs for stage in job.get("stages", [])]
    reads = {stage["name"]: stage.get("reads") for stage in stages}
    # Three nodes also fetch the index, which is large beside so few reads.
    reads["align"]["remote_bytes"] -= 3 * (nodes.site / "ref.fa.seal").stat().st_size
    for stage in ("demux", "stage-reads", "align"):
        print(stage, reads[stage])
        assert reads[stage]["node_local_bytes"] >= 0.9 * sum(reads[stage].values())
    assert reads["write"]["remote_bytes"] > 0
    assert not any(map(nodes.work_files, range(4)))


def test_a_pipe_goes_in_and_a_local_file_comes_out(nodes, on_threads):
    with (nodes.site / "in" / "raw.bam").open() as pipe:
        nodes.seal("readsort", "-", "-o", "piped.bam", *SMALL, stdin=pipe, cwd=nodes.site)
    assert records(nodes.site / "piped.bam") == on_threads["sorted.bam"]


def test_an_input_that_the_workers_cannot_see_is_explained(nodes):
    done = nodes.seal("readsort", "in/raw.bam", "-o", "no.bam", status=1, cwd=nodes.site)
    assert f"The workers don't see {nodes.site}/in/raw.bam" in done.stderr
    assert not (nodes.site / "no.bam").exists()


def kill_a_worker(nodes, victim, client, undo):
    nodes.kill_workers(victim)
    undo.callback(nodes.start_workers, victim)


def stop_a_worker(nodes, victim, client, undo):
    nodes.workers[victim].send_signal(signal.SIGSTOP)
    undo.callback(nodes.workers[victim].send_signal, signal.SIGCONT)


def cut_a_worker_off(nodes, victim, client, undo):
    nodes.set_cable(victim, "down")
    undo.callback(nodes.set_cable, victim, "up")


def fill_a_disk(nodes, victim, client, undo):
    undo.enter_context(nodes.full_disk(victim))


def flip_bytes(nodes, victim, client, undo):
    for path in nodes.blocks(victim) + nodes.work_files(victim):
        with suppress(FileNotFoundError, IndexError):
            flip_a_byte(path)
    undo.callback(nodes.seal, "store", "check")


def kill_the_client(nodes, victim, client, undo):
    client.kill()


def kill_the_scheduler(nodes, victim, client, undo):
    nodes.restart_scheduler(lose_disk=victim % 2)


FAULTS = [
    *(kill_a_worker, stop_a_worker, cut_a_worker_off, fill_a_disk, flip_bytes),
    *(kill_the_client, kill_the_scheduler),
]


@pytest.fixture(scope="module")
def faultless(nodes):
    inputs, folder = write_reads(nodes, "few", 7000), nodes.site / "faultless"
    nodes.seal("store", "put", inputs, "seal://", "--block-size", "256K")
    nodes.seal(*seqal(nodes, inputs), "-o", folder / "fused.bam", "--cluster", "")
    found = contents(folder)
    assert len(found["fused.bam"]) >= 14_000
    return found


def rounds():
    """The short form has each fault once. Any 21 rounds of the long form have every pair."""
    if count := int(os.environ.get("SEAL_FAULT_ROUNDS", 0)):
        pairs = itertools.islice(itertools.cycle(itertools.product(FAULTS, PHASES)), count)
    else:
        pairs = zip(FAULTS, itertools.cycle(["reduce", "commit", "map"]))
    return [(seed, *pair) for seed, pair in enumerate(pairs)]


@pytest.mark.parametrize(("seed", "fault", "phase"), rounds())
def test_a_fault_changes_neither_records_nor_counters(nodes, faultless, seed, fault, phase):
    rng = random.Random(seed)
    local = nodes.site / f"round-{seed}"
    # The workers can't see the client's disk, so only the store has them write the output.
    in_store = phase == "commit" or rng.random() < 0.5
    out = f"seal://{local.name}" if in_store else local
    job = [*seqal(nodes, "seal://few"), "-o", f"{out}/fused.bam", *SMALL, "--cluster", nodes.file]
    pausing = [sys.executable, Path(__file__).with_name("pausing.py"), PHASES[phase]]
    earlier = {path for number in range(4) for path in nodes.work_files(number)}
    with ExitStack() as undo:
        client = subprocess.Popen(
            nodes.command(*pausing, rng.randint(1, 3), *job),
            env=nodes.environment,
            text=True,
            **dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE),
        )
        undo.callback(client.kill)
        assert client.stdout.readline() == "paused\n", client.stderr.read()
        victim = rng.choice([each for each in range(4) if set(nodes.work_files(each)) - earlier])
        fault(nodes, victim, client, undo)
        said = client.communicate("\n", timeout=120)[1]
        print(said)
        assert "Traceback" not in said
        resumes = fault in (kill_the_client, kill_the_scheduler)
        assert client.returncode == 0 or resumes, said
        if client.returncode:
            assert fault is kill_the_client or "Lost the scheduler" in said
            nodes.seal(*job)
        if in_store:
            nodes.seal("store", "get", out, local)
    assert contents(local) == faultless
    assert not any(path.name.endswith(("seal-work", "partial")) for path in local.iterdir())
    if fault is kill_the_client:
        stages = json.loads((local / "fused.job.json").read_text())["stages"]
        assert sum(stage["resumed_tasks"] for stage in stages) >= 3
