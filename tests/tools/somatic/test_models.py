"""The models that learn from a whole tumour, on counts that are drawn from them."""

import math

import numpy as np
import pytest

from seal_py.tools.somatic import _special
from seal_py.tools.somatic._native import SNP_ROW
from seal_py.tools.somatic.clusters import Clusters, Evidence
from seal_py.tools.somatic.contamination import Contamination


def test_the_special_functions_agree_with_pythons():
    values = np.array([1e-3, 0.5, 1, 2.5, 9.99, 10, 171.3, 1e6])
    assert _special.log_gamma(values) == pytest.approx(list(map(math.lgamma, values)), abs=1e-6)
    assert _special.exp(_special.log(values)) == pytest.approx(values, rel=1e-11)
    for least in (0, 1, 5, 6, 30, 50):
        tail = sum(math.comb(50, k) * 0.1**k * 0.9 ** (50 - k) for k in range(least, 51))
        assert _special.log_binomial_tail([50], least, 0.1) == pytest.approx(
            math.log(tail), abs=1e-9
        )


@pytest.mark.parametrize("has_normal", [True, False])
@pytest.mark.parametrize("share", [0, 0.04])
def test_a_lost_copy_is_found_and_is_not_taken_for_contamination(share, has_normal):
    random, rows = np.random.default_rng(3), np.zeros(3000, SNP_ROW)
    rows["locus"], rows["frequency"] = np.arange(3000) * 1000, random.uniform(0.1, 0.2, 3000)
    own, other = random.random((2, 2, 3000)) < rows["frequency"]
    minor = np.where(np.arange(3000) < 1200, 0.15, 0.5)
    tumour = (1 - share) * (own[0] * minor + own[1] * (1 - minor)) + share * other.mean(axis=0)
    for sample, shares in enumerate([tumour, own.mean(axis=0)]):
        reads = random.binomial(100, shares)
        rows["counts"][:, sample, :2] = np.column_stack([100 - reads, reads])
    found = Contamination.estimate(rows, has_normal)
    assert found.share == pytest.approx(share, abs=0.008)
    loci = np.array([100_000, 1_150_000, 1_250_000, 1 << 32])
    assert found.balance_at(loci) == pytest.approx([0.15, 0.15, 0.5, 0.5], abs=0.035)


def test_clones_and_the_rate_of_variants_are_learnt():
    depth = np.full(400, 300.0)
    reads = np.random.default_rng(1).binomial(300, np.repeat([0.12, 0.4], 200)).astype(float)
    evidence = Evidence(np.full(400, 60.0), depth, reads, np.zeros(400, np.int32))
    model = Clusters.first(False).learnt(evidence, np.zeros(400), np.zeros(400), 1e6, True)
    heaviest = model.shapes[np.argsort(-model.log_weights)[:2]]
    assert sorted(heaviest[:, 0] / heaviest.sum(axis=1)) == pytest.approx([0.12, 0.4], abs=0.01)
    assert np.exp(model.log_prior(np.array([0], np.int32))) == pytest.approx(400 / 3e6, rel=0.01)
