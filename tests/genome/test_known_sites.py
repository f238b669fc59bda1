import gzip
import os
import random
import threading
from pathlib import Path

import pysam
import pytest

from seal_py.core.errors import InputError, SealError
from seal_py.formats import bgzf
from seal_py.genome.builds import BY_ACCESSION, BY_LENGTH
from seal_py.genome.known_ids import KnownIds, compile_ids
from seal_py.genome.known_sites import check_known_sites
from seal_py.genome.reference import Reference, compile_reference, is_compiled
from tests.support import shared

BASES = "".join(random.Random(1).choices("ACGT", k=1001))
HEADER = (
    "##fileformat=VCFv4.2\n##contig=<ID=chrUn>\n##contig=<ID=chr2>\n##contig=<ID=chr1>\n"
    '##INFO=<ID=END,Number=1,Type=Integer,Description="">\n'
    '##INFO=<ID=BEND,Number=1,Type=Integer,Description="">\n'
    "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n"
)
SITES = (
    f"chr1\t5\trs1\t{BASES[4]}\tN\t.\t.\tBEND=9\n"
    f"chr1\t101\t{'long' * 80}\t{BASES[100:120]}\tN\t.\t.\t.\n"
    f"chr1\t999\t.\t{BASES[998]}\t<DEL>\t.\t.\tBEND=1;END=1001\n"
    "chr2\t1\t.\tA\tC\t.\t.\t.\n"
)
KNOWN = {"chr1": [4, *range(100, 120), 998, 999, 1000], "chr2": [0]}


@pytest.fixture
def reference(tmp_path):
    (tmp_path / "ref.fa").write_text(f">chr1\n{BASES}\n>chr2\nacgNRt\n>chrM\nAC\n")
    return str(tmp_path / "ref.fa")


def save(reference, content, name="sites.vcf"):
    path = Path(reference).with_name(name)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return str(path)


def as_bcf(reference):
    path = Path(reference).with_name("sites.bcf")
    with (
        pysam.VariantFile(save(reference, HEADER + SITES)) as source,
        pysam.VariantFile(str(path), "wb", header=source.header) as target,
    ):
        for record in source:
            target.write(record)
    return str(path)


def snps(contig, positions, shift=0):
    return "".join(f"{contig}\t{at + 1}\t.\t{BASES[(at + shift) % 1001]}\tN\n" for at in positions)


def codes(mask, contig):
    offset, length = mask.contigs[contig]
    return [
        int(mask.codes[at // 2]) >> (4 - at % 2 * 4) & 15 for at in range(offset, offset + length)
    ]


def known(reference, *sites):
    mask = Reference(compile_reference(reference, sites))
    return {name: [i for i, code in enumerate(codes(mask, name)) if code >= 5] for name in KNOWN}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.vcf", HEADER + SITES),
        ("a.txt", "\ufeff" + (HEADER + "\n" + SITES).replace("\n", "\t\r\n").rstrip()),
        ("a.vcf", "".join(reversed(SITES.splitlines(keepends=True)))),
        ("a.vcf.gz", gzip.compress((HEADER + SITES).encode())),
        ("a.bgz", bgzf.compress((HEADER + SITES).encode(), None) + bgzf.EOF),
        ("a.bed", "chr1\t4\t5\nchr1\t100\t120\nchr1\t998\t1001\nchr2\t0\t1\n"),
    ],
)
def test_every_format_gives_the_same_sites(reference, name, content):
    assert known(reference, save(reference, content, name)) == KNOWN


def test_bcf_gives_the_same_sites(reference):
    assert known(reference, as_bcf(reference)) == KNOWN


def test_codes_hold_the_base_and_whether_a_site_goes_on(reference):
    first = save(reference, "chr2\t1\t3\n", "a.bed")
    second = save(reference, HEADER + "chr2\t2\t.\tc\tA\nchr2\t4\t.\tN\tA\n")
    assert codes(Reference(compile_reference(reference, [first, second])), "chr2") == [
        1,
        12,
        8,
        5,
        0,
        4,
    ]


def test_the_mask_is_compiled_once_until_an_input_changes(reference):
    sites = save(reference, HEADER + SITES)
    first = Path(compile_reference(reference, [sites])).stat()
    assert Path(compile_reference(reference, [sites])).stat().st_ino == first.st_ino
    assert known(reference, save(reference, HEADER + snps("chr1", [7])))["chr1"] == [7]


def test_the_bases_are_read_back_whatever_the_sites(reference):
    compiled = Reference(compile_reference(reference, [save(reference, HEADER + SITES)]))
    assert compiled.bases("chr2") == b"ACGNNT"
    for start, end in (0, 1001), (3, 8), (100, 121), (999, 2000), (7, 7), (2000, 2001):
        assert compiled.bases("chr1", start, end) == BASES[start:end].encode()


