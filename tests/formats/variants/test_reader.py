import gzip

import pysam
import pytest

from seal_py.core import storage
from seal_py.core.errors import InputError
from seal_py.formats import bgzf
from seal_py.formats.variants import reader
from seal_py.formats.variants.reader import read_records

HEADER = (
    "##fileformat=VCFv4.2\n##contig=<ID=b>\n##contig=<ID=a>\n"
    '##INFO=<ID=END,Number=1,Type=Integer,Description="">\n'
    '##INFO=<ID=BEND,Number=1,Type=Integer,Description="">\n'
    "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n"
)
LINES = (
    "a\t5\trs1\tA\tC,G\t.\t.\tBEND=9\n"
    f"a\t101\t{'long' * 80}\tACGT\tA\t.\tPASS\t.\n"
    "b\t999\t.\tG\t<DEL>\t.\t.\tBEND=1;END=1001\n"
)
RECORDS = [(b"a", 4, 5, b"C,G"), (b"a", 100, 104, b"A"), (b"b", 998, 1001, b"<DEL>")]


def records_in(batches):
    return [
        (batch.contigs[contig], start, end, fields[4])
        for batch in batches
        for contig, start, end, fields in batch
    ]


def as_bcf(folder):
    (folder / "x.vcf").write_text(HEADER + LINES)
    with (
        pysam.VariantFile(folder / "x.vcf") as source,
        pysam.VariantFile(folder / "x.bcf", "wb", header=source.header) as target,
    ):
        for record in source:
            target.write(record)
    return gzip.decompress((folder / "x.bcf").read_bytes())


@pytest.mark.parametrize("piece_bytes", [1, 7, 1000])
@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode(),
        lambda text: gzip.compress(text.encode()),
        lambda text: bgzf.compress(text.encode()) + bgzf.EOF,
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.replace("\n", "\t \r\n\r\n").rstrip().encode("utf-8-sig"),
    ],
)
def test_any_way_to_save_a_vcf_gives_the_same_records(tmp_path, monkeypatch, save, piece_bytes):
    monkeypatch.setattr(reader, "PIECE_BYTES", piece_bytes)
    (tmp_path / "x").write_bytes(save(HEADER + LINES))
    assert records_in(read_records(str(tmp_path / "x"))) == RECORDS


@pytest.mark.parametrize("piece_bytes", [7, 1000])
def test_a_remote_bcf_gives_the_same_records(tmp_path, monkeypatch, piece_bytes):
    monkeypatch.setattr(reader, "PIECE_BYTES", piece_bytes)
    url = f"memory://{tmp_path}/x.bcf"
    storage.write_atomically(url, bgzf.compress(as_bcf(tmp_path)) + bgzf.EOF)
    assert records_in(read_records(url)) == RECORDS


def test_columns_of_any_width_are_cut_as_a_plain_split_cuts_them(tmp_path):
    rows = [
        [b"a", b"1", b"i" * width, b"A", b"C", b"", b"f" * (width % 67), b".", b"GT", b"0\t1"]
        for width in range(200)
    ]
    (tmp_path / "x").write_bytes(b"\n".join(map(b"\t".join, rows)))
    assert [each[3] for batch in read_records(str(tmp_path / "x")) for each in batch] == rows


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda bcf: b"", "is empty"),
        (lambda bcf: b"#\r\n\r\na 5 . A C\r\n", "line 3 is not usable.*tabs"),
        (lambda bcf: b"a\t-5\t.\tA\tC", "line 1 is not usable: POS"),
        (lambda bcf: bcf[:30], "header .* cut short"),
        (lambda bcf: bcf[:-3], "corrupt at record 3"),
        (lambda bcf: bcf.replace(b"\x57<DEL>", b"\x5f<DEL>"), "corrupt at record 3"),
    ],
)
def test_damage_is_named_with_its_place(tmp_path, damage, message):
    (tmp_path / "x").write_bytes(damage(as_bcf(tmp_path)))
    with pytest.raises(InputError, match=message):
        records_in(read_records(str(tmp_path / "x")))
