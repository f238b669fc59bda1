import csv
import random
from itertools import combinations

import pysam
import pytest

from seal_py.core.errors import InputError, UsageError
from seal_py.core.options import JobOptions
from seal_py.tools.markdup.job import markdup
from seal_py.tools.markdup.metrics import LibraryMetrics
from seal_py.tools.markdup.options import MarkdupOptions
from tests.support import seal, shared
from tests.tools.markdup.reads import (
    HEADER,
    by_coordinate,
    flags_of,
    metrics_of,
    pair,
    picard,
    random_templates,
    read,
    true_pair,
    write_sam,
)

TINY = JobOptions(threads=2, memory=1 << 20)


@pytest.fixture
def mark(tmp_path):
    """Gives the names of the records that are marked, and the metrics by library."""

    def marked(lines, order="unsorted", header=HEADER, **settings):
        source = write_sam(tmp_path / "in.sam", lines, order, header)
        metrics = markdup(source, tmp_path / "out.sam", MarkdupOptions(**settings), options=TINY)
        names = [name for name, flag in flags_of(tmp_path / "out.sam") if flag & 1024]
        return names, {each.library: each for each in metrics.libraries}

    return marked


def optical_count(mark, names, **settings):
    _, metrics = mark([line for name in names for line in pair(name)], **settings)
    return metrics["liver"].read_pair_optical_duplicates


def test_every_shared_case_gives_picards_flags_and_metrics(tmp_path):
    folder = shared("markdup")
    cases = list(csv.DictReader((folder / "cases.tsv").read_text().splitlines(), delimiter="\t"))
    assert cases
    for case in cases:
        markdup(folder / case["input"], tmp_path / "x.bam")
        flags = "".join(f"{name}\t{flag}\n" for name, flag in flags_of(tmp_path / "x.bam"))
        assert flags == (folder / case["expected_flags"]).read_text(), case["name"]
        expected = metrics_of((folder / case["expected_metrics"]).read_text())
        assert metrics_of((tmp_path / "x.duplicates.txt").read_text()) == expected, case["name"]


@pytest.mark.parametrize(
    ("order", "umi_tag"), [("coordinate", None), ("queryname", "RX"), ("unsorted", None)]
)
def test_picard_agrees_on_random_reads(tmp_path, order, umi_tag):
    lines = random_templates(seed=order, count=3000)
    lines = by_coordinate(lines) if order == "coordinate" else lines
    source = write_sam(tmp_path / "in.sam", lines, order)
    markdup(source, tmp_path / "x.bam", MarkdupOptions(umi_tag=umi_tag), options=TINY)
    options = ["--BARCODE_TAG", umi_tag] if umi_tag else []
    options += ["--ASSUME_SORT_ORDER", "queryname"] if order != "coordinate" else []
    flags, metrics = picard(source, *options)
    assert flags_of(tmp_path / "x.bam") == flags
    assert metrics_of((tmp_path / "x.duplicates.txt").read_text()) == metrics


