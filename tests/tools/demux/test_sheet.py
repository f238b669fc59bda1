"""Reading sample sheets, and what --check says of them."""

import pytest

from seal_py.core.errors import InputError
from seal_py.tools.demux.check import check_sample_sheet, describe_rows
from tests.fuzzing import damaged, fuzz
from tests.support import seal
from tests.tools.demux.runs import places, records, report, run_demux, sheet_text, write_run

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


@pytest.mark.parametrize("word", ["dragen", "DRAGEN-Interleaved"])
def test_a_sheet_that_asks_for_ora_gets_gzip_and_a_note(run, word):
    output, _ = run_demux(run, SHEET.replace("[Data]", f"FastqCompressionFormat,{word}\n[Data]"))
    assert places(output) == {"007": [1], "a_S2_L001.v1.2": [0], "Undetermined": []}
    assert "written as gzip" in (output / "Reports/job.json").read_text()


def test_quoted_commas_dots_underscores_and_leading_zeros_stay_as_typed(run):
    output, _ = run_demux(run, SHEET)
    assert places(output) == {"007": [1], "a_S2_L001.v1.2": [0], "Undetermined": []}
    assert [(row["RGSM"], row["Read1File"]) for row in report(output, "fastq_list.csv")] == [
        ("007", "../Project X/007_S1_L001_R1_001.fastq.gz"),
        ("a_S2_L001.v1.2", "../a_S2_L001.v1.2_S2_L001_R1_001.fastq.gz"),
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
        (["a,AAAA"], "FastqCompressionFormat,zip", "does not implement FastqCompressionFormat"),
        (["a,AAAA"], "TrimUMI,1\nTrimUMI,0", "set twice"),
        ([], "", "no samples follow"),
        (["a,AAAA"], "OverrideCycles,R1:Y2;I4;N4", "with a label on every part"),
        (["a,AAAA"], "OverrideCycles,R1:Y2;I1:I4;I1:N4", "parts for R1, I1, I1, .* are R1, I1, I2"),
        (["a,AAAA"], "OverrideCycles,I4;N4;Y2", "in the order of sequencing: R1, I1, I2"),
        (["a,AAAA"], "Index2ColumnReverseComplement,maybe", "must be n or y"),
        (["a,SI-TT-B3"], "", "SI-TT-B3 is the name of a 10x Genomics index set"),
        (["a,AA\xa0AA"], "", "Index .* it has a no-break space"),
        (["a\xa0b,AAAA"], "", "Sample_ID .* it has a no-break space"),
    ],
)
def test_what_cannot_be_done_is_refused(run, tmp_path, rows, settings, message):
    with pytest.raises(InputError, match=message):
        checked(tmp_path, sheet_text(rows, settings), run)


@pytest.mark.parametrize(
    "reads", ["", "Read1Cycles,3\nRead2Cycles,2\nIndex1Cycles,5\nIndex2Cycles,4"]
)
@pytest.mark.parametrize(
    ("shape", "cycles"),
    [
        ("Y3 I5 I4 Y2", "R1:Y2N1;I1:I4N1;I2:I4;R2:Y2"),
        ("Y3 I5 I4 Y2", "i2: i4;r2:y2;i1:i4n1;r1:y2n1"),
        ("I5 I4 Y3 Y2", "R1:Y2N1;I1:I4N1;I2:I4;R2:Y2"),
        ("I5 I4 Y3 Y2", "I1:I4N1;I2:I4;R1:Y2N1;R2:Y2"),
        ("I5 I4 Y3 Y2", "I4N1;I4;Y2N1;Y2"),
    ],
)
def test_cycles_may_have_labels_and_the_indexes_may_come_first(tmp_path, shape, cycles, reads):
    bases = {"Y3": "ACG", "I5": "AAAAT", "I4": "CCCC", "Y2": "GT"}
    run = write_run(tmp_path / "run", shape, [" ".join(map(bases.get, shape.split()))])
    sheet = f"[Reads]\n{reads}\n" + sheet_text(["a,AAAA,CCCC"], f"OverrideCycles,{cycles}")
    assert checked(tmp_path, sheet).samples[0].labels == ("R1", "R2")
    output, _ = run_demux(run, sheet)
    found = [records(output / f"a_S1_L001_R{read}_001.fastq.gz")[0] for read in (1, 2)]
    assert [(header.split()[1], bases) for header, bases, _ in found] == [
        ("1:N:0:AAAA+CCCC", "AC"),
        ("2:N:0:AAAA+CCCC", "GT"),
    ]


