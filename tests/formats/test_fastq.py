import bz2
import gzip
import lzma
import os
import pickle
import random
import threading
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from backports import zstd
from hypothesis import given
from hypothesis import strategies as st

from seal_py.core.batch import Column
from seal_py.core.budget import Budget
from seal_py.core.errors import InputError
from seal_py.core.options import JobOptions
from seal_py.core.run import Run
from seal_py.formats import bgzf
from seal_py.formats.fastq import FastqChunk, FastqFiles, detect_encoding
from seal_py.formats.fastq._scan import scan_outcomes, skip_records
from seal_py.formats.fastq.mixed import paired
from seal_py.formats.fastq.records import scan_alone, whole_records
from seal_py.formats.fastq.streamed import stream_fastq
from seal_py.stages.fastq import counted, indexed, ranged, staged
from seal_py.stages.fastq.ranged import range_fastq
from tests.cluster.clusters import flip_a_byte
from tests.formats.test_gzip_ranges import member
from tests.support import shared

PACKINGS = {
    "plain": lambda text: text,
    "gzip": gzip.compress,
    "small_blocks": member,
    "members": lambda text: gzip.compress(text[:999]) + gzip.compress(text[999:]),
    "bgzf": lambda text: bgzf.compress(text) + bgzf.EOF,
    "bzip2": lambda text: bz2.compress(text[:999]) + bz2.compress(text[999:]),
    "xz": lambda text: lzma.compress(text, preset=0),
    "zstd": lambda text: zstd.compress(text[:999]) + zstd.compress(text[999:]),
    "bgzf_then_gzip": lambda text: bgzf.compress(text[:70_000]) + gzip.compress(text[70_000:]),
}
OPENERS = {
    "streamed": lambda run, lanes: stream_fastq(lanes, 30_000, 1),
    "parallel": lambda run, lanes: stream_fastq(lanes, 30_000, 2),
    "ranged": lambda run, lanes: range_fastq(run, lanes, 30_000),
    "split_gzip": lambda run, lanes: range_fastq(run, lanes, 30_000),
}


def random_reads(seed, count=1500):
    """Of mixed lengths, some empty, with qualities that may start with @ or +."""
    rng = random.Random(seed)
    lengths = [rng.choice([0, 1, 30, 101]) for _ in range(count)]
    return [
        (f"r{row}", "".join(rng.choices("ACGTN", k=n)), "".join(rng.choices("@+#I", k=n)))
        for row, n in enumerate(lengths)
    ]


def as_text(reads, suffix=""):
    return "".join(f"@{name}{suffix}\n{b}\n+\n{q}\n" for name, b, q in reads).encode()


def unpack(reads):
    text = reads.text.tobytes().decode("latin-1")
    return [
        (text[name : name + name_length], text[bases : bases + n], text[quals : quals + n])
        for name, bases, quals, n, name_length, _ in reads.fields.tolist()
    ]


def one_chunk(*texts):
    pieces = [[np.frombuffer(text, np.uint8)] for text in texts]
    records = (Column.concatenate(list(whole_records(each, "in.fq", 1))) for each in pieces)
    return FastqChunk(FastqFiles(("in.fq",) * len(texts)), 0, tuple(records))


@pytest.fixture(params=OPENERS)
def read(request, tmp_path, monkeypatch):
    """Reads files of the given contents through a job, in many small splits."""
    monkeypatch.setattr(counted, "COUNT_BYTES", 20_000)
    monkeypatch.setattr(ranged, "PIECE_BYTES", 8000)
    if request.param == "split_gzip":
        monkeypatch.setattr(ranged, "range_counts", lambda sizes, slots: [7] * len(sizes))

    def read_split(split, task):
        mates = (paired(c, *c.reads()) if c.files.mixed else c.reads() for c in split.chunks())
        rows = (row for each in mates for row in zip(*map(unpack, each), strict=True))
        return [tuple(read for read in row if read[0]) for row in rows]

    def read(*contents, **layout):
        urls = [str(tmp_path / f"R{number}.fq") for number in range(1, len(contents) + 1)]
        for url, content in zip(urls, contents, strict=True):
            with open(url, "wb") as file:
                file.write(content)

        def plan(run):
            fastq = OPENERS[request.param](run, [FastqFiles(tuple(urls), **layout)])
            return [
                row for rows in run.map("read", fastq.splits, read_split).values for row in rows
            ]

        return Run("read", JobOptions(threads=2), inputs=urls, output=None).perform(plan)

    return read


