import pytest

from tests.bench.measuring import cpu_seconds, measure


def test_the_steps_share_follows_from_its_time_and_the_fused_jobs(tmp_path):
    record, values = measure(tmp_path, "qc")
    added, nanoseconds, _ = values.values()
    assert record["notes"][0].startswith("2x150: 3,000 ")
    step, job = 6000 * nanoseconds / 1e9, cpu_seconds(record)["2x150: Seal, fingerprinted"]
    assert added == pytest.approx(100 * step / (job - step), rel=0.01)
