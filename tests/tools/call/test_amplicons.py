"""A primer is no evidence, whether a file lists it, a soft clip shows it, or neither does."""

from dataclasses import replace

import pytest

from tests.tools.call.donor import (
    READ_LENGTH,
    Case,
    Read,
    aligned,
    deletion,
    haplotype,
    insertion,
    random_bases,
    snp,
)

REFERENCE = random_bases(1000)
PRIMER = 22
LEFT, RIGHT = (300, 480), (420, 600)


def amplified(amplicon, variants, pairs, primer=PRIMER, reference=REFERENCE):
    start, end = amplicon
    inside = [each for each in variants if start + primer <= each[0] < end - primer]
    bases, positions = haplotype(reference, inside)
    stop = positions.index(end)
    first, second = (
        aligned(bases[at : at + READ_LENGTH], positions[at : at + READ_LENGTH])
        for at in (start, stop - READ_LENGTH)
    )
    first = replace(first, flag=0x63, mate_start=second.start, template_length=end - start)
    second = replace(second, flag=0x93, mate_start=start, template_length=start - end)
    names = [f"{start}.{len(inside)}.{number}" for number in range(pairs)]
    return [replace(read, name=name) for name in names for read in (first, second)]


def primers(case, *amplicons):
    rows = [
        f"one\t{start}\t{start + PRIMER}\ta{start}_LEFT\t1\t+\n"
        f"one\t{end - PRIMER}\t{end}\ta{start}_RIGHT\t1\t-\n"
        for start, end in amplicons
    ]
    return case.file("primers.bed", "".join(rows))


def soft_clipped(read):
    """As samtools ampliconclip leaves it."""
    if read.flag & 16:
        return replace(read, cigar=f"{READ_LENGTH - PRIMER}M{PRIMER}S")
    return replace(read, start=read.start + PRIMER, cigar=f"{PRIMER}S{READ_LENGTH - PRIMER}M")


@pytest.mark.parametrize("listed", [False, True])
@pytest.mark.parametrize("gvcf", [False, True])
@pytest.mark.parametrize("position", [420, 441, 458, 479])
def test_a_variant_under_a_deep_amplicons_primer_is_called_by_its_neighbour(
    tmp_path, position, gvcf, listed
):
    variant = snp(REFERENCE, position)
    under, over = (RIGHT, LEFT) if position < 450 else (LEFT, RIGHT)
    reads = amplified(under, [], 600) + amplified(over, [], 12) + amplified(over, [variant], 13)
    case = Case(tmp_path, REFERENCE, reads)
    options = {"primers": primers(case, LEFT, RIGHT)} if listed else {"assay": "amplicon"}
    [record] = [each for each in case.records(gvcf=gvcf, **options) if "END" not in each.info]
    assert (record.position, record.genotype) == (position, "0/1")
    assert record.sample["AD"].split(",")[:2] == ["12", "13"]


@pytest.mark.parametrize("inset", [25, 28, 30, 33])
@pytest.mark.parametrize("size", [-4, 4])
def test_both_alleles_of_an_indel_yield_alike_at_an_ends_border(tmp_path, inset, size):
    reference = random_bases(479 - inset, 2) + "AGTCGT" + random_bases(600, 3)
    at = 479 - inset
    change = insertion(reference, at, "CCTC") if size > 0 else deletion(reference, at, 4)
    reads = [
        read
        for amplicon, pairs in [(LEFT, 400), ((400, 580), 15)]
        for variants in ([], [change])
        for read in amplified(amplicon, variants, pairs, 18, reference)
    ]
    [record] = Case(tmp_path, reference, reads).records(assay="amplicon")
    assert record.call == (*change, "0/1")
    assert record.sample["AD"] in ("15,15", "415,415")


@pytest.mark.parametrize("assay", ["shotgun", "amplicon"])
def test_clipped_primers_stay_clipped(tmp_path, assay):
    variant = snp(REFERENCE, 430)
    reads = amplified(LEFT, [variant], 20) + amplified(RIGHT, [variant], 20)
    [record] = Case(tmp_path, REFERENCE, list(map(soft_clipped, reads))).records(assay=assay)
    assert (record.call, record.sample["AD"]) == ((*variant, "1/1"), "0,20")


