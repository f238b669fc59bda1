"""MAPQ must claim at least the errors that are there, on a genome that it was not fitted to."""

import numpy as np
import pytest

from seal_py.bench import placements
from seal_py.simulate import Genome, Library, Variants, write_fastq_pairs
from seal_py.simulate.human_like import HumanLike
from seal_py.tools.seqal import estimate_inserts
from tests.tools.seqal.helpers import Reference, reads_in

PAIRS = 20_000


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    fasta = tmp_path_factory.mktemp("calibration") / "ref.fa"
    HumanLike.random(5_000_000, seed=77).write(fasta)
    return Reference.at(fasta)


@pytest.mark.parametrize(
    ("length", "mates", "divergence"),
    [(100, 2, 0.001), (100, 2, 0.06), (25, 2, 0.001), (40, 1, 0.001)],
)
def test_no_band_has_more_errors_than_it_claims(reference, tmp_path, length, mates, divergence):
    whole = Genome.read(reference.fasta)
    count = sum(not contig.is_alt for contig in reference.index.contigs)
    genome = Genome(
        whole.names[:count], whole.offsets[: count + 1], whole.codes[: whole.offsets[count]]
    )
    files = [tmp_path / f"R{mate}.fastq.gz" for mate in (1, 2)]
    donor, library = Variants.random(genome, divergence).donor(), Library(length, duplicate_rate=0)
    fragments = write_fastq_pairs(*files, donor, PAIRS, library, seed=5)
    truth = placements.of_fragments(fragments, genome, length)[:: 3 - mates]

    reads = [reads_in(file) for file in files[:mates]]
    sample = [each.slice(0, 2000) for each in reads]
    inserts = estimate_inserts(reference.index, *sample)
    placed, _ = placements.read_in_order(reference.bam(*reads, inserts=inserts), len(truth))
    wrong = ~placements.are_right(placed, truth)
    assert wrong.sum() > 50 and (placed["mapq"] >= 20).mean() > 0.8
    for band, errors, claimed in placements.calibration(placed["mapq"], wrong):
        assert errors <= claimed + 2 * np.sqrt(claimed), band
