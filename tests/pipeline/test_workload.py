"""Ranges are cut by the caller's work, so a stretch that differs much is shared out."""

import numpy as np
import pysam

from seal_py.api import CallOptions, JobOptions, SeqalOptions, seqal
from seal_py.core.map_reduce import MapReduce
from seal_py.simulate import Genome, write_fastq_pairs

BASES, HARD_START, HARD_END = 200_000, 90_000, 110_000


def test_a_tenth_of_the_genome_that_is_hard_to_call_gets_a_third_of_the_ranges(
    tmp_path, monkeypatch
):
    random = np.random.default_rng(1)
    genome = Genome(("c",), np.array([0, BASES]), random.integers(0, 4, BASES, np.uint8))
    genome.write(tmp_path / "ref.fa")
    genome.codes[HARD_START:HARD_END:35] ^= 1
    reads = tmp_path / "1.fq", tmp_path / "2.fq"
    write_fastq_pairs(*reads, genome, 10_000)
    cuts, ranges = {}, MapReduce.ranges

    def noting(run, name, *rest):
        found = ranges(run, name, *rest)
        cuts[name] = [int.from_bytes(each.own.low[4:8]) // 2 for each in list(found)[1:]]
        return found

    monkeypatch.setattr(MapReduce, "ranges", noting)
    hard_shares, written = [], []
    for call in (None, CallOptions()):
        bam, options = tmp_path / "x.bam", JobOptions(4, memory=100 << 20)
        seqal(tmp_path / "ref.fa", *reads, bam, SeqalOptions(call=call), options=options)
        hard_shares.append(np.mean([HARD_START <= cut <= HARD_END for cut in cuts["write"]]))
        with pysam.AlignmentFile(bam) as file:
            written.append([read.to_string() for read in file])
    assert hard_shares[0] < 0.2 and hard_shares[1] > 1 / 3
    assert written[0] == written[1]
