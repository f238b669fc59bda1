"""What the suites measure with, on inputs whose answers are known."""

import sys

import numpy as np
import pytest

from seal_py.bench import gil, measure, placements
from seal_py.bench.options import BenchOptions
from seal_py.bench.projection import BUDGET, Cluster, Model, Passes, Workload
from seal_py.bench.results import at_least, at_most
from seal_py.bench.session import Bench
from seal_py.core.errors import SealError
from seal_py.core.progress import Progress
from tests.support import program

SPIN = "import time\nwhile time.process_time() < 0.4: {}"


def python(code):
    return [sys.executable, "-S", "-c", code]


def test_cpu_time_is_that_of_every_command_in_a_pipe():
    spin = python(SPIN.format("pass"))
    assert measure.run(spin, spin).cpu >= 0.8


def test_peak_memory_is_the_commands_and_not_ours():
    ours = np.ones(300 << 20, np.uint8)
    cost = measure.run(python("import time; x = b'1' * (100 << 20); time.sleep(1)"))
    assert 100 << 20 < cost.peaks["memory"] < ours.nbytes / 2


def test_a_command_that_hangs_is_ended_and_its_time_kept():
    guard = measure.StallGuard(patience=1)
    with pytest.raises(SealError):
        measure.run(python(SPIN.format("pass") + "\ntime.sleep(500)"), probe=guard.look)
    assert guard.fired
    assert guard.cpu > 0.3


def test_a_failure_early_in_a_pipe_is_an_error_with_its_message():
    with pytest.raises(SealError, match="the cause"):
        measure.run(python("raise SystemExit('the ' + 'cause')"), ["cat"])


@pytest.mark.parametrize(
    ("work", "least", "most"),
    [
        ("sum(range(99_999))", 0.85, 1.01),
        ("__import__('zlib').compress(b'ab' * 999_999, 9)", 0, 0.4),
    ],
)
def test_the_gil_meter_tells_python_from_compiled_work(tmp_path, work, least, most):
    program("cc")
    meter = gil.meter_environment(Bench(BenchOptions(), tmp_path, tmp_path, Progress()))
    cost = measure.run(python(SPIN.format(work)), environment=meter)
    assert least < gil.seconds_held(cost) / cost.cpu < most


def test_a_read_is_right_by_its_contig_strand_and_either_unclipped_end(tmp_path):
    records = [
        (0, "a", 101, "50M", True),
        (0, "a", 131, "30S20M", True),
        (0, "a", 61, "10M40D40M", True),
        (0, "a", 121, "50M", True),
        (0, "a", 122, "50M", False),
        (16, "a", 101, "50M", False),
        (0, "b", 101, "50M", False),
        (4, "a", 101, "*", False),
        (2048, "a", 101, "50M", False),
    ]
    lines = ["@SQ\tSN:b\tLN:999", "@SQ\tSN:a\tLN:999"] + [
        f"r.{number}\t{flag + 65}\t{contig}\t{position}\t60\t{cigar}\t*\t0\t0\t*\t*"
        for number, (flag, contig, position, cigar, _) in enumerate(records)
    ]
    (tmp_path / "x.sam").write_text("\n".join(lines) + "\n")
    placed = placements.read(tmp_path / "x.sam", len(records))[::2]
    truth = np.array([(placements.contig_key("a"), 100, 150, False, 0)], placements.PLACEMENT)
    assert placements.are_right(placed, truth).tolist() == [record[-1] for record in records]
    assert placements.Accuracy.of(placed, truth).wrong_per_million == pytest.approx(3e6 / 9)


def test_a_verdict_follows_the_targets_side():
    assert [at_least(2, 3).verdict(x) for x in (1.9, 2, 3)] == ["missed", "met", "aim met"]
    assert [at_most(25, 5).verdict(x) for x in (26, 25, 5)] == ["missed", "met", "aim met"]


def test_the_model_stages_or_splits_gzip_as_the_plan_would():
    passes = Passes(staging=2, surveying=3, indexing=4, rereading=5, linking=0.5)
    model = Model(1, 10, 0.01, passes, 10, BUDGET.split_bytes, 4_000_000, 5_000_000)
    job, many = Workload(1000, 4), Cluster(nodes=10, cores=100, bytes_per_second=1e6)
    # Four tasks a split: 13 waves of 10 and 4 staged files, then 8 waves of 100 and 2 x 100 ranges.
    assert model.terms(job, Cluster(nodes=1, cores=10, bytes_per_second=1e6)) == pytest.approx(
        {"Start": 1, "Inflating": 500, "Tasks": 1000, "Scheduling": 5.24, "Network": 20_005}
    )
    assert model.terms(job, many) == pytest.approx(
        {"Start": 1, "Inflating": 170, "Tasks": 100, "Scheduling": 34, "Network": 2405}
    )
    bgzf = model.terms(Workload(1000, 4, gzip=False), many)
    assert bgzf["Inflating"] == pytest.approx(4000 / 60 + 50)
