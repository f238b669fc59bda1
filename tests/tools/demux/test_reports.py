"""Index hopping, adapters, and what is said of unknown barcodes."""

import random
from collections import Counter

import pytest

from seal_py.core.options import JobOptions
from seal_py.tools.demux.barcodes import reverse_complement
from tests.tools.demux.runs import places, report, run_demux, sheet_text, write_run

I7, I5 = "AACCGTGTCA", "GATTCAGCTG"
OTHER = "other,TTGGTACCAG,CCGAGTATAC"


def rows_of(output, name):
    return [list(row.values()) for row in report(output, name)]


@pytest.mark.parametrize("i5_read", ["I6", "R6"])
def test_hopped_reads_are_counted_by_the_sheets_indexes(tmp_path, i5_read):
    def cluster(i7, i5):
        return f"A {i7} {reverse_complement(i5) if i5_read == 'R6' else i5}TT"

    pairs = [("AAAA", "CCCA")] * 4 + [("GGGG", "ATTG")] * 2 + [("TCTC", "ATTG")]
    pairs += [("AAAA", "ATTG"), ("AANA", "ATTC"), ("GGGG", "CCCA")]
    run = write_run(tmp_path / "run", f"Y1 I4 {i5_read}", [cluster(*pair) for pair in pairs])
    header = "Sample_ID,Index,Index2,Sample_Project"
    output, _ = run_demux(run, sheet_text(["a,AAAA,CCCA,P", "b,GGGG,ATTG,Q"], header=header))
    assert (output / "Reports/Index_Hopping_Counts.csv").read_text().splitlines() == [
        "Lane,SampleID,Sample_Project,index,index2,# Reads,% of Hopped Reads,% of All Reads",
        "1,a,P,AAAA,CCCA,4,,0.400000",
        "1,b,Q,GGGG,ATTG,2,,0.200000",
        "1,,,AAAA,ATTG,2,0.666667,0.200000",
        "1,,,GGGG,CCCA,1,0.333333,0.100000",
    ]
    assert [row["Sample_Project"] for row in report(output, "Quality_Metrics.csv")] == [
        "P",
        "Q",
        "",
    ]


def test_hops_are_exact_in_little_memory_and_among_indexes_of_two_lengths(tmp_path):
    rng = random.Random(1)
    rows = [("AAAAAA", "CCCCCC"), ("GGGG", "TTTT"), ("CTCTCT", "AGAGAG")]
    drawn = [(rng.choice(rows)[0], rng.choice(rows)[1]) for _ in range(20_000)]
    tails = ("".join(rng.choices("ACGT", k=4)) for _ in drawn)
    clusters = [
        f"A {(i7 + tail)[:8]} {(i5 + tail[::-1])[:8]}"
        for (i7, i5), tail in zip(drawn, tails, strict=True)
    ]
    run = write_run(tmp_path / "run", "Y1 I8 I8", clusters)
    sheet = sheet_text([f"s{at},{i7},{i5}" for at, (i7, i5) in enumerate(rows)])
    output, _ = run_demux(run, sheet, job=JobOptions(threads=2, memory=1 << 20))
    found = report(output, "Index_Hopping_Counts.csv")
    assert {(row["index"], row["index2"]): int(row["# Reads"]) for row in found} == Counter(drawn)


def test_adapter_bases_are_counted_apart_from_the_padding(tmp_path):
    run = write_run(tmp_path / "run", "Y10 I4 Y4", ["CCCCCCAGAT AAAA AGAT", "CCCCCCCCCC AAAA CCCC"])
    output, _ = run_demux(
        run, sheet_text(["a,AAAA"], "AdapterRead1,AGAT\nMinimumTrimmedReadLength,8")
    )
    assert (output / "Reports/Adapter_Metrics.csv").read_text().splitlines() == [
        "Lane,Sample_ID,index,index2,ReadNumber,AdapterBases,SampleBases,% Adapter Bases",
        "1,a,AAAA,,1,4,16,0.200",
        "1,a,AAAA,,2,0,8,0.000",
        "1,Undetermined,,,1,0,0,0.000",
        "1,Undetermined,,,2,0,0,0.000",
    ]
    assert rows_of(output, "Index_Hopping_Counts.csv") == []


