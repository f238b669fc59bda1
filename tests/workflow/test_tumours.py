"""`seal run --call somatic`."""

import csv
from dataclasses import replace

import numpy as np
import pysam
import pytest

from seal_py.core.errors import InputError
from seal_py.simulate import Genome
from seal_py.simulate.genome import LETTERS
from seal_py.simulate.tumour import Tumour
from seal_py.workflow.config import load_config
from seal_py.workflow.jobs import Somatic
from seal_py.workflow.planning import make_plan
from tests.workflow.runs import listed_in, modified, write_table
from tests.workflow.warm import seal

SAREK = "patient,sex,status,sample,lane"


def write_sheet(lab, table):
    header, *rows = csv.reader(table.split())
    names = [row[header.index("sample")] for row in rows]
    rows = [[*row, f"{name}_1.fq", f"{name}_2.fq"] for name, row in zip(names, rows, strict=True)]
    write_table(lab / "t.csv", rows, [*header, "fastq_1", "fastq_2"])
    return [file for row in rows for file in row[-2:]]


def plan_of(lab, table, **config):
    for name in (*write_sheet(lab, table), "ref.fa", "other.fa", "af.vcf"):
        (lab / name).write_text(name)
    given = {"samples": "t.csv", "reference": "ref.fa", "call": "somatic", **config}
    return make_plan(load_config([], given, lab), lab, lab / "out")


@pytest.mark.parametrize("mode", ["fused", "steps"])
def test_each_tumour_is_paired_with_the_normal_of_its_individual(tmp_path, mode):
    rows = "A,XX,0,an,1 A,XX,1,a1,1 A,XX,Tumor,a2,1 B,XY,1,b1,1 C,NA,normal,cn,1"
    plan = plan_of(tmp_path, f"{SAREK} {rows}", mode=mode, germline_resource="af.vcf")
    jobs = Somatic.all_in(plan)
    assert [job.outputs[0] for job in jobs] == [
        f"vcf/{name}.somatic.vcf.gz" for name in ("a1_vs_an", "a2_vs_an", "b1")
    ]
    assert [job.outputs[0] for job in jobs[1].after] == ["bam/a2.bam", "bam/an.bam"]
    words = {"bam/a2.bam", "--normal=bam/an.bam", f"--germline-resource={tmp_path}/af.vcf"}
    assert words <= {*jobs[1].words({})}


@pytest.mark.parametrize("mode", ["fused", "steps"])
def test_samples_that_keep_their_qualities_are_called_through_their_tables(tmp_path, mode):
    table = "sample,status,individual,keep_qualities n,0,A,yes t1,1,A,yes t2,1,A,no"
    both, one = Somatic.all_in(plan_of(tmp_path, table, mode=mode, known_sites="af.vcf"))
    normal = "--normal-recal-table=bam/n.recal.table"
    assert [word for word in one.words({}) if "recal" in word] == [normal]
    assert {normal, "--recal-table=bam/t1.recal.table"} <= {*both.words({})}
    written = {name for job in both.after for name in job.files}
    assert {"bam/n.recal.table", "bam/t1.recal.table"} <= written


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("sample,status n,normal t,done", "t has no status"),
        ("sample,status n,0", "No sample of those with somatic calls is a tumour"),
        ("sample,status,individual,reference n,0,A,ref.fa t,1,A,other.fa", "different references"),
        ("sample,status,individual t,1,A n,0,A t_vs_n,1,B", "can't be named t_vs_n.somatic"),
    ],
)
def test_a_table_that_gives_no_clear_pairs_is_refused(tmp_path, table, message):
    with pytest.raises(InputError, match=message):
        plan_of(tmp_path, table)


def test_a_labs_own_status_column_is_no_error_without_somatic_calls(tmp_path):
    plan = plan_of(tmp_path, "sample,status a,received b,1", call="vcf")
    assert plan.tumours == {}


def test_sareks_sheet_gives_calls_a_report_and_a_verdict_on_a_swapped_pair(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    reference = Genome.random((12_000,))
    reference.write("ref.fa")
    tumour = Tumour.grown(reference, 2500, seed=2)
    places = np.arange(615, 11_400, 50)

    def person(seed):
        codes = reference.codes.copy()
        codes[places[np.random.default_rng(seed).random(len(places)) < 0.5]] ^= 1
        return Genome(reference.names, reference.offsets, codes)

    for name, seed, depth in ("n", 1, 30), ("t", 1, 80), ("swapped", 2, 30):
        own = Tumour(person(seed), [each for each in tumour.changes if each.is_somatic])
        own.write_reads(tmp_path / f"{name}_1.fq", tmp_path / f"{name}_2.fq", depth, name != "t")
    letters = (LETTERS[reference.codes[places] ^ flip].tobytes().decode() for flip in (0, 1))
    rows = zip(places.tolist(), *letters, strict=True)
    sites = (f"{reference.names[0]}\t{at + 1}\t.\t{a}\t{b}\t.\t.\tAF=0.5\n" for at, a, b in rows)
    (tmp_path / "sites.vcf").write_text(reference.vcf_header() + "".join(sites))
    write_sheet(tmp_path, f"{SAREK} A,NA,0,n,1 A,NA,1,t,1 A,NA,1,swapped,1")
    command = ["run", "t.csv", "-r", "ref.fa", "-o", "out", "--fingerprint-sites", "sites.vcf"]
    seal(*command, "--call", "somatic")

    out = tmp_path / "out"
    with pysam.VariantFile(out / "vcf/t_vs_n.somatic.vcf.gz") as file:
        assert list(file.header.samples) == ["n", "t"]
        passing = [record.pos for record in file if "PASS" in record.filter]
    assert len(passing) >= sum(e.is_somatic and len(e.carriers) > 4 for e in tumour.changes) > 0
    assert any(
        "t_vs_n.somatic.vcf.gz" in name for name in listed_in(out / "projects/A/checksums.md5")
    )
    for page in (out / "report.html", out / "projects/A/report.html"):
        text = page.read_text()
        assert "Allele shares of t against n" in text
        assert "Spectrum of t against n" in text
    with (out / "qc/samples.csv").open(newline="") as file:
        told = {row["sample"] for row in csv.DictReader(file) if "pair_differs" in str(row)}
    assert told == {"swapped"}

    before = modified(out / "vcf")
    seal(*command)
    assert modified(out / "vcf") == before


def test_a_called_sample_is_delivered_with_its_mitochondrion(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    reference = replace(Genome.random((4000,)), names=("MT",))
    reference.write("ref.fa")
    Tumour.grown(reference, 500).write_reads(tmp_path / "a_1.fq", tmp_path / "a_2.fq", 60)
    write_sheet(tmp_path, "sample,project a,P")
    seal("run", "t.csv", "-r", "ref.fa", "-o", "out", "--call", "vcf")
    assert list(pysam.VariantFile("out/vcf/a.mito.vcf.gz").fetch("MT"))
    assert any(
        "a.mito.vcf.gz" in name for name in listed_in(tmp_path / "out/projects/P/checksums.md5")
    )
    assert not list(tmp_path.glob("out/bam/*mito*"))
