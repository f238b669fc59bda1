"""Choosing among places: pairs, repeats, split reads and ALT contigs."""

import random
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from seal_py.tools.seqal import InsertSizes, estimate_inserts
from tests.tools.seqal.helpers import (
    ADAPTER,
    Reference,
    dna,
    mutate,
    place,
    reads_of,
    reverse_complement,
)

ONE, TWO, TWIN, COUSIN = dna(20_000, 1), dna(3000, 2), dna(1000, 3), dna(500, 4)
COMMON = dna(160, 5)
NOVEL = dna(600, 6)
CONTIGS = {
    "one": ONE,
    "two": TWO,
    "twins": TWIN + dna(2000, 7) + TWIN + dna(500, 8),
    "cousins": COUSIN + dna(2000, 9) + mutate(COUSIN, 60),
    "common": "".join(COMMON + dna(700 if i == 2500 else 1, i) for i in range(5000)),
    "dark": dna(200, 10) + "G" * 120 + dna(200, 11),
    "microsatellite": dna(400, 12) + "GATTAC" * 40 + dna(400, 13),
    "two_alt": mutate(TWO[1000:2000], *range(510, 900, 37)) + NOVEL,
    "HLA-A*01:01": TWO[2200:2900],
}


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    return Reference.of(tmp_path_factory.mktemp("placement"), **CONTIGS)


def ends(fragment, length=100):
    return (fragment + ADAPTER)[:length], (reverse_complement(fragment) + ADAPTER)[:length]


def mate_fields(record):
    return record.flag, record.next_reference_name, record.next_reference_start, record.tlen


def test_a_proper_pair_points_at_each_other(reference):
    first, second = reference.align(*ends(ONE[1000:1400])[::-1])
    assert mate_fields(first) == (83, "one", 1000, -400)
    assert mate_fields(second) == (163, "one", 1300, 400)
    assert (first.get_tag("MC"), first.get_tag("MQ")) == ("100M", 60)


def test_mates_far_apart_or_on_two_contigs_are_not_proper(reference):
    first, _ = reference.align(*ends(ONE[1000:9000]))
    assert mate_fields(first) == (97, "one", 8900, 8000)
    first, _ = reference.align(*ends(ONE[-200:] + TWO[:200]))
    assert mate_fields(first) == (97, "two", 100, 0)


def test_an_unmapped_read_sits_at_its_mate(reference):
    first, second = reference.align(dna(100, "elsewhere"), reverse_complement(ONE[700:800]))
    assert (place(first), mate_fields(first)) == (("one", 700, None), (101, "one", 700, 0))
    assert mate_fields(second) == (153, "one", 700, 0) and not second.has_tag("MC")


def test_a_mate_without_one_whole_seed_is_rescued(reference):
    first, second = ends(ONE[3000:3400])
    second = mutate(second, *range(15, 100, 16))
    _, rescued = reference.align(first, second)
    assert place(rescued) == ("one", 3300, "100M") and rescued.is_proper_pair


def test_adapters_are_clipped_from_a_fragment_shorter_than_the_reads(reference):
    first, second = reference.align(*ends(ONE[5000:5060], 150))
    assert (place(first), first.tlen) == (("one", 5000, "60M90S"), 60)
    assert (place(second), second.tlen) == (("one", 5000, "90S60M"), -60)


def test_reads_from_an_exact_repeat_get_mapq_0_and_are_spread_over_it(reference):
    records = reference.records(*(reads_of([read] * 200) for read in ends(TWIN[100:500])))
    assert {(r.mapping_quality, r.get_tag("XS"), r.is_proper_pair) for r in records} == {
        (0, 100, True)
    }
    starts = Counter(record.reference_start for record in records[::2])
    assert set(starts) == {100, 3100} and min(starts.values()) > 70


def test_a_unique_mate_settles_a_repeat(reference):
    first, _ = reference.align(*ends(CONTIGS["twins"][3800:4200]))
    assert (first.reference_start, first.mapping_quality) == (3800, 60)


def test_both_copies_are_weighed_when_one_mate_must_be_rescued_at_each(reference):
    first, second = ends(TWIN[100:500])
    records = reference.align(first, mutate(second, *range(15, 100, 16)))
    assert [record.mapping_quality for record in records] == [0, 0]


