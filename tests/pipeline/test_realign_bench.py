import pytest

from tests.bench.measuring import cpu_seconds, measure
from tests.support import program


def test_the_suite_times_each_way_in(tmp_path):
    program("samtools")
    record, values = measure(tmp_path, "realign")
    cpu = cpu_seconds(record)
    for kind in ("BAM", "CRAM"):
        assert values[f"Realigning a sorted {kind}, over the job from gzip FASTQ"] == pytest.approx(
            cpu[f"Seal seqal, realigning {kind}"]
            / cpu["Seal seqal, from FASTQ, to compare with realigning"],
            rel=0.03,
        )
    assert any("collate" in each["command"] for each in record["runs"])
