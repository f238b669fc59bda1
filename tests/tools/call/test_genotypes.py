import math
from dataclasses import replace

import pytest

from tests.tools.call.donor import (
    OTHER_BASE,
    Case,
    Read,
    deletion,
    diploid,
    haplotype,
    insertion,
    random_bases,
    snp,
    tiled,
    with_errors,
)

REFERENCE = random_bases(1000)
SNP = snp(REFERENCE, 500)
# Before and after a repeat of twelve CA.
REPEAT = random_bases(499, 2) + "T" + "CA" * 12 + "G" + random_bases(475, 3)


def stacked(variants, count, start=450):
    """Reads that all have the variant in their middle, half on each strand."""
    [read] = tiled(REFERENCE, variants, 1000, start)
    return [replace(read, flag=16 * (number % 2)) for number in range(count)]


def test_reads_of_the_reference_with_scattered_errors_give_no_calls(tmp_path):
    assert Case(tmp_path, REFERENCE, with_errors(diploid(REFERENCE, step=6), 0.004)).calls() == []


def test_a_lone_snps_likelihoods_follow_from_its_bases_qualities(tmp_path):
    [record] = Case(tmp_path, REFERENCE, stacked([], 8) + stacked([SNP], 12)).records()
    right, wrong = 1 - 1e-3, 1e-3 / 3
    against = -10 * math.log10(wrong / ((right + wrong) / 2))
    favour = -10 * math.log10(right / ((right + wrong) / 2))
    expected = [round(12 * against + 8 * favour), 0, round(8 * against + 12 * favour)]
    assert record.call == (*SNP, "0/1")
    assert record.sample["PL"] == ",".join(map(str, expected))
    assert (record.sample["AD"], record.sample["DP"], record.sample["GQ"]) == ("8,12", "20", "99")
    # The prior at the estimated frequency, 1.01 of 12.01, takes this much off.
    assert float(record.quality) == pytest.approx(expected[0] - 7.36, abs=0.011)
    assert float(record.info["QD"]) == pytest.approx(float(record.quality) / 20, abs=0.01)
    wanted = {"AC": "1", "AF": "0.500", "FS": "0.000", "SOR": "0.693", "MQ": "60.00"}
    assert wanted.items() <= record.info.items()


def test_annotations_show_a_variant_on_one_strand_in_poorly_mapped_reads_near_their_ends(tmp_path):
    biased = [replace(read, flag=0, mapq=30) for read in stacked([SNP], 10, start=490)]
    [record] = Case(tmp_path, REFERENCE, stacked([], 10) + biased).records()
    p_value = 2 * math.comb(10, 5) / math.comb(20, 5)
    assert float(record.info["FS"]) == pytest.approx(-10 * math.log10(p_value), abs=0.001)
    assert float(record.info["SOR"]) == pytest.approx(math.log(11 * (11 + 1 / 11)), abs=0.001)
    assert float(record.info["MQ"]) == pytest.approx(math.sqrt((60**2 + 30**2) / 2), abs=0.01)
    # Two groups of ten ties, wholly apart.
    z = -49.5 / math.sqrt(100 / 12 * (21 - 2 * 990 / 380))
    assert float(record.info["MQRankSum"]) == pytest.approx(z, abs=0.001)
    assert float(record.info["ReadPosRankSum"]) == pytest.approx(z, abs=0.001)


def test_few_reads_get_the_exact_rank_test(tmp_path):
    reads = stacked([], 3) + [replace(read, mapq=40) for read in stacked([SNP], 3)]
    [record] = Case(tmp_path, REFERENCE, reads).records()
    assert record.info["MQRankSum"] == "-1.960"  # Half of one in twenty.


@pytest.mark.parametrize(
    "variant",
    [
        deletion(REFERENCE, 501, 1),
        deletion(REFERENCE, 501, 45),
        insertion(REFERENCE, 501, OTHER_BASE[REFERENCE[501]] * 2),
        insertion(REFERENCE, 501, random_bases(44, 5) + OTHER_BASE[REFERENCE[501]]),
    ],
)
@pytest.mark.parametrize("genotype", ["0/1", "1/1"])
def test_indels_are_called(tmp_path, variant, genotype):
    reads = diploid(REFERENCE, [variant], [variant] if genotype == "1/1" else [], step=6)
    [(position, old, new, called)] = Case(tmp_path, REFERENCE, reads).calls()
    assert called == genotype
    assert haplotype(REFERENCE, [(position, old, new)])[0] == haplotype(REFERENCE, [variant])[0]
    assert old[-1] != new[-1]


