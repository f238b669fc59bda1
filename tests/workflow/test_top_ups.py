"""A cleaned sample's alignments are an input: they are topped up and called, and never lost."""

import gzip
import re
import shutil
from dataclasses import replace

import pysam
import pytest

from seal_py.api import clean
from seal_py.core.options import JobOptions
from seal_py.simulate import Flowcell, Genome, Library, Trio, write_fastq_pairs, write_flowcell
from seal_py.workflow.status import run_status
from tests.support import run
from tests.workflow.runs import (
    killed_afterwards,
    modified,
    read_groups,
    records,
    write_sheet,
    write_table,
)
from tests.workflow.warm import seal

LIST = "out/fastq/Reports/fastq_list.csv"
ARCHIVE = ("--format", "cram", "--known-sites", "sites.vcf", "--keep-qualities")
UMIS = "U6Y144;I10;I10;Y150"
FLOWCELL = Flowcell(("a",), lanes=2, tiles=1, clusters=500, library=Library(duplicate_rate=0.2))


@pytest.fixture(scope="module")
def cleaned(tmp_path_factory):
    """Three runs of one sample, and the first one's cleaned results."""
    lab, genome = tmp_path_factory.mktemp("cleaned"), Genome.random((20_000,))
    genome.write(lab / "ref.fa")
    trio = Trio.random(genome)
    trio.write_known_sites(lab / "sites.vcf")
    for seed, name in enumerate(["first", "second", "third"]):
        flowcell = replace(FLOWCELL, id=name.upper(), seed=seed, lanes=1 if seed else 2)
        truth = write_flowcell(lab / name, genome, flowcell, trio.haplotypes(0))
        write_sheet(lab / name, [("a", *truth.indexes[0], "Oak")])
        sheet, section = lab / name / "SampleSheet.csv", "[BCLConvert_Settings]\n"
        sheet.write_text(sheet.read_text().replace(section, f"{section}OverrideCycles,{UMIS}\n"))
    write_fastq_pairs(lab / "more_1.fq", lab / "more_2.fq", genome, 200, Library(), 9)
    seal_run("first", *ARCHIVE, cwd=lab)
    shutil.copytree(lab / "out/fastq", lab / "saved")
    free(lab)
    return lab


@pytest.fixture
def lab(cleaned, tmp_path, monkeypatch):
    """A copy, so each test also shows that the folder may move."""
    run("cp", "-a", f"{cleaned}/.", tmp_path)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def seal_run(*words, output="out", **options):
    return seal("run", "-r", "ref.fa", "-t1", "-o", output, *words, **options).stderr


def free(lab):
    clean(lab / "out", yes=True, options=JobOptions(threads=1))
    assert not [*(lab / "out").rglob("a_S*.fastq.gz")]


def alignments(path):
    return sorted(read.to_string() for read in records(path, "ref.fa"))


def reads(path):
    return sorted(
        (r.query_name, r.is_read2, r.get_forward_sequence(), bytes(r.get_forward_qualities()))
        for r in records(path, "ref.fa")
        if not r.is_supplementary
    )


def calls(path):
    with gzip.open(path, "rt") as file:
        lines = [line for line in file if line[:2] != "##"]
    assert len(lines) > 5
    return lines


def results(lab):
    files = modified(lab / "out")
    return {name: time for name, time in files.items() if name.startswith(("bam/", "fastq"))}


def assert_delivered(lab):
    assert {sample.state for sample in run_status(lab / "out").samples} == {"done"}
    for listed in [lab / "out/checksums.md5", *(lab / "out/projects").glob("*/checksums.md5")]:
        run("md5sum", "--check", "--quiet", listed, cwd=listed.parent)


def test_the_same_command_does_no_work_with_or_without_the_run_folder(lab):
    before, sent = results(lab), modified(lab / "out/projects")
    for gone in ["", "first/Data", "first"]:
        if gone:
            shutil.rmtree(lab / gone)
        seal_run("first", *ARCHIVE, *["--wait"] * bool(gone))
        assert (results(lab), modified(lab / "out/projects")) == (before, sent)
        assert_delivered(lab)
    assert "up to date" in seal_run("first", *ARCHIVE)
    assert "No such file" in seal_run("frist", *ARCHIVE, status=1)


