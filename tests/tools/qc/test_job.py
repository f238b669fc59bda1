import csv
import json
from pathlib import Path

import pytest

from seal_py.core.options import JobOptions
from seal_py.report.multiqc import multiqc_files
from seal_py.tools.qc.job import qc
from tests.support import run, seal, shared

TARGETS = [(4000, 9000), (50000, 70000), (70100, 70220), (80000, 80150), (300000, 300400)]
NOT_COMPUTED = {
    **dict.fromkeys(["HET_SNP_SENSITIVITY", "HET_SNP_Q", "AT_DROPOUT", "GC_DROPOUT"], "?"),
    **{"PCT_EXC_ADAPTER": "?", "PCT_ADAPTER": "?", "HS_LIBRARY_SIZE": ""},
}
LEFT_OUT = "HS_PENALTY", "BAD_CYCLES"


@pytest.fixture
def bam():
    """Real reads, aligned and marked by other programs."""
    return shared("calls/NA12878.bam")


@pytest.fixture
def bed(tmp_path):
    path = tmp_path / "t.bed"
    path.write_text("".join(f"chr20_slice\t{start}\t{end}\n" for start, end in TARGETS))
    return path


def metrics_in(*paths):
    tables = [t for path in paths for t in path.read_text().split("## METRICS CLASS\t")[1:]]
    lines = (table.split("\n\n")[0].splitlines() for table in tables)
    return {kind: list(csv.DictReader(rows, delimiter="\t")) for kind, *rows in lines}


def test_counts_are_those_of_samtools_flagstat(bam):
    figures = json.loads(seal("qc", bam).stdout)["qc"]
    assert multiqc_files(figures, "x")[".flagstat"].decode() == run("samtools", "flagstat", bam)


def test_the_four_metrics_files_have_picards_figures_to_the_last_digit(bam, bed, tmp_path):
    reference, primary = shared("human/ref.fa.gz"), tmp_path / "primary.bam"
    run("samtools", "view", "-1", "-F0x800", "-o", primary, bam)
    qc(primary, tmp_path / "genome.json", reference=reference, options=JobOptions(memory=1 << 20))
    qc(bam, tmp_path / "exome.json", reference=reference, intervals=bed)
    ours = metrics_in(tmp_path / "genome.wgs_metrics.txt", *tmp_path.glob("exome.*_metrics.txt"))
    expected = metrics_in(Path(__file__).with_name("picard_metrics.txt"))
    assert ours == {
        kind: [
            {k: NOT_COMPUTED.get(k, v) for k, v in row.items() if not k.startswith(LEFT_OUT)}
            for row in rows
        ]
        for kind, rows in expected.items()
    }


def test_depth_on_targets_is_close_to_samtools_depth(bam, bed, tmp_path):
    lines = run("samtools", "depth", "-a", "-s", "-b", bed, bam).splitlines()
    depths = [int(line.split()[2]) for line in lines]
    figures = qc(bam, tmp_path / "qc.json", intervals=bed)
    assert figures["coverage"]["territory"] == len(depths) == 25_670
    assert figures["coverage"]["mean"] == pytest.approx(sum(depths) / len(depths), rel=1e-3)
    at_20 = sum(depth >= 20 for depth in depths) / len(depths)
    assert figures["coverage"]["share_at"]["20"] == pytest.approx(at_20, abs=1e-3)
    on_target = int(run("samtools", "view", "-c", "-F0x904", "-L", bed, bam))
    assert figures["on_target_share"] == on_target / figures["counts"]["mapped"]
    small = JobOptions(memory=1 << 20)
    assert qc(bam, tmp_path / "qc.json", intervals=bed, options=small) == figures


def test_a_rerun_takes_away_its_own_stale_files_and_leaves_picards(bam, bed, tmp_path):
    theirs = tmp_path / "x.insert_size_metrics.txt"
    theirs.write_text("Picard's")
    qc(bam, tmp_path / "x.json", intervals=bed)
    qc(bam, tmp_path / "x.json")
    record = json.loads((tmp_path / "x.json").read_text())
    ours = {"x.wgs_metrics.txt", "x.alignment_summary_metrics.txt"}
    assert record["side_files"].keys() == ours
    assert {path.name for path in tmp_path.glob("x.*.*")} == {*ours, theirs.name}
    assert theirs.read_text() == "Picard's"
    assert f"{theirs} was not written by Seal, so it is left as it is." in record["notes"]


def test_a_bait_set_that_looks_like_a_formula_stays_text(bam, bed, tmp_path):
    qc(bam, tmp_path / "x.json", intervals=bed.rename(tmp_path / "=1+1.bed"))
    ((row,),) = metrics_in(tmp_path / "x.hs_metrics.txt").values()
    assert row["BAIT_SET"] == "'=1+1"


def test_a_cache_that_cannot_be_written_is_done_without(bam, bed, tmp_path, monkeypatch):
    monkeypatch.setenv("SEAL_CACHE", f"{bed}/cache")
    assert qc(bam, tmp_path / "x.json", reference=shared("human/ref.fa.gz"))["gc_bias"]


def test_an_unsorted_file_is_refused(bam, tmp_path):
    run("samtools", "sort", "-nu", "-o", tmp_path / "by-name.bam", bam)
    assert "not in coordinate order" in seal("qc", tmp_path / "by-name.bam", status=1).stderr
