import gzip
import os
import random
import socket
from dataclasses import replace

import pytest

from seal_py.core import storage
from seal_py.core.errors import InputError
from seal_py.core.options import JobOptions
from seal_py.formats.alignments import cram_reader, cram_reference
from seal_py.formats.alignments.cram_containers import ContainerReader
from seal_py.tools.readsort.job import readsort
from tests.formats.alignments.samples import (
    CONTIGS,
    TINY,
    copy,
    line,
    random_lines,
    samtools,
    view,
    write_fasta,
    write_sam,
)
from tests.support import seal


@pytest.fixture(scope="module")
def given(tmp_path_factory):
    """A CRAM by samtools, with small containers, and its reference."""
    folder = tmp_path_factory.mktemp("cram")
    write_sam(folder / "in.sam", random_lines(3000))
    reference = ["--reference", write_fasta(folder / "ref.fa")]
    options = ["-O", "cram,seqs_per_slice=100", "-o", folder / "in.cram"]
    samtools("sort", *reference, *options, folder / "in.sam")
    return folder


def test_a_cram_is_read_in_splits_as_samtools_reads_it(given, tmp_path):
    job = copy([given / "in.cram"], tmp_path / "out.bam", reference=given / "ref.fa")
    assert len(job.stages[0].values) > 2
    assert view(tmp_path / "out.bam") == view(given / "in.cram")


@pytest.mark.parametrize("version", ["2.1", "3.1"])
def test_other_versions_are_read_from_a_pipe(given, tmp_path, version):
    view(given / "in.cram", "-O", f"cram,version={version}", "-o", tmp_path / "in.cram")
    content = (tmp_path / "in.cram").read_bytes()
    done = seal("readsort", "-", "-r", given / "ref.fa", "-o", "-", input=content, text=False)
    lines = done.stdout.decode().splitlines(keepends=True)
    assert [each for each in lines if each[0] != "@"] == view(given / "in.cram")


@pytest.mark.parametrize("how", ["version=2.1", "version=3.1", "slices_per_container=3"])
def test_other_layouts_are_read_from_a_file(given, tmp_path, how):
    view(given / "in.cram", "-O", f"cram,seqs_per_slice=70,{how}", "-o", tmp_path / "in.cram")
    copy([tmp_path / "in.cram"], tmp_path / "out.bam", reference=given / "ref.fa")
    assert view(tmp_path / "out.bam") == view(given / "in.cram")


def test_planning_reads_little_of_a_large_cram(given, tmp_path, monkeypatch):
    whole, sizes, read_range = (given / "in.cram").read_bytes(), [], storage.read_range
    first = cram_reader.open_file(str(given / "in.cram"), 1, None).splits[0].start
    url = f"memory://{tmp_path.name}/large.cram"
    storage.write_atomically(url, whole[:first] + whole[first:-38] * 200 + whole[-38:])

    def counting(*extent):
        sizes.append(len(data := read_range(*extent)))
        return data

    monkeypatch.setattr(storage, "read_range", counting)
    monkeypatch.setattr(storage, "open_read", None)
    assert len(cram_reader.open_file(url, 1 << 20, None).splits) > 50
    assert len(sizes) < 12 and sum(sizes) < 1 << 20 < storage.size(url) // 10


@pytest.mark.parametrize("least_mapped", [1, 1 << 30])
def test_a_cram_in_name_order_is_read_with_its_own_reference_only(
    given, tmp_path, monkeypatch, least_mapped
):
    for module in (cram_reader, cram_reference):
        monkeypatch.setattr(module, "LEAST_MAPPED_BASES", least_mapped)
    monkeypatch.setenv("REF_PATH", os.devnull)
    cram, bam = tmp_path / "in.cram", tmp_path / "out.bam"
    options = ["--reference", given / "ref.fa", "-O", "cram,multi_seq_per_slice=1"]
    samtools("sort", "-n", *options, "-o", cram, given / "in.sam")
    expected = view(cram)
    job = copy([cram], bam, reference=given / "ref.fa")
    assert view(bam) == expected
    assert ["beside --memory, for all threads" in note for note in job.notes] == [True] * (
        least_mapped == 1
    )
    with pytest.raises(InputError, match=r"checksum \(M5\) of its chr1 differs"):
        copy([cram], bam, reference=write_fasta(tmp_path / "other.fa", seed=1))


