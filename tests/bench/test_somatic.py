import pytest

from tests.bench.measuring import cpu_seconds, measure


def test_the_somatic_suite_scores_seal_against_the_truth(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "/usr/bin:/bin")
    record, figures = measure(tmp_path, "somatic")
    seconds = cpu_seconds(record)["2,000×: seal somatic"]
    assert figures["2,000×: CPU time"] == pytest.approx(seconds, abs=0.001)
    assert figures["100×: against GATK"] is None
    scores = [value for name, value in figures.items() if name.startswith("2,000×: SNP F1")]
    assert scores == [1]
    assert 10 < figures["2,000×: peak memory for all of the bases"] < 150