def test_one_differing_base_is_worth_its_quality(reference):
    qualities = ["I" * 150, "I" * 60 + "+" + "I" * 89]
    sure, unsure = reference.records(reads_of([COUSIN[:150]] * 2, qualities=qualities))
    assert (sure.reference_start, sure.get_tag("XS")) == (0, 145)
    assert sure.mapping_quality >= 20 > unsure.mapping_quality > 0


def test_ns_do_not_hide_the_other_copies_of_a_repeat(tmp_path):
    reference = Reference.of(tmp_path, copies="".join(COMMON + dna(300, i) for i in range(8)))
    [record] = reference.align(COMMON[:40] + "N" * 14 + COMMON[54:150])
    assert (record.mapping_quality, record.get_tag("XS")) == (0, record.get_tag("AS"))


def test_a_read_keeps_its_best_place_if_gaps_let_its_mate_fit_there(tmp_path):
    true = ONE[:400]
    # Without gaps, the twelve shifted bases are mismatches in the middle of the mate.
    fragment = true[:320] + true[321:333] + "C" + true[333:]
    reference = Reference.of(tmp_path, true=true, rival=mutate(fragment, 50, 100, 270, 380))
    first, second = reference.align(*ends(fragment, 150))
    assert (first.reference_name, second.reference_name) == ("true", "true")
    assert second.get_tag("NM") == 2 and second.mapping_quality > 0


def test_a_lone_seed_counts_for_less_if_its_bases_are_doubtful(reference):
    sound, weak = reference.records(reads_of([ONE[:32]] * 2, qualities=["I" * 32, "+" * 32]))
    assert sound.mapping_quality > weak.mapping_quality > 0


def test_a_repeat_too_common_to_list_is_placed_alone_or_beside_its_mate(reference):
    [alone] = reference.align(COMMON[:150])
    assert (alone.reference_name, alone.cigarstring, alone.mapping_quality) == ("common", "150M", 0)
    start = 2500 * 161 + 500
    _, second = reference.align(*ends(CONTIGS["common"][start : start + 480]))
    assert (second.reference_start, second.is_proper_pair) == (start + 380, True)


def test_a_mate_inside_a_microsatellite_is_not_pulled_to_its_edge(reference):
    _, second = reference.align(*ends(CONTIGS["microsatellite"][200:600], 150))
    assert (second.cigarstring, second.mapping_quality) == ("150M", 0)
    assert second.reference_start == pytest.approx(450, abs=len("GATTAC"))


def test_a_read_with_no_signal_is_not_piled_on_poly_g(reference):
    _, second = reference.align(ONE[:100], "G" * 100)
    assert second.is_unmapped


def test_a_read_across_a_breakpoint_is_split(reference):
    primary, other = reference.align(ONE[2000:2090] + reverse_complement(TWO[100:160]))
    assert (primary.flag, place(primary)) == (0, ("one", 2000, "90M60S"))
    assert (other.flag, place(other)) == (2064, ("two", 100, "60M90H"))
    assert other.query_sequence == TWO[100:160]
    assert primary.get_tag("SA") == f"two,101,-,60M90S,{other.mapping_quality},0;"
    assert other.get_tag("SA") == f"one,2001,+,90M60S,{primary.mapping_quality},0;"
    assert primary.mapping_quality >= other.mapping_quality >= 30


@pytest.mark.parametrize(
    ("option", "flag", "cigar", "length"),
    [("soft_clip_supplementary", 2048, "90S60M", 150), ("split_as_secondary", 256, "90H60M", 60)],
)
def test_a_split_reads_shorter_part_is_written_as_asked(reference, option, flag, cigar, length):
    read = ONE[2000:2090] + TWO[200:260]
    primary, other = reference.align(read, **{option: True})
    assert primary == reference.align(read)[0]
    assert (other.flag, other.cigarstring, other.query_sequence) == (flag, cigar, read[-length:])


def test_a_deletion_too_long_for_the_reads_end_gives_a_split_and_not_just_a_clip(reference):
    primary, other = reference.align(ONE[6000:6110] + ONE[6170:6210])
    assert (primary.reference_start, other.reference_end) == (6000, 6210)
    assert other.is_supplementary and other.mapping_quality >= 30


def test_the_longer_part_is_the_primary_though_the_shorter_pairs(reference):
    first, second = ends(TWO[100:180] + ONE[8000:8300], 150)
    records = reference.align(first, second)
    assert [(r.reference_name, r.flag) for r in records] == [
        ("two", 97),
        ("one", 2145),
        ("one", 145),
    ]


