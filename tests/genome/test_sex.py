from types import SimpleNamespace

import numpy as np
import pytest

from seal_py.core.batch import Column
from seal_py.core.errors import InputError
from seal_py.formats.alignments.header import Header
from seal_py.genome.builds import BUILDS, BY_ACCESSION, BY_LENGTH
from seal_py.genome.copies import CopyCounter
from seal_py.genome.intervals import Intervals
from seal_py.genome.loci import locus
from seal_py.genome.sex import Copies
from seal_py.genome.sex_ploidy import choose_ploidy, read_regions

GRCH38 = {"a": 248_956_422, "b": 156_040_895, "c": 57_227_415}
T2T = {"CP068277.2": 248_387_328, "CP068255.2": 154_259_566, "CP086569.2": 62_460_029}
SMALL = {"chr1": 600_000, "chrX": 400_000, "chrY": 1_000_000}
MAN, WOMAN = Copies(1.0, 1.0), Copies(2.0, 0.0)
# A BAM record with the name "r", the CIGAR 100M and no bases.
RECORD = np.dtype("<i4,<i4,<i4,u1,u1,<u2,<u2,<u2,<i4,<i4,<i4,<i4,S2,<u4")


def reads_on(*spans):
    """Each span is a contig, a start, an end and a depth. The reads come in no order."""
    rng = np.random.default_rng(1)
    starts = np.concatenate(
        [locus(n, rng.integers(a, b, int((b - a) * depth / 100))) for n, a, b, depth in spans]
    )
    records = np.full(
        len(starts), np.array((38, 0, 0, 2, 60, 0, 1, 0, 0, -1, -1, 0, "r", 1600), RECORD)
    )
    records["f1"], records["f2"] = np.divmod(rng.permutation(starts), 1 << 32)
    return Column(records.view(np.uint8), np.arange(len(starts) + 1) * RECORD.itemsize)


def intervals(spans):
    return Intervals.of([(locus(n, a), locus(n, b)) for n, a, b, *_ in spans])


def counter_for(lengths, known=None, targets=None):
    header = Header(tuple({"SN": name, "LN": str(length)} for name, length in lengths.items()))
    return CopyCounter.plan(header, known and intervals(known), targets and intervals(targets))


def measure(lengths, spans, **where):
    counter = counter_for(lengths, **where)
    return counter.copies(counter.count(reads_on(*spans)))


def test_each_human_chromosome_has_a_length_and_accessions_of_its_own():
    assert (len(BY_LENGTH), len(BY_ACCESSION)) == (3 * 24, 2 * 3 * 24)
    names = "NC_000014.8", "NC_000007.14", "CM000686.2", "NC_060947.1", "CP068277.2"
    assert [(BY_ACCESSION[each].build.name[:6], BY_ACCESSION[each].name) for each in names] == [
        ("GRCh37", "14"),
        ("GRCh38", "7"),
        ("GRCh38", "y"),
        ("T2T-CH", "x"),
        ("T2T-CH", "1"),
    ]
    for build in BUILDS[:2]:  # Their Y's regions are copies of X's.
        assert np.diff(build.x_pars).tolist() == np.diff(build.y_pars).tolist()


@pytest.mark.parametrize("lengths", [GRCH38, T2T])
@pytest.mark.parametrize(("x", "y", "sex"), [(1, 1, "male"), (2, 0, "female"), (2, 1, "unknown")])
def test_a_thin_genome_gives_its_copies_whatever_lies_on_ys_far_arm(lengths, x, y, sex):
    one, (autosome, x_length, y_length) = 0.005, lengths.values()
    spans = [(0, 0, autosome, 2 * one), (1, 0, x_length, x * one), (2, 0, 27_000_000, y * one)]
    spans += [(2, 11_000_000, 11_001_000, 500), (2, 30_000_000, y_length, (1 - y) * one)]
    copies = measure(lengths, spans)
    assert copies == pytest.approx((x, y), abs=0.12)
    assert copies.sex == sex


