import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from seal_py.formats.alt_contigs import is_alt
from seal_py.simulate.genome import Genome, N
from seal_py.simulate.human_like import SMALLEST, HumanLike, add_indels


@pytest.fixture(scope="module")
def genome():
    return HumanLike.random(2_000_000)


def kmers(codes, size=20):
    windows = sliding_window_view(codes[codes != N], size)
    return sum(windows[:, i].astype(np.int64) << 2 * i for i in range(size))


@pytest.mark.parametrize("bases", [SMALLEST, 1_048_577])
def test_it_has_the_size_asked_for_and_is_seeded(bases):
    codes = HumanLike.random(bases).primary.codes
    assert len(codes) == bases
    assert np.array_equal(codes, HumanLike.random(bases).primary.codes)


def test_it_has_gaps_and_repeats_but_is_mostly_unique(genome):
    codes = genome.primary.codes
    assert 0.04 < (codes == N).mean() < 0.07
    _, counts = np.unique(kmers(codes), return_counts=True)
    assert 0.8 < (counts == 1).sum() / counts.sum() < 0.95
    assert counts.max() > 100


def test_alts_resemble_their_places_and_some_are_known_only_by_the_alt_file(genome, tmp_path):
    for alt in genome.alts:
        there = genome.primary.codes[alt.place : alt.place + alt.length]
        assert np.isin(kmers(alt.codes), kmers(there)).mean() > 0.3
    genome.write(tmp_path / "g.fa")
    listed = (tmp_path / "g.fa.alt").read_text().split()
    assert Genome.read(tmp_path / "g.fa").names == (*genome.primary.names, *listed)
    assert {is_alt(name, frozenset()) for name in listed} == {True, False}
    assert any(name.startswith("HLA-") for name in listed)


def test_indels_move_no_base_by_more_than_ten():
    places = np.arange(100_000)
    add_indels(Genome(("a",), np.array([0, len(places)]), places))
    moved = abs(places - np.arange(len(places)))
    assert (moved > 0).mean() > 0.1
    assert (moved > 10).mean() < 0.001  # The inserted bases.