def test_chimeric_pairs_keep_their_records_together_however_many(reference):
    chimera = "".join(ONE[start : start + 70] for start in (1000, 5000, 9000, 13000))
    records = reference.records(reads_of([chimera] * 300), reads_of([chimera] * 300))
    kinds = [(record.is_read2, record.is_supplementary) for record in records]
    assert kinds == [(mate, piece > 0) for mate in (False, True) for piece in range(4)] * 300
    assert {record.get_tag("SA").count(";") for record in records} == {3}


@pytest.mark.parametrize(
    ("fragment", "start"),
    [(TWO[1100:1500], 1100), (TWO[2300:2700], 2300), (CONTIGS["two_alt"][500:900], 1500)],
)
def test_alt_contigs_take_neither_reads_nor_mapq_from_the_primary(reference, fragment, start):
    first, second = (r for r in reference.align(*ends(fragment)) if not r.is_supplementary)
    assert place(first) == ("two", start, "100M")
    assert (first.mapping_quality, second.mapping_quality) == (60, 60)


@pytest.mark.parametrize("deleted", [0, 2])
def test_a_better_place_on_an_alt_contig_is_a_supplementary_record(reference, deleted):
    read = CONTIGS["two_alt"][500:560] + CONTIGS["two_alt"][560 + deleted : 650]
    primary, alt = reference.align(read)
    assert (primary.reference_name, primary.reference_start, primary.flag) == ("two", 1500, 0)
    assert (alt.reference_name, alt.reference_start, alt.flag) == ("two_alt", 500, 2048)
    assert (alt.query_sequence, alt.get_tag("NM")) == (read, deleted)
    assert primary.get_tag("SA").startswith("two_alt,501,+,")


def test_an_alt_contig_that_fits_no_better_is_only_listed(reference):
    [record] = reference.align(TWO[1100:1250])
    assert (record.reference_name, record.get_tag("XA")) == ("two", "two_alt,+101,150M,0;")


@pytest.mark.parametrize(("copies", "listed"), [(1, 0), (2, 1), (6, 5), (7, 0)])
def test_up_to_five_equal_places_are_listed_even_if_the_mate_decides(tmp_path, copies, listed):
    contigs = {f"c{i}": dna(300, f"a{i}") + COMMON + dna(300, f"b{i}") for i in range(copies)}
    contigs["c0"] = ONE[:300] + COMMON
    _, second = Reference.of(tmp_path, **contigs).align(*ends(contigs["c0"][50:450]))
    assert (place(second), second.mapping_quality) == (("c0", 350, "100M"), 60)
    others = dict(second.tags).get("XA", "").split(";")[:-1]
    assert sorted(others) == [f"c{i + 1},-351,100M,0" for i in range(listed)]


def test_a_near_equal_place_is_listed_with_its_edits(reference):
    [record] = reference.align(COUSIN[:150])
    assert record.get_tag("XA") == "cousins,+2501,150M,1;"


@pytest.mark.parametrize(
    ("copy", "alignment"),
    [
        (mutate(ONE[:150], 12, 30, 40, 65, 85), "150M,5"),
        (mutate(ONE[:100], 10, 35) + "TT" + ONE[100:150], "100M2D50M,4"),
        (ONE[:125] + reverse_complement(ONE[125:150])[::-1], "125M25S,0"),
    ],
)
def test_a_place_too_poor_to_change_mapq_is_listed_too(tmp_path, copy, alignment):
    reference = Reference.of(tmp_path, one=ONE[:1000], copy=TWO[:300] + copy + TWO[300:600])
    first, _ = reference.align(*ends(ONE[:400], 150))
    assert (place(first), first.mapping_quality) == (("one", 0, "150M"), 60)
    assert first.get_tag("XA") == f"copy,+301,{alignment};"
    assert first.get_tag("XS") >= 120


def test_poorer_copies_do_not_keep_a_close_one_from_being_listed(tmp_path):
    poorer = {f"far{i}": mutate(ONE[:150], *range(30 + i, 100, 14)) for i in range(6)}
    reference = Reference.of(tmp_path, one=ONE[:1000], near=mutate(ONE[:150], 75), **poorer)
    [record] = reference.align(ONE[:150])
    assert record.get_tag("XA").startswith("near,+1,150M,1;")


