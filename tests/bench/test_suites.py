"""Each suite at a tiny scale. Nothing here asserts a time."""

import gzip
import os
import re

import pytest

from seal_py.bench.catalogue import SUITES
from seal_py.simulate import Genome, write_fastq_pairs
from tests.bench.measuring import TINY, cpu_seconds, measure
from tests.support import PROJECT, program, run, seal, shared


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("bench")


def test_every_suite_has_a_test():
    """Here, or beside the tests of what it measures."""
    tests = "".join(path.read_text() for path in (PROJECT / "tests").rglob("test_*.py"))
    assert set(SUITES) <= set(re.findall(r'measure\(\s*[^,]+,\s*"(\w+)"', tests))


def test_speed_compares_with_one_run_of_bwa_mem(folder):
    program("bwa"), program("samtools")
    record, values = measure(folder, "speed")
    cpu = {run["label"].removeprefix("2x150: "): run["cpu_seconds"] for run in record["runs"]}
    chain = cpu["bwa mem"] + cpu["samtools fixmate, sort, markdup"]
    assert values["Finished BAM, against bwa mem and samtools"] == pytest.approx(
        chain / cpu["Seal, finished BAM"], rel=0.02
    )
    assert None not in values.values()
    assert f"samtools {record['versions']['samtools']}\n" in run(
        "samtools", "version", errors="replace"
    )


def test_speed_on_ones_own_reads_reports_absent_peers_as_absent(tmp_path):
    genome = Genome.random()
    genome.write(tmp_path / "ref.fa")
    (tmp_path / "ref.fa.gz").write_bytes(gzip.compress((tmp_path / "ref.fa").read_bytes()))
    write_fastq_pairs(tmp_path / "<b>1.fq", tmp_path / "2.fq", genome, 700)
    own = ("-r", "ref.fa.gz", "-1", "<b>1.fq", "-2", "2.fq")
    no_peers = {**os.environ, "PATH": str(tmp_path)}
    record, values = measure(tmp_path / "out", "speed", *own, env=no_peers, cwd=tmp_path)
    assert {"bwa", "samtools"} <= set(record["absent"])
    assert values["Alignment alone, against bwa mem"] is None
    assert record["figures"][0]["verdict"] == "absent"
    assert record["notes"][0].startswith("own: 700 2×150 pairs from <b>1.fq")
    assert "<b>1.fq" not in (tmp_path / "out/report.html").read_text()


def test_aligners_are_scored_against_the_truth(folder):
    program("bwa"), program("snap-aligner")
    folders = ("--real", shared("human"), "--hard", shared("hard"))
    record, values = measure(folder, "aligners", *folders, "--baseline", program("seal"))
    wrong = {p["title"]: p["values"] for p in record["plots"]}["2x150: not placed right"]
    assert {"Seal", "bwa mem", "SNAP"} <= set(wrong)
    assert max(wrong.values()) < 3
    for name in ("real 2x25", "real 1x36", "HLA", "Q2 tails"):
        assert values[f"{name}: mapped, against bwa mem's count"] > 98
    assert values["2x150: reads with XA from bwa mem that have it from Seal"] > 75
    for name in ("8% divergent", "short inserts", "MHC haplotypes"):
        assert values[f"{name}: the same, less bwa mem's share"] > -2
    cpu = cpu_seconds(record)
    for other, label in [("bwa mem", "bwa mem"), ("the baseline", "the baseline, alignment alone")]:
        assert values[f"real: speed against {other}"] == pytest.approx(
            cpu[f"real: {label}"] / cpu["real: Seal, alignment alone"], rel=0.03
        )


def test_cores_finds_the_index_in_the_workers(folder):
    _, values = measure(folder, "cores")
    rss, pss = (values[f"Copies of the index on local:4, by {kind}"] for kind in ("RSS", "PSS"))
    assert rss > 1.5
    assert pss < rss


def test_tools_run_beside_samtools_and_picard(folder):
    program("samtools"), program("PicardCommandLine")
    _, values = measure(folder, "tools")
    assert None not in values.values()
    assert all(0.7 < value < 1.4 for name, value in values.items() if "size of the BAM" in name)


def test_growth_runs_each_tool_at_two_sizes(folder):
    record, values = measure(folder, "growth")
    assert [note.split()[1] for note in record["notes"][:2]] == ["1,500", "15,000"]
    assert len(record["runs"]) == 24
    assert 3 <= values["Most files open in one process there"] < 32


def test_demux_runs_beside_its_floor_and_picard(folder):
    program("PicardCommandLine")
    record, values = measure(folder, "demux")
    plots = {plot["title"]: plot["values"] for plot in record["plots"]}
    ours = cpu_seconds(record)["Seal demux, per-tile BCL"]
    assert values["Speed against Picard, on per-tile BCL"] == pytest.approx(
        plots["Per-tile BCL"]["Picard"] / ours, rel=0.03
    )
    assert None not in values.values()


def test_script_counts_words(folder):
    record, _ = measure(folder, "script")
    assert record["runs"][0]["label"] == "Seal script"


def test_human_keeps_the_mapq_of_reads_that_an_alt_holds(folder):
    _, values = measure(folder, "human")
    assert values["Placed right"] > 97
    assert values["At MAPQ ≥ 20, of reads that an ALT contig also holds"] > 95


def test_scaling_labels_its_projection(folder):
    record, values = measure(folder, "scaling", "--cluster", "local:2")
    assert all(f"{name} on local:2" in values for name in ("B3", "MR1", "MR3", "MR8"))
    assert sum(name.startswith("Projected: ") for name in values) == 8
    assert any(note.startswith("PROJECTION") for note in record["notes"])


def test_breakpoints_of_each_kind_are_found(folder):
    _, values = measure(folder, "breakpoints")
    assert all(value >= 8 for name, value in values.items() if name.endswith("found, of 10"))
    assert values["Seal: split reads at none"] < values["Seal: split reads at a junction"] / 20


def test_wide_does_not_claim_at_a_small_scale_what_it_has_not_shown(folder):
    record, values = measure(folder, "wide")
    assert values["Placed right"] > 99.9
    assert values["Records there that it misses"] == 0
    for figure, bits in zip(record["figures"][1:3], (32, 29), strict=True):
        assert (figure["verdict"] == "met") == (figure["value"] >= 2**bits)


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["sped"], 2, "no suite 'sped'"),
        (["--scale", "0"], 2, "--scale must be a number above 0"),
        (["--scale", "nan"], 2, "--scale must be a number above 0"),
        (["-1", "a.fq"], 2, "give all of -r, -1 and -2"),
        (["-r", "none.fa"], 1, "none.fa is not a local file"),
    ],
)
def test_a_wrong_call_is_refused_before_any_work(tmp_path, arguments, status, message):
    assert message in seal("bench", *arguments, status=status, cwd=tmp_path).stderr
    assert not list(tmp_path.iterdir())


def test_a_failed_suite_is_reported_and_the_next_still_runs(folder, tmp_path):
    flags = ("--real", tmp_path, "-o", folder)
    done = seal("bench", "aligners", "breakpoints", *TINY, *flags, status=1)
    assert "aligners: --real needs one ref.fa.gz" in done.stderr
    assert "Deletions found" in done.stdout