def test_an_indel_in_a_repeat_is_moved_to_its_left_end(tmp_path):
    reads = diploid(REPEAT, [deletion(REPEAT, 515, 4)], step=4)
    assert Case(tmp_path, REPEAT, reads).calls() == [(499, "TCACA", "T", "0/1")]


def test_a_deletion_that_touches_an_insertion_is_moved_left_too(tmp_path):
    reference = random_bases(499, 2) + "C" + "A" * 11 + "TTTTTATTG" + random_bases(480, 3)
    variants = [deletion(reference, 499, 2), insertion(reference, 510, "TTT")]
    case = Case(tmp_path, reference, diploid(reference, variants, variants, step=6))
    assert case.calls() == [(499, "CAA", "C", "1/1"), (510, "A", "ATTT", "1/1")]


def test_two_alleles_share_a_record(tmp_path):
    reads = diploid(REPEAT, [deletion(REPEAT, 499, 2)], [insertion(REPEAT, 499, "CACA")], step=4)
    case = Case(tmp_path, REPEAT, reads)
    assert case.calls() == [(499, "TCA", "T,TCACACA", "1/2")]
    counts = {"records": 1, "indels": 1, "snps": 0, "insertions": 1, "deletions": 1}
    assert (counts | {"multiallelic": 1}).items() <= case.record["variants"].items()


def test_a_snp_opposite_a_deletion_has_the_star_allele(tmp_path):
    reference = random_bases(500, 2) + "ACGTCGATC" + random_bases(500, 3)
    reads = diploid(reference, [deletion(reference, 500, 8)], [snp(reference, 504)], step=6)
    assert Case(tmp_path, reference, reads).calls() == [
        (500, "ACGTCGATC", "A", "0/1"),
        (504, "C", "*,T", "1/2"),
    ]


def test_an_insertion_that_the_aligner_only_clipped_is_assembled(tmp_path):
    inserted = random_bases(59, 7) + OTHER_BASE[REFERENCE[500]]
    bases, _ = haplotype(REFERENCE, [insertion(REFERENCE, 500, inserted)])
    reads = []
    for at in range(300, 700, 3):
        left, right = min(501 - at, 100), min(at + 100 - 561, 100)
        if left >= right:
            read = Read(at, f"{left}M{100 - left}S", bases[at : at + 100])
        else:
            read = Read(max(at - 60, 501), f"{100 - right}S{right}M", bases[at : at + 100])
        read.cigar = "100M" if max(left, right) == 100 else read.cigar
        reads.append(replace(read, flag=0x63, mate_start=read.start + 200, template_length=300))
    assert Case(tmp_path, REFERENCE, reads).calls() == [
        (*insertion(REFERENCE, 500, inserted), "1/1")
    ]


@pytest.mark.parametrize("gvcf", [False, True])
def test_a_duplication_that_shows_only_at_its_far_end_is_called_at_its_start(tmp_path, gvcf):
    reference = random_bases(500, 2) + "A" + random_bases(57, 3) + "C" + random_bases(500, 4)
    doubled = insertion(reference, 500, reference[501:559])
    bases, _ = haplotype(reference, [doubled])
    reads = [
        Read(at, f"{559 - at}M{at - 409}S", bases[at : at + 150], f"r{at}", 0x63, mate_start=800)
        for at in range(480, 520)
    ]
    case = Case(tmp_path, reference, [replace(read, template_length=450) for read in reads])
    called = [each for each in case.records(gvcf=gvcf) if "END" not in each.info]
    assert [(each.position, each.alt.split(",")[0]) for each in called] == [(500, doubled[2])]


@pytest.mark.parametrize(
    "change", [{"flag": 0x400}, {"flag": 0x100}, {"flag": 0x200}, {"mapq": 19}, {"mapq": 255}]
)
def test_filtered_reads_do_not_count(tmp_path, change):
    reads = [replace(read, **change) for read in stacked([], 10)] + stacked([SNP], 6)
    [record] = Case(tmp_path, REFERENCE, reads).records()
    assert (record.sample["GT"], record.sample["AD"], record.info["DP"]) == ("1/1", "0,6", "6")


