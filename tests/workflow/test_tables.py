"""Runs that start from a table of FASTQ files."""

import csv
import json
import shutil
import subprocess
import sys

import pytest

from seal_py.workflow import WORKFLOW
from seal_py.workflow.status import run_status
from tests.report.browser import open_report
from tests.support import run, seal, shared
from tests.workflow.runs import (
    ODD,
    modified,
    read_groups,
    records,
    verdicts,
    write_reads,
    write_reference,
    write_table,
)

SNAKEMAKE = [sys.executable, "-m", "snakemake"]


def test_real_reads_give_the_same_records_by_seal_run_and_by_plain_snakemake_in_steps(tmp_path):
    lab = tmp_path / ODD
    for name in ("lanes", "human"):
        shutil.copytree(shared(name), lab / name, copy_function=shutil.copyfile)
        (lab / name).chmod(0o755)
    rows = [
        ["tiny", *(f"lanes/tiny_n_L00{n}_R{m}_xxx.fastq.gz" for m in (1, 2)), n, f"lib{n > 4:d}"]
        for n in (1, 2, 4, 7, 8)
    ]
    rows.append(["NA12878", *(f"human/NA12878_R{mate}.fastq.gz" for mate in (1, 2))])
    write_table(lab / "samples.csv", rows, ["sample", "fastq_1", "fastq_2", "lane", "library"])
    (lab / "config.yaml").write_text(
        "samples: samples.csv\noutput: steps\n"
        "reference: lanes/ref.fa.gz\nknown_sites: lanes/dbsnp_138.b37.small.vcf.gz\n"
        "per_sample:\n  NA12878:\n    reference: human/ref.fa.gz\n"
        "    known_sites: human/known_sites.vcf.gz\n    intervals: human/confident.bed\n"
        "    call: gvcf\n    static_quantized_quals: [10, 20, 30]\n    split_as_secondary: true\n"
    )
    seal("run", lab / "config.yaml", "-o", lab / "fused")
    copy = tmp_path / "our $own workflow's"
    seal("workflow", copy)
    plain = ["--configfile", f"../{ODD}/config.yaml", "--profile", "profiles/local"]
    subprocess.run([*SNAKEMAKE, *plain, "--config", "mode=steps"], cwd=copy, check=True)

    for sample, pairs in (("tiny", 2761), ("NA12878", 25839)):
        fused, steps = (records(lab / mode / f"bam/{sample}.bam") for mode in ("fused", "steps"))
        assert sum(not read.flag & 0x900 for read in fused) == 2 * pairs
        assert any(read.is_duplicate for read in fused)
        assert fused == steps
        fused, steps = (lab / mode / f"bam/{sample}.job.json" for mode in ("fused", "steps"))
        assert json.loads(fused.read_text())["qc"] == json.loads(steps.read_text())["qc"]
        kept = {path.suffixes[0] for path in lab.glob(f"steps/steps/{sample}.*.bam")}
        assert kept == {".aligned", ".marked", ".sorted"}
    calls = [
        run("bcftools", "view", "-H", lab / m / "vcf/NA12878.g.vcf.gz") for m in ("fused", "steps")
    ]
    assert calls[0] == calls[1]
    assert "<NON_REF>" in calls[0]
    libraries = [group["LB"] for group in read_groups(lab / "fused/bam/tiny.bam")]
    assert libraries == ["lib0"] * 3 + ["lib1"] * 2
    tables = [(lab / mode / "qc/samples.csv").read_text() for mode in ("fused", "steps")]
    assert tables[0] == tables[1]
    assert [bool(row["on_target_percent"]) for row in csv.DictReader(tables[0].split("\n"))] == [
        False,
        True,
    ]
    assert "After recalibration" in (lab / "steps/report.html").read_text()


def test_snakemake_finds_no_lint(tmp_path):
    subprocess.run([*SNAKEMAKE, "--lint", "-s", WORKFLOW / "Snakefile"], cwd=tmp_path, check=True)


def test_the_workflow_is_not_copied_over_other_files(tmp_path):
    (tmp_path / "config.yaml").write_text("mine")
    assert "is not empty" in seal("workflow", tmp_path, status=1).stderr
    assert (tmp_path / "config.yaml").read_text() == "mine"


