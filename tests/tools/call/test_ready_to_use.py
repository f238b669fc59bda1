"""Filters, phase, the uncalled bases and the consensus sequence."""

from dataclasses import replace

import pysam
import pytest

from seal_py.core.errors import UsageError
from seal_py.core.options import JobOptions
from tests.tools.call.donor import (
    Case,
    crowded,
    deletion,
    diploid,
    haplotype,
    insertion,
    lines_in,
    random_bases,
    snp,
    tiled,
)

REFERENCE = random_bases(3000)
SMALL_SPLITS = JobOptions(threads=2, memory=1 << 20)


def filters(case, **options):
    return [line.split("\t")[6] for line in lines_in(case.write(**options))]


def biased(variant, step, forward_of_ten):
    """A heterozygote whose variant reads lean to one strand, and the others to the other."""
    both = [tiled(REFERENCE, each, step, span=(800, 1200)) for each in ([variant], [])]
    for reads, forward in zip(both, (forward_of_ten, 10 - forward_of_ten), strict=True):
        for number, read in enumerate(reads):
            read.flag = 16 * (number % 10 >= forward)
    return both[0] + both[1]


def test_a_sound_call_passes_unless_filters_are_off(tmp_path):
    case = Case(tmp_path, REFERENCE, diploid(REFERENCE, [snp(REFERENCE, 1000)]))
    assert filters(case) == ["PASS"]
    assert (case.record["variants"]["passing"], case.record["variants"]["filtered"]) == (1, 0)
    assert filters(case, no_filter=True) == ["."]
    assert set(filters(case, gvcf=True)) == {"."}


def test_snps_and_indels_have_their_own_limits(tmp_path):
    assert filters(Case(tmp_path, REFERENCE, biased(snp(REFERENCE, 1000), 4, 10))) == ["FS60;SOR3"]
    assert filters(Case(tmp_path, REFERENCE, biased(deletion(REFERENCE, 1000, 3), 4, 10))) == [
        "PASS"
    ]
    case = Case(tmp_path, REFERENCE, biased(deletion(REFERENCE, 1000, 3), 2, 10))
    assert filters(case) == ["FS200"]
    with pysam.VariantFile(case.write("x.bcf")) as file:
        assert [list(each.filter) for each in file] == [["FS200"]]


def test_an_amplicons_one_strand_is_no_fault(tmp_path):
    case = Case(tmp_path, REFERENCE, biased(snp(REFERENCE, 1000), 4, 10))
    assert filters(case, assay="amplicon") == ["PASS"]


def test_a_snp_from_poorly_placed_reads_is_marked_and_kept(tmp_path):
    variants = [snp(REFERENCE, 1000), deletion(REFERENCE, 2000, 3)]
    reads = [replace(read, mapq=30) for read in diploid(REFERENCE, variants)]
    assert filters(Case(tmp_path, REFERENCE, reads)) == ["MQ40", "PASS"]


@pytest.mark.parametrize("copies", [1, 2, 10])
def test_a_slight_bias_passes_at_any_depth(tmp_path, copies):
    reads = [replace(read) for read in biased(snp(REFERENCE, 1000), 2, 7) for _ in range(copies)]
    for read in reads:
        read.mapq = 50 if read.bases not in REFERENCE else 60
    assert filters(Case(tmp_path, REFERENCE, reads)) == ["PASS"]


@pytest.mark.parametrize("gvcf", [False, True])
def test_neighbours_are_phased_as_their_reads_have_them(tmp_path, gvcf):
    a, b, c, d = (snp(REFERENCE, at) for at in (1000, 1010, 1030, 1040))
    gap, alone = deletion(REFERENCE, 1020, 2), snp(REFERENCE, 2000)
    case = Case(tmp_path, REFERENCE, diploid(REFERENCE, [a, b, d, alone], [gap, c, d]))
    *near, far = (each for each in case.records(gvcf=gvcf) if "END" not in each.info)
    assert [each.sample["GT"] for each in near] == ["0|1", "0|1", "1|0", "1|0", "1|1"]
    assert [each.sample["PGT"] for each in near] == [each.sample["GT"] for each in near]
    assert {(each.sample["PID"], each.sample["PS"]) for each in near} == {
        (f"1001_{a[1]}_{a[2]}", "1001")
    }
    assert far.sample["GT"] == "0/1"
    assert "PS" not in far.sample


def test_every_phase_is_the_donors(tmp_path):
    reference = random_bases(12_000, 4)
    both = [[each for each in own if len(each[1] + each[2]) == 2] for own in crowded(reference)]
    sets = {}
    for each in Case(tmp_path, reference, diploid(reference, *both)).records():
        if each.sample["GT"] in ("0|1", "1|0"):
            is_on_first = (each.position, each.ref, each.alt) in both[0]
            sets.setdefault(each.sample["PS"], []).append(
                is_on_first == (each.sample["GT"] == "0|1")
            )
    assert sum(map(len, sets.values())) > 80
    assert all(len(set(agree)) == 1 for agree in sets.values())


