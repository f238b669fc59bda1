"""The records depend on the reads alone: not on cuts, threads, memory, CPU, executor or kills."""

import signal
import subprocess
import time
from dataclasses import replace
from functools import partial

import pytest

from seal_py.calling.engine import Settings
from seal_py.core.options import JobOptions
from seal_py.tools.somatic import filtering, finding, pairs
from tests.support import SEAL, held_at, run, seal
from tests.tools.call.donor import crowded, lines_in, random_bases, snp, with_errors
from tests.tools.somatic.tumours import Pair, mixture


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    """Clusters of variants that are longer than any region, on two contigs."""
    first, second = random_bases(21_000), random_bases(3000, 3)
    samples = []
    for depth, shares in (60, (0.15, 0.3)), (25, (0, 0)):
        reads = mixture(first, depth, *zip(shares, crowded(first), strict=True), seed=depth)
        more = mixture(second, depth, (shares[0], crowded(second)[0]), seed=depth + 1)
        samples.append(with_errors(reads + [replace(read, contig=1) for read in more], 0.003))
    made = Pair(tmp_path_factory.mktemp("pair"), [first, second], *samples)
    common = [(snp(first, at), 0.1) for at in range(100, len(first), 50)]
    made.write = partial(made.write, germline_resource=made.sites("af.vcf", common))
    return made


@pytest.fixture(autouse=True)
def short_intervals(monkeypatch):
    monkeypatch.setattr(pairs, "LEAST_MARGINS", 1)


@pytest.fixture(scope="module")
def whole(pair):
    lines = lines_in(pair.write("whole.vcf"))
    assert sum("haplotype" in line for line in lines) > 10
    assert any("PASS" in line for line in lines)
    return lines, pair.record["somatic"]


@pytest.mark.parametrize(
    "job", [{"threads": 3, "memory": 1 << 20}, {"cluster": "local:2", "memory": 1 << 20}]
)
def test_many_small_tasks_give_the_records_of_one(pair, whole, job, monkeypatch):
    monkeypatch.setattr(filtering, "FILTERED_BYTES", 1)
    lines = lines_in(pair.write("small.vcf.gz", JobOptions(**job)))
    assert (lines, pair.record["somatic"]) == whole
    tasks = {stage["name"]: stage["tasks"] for stage in pair.record["stages"]}
    assert min(tasks["find"], tasks["filter"]) > 3


def test_splits_that_are_cut_at_the_margins_give_each_record_once(pair, whole, monkeypatch):
    def read_by_tasks(halved_bytes):
        monkeypatch.setattr(pairs, "LEAST_HALVED_BYTES", halved_bytes)
        sizes.clear()
        assert lines_in(pair.write("cut.vcf", JobOptions(threads=1, memory=1 << 20))) == whole[0]
        return pair.record["counters"]["records"], sum(sizes)

    def counted(split, *arguments):
        for batch in records(split, *arguments):
            sizes.append(len(batch))
            yield batch

    sizes, records = [], pairs.PairSplit.records
    monkeypatch.setattr(pairs.PairSplit, "records", counted)
    (own, before), (own_if_cut, after) = map(read_by_tasks, (1 << 40, 1 << 8))
    assert own == own_if_cut < after < before


def test_a_sample_to_learn_from_depends_on_no_cut(pair, whole, monkeypatch):
    monkeypatch.setattr(filtering, "MOST_LEARNT", 100)
    one = lines_in(pair.write("one.vcf"))
    assert pair.record["somatic"]["contamination_snps"] <= 100 < whole[1]["contamination_snps"]
    assert lines_in(pair.write("many.vcf", JobOptions(threads=2, memory=1 << 20))) == one


def test_the_plain_kernels_give_the_records_of_the_vector_ones(pair, whole, monkeypatch):
    monkeypatch.setattr(finding, "Settings", partial(Settings, plain_kernels=True))
    assert lines_in(pair.write("plain.vcf")) == whole[0]


def test_a_killed_run_carries_on_and_cram_gives_the_records_of_bam(pair, whole):
    cram, output = pair.folder / "normal.cram", pair.folder / "killed.vcf.gz"
    run("samtools", "view", "-T", pair.fasta, "-o", cram, pair.bams["normal"])
    flags = ["somatic", pair.bams["tumour"], "--normal", cram, "-r", pair.fasta, "-o", output]
    flags += ["--germline-resource", pair.folder / "af.vcf", "-t", 1, "--memory", "1M"]
    with subprocess.Popen([*SEAL, *map(str, flags)], env=held_at("filter/0")) as process:
        while not list(pair.folder.glob("*/journal/find/[0-9]*")):
            assert process.poll() is None
            time.sleep(0.002)
        process.send_signal(signal.SIGKILL)
    assert not output.exists()
    seal(*flags)
    assert lines_in(output) == whole[0]
