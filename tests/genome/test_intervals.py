import gzip
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from seal_py.core.errors import InputError
from seal_py.genome.intervals import Intervals, read_intervals
from seal_py.genome.ploidy import Ploidy
from seal_py.genome.primers import read_primers
from seal_py.genome.targets import Targets

CONTIGS = {"chr1": 200_000, "chr2": 5_000, "chrM": 100}
EXPECTED = [(0, 999, 100_000), (1, 0, 10)]


def rows(tmp_path, content, name="targets.bed", padding=0):
    path = tmp_path / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    found = read_intervals(str(path), CONTIGS).padded(padding, CONTIGS)
    return list(zip(found.contigs, found.starts, found.ends, strict=True))


@pytest.mark.parametrize(
    "content",
    [
        "chr1\t999\t100000\nchr2\t0\t10\n",
        "chr2\t0\t10\tTP53, exon 1\t0\t+\nchr1\t999\t100000",
        "\ufeffchr1\t999\t100000\r\n\r\n\t\t\r\nchr2\t0\t10\r\n",
        "chr1 999  100000\rchr2 0 10\r",
        'browser position chr1:1-2\ntrack name="x"\n# note\nchr1\t999\t1e+05\nchr2\t0.0\t10.0\n',
        'Panel v2\n\n"Chrom";"Start";"End"\n"chr1";"999";"100000"\n"chr2";"0";"10"\n;;\n',
        "chrom,start,end\nchr1,999,100000\nchr2,0,10\n",
        "chr1\t999\t100,000\nchr2\t0\t10\n",
        'chrom,start,end\r\nchr1,999,"100,000"\r\nchr2,0,10\r\n',
        "chr1;999;100,000\nchr2;0,0;10,0\n",
        "chr1 999 100,000\nchr2 0 10\ta name\n",
        "chr1\t999\t100\u00a0000\nchr2\t0\t10\t\t0\t+\n",
        'chr1,999,100000,"exon\t1\t2"\nchr2,0,10,exon 1 2\n',
        ",chr1,999,100000\n,chr2,0,10\n",
        ",Start,End,Chromosome\n0,999,100000,chr1\n1,0,10,chr2\n",
        "chr1\t999\t100000\nchr2\t0\t10\n".encode("utf-16"),
        "@HD\tVN:1.6\n@SQ\tSN:chr2\tLN:5000\nchr1\t1000\t100000\t+\ta\nchr2\t1\t10\t-\tb\n",
        "chr1:1,000-100,000\nchr2:1-9\nchr2:10\n",
        gzip.compress(b"chr1\t999\t100000\nchr2\t0\t10\n"),
    ],
)
def test_every_way_of_saving_gives_the_same_intervals(tmp_path, content):
    assert rows(tmp_path, content) == EXPECTED


def test_an_interval_list_without_its_header_still_counts_from_one(tmp_path):
    assert rows(tmp_path, "chr2\t1\t10\t+\tb\n", "a.interval_list") == [(1, 0, 10)]


def test_a_row_whose_start_is_its_end_takes_both_bases_and_is_named(tmp_path):
    (tmp_path / "a.bed").write_text("chr2\t5\t10\nchr2\t50\t50\nchrM\t100\t100\n")
    notes = []
    found = read_intervals(str(tmp_path / "a.bed"), CONTIGS, notes.append)
    assert list(zip(found.starts, found.ends, strict=True)) == [(5, 10), (49, 51), (99, 100)]
    assert "line 2 and 1 more: the start equals the end" in notes[0]


def test_targets_keep_their_names_and_their_overlaps(tmp_path):
    (tmp_path / "a.csv").write_text('chr1,5,20,"B\t2"\nchr1,0,10,A\nchr1,0,10,A\nchr1,20,30,.\n')
    (tmp_path / "a.interval_list").write_text("chr1\t1\t10\t+\tA\n")
    targets = Targets.read(str(tmp_path / "a.csv"), CONTIGS)
    assert (targets.rows.tolist(), targets.names) == (
        [[0, 10], [5, 20], [20, 30]],
        ["A", "B\t2", ""],
    )
    assert Targets.read(str(tmp_path / "a.interval_list"), CONTIGS).names == ["A"]


@pytest.mark.parametrize(
    "content",
    [
        "chr1\t30\t54\tnCoV_1_LEFT\t1\t+\tACGT\nchr1\t385\t410\tnCoV_1_RIGHT\t1\t-\tACGT\n",
        "chr1\t385\t410\tnCoV_1_RIGHT_alt2\tnCoV_1\nchr1\t30\t54\tnCoV_1_LEFT_1\tnCoV_1\n",
        "# v3\nchr1 30 54 a_1_LEFT_1 1 +\nchr1 99 120 a_1_PROBE_1 1 +\n"
        "chr1 385 410 a_1_RIGHT_1 1 -\n",
        "chr1,30,54,KRAS-F\nchr1,385,410,KRAS-R\n",
        "chr1\t30\t54\ta\t60\t+\nchr1\t385\t410\tb\t60\t-\n",
        "chr1\t30\t410\tamplicon\t0\t+\t54\t385\n",
        "chr1\t30\t54\tchr1\t385\t410\n",
    ],
)
def test_every_form_of_a_primer_file_gives_the_same_primers(tmp_path, content):
    (tmp_path / "a.bed").write_text(content)
    assert read_primers(str(tmp_path / "a.bed"), CONTIGS).tolist() == [[30, 54, 1], [385, 410, -1]]