@pytest.fixture
def lab(tmp_path):
    genome = write_reference(tmp_path / ODD)
    for seed, stem in enumerate("abc"):
        write_reads(tmp_path / ODD, genome, stem, seed=seed)
    return tmp_path / ODD


def test_a_failed_sample_stops_no_other_and_mending_it_or_adding_one_runs_that_alone(lab):
    rows = [[stem, f"{stem}_1.fq", f"{stem}_2.fq"] for stem in "abc"]
    command, out = ["run", "samples.csv", "-r", "ref.fa", "-o", "out", "-t1"], lab / "out"
    write_table(lab / "samples.csv", rows[:2])
    whole = (lab / "a_2.fq").read_bytes()
    (lab / "a_2.fq").write_bytes(b"".join(whole.splitlines(keepends=True)[:400]))
    summary = seal(*command, cwd=lab, status=1).stderr
    assert "1 of the samples failed.\na: " in summary
    assert "a_2.fq ends after 100 reads" in summary
    assert verdicts(out) == {"a": "failed", "b": "pass"}
    assert "a_2.fq ends after 100 reads" in (out / "report.html").read_text()
    assert run_status(out).state == "failed"
    assert not [*out.glob("bam/a.*"), *out.glob("checksums.md5")]

    before = modified(out)["bam/b.bam"]
    (lab / "a_2.fq").write_bytes(whole)
    write_table(lab / "samples.csv", rows)
    seal(*command, cwd=lab)
    assert verdicts(out) == dict.fromkeys("abc", "pass")
    assert modified(out)["bam/b.bam"] == before

    # New thresholds need only a new report. An input that has changed is aligned again.
    before = modified(out)
    shutil.copy2(lab / "c_1.fq", lab / "a_1.fq"), shutil.copy2(lab / "c_2.fq", lab / "a_2.fq")
    (lab / "strict.yaml").write_text("thresholds: {min_reads: 1201}")
    seal(*command, "strict.yaml", cwd=lab)
    assert verdicts(out) == dict.fromkeys("abc", "check")
    redone = [name for name, time in modified(out).items() if time != before.get(name, time)]
    assert [name for name in redone if name.endswith(".bam")] == ["bam/a.bam"]


def test_a_bam_is_kept_when_its_successor_lacks_its_reads_and_a_lost_one_is_made_again(lab):
    command = ["run", "samples.csv", "-r", "ref.fa", "-o", "out", "--memory", "100M"]
    write_table(lab / "samples.csv", [["a", "a_1.fq", "a_2.fq"], ["c", "c_1.fq", "c_2.fq"]])
    seal(*command, cwd=lab)
    first, lost = (records(lab / f"out/bam/{name}.bam") for name in "ac")
    write_table(lab / "samples.csv", [["a", "b_1.fq", "b_2.fq"], ["c", "c_1.fq", "c_2.fq"]])
    seal(*command, cwd=lab)
    [kept] = lab.glob("out/superseded/*/*.bam")
    assert records(kept) == first != records(lab / "out/bam/a.bam")
    (lab / "out/bam/c.bam").unlink()
    seal(*command, cwd=lab)
    assert records(lab / "out/bam/c.bam") == lost


def test_plain_snakemake_needs_only_a_directory_and_options(lab):
    write_table(lab / "samples.csv", [["a", "a_1.fq", "a_2.fq"]])
    command = [*SNAKEMAKE, "-s", WORKFLOW / "Snakefile", "-c1", "--directory", "out", "--config"]
    subprocess.run([*command, "samples=../samples.csv", "reference=../ref.fa"], cwd=lab, check=True)
    assert verdicts(lab / "out") == {"a": "pass"}

    # A changed option is seen even when Snakemake's own records are gone.
    shutil.rmtree(lab / "out/.snakemake")
    assert any(read.is_duplicate for read in records(lab / "out/bam/a.bam"))
    seal("run", "samples.csv", "-r", "ref.fa", "-o", "out", "--duplicates", "ignore", cwd=lab)
    assert not any(read.is_duplicate for read in records(lab / "out/bam/a.bam"))