@pytest.mark.parametrize("names", [SMALL, ("NC_060925.1", "NC_060947.1", "NC_060948.1")])
@pytest.mark.parametrize("has_reference", [True, False])
@pytest.mark.parametrize(("x", "y", "sex"), [(1, 1, "male"), (2, 0.02, "female")])
def test_a_y_that_is_mostly_n_gives_the_sex_with_or_without_a_reference(
    names, has_reference, x, y, sex
):
    spans = [(0, 0, 600_000, 2), (1, 0, 400_000, x), (2, 0, 410_000, y)]
    lengths = dict(zip(names, SMALL.values(), strict=True))
    assert measure(lengths, spans, known=spans if has_reference else None).sex == sex


def panel(depths, contig=0):
    return [(contig, 2000 * n, 2000 * n + 1000, depth) for n, depth in enumerate(depths, 1)]


def test_a_panel_with_y_and_no_x_shows_a_man_stated_female():
    spans = panel([80] * 12) + panel([40], contig=2)
    copies = measure(SMALL, spans, targets=spans)
    assert (copies.x, copies.sex) == (None, "male")
    assert "stated to be female, but it has 1.0 copies of Y" in copies.conflict("female")
    assert copies.conflict("male") is copies.conflict("unknown") is None


def test_two_targets_on_x_say_nothing_in_a_panel_whose_capture_is_uneven():
    even, uneven = (panel(each * 10) + panel([50, 50], 1) for each in ([100] * 3, [40, 100, 250]))
    assert measure(SMALL, even, targets=even).x == pytest.approx(1, abs=0.1)
    assert measure(SMALL, uneven, targets=uneven).x is None


@pytest.mark.parametrize(("x", "y"), [(1, 1), (2, 0), (2, 1)])
def test_targets_on_no_autosome_still_give_the_copies(x, y):
    spans = [(0, 0, 600_000, 4), (1, 0, 400_000, 2 * x), (2, 0, 400_000, 2 * y)]
    for targets in spans[1:], spans[1:2]:
        assert measure(SMALL, spans, known=spans, targets=targets) == pytest.approx((x, y), abs=0.1)


def test_reads_on_one_chromosome_or_a_few_genes_measure_nothing():
    assert measure(GRCH38, [(1, 0, 150_000_000, 0.01)]) == Copies()
    assert measure(GRCH38, [(n, 5_000_000, 5_100_000, 30) for n in range(3)]) == Copies()


def test_a_sorted_genome_needs_only_a_sixth_read_for_the_same_counts():
    lengths = {str(n): length for n, length in enumerate(BUILDS[1].lengths)}
    counter = counter_for(lengths)
    splits = Intervals.whole(lengths).in_pieces(2_000_000)
    needed = Intervals.of([each for each in splits.tolist() if counter.needs(*each)])
    assert needed.bases < sum(lengths.values()) / 6
    assert not Intervals.of(counter.rows - [1000, 0]) - needed


def choose(copies, lengths=GRCH38, **given):
    usual = {"ploidy": 2, "sex": "unknown", "sex_ploidy": "auto"}
    options = SimpleNamespace(
        **usual | dict.fromkeys(["haploid_regions", "ploidy_regions"]) | given
    )
    return choose_ploidy(options, lengths, copies, read_regions(options, lengths))


@pytest.mark.parametrize(
    ("copies", "stated", "x", "y", "is_conflict"),
    [
        (MAN, "unknown", 1, 1, False),
        (MAN, "male", 1, 1, False),
        (MAN, "female", 2, 2, True),
        (WOMAN, "unknown", 2, 0, False),
        (WOMAN, "female", 2, 0, False),
        (WOMAN, "male", 2, 2, True),
        (Copies(2.0, 1.0), "unknown", 2, 1, False),
        (Copies(2.0, 1.0), "male", 2, 1, True),
        (Copies(1.0, 0.0), "unknown", 2, 2, False),
        (Copies(1.0, 0.0), "female", 2, 0, True),
        (Copies(1.0, 0.0), "male", 1, 1, True),
        (Copies(1.0, None), "unknown", 2, 2, False),
        (Copies(1.0, None), "male", 1, 1, False),
        (Copies(2.0, None), "male", 2, 2, True),
        (Copies(1.5, 0.3), "male", 1, 1, False),
        (Copies(None, 1.0), "female", 2, 2, True),
        (Copies(None, 0.0), "unknown", 2, 0, False),
        (Copies(), "unknown", 2, 2, False),
        (Copies(), "male", 1, 1, False),
        (Copies(), "female", 2, 0, False),
    ],
)
def test_ploidy_follows_clear_copies_and_else_the_stated_sex(copies, stated, x, y, is_conflict):
    ploidy, record = choose(copies, sex=stated)
    assert ploidy.at(locus(np.arange(3), 10_000_000)).tolist() == [2, x, y]
    assert (record["x"], record["y"], bool(record["conflict"])) == (x, y, is_conflict)