@pytest.mark.parametrize(
    ("i5_read", "settings", "flag", "sample"),
    [
        ("I4", "Index2ColumnReverseComplement,N\nRunInfoIndex2ReverseComplement,N", "auto", "read"),
        ("I4", "RunInfoIndex2ReverseComplement,Y", "auto", "turned"),
        ("I4", "Index2ColumnReverseComplement,Y", "auto", "turned"),
        ("R4", "RunInfoIndex2ReverseComplement,N", "auto", "read"),
        ("R4", "Index2ColumnReverseComplement,N", "auto", "turned"),
        ("R4", "Index2ColumnReverseComplement,Y", "auto", "read"),
        ("I4", "Index2ColumnReverseComplement,Y", "as-read", "read"),
    ],
)
def test_the_sheet_may_say_which_way_the_i5_was_read_and_is_listed(
    tmp_path, i5_read, settings, flag, sample
):
    run = write_run(tmp_path / "run", f"Y1 I4 {i5_read}", ["A AAAA CCCA"])
    output, _ = run_demux(
        run, sheet_text(["read,AAAA,CCCA", "turned,AAAA,TGGG"], settings), i5=flag
    )
    assert places(output)[sample] == [0]


IDENTITIES = "Sample_ID,Index,Sample_Project,RGSM,RGLB"


def test_the_list_has_the_sheets_samples_libraries_and_projects(run):
    rows = ["t1,AAAA,P,Tumour,=prep 1", "t2,GGGG,P,Tumour,", "Tumour,CCCC,Q,,", "n,TTTT,Q,,L"]
    output, record = run_demux(run, sheet_text(rows, header=IDENTITIES))
    columns = "RGSM", "RGLB", "Sample_Project", "Name_In_Project"
    assert [[row[name] for name in columns] for row in report(output, "fastq_list.csv")] == [
        ["P.Tumour", "'=prep 1", "P", "Tumour"],
        ["P.Tumour", "t2", "P", "Tumour"],
        ["Q.Tumour", "UnknownLibrary", "Q", "Tumour"],
        ["n", "L", "Q", "n"],
    ]
    assert record["samples"][1] == {"sample": "t2", "project": "P", "read_group_sample": "Tumour"}
    seal("demux", run, "-o", output, "--library", "again")
    assert [row["RGLB"] for row in report(output, "fastq_list.csv")][2:] == [
        *("Tumour.again", "L.again")
    ]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (["a,AAAA,,x", "a,CCCC,,y"], "row 6: a has the RGSM 'y' here, and 'x' in row 5"),
        (["a,AAAA,,,x", "a,CCCC"], "row 6: a has the RGLB '' here, and 'x' in row 5"),
        (["a,AAAA,,=A1"], "RGSM '=A1' can't name a file"),
        (["a,AAAA,,,#N/A"], "RGLB '#N/A' can't name a library"),
    ],
)
def test_reads_that_share_files_must_be_one_sample_and_library(tmp_path, rows, message):
    with pytest.raises(InputError, match=message):
        checked(tmp_path, sheet_text(rows, header=IDENTITIES))


def test_fuzzed_cycles_settings_and_identities(run, tmp_path):
    settings = "OverrideCycles,I2:I4;R1:U1Y1;I1:I3N1\nIndex2ColumnReverseComplement,Y"
    rows = ["a,AAA,GGGG,P,x,lib", "b,CCC,TTTT,P,x,"]
    text = sheet_text(rows, settings, "Sample_ID,Index,Index2,Project,RGSM,RGLB").encode()

    def attempt(rng):
        (tmp_path / "sheet.csv").write_bytes(damaged(text, rng))
        describe_rows(check_sample_sheet(tmp_path / "sheet.csv", rng.choice([run, None])))

    assert fuzz(attempt, rounds=400) > 20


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
