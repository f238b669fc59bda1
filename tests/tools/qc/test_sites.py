import gzip
import math
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from seal_py.core import storage
from seal_py.core.errors import InputError
from seal_py.formats.alignments.header import Header
from seal_py.formats.variants._records import Records
from seal_py.genome.contigs import FileContigs, is_primary
from seal_py.genome.intervals import Intervals
from seal_py.tools.qc._sites import SnpFinder
from seal_py.tools.qc.options import QcOptions
from seal_py.tools.qc.sites import MOST_SITES, choose_sites
from tests.support import run, shared

HEADER = Header(tuple({"SN": name, "LN": "1000000"} for name in ("chr1", "chr2", "chrX")))
TOP = "##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n"


def find_snps(text, lengths):
    batch = Records("x.vcf", "line {}")
    batch.feed(f"{text}\n".encode())
    return SnpFinder(FileContigs("x.vcf", lengths), 0).snps(batch)


def lines(contig, positions, info="AF=0.3"):
    return "".join(f"{contig}\t{at}\t.\tA\tG\t.\tPASS\t{info}\n" for at in positions)


@pytest.mark.parametrize(
    ("rest", "expected"),
    [
        ("A\tG\t.\tPASS\tAC=3;AF=0.25;AN=12", (4, 0.25)),
        ("a\tg\t.\t.\tEUR_AF=0.9;AF=2.5e-1\tGT\t0/1", (4, 0.25)),
        ("A\tG\t.\t.\tCAF=[0.75,0.25];COMMON=1", (4, 0.25)),
        ("A\tC,T\t.\t.\tRS=1;CAF=0.75,.,0.25", (8, 0.25)),
        ("A\tG\t.\t.\tFREQ=1000Genomes:0.75,0.25|GnomAD:0.7,0.3", (4, 0.25)),
        ("A\tAT,C,G\t.\t.\tAF=0.5,0.125,0.25", (4, 0.25)),
        ("A\tG\t.\t.\tFREQ=Siberian:0.5,0.5", (4, math.nan)),
        ("A\tG\t.\t.\tAF=.", (4, math.nan)),
        ("A\tG", (4, math.nan)),
        ("A\tG\t.\tLowQual\tAF=0.25", None),
        ("AT\tA\t.\t.\tAF=0.25", None),
        ("A\t<DEL>\t.\t.\tAF=0.25", None),
    ],
)
def test_a_snp_is_read_with_its_commonest_alternative(rest, expected):
    found = find_snps(f"chr2\t7\t.\t{rest}", {"chr1": 9, "chr2": 9})
    np.testing.assert_equal(found.tolist(), [(1 << 32 | 6, 1, *expected)] if expected else [])


@given(
    st.lists(
        st.sampled_from([*"\t\t\t\n,;.#\0", "c", "1", "A", "AF=", "CAF=", "0.5", "c\t1\t.\tA\tG"])
    )
)
def test_any_text_gives_only_whole_snps(words):
    with suppress(InputError):
        for place, reference, other, _ in find_snps("".join(words), {"c": 9}):
            assert 0 <= place < 1 << 31
            assert {reference, other} <= {1, 2, 4, 8}


def test_known_sites_give_a_spread_of_common_autosomal_snps_and_those_in_targets(tmp_path):
    vcf = tmp_path / "known.vcf"
    rare = lines("chr2", [1], "AF=0.01") + lines("chr2", [2], "RS=1") + lines("chrX", [5])
    vcf.write_text(TOP + lines("chr1", range(1, 4 * MOST_SITES + 1)) + rare)
    options = QcOptions(known_sites=[vcf])
    genome = choose_sites(options, HEADER, None, None)["place"].tolist()
    assert genome == list(range(0, 4 * MOST_SITES, 4))
    exome = choose_sites(options, HEADER, None, Intervals.of([100, 110]))["place"].tolist()
    assert exome == sorted({*genome, *range(100, 110)})


def test_real_dbsnp_gives_the_same_sites_as_vcf_and_as_bcf(tmp_path):
    vcf = shared("lanes/dbsnp_138.b37.small.vcf.gz")
    header = Header(tuple({"SN": name, "LN": "200000"} for name in "123X"))
    run("bcftools", "view", "-Ob", "-o", tmp_path / "a.bcf", vcf)
    text, binary = (
        choose_sites(QcOptions(known_sites=[each]), header, None, None)
        for each in (vcf, tmp_path / "a.bcf")
    )
    assert text[0].tolist() == (10582, 4, 1, pytest.approx(0.1442))
    assert len(text) > 500
    assert text.tolist() == binary.tolist()


@pytest.mark.parametrize(
    "save",
    [
        str.encode,
        lambda text: gzip.compress(text.encode()),
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    ],
)
def test_fingerprint_sites_are_all_taken_in_any_order_and_however_saved(tmp_path, save):
    vcf = tmp_path / "sites.vcf"
    vcf.write_bytes(save(TOP + lines("chr2", [9, 9], ".") + lines("chr1", [3], "AF=0.01")))
    assert choose_sites(QcOptions(None, vcf), HEADER, None, None)["place"].tolist() == [
        2,
        1 << 32 | 8,
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (TOP + lines("1", [3]), "has the contig 1 where the reference has chr1"),
        (TOP, "holds no SNPs"),
        ("chr1\t5\t6\n", "holds no SNPs"),
        (TOP + lines("chr1", range(1, 50)), "another build"),
    ],
)
def test_fingerprint_sites_that_do_not_fit_are_refused(tmp_path, text, cause):
    (tmp_path / "sites").write_text(text)
    (tmp_path / "ref.fa").write_text(">chr1\n" + "C" * 100)
    with pytest.raises(InputError, match=cause):
        choose_sites(QcOptions(None, tmp_path / "sites"), HEADER, str(tmp_path / "ref.fa"), None)


def test_alt_contigs_and_decoys_are_not_primary():
    names = "chr6_GL000250v2_alt", "HLA-A*01:01:01:01", "hs37d5", "chrEBV", "chrUn_KN707606v1_decoy"
    assert not any(map(is_primary, [{"SN": "x", "AH": "*"}, *({"SN": each} for each in names)]))
    assert all(is_primary({"SN": each}) for each in ("chr1", "MT", "chr1_KI270706v1_random"))


def test_a_remote_bcf_gives_its_sites(tmp_path):
    vcf, bcf = shared("lanes/dbsnp_138.b37.small.vcf.gz"), tmp_path / "a.bcf"
    header = Header(tuple({"SN": name, "LN": "200000"} for name in "123X"))
    run("bcftools", "view", "-Ob", "-o", bcf, vcf)
    storage.write_atomically(remote := f"memory://{tmp_path.name}/a.bcf", bcf.read_bytes())
    here, there = (
        choose_sites(QcOptions(known_sites=[each]), header, None, None) for each in (vcf, remote)
    )
    assert len(there) > 500
    assert there.tolist() == here.tolist()
