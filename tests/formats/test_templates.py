import numpy as np
import pysam
import pytest
from hypothesis import given
from hypothesis import strategies as st

from seal_py.core.batch import Column
from seal_py.core.errors import InputError
from seal_py.core.sorting import sort_batches
from seal_py.formats.alignments._records import BadRecord, parse_sam, print_sam, whole_records
from seal_py.formats.fastq.mixed import leading_templates
from seal_py.formats.templates._kernels import BadRow, Oddity, strip_records, with_tags
from seal_py.formats.templates.unaligning import GroupLanes, joined
from tests.formats.test_fastq import as_text, one_chunk, unpack
from tests.fuzzing import damaged, fuzz

CONTIGS = Column.of([b"c"])
LANES = GroupLanes.of({"b": 1, "a": 0}, 2)


def records_of(*lines):
    text = "".join(line.replace(" ", "\t") + "\n" for line in lines)
    return parse_sam(np.frombuffer(text.encode(), np.uint8), CONTIGS, np.zeros(1, np.int32))


def tags_of(reads, row=0):
    """As SAM prints them."""
    record = records_of("r 4 * 0 0 * * 0 0 * *")[0][4:] + (reads.tags[row] if reads.tags else b"")
    checked = whole_records(Column.of([len(record).to_bytes(4, "little") + record]).data, 1)
    return print_sam(checked, CONTIGS, 1).tobytes().decode("latin-1").rstrip("\n").split("\t")[11:]


def tags_from(*name_lines, copy=False):
    mates = one_chunk(*(as_text([(line, "A", "I")]) for line in name_lines)).reads()
    return [tags_of(reads) for reads in with_tags(mates, copy)]


def unaligned(*lines, rows_at_once=1, is_aligned=True):
    """Each template's lane and reads."""
    rows = sort_batches([strip_records(records_of(*lines), LANES, is_aligned)[0]])
    batches = (
        rows.slice(at, min(at + rows_at_once, len(rows)))
        for at in range(0, len(rows), rows_at_once)
    )
    return sorted(
        (lane, *((*unpack(reads)[row], *tags_of(reads, row)) for reads in mates if reads.name(row)))
        for lane, mates in joined(batches, ["x.bam"] * 3)
        for row in range(len(mates[0]))
    )


@pytest.mark.parametrize(
    ("name", "umi"),
    [
        ("M:1:FC:1:1101:5:6:ACGT+rTTN 1:N:0:AC", "ACGT-TTN"),  # BCL Convert
        ("M:1:FC:1:1101:5:6:ACG", "ACG"),
        ("M:1:FC:1:1101:5:6:AAAACC_GGTTAA", "AAAACC-GGTTAA"),  # fastp
        ("M:1:FC:1:1101:5:6:UMI_AAAACC_GGTTAA", "AAAACC-GGTTAA"),
        ("V350000001L3C001R0010000000:ACGTAC", "ACGTAC"),
        ("M:1:FC:1:1101:5:6_ACGT/1", "ACGT"),  # UMI-tools
        ("SRR1.7_ACGTAC length=9", "ACGTAC"),
        ("SRR1.7_AACCGGTT_ACGTAC", "AACCGGTT-ACGTAC"),
        ("M:1:FC:1:1101:5:6:ACG-TTA", "ACG-TTA"),  # fgbio
        ("M:1:FC:1:1101:5:6+ACGTTA", "ACGTTA"),
        ("M:1:FC:1:1101:5:6\tBC:Z:GG\tRX:Z:AC+GT\tQX:Z:IIII", "AC-GT"),
        ("M:1:FC:1:1101:5:6:GGGG 1:N:0:AC RX:Z:ACGT", "ACGT"),
        ("M:1:FC:1:1101:5:6 1:N:0:ACGTAC+ACGTAC", None),
        ("M:1:FC:1:1101:5:6:other_A", None),
        ("HWI:7:4:5:6#ACGTAC+ACGTAC/1", None),
        ("read_7_A", None),
        ("ACGTACGT xRX:Z:ACGT RX:Z:", None),
    ],
)
def test_a_umi_is_found_and_written_as_sam_spells_it(name, umi):
    assert tags_from(name) == [[f"RX:Z:{umi}"] if umi else []]


