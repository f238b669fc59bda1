"""Alignments hold a lane only if every read's name, bases, UMI and qualities can be had back."""

import random
import shutil
from dataclasses import astuple

import pysam
import pytest

from seal_py.api import ApplyOptions, JobOptions, SeqalOptions, seqal
from seal_py.core.errors import InputError
from seal_py.pipeline.read_sums import groups_holding, sum_alignments, sum_fastq
from tests.pipeline.bams import first_records, reads_in, write_fastq
from tests.support import shared

ONE = JobOptions(1)
QUALITIES = "the sequencer's qualities"


@pytest.fixture(scope="module")
def lane(sample, tmp_path_factory):
    """Pairs with UMIs in their comments, and reads that are split, empty, odd or of no genome."""
    folder, chance = tmp_path_factory.mktemp("lane"), random.Random(1)
    mates = [first_records(path, 1500) for path in (sample.first, sample.second)]
    for number, pair in enumerate(zip(*mates, strict=True)):
        umi = "".join(chance.choices("ACGT", k=6))
        for record in pair:
            record[0] = f"{record[0].split()[0]} RX:Z:{umi}"
            if number % 10 == 1:
                record[1] = record[1][:70] + mates[0][number - 1][1][70:]
            elif number % 10 == 2:
                record[1] = record[1][:20].lower() + ".N" + record[1][22:]
            elif number % 10 == 3:
                record[1], record[3] = record[1][: number % 40], record[3][: number % 40]
    mates[1][0][1] = mates[1][0][3] = ""
    mates[0][4][1] = "".join(chance.choices("ACGT", k=len(mates[0][4][1])))
    return tuple(str(write_fastq(folder / f"x_R{n}.fq", each)) for n, each in enumerate(mates, 1))


@pytest.fixture(scope="module")
def aligned(sample, lane, tmp_path_factory):
    return align(sample, lane, tmp_path_factory.mktemp("aligned") / "x.bam")


def align(sample, lane, output, **settings):
    seqal(sample.reference, *[*lane, None][:2], output, SeqalOptions(**settings), options=ONE)
    return output


def lack(lane, alignments, reference=None):
    found = sum_alignments(str(alignments), reference and str(reference), ONE)
    return shortfall(sum_fastq([lane], ONE), found)


def shortfall(lanes, groups):
    try:
        groups_holding(lanes, groups, "x")
    except InputError as error:
        return str(error).removeprefix("x does not hold ").removesuffix(".")
    return ""


def test_split_reversed_empty_and_unmapped_reads_are_held(lane, aligned):
    reads = reads_in(aligned)
    for kind in ("is_supplementary", "is_reverse", "is_unmapped"):
        assert any(getattr(read, kind) for read in reads)
    assert [each.reads for each in sum_fastq([lane], ONE)] == [3000]
    assert lack(lane, aligned) == ""


def test_single_reads_are_held_but_not_their_mates(sample, lane, tmp_path):
    singles = align(sample, lane[:1], tmp_path / "x.cram")
    assert lack(lane[:1], singles, sample.reference) == ""
    assert lack(lane, singles, sample.reference) == "every read"


def test_real_reads_are_held_in_cram_whatever_the_splits(tmp_path):
    lane = [str(shared(f"human/NA12878_R{mate}.fastq.gz")) for mate in (1, 2)]
    reference, small = str(shared("human/ref.fa.gz")), JobOptions(2, memory=70 << 20)
    seqal(reference, *lane, tmp_path / "x.cram", options=ONE)
    found = list(sum_alignments(str(tmp_path / "x.cram"), reference, small).values())
    assert found == sum_fastq([lane], ONE) == sum_fastq([lane], small)
    assert found[0].reads == 2 * 25_839


def change_a_base(reads):
    qualities, bases = reads[0].query_qualities, reads[0].query_sequence
    reads[0].query_sequence = bases[:-1] + ("A" if bases[-1] != "A" else "N")
    reads[0].query_qualities = qualities


def clip_a_base(reads):
    qualities, bases = reads[0].query_qualities, reads[0].query_sequence
    reads[0].query_sequence, reads[0].cigarstring = bases[1:], f"1H{len(bases) - 1}M"
    reads[0].query_qualities = qualities[1:]


def swap(field):
    def change(reads):
        first, second = getattr(reads[0], field), getattr(reads[1], field)
        assert first != second
        setattr(reads[0], field, second), setattr(reads[1], field, first)

    return change


def flip(bits):
    return lambda reads: setattr(reads[0], "flag", reads[0].flag ^ bits)


