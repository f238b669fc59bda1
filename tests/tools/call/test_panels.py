"""From FASTQ, with default settings: the genotype is the truth's, and passes, at every depth.

`SEAL_PANEL_SEEDS=100` draws that many donors of each kind.
"""

import os

import numpy as np
import pytest

from seal_py.bench.suites.call_scores import read_calls
from seal_py.core.options import JobOptions
from seal_py.pipeline.options import SeqalOptions
from seal_py.pipeline.seqal import seqal
from seal_py.simulate.genome import Genome, to_codes
from seal_py.simulate.pairs import write_fastq_pairs
from seal_py.simulate.panel import FASTA, FIRST, PRIMERS, SECOND, TRUTH, Panel
from seal_py.tools.call.options import CallOptions
from tests.tools.call.donor import random_bases


@pytest.mark.parametrize("seed", range(int(os.environ.get("SEAL_PANEL_SEEDS", "1"))))
@pytest.mark.parametrize("kind", ["shotgun", "amplicon", "primers"])
def test_the_passing_genotypes_are_the_truths(tmp_path, kind, seed):
    Panel(kind != "shotgun", contigs=4, seed=seed).write(tmp_path, random_bases(10_000, seed))
    fasta, first, second = (tmp_path / name for name in (FASTA, FIRST, SECOND))
    primers = tmp_path / PRIMERS if kind == "primers" else None
    settings = SeqalOptions(call=CallOptions(), primers=primers)
    seqal(fasta, first, second, tmp_path / "x.bam", settings, options=JobOptions(threads=1))
    truth, called = (
        read_calls(tmp_path, fasta, tmp_path / name, None).keys() for name in (TRUTH, "x.vcf.gz")
    )
    assert len(truth) > 10
    assert called == truth


@pytest.mark.parametrize("depth", [100, 400, 4000])
def test_a_duplication_is_called_at_any_depth(tmp_path, depth):
    bases = random_bases(600, 2) + "A" + random_bases(59, 3) + "C" + random_bases(600, 4)
    both = bases + bases[:661] + bases[601:]
    donor = Genome(("a", "b"), np.array([0, len(bases), len(both)]), to_codes(both.encode()))
    fasta, first, second = (tmp_path / name for name in (FASTA, FIRST, SECOND))
    fasta.write_text(f">one\n{bases}\n")
    write_fastq_pairs(first, second, donor, 3 * depth)
    settings = SeqalOptions(call=CallOptions())
    seqal(fasta, first, second, tmp_path / "x.bam", settings, options=JobOptions(threads=1))
    called = read_calls(tmp_path, fasta, tmp_path / "x.vcf.gz", None)
    assert list(called) == [("one", 601, "A", bases[600:661], 1)]
