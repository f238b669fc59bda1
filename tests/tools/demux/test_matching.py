"""Which sample a cluster goes to."""

from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from seal_py.tools.demux._kernels import STRIP, Clusters, transpose, unpack
from seal_py.tools.demux.barcodes import Barcode, build_pools, collisions, reverse_complement
from seal_py.tools.demux.layout import Span
from tests.tools.demux.runs import places, report, run_demux, sheet_text, write_run


def test_each_index_may_have_one_mismatch_and_n_counts_as_one(tmp_path):
    indexes = ["AAAA CCCC", "AAAT CCCG", "AANA NCCC", "AATT CCCC", "AAAA CNCG", "AAAA GGGG"]
    run = write_run(tmp_path / "run", "Y1 I4 I4", [f"A {each}" for each in [*indexes, "NNNN NNNN"]])
    output, _ = run_demux(run, sheet_text(["a,AAAA,CCCC", "t,TTTT,GGGG"]))
    assert places(output) == {"a": [0, 1, 2], "t": [], "Undetermined": [3, 4, 5, 6]}
    assert list(report(output, "Demultiplex_Stats.csv")[0].values())[3:7] == ["3", "1", "2", "0"]
    settings = "BarcodeMismatchesIndex1,2\nBarcodeMismatchesIndex2,0"
    assert places(run_demux(run, sheet_text(["a,AAAA,CCCC"], settings))[0])["a"] == [0, 3]


def test_single_dual_short_and_repeated_samples_share_a_lane(tmp_path):
    indexes = ["AAAAAA CCCC", "AAAAAA GGGG", "CCCCGT TTTT", "GGGGGG ACGT", "TTTTTT NNNN"]
    run = write_run(tmp_path / "run", "Y1 I6 I4", [f"A {each}" for each in indexes * 2])
    rows = ["many,TTTTTT", "one,AAAAAA,CCCC", "two,AAAAAA,GGGG", "short,CCCC", "many,GGGGGG"]
    output, _ = run_demux(run, sheet_text(rows))
    expected = {"many": [3, 4, 8, 9], "one": [0, 5], "two": [1, 6], "short": [2, 7]}
    assert places(output) == {**expected, "Undetermined": []}
    assert [row["Index"] for row in report(output, "Demultiplex_Stats.csv")[:2]] == [
        "TTTTTT",
        "GGGGGG",
    ]


def test_a_lone_sample_with_an_index_gets_only_its_own_reads(tmp_path):
    run = write_run(tmp_path / "run", "Y1 I4", ["A AAAA", "A CCCC"])
    assert places(run_demux(run, sheet_text(["a,AAAA"]))[0]) == {"a": [0], "Undetermined": [1]}
    assert places(run_demux(run, sheet_text(["a"]))[0]) == {"a": [0, 1]}


def test_the_i5_is_turned_only_where_the_run_says_so(tmp_path):
    # Each sample's i5 is the other's reverse complement, so a wrong turn would swap them.
    sheet = sheet_text(["a,ACGT,AAAACCCC", "b,ACGT,GGGGTTTT"])
    clusters = ["A ACGT AAAACCCCAT", "A ACGT GGGGTTTTAT"]
    forward = write_run(tmp_path / "forward", "Y1 I4 I10", clusters)
    turned = write_run(tmp_path / "turned", "Y1 I4 R10", clusters)
    for run, i5, a in (
        (forward, "auto", 0),
        (turned, "auto", 1),
        (forward, "reverse-complement", 1),
        (turned, "as-read", 0),
    ):
        output, _ = run_demux(run, sheet, i5=i5)
        assert places(output) == {"a": [a], "b": [1 - a], "Undetermined": []}


@pytest.mark.parametrize(
    ("shape", "row", "cycles", "advice"),
    [
        ("I8", "AACCAACA,CTCTCC", "", "Give --i5 reverse-complement"),
        ("R8", "AACCAACA,GGAGAG", "", "Give --i5 as-read"),
        ("I8", "TGTTGGTT,GGAGAG", "", "if you reverse-complement Index in the sheet"),
        ("I8", "GGAGAG,AACCAA", "", "if you swap Index and Index2 in the sheet"),
        ("I8", "CTCTCC,AACCAA", "", "swap Index and Index2, and then reverse-complement Index2"),
        ("R8", "AACCAACA,CTCTCC", "Y1;I8;I6N2", "turn the i5's part of OverrideCycles round"),
        ("I8", "AACCAACA,CTCTCC", "Y1;I8;N2I6", "Give --i5 reverse-complement"),
        ("I8", "AACCAACA,CTCTCC", "Y1;I8;I6N2", "if you reverse-complement Index2 in the sheet"),
        ("I8", "ACGTACGT,ACGTAC", "", "No reverse complement or swap"),
    ],
)
def test_a_mostly_undetermined_lane_is_explained(tmp_path, shape, row, cycles, advice):
    run = write_run(tmp_path / "run", f"Y1 I8 {shape}", ["A AACCAACA GGAGAGTT"] * 5)
    _, record = run_demux(run, sheet_text([f"a,{row}"], f"OverrideCycles,{cycles}"))
    note = record["notes"][0]
    assert note.startswith("100% of the reads in lane 1 match no sample")
    assert advice in note


