"""One read against unique sequence: where it goes, its gaps and its clips."""

import random

import numpy as np
import pytest

from tests.tools.seqal.helpers import Reference, dna, mutate, place, reads_of, reverse_complement

UNIQUE = dna(6000, 1)
REPEATS = dna(99, 2) + "C" + "A" * 8 + "G" + dna(200, 3) + "GG" + "CA" * 12 + "TT" + dna(200, 4)
GAPPY = dna(100, 5) + "NNN" + dna(50, 6) + "R" + dna(100, 7)


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    folder = tmp_path_factory.mktemp("alignment")
    return Reference.of(folder, unique=UNIQUE, repeats=REPEATS.lower(), gappy=GAPPY)


@pytest.fixture(params=["forward", "reverse"])
def aligned(request, reference):
    def aligned(bases):
        reverse = request.param == "reverse"
        [record] = reference.align(reverse_complement(bases) if reverse else bases)
        assert record.is_reverse == reverse and record.query_sequence == bases
        return record

    return aligned


@pytest.mark.parametrize("length", [30, 31, 64, 100, 151, 600, 1000])
def test_exact_reads_of_any_length_are_placed_everywhere(reference, length):
    starts = [*range(300), len(UNIQUE) - length]
    records = reference.records(reads_of([UNIQUE[start : start + length] for start in starts]))
    assert list(map(place, records)) == [("unique", start, f"{length}M") for start in starts]
    assert min(record.mapping_quality for record in records) >= (60 if length > 90 else 30)


@pytest.mark.parametrize("bases", ["", "A", UNIQUE[:29], "N" * 150, dna(150, "elsewhere")])
def test_reads_that_cannot_be_placed_are_kept_unmapped(reference, bases):
    [record] = reference.align(bases)
    assert (record.flag, record.reference_id, record.query_sequence or "") == (4, -1, bases)


def test_mismatches_are_in_the_tags(aligned):
    record = aligned(mutate(UNIQUE[100:250], 20, 21, 149))
    assert place(record) == ("unique", 100, "150M")
    assert dict(record.tags) == {
        "NM": 3,
        "MD": f"20{UNIQUE[120]}0{UNIQUE[121]}127{UNIQUE[249]}0",
        "AS": 135,
        "XS": 0,
        "RG": "lane",
    }


def test_qualities_follow_the_strand(reference):
    qualities = "".join(chr(33 + i % 41) for i in range(75))
    [record] = reference.records(reads_of([reverse_complement(UNIQUE[:75])], qualities=[qualities]))
    assert list(record.get_forward_qualities()) == [i % 41 for i in range(75)]


def test_other_letters_are_n_and_cost_one_point(reference):
    [record] = reference.align(UNIQUE[:50].lower() + ".nY" + UNIQUE[53:100])
    assert record.query_sequence == UNIQUE[:50] + "NNN" + UNIQUE[53:100]
    assert (record.cigarstring, record.get_tag("NM"), record.get_tag("AS")) == ("100M", 3, 94)


def test_ambiguous_reference_bases_never_match(aligned):
    record = aligned(GAPPY[50:200].replace("N", "A").replace("R", "G"))
    assert (record.get_tag("MD"), record.get_tag("NM")) == ("50N0N0N50R46", 4)


@pytest.mark.parametrize(
    ("bases", "cigar"),
    [
        (REPEATS[40:104] + REPEATS[105:191], "60M1D90M"),
        (REPEATS[40:104] + "AA" + REPEATS[104:188], "60M2I88M"),
        (REPEATS[251:325] + REPEATS[329:405], "60M4D90M"),
        (REPEATS[251:325] + "CACACA" + REPEATS[325:395], "60M6I84M"),
    ],
)
def test_indels_in_repeats_are_left_aligned(aligned, bases, cigar):
    assert aligned(bases).cigarstring == cigar


def test_a_gap_moves_left_through_a_mismatch_if_that_costs_nothing(aligned):
    assert aligned(REPEATS[40:104] + "T" + REPEATS[106:191]).cigarstring == "60M1D90M"


@pytest.mark.parametrize("size", [1, 7, 20, 50])
def test_long_indels_stay_in_one_record(aligned, size):
    deleted = aligned(UNIQUE[1000:1075] + UNIQUE[1075 + size : 1150 + size])
    inserted = aligned(UNIQUE[1000:1075] + dna(size, 9) + UNIQUE[1075:1150])
    assert [op for op in deleted.cigartuples if op[0]] == [(2, size)]
    assert [op for op in inserted.cigartuples if op[0]] == [(1, size)]


def test_a_bad_tail_is_clipped(aligned):
    assert place(aligned(mutate(UNIQUE[500:650], *range(120, 150, 2)))) == (
        "unique",
        500,
        "120M30S",
    )


@pytest.mark.parametrize("overhang", [1, 2, 15])
def test_no_alignment_passes_the_end_of_a_contig(aligned, overhang):
    before = aligned(UNIQUE[-overhang:] + mutate(REPEATS[:90], 10, 20))
    after = aligned(UNIQUE[-100:-30] + UNIQUE[-28:] + REPEATS[:overhang])
    assert place(before) == ("repeats", 0, f"{overhang}S90M")
    assert (after.reference_end, after.cigartuples[-1]) == (len(UNIQUE), (4, overhang))


def best_score(read, target):
    """Smith-Waterman with bwa mem's scores, and 5 points off for each clipped end."""
    read, target = (np.frombuffer(each.encode(), np.uint8) for each in (read, target))
    ramp = np.arange(len(target) + 1)
    scores, inserting, best = np.zeros_like(ramp), np.full_like(ramp, -999), -999
    for row, base in enumerate(read, 1):
        inserting = np.maximum(inserting, scores - 6) - 1
        stepped = np.r_[-999, scores[:-1] + np.where(target == base, 1, -4)]
        scores = np.maximum(np.maximum(stepped, inserting), -5)
        scores = np.maximum(scores, np.maximum.accumulate(scores + ramp) - ramp - 6)
        best = max(best, scores.max() - 5 * (row < len(read)))
    return best


def test_alignments_score_as_well_as_smith_waterman(reference):
    rng = random.Random(1)
    starts, reads = rng.choices(range(100, 5000), k=400), []
    for start in starts:
        bases = UNIQUE[start : start + 150]
        for _ in range(rng.randint(1, 5)):
            at = rng.choice([rng.randrange(12), len(bases) - rng.randrange(12), rng.randrange(90)])
            added, lost = rng.choice([(1, 1), (rng.randint(1, 9), 0), (0, rng.randint(1, 9))])
            bases = bases[:at] + dna(added, rng.random()) + bases[at + lost :]
        reads.append(bases)
    records = [record for record in reference.records(reads_of(reads)) if not record.flag]
    assert [r.get_tag("AS") - 5 * r.cigarstring.count("S") for r in records] == [
        best_score(bases, UNIQUE[start - 50 : start + 200])
        for start, bases in zip(starts, reads, strict=True)
    ]


def test_a_read_that_failed_qc_is_flagged_so(reference):
    records = reference.records(reads_of([UNIQUE[:99], "N" * 99], failed_qc=True))
    assert [record.flag for record in records] == [512, 516]