def test_coarser_bands_give_fewer_blocks_that_each_keep_to_one(tmp_path):
    reads = [read for read in diploid(REFERENCE, step=8) if read.start % 700 < 400]
    case = Case(tmp_path, REFERENCE, reads)

    def qualities(blocks):
        return [int(each.sample["GQ"]) for each in blocks for _ in range(each.position, each.end)]

    fine, coarse = case.records(gvcf=True), case.records(gvcf=True, gq_bands=(20, 40))
    assert len(coarse) < len(fine) / 4
    bands = [[(q >= 20) + (q >= 40) for q in qualities(each)] for each in (fine, coarse)]
    assert bands[0] == bands[1]
    header = (tmp_path / "calls.vcf").read_text()
    assert "##GVCFBlock20-40=" in header
    assert header.count("##GVCFBlock") == 3


def uncalled(case, **options):
    case.write("x.g.vcf.gz" if options.get("gvcf") else "x.vcf", **options)
    lines = (case.folder / "x.uncalled.bed").read_text().splitlines()
    return [(int(start), int(end), why) for _, start, end, why in map(str.split, lines)]


@pytest.mark.parametrize("job", [None, SMALL_SPLITS])
@pytest.mark.parametrize("gvcf", [False, True])
def test_the_bed_lists_the_targets_bases_with_too_few_reads(tmp_path, job, gvcf):
    """Reads start every 10 bases, so the depth climbs by one with each."""
    reads = tiled(REFERENCE, span=(0, 1000)) + tiled(REFERENCE, span=(2000, 3000))
    case = Case(tmp_path, REFERENCE, reads)
    targets = {"intervals": case.file("t.bed", "one\t500\t1200\none\t1900\t2500\n")}
    targets |= {"job": job, "gvcf": gvcf}
    assert uncalled(case, **targets) == [(940, 1200, "low_depth"), (1900, 2060, "low_depth")]
    assert case.record["variants"]["uncalled_target_bases"] == 420
    assert uncalled(case, ploidy=1, **targets) == [
        (970, 1200, "low_depth"),
        (1900, 2030, "low_depth"),
    ]


def test_a_stretch_that_mapq_0_hides_is_listed_with_a_note(tmp_path):
    reads = tiled(REFERENCE)
    assert not any(why == "low_mapq" for *_, why in uncalled(Case(tmp_path, REFERENCE, reads)))
    for read in reads:
        read.mapq = 0 if 1000 <= read.start < 2000 else 60
    case = Case(tmp_path, REFERENCE, reads)
    assert uncalled(case)[1:-1] == [(1030, 2060, "low_mapq")]
    [note] = (each for each in case.record["notes"] if "MAPQ" in each)
    assert note.startswith("1,030 bases are not called")
    assert "one:1031-2060" in note


def consensus(case, **options):
    case.write("x.vcf.gz", consensus_fasta=True, **options)
    with pysam.FastxFile(str(case.folder / "x.consensus.fa")) as file:
        return {each.name: each.sequence for each in file}


@pytest.mark.parametrize("options", [{}, {"gvcf": True}, {"job": SMALL_SPLITS}])
def test_the_consensus_is_the_donor_with_n_where_reads_are_few(tmp_path, options):
    variants = [
        snp(REFERENCE, 500),
        deletion(REFERENCE, 700, 9),
        insertion(REFERENCE, 900, "TTAGC"),
    ]
    donor, _ = haplotype(REFERENCE, [*variants, snp(REFERENCE, 1995)])
    reads = tiled(REFERENCE, [*variants, snp(REFERENCE, 1995)], span=(0, 2000))
    case = Case(tmp_path, [REFERENCE, "ACGT" * 20], reads)
    assert consensus(case, ploidy=1, **options) == {
        "one": "N" * 30 + donor[30:1970] + "N" * (len(donor) - 1970),
        "two": "N" * 80,
    }


def test_a_site_of_two_strains_is_n_and_a_heterozygote_has_its_code(tmp_path):
    variant = snp(REFERENCE, 1000)
    case = Case(tmp_path, REFERENCE, tiled(REFERENCE, [variant], 4) + tiled(REFERENCE, step=6))
    assert consensus(case, ploidy=1)["one"][999:1002] == f"{REFERENCE[999]}N{REFERENCE[1001]}"
    assert consensus(case)["one"][1000] == ("R" if variant[1] in "AG" else "Y")


def test_a_consensus_needs_a_file_to_lie_beside(tmp_path):
    case = Case(tmp_path, REFERENCE, [])
    with pytest.raises(UsageError, match="give -o a file"):
        case.write("/dev/stdout", consensus_fasta=True)
