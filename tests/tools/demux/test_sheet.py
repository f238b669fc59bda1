"""Reading sample sheets, and what --check says of them."""

import pytest

from seal_py.core.errors import InputError
from seal_py.tools.demux.check import check_sample_sheet, describe_rows
from tests.support import seal
from tests.tools.demux.runs import places, report, run_demux, sheet_text, write_run

SHEET = """[Header]
Experiment Name,"Smith, Jones"
[Settings]
OverrideCycles,Y2;I4;I4
[Data]
Lane,Sample_ID,Description,index,index2,Sample_Project
1,007,"first, and best",AAAA,CCCC,Project X
1,a_S2_L001.v1.2,,GGGG,TTTT,
"""


@pytest.fixture
def run(tmp_path):
    return write_run(tmp_path / "run", "Y2 I4 I4", ["AC GGGG TTTT", "AC AAAA CCCC"])


def checked(tmp_path, text, run=None):
    (tmp_path / "sheet.csv").write_text(text)
    return check_sample_sheet(tmp_path / "sheet.csv", run)


def test_quoted_commas_dots_underscores_and_leading_zeros_stay_as_typed(run):
    output, _ = run_demux(run, SHEET)
    assert places(output) == {"007": [1], "a_S2_L001.v1.2": [0], "Undetermined": []}
    assert [(row["RGSM"], row["Read1File"]) for row in report(output, "fastq_list.csv")] == [
        ("007", f"{output}/Project X/007_S1_L001_R1_001.fastq.gz"),
        ("a_S2_L001.v1.2", f"{output}/a_S2_L001.v1.2_S2_L001_R1_001.fastq.gz"),
    ]


def test_check_prints_a_line_for_each_row(run, tmp_path):
    (tmp_path / "sheet.csv").write_text(SHEET)
    assert seal("demux", "--check", "--sample-sheet", tmp_path / "sheet.csv", run).stdout == (
        "lane\tsample\tproject\tindex\tindex2\tmismatches\tcycles\tadapters\n"
        "1\t007\tProject X\tAAAA\tCCCC\t1;1\tY2;I4;I4\t\n"
        "1\ta_S2_L001.v1.2\t\tGGGG\tTTTT\t1;1\tY2;I4;I4\t\n"
    )
    seal("demux", "--check", status=2)
    seal("demux", run, "--sample-sheet", tmp_path / "absent.csv", "--check", status=1)


@pytest.mark.parametrize(
    "change",
    [
        lambda text: "\ufeff" + text.replace("\n", ",,,\r\n,,,\r\n"),
        lambda text: text.replace(",", ";"),
        lambda text: text.replace(",", "\t"),
        lambda text: text.replace(",", " , "),
        lambda text: (
            text.replace("\n1,", "\n1.0,").replace("AAAA", "aaaa").replace("Y2;I", "y2; i")
        ),
        lambda text: text.replace("Sample_ID", "SAMPLE ID").replace("[Data]", "[DATA]"),
        lambda text: "Run 7\n\n" + text.replace("[Data]\n", "[Data]\nPlate 1\n") + "# 1,x,,ACGT\n",
        lambda text: "," + text.replace("\n", "\n,"),
    ],
)
def test_a_sheet_reads_the_same_however_it_was_saved(tmp_path, change):
    assert describe_rows(checked(tmp_path, change(SHEET))) == describe_rows(
        checked(tmp_path, SHEET)
    )


def test_casava_sheets_join_two_indexes_and_name_their_flowcell(run, tmp_path):
    text = "FCID,Lane,SampleID,Index,SampleProject\nAFC1,1,a,AAAA-CCCC,P\n"
    assert checked(tmp_path, text, run).lanes[1].rows[0].barcode.indexes == ("AAAA", "CCCC")
    with pytest.raises(InputError, match="row 2: FCID is 'FC2', but the run's flowcell is FC1"):
        checked(tmp_path, text.replace("AFC1", "FC2"), run)


