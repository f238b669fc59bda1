"""Reads with UMIs: which are one molecule, and the MI tags and family sizes that say so."""

import json
import random
from collections import Counter, defaultdict
from itertools import groupby, product

import pysam
import pytest

from seal_py.core.errors import InputError
from seal_py.core.options import JobOptions
from seal_py.tools.demux.barcodes import reverse_complement
from seal_py.tools.markdup.job import markdup
from seal_py.tools.markdup.options import MarkdupOptions
from tests.fuzzing import damaged, fuzz
from tests.support import run, seal
from tests.tools.markdup.reads import by_coordinate, read, true_pair, write_sam

TINY = JobOptions(threads=2, memory=1 << 20)
# The flags of a pair's lower and upper read, on each strand of its molecule.
TOP, BOTTOM = (99, 147), (163, 83)


def pairs(*umis, first=100, strand=TOP, name="r"):
    return [
        line
        for number, umi in enumerate(umis)
        for line in true_pair(f"{name}{number}", first, 300, f"RG:Z:lane1\tRX:Z:{umi}", 30, strand)
    ]


def records_of(path):
    with pysam.AlignmentFile(str(path)) as file:
        return list(file)


@pytest.fixture
def mark(tmp_path):
    """Gives the records and the metrics."""

    def marked(lines, order="unsorted", job=TINY, **settings):
        source = write_sam(tmp_path / "in.sam", lines, order)
        options = MarkdupOptions(**{"umi_tag": "RX", **settings})
        metrics = markdup(source, tmp_path / "out.bam", options, options=job)
        return records_of(tmp_path / "out.bam"), metrics

    return marked


def families(records):
    """The UMIs of each MI, having checked that it keeps one template."""
    found = defaultdict(list)
    for record in records:
        if not record.is_read2:
            found[record.get_tag("MI").split("/")[0]].append(record)
    assert all(sum(not each.is_duplicate for each in own) == 1 for own in found.values())
    return sorted(sorted({each.get_tag("RX") for each in own}) for own in found.values())


def directional(umis, mismatches):
    """The rule, by comparing each UMI with each other."""
    counts = Counter(umis)
    free = sorted(counts, key=lambda umi: (-counts[umi], umi.replace("N", "0")))
    found = []
    while free:
        family = [free.pop(0)]
        for umi in family:
            near = [
                other
                for other in free
                if counts[umi] >= 2 * counts[other] - 1
                and len(umi) == len(other)
                and sum(a != b for a, b in zip(umi, other, strict=True)) <= mismatches
            ]
            family += near
            free = [other for other in free if other not in near]
        found.append(sorted(family))
    return sorted(found)


def test_a_umi_takes_a_neighbour_that_is_at_most_about_half_as_common(mark):
    umis = ["AAAA"] * 5 + ["AAAC"] * 3 + ["AACC"] + ["AAAT"] * 4 + ["GGGG"]
    assert families(mark(pairs(*umis))[0]) == [["AAAA", "AAAC", "AACC"], ["AAAT"], ["GGGG"]]
    assert len(families(mark(pairs(*umis), umi_mismatches=0)[0])) == 5


@pytest.mark.parametrize(("mismatches", "length"), [(1, 5), (2, 7), (3, 9), (1, 42)])
def test_the_families_are_those_that_comparing_all_umis_finds(mark, mismatches, length):
    rng = random.Random(length)

    def random_umi():
        size = min(length, 9) - (rng.random() < 0.1)
        varied = "".join(rng.choices("ACGTN", [9, 9, 9, 9, 1], k=size))
        return varied if length < 42 else f"{varied[:2]}{'G' * 37}{varied[2:5]}"

    umis = [umi for _ in range(400) for umi in [random_umi()] * rng.choice([1, 1, 1, 2, 3, 7])]
    expected = directional(umis, mismatches)
    assert 1 < len(expected) < len(set(umis))
    assert families(mark(pairs(*umis), umi_mismatches=mismatches)[0]) == expected


def test_umis_of_other_shapes_or_other_letters_must_match_exactly(mark):
    umis = ["ACG-T", "AC-GT", "ACGT", "ACGT-", "ACGTA1", "ACGTA2", "A" * 43, "A" * 42 + "C"]
    assert families(mark(pairs(*umis, *umis[-3:]))[0]) == sorted([umi] for umi in umis)


def test_a_fragment_yields_to_a_pair_of_its_family_at_either_end(mark):
    def fragment(name, flag, position, umi):
        return read(name, flag, position, tags=f"RG:Z:lane1\tRX:Z:{umi}")

    lines = [*pairs("AAAA"), fragment("lower", 0, 100, "AAAC"), fragment("upper", 16, 300, "CAAA")]
    lines += [fragment("other", 0, 100, "GGGG"), read("bare", 0, 100)]
    records, _ = mark(lines)
    assert [each.query_name for each in records if each.is_duplicate] == ["lower", "upper"]
    assert len({each.get_tag("MI") for each in records[:-1]}) == 4
    assert not records[-1].has_tag("MI")


