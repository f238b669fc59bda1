"""A rerun loses no reads and no calls, pools no strangers, and leaves alone what is unchanged."""

import os
import shutil
from pathlib import Path
from stat import S_IMODE

import pytest

from seal_py.core.errors import InputError
from seal_py.workflow.config import load_config
from seal_py.workflow.planning import make_plan
from seal_py.workflow.snakemake_log import cause_in
from tests.support import run
from tests.workflow.runs import (
    add_contig,
    names_in,
    names_of,
    sequence,
    write_reads,
    write_reference,
    write_sheet,
    write_table,
)
from tests.workflow.warm import seal

LIST = "fastq/Reports/fastq_list.csv"
COLUMNS = ["sample", "fastq_1", "fastq_2", "project"]


@pytest.fixture
def lab(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def seal_run(*words, **options):
    return seal("run", "-r", "ref.fa", "-o", "out", *words, **options).stderr


def plan_of(lab, **config):
    return make_plan(load_config([], {"reference": "ref.fa", **config}, lab), lab, lab / "out")


def two_customers(lab):
    truth = sequence(lab, "first", ("a", "b"), clusters=200)
    rows = [("a", *truth.indexes[0], "Oak"), ("b", *truth.indexes[1], "Elm")]
    write_sheet(lab / "first", rows)
    return truth, rows


def as_sent(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder): (path.stat().st_ino, path.read_bytes()) for path in files}


def test_a_top_up_alone_is_refused_after_the_fastq_is_gone_until_the_first_run_is_dropped(lab):
    first = sequence(lab, "first", ("a", "b"), clusters=200)
    second = sequence(lab, "second", ("a",), clusters=50, seed=1)
    seal_run("first")
    shutil.rmtree("out/fastq")
    before = as_sent(lab / "out/bam")
    assert "_AFIRST, which is not among the inputs" in seal_run("second", status=1)
    assert as_sent(lab / "out/bam") == before

    untouched = (lab / "out/bam/b.bam").stat().st_mtime_ns
    seal_run("second", "first")
    assert names_in("out/bam/a.bam") == names_of(first, "a") | names_of(second, "a")
    assert (lab / "out/bam/b.bam").stat().st_mtime_ns == untouched

    seal_run("second", "--drop", "FIRST")
    assert names_in("out/bam/a.bam") == names_of(second, "a")
    assert {bam.name for bam in lab.glob("out/superseded/*/*.bam")} == {"a.bam", "b.bam"}


def test_a_table_may_be_edited_or_renamed_but_not_left_out(lab):
    genome = write_reference(lab)
    a, b, more = (write_reads(lab, genome, name, 30, seed=n) for n, name in enumerate("abc"))
    write_table(lab / "first.csv", [["a", *a], ["b", *b]])
    seal_run("first.csv")
    for rows in ([["a", *more]], [["a", *more], ["b", *b]], [["c", *more]]):
        write_table(lab / "next.csv", rows)
        with pytest.raises(InputError, match=r"a has reads from .*first\.csv, which is not"):
            plan_of(lab, samples="next.csv")
        assert plan_of(lab, samples="next.csv", drop="first.csv").samples
    write_table(lab / "renamed.csv", [["a", *(shutil.copy(file, f"{file}.fq") for file in a)]])
    assert list(plan_of(lab, samples="renamed.csv").samples) == ["a"]
    write_table(lab / "first.csv", [["a", *more]])
    assert len(plan_of(lab, samples="first.csv").samples["a"].lanes) == 1


def test_a_row_without_a_project_is_never_pooled_with_a_customers_sample(lab):
    truth, rows = two_customers(lab)
    write_table(lab / "t.csv", [["a", *write_reads(lab, write_reference(lab), "a"), ""]], COLUMNS)
    with pytest.raises(InputError, match=r"t\.csv, row 2: a has no project here, but is in Oak"):
        plan_of(lab, runs="first", samples="t.csv")
    write_sheet(lab / "first", [rows[0], ("a", *truth.indexes[1], "")])
    with pytest.raises(InputError, match=r"SampleSheet\.csv: a has no project here"):
        plan_of(lab, runs="first")
    seal("demux", "first", "--sample-sheet", "first/SampleSheet.csv", "-o", "fastq")
    assert [row.split(",")[1] for row in (lab / LIST).read_text().splitlines()[1:]] == [
        "Oak.a",
        "a",
    ]
    with pytest.raises(InputError, match="row 3: a has no project here"):
        plan_of(lab, samples=LIST)


