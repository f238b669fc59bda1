"""A reference folder is made once, and is then all that a job needs."""

import gzip
import os
import shutil
from pathlib import Path

import pysam
import pytest

from seal_py import api
from seal_py.core.errors import InputError, UsageError
from seal_py.simulate import Genome
from seal_py.workflow.config import load_config
from seal_py.workflow.planning import make_plan
from tests.support import seal
from tests.workflow.runs import records, write_reads, write_table

OPTIONS = api.JobOptions(threads=1)


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """Reads, and a folder that was made under a private umask and then moved and locked."""
    lab = tmp_path_factory.mktemp("reference")
    # The reads come from a genome with another base at every 500th place.
    Genome.random((20_000,)).write(lab / "donor.fa")
    write_reads(lab, Genome.random((20_000,)), "r", pairs=1200)
    [donor] = pysam.FastxFile(str(lab / "donor.fa"))
    bases, lines = list(donor.sequence), []
    for at in range(1000, 19_000, 500):
        own, bases[at] = bases[at], "CGTA"["ACGT".index(bases[at])]
        lines.append(f"{donor.name}\t{at + 1}\trs{at}\t{bases[at]}\t{own}\t.\t.\tAF=0.5\n")
    padding = f">gap\n{'N' * (1 << 20)}\n"  # A file of over 1 MB is known in another way.
    text = f">{donor.name}\n{''.join(bases)}\n{padding}"
    (lab / "ref.fa.gz").write_bytes(gzip.compress(text.encode()))
    header = "##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n"
    (sites := lab / "sites.vcf").write_text(header + "".join(lines))
    flags = [f"--{name}={sites}" for name in ("known-sites", "dbsnp", "fingerprint-sites")]
    mask = os.umask(0o077)
    try:
        seal("reference", lab / "ref.fa.gz", "-o", lab / "made", "-t1", *flags)
    finally:
        os.umask(mask)
    shutil.copytree(lab / "made", lab / "moved")
    shutil.rmtree(lab / "made")
    (lab / "moved").chmod((lab / "moved").stat().st_mode & ~0o222)
    return lab


def calls_in(path):
    return [str(record) for record in pysam.VariantFile(str(path))]


def test_the_moved_folder_is_all_that_jobs_need_and_they_derive_nothing(lab, tmp_path, monkeypatch):
    folder, reads = lab / "moved", (lab / "r_1.fq", lab / "r_2.fq")
    before = {path: path.stat().st_mtime_ns for path in folder.rglob("*")}
    for path in folder, *before:
        assert path.stat().st_mode & 0o7 == (0o5 if path.is_dir() else 0o4), path
    monkeypatch.setenv("SEAL_CACHE", str(cache := tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)
    given = {"reference": folder, "options": OPTIONS}
    api.seqal(folder, *reads, "x.cram", api.SeqalOptions(call=api.CallOptions()), options=OPTIONS)
    api.call("x.cram", "x.g.vcf.gz", calling=api.CallOptions(gvcf=True), **given)
    api.genotype(["x.g.vcf.gz"], "joint.vcf", **given)
    api.recab_table("x.cram", "x.table", **given)
    api.qc("x.cram", "again.json", **given)
    api.readsort("x.cram", "x.bam", **given)
    assert list(cache.rglob("*.*")) == []
    assert {path: path.stat().st_mtime_ns for path in folder.rglob("*")} == before
    assert sum("\trs" in line for line in calls_in("joint.vcf")) > 30

    sites = lab / "sites.vcf"
    apart = api.SeqalOptions(known_sites=[sites], call=api.CallOptions(dbsnp=sites))
    api.seqal(lab / "ref.fa.gz", *reads, "y.bam", apart, options=OPTIONS)
    assert calls_in("x.vcf.gz") == calls_in("y.vcf.gz")
    assert Path("x.recal.table").read_bytes() == Path("y.recal.table").read_bytes()
    assert [r.query_qualities for r in records("x.bam")] == [
        r.query_qualities for r in records("y.bam")
    ]


def test_a_run_takes_the_folders_sites_unless_it_states_its_own(lab):
    table = write_table(lab / "t.csv", [("a", "r_1.fq", "r_2.fq")])
    folder, sites = lab / "moved", str(lab / "moved/sites.vcf")

    def planned(**settings):
        config = load_config([], {"samples": [table], "reference": folder, **settings}, lab)
        return make_plan(config, lab, lab / "out").samples["a"]

    sample = planned(call="vcf")
    assert (sample.reference, sample.known_sites) == (str(folder / "ref.fa"), [sites])
    assert sample.options == {"call": "vcf", "dbsnp": sites, "fingerprint_sites": sites}
    sample = planned(known_sites=[])
    assert (sample.known_sites, sample.options) == ([], {"fingerprint_sites": sites})


def test_a_used_folder_is_refused_and_wrong_sites_leave_nothing(lab, tmp_path):
    for used in lab, lab / "moved":
        with pytest.raises(UsageError, match="is not empty"):
            api.build_reference(lab / "ref.fa.gz", used)
    with pytest.raises(InputError, match=r"sites\.vcf"):
        api.build_reference(lab / "donor.fa", tmp_path, known_sites=lab / "sites.vcf")
    assert list(tmp_path.iterdir()) == []
    with pytest.raises(InputError, match="seal reference has finished"):
        api.build_index(tmp_path)