def test_a_umi_that_one_mate_has_is_both_mates():
    assert tags_from("r", "r RX:Z:ACGT") == tags_from("r RX:Z:ACGT", "r") == [["RX:Z:ACGT"]] * 2


@pytest.mark.parametrize(
    ("comment", "tags"),
    [
        (
            "BC:Z:AC\tXY:i:-7\tRX:Z:GG\tCO:Z:two words",
            ["RX:Z:GG", "BC:Z:AC", "XY:i:-7", "CO:Z:two words"],
        ),
        ("BX:Z:AC-1 ZB:B:s,1,2 BX:Z:again", ["BX:Z:AC-1", "ZB:B:s,1,2"]),
        ("1:N:0:ACGT CB:Z:AC", ["CO:Z:1:N:0:ACGT", "CB:Z:AC"]),
        ("RG:Z:old\tNM:i:3\tXY:i:x", ["CO:Z:XY:i:x"]),
    ],
)
def test_a_comments_other_tags_are_copied_when_asked(comment, tags):
    assert tags_from(f"r/1 {comment}", copy=True) == [tags]
    assert tags_from(f"r/1 {comment}") == [[tag for tag in tags if tag.startswith("RX")]]


@given(
    st.lists(st.sampled_from(["RX:Z:", "ZB:B:i", ",1", "XY:f:", " ", "\t", "A", "_", "\0", "é"]))
)
def test_any_comment_gives_well_formed_tags(parts):
    (tags,) = tags_from("r " + "".join(parts), copy=True)
    line = "\t".join([*["r", "4", "*", "0", "0", "*", "*", "0", "0", "*", "*"], *tags])
    read = pysam.AlignedSegment.fromstring(line, pysam.AlignmentHeader())
    assert len(dict(read.get_tags())) == len(tags)


@pytest.mark.parametrize(
    ("names", "templates"),
    [
        (["a/1", "a/2", "b/1", "c/2", "c/1"], [(0, 1), (2,), (4, 3)]),
        (["a 2:N:0:A", "a 1:N:0:A", "b 1:N:0:A", "b 1:N:0:A"], [(1, 0), (2,), (3,)]),
        (["SRR1.7.1", "SRR1.7.2", "SRR1.1", "SRR1.2"], [(0, 1), (2,), (3,)]),
        (["a", "a", "a"], None),
    ],
)
def test_neighbours_are_mates_by_their_names_and_labels(names, templates):
    text = as_text((name, "A" * row, "I" * row) for row, name in enumerate(names))
    mates = leading_templates(np.frombuffer(text, np.uint8))
    rows = mates and zip(*map(unpack, mates), strict=True)
    assert (mates and [tuple(len(r[1]) for r in row if r[0]) for row in rows]) == templates


@pytest.mark.parametrize("rows_at_once", [1, 2, 3, 100])
def test_records_become_the_reads_that_were_sequenced(rows_at_once):
    assert unaligned(
        "p 1171 c 9 60 11M = 1 0 AACGTTTGGCN ABCDEFGHIJK RG:Z:a NM:i:0 BC:Z:GG MC:Z:4M RX:Z:AC_GT",
        "p 2145 c 1 60 2H2M = 9 0 CC II RG:Z:a",
        "p 353 c 5 0 4M = 9 0 * * RG:Z:a",
        "p 99 c 1 60 4M = 9 0 ACCC IIII OQ:Z:1234 RG:Z:a XT:i:3 MI:Z:7 XM:i:0",
        "p 73 c 1 60 1M = 9 0 G I RG:Z:b XM:Z:GG XT:A:U",
        "old/2 141 * 0 0 * * 0 0 GG II",
        "old/1 77 * 0 0 * * 0 0 TT II",
        "s:ACGT 16 c 1 60 2M * 0 0 AC IJ OQ:Z:12",
        "s:ACGT 0 c 1 60 2M * 0 0 AC *",
        rows_at_once=rows_at_once,
    ) == [
        (
            0,
            ("p", "ACCC", "1234", "RX:Z:AC-GT", "XT:i:3"),
            ("p", "NGCCAAACGTT", "KJIHGFEDCBA", "RX:Z:AC-GT", "BC:Z:GG"),
        ),
        (1, ("p", "G", "I", "XM:Z:GG")),
        (2, ("old", "TT", "II"), ("old", "GG", "II")),
        (2, ("s:ACGT", "AC", '""', "RX:Z:ACGT")),
        (2, ("s:ACGT", "GT", "21", "RX:Z:ACGT")),
    ]


