import random
from collections import Counter
from functools import partial

import numpy as np
import pytest

from seal_py.core.errors import InputError
from tests.tools.qc.records import CONTIGS, Read, measure

TARGETS = [(0, 0, 700), (0, 720, 3000), (1, 2500, 7001)]
CIGARS = ["100M", "20S63M", "40M7D60M", "30M2I30M5H", "10M800N10M", "300M", "7M", "64M1D64M"]


@pytest.fixture
def figures(tmp_path):
    return partial(measure, tmp_path)


def in_order(reads):
    return sorted(reads, key=lambda each: (each.contig, each.position))


def random_reads(rng, flags):
    """Piles and strays. A paired one gets a mate that mostly overlaps it."""
    piles = [(rng.randrange(2), rng.randrange(7000)) for _ in range(3)]
    reads = []

    def add(**fields):
        read = Read(cigar=rng.choice(CIGARS), mapq=rng.choice([60, 60, 20, 19]), **fields)
        read.qualities = bytes(rng.choices([2, 19, 20, 40], [1, 1, 2, 12], k=len(read.bases)))
        reads.append(read)

    for number in range(rng.randrange(1, 250)):
        contig, start = rng.choice([*piles, (rng.randrange(2), rng.randrange(7000))])
        start, flag = start + rng.choice([0, 0, 1, 64]), rng.choice(flags)
        if not flag & 1:
            add(position=start, flag=flag, contig=contig)
            continue
        mate, name = (
            start + rng.choice([0, 1, 50, 64, 99, 200, 805]),
            "n" * (number % 9) + str(number),
        )
        add(position=start, mate=mate, flag=flag | 0x40, contig=contig, name=name)
        add(position=mate, mate=start, flag=flag | 0x80, contig=contig, name=name)
    return in_order(reads)


def depths_of(places, targets):
    depths = [np.zeros(length, int) for length in CONTIGS.values()]
    for contig, position, *_ in places:
        depths[contig][position] += 1
    return [depths[c][a:b] for c, a, b in targets] if targets else depths


def good_places(read):
    usable = read.mapq >= 20 and not read.flag & 0x704
    return [(read.contig, at) for at, n in read.aligned() if usable and read.qualities[n] >= 20]


def assert_cuts_change_nothing(figures, rng, reads, targets, whole):
    for count in (1, 7, 150):
        cuts = sorted(rng.choices(range(len(reads) + 1), k=count))
        assert figures(reads, cuts, targets) == whole


@pytest.mark.parametrize("targets", [None, TARGETS])
@pytest.mark.parametrize("seed", range(8))
def test_coverage_is_exact_wherever_ranges_are_cut(figures, seed, targets):
    rng = random.Random(seed)
    reads = random_reads(rng, [0, 0, 16, 0x400, 0x100, 0x800, 4])
    whole = figures(reads, targets=targets)
    places = [(r.contig, at) for r in reads if not r.flag & 0x704 for at, _ in r.aligned()]
    depths = np.concatenate(depths_of(places, targets))
    assert dict(whole["coverage"]["histogram"]) == Counter(depths.tolist())
    assert whole["coverage"]["mean"] == pytest.approx(depths.mean())
    assert whole["coverage"]["share_at"]["20"] == pytest.approx((depths >= 20).mean())
    assert_cuts_change_nothing(figures, rng, reads, targets, whole)


@pytest.mark.parametrize("seed", range(12))
def test_picards_genome_depth_counts_a_pair_once_where_either_mate_is_good(figures, seed):
    rng = random.Random(seed)
    reads = random_reads(rng, [1, 1, 1, 1, 0x401, 0x201, 0])
    # Mates are compared over the first 320 bases from the later one's start.
    reads = [read for read in reads if "N" not in read.cigar]
    whole = figures(reads)
    places = [(*place, r.name) for r in reads if r.flag & 1 for place in good_places(r)]
    depths = np.concatenate(depths_of(set(places), None))
    (row,) = whole["picard"]["wgs_metrics"]
    assert row["MEAN_COVERAGE"] == pytest.approx(depths.mean(), abs=1e-12)
    assert row["SD_COVERAGE"] == pytest.approx(depths.std(ddof=1))
    aligned = sum(len(list(read.aligned())) for read in reads if not read.flag & 0x200)
    assert row["PCT_EXC_OVERLAP"] * aligned == pytest.approx(len(places) - depths.sum())
    assert_cuts_change_nothing(figures, rng, reads, None, whole)


