import pytest

from seal_py.bench.suites.cohort import agreement
from tests.bench.measuring import cpu_seconds, measure


def test_the_cohort_suite_times_seal_on_growing_cohorts(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "/usr/bin:/bin")
    record, figures = measure(tmp_path, "cohort")
    seconds = cpu_seconds(record)["cohort-30-2000: seal genotype, 256M"]
    assert figures["30 people: CPU time"] == pytest.approx(seconds, abs=0.001)
    assert figures["Against GATK"] is None


def test_a_site_that_we_lack_counts_with_all_its_genotypes():
    theirs = {(1, ("A", "C")): (100, ["a", "b"]), (2, ("A", "C")): (100, ["a", "b"])}
    ours = {(1, ("A", "C")): (100.5, ["a", "c"])}
    assert [figure.value for figure in agreement(ours, theirs)] == [50, 25]