def test_top_ups_give_the_alignments_and_calls_of_a_fresh_run(lab):
    options = (*ARCHIVE, "--call", "vcf")
    columns = ["sample", "project", "fastq_1", "fastq_2", "cram"]
    more = ["a", "Oak", "more_1.fq", "more_2.fq", ""]
    write_table(lab / "fresh.csv", [more], columns)
    write_table(lab / "more.csv", [["a", "Oak", "", "", "out/bam/a.cram"], more], columns)
    seal_run("first", "second", "third", "fresh.csv", *options, output="fresh")

    shutil.rmtree(lab / "first")
    assert "its reads stay among the inputs" in seal_run("second", *options)
    free(lab)
    shutil.rmtree(lab / "second")
    seal_run("first", "second", "third", *options)
    seal_run("third", "more.csv", *options)
    assert read_groups(lab / "out/bam/a.cram") == read_groups(lab / "fresh/bam/a.cram")
    assert alignments(lab / "out/bam/a.cram") == alignments(lab / "fresh/bam/a.cram")
    assert calls(lab / "out/vcf/a.vcf.gz") == calls(lab / "fresh/vcf/a.vcf.gz")
    assert any(r.is_duplicate and r.has_tag("RX") for r in records("out/bam/a.cram", "ref.fa"))
    assert "up to date" in seal_run("third", "more.csv", *options)
    assert_delivered(lab)


def test_a_bam_with_original_qualities_is_topped_up_as_in_a_fresh_run(lab):
    options = ("--known-sites", "sites.vcf", "--emit-original-quals", "--call", "gvcf")
    seal_run("first", "second", *options, output="fresh")
    shutil.rmtree(lab / "out")
    seal_run("first", *options)
    free(lab)
    seal_run("first", "second", *options)
    assert not [*(lab / "out/fastq").rglob("a_S*")]
    assert alignments(lab / "out/bam/a.bam") == alignments(lab / "fresh/bam/a.bam")
    assert calls(lab / "out/vcf/a.g.vcf.gz") == calls(lab / "fresh/vcf/a.g.vcf.gz")


def test_the_reads_outlast_options_that_lose_them_and_the_loss_of_the_records(lab):
    before = reads(lab / "out/bam/a.cram")
    shutil.rmtree(lab / "first")
    seal_run("first", "--known-sites", "sites.vcf", "--duplicates", "remove", "--mode", "steps")
    assert len(reads(lab / "out/bam/a.bam")) < len(before)
    clean(lab / "out", yes=True, options=JobOptions(threads=1))
    for name in [".seal", "superseded"]:
        shutil.rmtree(lab / "out" / name, ignore_errors=True)
    seal_run("first", *ARCHIVE)
    assert reads(lab / "out/bam/a.cram") == before
    assert_delivered(lab)


def test_a_run_folder_that_comes_back_after_the_records_were_lost_is_taken_up(lab):
    seal_run(LIST, *ARCHIVE)
    shutil.rmtree(lab / "out/.seal")
    for inputs in (LIST, "first"):
        seal_run(inputs, *ARCHIVE)
        assert_delivered(lab)
    for name in (".seal", "fastq"):
        shutil.rmtree(lab / "out" / name)
    seal_run("first", *ARCHIVE)
    assert_delivered(lab)


def test_a_top_up_that_is_killed_is_taken_up_though_its_records_are_lost(lab):
    before = reads(lab / "out/bam/a.cram")
    shutil.rmtree(lab / "first")
    command = ["run", "first", "second", "-r", "ref.fa", "-o", "out", *ARCHIVE]
    with killed_afterwards(command, lab, lambda: not (lab / "out/bam/a.cram").exists()):
        pass
    for name in [".seal", ".snakemake", "superseded"]:
        shutil.rmtree(lab / "out" / name, ignore_errors=True)
    seal(*command)
    after = reads(lab / "out/bam/a.cram")
    assert [read for read in after if ":SECOND:" not in read[0]] == before != after
    assert_delivered(lab)


