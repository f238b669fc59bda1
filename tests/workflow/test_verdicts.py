"""The verdicts of whole runs."""

import csv
import shutil

from tests.support import seal
from tests.workflow.runs import sequence, write_sheet


def reasons(output):
    with (output / "qc/samples.csv").open() as file:
        return {row["sample"]: row["reason"] for row in csv.DictReader(file)}


def test_a_starved_sample_stays_flagged_when_its_run_is_archived(tmp_path):
    lab = tmp_path
    truth = sequence(lab, "run", ("a", "b"), shares=(0.95, 0.05))
    write_sheet(lab / "run", [(n, *i, "") for n, i in zip("ab", truth.indexes, strict=True)])
    (lab / "config.yaml").write_text("thresholds: {min_reads: 1}")
    command = "run", "config.yaml", "-r", "ref.fa", "-o", "out", "-t1"
    seal(*command, "run", cwd=lab)
    first = reasons(lab / "out")
    assert first["b"].startswith("Got ")
    shutil.rmtree(lab / "run")
    seal(*command, "out/fastq/Reports/fastq_list.csv", cwd=lab)
    assert reasons(lab / "out") == first