@pytest.mark.parametrize("seed", range(6))
def test_each_targets_depth_leaves_the_overlap_to_the_later_mate(figures, tmp_path, seed):
    rng = random.Random(seed)
    reads = random_reads(rng, [1, 1, 1, 0x401, 0])
    whole = figures(reads, targets=TARGETS)

    def is_cut(read, position):
        return read.flag & 1 and position >= read.mate >= read.position + bool(read.flag & 0x40)

    places = [place for r in reads for place in good_places(r) if not is_cut(r, place[1])]
    rows = [line.split("\t") for line in (tmp_path / "x.targets.tsv").read_text().splitlines()[1:]]
    assert [(int(c[1]), int(a), int(b)) for c, a, b, *_ in rows] == TARGETS
    means = [each.mean() for each in depths_of(places, TARGETS)]
    assert [float(row[3]) for row in rows] == pytest.approx(means, rel=1e-5)
    assert [int(row[4]) for row in rows] == [each.min() for each in depths_of(places, TARGETS)]
    assert_cuts_change_nothing(figures, rng, reads, TARGETS, whole)


def test_targets_without_depth_are_named_and_fold_80_is_the_mean_over_the_20th_percentile(figures):
    reads = [*[Read(0)] * 2, *[Read(200)] * 10, Read(400, mapq=0)]
    found = figures(reads, targets=[(0, 0, 100), (0, 200, 300), (0, 400, 410)])["targets"]
    assert found == {
        "count": 3,
        "uncovered": 1,
        "first_uncovered": ["c0:401-410"],
        "least_depth": 0,
        "shallowest": [
            {"target": "c0:1-100", "least": 2, "mean": 2},
            {"target": "c0:201-300", "least": 10, "mean": 10},
        ],
        "fold_80": pytest.approx(1200 / 210 / 2),
    }


def test_targets_that_touch_keep_their_own_names_and_least_depths(figures, tmp_path):
    targets = [(0, 0, 100, "exon 1"), (0, 100, 200, "=2"), (0, 200, 300, "exon 3")]
    found = figures([Read(0), Read(0), Read(50)], targets=targets)["targets"]
    assert found["first_uncovered"] == ["exon 3 (c0:201-300)"]
    assert found["shallowest"][0] == {"target": "=2 (c0:101-200)", "least": 0, "mean": 0.5}
    assert (tmp_path / "x.targets.tsv").read_text().splitlines()[1:] == [
        "c0\t0\t100\t2.5\t2\texon 1",
        "c0\t100\t200\t0.5\t0\t'=2",
        "c0\t200\t300\t0\t0\texon 3",
    ]


def test_a_pile_deeper_than_the_histogram_keeps_its_mean(figures):
    reads = [Read(50, "10M")] * 30_000
    whole = figures(reads, targets=[(0, 50, 60)])
    assert whole["coverage"]["mean"] == 30_000
    assert figures(reads, [5_000, 26_000], [(0, 50, 60)]) == whole


@pytest.mark.parametrize(("mate", "size"), [(160, 160), (400, 400), (90, 90)])
def test_overlapping_mates_cover_a_place_once(figures, mate, size):
    pair = [Read(100, flag=99, mate=mate, size=size), Read(mate, flag=147, mate=100, size=-size)]
    result = figures(in_order(pair))
    covered = len({*range(100, 200), *range(mate, mate + 100)})
    assert result["coverage"]["histogram"][1:] == [[1, covered]]
    assert result["insert_size"]["histogram"] == [[size, 1]]


@pytest.mark.parametrize("targets", [None, [(0, 0, 1000), (1, 0, 300)]])
def test_depth_is_over_primary_bases_that_can_be_covered(figures, tmp_path, targets):
    contigs = {"chr1": "N" * 150 + "AC" * 250 + "N" * 250 + "G" * 100, "chrUn_1_decoy": "T" * 300}
    fasta = tmp_path / "ref.fa"
    fasta.write_text("".join(f">{name}\n{bases}\n" for name, bases in contigs.items()))
    reads = [Read(start) for start in (150, 250, 350, 450, 550, 900) for _ in range(20)]
    lengths = {name: len(bases) for name, bases in contigs.items()}
    found = figures([*reads, Read(0, contig=1)], (), targets, lengths, fasta)["coverage"]
    assert (found["territory"], found["mean"], found["share_at"]["20"]) == (600, 20, 1)
    assert found["contigs"] == [{"name": "chr1", "territory": 600, "bases": 12_000}]


def test_gc_dropout_is_the_share_of_reads_that_rich_tiles_lack(figures, tmp_path):
    fasta = tmp_path / "ref.fa"
    fasta.write_text(">c0\n" + "AAAC" * 50 + "GGGT" * 50 + "N" * 100)
    reads = [Read(0)] * 4 + [Read(110)] * 5 + [Read(290)]
    bias = figures(reads, contigs={"c0": 500}, reference=fasta)["gc_bias"]
    assert (bias["tiles"][25], bias["tiles"][75], sum(bias["tiles"])) == (2, 2, 4)
    assert (bias["reads"][25], bias["reads"][75]) == (9, 1)
    assert (bias["at_dropout"], bias["gc_dropout"]) == (0, 40)