def test_a_cleaned_sample_is_delivered_as_fastq_only_if_that_can_be_made_again(lab):
    (lab / "raw.yaml").write_text("align: false")
    assert "samtools fastq" in seal_run(LIST, "raw.yaml", status=1)
    seal_run("first", "raw.yaml")
    assert len([*(lab / "out/projects/Oak").rglob("*.fastq.gz")]) == 4
    assert_delivered(lab)


def test_an_edited_list_renames_a_cleaned_sample_and_leaves_out_a_lane(lab):
    before = reads(lab / "out/bam/a.cram")
    sheet = (lab / "first/SampleSheet.csv").read_text()
    (lab / "sheet.csv").write_text(sheet.replace("\na,", "\nb,"))
    shutil.rmtree(lab / "first")
    assert LIST in seal_run("first", "--sample-sheet", "sheet.csv", *ARCHIVE, status=1)

    header, one, _ = (lab / LIST).read_text().splitlines()
    (lab / LIST).with_name("edited.csv").write_text(f"{header}\n{one.replace(',a,', ',b,')}\n")
    seal_run("out/fastq/Reports/edited.csv", *ARCHIVE)
    assert [(each["ID"], each["SM"]) for each in read_groups(lab / "out/bam/b.cram")] == [
        ("FIRST.1.b", "b")
    ]
    assert reads(lab / "out/bam/b.cram") == [read for read in before if ":FIRST:1:" in read[0]]
    seal_run(LIST, *ARCHIVE)
    assert reads(lab / "out/bam/a.cram") == before


def test_cleaned_samples_are_joined_though_one_has_no_reads(lab):
    with (lab / "second/SampleSheet.csv").open("a") as sheet:
        sheet.write("none,AAAAAAAAAA,AAAAAAAAAA,Oak\n")
    seal_run("second", *ARCHIVE)
    free(lab)
    before, listed = reads(lab / "out/bam/a.cram"), lab / "out/fastq-2/Reports/fastq_list.csv"
    listed.with_name("edited.csv").write_text(listed.read_text().replace(",none,", ",a,"))
    seal_run(listed.with_name("edited.csv"), *ARCHIVE)
    assert len(read_groups(lab / "out/bam/a.cram")) == 4
    assert reads(lab / "out/bam/a.cram") == before
    assert not [*(lab / "out").rglob("none_S*.fastq.gz")]


def test_another_reference_needs_the_old_one_to_decode_the_reads(lab, cleaned):
    before = reads(lab / "out/bam/a.cram")
    [record] = (lab / "out/only-copies").glob("*.json")
    record.write_text(record.read_text().replace(str(cleaned), str(lab / "gone")))
    (lab / "ref.fa").rename(lab / "old.fa")
    for stale in lab.glob("ref.fa.*"):
        stale.unlink()
    Genome.random((9000,), seed=5).write(lab / "ref.fa")
    assert "give its place with --input-reference" in seal_run("first", status=1)
    seal_run("first", "--input-reference", "old.fa")
    assert reads(lab / "out/bam/a.bam") == before


def test_a_cleaned_samples_reads_do_not_count_twice(lab):
    shutil.copy(lab / "out/bam/a.cram", lab / "copy.cram")
    write_table(lab / "t.csv", [["a", "Oak", "copy.cram"]], ["sample", "project", "cram"])
    assert "would count twice" in seal_run("t.csv", *ARCHIVE, status=1)

    shutil.rmtree(lab / "saved/Reports")
    row = ["a", "Oak", *sorted((lab / "saved").rglob("a_S1_L001_R*"))]
    write_table(lab / "t.csv", [row], ["sample", "project", "fastq_1", "fastq_2"])
    assert "--drop" in seal_run("t.csv", *ARCHIVE, status=1)