def test_duplex_umis_join_the_two_strands_and_name_them(mark, tmp_path):
    lines = pairs("AAAA-CC", "AAAA-CC") + pairs("CC-AAAT", "AAAA-CC", strand=BOTTOM, name="b")
    records, metrics = mark(lines, duplex_umi=True)
    assert [each.get_tag("MI") for each in records[::2]] == ["0/A", "0/A", "0/B", "1/B"]
    assert [each.is_duplicate for each in records[::2]] == [False, True, True, False]
    assert metrics.figures()["umi_families"] == {"duplex": True, "sizes": [[1, 1, 0], [3, 1, 1]]}
    histogram = (tmp_path / "out.duplicates.txt").read_text().split("Double\n")[1].splitlines()
    rows = [line.split("\t") for line in histogram[:3]]
    assert [row[:1] + row[-2:] for row in rows] == [
        ["set_size", "umi_families", "duplex_families"],
        ["1.0", "1", "0"],
        ["3.0", "1", "1"],
    ]


def test_without_duplex_a_consensus_never_mixes_the_strands(mark):
    records, metrics = mark(pairs("AC-AC", "AC-AC") + pairs("AC-AC", strand=BOTTOM, name="b"))
    assert [each.get_tag("MI") for each in records[::2]] == ["0", "0", "1"]
    assert sum(not each.is_duplicate for each in records) == 2
    assert metrics.figures()["umi_families"] == {"duplex": False, "sizes": [[1, 1, 0], [2, 1, 0]]}


def test_a_duplex_umi_with_one_part_is_refused_by_name(mark):
    with pytest.raises(InputError, match="The UMI of read r1 is not two parts"):
        mark(pairs("AA-CC", "AACC"), duplex_umi=True)


def test_an_old_mi_is_replaced_unless_it_is_the_umi(mark):
    lines = [line.replace("RX:", "MI:Z:77\tRX:") for line in pairs("AAAA", "CCCC")]
    lines += [read("bare", 0, 900, tags="MI:Z:0"), read("r0", 2048 | 65, 700)]
    records, _ = mark(lines)
    assert [[value for tag, value in each.tags if tag == "MI"] for each in records] == [
        *(["0"], ["0"], ["2"], ["2"], [], ["0"])
    ]
    records, _ = mark(lines, umi_tag="MI")
    assert [(each.get_tag("MI"), each.is_duplicate) for each in records[:4:2]] == [
        *(("77", False), ("77", True))
    ]


def test_another_aligners_umis_are_used_if_asked_and_else_get_a_note(tmp_path):
    source, output = write_sam(tmp_path / "in.sam", pairs("AAAA", "CCCC")), tmp_path / "x.bam"
    assert "4 reads have a UMI in RX, which is not" in seal("markdup", source, "-o", output).stderr
    assert sum(each.is_duplicate for each in records_of(output)) == 2
    assert "UMI" not in seal("markdup", source, "-o", output, "--umi-mismatches", 1).stderr
    assert sum(each.is_duplicate for each in records_of(output)) == 0
    source = write_sam(tmp_path / "in.sam", true_pair("a", 100, 300))
    assert (
        "No mapped read has a UMI" in seal("markdup", source, "-o", output, "--duplex-umi").stderr
    )


def molecules(count, duplex, seed=0):
    """Pairs that copy `count` molecules, ten to a position, with 0.5% of their UMI bases wrong."""
    rng = random.Random(seed)

    def misread(umi):
        wrong = (rng.choice("ACGT".replace(base, "")) for base in umi)
        return "".join(b if rng.random() < 0.005 else a for a, b in zip(umi, wrong, strict=True))

    lines = []
    for number in range(count):
        parts = ["".join(rng.choices("ACGT", k=6 if duplex else 10)) for _ in range(1 + duplex)]
        for copy in range(1 + int(rng.expovariate(1 / 4))):
            bottom = duplex and rng.random() < 0.5
            tags = "RG:Z:lane1\tRX:Z:" + "-".join(map(misread, parts[:: -1 if bottom else 1]))
            first, quality = 100 + number // 10 * 7, rng.randrange(20, 40)
            strand = BOTTOM if bottom else TOP
            lines += true_pair(f"m{number}.{copy}", first, first + 200, tags, quality, strand)
    return by_coordinate(lines)


@pytest.mark.parametrize("duplex", [False, True])
def test_kept_pairs_are_as_near_the_truth_as_picards_and_within_2_percent(mark, tmp_path, duplex):
    def kept(records):
        return sum(each.is_read1 and not each.is_duplicate for each in records)

    truth = 3000
    ours = kept(mark(molecules(truth, duplex), "coordinate", duplex_umi=duplex)[0])
    run(
        *("PicardCommandLine", "UmiAwareMarkDuplicatesWithMateCigar", "-I", tmp_path / "in.sam"),
        *(
            "-O",
            tmp_path / "picard.bam",
            "-M",
            tmp_path / "m",
            "--UMI_METRICS_FILE",
            tmp_path / "u",
        ),
        *("--DUPLEX_UMI", str(duplex).lower(), "--VALIDATION_STRINGENCY", "SILENT"),
    )
    theirs = kept(records_of(tmp_path / "picard.bam"))
    print(f"{truth} molecules: Seal keeps {ours} pairs, and Picard {theirs}")
    assert abs(ours - truth) <= min(abs(theirs - truth), 0.02 * truth)


