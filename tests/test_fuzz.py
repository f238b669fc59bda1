"""Seeded damage to every kind of file that Seal parses: each is read or refused, and no more.

`make sanitize` runs this under AddressSanitizer and UBSan. The first targets call kernels, behind
any checksum, and so run thousands of rounds a second. The others run whole commands.
"""

import gzip
import os
import random
import shutil
import struct
import zlib
from contextlib import suppress
from functools import partial
from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pysam
import pytest
import zstandard

from seal_py import api
from seal_py.core._blocks import BadBlock, Merge, Packer
from seal_py.core._rows import Rows
from seal_py.core.batch import Column
from seal_py.formats import bgzf
from seal_py.formats.alignments._keys import coordinate_keys, name_keys
from seal_py.formats.alignments._records import (
    BadRecord,
    first_record,
    parse_sam,
    print_sam,
    translate,
    whole_records,
)
from seal_py.formats.fastq import records as fastq
from seal_py.formats.fastq.parse import Encoding, parse_reads
from seal_py.formats.gzip_ranges import Unsplittable
from seal_py.script._lines import key_lines, tidy_fastq
from seal_py.simulate import Flowcell, Genome, Library, Variants, write_fastq_pairs, write_flowcell
from seal_py.store.disk import BadCopy, Disk
from seal_py.tools.demux._kernels import describe_reads
from seal_py.tools.seqal import Index, align
from tests.core.jobs import batch_of, pairs_in, random_pairs
from tests.formats.test_gzip_ranges import member, read_in_ranges, some_text
from tests.fuzzing import damaged, fuzz, no_crash
from tests.tools.seqal.helpers import INSERTS, Reference, awkward_contigs, awkward_pairs

ONE_THREAD = api.JobOptions(threads=1, memory=128 << 20)
CONTIGS, CONTIG_NUMBERS = Column.of([b"chr1", b"chr2"]), np.arange(2, dtype=np.int32)
# What other programs write and Seal doesn't: every type of tag, and every CIGAR operation.
OTHERS = [
    "M:1:F:1:1101:5:7\t2115\tchr2\t900\t9\t2H1S2=1X1I1P2D9N3M\tchr1\t5\t0\tACGTNACG\tIIII#III"
    "\tOQ:Z:5555#555\tMD:Z:2A0^AC3\tSA:Z:chr1,5,+,8M,9,0;\tMC:Z:8M",
    "bare\t0\tchr2\t950\t9\t8M\t*\t0\t0\t*\t*\tXa:A:x\tXi:i:-70000\tXf:f:1e-3\tXh:H:1AFF",
    "arrays\t4\t*\t0\t0\t*\t*\t0\t0\tAC\t*\tXb:B:c,-1,2\tXs:B:S,9,65535\tXg:B:f,0.5,2",
]


@pytest.fixture(autouse=True)
def no_waiting_for_the_disk(monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda _file: None)


@pytest.fixture(scope="module")
def good(tmp_path_factory):
    folder = tmp_path_factory.mktemp("good")
    names = ["ref.fa", "sites.vcf", "r1.fq", "r2.fq", "x.bam", "x.sam", "x.cram", "x.recal.table"]
    reference, sites, first, second, bam, sam, cram, table = (folder / name for name in names)
    genome = Genome.random((3000, 1000), 1)
    genome.write(reference)
    Variants.random(genome, 0.01).write_vcf(sites)
    write_fastq_pairs(first, second, genome, 10, Library(read_length=50, duplicate_rate=0.3))
    for mate, path in enumerate((first, second), 1):
        lines = path.read_text().splitlines()
        lines[::4] = (f"@M:1:F:1:1101:{x}:7:ACG+rTT {mate}:N:0:AAAA+CC" for x in range(10))
        path.write_text("\n".join(lines) + "\n")
    job = api.SeqalOptions(known_sites=[sites], read_groups=["@RG\tID:a\tSM:s"])
    api.seqal(reference, first, second, folder / "x.sam", job)
    sam.write_text(sam.read_text() + "".join(f"{line}\tRG:Z:a\n" for line in OTHERS))
    for output in (bam, cram):
        api.readsort(sam, output, reference=reference)
    sam_records = b"".join(line for line in sam.read_bytes().splitlines(True) if line[:1] != b"@")
    records = parse_sam(sam_records, CONTIGS, CONTIG_NUMBERS).data.tobytes()
    bam_header = gzip.decompress(bam.read_bytes())[: -len(records)]
    return SimpleNamespace(**locals())


