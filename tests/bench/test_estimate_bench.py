from tests.bench.measuring import measure
from tests.support import shared


def test_the_estimate_of_three_unlike_runs_is_near_their_disk(tmp_path):
    _, values = measure(tmp_path, "estimate", "--real", shared("human"))
    errors = [value for name, value in values.items() if name.endswith("size of that error")]
    assert len(errors) == 3
    assert max(errors) < 30