def test_another_reference_is_refused(figures, tmp_path):
    (tmp_path / "ref.fa").write_text(">c0\nACGT\n")
    with pytest.raises(InputError, match="is not the reference that the reads"):
        figures([], reference=tmp_path / "ref.fa")


@pytest.mark.parametrize(
    ("read", "share"),
    [
        (Read(0, "97M3S", 99, mate=0, size=97), 1),
        (Read(0, "100M", 99, mate=0, size=99), 1),
        (Read(0, "3S97M", 147, mate=0, size=-97), 1),
        (Read(0, "100M", 99, mate=0, size=100), 0),
        (Read(0, "80M20S", 99, mate=200, size=300), 0),
        (Read(0, "80M13S", bases="C" * 80 + "AGATCGGAAGAGC"), 1),
        (Read(0, "80M14S", bases="C" * 81 + "CTGTCTCTTATAC"), 1),
        (Read(0, "13S80M", 16, bases="GCTCTTCCGATCT" + "C" * 80), 1),
        (Read(0, "13S80M", 16, bases="GTATAAGAGACAG" + "C" * 80), 1),
        (Read(0, "13S80M", 16, bases="CCCGAGAATTCCA" + "C" * 80), 1),
        (Read(0, "80M13S", bases="C" * 80 + "AGATCGTAAGAGC"), 0),
        (Read(-1, "", 4, -1, bases="TGGAATTCTCGGGTGCC"), 1),
    ],
)
def test_a_read_runs_into_its_adapter_if_its_insert_or_its_bases_say_so(figures, read, share):
    assert figures([read])["adapter_share"] == share


def test_rates_are_shares_of_primary_reads(figures):
    reads = [
        Read(0, edits=3, qualities=bytes([29] * 70 + [30] * 30)),
        Read(1, flag=0x400, mapq=5),
        Read(2, flag=0x800, edits=9),
        Read(500, "50S50M", 0x41, mate=5000, size=4600),
        Read(-1, "", flag=4, contig=-1),
    ]
    result = figures(reads, targets=[(0, 100, 500)])
    assert result["mapped_share"] == 3 / 4
    assert result["duplicate_share"] == 1 / 3
    assert result["on_target_share"] == 1 / 3
    assert result["error_rate"] == 3 / 250
    assert result["q30_share"] == 230 / 300
    assert result["clipped_share"] == 50 / 300
    assert result["chimeric_share"] == 1 / 2
    assert result["counts"]["mapq_20"] == 2


@pytest.mark.parametrize("targets", [None, TARGETS])
def test_no_reads_give_no_rates_and_no_depth(figures, targets):
    result = figures([], targets=targets)
    assert result["mapped_share"] is result["insert_size"]["median"] is None
    assert result["coverage"]["histogram"] == [[0, result["coverage"]["territory"]]]
    assert result["identity"]["sex"] == "unknown"


@pytest.mark.parametrize("cuts", [[], [1]])
def test_unsorted_records_are_refused(figures, cuts):
    with pytest.raises(InputError, match="not in coordinate order"):
        figures([Read(500), Read(100)], cuts)


@pytest.mark.parametrize("targets", [None, TARGETS])
@pytest.mark.parametrize("seed", range(4))
def test_records_that_contradict_themselves_are_counted_without_harm(
    figures, tmp_path, seed, targets
):
    rng = random.Random(seed)
    numbers = [0, 1, 63, 64, 100, 2047, 2048, 2049, 11_999, 2**28 - 1]
    reads = [
        Read(
            rng.choice([*numbers, 2**31 - 1]),
            "".join(
                f"{rng.choice(numbers)}{rng.choice('MMMIDNSH')}" for _ in range(rng.randrange(20))
            ),
            rng.randrange(4096) & rng.choice([0xF3, 0xFFF]),
            rng.randrange(2),
            rng.choice([*numbers, -1]),
            rng.choice([*numbers, -(2**31)]),
            bases="ACGTN" * rng.choice([1, 20, 500]),
        )
        for _ in range(400)
    ]
    sites = tmp_path / "sites.vcf"
    sites.write_text("".join(f"c0\t{at}\t.\tA\tC\n" for at in range(1, 12_000, 40)))
    found = figures(in_order(reads), [50, 51, 300], targets, sites=sites)
    assert found["counts"]["records"] == len(reads)
    assert min(places for _, places in found["coverage"]["histogram"]) > 0