def test_a_mans_pseudoautosomal_regions_stay_diploid_to_the_base():
    on_x = locus(1, np.array([2_781_479, 2_781_480, 155_701_382, 155_701_383]) - 1)
    on_y = locus(2, np.array([2_781_479, 2_781_480, 56_887_902, 56_887_903]) - 1)
    assert choose(MAN).ploidy.at(np.append(on_x, on_y)).tolist() == [2, 1, 1, 2] * 2
    assert choose(WOMAN).ploidy.at(on_y).tolist() == [0] * 4


def test_other_references_and_the_switch_keep_one_ploidy_and_say_so():
    for ploidy, record in choose(MAN, SMALL, sex="male"), choose(MAN, sex_ploidy="off"):
        assert not ploidy.regions
        assert record["note"].startswith("X was called as diploid, and Y was called as diploid")
    assert choose(WOMAN, ploidy=1).ploidy.at(locus(np.arange(3), 9)).tolist() == [1, 1, 1]
    assert choose(Copies(), {"chr1": 9}).record is None


@pytest.mark.parametrize("flag", ["haploid_regions", "ploidy_regions"])
def test_haploid_regions_spare_a_womans_x(tmp_path, flag):
    (bed := tmp_path / "a.bed").write_text("chr1\t0\t100\t1\nchrX\t0\t400000\t1\n")
    starts = locus(np.arange(2))
    assert choose(MAN, SMALL, **{flag: bed}).ploidy.at(starts).tolist() == [1, 1]
    for copies, stated in (WOMAN, "unknown"), (Copies(), "female"), (Copies(2.0, 1.0), "male"):
        ploidy, record = choose(copies, SMALL, sex=stated, **{flag: bed})
        assert ploidy.at(starts).tolist() == [1, 2]
        assert "were left out" in record["note"]
    ploidy, record = choose(Copies(), SMALL, sex="female", sex_ploidy="off", **{flag: bed})
    assert ploidy.at(starts).tolist() == [1, 1]
    assert "its X was called as haploid" in record["conflict"]


def test_a_ploidy_file_is_honoured_and_not_taken_as_haploid_regions(tmp_path):
    (bed := tmp_path / "a.bed").write_text("b\t0\t9000000\t2\na\t5\t9\t1\na\t9\t12\t0\n")
    loci = np.array([4, 5, 9, 12, locus(1, 8_999_999), locus(1, 9_000_000)])
    assert choose(MAN, ploidy_regions=bed).ploidy.at(loci).tolist() == [2, 1, 0, 2, 2, 1]
    with pytest.raises(InputError, match=r"line 1, seems to give a ploidy of 2.*--ploidy-regions"):
        choose(MAN, haploid_regions=bed)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a\t0\t9\n", "line 1: the fourth column"),
        ("a\t0\t9\t1\na\t9\t12\t3\n", "line 2: .* not '3'"),
        ("a\t0\t90\t1\na\t1\t2\t1\na\t8\t12\t2\n", "lines 1 and 3, overlap"),
    ],
)
def test_an_unclear_ploidy_file_is_refused(tmp_path, text, message):
    (bed := tmp_path / "a.bed").write_text(text)
    with pytest.raises(InputError, match=message):
        choose(MAN, ploidy_regions=bed)