def family(unit, copies, changes, seed):
    rng = random.Random(seed)
    return "".join(
        mutate(unit, *rng.sample(range(len(unit)), changes)) + dna(50, f"{seed} {i}")
        for i in range(copies)
    )


@pytest.mark.parametrize("size", [45, 55])
def test_a_short_unique_fragment_is_sure(reference, size):
    fragments = [ONE[start : start + size] for start in range(0, 10_000, 100)]
    mates = [[(each + ADAPTER)[:150] for each in fragments]]
    mates.append([(reverse_complement(each) + ADAPTER)[:150] for each in fragments])
    records = reference.records(*map(reads_of, mates))
    assert np.median([record.mapping_quality for record in records]) == 60


def test_a_copy_that_shares_only_common_seeds_is_listed(tmp_path):
    unit = COUSIN[:100]
    own, copy = mutate(unit, 25), mutate(unit, 70, 92)
    contigs = {"own": ONE[:300] + own, "copy": TWO[:300] + copy, "rest": family(unit, 900, 12, 1)}
    _, second = Reference.of(tmp_path, **contigs).align(*ends(contigs["own"]))
    assert (place(second), second.mapping_quality) == (("own", 300, "100M"), 60)
    assert "copy,-301,100M,3;" in second.get_tag("XA")


