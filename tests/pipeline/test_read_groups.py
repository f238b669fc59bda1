import pytest

from seal_py.core.errors import UsageError
from seal_py.pipeline.options import SeqalOptions
from seal_py.pipeline.read_groups import GroupFacts, Origin, make_read_groups, sample_name


def groups_of(files, origins, sample="s", **settings):
    chosen = SeqalOptions(**settings)
    lanes = [
        GroupFacts([file], origin, chosen.fields_of(lane), chosen.line_of(lane))
        for lane, (file, origin) in enumerate(zip(files, origins, strict=True))
    ]
    return make_read_groups(lanes, sample)


@pytest.mark.parametrize(
    ("file", "name"),
    [
        ("NA12878_R1.fastq.gz", "NA12878"),
        ("007_S12_L004_R1_001.fastq.gz", "007"),
        ("a.b_R1_c_S1_R1_001.FASTQ.GZ", "a.b_R1_c"),
        ("tiny_n_L001_R1_xxx.fastq.gz", "tiny_n"),
        ("SRR1_1.fq.zst", "SRR1"),
        ("R1.fq", "R1"),
    ],
)
def test_the_sample_is_named_after_its_file(file, name):
    assert sample_name([f"/runs/{file}", "/runs/mate.fq"], "/out.bam") == name


@pytest.mark.parametrize(
    ("lines", "origin"),
    [
        (
            ["A1:2:FC:3:4:5:6 1:N:0:AC+GT"] * 2 + ["A1:2:FC:3:4:5:7 1:N:0:AN+GT"],
            ("FC", "3", "AC+GT"),
        ),
        (["A1:2:FC:3:4:5:6", "A1:2:FC:4:4:5:6"], ("FC", "", "")),
        (["A1:2:FC:3:4:5:6:UMI_AC_GT\tRX:Z:A"], ("FC", "3", "")),
        (["AV230001:run1:2300000001:2:10102:0100:0000"], ("2300000001", "2", "", "ELEMENT")),
        (["V350000001L3C001R0010000000/1"], ("V350000001", "3", "", "DNBSEQ")),
        (
            ["CL100012345L1C001R001_27", "CL100012345L2C001R001_9"],
            ("CL100012345", "", "", "DNBSEQ"),
        ),
    ],
)
def test_the_origin_is_what_all_names_agree_on(lines, origin):
    assert Origin.of(lines) == Origin(*origin)


@pytest.mark.parametrize("name", ["A1:2:FC:3:4:5:6", "HWI-1:7:4:5:6#0/1", "SRR1.1", "read1"])
def test_ids_differ_between_samples_and_between_runs(name):
    runs = [Origin.of([name.replace("FC", run)], True, run.encode()) for run in ("AC", "GT")]
    ids = {groups_of(["x.fq"], [run], sample)[0]["ID"] for run in runs for sample in "ab"}
    assert len(ids) == 4


def test_read_groups_differ_and_claim_no_lane_that_they_may_not_be():
    names = ["s_S1_L001_R1_001.fq", "s_S1_L001_R1_002.fq", "s_S1_R1_001.fq"]
    assert [(group["ID"], group["PU"]) for group in groups_of(names, [Origin("FC", "1")] * 3)] == [
        ("FC.1.s", "FC.1.s"),
        ("FC.1.s-2", "FC.1.s"),
        ("FC.s", "FC.s"),
    ]


@pytest.mark.parametrize(
    ("first_lanes", "ids"),
    [
        ({"joined_R1.fq": "1"}, ["FC.s"]),
        ({"a_R1.fq": "1", "b_R1.fq": "1"}, ["FC.s", "FC.s-2"]),
        ({"cell1_R1.fq": "1", "L2_R1.fq": "1"}, ["FC.s", "FC.s-2"]),
        ({"s.lane3.1.fq": "3"}, ["FC.3.s"]),
        ({"a.fq": "1", "b.fq": "2"}, ["FC.1.s", "FC.2.s"]),
    ],
)
def test_first_reads_alone_do_not_show_that_a_file_is_one_lane(first_lanes, ids):
    origins = [Origin("FC", lane) for lane in first_lanes.values()]
    assert [group["ID"] for group in groups_of(first_lanes, origins)] == ids


def test_a_users_read_group_gains_only_what_it_lacks():
    lines = [r"@RG\tID:a b\tSM:x\tPL:ELEMENT", ""]
    assert groups_of("ab", [Origin("FC")] * 2, read_groups=lines, libraries=["", "l"]) == [
        {"ID": "a b", "SM": "x", "PL": "ELEMENT", "LB": "x"},
        {"ID": "FC.s", "PU": "FC.s", "SM": "s", "LB": "l", "PL": "ILLUMINA"},
    ]


def test_fields_replace_those_that_are_derived():
    fields = ["pu: unit 7", "DS:a:b", "LB:mine"]
    settings = {
        "platform": "mgi",
        "centre": "Ours",
        "libraries": ["l"],
        "read_group_fields": fields,
    }
    assert groups_of("a", [Origin("FC")], **settings) == [
        {
            "ID": "FC.s",
            "PU": "unit 7",
            "SM": "s",
            "LB": "mine",
            "PL": "DNBSEQ",
            "CN": "Ours",
            "DS": "a:b",
        }
    ]


def test_a_field_may_be_for_one_lane():
    groups = groups_of("ab", [Origin("FC")] * 2, read_group_fields=["2=DS:own", "DS:all", "2=ID:x"])
    assert [(g["ID"], g["PU"], g["DS"]) for g in groups] == [
        ("FC.s", "FC.s", "all"),
        ("x", "FC.s", "own"),
    ]


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"platform": "NovaSeq"}, "SAM knows no platform 'NovaSeq'"),
        ({"read_group_fields": ["PL=ILLUMINA"]}, "not a tag and its value"),
        ({"read_group_fields": ["ID:x"]}, "an ID of its own"),
        ({"read_groups": [r"@RG\tID:a\tCN:x"], "centre": "y"}, "only one of them"),
        ({"read_groups": [r"@RG\tID:a"] * 2, "libraries": ["x", "y"]}, "Two different"),
    ],
)
def test_wrong_fields_are_refused(settings, complaint):
    with pytest.raises(UsageError, match=complaint):
        SeqalOptions(**settings)
