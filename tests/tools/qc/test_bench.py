from tests.bench.measuring import measure


def test_the_suite_times_the_step_and_the_comparison(tmp_path):
    _, values = measure(tmp_path, "qc")
    assert len(values) == 3
    assert all(value > 0 for value in values.values())