def test_a_list_follows_its_folder_and_never_gives_the_next_flowcells_reads(lab):
    def demultiplex(name, seed):
        sequence(lab, name, ("a",), clusters=20, seed=seed)
        seal("demux", name, "--sample-sheet", f"{name}/SampleSheet.csv", "-o", "new/fastq")

    def folder_read_by(table):
        [lane] = plan_of(lab, samples=table).samples["a"].lanes
        [folder] = {str(Path(file).relative_to(lab).parent) for file in lane.files}
        return folder

    demultiplex("first", 0)
    shutil.copy(f"new/{LIST}", "copy.csv")
    assert folder_read_by("copy.csv") == "new/fastq"
    (lab / "new").rename("old")
    demultiplex("second", 1)
    assert folder_read_by(f"old/{LIST}") == "old/fastq"
    with pytest.raises(InputError, match="row 2: the reads that this list was written for are no"):
        folder_read_by("copy.csv")

    def write_full_paths(folder):
        reads = (f"{lab}/{folder}/a_S1_L001_R{read}_001.fastq.gz" for read in "12")
        write_table(lab / "old" / LIST, [["a", *reads]], ["RGSM", "Read1File", "Read2File"])

    write_full_paths("new/fastq")
    assert folder_read_by(f"old/{LIST}") == "old/fastq"
    shutil.copytree("old/fastq", "trimmed", ignore=shutil.ignore_patterns("Reports"))
    write_full_paths("trimmed")
    assert folder_read_by(f"old/{LIST}") == "trimmed"


def test_calls_stay_when_call_is_left_out_and_are_set_aside_when_they_no_longer_hold(lab):
    write_table(lab / "t.csv", [["a", *write_reads(lab, write_reference(lab), "a", 50)]])
    seal_run("t.csv", "--call", "gvcf")
    before, calls = as_sent(lab / "out/bam"), as_sent(lab / "out/vcf")
    seal_run("t.csv")
    assert (as_sent(lab / "out/bam"), as_sent(lab / "out/vcf")) == (before, calls)
    for words in (["--call", "vcf"], ["--duplicates", "ignore"]):
        seal_run("t.csv", *words)
    assert not list(lab.glob("out/vcf/*"))
    kept = {path.name for path in lab.glob("out/superseded/*/*") if path.suffix != ".json"}
    assert kept == {"a.g.vcf.gz", "a.g.vcf.gz.tbi", "a.vcf.gz", "a.vcf.gz.tbi", "a.uncalled.bed"}


@pytest.mark.skipif(os.getuid() != 0, reason="It takes root to give a file any group.")
def test_a_sample_that_moves_is_closed_to_its_old_customers_group(lab):
    oak, elm, reads = 5001, 5002, write_reads(lab, write_reference(lab), "a", 50)

    def access_after_moving_to(project):
        write_table(lab / "t.csv", [["a", *reads, project]], COLUMNS)
        seal_run("t.csv", "--call", "vcf", umask=0o022)
        files = (path.stat() for path in lab.glob(f"out/projects/{project}/*/*"))
        return {(file.st_gid * bool(file.st_mode & 0o070), S_IMODE(file.st_mode)) for file in files}

    access_after_moving_to("Oak")
    run("chgrp", "-R", str(oak), "out/projects/Oak"), run("chmod", "-R", "o=", "out/projects/Oak")
    run("install", "-d", "-m", "2750", "-g", str(elm), "out/projects/Elm")
    assert access_after_moving_to("Elm") == {(elm, 0o640)}
    assert access_after_moving_to("Yew") == {(0, 0o600)}


