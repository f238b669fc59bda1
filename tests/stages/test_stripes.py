import gzip
from collections import Counter

import pytest

from seal_py.core.options import JobOptions
from seal_py.core.run import Run
from seal_py.formats.fastq.parse import FastqFiles
from seal_py.simulate import Genome, Library, write_fastq_pairs
from seal_py.stages.fastq.ranged import range_fastq
from seal_py.stages.fastq.staged import Stripes
from tests.formats.test_fastq import as_text, random_reads

WORKERS = 4


@pytest.mark.parametrize("sizes", [[6000], [2000, 2000, 2000], [5000, 400, 300, 300]])
def test_every_worker_gets_a_like_share_of_the_lanes_with_both_mates(tmp_path, sizes):
    lanes = [
        tuple(f"{tmp_path}/{lane}_{mate}.fq.gz" for mate in (1, 2)) for lane in range(len(sizes))
    ]
    for lane, pairs in zip(lanes, sizes, strict=True):
        write_fastq_pairs(*lane, Genome.random(), pairs, Library(read_length=100))
    urls = [url for lane in lanes for url in lane]
    stripes = Stripes.even(list(map(FastqFiles, lanes)), urls, WORKERS, 128 << 10)
    first, second = (
        [
            stripes.place(lane[mate], row)[0]
            for lane, pairs in zip(lanes, sizes, strict=True)
            for row in range(pairs)
        ]
        for mate in (0, 1)
    )
    assert first == second
    shares = Counter(stripe % WORKERS for stripe in first)
    assert sorted(shares.values()) == pytest.approx([sum(sizes) / WORKERS] * WORKERS, rel=0.1)


@pytest.fixture
def lane(tmp_path):
    """Its mates differ in length, so their pieces end at different reads."""
    paths = [tmp_path / "R1.fq.gz", tmp_path / "R2.fq.gz"]
    for seed, path in enumerate(paths):
        path.write_bytes(gzip.compress(as_text(random_reads(seed, 6000))))
    return FastqFiles(tuple(map(str, paths)))


def with_splits(lane, folder, threads, use):
    def plan(run):
        return use(range_fastq(run, [lane], 64 << 10).splits)

    options = JobOptions(threads=threads, memory=1 << 30, work_dir=folder / "work")
    return Run("read", options, inputs=lane.urls, output=str(folder / "out")).perform(plan)


def test_a_split_reads_one_stripe_of_each_mate(tmp_path, lane):
    splits = with_splits(lane, tmp_path, WORKERS, list)
    files = [tuple(extent.url for extent in split.extents()) for split in splits]
    assert len(set(files)) >= WORKERS
    assert {len(each) for each in files} == {2}


def test_a_run_that_resumes_on_other_cores_keeps_its_splits(tmp_path, lane):
    starts = []

    def note_and_stop(splits):
        starts.append([split.first_template for split in splits])
        raise KeyboardInterrupt

    for threads in (4, 3):
        with pytest.raises(KeyboardInterrupt):
            with_splits(lane, tmp_path, threads, note_and_stop)
    assert starts[0] == starts[1]