@pytest.mark.parametrize("gap", [-7, -3, -1, 1, 2, 10])
@pytest.mark.parametrize("at", [35, 115])
def test_a_poor_rival_with_a_gap_lowers_mapq(tmp_path, gap, at):
    read = ONE[:150]
    noisy = mutate(read, 8, 17, 50, 100, 133, 142)
    gapped = noisy[:at] + NOVEL[: max(gap, 0)] + noisy[at - min(gap, 0) :]
    cost = 6 + (gap if gap > 0 else -2 * gap)
    own = mutate(noisy, *[12, 137, 26, 123][: cost // 5])
    contigs = {name: TWO[:200] + bases + TWIN[:200] for name, bases in [("a", own), ("b", gapped)]}
    [record] = Reference.of(tmp_path, **contigs).align(read)
    assert (record.reference_name, record.mapping_quality < 30) == ("a", True)
    assert record.get_tag("XS") == 120 - cost


def test_a_split_read_in_a_repeat_is_as_sure_as_its_parts(tmp_path):
    repeats = family(COUSIN[:90], 300, 6, seed=1)
    reference = Reference.of(tmp_path, repeats=repeats, two=TWO)
    parts = [repeats[start : start + 90] for start in range(0, len(repeats), 140)]
    whole = reference.records(reads_of(parts))
    split = reference.records(reads_of([part + TWO[200:260] for part in parts]))
    assert [record.is_supplementary for record in split] == [False, True] * 300
    assert all(record.mapping_quality >= 20 for record in whole)
    assert all(record.mapping_quality >= 20 for record in split)


def test_a_part_that_an_error_leads_to_one_copy_of_many_is_not_sure(tmp_path):
    """It is one mismatch from 300 copies, and two seeds away from the only one that is seen."""
    unit = COUSIN[:56]
    decoy = mutate(unit, 8, 28)
    reference = Reference.of(tmp_path, one=ONE, repeats=family(unit, 300, 0, seed=2) + decoy)
    _, part = reference.align(ONE[2000:2094] + mutate(unit, 8))
    assert part.mapping_quality < 20


def test_a_pair_among_hundreds_of_close_copies_is_placed_at_its_own_but_not_surely(tmp_path):
    repeats = family(TWIN[:400], 400, 1, seed=3)
    reference = Reference.of(tmp_path, repeats=repeats)
    records = reference.records(
        *map(
            reads_of,
            zip(*(ends(repeats[i : i + 400], 150) for i in range(0, 45_000, 450)), strict=True),
        )
    )
    assert all(record.is_proper_pair and record.get_tag("NM") == 0 for record in records)
    assert max(record.mapping_quality for record in records) < 20


def right_and_sure(records, starts):
    unclipped = np.array([record.pos - record.query_alignment_start for record in records])
    return np.mean((abs(unclipped - starts) < 20) & [r.mapping_quality >= 20 for r in records])


@pytest.mark.parametrize(("length", "size"), [(25, 400), (28, 400), (75, 21), (75, 29)])
def test_short_pairs_and_short_inserts_are_placed(reference, length, size):
    starts = range(100, 10_000, 13)
    pairs = [ends(ONE[start : start + size], length) for start in starts]
    records = reference.records(*map(reads_of, zip(*pairs, strict=True)), InsertSizes())
    assert right_and_sure(records[::2], starts) > 0.99


def test_a_read_of_36_bases_is_placed_wherever_its_error_lies(reference):
    starts = range(100, 10_000, 13)
    reads = [mutate(ONE[start : start + 36], start % 36) for start in starts]
    assert right_and_sure(reference.records(reads_of(reads)), starts) > 0.98


def test_a_diverged_sample_is_noticed_and_placed_surely(reference):
    rng, starts = random.Random(1), range(100, 10_000, 13)
    pairs = [
        ends(mutate(ONE[start : start + 400], *rng.sample(range(400), 48)), 150) for start in starts
    ]
    mates = list(map(reads_of, zip(*pairs, strict=True)))
    inserts = estimate_inserts(reference.index, *mates)
    assert inserts.divergence == pytest.approx(5 * 12, abs=8)
    records = [r for r in reference.records(*mates, inserts) if not r.is_supplementary]
    assert right_and_sure(records[::2], starts) > 0.98


@pytest.mark.parametrize("mates", [1, 2])
@pytest.mark.parametrize(("far_percent", "diverged"), [(1, False), (13, True)])
def test_a_far_stretch_of_a_close_sample_is_searched_for_harder(
    reference, mates, far_percent, diverged
):
    rng, starts = random.Random(1), range(0, 19_000, 9)
    near = mutate(ONE[:15_000], *rng.sample(range(15_000), 150))
    sample = near + mutate(ONE[15_000:], *rng.sample(range(5000), 50 * far_percent))
    pairs = [ends(sample[start : start + 200], 72) for start in starts]
    reads = list(map(reads_of, zip(*pairs, strict=True)))[:mates]
    inserts = estimate_inserts(reference.index, *reads)
    assert (inserts.divergence <= 7, inserts.diverged) == (True, diverged)
    usual, chosen = (
        right_and_sure(reference.records(*reads, inserts=each)[::mates], starts)
        for each in (replace(inserts, diverged=False), inserts)
    )
    assert chosen >= usual + 0.01 * diverged


def test_errors_in_a_tail_of_no_quality_cost_no_mapq(reference):
    read = mutate(ONE[700:800], *range(40, 100, 7))
    [record] = reference.records(reads_of([read], qualities=["I" * 38 + "#" * 62]))
    assert record.reference_start == 700 and record.mapping_quality >= 40


def test_sequence_that_only_an_alt_contig_has_goes_there(reference):
    first, _ = reference.align(*ends(NOVEL[100:500]))
    assert (place(first), first.mapping_quality) == (("two_alt", 1100, "100M"), 60)


def estimate(reference, sizes):
    pairs = [ends(ONE[7 * i : 7 * i + size]) for i, size in enumerate(sizes)]
    return estimate_inserts(reference.index, *(reads_of([p[i] for p in pairs]) for i in (0, 1)))


@pytest.mark.parametrize(("mean", "deviation"), [(400, 50), (80, 16), (1500, 200)])
def test_insert_sizes_are_estimated(reference, mean, deviation):
    inserts = estimate(
        reference, np.random.default_rng(1).normal(mean, deviation, 2000).astype(int)
    )
    assert inserts.median == pytest.approx(mean, rel=0.02)
    assert inserts.spread_above == pytest.approx(deviation, rel=0.15)
    assert mean + 4 * deviation < inserts.high < mean + 7 * deviation


@pytest.mark.parametrize("count", [0, 12])
def test_too_few_pairs_leave_the_broad_default(reference, count):
    assert estimate(reference, [300] * count) == InsertSizes()


def test_a_small_genomes_filter_hides_no_near_seed(tmp_path_factory):
    """The same genome has no filter once Ns make it large."""
    reads = [mutate(ONE[at : at + 36], at % 36) for at in range(0, 10_000, 7)]
    both_strands = reads_of([*reads, *map(reverse_complement, reads)])
    small, large = (
        Reference.of(tmp_path_factory.mktemp("filter"), one=ONE, gap="N" * size)
        for size in (1, 17 << 20)
    )
    places = list(map(place, small.records(both_strands)))
    assert places == list(map(place, large.records(both_strands)))
    assert sum(contig == "one" for contig, _, _ in places) > 0.99 * len(places)
