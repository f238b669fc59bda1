"""Real reads, against the stored calls of GATK, of elPrep and of Genome in a Bottle."""

from pathlib import Path

import pytest

from seal_py.bench.suites.call_scores import share_on_same_side
from seal_py.pipeline.call import call
from seal_py.tools.call.options import CallOptions
from tests.bench.measuring import measure
from tests.support import program, shared
from tests.tools.call.donor import Record, lines_in

CHR20 = Path("/usr/share/doc/vt/examples/ref/20.fa.gz")


def called(folder, name, **options):
    reads, fasta = shared("calls/NA12878.bam"), shared("human/ref.fa.gz")
    call(reads, folder / name, reference=fasta, calling=CallOptions(**options))
    return folder / name


def genotypes(vcf):
    """Each with its GQ. Both callers write alleles in the same way."""
    return {each.call: int(each.sample["GQ"]) for each in map(Record, lines_in(vcf))}


@pytest.mark.parametrize(
    ("name", "fasta", "targets"),
    [
        ("calls/NA12878", "human/ref.fa.gz", None),
        ("calls/hard_exome", "calls/hard_exome.fa.gz", None),
        ("hiseqx/HG002", None, "hiseqx/regions.bed"),
    ],
)
def test_genotypes_agree_with_gatks(tmp_path, name, fasta, targets):
    if not fasta and not CHR20.exists():
        pytest.skip("Debian's vt-examples is not installed")
    reference, options = (
        shared(fasta) if fasta else CHR20,
        CallOptions(intervals=targets and shared(targets)),
    )
    call(shared(f"{name}.bam"), tmp_path / "x.vcf", reference=reference, calling=options)
    ours, theirs = map(genotypes, [tmp_path / "x.vcf", shared(f"{name}.gatk.vcf.gz")])
    for is_snp, least in [(True, 0.995), (False, 0.98)]:
        a, b = (
            {c for c in each if (len(c[1]) == len(c[2]) == 1) == is_snp} for each in (ours, theirs)
        )
        assert 2 * len(a & b) / (len(a) + len(b)) >= least
    close = [abs(ours[each] - theirs[each]) <= 10 for each in ours.keys() & theirs.keys()]
    assert sum(close) / len(close) >= 0.95


def test_the_gvcf_is_sure_where_the_peers_is(tmp_path):
    (bed := tmp_path / "reads.bed").write_text("chr20_slice\t5000\t105000\n")
    ours = called(tmp_path, "x.g.vcf.gz", gvcf=True, intervals=bed)
    assert share_on_same_side(ours, shared("calls/NA12878.elprep.g.vcf.gz")) >= 0.99


def test_a_centre_scores_its_own_reads_against_a_truth_with_one_command(tmp_path):
    files = [
        "ref.fa.gz",
        "NA12878_R1.fastq.gz",
        "NA12878_R2.fastq.gz",
        "truth.vcf.gz",
        "confident.bed",
    ]
    flags = zip(["-r", "-1", "-2", "--truth", "--confident"], files, strict=True)
    given = [word for flag, name in flags for word in (flag, shared(f"human/{name}"))]
    _, values = measure(tmp_path, "variants", *given)
    assert values["own: SNP F1, of 45 true"] == values["own: Indel F1, of 4 true"] == 1
    assert values["own: SNP, false"] == 0


def test_the_suites_score_a_simulated_sample(tmp_path):
    program("bwa"), program("samtools"), program("bcftools")
    _, values = measure(tmp_path, "variants")
    scores = [value for name, value in values.items() if "F1, of" in name]
    assert len(scores) == 6
    assert min(scores) > 0.8
    assert values["diploid, by bcftools: SNP F1, less bwa mem's"] == pytest.approx(0, abs=0.05)
    _, values = measure(tmp_path, "calling")
    assert min(value for name, value in values.items() if "F1, of" in name) > 0.8


def test_the_panels_suite_scores_capture_and_amplicons(tmp_path):
    _, values = measure(tmp_path, "panels")
    scores = [value for name, value in values.items() if "F1, of" in name]
    assert len(scores) == 3
    assert min(scores) > 0.9