@pytest.mark.parametrize(
    ("change", "lacking"),
    [
        (lambda reads: reads.pop(), "every read"),
        (lambda reads: reads.append(reads[0]), "every read"),
        (lambda reads: reads.__setitem__(0, reads[1]), "every read"),
        (lambda reads: setattr(reads[0], "query_name", "other"), "every read"),
        (lambda reads: reads[0].set_tag("RG", None), "every read"),
        (flip(0x100), "every read"),
        (flip(0xC0), "every read"),
        (flip(0x10), "every base"),
        (change_a_base, "every base"),
        (clip_a_base, "every base"),
        (lambda reads: reads[0].set_tag("RX", None), "every UMI"),
        (lambda reads: reads[0].set_tag("RX", "NNNNNN"), "every UMI"),
        (swap("query_qualities"), QUALITIES),
        (lambda reads: setattr(reads[0], "query_qualities", None), QUALITIES),
        (lambda reads: reads[0].set_tag("OQ", "#" * reads[0].query_length), QUALITIES),
        (lambda reads: reads.reverse(), ""),
    ],
)
def test_one_changed_read_is_noticed(lane, aligned, tmp_path, change, lacking):
    every = reads_in(aligned)
    plain = [read for read in every if read.cigarstring == "150M"][100:102]
    others = [read for read in every if not any(read is each for each in plain)]
    change(plain)
    with pysam.AlignmentFile(tmp_path / "x.bam", "wbu", header=every[0].header) as file:
        for read in (*plain, *others):
            file.write(read)
    assert lack(lane, tmp_path / "x.bam") == lacking


@pytest.mark.parametrize(
    ("settings", "lacking"),
    [
        ({}, QUALITIES),
        ({"keep_qualities": True}, ""),
        (
            {
                "recalibration": ApplyOptions(
                    emit_original_quals=True, static_quantized_quals=(10, 30)
                )
            },
            "",
        ),
    ],
)
def test_recalibrated_qualities_are_not_the_sequencers(sample, tmp_path, settings, lacking):
    lane = str(sample.first), str(sample.second)
    align(sample, lane, tmp_path / "x.cram", known_sites=[sample.sites], **settings)
    assert lack(lane, tmp_path / "x.cram", sample.reference) == lacking


def test_bases_that_a_read_structure_cuts_are_not_held(sample, lane, tmp_path):
    align(sample, lane, tmp_path / "x.bam", read_structure=("2S+T", "+T"))
    assert lack(lane, tmp_path / "x.bam") == "every base"


@pytest.mark.parametrize(
    ("record", "lacking"),
    [
        (["@a 1:N:0:ACGT", "ACGTNACGT", "+", "IIII#III~"], ""),
        (["@a 1:N:0:ACGT", "ACGTRACGT", "+", "IIII#IIII"], "every base"),
        (["@a 1:Y:0:ACGT", "ACGTNACGT", "+", "IIII#IIII"], "the marks of the reads that failed"),
    ],
)
def test_what_the_aligner_leaves_out_is_not_held(sample, tmp_path, record, lacking):
    lane = (str(write_fastq(tmp_path / "x.fq", [record])),)
    found = lack(lane, align(sample, lane, tmp_path / "x.bam", quality_offset=33))
    assert found.startswith(lacking)
    assert bool(found) == bool(lacking)


def test_a_successor_may_hold_more_but_each_lane_counts(sample, lane, aligned, tmp_path):
    more = write_fastq(tmp_path / "more.fq", first_records(sample.first, 5), "abcde")
    seqal(sample.reference, [aligned, more], None, tmp_path / "y.bam", options=ONE)
    old, new = (sum_alignments(str(each), None, ONE) for each in (aligned, tmp_path / "y.bam"))
    assert groups_holding([*old.values()], new, "y") == [*old]
    assert shortfall(new.values(), old) == shortfall([*old.values()] * 2, new) == "every read"


def test_a_damaged_cram_or_another_reference_is_an_error(sample, lane, tmp_path):
    cram = align(sample, lane, tmp_path / "x.cram")
    whole, middle = cram.read_bytes(), cram.stat().st_size // 2
    name, *lines = sample.reference.read_text().splitlines()
    lines[500] = lines[500][::-1]
    (tmp_path / "other.fa").write_text("\n".join([name, *lines, ""]))
    assert lack(lane, cram, shutil.copy(sample.reference, tmp_path / "copy.fa")) == ""
    for reference in (None, tmp_path / "other.fa"):
        with pytest.raises(InputError, match="reference"):
            lack(lane, cram, reference)
    for damaged in (whole[:-38], whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1 :]):
        cram.write_bytes(damaged)
        with pytest.raises(InputError, match=r"x\.cram"):
            lack(lane, cram, sample.reference)


def test_the_sums_are_those_that_cleaned_folders_have_stored(tmp_path):
    record = ["@a:1:ACGTAC 1:Y:0:A", "ACGTN" * 7, "+", "I#5:F" * 7]
    [sums] = sum_fastq([(str(write_fastq(tmp_path / "x.fq", [record])),)], ONE)
    assert astuple(sums) == (
        1,
        "e70afc529235bbff",
        "e2c02222a5210633",
        "f28bfad72e689776",
        "1003470d88380991",
        "e70afc529235bbff",
    )