def test_a_dropped_run_keeps_its_only_copy(lab):
    before = reads(lab / "out/bam/a.cram")
    seal_run("second", *ARCHIVE, "--drop", "FIRST")
    assert all(":SECOND:" in read[0] for read in reads(lab / "out/bam/a.cram"))
    [kept] = (lab / "out/only-copies").glob("*.cram")
    free(lab)
    assert reads(kept) == before
    write_table(lab / "t.csv", [["a", "Oak", kept]], ["sample", "project", "cram"])
    seal_run("t.csv", *ARCHIVE)
    assert [read for read in reads(lab / "out/bam/a.cram") if ":FIRST:" in read[0]] == before


def test_a_corrected_sheet_that_was_never_applied_does_not_name_the_old_reads(lab):
    sheet = lab / "first/SampleSheet.csv"
    sheet.write_text(re.sub(r"\na,[ACGT]+,", "\na,AAAAAAAAAA,", sheet.read_text()))
    seal_run("first", *ARCHIVE, "--", "--forcerun", "index", "--until", "index")
    assert not [*(lab / "out").rglob("a_S*.fastq.gz")]
    shutil.rmtree(lab / "first")
    assert "not among the inputs" in seal_run("second", *ARCHIVE, status=1)


def test_calls_that_are_added_later_need_no_aligning_and_are_a_fresh_runs(lab):
    seal_run("first", *ARCHIVE, "--call", "joint", output="fresh")
    shutil.rmtree(lab / "first")
    before = results(lab)
    seal_run("first", *ARCHIVE, "--call", "vcf")
    vcf = calls(lab / "out/vcf/a.vcf.gz")
    seal_run("first", *ARCHIVE, "--call", "joint")
    assert results(lab) == before
    for name in ["a.g.vcf.gz", "Oak.joint.vcf.gz"]:
        assert calls(lab / "out/vcf" / name) == calls(lab / "fresh/vcf" / name)
    assert_delivered(lab)

    # The other way round, where the job that aligned had called too.
    aligned = (lab / "fresh/bam/a.cram").stat()
    seal_run("fresh/fastq/Reports/fastq_list.csv", *ARCHIVE, "--call", "vcf", output="fresh")
    assert (lab / "fresh/bam/a.cram").stat().st_mtime_ns == aligned.st_mtime_ns
    assert calls(lab / "fresh/vcf/a.vcf.gz") == vcf
    assert not (lab / "fresh/vcf/a.g.vcf.gz").exists()
    assert pysam.VariantFile(next((lab / "fresh/superseded").glob("*/a.g.vcf.gz")))
    assert "up to date" in seal_run("fresh/fastq/Reports/fastq_list.csv", *ARCHIVE, output="fresh")


def test_a_recalibrated_bam_is_called_later_as_in_a_fresh_run(lab):
    options = ("second", "--known-sites", "sites.vcf", "--call")
    seal_run(*options, "vcf", output="fresh")
    seal_run(*options, "none", output="later")
    before = modified(lab / "later/bam")
    seal_run(*options, "vcf", output="later")
    assert calls(lab / "later/vcf/a.vcf.gz") == calls(lab / "fresh/vcf/a.vcf.gz")
    (lab / "tumour.yaml").write_text("status: tumour")
    seal_run("tumour.yaml", *options, "somatic", output="later")
    assert (lab / "later/vcf/a.somatic.vcf.gz").exists()
    assert modified(lab / "later/bam") == before


def test_step_by_step_mode_does_not_recalibrate_twice_in_a_new_folder(lab):
    seal_run("first", "--known-sites", "sites.vcf")
    write_table(lab / "t.csv", [["a", "out/bam/a.bam"]], ["sample", "bam"])
    seal_run("t.csv", "--known-sites", "sites.vcf", "--mode", "steps", output="new")
    [raw] = (lab / "out/only-copies").glob("*.cram")
    assert reads(lab / "new/bam/a.bam") == reads(lab / "out/bam/a.bam") != reads(raw)
