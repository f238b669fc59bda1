"""The records depend on the gVCFs alone: not on threads, batches, cuts, executor or kills."""

import gzip
import json
import signal
import subprocess
import time

import numpy as np
import pytest

from seal_py.core.options import JobOptions
from seal_py.core.partition import BalancedRanges
from seal_py.simulate.cohort import Population
from seal_py.tools.genotype import job, splits
from tests.support import SEAL, held_at, seal
from tests.tools.genotype.people import BASES, People, block, call, lines_in


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    """Crowded with variants, of every depth and ploidy, and partly reblocked."""
    people = People(tmp_path_factory.mktemp("cohort"))
    population = Population.random(12, 50_000, diversity=0.008)
    population.genome.write(people.fasta)
    people.gvcfs = [
        population.write_gvcf(people.folder, n, 3 + 3 * n, {0: 1, 5: 3}.get(n, 2), n % 4 == 2)
        for n in range(12)
    ]
    plain = people.folder / "plain.g.vcf"
    plain.write_bytes(gzip.decompress(people.gvcfs[0].read_bytes()))
    people.gvcfs[0] = plain
    people.whole = lines_in(people.run(people.gvcfs))
    people.figures = people.record["cohort"]
    assert sum("*" in line for line in people.whole) > 3
    return people


@pytest.mark.parametrize(
    "options", [{"threads": 3, "memory": 1 << 20}, {"cluster": "local:2", "memory": 1 << 20}]
)
def test_many_small_tasks_give_the_records_of_one(cohort, monkeypatch, options):
    monkeypatch.setattr(splits, "LEAST_INTERVAL_BYTES", 1)
    monkeypatch.setattr(splits, "MOST_SPLITS_PER_SLOT", 1)
    output = cohort.run(cohort.gvcfs[::-1], "small.vcf.gz", JobOptions(**options))
    assert lines_in(output) == cohort.whole
    assert cohort.record["cohort"] == cohort.figures
    assert "sites-2" in [stage["name"] for stage in cohort.record["stages"]]


@pytest.mark.parametrize("is_called", [True, False])
def test_a_cut_moves_through_a_long_deletion_without_a_trace(people, monkeypatch, is_called):
    """The deletion also crosses from one interval and round to the next, at 16,384."""
    start, length, width = 16_200, 400, 32
    phreds = "300,0,300,345,345,690" if is_called else "25,0,90,35,96,130"
    deleted = BASES[start - 1 : start + length]
    filler = [block(each, each) for each in range(start + length + 1, 18_000)]
    inside = [call(each, "N>AT") for each in range(start - 20, start + length + 20, 7)]
    gvcfs = [
        people.gvcf("a", [call(start, f"{deleted}>{deleted[0]}", phreds=phreds), *filler]),
        people.gvcf("b", inside),
    ]
    whole = lines_in(people.run(gvcfs))
    assert sum("*" in line for line in whole) == 58 * is_called
    monkeypatch.setattr(job, "window_width", lambda *_: width)
    for cut in range(start & -width, start + length + 2 * width, width):
        monkeypatch.setattr(BalancedRanges, "cuts", lambda *_, cut=cut: [cut.to_bytes(8)])
        assert lines_in(people.run(gvcfs)) == whole
    monkeypatch.undo()
    intervals = np.array([[0, 16_384], [16_384, 1 << 32]])
    monkeypatch.setattr(splits, "_intervals", lambda *_: intervals)
    for most in (1, 32):
        monkeypatch.setattr(splits, "MOST_SPLITS_PER_SLOT", most)
        assert lines_in(people.run(gvcfs)) == whole
        assert len(people.record["stages"]) == (6 if most == 1 else 4)


def test_a_lost_copy_of_a_gvcf_is_made_again(cohort, monkeypatch):
    lost = []

    def losing(*arguments):
        if not lost:
            lost.extend(cohort.folder.rglob("*.gvcf"))
            lost[0].unlink()
        return splits.window_width(*arguments)

    monkeypatch.setattr(job, "window_width", losing)
    assert lines_in(cohort.run(cohort.gvcfs, "again.vcf")) == cohort.whole


def test_a_killed_run_carries_on_with_other_threads(cohort):
    output = cohort.folder / "killed.vcf.gz"
    flags = ["genotype", *cohort.gvcfs, "-r", cohort.fasta, "-o", output, "--memory", "1M"]
    command = [*SEAL, *map(str, flags), "-t", "1"]
    with subprocess.Popen(command, env=held_at("sites-1/2")) as process:
        while not list(cohort.folder.glob("*/journal/sites-1/1")):
            assert process.poll() is None
            time.sleep(0.002)
        process.send_signal(signal.SIGKILL)
    assert not output.exists()
    seal(*flags, "-t", 3)
    assert lines_in(output) == cohort.whole
    record = json.loads(output.with_suffix(".gz.job.json").read_text())
    assert record["cohort"] == cohort.figures
    assert record["stages"][-1]["resumed_tasks"] >= 1
