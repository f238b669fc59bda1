"""A sample's consensus options reach the job that aligns it, and its figures the report."""

import pytest

from seal_py.report.page import report_page
from seal_py.workflow.config import load_config
from seal_py.workflow.jobs import Align, Seqal
from seal_py.workflow.planning import make_plan
from tests.report.runs import run_of, sample, table


@pytest.mark.parametrize("job", [Seqal, Align])
def test_a_tables_columns_reach_the_aligning_job(tmp_path, job):
    for name in ("a1", "a2", "ref"):
        (tmp_path / name).write_text(f"@{name}\nA\n+\nF\n")
    (tmp_path / "samples.csv").write_text(
        "sample,fastq_1,fastq_2,read_structure,consensus,min_family_size,umi_mismatches\n"
        "a,a1,a2,8M+T 8M+T,Duplex,2,0\n"
    )
    given = {"samples": "samples.csv", "reference": "ref", "duplicates": "ignore"}
    plan = make_plan(load_config([], given, tmp_path), tmp_path, tmp_path / "out")
    flags = "read-structure=8M+T 8M+T", "consensus=duplex", "min-family-size=2", "umi-mismatches=0"
    assert {f"--{flag}" for flag in flags} <= set(job(plan, "a").words({}))


def test_the_report_gives_the_yield_and_the_depth_in_molecules():
    record = {
        "umi_families": {"duplex": True, "sizes": [[1, 2, 0], [6, 8, 8]]},
        "consensus": {"families": {"called": 7, "one_strand": 2, "too_many_errors": 1}},
    }
    run = run_of([sample("a", record=record), sample("plain")])
    called, plain = table(run)
    keys = "duplex_family_percent", "consensus_yield_percent", "consensus_molecules"
    assert [float(called[key]) for key in keys] == [80, 70, 7]
    assert float(called["molecule_depth"]) == float(called["mean_depth"])
    assert plain["molecule_depth"] == ""
    assert "Mean depth in molecules" in report_page(run)