def test_a_list_in_place_of_its_run_changes_nothing_that_was_sent(lab):
    two_customers(lab)
    top_up = sequence(lab, "second", ("b",), clusters=50, seed=1)
    write_sheet(lab / "second", [("b", *top_up.indexes[0], "Elm")])
    seal_run("first", "second", "--call", "vcf")
    sent, aligned = as_sent(lab / "out/projects"), as_sent(lab / "out/bam")
    shutil.rmtree("first")
    seal_run(f"out/{LIST}", "second", "--call", "vcf")
    assert as_sent(lab / "out/projects") == sent

    (lab / "archive").mkdir(), (lab / "out/fastq").rename("archive/fastq")
    seal_run(f"archive/{LIST}", "second", "--call", "vcf")
    assert as_sent(lab / "out/bam") == aligned
    run("md5sum", "--check", "checksums.md5", cwd="out")


def test_another_customers_change_leaves_a_project_as_it_was_sent_and_free_of_our_paths(lab):
    truth, rows = two_customers(lab)
    write_sheet(lab / "first", rows[:1])
    seal_run("first", "--call", "vcf")
    sent = as_sent(lab / "out/projects/Oak")
    write_sheet(lab / "first", rows)
    seal_run("first", "--call", "vcf", "--", "--until", "demux")
    assert as_sent(lab / "out/projects/Oak") == sent
    seal_run("first", "--call", "vcf")
    seal("report", "out")
    assert as_sent(lab / "out/projects/Oak") == sent
    assert names_in("out/projects/Elm/bam/b.bam") == names_of(truth, "b")
    run("md5sum", "--check", "checksums.md5", cwd="out")
    texts = run("sh", "-c", "find out/projects -type f | xargs zcat -f | tr -cd '[:print:]'")
    assert "--reference=ref.fa" in texts
    assert lab.name not in texts


def test_step_by_step_only_the_steps_after_a_change_run_even_once_steps_is_emptied(lab):
    write_table(lab / "t.csv", [["a", *write_reads(lab, write_reference(lab), "a", 50)]])
    seal_run("t.csv", "--mode", "steps")
    shutil.rmtree("out/steps")
    aligned = as_sent(lab / "out/bam")
    assert "up to date" in seal_run("t.csv", "--mode", "steps")
    seal_run("t.csv", "--mode", "steps", "--call", "vcf")
    assert as_sent(lab / "out/bam") == aligned
    assert (lab / "out/vcf/a.vcf.gz").exists()
    seal_run("t.csv", "--mode", "steps", "--duplicates", "ignore")
    assert not list(lab.glob("out/bam/*.duplicates.txt"))
    assert [path.name for path in lab.glob("out/superseded/*/*.vcf.gz")] == ["a.vcf.gz"]


def test_what_a_killed_job_left_under_the_folders_old_name_is_cleared(lab):
    write_table(lab / "t.csv", [["a", *write_reads(lab, write_reference(lab), "a", 50)]])
    (lab / "out/bam").mkdir(parents=True)
    for name in (".a.bam.90563d67.b378e989.partial", "..a.job.json.0589.partial.1f.b3.partial"):
        (lab / "out/bam" / name).touch()
    (mine := lab / "out/bam/.b.bam.partial").touch()
    seal_run("t.csv")
    assert list(lab.glob("out/bam/.*")) == [mine]


def test_a_top_up_alone_is_refused_while_the_first_runs_results_wait_in_superseded(lab):
    truth = sequence(lab, "first", ("a",), clusters=50)
    sequence(lab, "second", ("a",), clusters=50, seed=1)
    seal_run("first")
    shutil.rmtree("out/fastq")
    write_sheet(lab / "first", [("renamed", *truth.indexes[0], "")])
    add_contig(lab, "decoy")
    seal_run("first", "--", "--until", "index")
    with pytest.raises(InputError, match="_AFIRST, which is not among the inputs"):
        plan_of(lab, runs="second")


def test_a_full_disk_is_named_whatever_snakemake_says_of_it(lab):
    (log := lab / "out/logs/snakemake.log").parent.mkdir(parents=True)
    log.write_text("Traceback\n  File x\nOSError: [Errno 28] No space left on device: '.snakemake'")
    assert cause_in(log, 0).startswith(f"There is no room left on the disk to write {lab}/out ")
