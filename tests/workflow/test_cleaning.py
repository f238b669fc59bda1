"""seal clean removes only what is safely held, and leaves every list true."""

import os
import shutil
from pathlib import Path

import pytest
import yaml

from seal_py.api import JobOptions, SealError, clean, deliver
from seal_py.workflow import status
from seal_py.workflow.status import holding_lock, run_status
from tests.support import run
from tests.workflow.checksums import check_list, check_sums
from tests.workflow.killed_cleaning import clean_until_killed
from tests.workflow.runs import (
    listed_in,
    modified,
    records,
    sequence,
    write_reads,
    write_reference,
    write_sheet,
    write_table,
)
from tests.workflow.warm import seal

ONE = JobOptions(1)
SETTINGS = {
    "recalibrated": {"known_sites": ["sites.vcf"]},
    "kept": {"known_sites": ["sites.vcf"], "keep_qualities": True},
    "rna": {"align": False},
    "cut": {"read_structure": ["2S+T", "+T"]},
    "thinned": {"duplicates": "remove"},
}
SAMPLES = ("a", *SETTINGS)
R1 = "fastq/P/a_S1_L001_R1_001.fastq.gz"


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """a is alone in the project P, and the other samples are in Q."""
    lab = tmp_path_factory.mktemp("lab")
    indexes = sequence(lab, "run", SAMPLES, clusters=300, lanes=2).indexes
    write_sheet(
        lab / "run", [[s, *i, "QP"[s == "a"]] for s, i in zip(SAMPLES, indexes, strict=True)]
    )
    sheet = lab / "run/SampleSheet.csv"
    settings = "[BCLConvert_Settings]\n"
    assert settings in sheet.read_text()
    sheet.write_text(sheet.read_text().replace(settings, f"{settings}CreateFastqForIndexReads,1\n"))
    base = (lab / "ref.fa").read_text().splitlines()[1][0]
    (lab / "sites.vcf").write_text(
        "##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n"
        f"chr1\t1\t.\t{base}\t{'AC'[base == 'A']}\t.\t.\t.\n"
    )
    config = {"runs": ["run"], "reference": "ref.fa", "format": "cram", "per_sample": SETTINGS}
    (lab / "config.yaml").write_text(yaml.safe_dump(config))
    seal("run", "config.yaml", "-o", "out", "-t2", cwd=lab)
    return lab


@pytest.fixture
def out(finished, tmp_path):
    """A copy of the results, with their hard links."""
    copies = {}

    def copy(source, target):
        first = copies.setdefault(Path(source).stat().st_ino, target)
        return shutil.copy2(source, target) if first == target else os.link(first, target)

    return Path(shutil.copytree(finished / "out", tmp_path / "out", copy_function=copy))


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and "lock" not in path.name)
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def reads_of(names, *samples):
    return {n for n in names for s in samples if Path(n).match(f"{s}_S?_L00?_R?_001.fastq.gz")}


def reason_for(name, cleaning):
    return next(each.reason for each in cleaning.kept if name in (each.name, *each.links))


def test_without_yes_it_lists_each_file_its_links_and_why_and_changes_nothing(out):
    before = contents(out)
    text = seal("clean", out, "-t1").stdout
    assert contents(out) == before
    kept, _, freed = text.partition("Remove: ")
    fastq = {name for name in before if name.endswith(".fastq.gz")}
    assert {name for name in fastq if f" {name}\n" in freed} == reads_of(fastq, "a", "kept")
    assert {name for name in fastq if f" {name}\n" in kept} == fastq - reads_of(fastq, "a", "kept")
    for words in (
        "--keep-qualities",
        "--duplicates mark",
        "--read-structure",
        "ref.fa",
        "as FASTQ",
    ):
        assert words in kept
    assert "add --yes" in freed


def test_only_held_reads_go_and_every_list_stays_true(out):
    before, shown = contents(out), []
    cleaning = clean(out, yes=True, options=ONE, show=lambda _: shown.append(contents(out)))
    after, gone = contents(out), reads_of(before, "a", "kept")
    assert shown == [before]
    assert before.keys() - after.keys() == gone
    assert len(gone) == 16
    assert cleaning.freed_bytes == sum(len(before[n]) for n in gone if n.startswith("fastq"))
    check_sums(out)
    check_list(out / "fastq/checksums.md5")
    assert (
        listed_in(out / "checksums.md5")
        == {line[34:] for line in before["checksums.md5"].decode().splitlines()} - gone
    )
    assert R1 in before["qc/samples.csv"].decode()
    assert R1 not in after["qc/samples.csv"].decode()

    now = run_status(out)
    assert {sample.state for sample in now.samples} == {"done"}
    assert {sample.name for sample in now.samples if sample.only_copies} == {"a", "kept"}
    assert now.samples[0].only_copies[0].samefile(out / "bam/a.cram")
    assert any("only copy" in note for note in now.notes)
    assert clean(out, yes=True, options=ONE).freed == []
    assert contents(out) == after

    deliver(out)
    delivered = contents(out)
    assert delivered.keys() == after.keys()
    assert b"freed by seal clean" in delivered["report.html"]
    same = [name for name in after if name.startswith(("projects/", "qc/"))]
    assert [name for name in same if delivered[name] != after[name]] == []


