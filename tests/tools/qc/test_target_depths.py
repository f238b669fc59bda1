import random
from itertools import pairwise

import numpy as np
import pytest

from seal_py.core.batch import Column
from seal_py.core.options import JobOptions
from seal_py.core.run import Run
from seal_py.formats.alignments.header import Header
from seal_py.tools.qc.collect import Collector, join_counts
from seal_py.tools.qc.layout import Layout
from seal_py.tools.qc.options import QcOptions
from tests.tools.qc.records import Read

LENGTH = 20_000


@pytest.mark.parametrize("seed", range(5))
def test_each_named_target_gets_its_sum_and_least_depth_wherever_the_ranges_are_cut(tmp_path, seed):
    rng = random.Random(seed)
    starts = sorted(rng.randrange(LENGTH - 1000) for _ in range(1000))
    reads = [Read(start, rng.choice(["100M", "50M2D50M"])) for start in starts]
    targets = sorted((at, at + rng.randint(1, 300)) for at in rng.sample(range(LENGTH - 300), 90))
    (bed := tmp_path / "a.bed").write_text("".join(f"c\t{a}\t{b}\tt{a}\n" for a, b in targets))
    header = Header(({"SN": "c", "LN": str(LENGTH)},))
    run = Run("qc", JobOptions(1, work_dir=tmp_path), inputs=[], output=None)
    layout = run.perform(lambda run: Layout.plan(run, header, None, QcOptions(bed)))

    records, ranges = Column.of([each.encoded() for each in reads]), []
    for start, stop in pairwise([0, *sorted(rng.sample(range(1000), seed)), 1000]):
        (collector := Collector(layout)).add(records.slice(start, stop))
        ranges.append(collector.finish())
    counts = join_counts(layout, ranges)

    depths = np.bincount([at for read in reads for at, _ in read.aligned()], minlength=LENGTH)
    assert layout.targets.names == [f"t{start}" for start, _ in targets]
    assert counts.target_bases.tolist() == [depths[a:b].sum() for a, b in targets]
    assert counts.least_depths.tolist() == [depths[a:b].min() for a, b in targets]
    assert 0 == counts.least_depths.min() < 3 < counts.least_depths.max()