def test_a_table_takes_old_alignments_and_interleaved_files(lab):
    genome, pairs = "ref.fa", ["-1", "a_1.fq", "-2", "a_2.fq", "--library", "old"]
    seal("seqal", "-r", genome, *pairs, "-o", "old.bam", cwd=lab)
    run("samtools", "view", "-T", genome, "-o", "old.cram", "old.bam", cwd=lab)
    mates = ((lab / f"b_{mate}.fq").read_text().splitlines(keepends=True) for mate in (1, 2))
    reads = zip(*(zip(*[iter(lines)] * 4, strict=True) for lines in mates), strict=True)
    (lab / "both.fq").write_text("".join("".join(first + second) for first, second in reads))
    columns = ["patient", "sample", "fastq_1", "fastq_2", "bam", "bai", "cram", "read_group"]
    rows = [
        ["p", "x", "", "", "old.bam", "old.bam.bai", "", ""],
        ["p", "y", "", "", "", "", "old.cram", ""],
        ["p", "z", "both.fq", "", "", "", "", "ID:mine PM:model"],
        ["p", "z", "c_1.fq", "c_2.fq", "", "", "", ""],
    ]
    write_table(lab / "sarek.csv", rows, columns)
    seal("run", "sarek.csv", "-r", genome, "-o", "out", cwd=lab)

    def places(path):
        return sorted((read.query_name, read.is_read1, read.pos) for read in records(lab / path))

    for name in "xy":
        assert places(f"out/bam/{name}.bam") == places("old.bam")
        assert [(g["SM"], g["LB"]) for g in read_groups(lab / f"out/bam/{name}.bam")] == [
            (name, "old")
        ]
    assert sum(read.is_read2 for read in records(lab / "out/bam/z.bam")) == 1200
    first, second = read_groups(lab / "out/bam/z.bam")
    assert (first["ID"], first["PM"], second.get("PM")) == ("mine", "model", None)


def test_names_stay_text_in_commands_headers_pages_and_tables(lab):
    names = {
        "_img src_x onerror_alert(1)_": "<img src=x onerror=alert(1)>",
        "_1+1_ _(touch made) _touch made_": "=1+1; $(touch made) `touch made`",
        "-o _ü_ _y_": """-o 'ü' "y\"""",
    }
    rows = [[name, f"{s}_1.fq", f"{s}_2.fq"] for name, s in zip(names.values(), "abc", strict=True)]
    write_table(lab / "samples.csv", rows)
    seal("run", "samples.csv", "-r", "ref.fa", "-o", "out", cwd=lab)
    for stem, name in names.items():
        assert read_groups(lab / f"out/bam/{stem}.bam")[0]["SM"] == name
    assert not list(lab.rglob("made"))
    assert [name[0] for name in verdicts(lab / "out")] == ["<", "'", "'"]
    run("md5sum", "--check", "checksums.md5", cwd=lab / "out")
    with open_report(lab / "out/report.html") as page:
        assert page.locator("#samples tbody th").all_inner_texts() == list(names.values())
        assert page.locator("img").count() == 0


def test_cram_and_each_way_with_duplicates_are_the_same_in_both_modes(lab):
    write_table(lab / "samples.csv", [["a", "a_1.fq", "a_2.fq"], ["b", "b_1.fq"]])
    (lab / "config.yaml").write_text(
        "samples: samples.csv\nreference: ref.fa\nformat: cram\nduplicates: remove\n"
        "per_sample: {b: {duplicates: ignore}}"
    )
    found = {}
    for mode in ("fused", "steps"):
        seal("run", "config.yaml", "-o", "out", "--mode", mode, cwd=lab)
        found[mode] = [records(lab / f"out/bam/{name}.cram", lab / "ref.fa") for name in "ab"]
    assert (lab / "out/steps/b.aligned.bam").exists()
    assert found["fused"] == found["steps"]
    removed, ignored = found["steps"]
    assert len(removed) < 1200
    assert len(ignored) == 600
    assert not any(read.is_duplicate for read in removed + ignored)
    with (lab / "out/qc/samples.csv").open() as file:
        shares = [row["duplicate_percent"] for row in csv.DictReader(file)]
    assert shares == [str(round((1200 - len(removed)) / 12, 3)), ""]

    write_table(lab / "samples.csv", [["b", "b_1.fq"]])
    seal("run", "config.yaml", "-o", "out", "--mode", "steps", cwd=lab)
    assert not list(lab.glob("out/*/a.*"))