def test_every_problem_is_told_at_once_with_its_row(run, tmp_path):
    rows = [
        "1,a,AAAA,CCCC",
        "1,b,AAAT,CCGG",
        "1,c,AAAA,CCCC",
        "1,../d,GGGG,GGGG",
        "1,e,GGNN,AAAA",
        "1,f,TTTTT,TTTT",
        "2,g,CCCC,AAAA",
        ",h,CCCC,AAAA",
        "1,i,CCCC,TTTT,/etc",
        "1,j,CGCG,TTTT,P,extra",
        "1,undetermined,TGTG,AAAA",
        "1,k,GTGT,GAGA",
        "1,k,GTGT,GAGA",
    ]
    settings = "FindAdaptersWithIndels,1\nOverideCycles,Y2;I4;I4\nAdapterStringency,2"
    header = "Lane,Sample_ID,Index,Index2,Sample_Project"
    with pytest.raises(InputError) as error:
        checked(tmp_path, sheet_text(rows, settings, header), run)
    expected = [
        "has 14 problems",
        "row 2: Seal does not implement FindAdaptersWithIndels",
        "row 3: Seal does not know the setting 'OverideCycles' (did you mean OverrideCycles?)",
        "row 4: AdapterStringency is '2', but must be from 0.5 to 1",
        "row 8: b (AAAT+CCGG) and a (AAAA+CCCC) of row 7 collide: their indexes differ in only 2 "
        "bases. They can be told apart with --mismatches 0",
        "row 9: c (AAAA+CCCC) and a (AAAA+CCCC) of row 7 have the same index",
        "row 10: Sample_ID '../d' can't name a file",
        "row 11: Index 'GGNN' has 'N' in it. N is no wildcard",
        "row 12: Index has 5 bases, but the run read 4",
        "row 13: the run has no lane 2",
        "row 14: Lane is ''",
        "row 15: Sample_Project '/etc' can't name a folder",
        "row 16: there are more cells than the header has names",
        "row 17: Undetermined is the name",
        "row 19: k (GTGT+GAGA) repeats row 18",
    ]
    for line, start in zip(str(error.value).splitlines(), expected, strict=True):
        assert start in line


@pytest.mark.parametrize(
    ("rows", "settings", "message"),
    [
        (["a,AAAA,CCCC", "b"], "", "share a lane, so each needs an index"),
        (["a,AAAA,CCCC", "b,AAA"], "", "the same index in the cycles that both use"),
        (["a,AAAA"], "OverrideCycles,Y2;I4;I4", "indexes of 4 and 4 bases, but the row's have 4"),
        (["a,AAAA"], "OverrideCycles,Y2;I4;N3", "covers 2, 4, 3 cycles, .* have 2, 4, 4"),
        (["a,AAAA"], "OverrideCycles,N2;I4;N4", "leaves no read"),
        (["a,AAAA"], "OverrideCycles,Y*;I4;N4", "Write it like"),
        (["a,AAAA"], "Read1UMILength,1", "does not implement Read1UMILength = 1. Use Override"),
        (["a,AAAA"], "FastqCompressionFormat,dragen", "does not implement FastqCompressionFormat"),
        (["a,AAAA"], "TrimUMI,1\nTrimUMI,0", "set twice"),
        ([], "", "no samples follow"),
    ],
)
def test_what_cannot_be_done_is_refused(run, tmp_path, rows, settings, message):
    with pytest.raises(InputError, match=message):
        checked(tmp_path, sheet_text(rows, settings), run)


def test_a_v1_sheets_unknown_setting_is_only_a_note(tmp_path):
    plan = checked(tmp_path, "[Settings]\nAligner,bwa\nReverseComplement,0\n[Data]\nSample_ID\na\n")
    assert len(plan.notes) == 1
    assert "row 2: Seal does not know the setting 'Aligner'" in plan.notes[0]


@pytest.mark.parametrize("cell", ["#N/A", "#REF!", "#DIV/0!", "#NAME?"])
def test_a_failed_formula_does_not_turn_its_row_into_a_comment(tmp_path, cell):
    sheet = tmp_path / "sheet.csv"
    sheet.write_text(f"Sample_ID,Index\n#old,GGGGCCCC\na,ACGTACGT\n{cell},TTTTAAAA\n")
    with pytest.raises(InputError, match="a problem:\n  row 4: Sample_ID '#"):
        check_sample_sheet(sheet)
