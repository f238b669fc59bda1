from itertools import combinations

import numpy as np
import pytest

from seal_py.core.errors import InputError
from seal_py.tools.qc.contamination import estimate_contamination
from seal_py.tools.qc.fingerprint import Fingerprint
from seal_py.tools.qc.job import qc
from seal_py.tools.qc.parentage import are_parent_and_child
from seal_py.tools.qc.relations import compare_fingerprints
from tests.support import shared
from tests.tools.qc.people import Population
from tests.tools.qc.records import Read, measure


def relations(*fingerprints):
    return [pair.relation for pair in compare_fingerprints(fingerprints).pairs()]


@pytest.mark.parametrize("frequencies", ["right", "absent", "of another population"])
@pytest.mark.parametrize("share", [0, 0.01, 0.05, 0.2, 0.4])
def test_contamination_at_30x_is_estimated_within_a_fifth(share, frequencies):
    people = Population(10_000, seed=int(100 * share))
    alleles = people.alleles(people.person(), 30, people.person(), share)
    given = {
        "right": people.frequencies,
        "absent": people.frequencies * np.nan,
        "of another population": people.random.beta(
            9 * people.frequencies, 9 - 9 * people.frequencies
        ),
    }[frequencies]
    assert estimate_contamination(alleles, given, people.loci) == pytest.approx(
        share, rel=0.2, abs=0.001
    )


@pytest.mark.parametrize(("purity", "changed"), [(0.7, 0.5), (0.9, 0.9), (0.97, 0.5)])
def test_a_tumours_imbalance_is_not_contamination_and_hides_none(purity, changed):
    people = Population(3000)
    tumour = people.tumour(people.person(), purity, changed)
    clean, mixed = (
        estimate_contamination(alleles, people.frequencies, people.loci)
        for alleles in (people.alleles(tumour, 60, people.person(), share) for share in (0, 0.05))
    )
    assert clean < 0.01
    assert mixed == pytest.approx(0.05, rel=0.3)


def test_sites_in_duplications_and_a_high_error_rate_are_not_contamination():
    people = Population(5000)
    alleles = people.alleles(people.person(), 30, error=0.02)
    alleles[:15] = [50, 12, 0]
    assert estimate_contamination(alleles, people.frequencies, people.loci) < 0.003


@pytest.mark.parametrize(("sites", "depth"), [(0, 30), (90, 30), (300, 2), (20_000, 0.1)])
def test_too_few_sites_leave_contamination_unknown(sites, depth):
    people = Population(sites)
    assert (
        estimate_contamination(
            people.alleles(people.person(), depth), people.frequencies, people.loci
        )
        is None
    )


def test_a_person_who_is_heterozygous_over_one_block_of_sites_is_no_mixture():
    people, loci = Population(150), np.arange(150) * 600
    person = people.person()
    person[1, :120] = 1 - person[0, :120]
    assert not estimate_contamination(people.alleles(person, 4), people.frequencies, loci)
    mixed = people.alleles(person, 40, people.person(), 0.1)
    assert estimate_contamination(mixed, people.frequencies, loci) == pytest.approx(0.1, rel=0.3)


def test_a_thinly_read_sample_that_is_surely_mixed_is_not_left_unknown():
    people = Population(2000)
    alleles = people.alleles(people.person(), 4, people.person(), 0.3)
    assert estimate_contamination(alleles, people.frequencies, people.loci) > 0.1


@pytest.mark.parametrize("depths", [(5, 5), (30, 30), (1, 30), (1.25, 1.25), (900, 5)])
def test_one_person_parent_and_child_and_strangers_are_told_apart(depths):
    people = Population(10_000)
    parent = people.person()
    first = people.fingerprint(parent, depths[0])
    others = parent, people.person(parent), people.person()
    found = [relations(first, people.fingerprint(each, depths[1]))[0] for each in others]
    assert found == ["same", "related", "unrelated"]


@pytest.mark.parametrize("depth", [1, 2, 5, 30])
@pytest.mark.parametrize("sites", [0, 10, 40, 100, 300, 1000])
def test_however_little_is_known_no_strangers_are_the_same_and_no_one_differs_from_themselves(
    sites, depth
):
    people = Population(sites)
    everyone = [people.person() for _ in range(100)]
    found = relations(*(people.fingerprint(each, depth) for each in everyone * 2))
    for (a, b), relation in zip(combinations(range(200), 2), found, strict=True):
        assert relation in ("same", "unknown") if b - a == 100 else relation != "same"


def test_a_contaminated_sample_still_matches_its_own_person_and_no_stranger():
    people = Population(5000)
    own, other, stranger = (people.person() for _ in range(3))
    mixed = people.fingerprint(own, 30, other, 0.1)
    found = [relations(mixed, people.fingerprint(each, 30))[0] for each in (own, stranger)]
    assert found == ["same", "unrelated"]