def test_a_molecules_number_stays_on_reads_that_were_never_aligned():
    line = "r 4 * 0 0 * * 0 0 A I MI:Z:7"
    assert unaligned(line, is_aligned=False) == [(2, ("r", "A", "I", "MI:Z:7"))]


def test_what_is_odd_is_counted():
    lines = ["a 0 c 1 60 2H1M * 0 0 A I RG:Z:a", "b 0 c 1 60 1M1H * 0 0 A * RG:Z:z"]
    _, lanes, oddities = strip_records(records_of(*lines), LANES, True)
    assert lanes.tolist() == [[1, 1], [0, 0], [1, 0]]
    assert dict(zip(Oddity, oddities.tolist(), strict=True)) == {
        Oddity.HARD_CLIPPED: 2,
        Oddity.WITHOUT_QUALITIES: 1,
        Oddity.UNLISTED_GROUP: 1,
    }


@pytest.mark.parametrize("flags", [(77, 77), (77, 141, 141), (77, 141, 77, 141)])
@pytest.mark.parametrize("rows_at_once", [1, 2, 3])
def test_a_name_that_two_pairs_have_is_refused(flags, rows_at_once):
    with pytest.raises(InputError, match=r"x\.bam: more than one pair .* is called twice"):
        unaligned(*(f"twice {flag} * 0 0 * * 0 0 A I" for flag in flags), rows_at_once=rows_at_once)


@pytest.mark.parametrize(
    ("bases", "cause"), [("A=", "as ="), ("AA=", "as ="), ("A" * 1001, "long")]
)
def test_a_read_that_cannot_be_aligned_is_refused(bases, cause):
    with pytest.raises(BadRow, match=cause):
        unaligned(f"r 4 * 0 0 * * 0 0 {bases} *")


def test_damaged_comments_and_neighbours():
    names = ["M:1:FC:1:2:3:4:AC+rGT/1", "M:1:FC:1:2:3:4:AC+rGT/2", "SRR1.7.1 1:N:0:A", "SRR1.7.2"]
    comments = ["", " RX:Z:AC_GT ZB:B:i,1,2\tXY:f:1 text", "\tXH:H:1A\tXA:A:x"]
    whole = as_text((name + comment, "AC", "II") for comment in comments for name in names)

    def attempt(rng):
        mates = leading_templates(np.frombuffer(damaged(whole, rng), np.uint8).copy())
        for reads in with_tags(mates, True) if mates else ():
            for row in range(len(reads)):
                tags_of(reads, row)

    assert fuzz(attempt, 200)


def test_damaged_records():
    whole = records_of(
        "p/2 147 c 9 60 1H5M = 1 0 AACGT ABCDE RG:Z:a OQ:Z:IIIII BC:Z:GG RX:Z:AC_GT",
        "p/1 99 c 1 60 4M = 9 0 ACCC * RG:Z:a ZB:B:s,1,2 MI:Z:7",
        "s:ACGT 4 * 0 0 * * 0 0 * *",
    ).data.tobytes()

    def attempt(rng):
        try:
            records = whole_records(np.frombuffer(damaged(whole, rng), np.uint8).copy(), 1)
        except BadRecord:
            return
        rows = sort_batches([strip_records(records, LANES, True)[0]])
        for _, mates in joined([rows], ["x.bam"] * 3):
            for reads in mates:
                assert all(len(bases) == len(quals) for _, bases, quals in unpack(reads))
                tags_of(reads)

    assert fuzz(attempt, 500, (InputError, BadRow))
