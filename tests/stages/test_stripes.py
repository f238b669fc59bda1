from collections import Counter

import pytest

from seal_py.formats.fastq.parse import FastqFiles
from seal_py.simulate import Genome, Library, write_fastq_pairs
from seal_py.stages.fastq.staged import Stripes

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
            stripes.number(lane[mate], row)
            for lane, pairs in zip(lanes, sizes, strict=True)
            for row in range(pairs)
        ]
        for mate in (0, 1)
    )
    assert first == second
    shares = Counter(stripe % WORKERS for stripe in first)
    assert sorted(shares.values()) == pytest.approx([sum(sizes) / WORKERS] * WORKERS, rel=0.1)
