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


def clipped_pairs(bases, start, end, size, first_aligned, second_start, pairs=50):
    """Mates of an amplicon with `size` more bases, which the aligner has clipped, not gapped."""
    first, second = bases[start:][:READ_LENGTH], bases[: end + size][-READ_LENGTH:]
    after, before = READ_LENGTH - first_aligned, READ_LENGTH - (end - second_start)
    cigars = f"{first_aligned}M" + f"{after}S" * (after > 0), f"{before}S" * (before > 0)
    mates = [
        Read(start, cigars[0], first, "", 0x63, 60, None, second_start, end - start),
        Read(second_start, f"{cigars[1]}{end - second_start}M", second, "", 0x93, 60, None, start),
    ]
    mates[1].template_length = start - end
    return [replace(read, name=f"clipped{n}") for n in range(pairs) for read in mates]


@pytest.mark.parametrize("seed", [0, 1, 5])
@pytest.mark.parametrize("clip", [6, 14, 23])
def test_a_duplication_that_one_mate_ends_in_is_not_lost_to_another_spelling(tmp_path, seed, clip):
    copy = "G" + random_bases(20, seed) + "C"
    reference = random_bases(377, 2) + "A" + copy + "T" + random_bases(600, 20 + seed)
    doubled, start = insertion(reference, 377, copy), 300 + clip
    bases, _ = haplotype(reference, [doubled])
    reads = clipped_pairs(bases, start, 488, 22, READ_LENGTH - clip, 388)
    case = Case(tmp_path, reference, reads + amplified((start, 488), [], 50, reference=reference))
    assert case.calls(assay="amplicon") == [(*doubled, "0/1")]


@pytest.mark.parametrize("listed", [False, True])
@pytest.mark.parametrize(("first_has", "second_has"), [(8, 23), (20, 11), (0, 31)])
def test_an_insertion_is_pieced_together_from_both_mates(tmp_path, first_has, second_has, listed):
    reference = random_bases(399, 2) + "AT" + random_bases(600, 3)
    added = insertion(reference, 399, "G" + random_bases(23, 5) + "C")
    bases, _ = haplotype(reference, [added])
    ends = 300 + first_has, 500 - second_has
    reads = clipped_pairs(bases, *ends, 25, READ_LENGTH - first_has, 400)
    case = Case(tmp_path, reference, reads + amplified(ends, [], 50, reference=reference))
    options = {"primers": primers(case, ends)} if listed else {"assay": "amplicon"}
    assert case.calls(**options) == [(*added, "0/1")]


@pytest.mark.parametrize("deep_first", [False, True])
@pytest.mark.parametrize(("before", "size", "after"), [(26, 15, 29), (29, 15, 24), (23, 6, 23)])
def test_a_deletion_is_called_where_two_amplicons_yield_to_each_other(
    tmp_path, before, size, after, deep_first
):
    reference = random_bases(445, 2) + "AG" + random_bases(size - 2, 4) + "CT" + random_bases(600)
    gone = deletion(reference, 445, size)
    both = (300, 446 + size + after), (446 - before, 610)
    reads = [
        read
        for amplicon, pairs in zip(both, (400, 15) if deep_first else (15, 400), strict=True)
        for variants in ([], [gone])
        for read in amplified(amplicon, variants, pairs, 18, reference)
    ]
    [record] = Case(tmp_path, reference, reads).records(assay="amplicon")
    assert record.call == (*gone, "0/1")
    assert record.sample["AD"] in ("15,15", "400,400", "415,415")


def test_an_end_that_is_clipped_beyond_a_deletion_yields_as_the_other_alleles_does(tmp_path):
    reference = random_bases(445, 2) + "AG" + random_bases(28, 4) + "CT" + random_bases(600)
    gone = deletion(reference, 445, 30)
    with_gap = amplified((300, 500), [gone], 100, reference=reference)
    assert with_gap[1].cigar == "76M30D24M"
    reads = [replace(read, cigar="76M24S") if read.flag & 16 else read for read in with_gap]
    case = Case(tmp_path, reference, reads + amplified((300, 500), [], 100, reference=reference))
    [record] = case.records(assay="amplicon")
    assert (record.call, record.sample["AD"]) == ((*gone, "0/1"), "100,100")


def test_marked_duplicates_count_in_an_amplicon_library_alone(tmp_path):
    variant = snp(REFERENCE, 350)
    marked = [replace(read, flag=read.flag | 0x400) for read in amplified(LEFT, [variant], 30)]
    case = Case(tmp_path, REFERENCE, amplified(LEFT, [], 20) + marked)
    [record] = case.records(assay="amplicon")
    assert (record.call, record.sample["AD"]) == ((*variant, "0/1"), "20,30")
    assert case.calls(assay="shotgun") == []
