from tests.support import run_blocks
from tests.workflow.runs import read_groups, verdicts


def test_the_guides_commands_work_as_it_says(tmp_path):
    done = run_blocks("docs/guide.md", tmp_path, "multiqc")
    assert "Nothing to be done" in done.stderr

    lab = tmp_path / "lab/input"
    assert verdicts(lab / "results") == dict.fromkeys(["alpha", "beta", "gamma"], "pass")
    aligned = (lab / "results/logs/snakemake.log").read_text()
    assert [aligned.count(f"wildcards: sample={name}") for name in ("alpha", "gamma")] == [1, 2]
    groups = [(group["SM"], group["LB"]) for group in read_groups(lab / "from-fastq/bam/007.bam")]
    assert groups == [("007", "prep1"), ("007", "prep2")]
    assert (lab / "multiqc_report.html").exists()