@pytest.mark.parametrize("packing", PACKINGS)
def test_mates_stay_in_step_however_they_are_packed(read, packing):
    first, second = random_reads(1), random_reads(2)
    contents = PACKINGS[packing](as_text(first, "/1")), gzip.compress(as_text(second, "/2"))
    assert read(*contents) == list(zip(first, second, strict=True))


def read_ranged(tmp_path, content, threads=2, before_reading=lambda: None):
    """The reads of one file, and the tasks of each stage that found its pieces."""
    url = str(tmp_path / "R1.fq.gz")
    (tmp_path / "R1.fq.gz").write_bytes(content)

    def read_split(split, task):
        return [row for chunk in split.chunks() for row in unpack(chunk.reads()[0])]

    def plan(run):
        splits = range_fastq(run, [FastqFiles((url,))], 10_000).splits
        messages = [pickle.dumps(split) for split in splits]
        assert max(map(len, messages)) < 2000, "A split must carry neither text nor windows"
        splits = list(map(pickle.loads, messages))
        tasks = {stage.name: len(stage.values) for stage in run.stages}
        before_reading()
        return [row for rows in run.map("read", splits, read_split).values for row in rows], tasks

    options = JobOptions(threads=threads, work_dir=tmp_path / "work")
    return Run("read", options, inputs=[url], output=str(tmp_path / "out")).perform(plan)


def flip_bytes(path):
    """A split reads only the first of its pieces' windows."""
    for at in range(50, Path(path).stat().st_size, 100):
        flip_a_byte(path, at)


@pytest.mark.parametrize("damage", [flip_bytes, os.remove, lambda path: os.truncate(path, 9)])
@pytest.mark.parametrize(
    ("memory", "threads", "files"),
    [(0, 2, ".reads"), (1 << 40, 2, ".reads"), (0, 5, ".windows")],
    ids=["compressed", "plain", "windows"],
)
def test_damaged_work_files_are_made_again(tmp_path, monkeypatch, memory, threads, files, damage):
    monkeypatch.setattr(staged, "granted_memory", lambda: memory)
    monkeypatch.setattr(ranged, "PIECE_BYTES", 8000)
    monkeypatch.setattr(indexed, "LEAST_RANGE_BYTES", 1)
    reads, plans = random_reads(1), []

    def damage_once():
        plans.append(sorted(map(str, tmp_path.rglob(f"*{files}"))))
        if len(plans) == 1:
            damage(plans[0][-2])

    assert read_ranged(tmp_path, member(as_text(reads)), threads, damage_once)[0] == reads
    assert [len(paths) for paths in plans] == [{".reads": 8, ".windows": 5}[files]] * 2


def test_gzip_is_split_only_where_cores_far_outnumber_files(tmp_path, monkeypatch):
    gigabytes = [2 * 10**9, 2 * 10**9 + 1] * 3
    assert indexed.range_counts(gigabytes, 768) == [128] * 6
    assert indexed.range_counts(gigabytes, 24) == [4] * 6
    assert indexed.range_counts(gigabytes, 18) == indexed.range_counts([10**7] * 2, 768) == []
    monkeypatch.setattr(indexed, "LEAST_RANGE_BYTES", 1)
    reads = random_reads(1)
    content = member(as_text(reads))
    assert read_ranged(tmp_path, content, 3) == (reads, {"stage-reads": 1})
    assert read_ranged(tmp_path, content, 4) == (reads, {"survey-gzip": 4, "index-gzip": 4})


def test_a_wrong_guess_at_a_block_is_made_good_by_reading_in_order(tmp_path, monkeypatch):
    def survey(part, task):
        found = true_survey(part, task)
        return replace(found, start=found.start + (task.index == 2))

    true_survey, reads = indexed._survey, random_reads(1)
    monkeypatch.setattr(indexed, "LEAST_RANGE_BYTES", 1)
    monkeypatch.setattr(indexed, "_survey", survey)
    found = read_ranged(tmp_path, member(as_text(reads)), 4)
    assert found == (reads, {"survey-gzip": 4, "stage-reads": 1})


@given(st.lists(st.sampled_from([b"@", b"+", b"\n", b"\n+\n", b"\r\n", b"A\n", b" "])))
def test_one_scan_gives_the_outcome_of_a_scan_from_each_state(parts):
    text = np.frombuffer(b"".join(parts), np.uint8)
    one_by_one = [list(skip_records(text, state)[::2]) for state in range(8)]
    assert scan_outcomes(text).tolist() == one_by_one


def test_interleaved_mates_are_paired(read):
    pairs = list(zip(random_reads(1), random_reads(2), strict=True))
    assert read(as_text(r for pair in pairs for r in pair), interleaved=True) == pairs


