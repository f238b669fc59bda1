"""More reads never make a call worse, and the counts are the true ones."""

import random
from dataclasses import replace

import pytest

from tests.tools.call.donor import (
    OTHER_BASE,
    Case,
    deletion,
    diploid,
    random_bases,
    snp,
    tiled,
)

REFERENCE = random_bases(1000)
SNP = snp(REFERENCE, 500)


def read_at(start, variants=(), reference=REFERENCE):
    [read] = tiled(reference, variants, 1000, start)
    return read


def with_substitutions(reads, count, spared, seed=1):
    """Each read gets `count` errors of Q20, away from the positions in `spared`."""
    rng, changed = random.Random(seed), []
    for read in reads:
        bases, qualities = list(read.bases), ["F"] * len(read.bases)
        for at in rng.sample(range(len(bases)), count):
            if read.start + at not in spared:
                bases[at], qualities[at] = OTHER_BASE[bases[at]], "5"
        changed.append(replace(read, bases="".join(bases), qualities="".join(qualities)))
    return changed


@pytest.mark.parametrize("order", [1, -1])
def test_a_piles_counts_are_the_true_ones(tmp_path, order):
    reads = with_substitutions([read_at(450)] * 3500 + [read_at(450, [SNP])] * 2500, 1, [500])
    [record] = Case(tmp_path, REFERENCE, reads[::order]).records()
    assert (record.call, record.sample["AD"]) == ((*SNP, "0/1"), "3500,2500")
    assert record.info["DP"] == record.sample["DP"] == "6000"


@pytest.mark.parametrize(("copies", "name"), [(70, ""), (20, "*")])
def test_a_deep_regions_counts_are_the_true_ones(tmp_path, copies, name):
    reads = diploid(REFERENCE, [SNP], step=1, span=(390, 610))
    [record] = Case(tmp_path, REFERENCE, [replace(r, name=name) for r in reads] * copies).records()
    assert (record.sample["GT"], record.sample["AD"]) == ("0/1", f"{100 * copies},{100 * copies}")


def test_where_too_many_reads_differ_depth_stays_exact_and_shares_hold(tmp_path):
    rng, reads = random.Random(1), []
    for start in range(420, 486):
        both = read_at(start), read_at(start, [SNP])
        reads += [both[rng.random() < 0.3] for _ in range(600)]
    reads = [
        replace(read, bases=read.bases[:-4] + "".join(rng.choices("ACGTN", k=4))) for read in reads
    ]
    poor_end = "F" * 96 + "#" * 4
    [record] = Case(tmp_path, REFERENCE, [replace(r, qualities=poor_end) for r in reads]).records()
    changed = sum(read.bases[500 - read.start] == SNP[2] for read in reads)
    assert record.sample["DP"] == str(len(reads))
    assert int(record.sample["AD"].split(",")[1]) == pytest.approx(changed, rel=0.01)


def test_a_blocks_depth_is_the_true_one(tmp_path):
    records = Case(tmp_path, REFERENCE, [read_at(450)] * 17_000).records(gvcf=True)
    assert {each.sample["MIN_DP"] for each in records} == {"0", "17000"}


def test_a_slip_in_a_few_molecules_is_no_call_though_their_reads_start_elsewhere(tmp_path):
    reference = random_bases(499, 2) + "C" + "A" * 10 + "G" + random_bases(490, 3)
    slipped = read_at(449, [deletion(reference, 499, 1)], reference)
    reads = [read_at(450, [], reference)] * 1440 + [slipped] * 60
    assert Case(tmp_path, reference, reads).calls() == []


def test_a_homozygote_that_is_read_on_one_strand_passes_when_deep(tmp_path):
    reads = [read_at(450, [SNP])] * 500 + [replace(read_at(460, [SNP]), flag=16)] * 10
    [record] = Case(tmp_path, REFERENCE, reads).records()
    assert float(record.info["SOR"]) > 3
    assert record.line.split("\t")[6] == "PASS"


def test_what_a_few_deep_reads_end_in_is_no_allele(tmp_path):
    """As forward reads do after a long run of C."""
    reference = random_bases(490, 2) + "A" + "C" * 9 + "TCCCCCG" + random_bases(493, 3)
    reads = tiled(reference, step=1, span=(300, 700)) * 3
    for start in range(404, 407):
        read = read_at(start, [], reference)
        reads += [replace(read, bases=read.bases[: 491 - start].ljust(100, "C"))] * 15
    assert Case(tmp_path, reference, reads).calls() == []


def test_a_cluster_that_assembly_misses_is_called_from_a_deep_pile(tmp_path):
    cluster = [snp(REFERENCE, position) for position in (498, 499, 500)]
    case = Case(tmp_path, REFERENCE, [read_at(401, cluster)] * 300)
    assert case.calls(ploidy=1) == [(*variant, "1") for variant in cluster]


def test_a_deep_pile_costs_the_site_beside_it_nothing(tmp_path):
    shallow = diploid(REFERENCE, [SNP], span=(400, 600))
    deep = tiled(REFERENCE, step=1, span=(300, 490)) * 60
    alone = Case(tmp_path, REFERENCE, shallow).records()
    assert [each.sample["AD"] for each in alone] == ["10,10"]
    assert Case(tmp_path, REFERENCE, shallow + with_substitutions(deep, 1, [])).records() == alone