@pytest.fixture(params=["I12", "R12"])
def run(request, tmp_path):
    """Clusters 0 to 59 have I7 and I5, 60 to 119 are another sample's, and 120 is a stray."""

    def cluster(i7, i5):
        return f"A {i7}AT {reverse_complement(i5) if request.param == 'R12' else i5}GG"

    clusters = [cluster(I7, I5)] * 60 + [cluster(*OTHER.split(",")[1:])] * 60
    return write_run(tmp_path / "run", f"Y1 I12 {request.param}", [*clusters, cluster(I5, I5)])


@pytest.mark.parametrize(
    ("typed", "relation"),
    [
        (f"AACCTGGTCA,{I5}", "its Index with 2 bases changed"),
        (f"{I7},{reverse_complement(I5)}", "its Index2 reverse-complemented"),
        (f"{I7[::-1]},{I5}", "its Index reversed"),
        (f"{I5},{I7}", "its Index and Index2 swapped"),
        (f"{I7},{I5[2:]}AA", "its Index2 shifted by 2 cycles"),
        (f"AACGTGTCAT,{I5[::-1]}", "its Index shifted by 1 cycle, and its Index2 reversed"),
    ],
)
def test_pasting_the_near_barcode_into_the_sheet_gives_the_reads(run, typed, relation):
    output, record = run_demux(run, sheet_text([f"a,{typed}", OTHER]))
    assert places(output)["a"] == []
    (lane,) = record["lanes"]
    (near,) = lane["near_barcodes"]
    assert lane["unknown_barcodes"][0] == {"index": I7, "index2": I5, "reads": 60}
    assert (near["sample"], near["sample_reads"], near["reads"]) == ("a", 0, 60)
    assert record["notes"][-1].startswith(
        f"Sample a has 0 reads in lane 1, but 60 unknown reads have Index {I7} and Index2 {I5}, "
        f"which is {relation}. "
    )
    output, record = run_demux(run, sheet_text([f"a,{near['index']},{near['index2']}", OTHER]))
    assert places(output)["a"] == list(range(60))
    assert (record["notes"], record["lanes"][0]["near_barcodes"]) == ([], [])


def test_a_row_with_cycles_of_its_own_is_given_a_barcode_that_fits_them(run):
    # The i5's two spare cycles are skipped at the wrong end.
    wrong = "I10N2" if 'Complement="Y"' in (run / "RunInfo.xml").read_text() else "N2I10"

    def demux(i7, i5):
        rows = [f"a,{i7},{i5},Y1;I8N4;{wrong}", OTHER]
        return run_demux(run, sheet_text(rows, header="Sample_ID,Index,Index2,OverrideCycles"))

    (near,) = demux(I7[:8], I5)[1]["lanes"][0]["near_barcodes"]
    assert near["relation"] == "its Index2 shifted by 2 cycles"
    assert places(demux(near["index"], near["index2"])[0])["a"] == list(range(60))


def test_a_sample_with_no_reads_and_no_near_barcode_is_named(run):
    _, record = run_demux(run, sheet_text([f"a,{I7},{I5}", "b,CGCGCGCGCG,ATATATATAT", OTHER]))
    assert record["lanes"][0]["near_barcodes"] == []
    (note,) = record["notes"]
    assert note.startswith("Lane 1 has few or no reads for b, and no common unknown barcode")


def test_inline_indexes_of_two_lengths_need_no_index_read(tmp_path):
    run = write_run(tmp_path / "run", "Y8", ["AAAACCCC", "GGGGGGTT", "CTCTCTCT"])
    rows = ["a,AAAA,I4Y4", "b,GGGGGG,I6Y2"]
    output, _ = run_demux(run, sheet_text(rows, header="Sample_ID,Index,OverrideCycles"))
    assert places(output) == {"a": [0], "b": [1], "Undetermined": [2]}