@pytest.mark.parametrize(("mate_contig", "called"), [("*", [(*SNP, "1/1")]), ("two", [])])
def test_a_read_counts_unless_its_mate_is_known_to_lie_on_another_contig(
    tmp_path, mate_contig, called
):
    reads = [replace(r, flag=1, mate_contig=mate_contig, mate_start=7) for r in stacked([SNP], 6)]
    assert Case(tmp_path, [REFERENCE] * 2, reads).calls() == called


def test_overlapping_mates_count_as_one_molecule(tmp_path):
    reads = []
    for number in range(4):
        for start, flag, mate, length in [(430, 0x63, 470, 140), (470, 0x93, 430, -140)]:
            [read] = stacked([SNP], 1, start)
            mates = {"mate_start": mate, "template_length": length, "name": f"pair{number}"}
            reads.append(replace(read, flag=flag, **mates))
    [record] = Case(tmp_path, REFERENCE, reads).records()
    each = -10 * math.log10(0.01 / 3 / 0.99)
    assert record.sample["PL"] == f"{round(8 * each)},24,0"


def test_a_supplementary_record_and_its_primary_count_as_one_molecule_too(tmp_path):
    reads = []
    for number, read in enumerate(stacked([SNP], 4, 430)):
        mates = {"mate_start": 100, "name": f"chimera{number}"}
        [other] = stacked([SNP], 1, 470)
        reads += [replace(read, flag=0x51, **mates), replace(other, flag=0x841, **mates)]
    [record] = Case(tmp_path, REFERENCE, reads).records()
    assert record.sample["PL"] == f"{round(8 * -10 * math.log10(0.01 / 3 / 0.99))},24,0"


def test_without_pcr_a_gap_in_a_repeat_is_better_evidence(tmp_path):
    case = Case(tmp_path, REPEAT, diploid(REPEAT, [deletion(REPEAT, 499, 2)]))
    [usual], [pcr_free] = case.records(), case.records(pcr_free=True)
    assert usual.call == pcr_free.call
    assert float(pcr_free.quality) > float(usual.quality) + 20


def test_equals_signs_and_iupac_codes_in_reads_are_understood(tmp_path):
    plain = stacked([], 8) + stacked([SNP], 8)
    expected = Case(tmp_path, REFERENCE, plain).records()
    odd = [replace(read, bases="=" * 45 + read.bases[45:-1] + "R") for read in plain]
    assert Case(tmp_path, REFERENCE, odd).records() == expected


def test_a_haploid_region_gets_haploid_genotypes(tmp_path):
    variants = [snp(REFERENCE, 300), snp(REFERENCE, 700)]
    case = Case(tmp_path, REFERENCE, diploid(REFERENCE, variants, variants))
    regions = case.file("haploid.bed", "one\t700\t1000\n")
    assert [call[3] for call in case.calls(ploidy=1)] == ["1", "1"]
    first, second = case.records(haploid_regions=regions)
    assert (first.sample["GT"], second.sample["GT"], second.info["AN"]) == ("1/1", "1", "1")
    assert second.sample["PL"].count(",") == 1
    assert (case.record["variants"]["homozygous"], case.record["variants"]["haploid"]) == (1, 1)


def test_only_the_intervals_are_called(tmp_path):
    variants = [snp(REFERENCE, position) for position in (299, 300, 309, 310, 700)]
    case = Case(tmp_path, REFERENCE, diploid(REFERENCE, variants))
    calls = case.calls(intervals=case.file("targets.bed", "one\t300\t310\none\t600\t800\n"))
    assert [call[0] for call in calls] == [300, 309, 700]


@pytest.mark.parametrize(("before", "length"), [(5, 15), (1, 2), (130, 140)])
@pytest.mark.parametrize("gvcf", [False, True])
def test_a_deletion_that_reaches_into_a_target_is_called_once(tmp_path, before, length, gvcf):
    start = next(at for at in range(400, 500) if REFERENCE[at] != REFERENCE[at + length])
    gone, edge = deletion(REFERENCE, start, length), start + before
    case = Case(tmp_path, REFERENCE, diploid(REFERENCE, [gone], [gone], step=4))

    def called(*targets):
        bed = case.file("targets.bed", "".join(f"one\t{a}\t{b}\n" for a, b in targets))
        records = case.records(intervals=bed, gvcf=gvcf)
        return [(each.position, each.ref) for each in records if each.sample["GT"] == "1/1"]

    assert called((edge, 800)) == [gone[:2]]
    assert called((100, start + 1), (edge + 1, 800)) == [gone[:2]]
    assert called((start + length + 1, 800)) == []


