"""The kinds of input and output, and bad input."""

import gzip
from pathlib import Path

import pysam
import pytest

from seal_py.core import storage
from seal_py.core.errors import SealError
from seal_py.formats import bgzf
from tests.support import program, run, seal
from tests.tools.genotype.people import BASES, block, call, header, lines_in

FIRST = [block(1, 100), call(101, "ACG>A"), block(104, 30_000), call(109, "A>G", contig="X")]
SECOND = [block(1, 102), call(103, "G>T", SB="7,8,8,7"), block(104, 200), block(1, 200, contig="X")]


@pytest.fixture
def expected(people):
    lines = lines_in(people.run([people.gvcf("a", FIRST), people.gvcf("b", SECOND)], "first.vcf"))
    assert len(lines) == 3
    return lines


def saved(people, kind):
    """The first sample's gVCF in another form."""
    text, path = (header("a", people.contigs) + "".join(FIRST)).encode(), people.folder / "other"
    usual = people.folder / "a.g.vcf.gz"
    if kind.startswith("remote"):
        for ending in ("", ".tbi")[: 1 + (kind == "remote")]:
            storage.write_atomically(
                f"memory://{path}{ending}", Path(f"{usual}{ending}").read_bytes()
            )
        return f"memory://{path}"
    if kind.startswith("bcf"):
        run("bcftools", "view", "-Ob", "-o", path, usual)
        storage.write_atomically(f"memory://{path}", path.read_bytes())
        return path if kind == "bcf" else f"memory://{path}"
    x_first = (header("a", people.contigs) + FIRST[-1] + "".join(FIRST[:-1])).encode()
    content = {
        "plain": text,
        "gzip": gzip.compress(text),
        "windows": b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n"),
        "other symbol": text.replace(b"<NON_REF>", b"<*>"),
        "other order": bgzf.compress(x_first) + bgzf.EOF,
    }
    path.write_bytes(content.get(kind, usual.read_bytes()))
    if kind == "csi":
        run("bcftools", "index", "--csi", "--min-shift", 11, path)
    return path


@pytest.mark.parametrize(
    "kind",
    [
        *("plain", "gzip", "windows", "other symbol", "other order", "csi", "no index"),
        *("bcf", "bcf remote", "remote", "remote without index"),
    ],
)
def test_every_form_of_a_gvcf_gives_the_same_records(people, expected, kind):
    gvcfs = [people.folder / "b.g.vcf.gz", saved(people, kind)]
    assert lines_in(people.run(gvcfs)) == expected


def test_a_missing_index_is_made_beside_the_file(people):
    gvcf = people.gvcf("a", FIRST, indexed=False)
    people.run([gvcf])
    assert len(list(pysam.TabixFile(str(gvcf)).fetch("X"))) == 1


@pytest.mark.parametrize(
    "text",
    [
        "{0}/a.g.vcf.gz\n{0}/b.g.vcf.gz",
        "\ufeff# ours\r\n\r\nb.g.vcf.gz \r\na.g.vcf.gz\r\n",
        "a\t{0}/a.g.vcf.gz\t{0}/a.g.vcf.gz.tbi\nb\t{0}/b.g.vcf.gz\n",
        "path;sample;note\na.g.vcf.gz;a;x\nb.g.vcf.gz;b;y\n",
        "a  a.g.vcf.gz\nb b.g.vcf.gz\n",
        'Our cohort,\nSample,Path\n"a","a.g.vcf.gz"\n,\nb, b.g.vcf.gz\n',
    ],
)
def test_any_way_to_type_a_list_gives_the_same(people, expected, text):
    (listed := people.folder / "list").write_text(text.format(people.folder))
    assert lines_in(people.run([], gvcf_list=listed)) == expected
    assert list(people.record["cohort"]["samples"]) == ["a", "b"]


@pytest.mark.parametrize("name", ["x.vcf.gz", "x.bcf"])
def test_bcftools_reads_the_output_by_region_without_a_warning(people, expected, name):
    output = people.run(sorted(people.folder.glob("*.g.vcf.gz")), name)
    query = ("query", "-f", "%CHROM %POS %ALT %AC %FILTER[ %GT %AD %PL]\n", "-r", "c:102-110,X")
    assert run("sh", "-c", '"$@" 2>&1', "-", program("bcftools"), *query, output).splitlines() == [
        "c 101 A 1 PASS 0/1 15,15 300,0,300 0/0 20,0 0,60,900",
        "c 103 *,T 1,1 PASS 0/1 15,15,0 300,0,300,345,345,690 0/2 15,0,15 300,345,690,0,345,300",
        "X 109 G 1 PASS 0/1 15,15 300,0,300 0/0 20,0 0,60,900",
    ]