def test_memory_and_threads_change_no_flag_or_mi(mark):
    lines = molecules(1000, duplex=True)
    small, metrics = mark(lines, "coordinate", duplex_umi=True)
    large = mark(lines, "coordinate", JobOptions(threads=1), duplex_umi=True)
    assert (small, metrics) == large
    by_mi = defaultdict(set)
    for record in small:
        by_mi[record.get_tag("MI")].add((record.query_name.split(".")[0], record.flag in BOTTOM))
    assert all(len({molecule for molecule, _ in own}) == 1 for own in by_mi.values())


def test_the_fused_run_gives_families_that_sort_together_for_a_consensus(tmp_path):
    rng = random.Random(1)
    bases = "".join(rng.choices("ACGT", k=3000))
    (tmp_path / "ref.fa").write_text(f">one\n{bases}\n")
    files = tmp_path / "1.fq", tmp_path / "2.fq"
    with files[0].open("w") as first, files[1].open("w") as second:
        for molecule, (start, umi) in enumerate(product(range(0, 2000, 100), ["AAAA", "GGTT"])):
            ends = [bases[start : start + 70], reverse_complement(bases[start + 200 : start + 270])]
            for copy, tail in enumerate([f"{umi}+CCC", f"{umi}+CCA", f"CCC+{umi}"]):
                for file, end in zip((first, second), ends[:: -1 if copy == 2 else 1], strict=True):
                    file.write(f"@M:1:F:1:{molecule}:{copy}:1:{tail}\n{end}\n+\n{'F' * 70}\n")
    flags = "-r", tmp_path / "ref.fa", "-1", files[0], "-2", files[1], "--duplex-umi"
    seal("seqal", *flags, "-o", tmp_path / "x.bam")
    record = json.loads((tmp_path / "x.job.json").read_text())
    assert record["umi_families"] == {"duplex": True, "sizes": [[3, 40, 40]]}
    run("samtools", "sort", "--template-coordinate", "-o", "y.bam", "x.bam", cwd=tmp_path)
    tags = [each.get_tag("MI") for each in records_of(tmp_path / "y.bam")]
    assert [(tag, len(list(own))) for tag, own in groupby(tags)] == [
        (f"{molecule}/{strand}", count)
        for molecule in range(40)
        for strand, count in zip("AB", (4, 2), strict=True)
    ]


def test_a_position_may_have_100000_umis(tmp_path):
    # The last base is a check sum of the others, so any two differ in two places.
    digits = (each for each in product(range(4), repeat=9) if each[0] < 2)
    umis = ["".join("ACGT"[digit] for digit in (*each, sum(each) % 4)) for each in digits]
    line = "r{}\t0\tone\t100\t60\t1M\t*\t0\t0\t*\t*\tRX:Z:{}".format
    lines = [line(number, umi) for number, umi in enumerate([*umis, umis[7], f"{umis[7][:-1]}N"])]
    source = write_sam(tmp_path / "in.sam", lines)
    metrics = markdup(source, tmp_path / "x.bam", MarkdupOptions(umi_mismatches=1))
    assert metrics.figures()["umi_families"]["sizes"] == [[1, 131_071, 0], [3, 1, 0]]


def test_fuzzed_names_umis_and_mates(tmp_path):
    names = ["V350000001L3C001R0010000100", "AV1:r:2:1:10102:0123:0045:ACG+TT", "a", "L1C001R"]
    umis = ["ACGT-TTGA", "ACGT-TTGC", "-", "A" * 21 + "-" + "C" * 21, "x-y"]

    def spoilt(texts, rng):
        text = rng.choice(texts).encode()
        text = damaged(text, rng) if rng.random() < 0.03 else text
        return "".join(chr(byte) for byte in text if 33 <= byte < 127 and byte != 64)[:200] or "a"

    def attempt(rng):
        lines = []
        for _ in range(40):
            flags = rng.choices([0, 16, 99, 147, 83, 163, 73, 133, 1, 256, 2147, 193], k=2)
            tags = f"MI:Z:3\tRX:Z:{spoilt(umis, rng)}"
            lines += true_pair(spoilt(names, rng), *rng.choices([9, 30, 50], k=2), tags, 30, flags)
        order = rng.choice(["coordinate", "unsorted"])
        lines = by_coordinate(lines) if order == "coordinate" else lines
        options = MarkdupOptions(umi_mismatches=rng.randrange(4), duplex_umi=rng.random() < 0.3)
        source = write_sam(tmp_path / "in.sam", lines, order)
        markdup(source, tmp_path / "x.bam", options, options=JobOptions(threads=1))
        assert len(records_of(tmp_path / "x.bam")) == len(lines)

    assert fuzz(attempt) >= 10