def test_a_snp_in_a_repeat_that_defeats_assembly_is_called(tmp_path):
    reference = random_bases(400, 2) + random_bases(100, 4) * 2 + random_bases(400, 3)
    variant = snp(reference, 502)
    reads = diploid(reference, [variant], step=4)
    assert Case(tmp_path, reference, reads).calls() == [(*variant, "0/1")]


def test_a_snp_in_the_last_base_that_any_read_has_is_called(tmp_path):
    reads = stacked([], 10, 401) + stacked([SNP], 10, 401)
    assert Case(tmp_path, REFERENCE, reads).calls() == [(*SNP, "0/1")]


def test_a_deletion_over_an_iupac_base_is_called(tmp_path):
    reference = random_bases(500, 2) + "ACGTCGATC" + random_bases(500, 3)
    gone = deletion(reference, 500, 8)
    reads = diploid(reference, [gone], [gone], step=6)
    vague = reference[:503] + "W" + reference[504:]
    assert Case(tmp_path, vague, reads).calls() == [(500, "ACGNCGATC", "A", "1/1")]


def test_an_n_that_stands_for_no_base_is_no_deletion(tmp_path):
    reference = REFERENCE[:500] + "N" + REFERENCE[500:]
    gone = [deletion(reference, 499, 1)]
    assert Case(tmp_path, reference, diploid(reference, gone, gone)).calls() == []


def test_variants_at_a_contigs_ends_are_called(tmp_path):
    variants = [snp(REFERENCE, 30), snp(REFERENCE, 969)]
    case = Case(tmp_path, REFERENCE, diploid(REFERENCE, variants, variants, step=4))
    assert case.calls() == [(*variant, "1/1") for variant in variants]


def test_the_record_counts_kinds_of_variant(tmp_path):
    transversion = (400, REFERENCE[400], "C" if REFERENCE[400] in "AG" else "A")
    both = [snp(REFERENCE, 200)]
    case = Case(tmp_path, REFERENCE, diploid(REFERENCE, [*both, transversion, SNP], both))
    for gvcf in (False, True):
        case.write(gvcf=gvcf)
        wanted = {"records": 3, "snps": 3, "ti_tv": 2, "het_hom": 2, "known": None}
        assert wanted.items() <= case.record["variants"].items()


def test_a_site_with_two_snps_counts_once(tmp_path):
    second = next(base for base in "ACGT" if base not in SNP[1:])
    case = Case(tmp_path, REFERENCE, diploid(REFERENCE, [SNP], [(*SNP[:2], second)]))
    assert [call[3] for call in case.calls()] == ["1/2"]
    assert {"records": 1, "snps": 1, "indels": 0}.items() <= case.record["variants"].items()


def test_two_strains_in_a_haploid_sample_are_counted_at_the_snps_of_both(tmp_path):
    shared, major, minor = (snp(REFERENCE, position) for position in (200, 500, 800))
    reads = tiled(REFERENCE, [shared, major], 5) + tiled(REFERENCE, [shared, minor], 10)
    case = Case(tmp_path, REFERENCE, reads)
    assert case.calls(ploidy=1) == [(*shared, "1"), (*major, "1")]
    assert {"mixed_sites": 2, "mixed_calls": 1}.items() <= case.record["variants"].items()


def test_known_variants_get_their_ids_by_allele(tmp_path):
    gone, other = deletion(REPEAT, 499, 2), snp(REPEAT, 700)
    case = Case(tmp_path, REPEAT, diploid(REPEAT, [snp(REPEAT, 200), gone, other]))
    wrong = next(base for base in "ACGT" if base not in other[1:])
    rows = [
        (201, "rs1", *snp(REPEAT, 200)[1:], "."),
        (201, "failed", *snp(REPEAT, 200)[1:], "LowQual"),
        (500, "rs22", "TCACA", "T,TCA", "PASS"),
        (500, "COSV3", "tca", "t", "."),
        (701, "rs4", other[1], wrong, "."),
    ]
    text = "".join("one\t{}\t{}\t{}\t{}\t.\t{}\t.\r\n".format(*row) for row in rows)
    records = case.records(dbsnp=case.file("dbsnp.vcf", f"##fileformat=VCFv4.2\n{text}"))
    assert [(each.id, "DB" in each.info) for each in records] == [
        ("rs1", True),
        ("rs22;COSV3", True),
        (".", False),
    ]
    assert case.record["variants"]["known"] == 2