@pytest.mark.parametrize("packing", ["plain", "small_blocks", "bgzf"])
@pytest.mark.parametrize("singles", [0, 0.3, 1])
def test_single_reads_may_lie_among_pairs(read, packing, singles):
    rng, pairs = random.Random(1), zip(random_reads(1), random_reads(2), strict=True)
    templates = [pair[: 1 if rng.random() < singles else 2] for pair in pairs]
    text = as_text(each for template in templates for each in template)
    assert read(PACKINGS[packing](text), mixed=True) == templates


def test_three_reads_of_one_name_are_refused_wherever_the_text_is_cut(read):
    reads = [(f"r{row}", "A" * 1000, "I" * 1000) for row in range(40)]
    for row in range(8, 24):
        with pytest.raises(InputError, match=rf"read {row + 1}: three reads in a row .* r{row},"):
            read(as_text([*reads[:row], *[reads[row]] * 2, *reads[row:]]), mixed=True)


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace(b"\n", b"\r\n"),
        lambda text: text[:-1],
        lambda text: text + b"\n\n \r\n",
        lambda text: b"\n" + text.replace(b"\n", b"\n\n"),
    ],
)
@pytest.mark.parametrize("last", [("r", "", ""), ("r", "acgt.", "IIIII")])
def test_line_ends_and_blank_lines_change_nothing(read, change, last):
    reads = [*random_reads(3), last]
    assert read(change(as_text(reads, " 1:N:0:ACGT"))) == [(each,) for each in reads]


@pytest.mark.parametrize("packing", PACKINGS)
def test_an_empty_file_has_no_reads(read, packing):
    assert read(PACKINGS[packing](b""), b"") == []


@pytest.mark.parametrize("packing", ["gzip", "small_blocks", "bgzf"])
def test_truncated_and_corrupt_gzip_are_named(read, packing):
    content = PACKINGS[packing](as_text(random_reads(1)))
    with pytest.raises(InputError, match=r"R1\.fq (ends in the middle|has corrupt)"):
        read(content[:-3000])
    with pytest.raises(InputError, match=r"R1\.fq"):
        read(content[:9000] + b"damage" + content[9006:])
    with pytest.raises(InputError, match=r"R1\.fq (has|is) corrupt"):
        read(content[:-8] + b"CRC!" + content[-4:])


@pytest.mark.parametrize("packing", ["bzip2", "xz", "zstd"])
def test_other_compressions_are_named_when_cut_or_damaged(read, packing):
    content = PACKINGS[packing](as_text(random_reads(1)))
    with pytest.raises(InputError, match=rf"R1\.fq ends in the middle of its {packing} data"):
        read(content[:-2])
    with pytest.raises(InputError, match=rf"R1\.fq has corrupt {packing} data"):
        read(content + b"?" + content[1:] * 5)


def test_unequal_numbers_of_mates_are_named(read):
    reads = random_reads(1)
    with pytest.raises(InputError, match=r"R2\.fq ends after 1,204 reads but .*R1\.fq goes on"):
        read(as_text(reads), as_text(reads[:1204]))
    with pytest.raises(InputError, match="holds 3 reads, an odd number"):
        read(as_text([reads[0]] * 3), interleaved=True)


def test_mates_out_of_step_are_named(read):
    reads = random_reads(1)
    with pytest.raises(InputError, match=r"read 1,001 is r1000 in .*R1\.fq but r1001 in"):
        read(as_text(reads), as_text([*reads[:1000], *reads[1001:], reads[0]]))


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        (b"@x\nACGT\n+\nIII\n", "differ in length"),
        (b"@x\nACGT\n+\nII", "ends in the middle"),
        (b"@x\nAC", "ends in the middle"),
        (b">x\nACGT\n>y\nACGT\n", "does not start with @"),
        (b"@x\nACGT\nACGT\n+\n", "third line"),
        (b"@x\nAC1T\n+\nIIII\n", "not a base"),
        (b"@x\nACGT\n+\nI\x7fII\n", "quality outside"),
        (b"@\nA\n+\nI\n", "name is empty"),
        (b"@" + b"n" * 255 + b"\nA\n+\nI\n", "254 characters"),
        (b"@x\n" + b"A" * 1001 + b"\n+\n" + b"I" * 1001 + b"\n", "over 1,000 bases"),
        (b"@x\n" + b"A" * 3_000_000, "over 1,000 bases"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_faulty_read_is_named_with_its_cause(read, record, cause):
    with pytest.raises(InputError, match=rf"R1\.fq, read 1,501 .*{cause}"):
        read(as_text(random_reads(1)) + record)


@given(st.lists(st.sampled_from([b"@", b"+", b"\n", b"\r", b"A", b"/1", b":", b"\0", b" "])))
def test_any_text_is_read_or_refused(parts):
    try:
        (reads,) = one_chunk(b"".join(parts)).reads()
    except InputError:
        return
    assert all(name and len(bases) == len(quals) for name, bases, quals in unpack(reads))


def test_sra_mates_share_a_name_but_neighbouring_spots_do_not():
    first, second = one_chunk(b"@SRR1.7.1 x\nA\n+\nI\n", b"@SRR1.7.2 x\nC\n+\nI\n").reads()
    assert first.name(0) == second.name(0) == "SRR1.7"
    with pytest.raises(InputError, match="out of step"):
        one_chunk(b"@SRR1.1\nA\n+\nI\n", b"@SRR1.2\nC\n+\nI\n").reads()


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("FFFF", "FFFF"),
        ("IIII", "IIII"),
        ("#5~~", "#5~~"),
        ("BThh", "#5II"),
        ("IPSX", "IPSX"),
        ("#FTX", "#FTX"),
        ("BBPP", "BBPP"),
    ],
)
def test_the_encoding_is_detected(written, meant):
    chunk = one_chunk(as_text([("r", "ACGT", written)]))
    encoding = detect_encoding(chunk.reads(), "in.fq")
    for _ in range(2):
        assert unpack(chunk.reads(encoding)[0]) == [("r", "ACGT", meant)]


