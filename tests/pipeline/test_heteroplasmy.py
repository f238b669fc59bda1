"""A called sample's mitochondrion, on a circle."""

import json
import random
import signal
import subprocess
import time

import pytest

from seal_py.core.options import JobOptions
from seal_py.pipeline.call import call
from seal_py.pipeline.options import SeqalOptions
from seal_py.pipeline.seqal import seqal
from seal_py.pipeline.somatic import somatic
from seal_py.tools.call.options import CallOptions
from seal_py.tools.somatic.options import SomaticOptions
from tests.support import SEAL, held_at, seal
from tests.tools.call.donor import Record, haplotype, lines_in, random_bases, snp
from tests.tools.somatic.tumours import records_in

NUCLEAR, CIRCLE, LAST = random_bases(3000, 1), random_bases(3000, 2), random_bases(2000, 3)
EVERYWHERE = [snp(CIRCLE, at) for at in (0, 29, 1500, 2991)]
RARE = [snp(CIRCLE, at) for at in (11, 1000, 2970)]
ONE = JobOptions(threads=1)


def fragments(rng, bases, count, is_circle=False):
    starts = (rng.randrange(len(bases) - 400 * (not is_circle)) for _ in range(count))
    return [(bases * 2)[at : at + rng.randint(260, 400)] for at in starts]


def reverse_complement(bases):
    return bases[::-1].translate(str.maketrans("ACGT", "TGCA"))


def aligned(folder, mitochondrial_pairs, **options):
    rng = random.Random(1)
    (folder / "ref.fa").write_text(f">chr1\n{NUCLEAR}\n>chrM\n{CIRCLE}\n>chrZ\n{LAST}\n")
    pieces = [
        piece
        for bases in (NUCLEAR, LAST)
        for piece in fragments(rng, haplotype(bases, [snp(bases, 900)])[0], 250)
    ]
    for share, variants in (0.94, EVERYWHERE), (0.06, EVERYWHERE + RARE):
        count = round(share * mitochondrial_pairs)
        pieces += fragments(rng, haplotype(CIRCLE, variants)[0], count, is_circle=True)
    pieces = [rng.choice([piece, reverse_complement(piece)]) for piece in pieces]
    for name, turn in ("1.fq", str), ("2.fq", reverse_complement):
        reads = (f"@r{n}\n{turn(each)[:150]}\n+\n{'F' * 150}\n" for n, each in enumerate(pieces))
        (folder / name).write_text("".join(reads))
    files = (folder / name for name in ("ref.fa", "1.fq", "2.fq", "x.bam"))
    return seqal(*files, SeqalOptions(call=CallOptions(gvcf=True), **options), options=ONE)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    made = tmp_path_factory.mktemp("circle")
    assert aligned(made, 4000)["mitochondrion"]["passing"] == 7
    return made


def test_each_allele_has_its_share_and_its_full_depth_up_to_the_origin(folder):
    records = records_in(folder / "x.mito.vcf.gz")
    assert [record.variant for record in records] == sorted(EVERYWHERE + RARE)
    for record in records:
        assert record.filters == {"PASS"}
        assert record.share == pytest.approx(0.06 if record.variant in RARE else 1, abs=0.025)
        assert int(record.tumour["DP"]) == pytest.approx(400, rel=0.15)


def test_the_gvcf_has_the_homoplasmies_and_no_genotype_at_a_heteroplasmy(folder):
    records = [Record(line) for line in lines_in(folder / "x.g.vcf.gz")]
    assert [r.contig for r in records if r.genotype == "1/1"] == ["chr1", *["chrM"] * 4, "chrZ"]
    own = [record for record in records if record.contig == "chrM"]
    assert [each.position for each in own] == [0, *(each.end for each in own[:-1])]
    assert own[-1].end == len(CIRCLE)
    assert all(CIRCLE.startswith(each.ref, each.position) for each in own)
    genotypes = {each.position: each.sample["GT"] for each in own if each.genotype != "0/0"}
    assert genotypes == {v[0]: "./." for v in RARE} | {v[0]: "1/1" for v in EVERYWHERE}


@pytest.mark.parametrize(
    "job", [ONE, JobOptions(threads=3, memory=1 << 20), JobOptions(cluster="local:2")]
)
def test_the_separate_commands_give_the_fused_runs_records(folder, tmp_path, job):
    bam, given = folder / "x.bam", {"reference": folder / "ref.fa", "options": job}
    call(bam, tmp_path / "y.g.vcf.gz", calling=CallOptions(gvcf=True), **given)
    somatic(bam, tmp_path / "z.vcf", calling=SomaticOptions(mitochondria=True), **given)
    expected = lines_in(folder / "x.mito.vcf.gz")
    assert lines_in(tmp_path / "y.mito.vcf.gz") == lines_in(tmp_path / "z.vcf") == expected
    assert lines_in(tmp_path / "y.g.vcf.gz") == lines_in(folder / "x.g.vcf.gz")


@pytest.mark.parametrize(
    ("done", "held"), [("mitochondrion.find", "mitochondrion.filter/0"), ("call", "y.mito.vcf.gz")]
)
def test_a_killed_run_carries_on(folder, tmp_path, done, held):
    output = tmp_path / "y.g.vcf.gz"
    flags = ["call", folder / "x.bam", "-r", folder / "ref.fa", "--gvcf", "-t", 1, "-o", output]
    with subprocess.Popen([*SEAL, *map(str, flags)], env=held_at(held)) as process:
        while not list(tmp_path.glob(f"*/journal/{done}/[0-9]*")):
            assert process.poll() is None
            time.sleep(0.002)
        process.send_signal(signal.SIGKILL)
    assert not list(tmp_path.glob("y.*vcf.gz"))
    seal(*flags)
    for suffix in ("mito.vcf.gz", "g.vcf.gz"):
        assert lines_in(tmp_path / f"y.{suffix}") == lines_in(folder / f"x.{suffix}")
    stages = json.loads(next(tmp_path.glob("*.job.json")).read_text())["stages"]
    assert {each["name"]: each["resumed_tasks"] for each in stages}[done]


def test_an_exomes_targets_leave_it_out_of_the_germline_calls_only(folder, tmp_path):
    (bed := tmp_path / "exome.bed").write_text("chr1\t500\t1500\n")
    calling = CallOptions(intervals=bed)
    call(folder / "x.bam", tmp_path / "y.vcf", reference=folder / "ref.fa", calling=calling)
    assert [line.split()[0] for line in lines_in(tmp_path / "y.vcf")] == ["chr1"]
    assert lines_in(tmp_path / "y.mito.vcf.gz") == lines_in(folder / "x.mito.vcf.gz")


def test_too_few_reads_give_no_file_and_remove_an_earlier_one(tmp_path):
    aligned(tmp_path, 300)
    assert (tmp_path / "x.mito.vcf.gz.tbi").exists()
    assert "mitochondrion" not in aligned(tmp_path, 20)
    assert not list(tmp_path.glob("x.mito*"))