def test_a_pipe_is_never_taken_for_an_earlier_one(reference, tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    for position in (7, 8):
        threading.Thread(target=pipe.write_text, args=[HEADER + snps("chr1", [position])]).start()
        assert known(reference, str(pipe))["chr1"] == [position]


def test_a_damaged_mask_is_named(reference):
    path = Path(compile_reference(reference, [save(reference, HEADER)]))
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(SealError, match="damaged"):
        Reference(str(path))


def test_strays_are_allowed_and_reported(reference):
    text = snps("chr1", range(50)) + snps("chr1", range(1001, 1200)) + snps("chrY", range(900))
    text += snps("MT", [0]) + "chr2\t1\t.\tC\tA\n"
    notes = " ".join(
        Reference(compile_reference(reference, [save(reference, HEADER + text)])).notes
    )
    assert "901 of 1,151 records" in notes
    assert "1 of 51 REF alleles differ" in notes
    assert "199 of 250 records lie past" in notes


def test_real_files_with_real_flaws_fit():
    folder = shared("lanes")
    sites = sorted(map(str, folder.glob("*.vcf.gz")))
    assert "22 of" in " ".join(Reference(compile_reference(str(folder / "ref.fa.gz"), sites)).notes)


@pytest.mark.parametrize("check", [compile_reference, check_known_sites])
@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.vcf", snps("1", range(9)), "contig 1 where the reference has chr1"),
        ("a.vcf", snps("chr1", range(9)) + snps("2", [0]), "contig 2 where the reference has chr2"),
        ("a.vcf", snps("NC_000001.11", range(9)), "None of the contigs .*NC_000001.11"),
        ("a.vcf", snps("chr1", range(99), shift=3), "REF alleles differ.*another build"),
        ("a.vcf", snps("chr1", [5000]), "past the end.*another build"),
        ("a.bed", "chr1\t1\t2\n" + "chr1\t5000\t5001\n" * 9, "past the end.*another build"),
        ("a.vcf", HEADER + "chr1 5 . A C\n", "line 8 is not .*tabs"),
        ("a.vcf", "chr1\t-5\t.\tA\tC\n", "line 1 is not .*: POS"),
        ("a.vcf", "", "is empty"),
        ("a.txt", "<html>Not found</html>\n", "not VCF or BCF"),
        ("a.vcf.gz", bgzf.compress((HEADER + SITES).encode(), None), "cut short"),
        ("a.bcf", b"BCF\2\2\xff\xff\xff\xff##", "header .* cut short"),
    ],
)
def test_sites_that_do_not_fit_are_refused(reference, check, name, content, message):
    with pytest.raises(InputError, match=message):
        check(reference, [save(reference, content, name)])


def test_the_quick_check_compiles_nothing_for_sites_that_fit(reference, tmp_path, monkeypatch):
    monkeypatch.setenv("SEAL_CACHE", str(tmp_path / "cache"))
    check_known_sites(reference, [save(reference, HEADER + SITES), as_bcf(reference)])
    assert not list(tmp_path.glob("cache/derived/*.mask"))


def test_a_bcf_cut_inside_a_record_is_refused(reference):
    content = gzip.decompress(Path(as_bcf(reference)).read_bytes())
    with pytest.raises(InputError, match="corrupt at record 4"):
        compile_reference(reference, [save(reference, content[:-3], "cut.bcf")])


HUMAN = {"one": 248_956_422, "chr2": 1001, "chrX": 156_040_895, "chrM": 16_569}


def test_accessions_are_translated_for_a_human_build(tmp_path):
    names = "NC_000001.11", "NC_000002.12", "NC_000003.12", "CM000685.2", "NC_012920.1", "NT_1.1"
    (tmp_path / "a.vcf").write_text("".join(snps(name, [at]) for at, name in enumerate(names)))
    compiled = Reference(compile_reference(HUMAN, [str(tmp_path / "a.vcf")]))
    firsts = {name: (offset, 8) for name, (offset, _) in compiled.contigs.items()}
    compiled.contigs = firsts
    assert [codes(compiled, name).index(5) for name in HUMAN] == [0, 1, 3, 4]
    assert "left out 2 of 6 records" in compiled.notes[0]


def test_ids_and_the_quick_check_take_accessions_too(reference, monkeypatch):
    monkeypatch.setitem(BY_LENGTH, 1001, known := BY_ACCESSION["NC_000001.11"])
    monkeypatch.setitem(BY_ACCESSION, "NC_000001.11", known._replace(length=1001))
    sites = save(reference, f"NC_000001.11\t5\trs7\t{BASES[4]}\tN\n")
    check_known_sites(reference, [sites])
    assert not is_compiled(reference, [sites])
    assert KnownIds(compile_ids(sites, compile_reference(reference))).ranges == {"chr1": [0, 1]}


@pytest.mark.parametrize(
    ("lengths", "name", "message"),
    [
        (HUMAN, "NC_000001.10", "chromosome of GRCh37, but the reference is GRCh38"),
        (HUMAN, "scaffold_1", "None of the contigs"),
        ({"NC_000913.3": 1001}, "NC_000001.11", "None of the contigs"),
        ({"chr20": 1001}, "1", "None of the contigs"),
        ({"chr20": 1001}, "chr1", "line 200,001"),
    ],
)
def test_a_misnamed_file_is_refused_before_its_end(tmp_path, lengths, name, message):
    """The last is read on, as it may hold chr20 later."""
    (path := tmp_path / "a.vcf").write_text(snps(name, [1]) * 200_000 + "the end\n")
    empty = compile_reference(lengths)
    for read in (
        lambda url: compile_reference(lengths, [url]),
        lambda url: compile_ids(url, empty),
    ):
        with pytest.raises(InputError, match=message):
            read(str(path))


def test_dbsnp_may_be_bcf(reference):
    compiled = compile_reference(reference)
    text, binary = (
        KnownIds(compile_ids(each, compiled))
        for each in (save(reference, HEADER + SITES), as_bcf(reference))
    )
    assert text.ranges["chr1"] == [0, 2]
    assert text.entries.tobytes() == binary.entries.tobytes()