@pytest.mark.parametrize(("version", "least_mapped"), [("3.0", 1), ("3.1", 1 << 30)])
def test_a_cram_written_in_parts_and_its_index_are_read_by_samtools(
    given, tmp_path, monkeypatch, version, least_mapped
):
    monkeypatch.setattr(cram_reference, "LEAST_MAPPED_BASES", least_mapped)
    monkeypatch.setenv("REF_PATH", os.devnull)
    options = replace(TINY, cram_version=version)
    out, reference = tmp_path / "out.cram", ["-T", given / "ref.fa"]
    readsort(given / "in.sam", out, reference=given / "ref.fa", options=options)
    assert out.read_bytes()[:6] == b"CRAM" + bytes(map(int, version.split(".")))
    samtools("quickcheck", out)
    assert view(out, *reference) == view(given / "in.cram")
    ours = gzip.decompress((tmp_path / "out.cram.crai").read_bytes())
    samtools("index", out)
    assert ours == gzip.decompress((tmp_path / "out.cram.crai").read_bytes())
    with pytest.raises(InputError, match="without its reference"):
        copy([out], tmp_path / "again.bam")


@pytest.fixture(scope="module")
def sequenced(given):
    """A sorted BAM of reads that fit the reference, and are named as Illumina names them."""
    chance, bases = random.Random(1), (given / "ref.fa").read_text().split()[1]

    def read(start):
        place = chance.randrange(1101, 1179), *chance.choices(range(1000, 36_000), k=2)
        name = "A00123:45:HXXXXDSXY:2:{}:{}:{}".format(*place)
        return line(name, 0, "chr1", start + 1, "100M", bases[start : start + 100])

    sam = write_sam(given / "sequenced.sam", map(read, range(0, 250_000, 10)))
    samtools("sort", "-o", sam.with_suffix(".bam"), sam)
    return sam.with_suffix(".bam")


def test_a_cram_has_samtools_size_and_short_containers_only_where_codecs_are_tried(
    given, sequenced, tmp_path
):
    ours, theirs, reference = tmp_path / "ours.cram", tmp_path / "theirs.cram", given / "ref.fa"
    job = copy([sequenced], ours, JobOptions(threads=1), reference)
    assert len(job.stages[0].values) == 1
    view(sequenced, "-T", reference, "-O", "cram,version=3.0", "-o", theirs)
    assert view(ours, "-T", reference) == view(theirs, "-T", reference)
    assert ours.stat().st_size < 1.03 * theirs.stat().st_size
    with ours.open("rb") as file:
        reader = ContainerReader(file, str(ours))
        reader.header()
        counts = [container.records for container in reader if reader.body(container)]
    assert counts == [2000, 2000, 10_000, 10_000, 1000]


@pytest.mark.parametrize("order", ["coordinate", "name"])
def test_a_cram_written_with_no_reference_needs_none(given, tmp_path, order):
    readsort(given / "in.sam", tmp_path / "out.cram", order=order)
    for fasta in (None, write_fasta(tmp_path / "other.fa", {**CONTIGS, "chr2": 5})):
        assert readsort(tmp_path / "out.cram", tmp_path / "out.bam", reference=fasta) == 3000


@pytest.mark.parametrize("compress", [bytes, gzip.compress])
def test_nothing_is_written_beside_the_reference(given, tmp_path, compress):
    fasta = tmp_path / "references" / "ref.fa"
    fasta.parent.mkdir()
    fasta.write_bytes(compress((given / "ref.fa").read_bytes()))
    assert readsort(given / "in.cram", tmp_path / "out.cram", reference=fasta) == 3000
    assert list(fasta.parent.iterdir()) == [fasta]