def clusters_of(reads):
    """From pairs of index reads of one length."""
    calls = np.zeros((len(reads) + 1, STRIP), np.uint8)
    for row, pair in zip(calls, reads, strict=False):
        row[: 2 * len(pair[0])] = [0 if b == "N" else 80 + "ACGT".index(b) for b in "".join(pair)]
    cycles = [len(reads[0][0])] * 2
    return Clusters.of_calls(calls, cycles, b"", np.zeros((len(reads), 2), np.int32))


def plainly_matches(barcode, reads):
    for index, span, most in zip(barcode.indexes, barcode.spans, barcode.mismatches, strict=True):
        wanted = reverse_complement(index) if span.reversed else index
        if sum(a != b for a, b in zip(wanted, reads[span.read][span.start :], strict=False)) > most:
            return False
    return True


@st.composite
def barcodes(draw, cycles=3):
    spans = []
    for read in draw(st.sampled_from([[0, 1], [0, 1], [0], [1]])):
        start = draw(st.integers(0, 1))
        length = draw(st.integers(2, cycles - start))
        spans.append(Span(read, start, length, bool(read)))
    indexes = tuple(draw(st.text("ACGT", min_size=s.length, max_size=s.length)) for s in spans)
    mismatches = tuple(draw(st.sampled_from([0, 0, 0, 1, 2])) for _ in spans)
    return Barcode(draw(st.integers(1, 4)), indexes, tuple(spans), mismatches)


EVERY_READ = list(product(map("".join, product("ACGT", repeat=3)), repeat=2))
EVERY_READ += [("ANA", "CCN"), ("NNN", "ACG"), ("NGT", "TTT"), ("TTN", "NTT")]
EVERY_CLUSTER = clusters_of(EVERY_READ)


@given(st.lists(barcodes(), min_size=1, max_size=4))
def test_matches_and_collisions_are_those_found_by_trying_every_read(sheet):
    takers = [{b.sample for b in sheet if plainly_matches(b, read)} for read in EVERY_READ]
    rows, _ = EVERY_CLUSTER.match(build_pools(sheet), -1)
    found = [{sheet[row].sample} if row >= 0 else set() for row in rows]
    assert found == [samples if len(samples) == 1 else set() for samples in takers]
    contested = {frozenset(pair) for samples in takers for pair in combinations(samples, 2)}
    reported = {frozenset((sheet[a].sample, sheet[b].sample)) for a, b, _ in collisions(sheet)}
    assert reported <= contested
    assert bool(reported) == bool(contested)


def test_ten_thousand_samples_with_the_longest_indexes_and_two_mismatches():
    random = np.random.default_rng(1)
    letters = np.array(list("ACGT"))[random.integers(0, 4, (10_000, 2, 32))]
    spans = Span(0, 0, 32), Span(1, 0, 32)
    sheet = [
        Barcode(number, tuple(map("".join, pair)), spans, (2, 2))
        for number, pair in enumerate(letters)
    ]
    assert not list(collisions(sheet))
    for row, pair in enumerate(letters):
        pair[row % 2, random.choice(32, row % 4, replace=False)] = "N"
    reads = [tuple(map("".join, pair)) for pair in letters]
    rows, errors = clusters_of(reads).match(build_pools(sheet), -1)
    assert rows.tolist() == [row if row % 4 < 3 else -1 for row in range(10_000)]
    assert errors.tolist() == [0, 1, 2, 0] * 2500


@given(st.integers(0, 2500), st.integers(0, 1))
def test_the_call_kernels_agree_with_numpy(count, skip):
    strip = np.random.default_rng(count).integers(0, 256, (STRIP, count + 17), np.uint8)
    rows = np.zeros((count + 16, 2 * STRIP), np.uint8)
    transpose(strip, count, rows, STRIP)
    assert np.array_equal(rows[:count], np.hstack([0 * strip.T, strip.T])[:count])
    calls, table = np.zeros(count, np.uint8), strip[1, :16]
    unpack(strip[0].tobytes(), skip, table.tobytes(), calls)
    halves = np.stack([strip[0] & 15, strip[0] >> 4], axis=1).ravel()
    assert np.array_equal(calls, table[halves][skip : skip + count])