def array(content):
    """With no byte to spare, so that the sanitizer sees a read past its end."""
    return np.frombuffer(content, np.uint8).copy()


def test_fastq_records_and_the_aligner_on_them(good):
    index, whole = Index(f"{good.reference}.seal"), good.first.read_bytes()

    def attempt(rng):
        text = damaged(whole, rng)
        cuts = [0, rng.randrange(len(text) + 1), len(text)]
        pieces = [array(text[start:end]) for start, end in pairwise(cuts)]
        for records in fastq.whole_records(pieces, "r1.fq", 1):
            reads = parse_reads(records, "r1.fq", 0, Encoding())
            describe_reads(reads)
            assert tidy_fastq(records).count(b"\n") == 4 * len(reads)
            aligned = align(index, reads, None, None, "a")
            assert len(whole_records(aligned.data, 2)) == len(aligned) >= len(reads)

    assert fuzz(attempt, 500)


def test_the_aligner_on_awkward_pairs(tmp_path):
    contigs = awkward_contigs()
    index = Reference.of(tmp_path, **contigs).index

    def attempt(rng):
        mates = awkward_pairs(contigs, 20, rng.random())
        both = partial(align, index, *mates, rng.choice([INSERTS, None]), "a")
        records = both()
        assert len(whole_records(records.data, len(contigs))) == len(records) >= 40
        if rng.random() < 0.1:
            assert list(both(plain_kernels=True)) == list(records)

    assert fuzz(attempt)


def use_records(records):
    coordinate_keys(records, 0), name_keys(records, 0)
    translate(records, CONTIG_NUMBERS, Column.of([b"RGZa"]), Column.of([b"RGZlonger"]))
    print_sam(records, CONTIGS, 4)
    blocks = bgzf.deflater(1).compress_records(records)[0]
    assert gzip.decompress(blocks.tobytes()) == records.data.tobytes()


def test_bam_records(good):
    def attempt(rng):
        content = array(damaged(good.records, rng))
        first_record(content[rng.randrange(50) :], 2, 500, rng.random() < 0.5)
        use_records(whole_records(content, 2))

    assert fuzz(attempt, 500, BadRecord)


def test_sam_lines(good):
    def attempt(rng):
        lines = b"".join(rng.choices(good.sam_records.splitlines(True)[-5:], k=2))
        records = parse_sam(array(damaged(lines, rng)), CONTIGS, CONTIG_NUMBERS)
        try:
            checked = whole_records(records.data.copy(), 2)
        except BadRecord as error:
            raise AssertionError("It would be written to a BAM that Seal refuses") from error
        assert len(checked) == len(records)
        use_records(records)

    assert fuzz(attempt, 500, BadRecord)


def test_bgzf_blocks(good):
    content = good.first.read_bytes()
    parts = [content[at : at + 300] for at in range(0, len(content), 300)]
    whole = b"".join(bgzf.compress(part, n % 3) for n, part in enumerate(parts))

    def attempt(rng):
        for block in bgzf.Blocks.find(array(damaged(whole, rng)), "x.gz").pieces(1):
            assert block.inflate().tobytes() in (*parts, b"")

    assert fuzz(attempt, 500)