@pytest.mark.parametrize("qualities", [";@hh", "~~~~"])
def test_an_unclear_encoding_is_never_guessed(qualities):
    with pytest.raises(InputError, match="--quality-offset"):
        detect_encoding(one_chunk(as_text([("r", "ACGT", qualities)])).reads(), "in.fq")


def test_qualities_past_q50_may_follow_a_start_without_them():
    encoding = detect_encoding(one_chunk(as_text([("r", "ACGT", "#FFF")])).reads(), "in.fq")
    (reads,) = one_chunk(as_text([("r", "ACGT", "IPXX")])).reads(encoding)
    assert reads.qualities(0) == b"IPXX"


def test_phred64_is_caught_after_a_start_that_hid_it():
    encoding = detect_encoding(one_chunk(as_text([("r", "ACGT", "BBBB")])).reads(), "in.fq")
    with pytest.raises(InputError, match=r"Phred\+64"):
        one_chunk(as_text([("r", "ACGT", "hhhB")])).reads(encoding)


def test_one_writer_may_feed_two_pipes_in_turn(tmp_path):
    urls = tuple(str(tmp_path / name) for name in ("a", "b"))
    reads = random_reads(1, 20_000)
    for url in urls:
        os.mkfifo(url)

    def write():
        with open(urls[1], "wb") as second, open(urls[0], "wb") as first:
            for each in reads:
                first.write(as_text([each]))
                second.write(as_text([each]))

    threading.Thread(target=write, daemon=True).start()
    fastq = stream_fastq([FastqFiles(urls)], 1 << 20, 1)
    assert unpack(fastq.samples[0].as_one_chunk().reads()[1]) == reads[:10_000]
    assert [r for split in fastq.splits for r in unpack(split.as_one_chunk().reads()[0])] == reads


def test_picards_bad_files_are_refused_and_its_odd_ones_read():
    folder = shared("formats/fastq")
    for path in (folder / "bad-format").iterdir():
        with pytest.raises(InputError):
            one_chunk(path.read_bytes()).reads()
    for name, count in [("permissive-format", 5), ("ok-paired", 10)]:
        texts = [path.read_bytes() for path in sorted((folder / name).iterdir())]
        assert [len(reads) for reads in one_chunk(*texts).reads()] == [count, count]


@pytest.mark.parametrize(
    ("slots", "memory", "splits"),
    [(8, 768, 720), (100, 768, 800), (2000, 768, 2000), (768, 768, 768), (768, 96, 6144)],
)
def test_a_genome_on_a_cluster_gets_few_splits_in_whole_waves(slots, memory, splits):
    text = 192 * 10**9
    assert ranged.grown_split_bytes(text, slots, Budget(memory << 20)) == -(-text // splits)


@given(st.lists(st.sampled_from([b"@a\n", b"AC\n", b"+\n", b"\n", b"@"])), st.integers(1, 40))
def test_a_piece_that_is_scanned_alone_gives_the_same_records(lines, size):
    text = np.frombuffer(b"".join(lines) + as_text(random_reads(size, 20)), np.uint8)
    pieces = [text[at : at + 7 * size] for at in range(0, len(text), 7 * size)]
    plain, scanned = (
        [list(records) for records in whole_records(each, "in.fq", 1)]
        for each in (pieces, map(scan_alone, pieces))
    )
    assert scanned == plain
