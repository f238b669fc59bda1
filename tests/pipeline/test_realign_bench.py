from tests.bench.measuring import measure
from tests.support import program


def test_the_suite_times_each_way_in(tmp_path):
    program("samtools")
    record, values = measure(tmp_path, "realign")
    assert len(values) == 5 and all(value > 0 for value in values.values())
    assert any("collate" in each["command"] for each in record["runs"])