def test_a_tumour_that_lost_most_heterozygosity_matches_its_normal_and_no_relative():
    people = Population(3000)
    parents = people.person(), people.person()
    normal = people.person(*parents)
    samples = people.tumour(normal, 0.95, 1), normal, parents[0], people.person(*parents)
    prints = [people.fingerprint(each, 30) for each in samples]
    found = compare_fingerprints(prints, one_person=np.ones((4, 4), bool)).pairs()
    assert [(pair.a, pair.b) for pair in found if pair.relation == "same"] == [(0, 1)]


@pytest.mark.parametrize(("sites", "depth"), [(1000, 30), (20_000, 5), (1500, 500)])
def test_a_parent_is_told_from_a_sibling_a_grandparent_a_stranger_and_the_child(sites, depth):
    people = Population(sites)
    grandfather, mother = people.person(), people.person()
    father = people.person(grandfather)
    child = people.person(father, mother)
    others = father, mother, people.person(father, mother), grandfather, people.person(), child
    own = people.fingerprint(child, depth)
    found = [are_parent_and_child(people.fingerprint(each, depth), own) for each in others]
    assert found == [True, True, False, False, False, False]


@pytest.mark.parametrize("depth", [1, 3, 30])
@pytest.mark.parametrize("sites", [0, 40, 200, 2000])
def test_however_little_is_known_no_parent_is_denied_and_no_stranger_is_one(sites, depth):
    people = Population(sites)
    for _ in range(30):
        parent = people.person()
        child, own, stranger = (
            people.fingerprint(each, depth)
            for each in (people.person(parent), parent, people.person())
        )
        assert are_parent_and_child(own, child) is not False
        assert are_parent_and_child(stranger, child) is not True


def test_inbred_strains_differ_though_they_have_no_heterozygous_site():
    people = Population(2000)
    strains = (people.person()[[0, 0]] for _ in range(2))
    assert relations(*(people.fingerprint(each, 30) for each in strains)) == ["unrelated"]


def test_real_reads_of_one_person_are_clean_and_their_fingerprint_is_not_in_the_record(tmp_path):
    sites = shared("human/known_sites.vcf.gz")
    found = qc(shared("calls/NA12878.bam"), tmp_path / "x.json", fingerprint_sites=sites)[
        "identity"
    ]
    assert found["contamination"] < 0.003
    fingerprint = Fingerprint.read(tmp_path / "x.fingerprint.npz")
    assert len(fingerprint.sites) == found["sites_with_reads"] == 188
    assert not [value for value in found.values() if isinstance(value, list | dict) and value]


def test_a_damaged_fingerprint_is_refused_by_name(tmp_path):
    people = Population(100)
    whole = people.fingerprint(people.person(), 30).to_bytes()
    for content in (b"", b"text", whole[:200], whole[:-300] + bytes(300)):
        (tmp_path / "x.npz").write_bytes(content)
        with pytest.raises(InputError, match=r"x\.npz is damaged"):
            Fingerprint.read(tmp_path / "x.npz")


def test_only_good_bases_of_distinct_molecules_count_as_alleles(tmp_path):
    (tmp_path / "sites.vcf").write_text("c0\t105\t.\tA\tC\t.\t.\t.\n")
    other = "AAAACAAAAA"
    reads = [
        Read(95, "3M5D7M", bases=other),
        Read(100, "10M"),
        Read(100, "10M", 99, mate=100, size=10, bases=other),
        Read(100, "10M", 147, mate=100, size=-10, bases=other),
        Read(100, "10M", 0x400, bases=other),
        Read(100, "10M", mapq=19, bases=other),
        Read(100, "10M", bases=other, qualities=bytes([19] * 10)),
        Read(100, "2M5D8M", bases=other),
        Read(100, "10M", bases="G" * 10),
        Read(103, "2S1M1I6M", bases=other),
    ]
    measure(tmp_path, reads, [3, 5], sites=tmp_path / "sites.vcf")
    assert Fingerprint.read(tmp_path / "x.fingerprint.npz").alleles.tolist() == [[1, 3]]


@pytest.mark.parametrize(
    ("copies", "names", "sex"),
    [
        ((2, 0), ("chrX", "chrY"), "female"),
        ((1, 1), ("X", "Y"), "male"),
        ((1, 1), ("NC_000023.11", "NC_000024.10"), "male"),
        ((1, 2), ("chrX", "other"), "male"),
        ((2, 1), ("chrX", "chrY"), "unknown"),
        ((1, 0), ("chrX", "chrY"), "unknown"),
        ((2, 2), ("chr2", "chr3"), "unknown"),
    ],
)
def test_sex_follows_from_the_depth_of_x_and_y_whatever_piles_up_on_them(
    tmp_path, copies, names, sex
):
    contigs = dict.fromkeys(["chr1", *names], 300_000)
    reads = [
        Read(start, contig=contig)
        for contig, depth in enumerate((2, *copies))
        for start in range(0, 299_000, 2500)
        for _ in range(depth + 500 * (start == 0))
    ]
    assert measure(tmp_path, reads, contigs=contigs)["identity"]["sex"] == sex
    assert measure(tmp_path, reads[::10], contigs=contigs)["identity"]["sex"] == "unknown"
