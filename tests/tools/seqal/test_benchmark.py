"""The hard sets of `seal bench aligners`, at a tiny scale. Nothing here asserts a time."""

import shutil

from tests.bench.measuring import measure
from tests.support import program, shared


def test_hard_reads_are_placed_about_as_by_bwa_mem(tmp_path):
    program("bwa")
    folders = ("--real", shared("human"), "--hard", shared("hard"))
    _, values = measure(tmp_path, "aligners", *folders, "--baseline", shutil.which("seal"))
    for name in ("real 2x25", "real 1x36", "HLA", "Q2 tails"):
        assert values[f"{name}: mapped, against bwa mem's count"] > 98
    for name in ("8% divergent", "short inserts", "MHC haplotypes"):
        assert values[f"{name}: the same, less bwa mem's share"] > -2
    assert values["absent, real: speed against the baseline"] > 0