def test_gzip_read_from_its_middle(tmp_path):
    """Most rounds damage the stream until zlib still takes it, and give it the right checksum."""
    text = some_text(1, 12_000)
    members = [member(text), member(text[:999], 0), member(text[:999], 6, zlib.Z_FIXED)]

    def damaged_but_valid(whole, rng):
        while True:
            stream, inflater = damaged(whole[10:-8], rng), zlib.decompressobj(-zlib.MAX_WBITS)
            with suppress(zlib.error):
                found = inflater.decompress(stream)
                if inflater.eof and not inflater.unused_data and stream != whole[10:-8]:
                    return whole[:10] + stream + struct.pack("<II", zlib.crc32(found), len(found))

    def attempt(rng):
        chosen = rng.sample(members, 3)
        if rng.random() < 0.75:
            content = b"".join(damaged_but_valid(each, rng) for each in chosen)
        else:
            content = damaged(b"".join(chosen), rng)
        found, _ = read_in_ranges(tmp_path / "x.gz", content, rng.randint(1, 5))
        assert found == gzip.decompress(content)

    assert fuzz(attempt, 200, Unsplittable) > 100


def test_the_fastq_encoder_on_any_text(good):
    whole, deflater = good.first.read_bytes(), bgzf.deflater(1)

    def attempt(rng):
        text = damaged(whole * rng.choice([1, 1, 1, 50]), rng)
        assert gzip.decompress(deflater.compress(array(text), fastq=True).tobytes()) == text

    assert fuzz(attempt, 200)


def test_a_streaming_mappers_lines():
    rules = np.array([[2, 2, 1, 1], [1, 9, 0, 0]], np.intc)

    def attempt(rng):
        text = damaged(b"a, 1.5, x, rest\r\n, -1e9\n\nb, 7, , \n", rng)
        batch = key_lines(text, 3, b", ", b"\t", rules, rules, 7)
        assert len(batch) == len(text.removesuffix(b"\n").split(b"\n")) * bool(text)

    assert fuzz(attempt, 500)


def test_a_spills_blocks():
    [(frames, *_)] = Packer(Rows([batch_of(random_pairs(1, 20))]), 1, 1 << 20, 1 << 20)
    whole = zstandard.decompress(frames)

    def attempt(rng):
        block = damaged(whole, rng)
        pairs = pairs_in(Merge([[zstandard.compress(block)]], 100))
        assert sum(8 + len(key) + len(value) for key, value in pairs) == len(block) - 4

    assert fuzz(attempt, 500, BadBlock)


def test_the_stores_blocks(tmp_path):
    disk, block = Disk(tmp_path), random.Random(1).randbytes(70_000)
    disk.write_block("a", block)
    whole = (path := tmp_path / "blocks" / "a").read_bytes()

    def attempt(rng):
        path.write_bytes(damaged(whole, rng))
        assert bytes(disk.read_block("a", len(block), 0, len(block))) == block

    fuzz(attempt, 100, BadCopy)


def test_the_index(good, tmp_path):
    """The aligner trusts an index, so its checksums must leave no byte unguarded."""
    whole = good.reference.with_suffix(".fa.seal").read_bytes()

    def attempt(rng):
        (tmp_path / "ref.seal").write_bytes(content := damaged(whole, rng))
        Index(str(tmp_path / "ref.seal"))
        assert content == whole

    fuzz(attempt, 100)


def test_an_index_with_bytes_between_its_parts_and_its_summary_is_refused(good, tmp_path):
    whole = good.reference.with_suffix(".fa.seal").read_bytes()
    (tmp_path / "ref.seal").write_bytes(whole.replace(b'{"contigs"', b'\xff{"contigs"'))
    with pytest.raises(api.InputError, match="damaged"):
        Index(str(tmp_path / "ref.seal"))


