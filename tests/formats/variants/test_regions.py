import random

import pytest

from seal_py.formats import bgzf
from seal_py.formats.variants.header import read_header
from seal_py.formats.variants.regions import VariantIndex, find_index, read_span
from tests.support import run

LENGTHS = {"a": 300_000, "unused": 10, "b": 70_000}
HEADER = (
    "##fileformat=VCFv4.2\n"
    + "".join(f"##contig=<ID={name},length={length}>\n" for name, length in LENGTHS.items())
    + '##INFO=<ID=END,Number=1,Type=Integer,Description="">\n'
    + "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n"
)


@pytest.mark.parametrize(
    ("name", "flags"), [("x.vcf.gz", ["-t"]), ("x.vcf.gz", ["-m", 9]), ("x.bcf", ["-m", 17])]
)
def test_a_span_holds_every_record_of_its_region_and_not_many_more(tmp_path, name, flags):
    rng, records = random.Random(1), []
    for contig, starts in (("a", [*range(20_000, 90_000), 250_000]), ("b", range(0, 60_000, 9))):
        sizes = rng.choices([1, 30, 9000], [1000, 100, 1], k=len(starts))
        records += [(contig, at, at + size) for at, size in zip(starts, sizes, strict=True)]
    lines = (f"{contig}\t{at + 1}\t.\tA\t<*>\t.\t.\tEND={end}\n" for contig, at, end in records)
    (tmp_path / "x").write_bytes(bgzf.compress((HEADER + "".join(lines)).encode()) + bgzf.EOF)
    url = str(tmp_path / name)
    run("bcftools", "view", "-o", url, tmp_path / "x")
    run("bcftools", "index", *flags, url)
    header = read_header(url)
    index = VariantIndex(find_index(url), header.lengths, header.contigs)
    index.check_fits(url, (tmp_path / name).stat().st_size, True)

    def read(*region):
        span = index.span(*region)
        found = read_span(url, span, header.bcf) if span else ()
        return {(its.contigs[each[0]].decode(), *each[1:3]) for its in found for each in its}

    regions = [("a", 0, 5), ("a", 49_151, 49_153), ("a", 90_500, 299_999), ("b", 0, 1 << 32)]
    for contig, start, end in [*regions, ("unused", 0, 10)]:
        wanted = {
            each for each in records if each[0] == contig and each[1] < end and each[2] > start
        }
        assert read(contig, start, end) >= wanted
    assert {each[0] for each in read("b", 0, 10)} == {"b"}
    assert len(read("a", 250_000, 250_001)) < len(records) / 2
