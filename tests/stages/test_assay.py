"""Telling amplicons from shotgun libraries, by where reads start."""

import numpy as np
import pysam
import pytest

from seal_py.core.options import JobOptions
from seal_py.core.run import Run
from seal_py.stages.alignment_input import open_alignments
from seal_py.stages.assay import Assay, find_assay_of_sorted

LENGTH = 60
SMALL_SPLITS = JobOptions(threads=2, memory=1 << 20)


@pytest.fixture
def rng():
    return np.random.default_rng(1)


def write(path, starts, copies=1, tags="", clips=None):
    """Both reads of a 200-base fragment at each start, `copies` times, sorted."""
    starts = np.repeat(starts, copies).tolist()
    rows = []
    for start, clip in zip(starts, clips or [0] * len(starts), strict=True):
        soft, rest = f"{clip}S" * bool(clip), f"{LENGTH - clip}M"
        rows += [(start + clip, 0, soft + rest), (start + 200 - LENGTH, 16, rest + soft)]
    lines = (
        f"r{n}\t{flag}\tc\t{at + 1}\t60\t{cigar}\t*\t0\t0\t{'A' * LENGTH}\t{'F' * LENGTH}{tags}\n"
        for n, (at, flag, cigar) in enumerate(sorted(rows))
    )
    path.write_text("@SQ\tSN:c\tLN:100000000\n" + "".join(lines))
    return path


def assay_of(path, options=None, stated="auto"):
    def plan(run):
        return find_assay_of_sorted(run, stated, open_alignments(run, [str(path)]).splits)

    run = Run("assay", options or JobOptions(threads=1), inputs=[str(path)], output=None)
    return run.perform(plan), run


AMPLICONS = {
    "one": lambda rng: ([500], 300),
    "shallow": lambda rng: (np.arange(20) * 900, 10),
    "uneven and tiled": lambda rng: (
        np.arange(98) * 150,
        rng.lognormal(4, 1.2, 98).astype(int) + 8,
    ),
    "closely tiled and deep": lambda rng: (np.arange(30) * 35, 150),
    "a large panel": lambda rng: (np.arange(400) * 3000, 35),
}
SHOTGUN = {
    "no reads": lambda rng: (np.array([], int), 1),
    "30x": lambda rng: (rng.integers(0, 20_000, 5000), 1),
    "10x with 20 copies of each": lambda rng: (rng.integers(0, 10_000, 400), 20),
    "30x with 100 copies of each": lambda rng: (rng.integers(0, 1500, 150), 100),
    "a deep capture panel": lambda rng: (
        (rng.integers(1, 4, 6000) * 5000 + rng.normal(0, 80, 6000)).astype(int),
        2,
    ),
    "a deep small genome": lambda rng: (rng.integers(0, 300, 15_000), 1),
    "a genome with one great pile": lambda rng: (
        [*rng.integers(0, 50_000, 4000), 70_000],
        [1] * 4000 + [4000],
    ),
}


@pytest.mark.parametrize("name", AMPLICONS)
def test_amplicons_are_recognised_and_counted(tmp_path, rng, name):
    starts, copies = AMPLICONS[name](rng)
    assay, run = assay_of(write(tmp_path / "x.sam", starts, copies))
    assert assay == Assay("amplicon", amplicons=len(starts))
    assert "These are amplicons" in run.notes[0]


@pytest.mark.parametrize("name", SHOTGUN)
def test_a_shotgun_library_is_not_taken_for_them(tmp_path, rng, name):
    assay, run = assay_of(write(tmp_path / "x.sam", *SHOTGUN[name](rng)))
    assert (assay, run.notes) == (Assay(), [])


def test_spacers_clipped_primers_and_stray_reads_hide_no_amplicon(tmp_path, rng):
    starts = np.repeat(np.arange(10) * 500 + 100, 100) + rng.integers(0, 8, 1000)
    starts = [*starts, *rng.integers(0, 5_000_000, 300)]
    path = write(tmp_path / "x.sam", starts, clips=rng.integers(0, 30, len(starts)).tolist())
    assert assay_of(path)[0] == Assay("amplicon", amplicons=10)


@pytest.mark.parametrize("copies", [12, [1] * 499 + [750]])
def test_a_doubtful_library_is_shotgun_with_a_note(tmp_path, rng, copies):
    assay, run = assay_of(write(tmp_path / "x.sam", rng.integers(0, 50_000_000, 500), copies))
    assert assay == Assay()
    assert "give --assay amplicon" in run.notes[0]


@pytest.mark.parametrize("tag", ["RX:Z:ACGT", "MI:Z:7"])
def test_a_library_with_umis_is_not_one(tmp_path, tag):
    assert assay_of(write(tmp_path / "x.sam", [500], 300, f"\t{tag}"))[0] == Assay()


def test_what_is_stated_is_not_looked_for(tmp_path):
    assay, run = assay_of(write(tmp_path / "x.sam", [500], 300), stated="shotgun")
    assert (assay, run.stages) == (Assay(stated=True), [])


def test_the_answer_is_the_same_for_any_cuts_and_formats(tmp_path, rng):
    # One amplicon's starts lie on both sides of a block's edge.
    starts = [*rng.integers(0, 60_000, 3000), *np.arange(40) * 7001 + 70_000, 64_510, 64_513]
    sam = write(tmp_path / "x.sam", starts, [1] * 3000 + [300] * 42)
    pysam.view("-b", "-o", str(bam := tmp_path / "x.bam"), str(sam), catch_stdout=False)
    found = [assay_of(path, options) for path in (sam, bam) for options in (None, SMALL_SPLITS)]
    assert len({(assay, *run.notes) for assay, run in found}) == 1
    assert found[0][0].is_amplicon


def test_a_shotgun_file_is_only_probed(tmp_path, rng):
    assay, run = assay_of(write(tmp_path / "x.sam", rng.integers(0, 60_000, 10_000)))
    assert (assay, [stage.name for stage in run.stages]) == (Assay(), ["probe"])