def test_fastq_files(good, tmp_path):
    def attempt(rng):
        pack = rng.choice([bytes, gzip.compress, bgzf.compress])
        text = good.first.read_bytes()
        content = rng.choice([damaged(pack(text), rng), pack(damaged(text, rng))])
        (path := tmp_path / "r1.fq").write_bytes(content)
        api.seqal(good.reference, path, good.second, tmp_path / "x.bam", options=ONE_THREAD)

    assert fuzz(attempt, 40)


def test_fasta_and_the_aligner_on_it(good, tmp_path):
    def attempt(rng):
        (reference := tmp_path / "ref.fa").write_bytes(damaged(good.reference.read_bytes(), rng))
        api.build_index(reference, ONE_THREAD)
        api.seqal(reference, good.first, good.second, tmp_path / "x.sam", options=ONE_THREAD)

    assert fuzz(attempt)


@pytest.mark.parametrize("kind", ["records", "header", "sam", "cram"])
def test_alignments_through_every_tool(good, tmp_path, kind):
    source, out, table = tmp_path / "in", tmp_path / "out.bam", tmp_path / "table"
    given = {"reference": good.reference, "options": ONE_THREAD}
    counting = api.CountOptions(
        enable_baq=True, compute_indel_bqsr_tables=True, use_original_qualities=True
    )
    applying = api.ApplyOptions(use_original_qualities=True, emit_original_quals=True)
    tools = [
        partial(api.markdup, source, out, **given),
        partial(api.qc, source, tmp_path / "qc.json", **given),
        partial(api.compare, source, good.bam, **given),
        partial(api.recab_table, source, table, known_sites=good.sites, **given),
        partial(api.recab_table, source, table, known_sites=good.sites, rules=counting, **given),
        partial(api.recab_table, source, table, known_sites=good.sites, format="seal", **given),
        partial(api.recab_apply, source, out, table=good.table, **given),
        partial(api.recab_apply, source, out, table=good.table, rules=applying, **given),
    ]

    def content(rng):
        if kind in ("sam", "cram"):
            return damaged(getattr(good, kind).read_bytes(), rng)
        if kind == "header":
            return bgzf.compress(damaged(good.bam_header, rng) + good.records) + bgzf.EOF
        # One record that the reader refuses would keep all from the tools.
        records = list(whole_records(array(good.records), 2))
        for row in rng.sample(range(len(records)), 6):
            with suppress(BadRecord):
                records[row] = b"".join(whole_records(array(damaged(records[row], rng)), 2))
        return bgzf.compress(good.bam_header + b"".join(records)) + bgzf.EOF

    def attempt(rng):
        source.write_bytes(content(rng))
        api.readsort(source, tmp_path / rng.choice(["out.sam", "out.bam"]), **given)
        for tool in tools:
            with suppress(api.SealError), no_crash():
                tool()

    taken = fuzz(attempt, 10)
    assert taken or kind == "cram"  # Its checksums cover nearly every byte.


def test_known_sites_and_intervals(good, tmp_path):
    with (
        pysam.VariantFile(good.sites) as sites,
        pysam.VariantFile(tmp_path / "x.bcf", "wb", header=sites.header) as out,
    ):
        for site in sites:
            out.write(site)
    bed = b"track name=x\nchr1\t10\t2000\tfirst\nchr2\t0\t1000\n"
    bcf = gzip.decompress((tmp_path / "x.bcf").read_bytes())
    kinds = [("x.vcf", good.sites.read_bytes()), ("x.bcf", bcf), ("x.bed", bed)]

    def attempt(rng):
        name, whole = rng.choice(kinds)
        (path := tmp_path / name).write_bytes(damaged(whole, rng))
        given = {"known_sites": path, "intervals": [path] * (name == "x.bed")}
        api.recab_table(
            good.bam, tmp_path / "table", reference=good.reference, options=ONE_THREAD, **given
        )

    assert fuzz(attempt, 40)


def test_recalibration_tables(good, tmp_path):
    def attempt(rng):
        (path := tmp_path / "table").write_bytes(damaged(good.table.read_bytes(), rng))
        api.recab_apply(good.bam, tmp_path / "out.bam", table=path, options=ONE_THREAD)

    assert fuzz(attempt)