def test_ties_go_as_in_picard_where_it_misreads_the_place(tmp_path):
    rng = random.Random(3)
    lines = []
    for number in range(600):
        place = f"{rng.choice([1101, 41101])}:{rng.randrange(140_000)}:{rng.randrange(140_000)}"
        umi = rng.choice(["", "", "", ":ACGT", "_ACGT"])
        lines += pair(f"m:7:cell:1:{place}{umi}", 100 + number // 3, 1000)
    source = write_sam(tmp_path / "in.sam", by_coordinate(lines), "coordinate")
    markdup(source, tmp_path / "x.bam")
    assert flags_of(tmp_path / "x.bam") == picard(source)[0]


def test_a_vast_library_is_estimated_to_picards_last_digit():
    metrics = LibraryMetrics("l", 0, 1_000_000, 0, 0, 0, 37, 0)
    assert metrics.estimated_library_size == 13_513_180_400


def test_a_shuffled_file_gets_whole_templates_marked(mark):
    loser = [*pair("b", quality=20), read("b", 2048 | 65, 900), read("b", 256 | 129, 50)]
    lines = [loser[2], *pair("a"), loser[1], read("c", 0, 700), loser[3], loser[0]]
    assert mark(lines)[0] == ["b"] * 4


def test_one_name_in_two_read_groups_is_two_templates(mark, tmp_path):
    better, worse = pair("a"), pair("a", quality=20, tags="RG:Z:lane2")
    mark([worse[0], better[0], better[1], worse[1]], "coordinate")
    assert [flag & 1024 for _, flag in flags_of(tmp_path / "out.sam")] == [1024, 0, 0, 1024]


def test_a_template_given_twice_keeps_one_copy(mark):
    assert mark(pair("a") * 2)[0] == ["a", "a"]


@pytest.mark.parametrize("order", ["coordinate", "queryname", "unsorted"])
def test_names_that_recur_give_the_flags_of_names_that_do_not(tmp_path, order):
    rng = random.Random(5)
    templates = []
    for number in range(1500):
        first, quality = rng.randrange(100, 400), rng.randrange(15, 90)
        lines = true_pair(f"{number % 300:03}~{number:04}", first, first + rng.choice([5, 200]))
        templates.append([line.replace("?" * 20, chr(33 + quality) * 20) for line in lines])
    lines = [line for template in templates for line in template]
    if order == "coordinate":
        lines = by_coordinate(lines)
    elif order == "queryname":
        lines.sort(key=lambda line: (line[:3], line.split("\t")[1] == "147"))

    def flags(lines, options):
        markdup(write_sam(tmp_path / "in.sam", lines, order), tmp_path / "x.sam", options=options)
        return [flag for _, flag in flags_of(tmp_path / "x.sam")]

    expected = flags(lines, TINY)
    assert sum(flag > 1024 for flag in expected) > 1500
    recurring = [line[:3] + line[8:] for line in lines]
    for memory in (1 << 20, 8 << 20, None):
        assert flags(recurring, JobOptions(threads=2, memory=memory)) == expected


@pytest.mark.parametrize("memory", [1 << 20, None])
def test_a_file_merged_with_itself_keeps_its_first_copy(tmp_path, memory):
    once = [line for at in range(700) for line in true_pair(f"r{at}", 100 + at, 150 + at)]
    twice = [line for line in by_coordinate(once) for _ in range(2)]
    source = write_sam(tmp_path / "in.sam", twice, "coordinate")
    markdup(source, tmp_path / "x.sam", options=JobOptions(threads=2, memory=memory))
    assert [flag & 1024 for _, flag in flags_of(tmp_path / "x.sam")] == [0, 1024] * 1400


def test_a_supplementary_record_follows_the_namesake_that_has_its_mate(mark, tmp_path):
    loser, other = true_pair("a", 100, 300, quality=20), true_pair("a", 500, 700)
    piece = loser[0].replace("\t99\tone\t100", "\t2147\tone\t900")
    mark([*loser, *other, piece, *true_pair("b", 100, 300)])
    assert [flag // 1024 % 2 for _, flag in flags_of(tmp_path / "out.sam")] == [1, 1, 0, 0, 1, 0, 0]


def test_a_name_that_thousands_of_records_have_is_refused_by_name(mark):
    lines = [line for at in range(1001) for line in true_pair("same", 100 + at, 5000)]
    with pytest.raises(InputError, match="Over 2,000 records of one read group are named same,"):
        mark([*pair("other"), *lines])


def test_reads_of_no_listed_read_group_are_in_an_unknown_library(mark):
    names, metrics = mark([read("a", 0), read("b", 0, tags=""), read("c", 0, tags="RG:Z:stray")])
    assert names == ["c"]
    assert metrics["Unknown Library"].unpaired_reads_examined == 2


def test_a_cigar_too_long_for_its_field_still_gives_the_unclipped_end(mark):
    long = f"long\t0\tone\t105\t60\t5S{'1M1I' * 40_000}\t*\t0\t0\t*\t*\tRG:Z:lane1"
    assert mark([long, read("short", 0, 100)])[0] == ["long"]


@pytest.mark.parametrize("umi", ["", ":ACGT+TTGA", "_ACGT", "#ACGT/1"])
@pytest.mark.parametrize("start", ["m:1", "m:7:cell:1"])
def test_a_umi_may_follow_the_place_in_a_name(mark, start, umi):
    places = ["1101:500:500", "1101:600:400", "1101:701:400", "1102:500:500"]
    assert optical_count(mark, [f"{start}:{place}{umi}" for place in places]) == 1


def test_element_and_mgi_names_give_optical_duplicates(mark):
    places = ["1:10102:0123:0045", "1:10102:0130:0099", "1:10102:0900:0045", "2:10102:0123:0045"]
    assert optical_count(mark, [f"AV223001:run:2336448585:{place}" for place in places]) == 1
    near = ["L3C001R0020000100", "L3C001R0020000101_ACGT", "L3C001R00200000250#ACGT/1"]
    far = ["L3C001R0020900000", "L3C002R0010000100", "L4C001R0020000100"]
    assert optical_count(mark, [f"V35L000001{place}" for place in near + far]) == 2


@pytest.mark.parametrize(
    ("name", "note"),
    [
        ("SRR1.1", "The names of 2 paired reads give no position on the flowcell"),
        ("V350000001L3C001R0010000000", "MGI's read names give a field of view"),
        ("m:1:1101:5:5", None),
    ],
)
def test_names_without_a_position_get_a_note(tmp_path, name, note):
    source = write_sam(tmp_path / "in.sam", pair(name))
    said = seal("markdup", source, "-o", tmp_path / "x.sam").stderr
    assert note in said if note else "position" not in said


def test_places_may_pass_16_bits(mark):
    assert optical_count(mark, ["m:1:1:32760:5", "m:1:1:32770:5"]) == 1
    assert optical_count(mark, ["m:1:1:5:100", "m:1:1:5:65636"]) == 0


def test_the_optical_distance_goes_by_the_flowcell_unless_it_is_given(mark):
    names = [f"A00123:8:H5KYHDSXY:1:1101:{x}:1000" for x in (1000, 3500, 6001)]
    assert optical_count(mark, names) == 1
    assert optical_count(mark, names, optical_distance=100) == 0
    assert optical_count(mark, names, optical_distance=2501) == 2


def test_copies_in_different_lanes_of_one_read_group_are_not_optical(mark):
    places = [(1, 1000), (2, 1001), (2, 1002)]
    assert optical_count(mark, [f"M1:8:FC:{lane}:1101:{x}:1000" for lane, x in places]) == 1


@pytest.mark.parametrize("distance", [0, 3, 6, 9])
def test_optical_clusters_are_those_that_comparing_all_pairs_finds(mark, distance):
    rng = random.Random(distance)
    spots = [(rng.randrange(200), rng.randrange(200)) for _ in range(900)]
    clusters = [{number} for number in range(len(spots))]
    for (i, (x, y)), (j, (other_x, other_y)) in combinations(enumerate(spots), 2):
        if abs(x - other_x) <= distance and abs(y - other_y) <= distance and j not in clusters[i]:
            clusters[i] |= clusters[j]
            for member in clusters[j]:
                clusters[member] = clusters[i]
    names = [f"m{number}:1:1101:{x}:{y}" for number, (x, y) in enumerate(spots)]
    expected = len(spots) - len(set(map(id, clusters)))
    assert optical_count(mark, names, optical_distance=distance) == expected > 0


def test_what_seqal_aligned_is_marked_as_the_fused_run_marks_it(mark):
    lines = [
        read("clipped", 0, 103, "3S17M", tags="RX:Z:AA"),
        read("whole", 0, 100, tags="RX:Z:AA"),
        read("other", 0, 100, tags="RX:Z:CC"),
    ]
    seqal = [*HEADER, "@PG\tID:seal-seqal\tPN:seal"]
    assert mark(lines)[0] == ["whole", "other"]
    assert mark(lines, header=seqal)[0] == ["clipped"]
    assert mark(lines, header=seqal, umi_tag="none")[0] == ["clipped", "other"]


def test_sorted_inputs_are_merged_and_indexed(tmp_path):
    first = write_sam(tmp_path / "1.sam", pair("a", quality=20), "coordinate")
    second = write_sam(tmp_path / "2.sam", [read("c", 0, 50), *pair("b")], "coordinate")
    markdup([first, second], tmp_path / "x.bam")
    with pysam.AlignmentFile(tmp_path / "x.bam") as merged:
        records = [(record.query_name, record.flag) for record in merged.fetch("one")]
    assert records == [("c", 0), ("a", 1123), ("b", 99), ("a", 1171), ("b", 147)]


def test_duplicates_are_removed_between_pipes(tmp_path):
    source = write_sam(tmp_path / "in.sam", [*pair("a", quality=20), *pair("b")])
    metrics = tmp_path / "metrics.txt"
    arguments = "-", "-o", "-", "--metrics", metrics, "--remove-duplicates"
    done = seal("markdup", *arguments, input=source.read_text())
    assert [line for line in done.stdout.splitlines() if line[0] != "@"] == pair("b")
    assert "liver\t0\t2\t0\t0\t0\t1\t0\t0.5\t1\n" in metrics.read_text()


@pytest.mark.parametrize("library", ["=1+1", "@SUM(A1)", '"=1+1"'])
def test_a_library_that_looks_like_a_formula_stays_text(mark, tmp_path, library):
    mark(pair("a"), header=[HEADER[0], f"@RG\tID:lane1\tLB:{library}"])
    lines = metrics_of((tmp_path / "out.duplicates.txt").read_text()).splitlines()
    cell = list(csv.reader(lines, delimiter="\t"))[2][0]
    assert cell == (library if library[0] == '"' else f"'{library}")


def test_a_file_with_no_records_gives_one_too(mark, tmp_path):
    names, metrics = mark([])
    assert (names, metrics["liver"].percent_duplication) == ([], 0)


def test_the_metrics_never_overwrite_the_input_or_the_output(tmp_path):
    source = write_sam(tmp_path / "in.sam", pair("a"))
    for metrics in (source, tmp_path / "x.bam"):
        with pytest.raises(UsageError, match=metrics.name):
            markdup(source, tmp_path / "x.bam", metrics=metrics)
    assert list(tmp_path.iterdir()) == [source]


@pytest.mark.parametrize(
    "settings",
    [
        {"optical_distance": -1},
        {"umi_tag": "RXX"},
        {"umi_mismatches": 4},
        {"umi_tag": "none", "duplex_umi": True},
    ],
)
def test_senseless_options_are_refused(settings):
    with pytest.raises(UsageError):
        MarkdupOptions(**settings)


@pytest.mark.parametrize("order", ["unsorted", "coordinate"])
def test_a_file_merged_with_itself_gets_a_note_that_its_names_repeat(tmp_path, order):
    lines = [line for n in range(30) for line in true_pair(f"r{n}", 100 + n, 300 + n)]

    def notes(lines):
        ordered = by_coordinate(lines) if order == "coordinate" else lines
        source = write_sam(tmp_path / "in.sam", ordered, order)
        return seal("markdup", source, "-o", tmp_path / "out.sam").stderr

    assert "read names occur" not in notes(lines)
    assert "At least 30 read names occur in more than one template" in notes(lines + lines)
