import pytest

from seal_py.core.errors import InputError
from seal_py.genome import builds
from tests.tools.genotype.people import HOM, LENGTH, block, call

HET = [call(101, "A>G")]
TWICE = [call(101, "A>G", "1/1", HOM, "0,30,0")]


def reference(quality=60, contig="c"):
    return [block(1, 200, f"0,{quality},900", contig=contig)]


def one_copy(contig, has_it):
    if has_it:
        return [call(101, "A>G", "1", "500,0,500", "0,15,0", contig)]
    return [block(1, 200, "0,99", genotype="0", contig=contig)]


def family(people, pedigree="f kid pa ma 1\n", **samples):
    """The site's de novo fields, and the trio's Mendelian errors."""
    (path := people.folder / "x.ped").write_text(pedigree)
    (site,) = people.sites({"pedigree": path}, **samples)
    errors = [trio["mendelian_errors"] for trio in people.record["cohort"]["trios"]]
    return {key: value for key, value in site.info.items() if "DeNovo" in key}, *errors


HIGH, LOW = {"hiConfDeNovo": "kid"}, {"loConfDeNovo": "kid"}


@pytest.mark.parametrize(
    ("kid", "pa", "ma", "expected"),
    [
        (HET, reference(20), reference(), (HIGH, 1)),
        (HET, reference(19), reference(), (LOW, 1)),
        (HET, reference(0), reference(), ({}, 0)),
        (HET, HET, reference(), ({}, 0)),
        (TWICE, reference(), reference(), ({}, 1)),
        (TWICE, HET, reference(), ({}, 1)),
        (reference(), reference(), TWICE, ({}, 1)),
        (HET, TWICE, TWICE, ({}, 1)),
        (one_copy("X", True), one_copy("X", False), reference(contig="X"), (HIGH, 1)),
        (one_copy("X", True), one_copy("X", True), reference(contig="X"), (HIGH, 1)),
        (one_copy("X", True), one_copy("X", False), [call(101, "A>G", contig="X")], ({}, 0)),
        (one_copy("X", False), one_copy("X", True), reference(contig="X"), ({}, 0)),
        ([call(101, "A>G", contig="X")], one_copy("X", False), reference(contig="X"), (HIGH, 1)),
        (reference(contig="X"), one_copy("X", True), reference(contig="X"), ({}, 1)),
        (one_copy("Y", True), one_copy("Y", False), reference(), (HIGH, 1)),
        (one_copy("Y", True), one_copy("Y", True), reference(), ({}, 0)),
    ],
)
def test_de_novo_calls_and_mendelian_errors(people, kid, pa, ma, expected):
    assert family(people, kid=kid, pa=pa, ma=ma) == expected


def test_a_boy_needs_only_his_mother_on_x(people):
    assert family(people, kid=one_copy("X", True), ma=reference(contig="X")) == (HIGH,)
    assert "no gVCF of pa" in people.record["notes"][0]


@pytest.mark.parametrize(("sex", "pars", "errors"), [(1, 50, 0), (2, 50, 1), (1, 150, 1)])
def test_a_boy_called_diploid_has_one_x_outside_the_pars(people, monkeypatch, sex, pars, errors):
    build = builds.Build("tiny", (), (), (), ((0, pars), (300, 400)), ((0, 1), (2, 3)))
    people.contigs = {"X": LENGTH}
    people.fasta.write_text(f">X\n{'N' * LENGTH}\n")
    monkeypatch.setitem(builds.BY_LENGTH, LENGTH, builds.Chromosome(build, "x", LENGTH))
    kid, ma = [call(101, "A>G", "1/1", HOM, "0,30,0", "X")], [call(101, "A>G", contig="X")]
    pedigree = f"f kid pa ma {sex}\n"
    assert family(people, pedigree, kid=kid, ma=ma, pa=reference(contig="X")) == ({}, errors)


def test_an_allele_that_others_have_is_not_de_novo(people):
    trio = {"kid": HET, "pa": reference(), "ma": reference()}
    assert family(people, **trio, x=TWICE) == (HIGH, 1)
    assert family(people, **trio, x=TWICE, y=HET) == ({}, 1)


def test_children_are_named_as_text_and_left_out_of_the_equilibrium(people):
    (path := people.folder / "x.ped").write_text("f\ta;b=c\tpa\tma\t1\nf\td e\tpa\tma\t2\n")
    samples = {"a;b=c": HET, "d e": HET, "pa": reference(), "ma": reference()}
    (site,) = people.sites({"pedigree": path}, **samples)
    assert (site.info["hiConfDeNovo"], site.info["ExcessHet"]) == ("a%3Bb%3Dc,d%20e", "0.0000")
    assert people.sites(**samples)[0].info["ExcessHet"] != "0.0000"


def test_a_pedigree_of_other_people_is_refused(people):
    with pytest.raises(InputError, match=r"None of the people in .*x\.ped"):
        family(people, a=HET)