def as_nextseq(run):
    lane = run / "Data/Intensities/BaseCalls/L001"
    for cycle in lane.glob("C*"):
        content = (cycle / "s_1_1101.bcl").read_bytes()
        (lane / f"{cycle.stem[1:]:0>4}.bcl.bgzf").write_bytes(bgzf.compress(content) + bgzf.EOF)
        shutil.rmtree(cycle)
    (lane / "s_1_1101.filter").rename(lane / "s_1.filter")
    (positions := min(run.rglob("*.locs"))).rename(positions.with_name("s_1.locs"))
    (lane / "s_1.bci").write_bytes(struct.pack("<2I", 1101, 41))


def with_clocs(run):
    bins = bytes([40, *range(80), 0, 1, 7, 7])
    (positions := min(run.rglob("*.locs"))).unlink()
    positions.with_suffix(".clocs").write_bytes(struct.pack("<BI", 1, 3) + bins)


def demultiplex_damaged(run, patterns, out):
    def attempt(rng):
        path = rng.choice(sorted(run.rglob(rng.choice(patterns))))
        whole = path.read_bytes()
        if path.suffix in (".gz", ".bgzf") and rng.random() < 0.5:
            path.write_bytes(bgzf.compress(damaged(gzip.decompress(whole), rng)) + bgzf.EOF)
        else:
            path.write_bytes(damaged(whole, rng))
        settings = api.DemuxOptions(ignore_damaged_files=rng.random() < 0.3)
        try:
            api.demux(run, run / "SampleSheet.csv", out, settings, ONE_THREAD)
        finally:
            path.write_bytes(whole)
            shutil.rmtree(out, ignore_errors=True)

    api.demux(run, run / "SampleSheet.csv", out, None, ONE_THREAD)
    assert fuzz(attempt)


RUN_FOLDERS = {
    "cbcl": ("cbcl", None, ["*.cbcl", "*.cbcl", "*.filter", "*.locs"]),
    "bcl": ("bcl", with_clocs, ["*.bcl", "*.clocs"]),
    "bcl.gz": ("bcl.gz", None, ["*.bcl.gz"]),
    "bgzf": ("bcl", as_nextseq, ["*.bgzf", "*.bci"]),
    "sheet": ("cbcl", None, ["RunInfo.xml", "SampleSheet.csv"]),
}


@pytest.mark.parametrize("kind", RUN_FOLDERS)
def test_run_folders(good, tmp_path, kind):
    (format, convert, patterns), run = RUN_FOLDERS[kind], tmp_path / "run"
    flowcell = Flowcell(("a",), tiles=1, clusters=41, format=format, library=Library(4))
    write_flowcell(run, good.genome, flowcell)
    if convert:
        convert(run)
    demultiplex_damaged(run, patterns, tmp_path / "out")


@pytest.mark.parametrize("name", ["x_R1.fastq", "s_1_1_0001_qseq.txt"])
def test_reads_to_demultiplex(good, tmp_path, name):
    (run := tmp_path / "run").mkdir()
    settings = "[BCLConvert_Settings]\nAdapterRead1,ACGTAC\n"
    (run / "SampleSheet.csv").write_text(f"{settings}[BCLConvert_Data]\nSample_ID,Index\na,AAAA\n")
    if name.endswith("fastq"):
        (run / name).write_bytes(good.first.read_bytes())
    else:
        for read, bases in enumerate(["ACGT.ACGTACG", "AAAA"], 1):
            line = f"M\t1\t1\t1\t5\t7\t0\t{read}\t{bases}\t{'h' * len(bases)}\t1\n"
            (run / f"s_1_{read}_0001_qseq.txt").write_text(line * 5)
    demultiplex_damaged(run, [name], tmp_path / "out")