@pytest.mark.parametrize("clipped", [False, True])
def test_a_gvcf_knows_nothing_where_only_a_primer_lies(tmp_path, clipped):
    reads = amplified(LEFT, [], 40)
    case = Case(tmp_path, REFERENCE, list(map(soft_clipped, reads)) if clipped else reads)
    options = {"assay": "amplicon"} if clipped else {"primers": primers(case, LEFT)}
    sure = [each for each in case.records(gvcf=True, **options) if each.sample["GQ"] != "0"]
    assert (sure[0].position, sure[-1].end) == (300 + PRIMER, 480 - PRIMER)
    assert {each.sample["GQ"] for each in sure} == {"99"}


@pytest.mark.parametrize("position", [300 + PRIMER, 480 - PRIMER - 1])
def test_a_snp_right_beside_a_primer_is_called(tmp_path, position):
    variant = snp(REFERENCE, position)
    case = Case(tmp_path, REFERENCE, amplified(LEFT, [], 20) + amplified(LEFT, [variant], 20))
    assert case.calls(primers=primers(case, LEFT)) == [(*variant, "0/1")]


def test_an_indel_in_a_run_that_starts_inside_a_primer_is_called(tmp_path):
    reference = random_bases(318, 2) + "C" + "A" * 7 + "G" + random_bases(673, 3)
    gone = [deletion(reference, 324, 1)]
    reads = [read for each in ([], gone) for read in amplified(LEFT, each, 20, PRIMER, reference)]
    case = Case(tmp_path, reference, reads)
    assert case.calls(primers=primers(case, LEFT)) == [(318, "CA", "C", "0/1")]


def test_what_a_primer_was_made_with_is_no_call(tmp_path):
    reads = amplified(LEFT, [snp(REFERENCE, 310)], 40, primer=0)
    case = Case(tmp_path, REFERENCE, reads)
    assert case.calls(primers=primers(case, LEFT)) == []


@pytest.mark.parametrize("change", [deletion(REFERENCE, 497, 1), insertion(REFERENCE, 497, "TC")])
def test_an_indel_at_the_very_end_of_an_amplicon_gives_no_other_call(tmp_path, change):
    bases = haplotype(REFERENCE, [change])[0][400 : 500 + len(change[2]) - len(change[1])]
    reads = [Read(400, "100M", REFERENCE[400:500]), Read(400, f"{len(bases)}M", bases)] * 30
    assert Case(tmp_path, REFERENCE, reads).calls(assay="amplicon") in ([], [(*change, "0/1")])


def test_a_few_errors_do_not_hide_an_insertion_near_an_amplicons_end(tmp_path):
    reference = random_bases(490, 2) + "AATATCTAATATAGAG" + random_bases(494, 3)
    plain = amplified((300, 500), [], 100, reference=reference)
    bases = reference[404:497] + "TCAGAAT"
    changed = [replace(r, start=404, cigar="93M7S", bases=bases) for r in plain[1::2]]
    wrong = [replace(r, bases=r.bases[:97] + "TAT") for r in plain[1:6:2]]
    others = [replace(read, name=f"other{at}") for at, read in enumerate(changed + wrong)]
    case = Case(tmp_path, reference, plain + others)
    assert case.calls(assay="amplicon") == [(496, "T", "TTCAG", "0/1")]


def test_a_duplication_that_neither_mate_spans_is_called(tmp_path):
    reference = random_bases(381, 2) + "A" + random_bases(17, 3) + "C" + random_bases(600, 4)
    doubled = insertion(reference, 381, reference[382:400])
    bases, _ = haplotype(reference, [doubled])
    first = Read(306, "94M6S", bases[306:406], flag=0x63, mate_start=382, template_length=163)
    second = Read(382, "13S87M", bases[387:487], flag=0x93, mate_start=306, template_length=-163)
    reads = [replace(read, name=f"long{n}") for n in range(50) for read in (first, second)]
    case = Case(tmp_path, reference, reads + amplified((306, 469), [], 50, reference=reference))
    assert case.calls(assay="amplicon") == [(*doubled, "0/1")]


def test_marked_duplicates_count_in_an_amplicon_library_alone(tmp_path):
    variant = snp(REFERENCE, 350)
    marked = [replace(read, flag=read.flag | 0x400) for read in amplified(LEFT, [variant], 30)]
    case = Case(tmp_path, REFERENCE, amplified(LEFT, [], 20) + marked)
    [record] = case.records(assay="amplicon")
    assert (record.call, record.sample["AD"]) == ((*variant, "0/1"), "20,30")
    assert case.calls(assay="shotgun") == []