def test_the_command_writes_to_a_pipe(people, expected):
    gvcfs = people.folder.glob("*.g.vcf.gz")
    printed = seal("genotype", *gvcfs, "-r", people.fasta, "-o", "-").stdout
    assert [line for line in printed.splitlines() if line[0] != "#"] == expected


def test_gvcfs_without_variants_or_records_give_a_file_without_records(people):
    people.more_header = '##ALT=<ID=NON_REF,Description="">\n'
    output = people.run([people.gvcf("a", []), people.gvcf("b", [block(1, 9)])], "x.vcf.gz")
    assert lines_in(output) == []
    assert "no records in" in people.record["notes"][0]
    assert lines_in(people.run([people.gvcf("a", [])])) == []


def rewritten(path, change):
    path.write_bytes(change(path.read_bytes()))


def with_text(change, keeps_index=False):
    def damage(people, path):
        rewritten(path, lambda old: bgzf.compress(change(gzip.decompress(old))) + bgzf.EOF)
        if not keeps_index:
            Path(f"{path}.tbi").unlink()

    return damage


def replaced(old, new):
    return with_text(lambda text: text.replace(old.encode(), new.encode()))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (replaced(",<NON_REF>", ""), "at c:101: ALT lacks <NON_REF>"),
        (replaced("<NON_REF>", "T"), "is a plain VCF"),
        (replaced("length=40000", "length=40001"), "another reference: c has 40,001 bases"),
        (replaced("\nX\t", "\nchrX\t"), "another reference: it has records on chrX"),
        (replaced("ACG\tA", "ACT\tA"), "at c:101: its REF is not the reference's"),
        (replaced("X\t109", "X\t40001"), "at X:40001: its REF is not the reference's"),
        (replaced("FORMAT\ta", "FORMAT\tb"), "are both of the sample b"),
        (replaced("FORMAT\ta", "FORMAT\ta\tz"), "has 2 samples"),
        (replaced(",690\n", "\n"), "at c:101: PL does not have a number for each genotype"),
        (replaced("c\t104", "c\t94"), "line [0-9]+ .* out of order"),
        (with_text(lambda text: text + FIRST[0].encode()), "out of order"),
        (
            with_text(lambda text: text + block(200, 300, contig="X").encode(), True),
            "not the index",
        ),
        (with_text(lambda text: text.rpartition(b"X\t")[0], True), "not the index of"),
        (with_text(lambda text: text[:-9]), "at X:109: PL does not have"),
        (with_text(lambda text: BASES.encode()), "is not VCF"),
        (lambda people, path: rewritten(path, lambda old: old[:-40]), "cut short"),
        (lambda people, path: rewritten(path, lambda old: old[:-28]), "cut short"),
        (lambda people, path: path.write_bytes(b""), "is not VCF"),
        (lambda people, path: path.unlink(), "does not exist"),
        (lambda people, path: Path(f"{path}.tbi").write_bytes(b"TBI"), "damaged"),
    ],
)
def test_bad_input_is_named_and_leaves_no_output(people, damage, message):
    gvcfs = [people.gvcf("a", FIRST), people.gvcf("b", SECOND)]
    damage(people, gvcfs[0])
    with pytest.raises(SealError, match=message) as refusal:
        people.run(gvcfs, "out/x.vcf.gz")
    assert str(gvcfs[0]) in str(refusal.value)
    assert not list(people.folder.glob("out/*"))


def test_disorder_is_found_behind_an_index_that_seems_to_fit(people):
    gvcf = people.gvcf("a", FIRST)
    text = gzip.decompress(gvcf.read_bytes())
    gvcf.write_bytes(bgzf.compress(text, 0) + bgzf.EOF)
    pysam.tabix_index(str(gvcf), preset="vcf", force=True)
    gvcf.write_bytes(bgzf.compress(text.replace(b"c\t104", b"c\t100"), 0) + bgzf.EOF)
    with pytest.raises(SealError, match="at c:100: it is out of order"):
        people.run([gvcf])
