from dataclasses import replace
from itertools import pairwise

import pytest

from seal_py.tools.call.header import BANDS
from tests.tools.call.donor import (
    Case,
    crowded,
    diploid,
    random_bases,
    snp,
    tiled,
    with_errors,
)

REFERENCE = random_bases(1000)


def record_at(records, position):
    return next(each for each in records if each.position <= position < each.end)


def covered(records):
    """Each contig's stretches. Only a variant may overlap the record before it."""
    spans = []
    for each in records:
        if spans and spans[-1][0] == each.contig and each.position <= spans[-1][2]:
            assert each.position == spans[-1][2] or "END" not in each.info
            spans[-1][2] = max(spans[-1][2], each.end)
        else:
            spans.append([each.contig, each.position, each.end])
    return spans


@pytest.fixture(scope="module")
def patchy(tmp_path_factory):
    """Two stretches of reads on the second of three contigs."""
    reference = random_bases(9000, 4)
    reads = [
        replace(read, contig=1)
        for span in [(0, 2500), (6000, 7000)]
        for read in diploid(reference, *crowded(reference), span=span)
    ]
    contigs = ["N" * 500, reference, REFERENCE]
    return Case(tmp_path_factory.mktemp("patchy"), contigs, with_errors(reads, 0.003))


def test_every_base_of_the_reference_is_covered_once(patchy):
    records = patchy.records(gvcf=True)
    assert covered(records) == [["one", 0, 500], ["two", 0, 9000], ["three", 0, 1000]]
    assert records[0].line.endswith(
        "N\t<NON_REF>\t.\t.\tEND=500\tGT:DP:GQ:MIN_DP:PL\t0/0:0:0:0:0,0,0"
    )
    assert all(each.alt.endswith("<NON_REF>") for each in records)


def test_contigs_that_only_the_reference_has_are_covered_too(tmp_path):
    case = Case(tmp_path, REFERENCE, tiled(REFERENCE))
    case.fasta.write_text(f">one\n{REFERENCE}\n>extra\nACGT\n")
    assert covered(case.records(gvcf=True)) == [["one", 0, 1000], ["extra", 0, 4]]


def test_only_the_intervals_are_covered(patchy):
    bed = patchy.file("targets.bed", "two\t10\t150\ntwo\t3000\t3100\nthree\t5\t6\n")
    records = patchy.records(gvcf=True, intervals=bed)
    assert covered(records) == [["two", 10, 150], ["two", 3000, 3100], ["three", 5, 6]]


def test_neighbouring_blocks_lie_in_different_bands(patchy):
    def band(record):
        return max(low for low in (0, *BANDS) if low <= int(record.sample["GQ"]))

    pairs = [
        (band(a), band(b))
        for a, b in pairwise(patchy.records(gvcf=True))
        if a.contig == b.contig and "END" in a.info and "END" in b.info
    ]
    assert len(pairs) > 100
    assert all(a != b for a, b in pairs)


def test_its_sure_variants_are_the_vcfs(patchy):
    def genotypes(records):
        return {
            (each.position, each.sample["GQ"], each.info["DP"])
            for each in records
            if each.quality != "." and float(each.quality) > 100
        }

    assert genotypes(patchy.records(gvcf=True)) == genotypes(patchy.records())


def test_a_variant_has_raw_annotations(tmp_path):
    case = Case(tmp_path, REFERENCE, diploid(REFERENCE, [snp(REFERENCE, 502)]))
    record = record_at(case.records(gvcf=True), 502)
    depth = int(record.info["DP"])
    assert record.info["RAW_MQandDP"] == f"{3600 * depth},{depth}"
    assert (record.sample["AD"], record.sample["SB"]) == ("10,10,0", "5,5,5,5")


def test_each_read_that_rules_out_an_indel_adds_three_to_gq(tmp_path):
    case = Case(tmp_path, REFERENCE, tiled(REFERENCE, step=1000, offset=450) * 7)
    records = case.records(gvcf=True)
    assert record_at(records, 480).sample["PL"] == "0,21,243"
    assert record_at(records, 545).sample == {
        **{"GT": "0/0", "DP": "0", "GQ": "0", "MIN_DP": "0", "PL": "0,0,0"}
    }
    haploid = record_at(case.records(gvcf=True, ploidy=1), 480).sample
    assert (haploid["GT"], haploid["GQ"], haploid["PL"]) == ("0", "99", "0,243")


def test_reads_that_end_in_a_repeat_rule_out_no_indel_there(tmp_path):
    reference = random_bases(500, 2) + "CA" * 40 + random_bases(500, 3)
    records = Case(tmp_path, reference, tiled(reference, step=1000, offset=450) * 7).records(
        gvcf=True
    )
    assert [record_at(records, position).sample["GQ"] for position in (480, 510)] == ["21", "0"]


def test_one_wrong_base_lowers_the_confidence_there_alone(tmp_path):
    reads = tiled(REFERENCE, step=1000, offset=450) * 19
    reads += tiled(REFERENCE, [snp(REFERENCE, 480)], step=1000, offset=450)
    records = Case(tmp_path, REFERENCE, reads).records(gvcf=True)
    assert [record_at(records, at).sample["GQ"] for at in (479, 480, 481)] == ["60", "25", "60"]
