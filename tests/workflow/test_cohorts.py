"""`seal run --call joint`, and pedigrees."""

import csv
import shutil
from stat import S_IMODE

import pysam
import pytest

from seal_py.core.errors import InputError
from seal_py.simulate import Genome, Library, Trio, write_fastq_pairs
from seal_py.workflow.config import load_config
from seal_py.workflow.planning import make_plan
from seal_py.workflow.status import run_status
from tests.support import run
from tests.workflow.runs import listed_in, modified, records, write_table
from tests.workflow.warm import seal

PEOPLE = ("mum", "dad", "kid", "other")


@pytest.fixture(scope="module")
def sequenced(tmp_path_factory):
    folder, reference = tmp_path_factory.mktemp("people"), Genome.random((3000,))
    reference.write(folder / "ref.fa")
    trio = Trio.random(reference)
    for number, name in enumerate(PEOPLE):
        genome = trio.haplotypes(number % 3)[0].genome
        write_fastq_pairs(
            *(folder / f"{name}_{m}.fq" for m in "12"), genome, 150, Library(), number
        )
    return folder


@pytest.fixture
def lab(sequenced, tmp_path, monkeypatch):
    shutil.copytree(sequenced, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def write_samples(lab, table):
    """Each row gets the reads of the next of PEOPLE."""
    header, *rows = csv.reader(table.split())
    rows = [[f"{each}_1.fq", f"{each}_2.fq", *row] for each, row in zip(PEOPLE, rows, strict=False)]
    write_table(lab / "t.csv", rows, ["fastq_1", "fastq_2", *header])


def call_jointly(lab, table, *words, **options):
    write_samples(lab, table)
    command = ["run", "t.csv", "-r", "ref.fa", "-o", "out", "--call", "joint", *words]
    return seal(*command, **options).stderr


def plan_of(lab, table, ped=None, **config):
    write_samples(lab, table)
    if ped:
        (lab / "p.ped").write_text(ped)
        config["pedigree"] = "p.ped"
    given = {"samples": "t.csv", "reference": "ref.fa", "call": "joint", **config}
    return make_plan(load_config([], given, lab), lab, lab / "out")


def people_in(folder):
    files = (path for path in folder.glob("*joint.vcf.gz"))
    return {path.name: list(pysam.VariantFile(path).header.samples) for path in files}


def test_a_cohort_waits_for_its_failed_sample_and_a_new_sample_redoes_only_its_own(lab):
    out, table = lab / "out", "sample,project a,Oak b,Oak c,Elm"
    whole = (lab / "dad_2.fq").read_bytes()
    (lab / "dad_2.fq").write_bytes(whole[:1000])
    assert "vcf/Oak.joint.vcf.gz waits for b" in call_jointly(lab, table, status=1)
    assert people_in(out / "vcf") == {"Elm.joint.vcf.gz": ["c"]}
    assert [path.parent.name for path in out.glob("projects/*/checksums.md5")] == ["Elm"]
    assert [(each.name, each.state) for each in run_status(out).groups] == [
        ("Oak.joint", "waiting"),
        ("Elm.joint", "done"),
    ]

    (lab / "dad_2.fq").write_bytes(whole)
    call_jointly(lab, table)
    assert people_in(out / "projects/Oak/vcf") == {"Oak.joint.vcf.gz": ["a", "b"]}
    assert "vcf/Oak.joint.vcf.gz.tbi" in listed_in(out / "projects/Oak/checksums.md5")

    before = modified(out)
    call_jointly(lab, table + " d,Elm")
    after = modified(out)
    redone = {name for name in before if after[name] != before[name] and name.endswith(".gz")}
    assert redone == {"vcf/Elm.joint.vcf.gz", "projects/Elm/vcf/Elm.joint.vcf.gz"}
    assert all(after[n] == before[n] for n in before if n.startswith(("projects/Oak", "bam/")))
    assert people_in(out / "projects/Elm/vcf") == {"Elm.joint.vcf.gz": ["c", "d"]}
    assert not (out / "superseded").exists()
    run("md5sum", "--check", "checksums.md5", cwd=out)


def test_a_cohort_of_two_projects_is_in_neither_folder_nor_open_to_either_group(lab):
    out = lab / "out"
    call_jointly(lab, "sample,project a,Oak b,Elm", umask=0o022)
    run("chmod", "-R", "o=", "out/projects/Oak")
    aligned = modified(out)["bam/a.bam"]
    call_jointly(lab, "sample,project,cohort a,Oak,Oak b,Elm,Oak", umask=0o022)
    assert people_in(out / "vcf") == {"Oak.joint.vcf.gz": ["a", "b"]}
    assert S_IMODE((out / "vcf/Oak.joint.vcf.gz").stat().st_mode) == 0o600
    assert not list(out.glob("projects/*/vcf/*joint*"))
    assert "vcf/a.g.vcf.gz" in listed_in(out / "projects/Oak/checksums.md5")
    assert "vcf/Oak.joint.vcf.gz" in listed_in(out / "checksums.md5")
    assert modified(out)["bam/a.bam"] == aligned


def test_a_pedigree_added_to_gvcfs_only_genotypes_and_both_modes_agree(lab):
    def calls(folder):
        return run("bcftools", "view", "-H", f"{folder}/vcf/joint.vcf.gz")

    call_jointly(lab, "sample mum dad kid", "--call", "gvcf")
    before = modified(lab / "out")["vcf/kid.g.vcf.gz"]
    call_jointly(lab, "sample mum dad kid")
    assert "DeNovo" not in calls("out")
    trio = "sample,paternal_id,maternal_id mum,0,0 dad,, kid,dad,mum"
    call_jointly(lab, trio)
    assert modified(lab / "out")["vcf/kid.g.vcf.gz"] == before
    [*_, child] = csv.DictReader((lab / "out/qc/samples.csv").read_text().splitlines())
    assert int(child["mendelian_errors"]) >= 3  # At least its new SNPs.
    call_jointly(lab, trio, "--mode", "steps", "-o", "steps")
    assert calls("steps") == calls("out")


def test_both_modes_keep_the_sequencers_qualities_in_cram_3_1_and_call_alike(lab):
    Trio.random(Genome.random((3000,))).write_known_sites(lab / "known.vcf")
    words = ["--known-sites=known.vcf", "--keep-qualities", "--format=cram", "--cram-version=3.1"]
    calls = []
    for mode in ("fused", "steps"):
        call_jointly(lab, "sample mum", *words, "--mode", mode, "-o", mode)
        cram = lab / mode / "bam/mum.cram"
        assert cram.read_bytes()[:6] == b"CRAM\x03\x01"
        qualities = {each for read in records(cram, "ref.fa") for each in read.query_qualities}
        assert qualities <= {2, 11, 25, 37}
        calls.append(run("bcftools", "view", "-H", f"{mode}/vcf/mum.g.vcf.gz"))
    assert calls[0] == calls[1]
    assert "--recal-table" in (lab / "steps/logs/call/mum.log").read_text()


def test_a_cohort_that_fails_is_named_and_holds_up_only_its_project(lab):
    out, table = lab / "out", "sample,project a,Oak b,Elm"
    call_jointly(lab, table, "--call", "gvcf")
    damaged = out / "vcf/a.g.vcf.gz"
    damaged.write_bytes(bytes(damaged.stat().st_size))
    assert "Error: vcf/Oak.joint.vcf.gz could not be made" in call_jointly(lab, table, status=1)
    assert [path.parent.name for path in out.glob("**/checksums.md5")] == ["Elm"]


def test_parents_are_found_in_their_childs_project_or_cohort_and_nowhere_else(lab):
    def parents(*arguments):
        plan = plan_of(lab, *arguments)
        return plan.samples["kid"].mother, plan.samples["kid"].father, len(plan.notes)

    assert parents("sample,project,mother m,A, m,B, kid,B,m") == ("B.m", None, 0)
    assert parents("sample,project,mother m,A, kid,B,m") == (None, None, 1)
    assert parents("sample,project,mother,cohort m,A,,F kid,B,m,F") == ("m", None, 0)
    assert plan_of(lab, "sample,mother kid,typo").samples["kid"].absent_parents == ["mother"]
    ped = "F kid d m 1 2\nF m 0 0 2 1\nF d 0 0 1 1\nG stranger 0 0 1 1\n"
    assert parents("sample m d kid", ped) == ("m", "d", 0)
    assert [s.sex for s in plan_of(lab, "sample m kid", ped).samples.values()] == ["female", "male"]


@pytest.mark.parametrize(
    ("table", "ped", "message"),
    [
        ("sample,father a,b b,a", None, "has a loop"),
        ("sample,father,sex a,,F b,a,", None, "a is the father of b, but is female"),
        ("sample,father a, b, c,a", "F c b 0 0", "gives c the father b, but its table .* says a"),
        ("sample,sex a,F", "F a 0 0 1", "gives a the sex male"),
        ("sample a", "F z 0 0 1", "lists no sample of the run"),
        ("sample,project a,P a,Q", "F a 0 0 1", "a may be P.a or Q.a"),
        ("sample,reference a,ref.fa b,mum_1.fq", None, "a and b .* differ in their reference"),
        ("sample,cohort a,x/y b,X_y", None, "'x/y' and 'X_y' would share a file name"),
        ("sample,call a,joint joint,vcf", None, "would both write vcf/joint.vcf.gz"),
    ],
)
def test_a_mistake_in_a_family_or_a_cohort_is_refused_before_any_job(lab, table, ped, message):
    with pytest.raises(InputError, match=message):
        plan_of(lab, table, ped)