def test_it_may_be_killed_again_and_again(out):
    """Each attempt may make one more change than the last, to what that has left."""
    whole, changes = contents(out), 0
    while clean_until_killed(out, changes):
        # The table and its checksum can't change at one stroke.
        check_sums(out, but="qc/samples.csv")
        gone = whole.keys() - contents(out)
        assert all(
            name.startswith((".seal/", "only-copies/")) for name in contents(out).keys() - whole
        )
        for sample in (each for each in run_status(out).samples if reads_of(gone, each.name)):
            [copy] = sample.only_copies
            assert copy.read_bytes() == whole[f"bam/{sample.name}.cram"]
        changes += 1
    assert changes > 10
    check_sums(out)
    assert whole.keys() - contents(out).keys() == reads_of(whole, "a", "kept")


def flip_a_byte(out):
    content = bytearray((out / "bam/a.cram").read_bytes())
    content[len(content) // 2] ^= 1
    (out / "bam/a.cram").write_bytes(content)


def put_anothers_reads(out):
    """The sizes are as recorded, and the reads are not."""
    size = (out / "bam/a.cram").stat().st_size
    other = (out / "bam/kept.cram").read_bytes()
    (out / "bam/a.cram").write_bytes(other)
    record = out / ".seal/jobs/seqal/a.json"
    record.write_text(record.read_text().replace(f'"size": {size},', f'"size": {len(other)},'))


@pytest.mark.parametrize("damage", [flip_a_byte, put_anothers_reads])
def test_a_sample_that_fails_its_check_keeps_its_reads_and_the_others_are_cleaned(out, damage):
    before = contents(out)
    damage(out)
    assert "a: " in seal("clean", out, "--yes", "-t1", status=1).stderr
    assert before.keys() - contents(out).keys() == reads_of(before, "kept")


def test_cut_alignments_are_not_finished(out):
    os.truncate(out / "bam/a.cram", 1000)
    assert "not finished" in reason_for(R1, clean(out, yes=True, options=ONE))
    assert (out / R1).exists()


@pytest.mark.parametrize("cause", ["is gone", "has changed", "in Seal's cache"])
def test_a_cram_without_its_lasting_reference_holds_nothing(finished, out, monkeypatch, cause):
    reference = finished / "ref.fa"
    assert clean(out, options=ONE).freed  # Now the cache has all that it can have.
    reference.rename(finished / "aside")
    try:
        if cause != "is gone":
            text = (finished / "aside").read_text()
            reference.write_text(text + ">more\nACGT\n" * (cause == "has changed"))
        if cause == "in Seal's cache":
            monkeypatch.setenv("SEAL_CACHE", str(finished))
        cleaning = clean(out, yes=True, options=ONE)
    finally:
        (finished / "aside").replace(reference)
    assert cleaning.freed == []
    assert cause in reason_for(R1, cleaning)


@pytest.mark.parametrize("moved", ["fastq", "fastq/P", R1, "projects/P", "projects/P/fastq"])
def test_no_link_is_followed_out_of_the_results(out, tmp_path, moved):
    (tmp_path / "elsewhere").mkdir()
    (out / moved).symlink_to((out / moved).rename(tmp_path / "elsewhere/it"))
    before = contents(tmp_path / "elsewhere")
    assert "follows no link" in reason_for(R1, clean(out, yes=True, options=ONE))
    assert contents(tmp_path / "elsewhere") == before
    assert (out / R1).exists()


def test_soft_links_and_copies_in_projects_go_but_not_the_users_own(out, tmp_path):
    soft, copy, changed, linked = sorted(out.glob("projects/P/fastq/a_*_R?_*"))
    for path in (soft, copy, changed):
        path.unlink()
    soft.symlink_to(out / R1)
    shutil.copy(out / "fastq/P" / copy.name, copy)
    changed.write_bytes(bytes((out / "fastq/P" / changed.name).stat().st_size))
    os.link(linked, tmp_path / "sent")
    (out / "mine").symlink_to(kept := next(out.glob("fastq/Q/kept_*_R1_*")))
    sizes = {path: path.stat().st_size for path in (soft, copy, changed)}
    expected = soft.lstat().st_size + sum(sizes.values()) + sizes[copy]
    cleaning = clean(out, yes=True, options=ONE)
    assert [*out.glob("projects/P/fastq/a_*_R?_*")] == [changed]
    assert cleaning.freed_bytes == expected
    assert "The link mine" in reason_for(str(kept.relative_to(out)), cleaning)


def test_a_sample_with_a_lane_already_gone_is_left_alone(out):
    (out / R1).unlink()
    cleaning = clean(out, yes=True, options=ONE)
    assert "is gone" in reason_for(f"projects/P/fastq/{Path(R1).name}", cleaning)
    assert len([*out.glob("fastq/P/a_*_R?_*")]) == 3


def test_alignments_that_change_during_the_check_stop_it(out):
    before = contents(out)
    with pytest.raises(SealError, match=r"a\.cram changed as it was checked"):
        clean(out, yes=True, options=ONE, show=lambda _: flip_a_byte(out))
    assert contents(out).keys() == before.keys()


def test_a_folder_that_lost_its_records_is_cleaned_as_well(out):
    shutil.rmtree(out / ".seal")
    before = contents(out)
    clean(out, yes=True, options=ONE)
    assert before.keys() - contents(out).keys() == reads_of(before, "a", "kept")
    check_sums(out)
    assert {sample.state for sample in run_status(out).samples} == {"done"}


def test_a_running_folder_or_another_one_is_refused(out, tmp_path, monkeypatch):
    monkeypatch.setattr(status, "LOCK_PATIENCE", 0)
    with holding_lock(out):
        for yes in (False, True):
            with pytest.raises(SealError, match="run is writing"):
                clean(out, yes=yes)
    assert "has no run.json" in seal("clean", tmp_path, "--yes", status=1).stderr
    assert not (tmp_path / ".seal").exists()


def test_steps_go_only_while_their_reads_are_to_be_had(tmp_path):
    genome = write_reference(tmp_path)
    rows = [[name, *write_reads(tmp_path, genome, name, 30)] for name in "ab"]
    write_table(tmp_path / "t.csv", rows)
    seal("run", "t.csv", "-r", "ref.fa", "--mode", "steps", "-o", "out", "-t2", cwd=tmp_path)
    (tmp_path / "b_2.fq").unlink()
    cleaning = clean(tmp_path / "out", yes=True, options=ONE)
    assert {each.name for each in cleaning.freed} == {"steps/a.aligned.bam", "steps/a.marked.bam"}
    assert {path.name[0] for path in tmp_path.glob("out/steps/*.bam")} == {"b"}
    assert (tmp_path / "a_1.fq").exists()
    assert not (tmp_path / "out/only-copies").exists()


def test_single_reads_with_umis_and_an_empty_sample_are_freed_from_an_archived_run(tmp_path):
    sequence(tmp_path, "run", ("a", "none"), shares=(1, 0), clusters=100)
    sheet, settings = tmp_path / "run/SampleSheet.csv", "[BCLConvert_Settings]\n"
    cycles = "OverrideCycles,U6Y144;I10;I10;N150\n"
    sheet.write_text(sheet.read_text().replace(settings, settings + cycles))
    flags = ["-r", "ref.fa", "--format", "cram", "-o", "out", "-t2"]
    for given in ("run", "out/fastq/Reports/fastq_list.csv"):
        seal("run", given, *flags, cwd=tmp_path)
    out = tmp_path / "out"
    assert all(read.has_tag("RX") for read in records(out / "bam/a.cram", tmp_path / "ref.fa"))
    freed = clean(out, yes=True, options=ONE).freed
    names = ["a_S1_L001_R1_001.fastq.gz", "none_S2_L001_R1_001.fastq.gz"]
    assert [Path(each.name).name for each in freed] == names
    check_sums(out)
    before = modified(out / "bam")
    seal("run", given, *flags, cwd=tmp_path)
    assert modified(out / "bam") == before


def test_a_released_versions_folder_is_freed_once_the_advice_is_taken(tmp_path):
    run("tar", "xJf", Path(__file__).with_name("written_by_0.2.tar.xz"), "-C", tmp_path)
    out = tmp_path / "results"
    before, cleaning = contents(out), clean(out, yes=True, options=ONE)
    assert "--keep-qualities" in reason_for(
        "projects/Elm/fastq/bob_S2_L001_R1_001.fastq.gz", cleaning
    )
    assert contents(out) == before
    seal("run", "config.yaml", "-o", out, "--keep-qualities", cwd=tmp_path)
    clean(out, yes=True, options=ONE)
    assert not list(out.rglob("bob_*.fastq.gz"))
    check_sums(out)
