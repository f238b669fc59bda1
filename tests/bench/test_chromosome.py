"""The suites of the whole job and of the archive, at a tiny scale."""

import pytest

from tests.bench.measuring import cpu_seconds, measure
from tests.support import program, shared


def test_chromosome_gives_each_stages_share_and_the_ratio_to_the_peers(tmp_path):
    program("bwa"), program("samtools")
    record, values = measure(tmp_path, "chromosome")
    shares = {name: share for name, share in values.items() if name.startswith("Share: ")}
    assert {"Share: align", "Share: count", "Share: write"} <= set(shares)
    assert sum(shares.values()) == pytest.approx(100)
    assert values["CPU time"] == pytest.approx(cpu_seconds(record)["Seal, seal run"], abs=0.01)
    assert values["Against bwa mem and samtools"] is not None
    assert {"Serial: the GIL", "Serial: the plan", "Serial: the input"} <= set(values)


def test_the_archive_is_small_on_real_reads(tmp_path):
    program("samtools")
    record, values = measure(tmp_path, "archive", "--real", shared("human"))
    assert values["BAM: size against samtools' default"] < 12
    assert values["BAM, qualities kept: size against samtools' default"] < 12
    sizes = record["plots"][0]["values"]
    assert sizes["CRAM 3.1"] < sizes["CRAM 3.0"] < 0.6 * sizes["BAM"]


def test_largest_compares_ten_lanes_with_one(tmp_path):
    record, values = measure(tmp_path, "largest", "--scale", 0.0002)
    cpu = cpu_seconds(record)
    growth = cpu["ten lanes: Seal, recalibrated"] / cpu["one lane: Seal, recalibrated"] / 10
    assert values["Growth in the cost of a pair"] == pytest.approx(100 * (growth - 1), abs=0.5)
    assert values["10,000 pairs: stages that only merge spills"] == 0
