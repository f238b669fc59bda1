"""What Seal 0.2 stored of a simulated man at 20×, from `seal seqal --call vcf` with 500 SNPs."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

from seal_py.report.page import report_page
from seal_py.report.sample import SampleFigures, read_duplicate_share
from seal_py.report.thresholds import DEFAULT_THRESHOLDS
from tests.report.runs import run_of, table
from tests.report.test_people import sequenced
from tests.tools.qc.people import SmallLab


def test_its_figures_open_and_its_fingerprint_matches_a_new_one(tmp_path):
    archive = Path(__file__).with_name("written_by_0.2.tar.xz")
    shutil.unpack_archive(archive, tmp_path)
    old = SampleFigures(
        *("old", "old", "Ours", {}, DEFAULT_THRESHOLDS),
        json.loads((tmp_path / "old.job.json").read_bytes()),
        read_duplicate_share(tmp_path / "old.duplicates.txt"),
        sex="male",
        individual="1",
        fingerprint=tmp_path / "old.fingerprint.npz",
    )
    lab = SmallLab(tmp_path)
    new = sequenced(lab, "new", [(lab.person(), "male", 20)])
    run = run_of([old, replace(new, individual="1")])
    row = table(run)[0]
    keys = "verdict", "reads", "mean_depth", "duplicate_percent", "sex", "snps", "indels"
    assert [row[key] for key in keys] == ["pass", "5700", "17.773", "0.0", "male", "358", "0"]
    assert [pair["relation"] for pair in table(run, "pairs")] == ["same"]
    assert "counted by allele" in report_page(run)
