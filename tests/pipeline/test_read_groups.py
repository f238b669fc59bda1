import pytest

from seal_py.formats.fastq import FastqFiles
from seal_py.pipeline.read_groups import (
    Origin,
    complete_read_group,
    derive_read_groups,
    parse_read_group,
    sample_name,
)


@pytest.mark.parametrize(
    ("file", "name"),
    [
        ("NA12878_R1.fastq.gz", "NA12878"),
        ("007_S12_L004_R1_001.fastq.gz", "007"),
        ("a.b_R1_c_S1_R1_001.FASTQ.GZ", "a.b_R1_c"),
        ("tiny_n_L001_R1_xxx.fastq.gz", "tiny_n"),
        ("SRR1_1.fq", "SRR1"),
        ("R1.fq", "R1"),
    ],
)
def test_the_sample_is_named_after_its_file(file, name):
    assert sample_name(FastqFiles((f"/runs/{file}", "/runs/mate.fq")), "/out.bam") == name


@pytest.mark.parametrize(
    ("lines", "origin"),
    [
        (
            ["A1:2:FC:3:4:5:6 1:N:0:AC+GT"] * 2 + ["A1:2:FC:3:4:5:7 1:N:0:AN+GT"],
            ("FC", "3", "AC+GT"),
        ),
        (["A1:2:FC:3:4:5:6", "A1:2:FC:4:4:5:6"], ("FC", "", "")),
        (["HWI-1:7:4:5:6#0/1"], ("HWI-1", "7", "")),
        (["A1:2:FC:3:4:5:6", "SRR1.1"], ("", "", "")),
        ([], ("", "", "")),
    ],
)
def test_the_origin_is_what_all_names_agree_on(lines, origin):
    assert Origin.of(lines) == Origin(*origin)


def test_read_groups_differ_and_claim_no_lane_that_they_may_not_be():
    names = ["s_S1_L001_R1_001.fq", "s_S1_L001_R1_002.fq", "s_S1_R1_001.fq"]
    lanes = [FastqFiles((name,)) for name in names]
    groups = derive_read_groups(lanes, [Origin("FC", "1")] * 3, "s")
    assert [(group["ID"], group["PU"]) for group in groups] == [
        ("FC.1", "FC.1.s"),
        ("FC.1-2", "FC.1.s"),
        ("FC", "FC.s"),
    ]


@pytest.mark.parametrize(
    ("first_lanes", "ids"),
    [
        ({"joined_R1.fq": "1"}, ["FC"]),
        ({"a_R1.fq": "1", "b_R1.fq": "1"}, ["FC", "FC-2"]),
        ({"cell1_R1.fq": "1", "L2_R1.fq": "1"}, ["FC", "FC-2"]),
        ({"s.lane3.1.fq": "3"}, ["FC.3"]),
        ({"a.fq": "1", "b.fq": "2"}, ["FC.1", "FC.2"]),
    ],
)
def test_first_reads_alone_do_not_show_that_a_file_is_one_lane(first_lanes, ids):
    lanes = [FastqFiles((name,)) for name in first_lanes]
    origins = [Origin("FC", lane) for lane in first_lanes.values()]
    assert [group["ID"] for group in derive_read_groups(lanes, origins, "s")] == ids


def test_a_users_read_group_gains_only_what_it_lacks():
    group = complete_read_group(parse_read_group(r"@RG\tID:a b\tSM:x\tPL:ELEMENT"), "guess", None)
    assert group == {"ID": "a b", "SM": "x", "PL": "ELEMENT", "LB": "x"}