def test_bare_primers_have_no_strand_and_amplicons_are_not_primers(tmp_path):
    (tmp_path / "a.bed").write_text("chr1\t30\t54\nchr1\t40\t60\tBRAF\n")
    assert read_primers(str(tmp_path / "a.bed"), CONTIGS).tolist() == [[30, 54, 0], [40, 60, 0]]
    (tmp_path / "a.bed").write_text("chr1\t30\t54\nchr1\t54\t385\n")
    with pytest.raises(InputError, match="line 2: 331 bases can't be a primer"):
        read_primers(str(tmp_path / "a.bed"), CONTIGS)


def test_a_bare_name_is_the_whole_contig(tmp_path):
    assert rows(tmp_path, "chr2\n") == [(1, 0, 5000)]


@given(st.lists(st.tuples(st.integers(0, 90), st.integers(1, 10)), min_size=1), st.integers(0, 5))
def test_merged_intervals_cover_the_same_bases(tmp_path, spans, padding):
    text = "".join(f"chrM\t{start}\t{start + size}\n" for start, size in spans)
    merged = rows(tmp_path, text, padding=padding)
    wanted = {at for start, size in spans for at in range(start - padding, start + size + padding)}
    covered = [at for _, start, end in merged for at in range(start, end)]
    assert covered == sorted(wanted & set(range(100)))
    assert not {end for _, _, end in merged} & {start for _, start, _ in merged}


def test_stray_contigs_are_left_out_and_named(tmp_path):
    (tmp_path / "a.bed").write_text("chr1\t0\t10\nchrUn_1\t0\t5\nMT\t0\t5\n")
    notes = []
    found = read_intervals(str(tmp_path / "a.bed"), CONTIGS, notes.append)
    assert found.bases == 10
    assert "2 of 3" in notes[0]
    assert "chrUn_1" in notes[0]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("1\t0\t10\n", "contig 1 where the reference has chr1"),
        ("chr1\t0\t10\nChr2\t0\t10\n", "contig Chr2 where the reference has chr2"),
        ("NC_000001.11\t0\t10\n", "None of the contigs"),
        ("chr2\t0\t5001\n", "line 1: .* another build"),
        ("@SQ\tSN:chr2\tLN:6000\nchr2\t1\t5\t+\ta\n", "another build"),
        ("chr1\t20\t10\n", "line 1: .* not an interval"),
        ("chr1\t5\tten\nchr1\t0\t10\n", "line 1: .* not an interval"),
        ("chr1\t0\t10\nchr1\t1.2E+05\t1.3E+05\n", "line 2: .* not an interval"),
        ("chr1\t0\t10\nchr1\t1.000\t2.000\n", "line 2: .* not an interval"),
        ("chrom\tstart\tend\n", "no intervals"),
        ("", "no intervals"),
        (b"BAM\1\2\3\0\0\0", "UTF-8"),
        ("chr1,10,500,10,900\n", "line 1: .* cells or thousands"),
        ("chr1\t\t200\t900\nchr1\t0\t10\n", "line 1: .* no empty cell"),
        ("chr1\t0\t10\nchr1,100,,900\n", "line 2: .* no empty cell"),
        ("\t100\t200\tname\nchr1\t0\t10\n", "line 1: .* no empty cell"),
        ("chr1\t0\t10\n\t100\t200\t900\n", "line 2: .* no empty cell"),
        (gzip.compress(b"chr1\t0\t10\n" * 100)[:-12], "partial copy"),
    ],
)
def test_a_wrong_file_is_refused_with_its_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        rows(tmp_path, content)


SPANS = st.lists(st.tuples(st.integers(0, 40), st.integers(0, 40)), max_size=5)


def loci_of(rows):
    return [at for start, end in rows for at in range(start, end)]


@given(SPANS, SPANS)
def test_intervals_combine_as_sets_do(ours, theirs):
    a, b = Intervals.of(ours), Intervals.of(theirs)
    first, second = set(loci_of(ours)), set(loci_of(theirs))
    for found, wanted in (a | b, first | second), (a & b, first & second), (a - b, first - second):
        assert loci_of(found.rows) == sorted(wanted)
        assert (np.diff(found.rows.ravel()) > 0).all()
        assert np.flatnonzero(found.contain(np.arange(41))).tolist() == sorted(wanted)
    assert loci_of(a.in_pieces(3)) == sorted(first)
    assert (np.diff(a.in_pieces(3)) <= 3).all()


@given(SPANS, SPANS, SPANS)
def test_the_later_region_gives_the_ploidy_and_what_has_no_copy_is_left_out(wanted, one, none):
    ploidy = Ploidy().with_region(Intervals.of(one), 1).with_region(Intervals.of(none), 0)
    rows = ploidy.over(Intervals.of(wanted)).tolist()
    assert {at: copies for start, end, copies in rows for at in range(start, end)} == {
        at: 1 if at in loci_of(one) else 2 for at in loci_of(wanted) if at not in loci_of(none)
    }


WORDS = [
    *'\t\t,,;| \n\n"#@:-+.\u00a0\x0b',
    "chr1",
    "chr1",
    "0",
    "10",
    "500",
    "start",
    "end",
    "chrom",
    "\u0663",
]


@given(st.lists(st.sampled_from(WORDS), max_size=24))
def test_any_text_gives_intervals_inside_their_contig_or_a_clear_error(tmp_path, words):
    (path := tmp_path / "a.bed").write_text("".join(words))
    for read in (lambda *given: read_intervals(*given).rows), read_primers:
        with suppress(InputError):
            for start, end, *_ in read(str(path), CONTIGS):
                assert 0 <= start < end <= CONTIGS["chr1"]