def test_a_remote_reference_is_fetched_again_when_its_copy_has_gone(given, tmp_path, monkeypatch):
    monkeypatch.setenv("SEAL_CACHE", str(tmp_path))
    fasta = f"memory://{tmp_path.name}/ref.fa"
    storage.write_atomically(fasta, (given / "ref.fa").read_bytes())
    for _ in range(2):
        assert readsort(given / "in.cram", tmp_path / "out.bam", reference=fasta) == 3000
        (fetched,) = tmp_path.glob("*/*.side")
        fetched.unlink()


def test_a_missing_reference_is_not_looked_up(given, tmp_path, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as server:
        monkeypatch.setenv("REF_PATH", f"http://127.0.0.1:{server.getsockname()[1]}/%s")
        done = seal("readsort", given / "in.cram", "-o", tmp_path / "x.bam", status=1, timeout=60)
        assert "Give -r" in done.stderr
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.mark.parametrize(
    ("contigs", "seed", "cause"),
    [
        (CONTIGS, 1, "bases differ"),
        ({"chr1": CONTIGS["chr1"]}, 0, "lacks empty, chr2"),
        ({**CONTIGS, "chr2": 5}, 0, "chr2 has 5 bases, not 90,000"),
    ],
)
def test_another_reference_is_refused(given, tmp_path, contigs, seed, cause):
    fasta = write_fasta(tmp_path / "other.fa", contigs, seed)
    with pytest.raises(InputError, match=cause):
        copy([given / "in.cram"], tmp_path / "out.bam", reference=fasta)
    with pytest.raises(InputError, match="is not the reference of"):
        readsort(given / "in.cram", tmp_path / "out.cram", reference=fasta)


@pytest.mark.parametrize("size", [10, 100, 20_000, -38, -1])
def test_a_cut_cram_is_refused(given, tmp_path, size):
    (tmp_path / "cut.cram").write_bytes((given / "in.cram").read_bytes()[:size])
    with pytest.raises(InputError, match="cut short"):
        copy([tmp_path / "cut.cram"], tmp_path / "out.bam", reference=given / "ref.fa")


def test_a_cram_of_ours_is_not_decoded_with_other_bases(given, tmp_path):
    readsort(given / "in.sam", tmp_path / "out.cram", reference=given / "ref.fa")
    other = write_fasta(tmp_path / "other.fa", seed=1)
    with pytest.raises(InputError, match="bases differ"):
        copy([tmp_path / "out.cram"], tmp_path / "out.bam", reference=other)


def test_a_long_cigar_survives_cram(tmp_path):
    lines = [line("long", 0, "chr1", 9, "1M1I" * 40_000, "AC" * 40_000, "XN:i:3")]
    readsort(write_sam(tmp_path / "in.sam", lines), tmp_path / "out.cram")
    copy([tmp_path / "out.cram"], tmp_path / "out.bam")
    assert view(tmp_path / "out.bam") == lines


def test_end_marks_inside_a_cram_are_passed_over(given, tmp_path):
    whole = (given / "in.cram").read_bytes()
    first = cram_reader.open_file(str(given / "in.cram"), 1, None).splits[0].start
    joined = whole + whole[first:] + cram_reader.END
    (tmp_path / "in.cram").write_bytes(joined)
    copy([tmp_path / "in.cram"], tmp_path / "out.bam", reference=given / "ref.fa")
    assert view(tmp_path / "out.bam") == 2 * view(given / "in.cram")
    seal(
        "readsort", "-", "-r", given / "ref.fa", "-o", tmp_path / "b.bam", input=joined, text=False
    )
    assert len(view(tmp_path / "b.bam")) == 6000
