"""Folders that released versions wrote, from simulated reads, in /tmp/lab.

0.1  results   a flowcell with Tumour in PatientA, and Tumour and Normal in PatientB, as prep2
     failed    a table's one sample, whose R2 was cut short
0.2  results   config.yaml's run: a flowcell with ann in Oak and bob in Elm, and a table's tim
     stepwise  steps.yaml's run of that table
"""

import shutil
from pathlib import Path

import pytest

from seal_py.workflow.delivery import deliver
from seal_py.workflow.status import list_runs, run_status
from tests.support import run
from tests.workflow.runs import listed_in, modified, names_in, read_groups
from tests.workflow.warm import seal

STEMS = ("PatientA.Tumour", "PatientB.Tumour", "Normal")


@pytest.fixture
def lab(tmp_path):
    run("tar", "xJf", Path(__file__).with_name("written_by_0.1.tar.xz"), "-C", tmp_path)
    return tmp_path


@pytest.fixture
def later_lab(tmp_path):
    run("tar", "xJf", Path(__file__).with_name("written_by_0.2.tar.xz"), "-C", tmp_path)
    return tmp_path


def results_in(output):
    kinds = ("bam/", "vcf/", "fastq/", "steps/")
    return {name: time for name, time in modified(output).items() if name.startswith(kinds)}


@pytest.mark.parametrize(
    ("config", "folder", "samples"),
    [("config.yaml", "results", ["ann", "bob", "tim"]), ("steps.yaml", "stepwise", ["tim"])],
)
def test_a_folder_of_0_2_opens_whole_and_no_job_is_done_again(later_lab, config, folder, samples):
    out, before = later_lab / folder, results_in(later_lab / folder)
    states = [(each.name, each.state, each.verdict) for each in run_status(out).samples]
    assert states == [(name, "done", "check") for name in samples]
    deliver(out)
    assert f"vcf/{samples[0]}.vcf.gz" in listed_in(out / "projects/Oak/checksums.md5")
    seal("run", config, "-o", folder, cwd=later_lab)
    assert "up to date" in seal("run", config, "-o", folder, cwd=later_lab).stderr
    assert results_in(out) == before
    run("md5sum", "--check", "checksums.md5", cwd=out)
    seal("run", config, "-o", folder, "--duplicates", "ignore", cwd=later_lab)
    assert results_in(out)["bam/tim.bam"] != before["bam/tim.bam"]


def test_a_folder_of_0_2_gets_other_calls_without_being_aligned_again(later_lab):
    out, before = later_lab / "results", modified(later_lab / "results/bam")
    seal("run", "config.yaml", "-o", out, "--call", "gvcf", cwd=later_lab)
    assert modified(out / "bam") == before
    assert "vcf/ann.g.vcf.gz" in listed_in(out / "projects/Oak/checksums.md5")


def test_a_list_of_0_2_follows_its_folder_and_stands_for_its_run(later_lab):
    out = (later_lab / "results").rename(later_lab / "renamed")
    before, inputs = results_in(out), "samples: [table.csv, renamed/fastq/Reports/fastq_list.csv]"
    config = later_lab / "config.yaml"
    config.write_text(config.read_text().replace("runs: [run]\nsamples: table.csv", inputs))
    seal("run", config, "-o", out)
    assert results_in(out) == before


def test_their_states_and_verdicts_are_read(lab):
    failed, finished = list_runs(lab)
    assert (finished.state, finished.report) == ("done", lab / "results/report.html")
    assert [(s.project, s.name, s.state, s.verdict) for s in finished.samples] == [
        ("PatientA", "Tumour", "done", "pass"),
        ("PatientB", "Tumour", "done", "pass"),
        ("PatientB", "Normal", "done", "pass"),
    ]
    [sample] = failed.samples
    assert (failed.state, sample.state) == ("failed", "failed")
    assert "x_2.fq ends after 10 reads" in sample.reason


def test_their_reports_are_written_again(lab):
    out = lab / "results"
    earlier = set((out / "checksums.md5").read_text().splitlines())
    (out / "report.html").unlink()
    deliver(out), deliver(lab / "failed")
    assert earlier < set((out / "checksums.md5").read_text().splitlines())
    run("md5sum", "--check", "checksums.md5", cwd=out)
    assert "bam/Normal.bam" in listed_in(out / "projects/PatientB/checksums.md5")
    assert run_status(out).count("done") == 3
    assert "x_2.fq ends after 10 reads" in (lab / "failed/report.html").read_text()


def test_a_bam_of_another_reference_is_not_taken_for_finished(lab):
    record = lab / "results/run.json"
    record.write_text(record.read_text().replace("ref.fa", "new.fa"))
    assert run_status(lab / "results").count("waiting") == 3


def test_their_list_merges_no_patients_and_keeps_its_libraries(lab):
    out = lab / "results"
    names = {stem: names_in(out / f"bam/{stem}.bam") for stem in STEMS}
    listing = shutil.copy(out / "fastq/Reports/fastq_list.csv", lab)
    Path(listing).write_text(Path(listing).read_text().replace("/tmp/lab/", ""))
    (out / "bam/Normal.wgs_metrics.txt").write_text("the lab's own")
    command = ["run", listing, "-r", "ref.fa", "-o", "results"]
    assert "bam/Normal.wgs_metrics.txt" in seal(*command, cwd=lab, status=1).stderr
    (out / "bam/Normal.wgs_metrics.txt").unlink()
    seal(*command, cwd=lab)
    assert {bam.stem: names_in(bam) for bam in out.glob("bam/*.bam")} == names
    [group] = read_groups(out / "bam/PatientB.Tumour.bam")
    assert (group["SM"], group["LB"]) == ("PatientB.Tumour", "Tumour.prep2")
    run("md5sum", "--check", "checksums.md5", cwd=out)
