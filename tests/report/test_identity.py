"""Verdicts on who a sample is stated to be, from simulated people's fingerprints."""

import pytest

from seal_py.report.files import project_page
from seal_py.report.page import report_page
from tests.report.runs import exome, reasons, run_of, sample, table
from tests.tools.qc.people import Population

PEOPLE = Population(3000)
ANN, BOB, EVE = (PEOPLE.person() for _ in range(3))
KID, SIBLING = (PEOPLE.person(BOB, ANN) for _ in range(2))


@pytest.fixture
def of(tmp_path):
    def sample_of(person, name, project="A", depth=30, qc=None, **stated):
        path = tmp_path / f"{name}.npz"
        path.write_bytes(PEOPLE.fingerprint(person, depth).to_bytes())
        return sample(name, qc, project, fingerprint=path, **stated)

    return sample_of


def with_copies(x, y):
    qc = exome()
    qc["identity"] |= {"sex": "unknown", "x_copies": x, "y_copies": y}
    return qc


def test_an_individual_that_cannot_be_checked_is_no_pass_and_the_reason_is_given(of):
    no_sites = exome()
    no_sites["identity"]["sites"] = 0
    samples = [
        *(sample(name, no_sites, individual="1") for name in "ab"),
        *(of(ANN, name, depth=0.1, individual="2") for name in "cd"),
        sample("alone", no_sites, individual="3"),
    ]
    rows = table(run_of(samples))
    assert [row["verdict"] for row in rows] == ["check"] * 4 + ["pass"]
    assert "needs fingerprint sites" in rows[0]["reason"]
    assert "too few common SNPs have reads in both. See d." in rows[2]["reason"]


def test_two_samples_that_match_pass_though_a_third_cannot_be_compared(of):
    samples = [of(ANN, name, individual="1", depth=0.001 if name == "c" else 30) for name in "abc"]
    assert reasons(run_of(samples)) == {"a": [], "b": [], "c": ["individual_unchecked"]}


@pytest.mark.parametrize(
    ("first", "second", "codes"),
    [
        (None, None, ["matches_unstated"]),
        ("1", None, ["matches_unstated"]),
        ("1", "2", ["matches_other_individual"]),
        ("1", "1", []),
    ],
)
@pytest.mark.parametrize("project", ["A", None])
def test_one_person_under_two_names_must_be_stated(of, project, first, second, codes):
    samples = [of(ANN, "a", project, individual=first), of(ANN, "b", project, individual=second)]
    found = reasons(run_of([*samples, of(KID, "child", project)]))
    assert found == {"a": codes, "b": codes, "child": []}


def test_two_customers_may_each_have_an_individual_of_one_name(of):
    run = run_of([of(ANN, "a", "A", individual="P001"), of(BOB, "b", "B", individual="P001")])
    assert reasons(run) == {"a": [], "b": []}
    assert [row["expected"] for row in table(run, "pairs")] == [""]


def test_only_the_centre_hears_of_a_match_across_customers(of):
    ours = of(ANN, "mine", "A", individual="P001")
    run = run_of([ours, of(ANN, "secret", "B", individual="P002")])
    assert reasons(run) == {name: ["matches_other_project"] for name in ("mine", "secret")}
    assert "Matches a sample of another project: secret." in report_page(run)
    assert project_page(run, "A") == project_page(run_of([ours]), "A")


@pytest.mark.parametrize(
    ("stated", "qc", "why"),
    [
        ("female", with_copies(None, None), "too few reads are on X and Y"),
        ("female", with_copies(None, 1), "it has 1.0 copies of Y"),
        ("male", with_copies(2, 1), "it has 2.0 copies of X and 1.0 copies of Y"),
    ],
)
def test_a_stated_sex_that_the_reads_do_not_confirm_is_no_pass(stated, qc, why):
    unconfirmed, unstated = table(run_of([sample("a", qc, sex=stated), sample("b", qc)]))
    assert unconfirmed["reason"] == f"Stated to be {stated}, which could not be confirmed: {why}."
    assert (unconfirmed["verdict"], unstated["verdict"]) == ("check", "pass")


def test_a_tumour_that_lost_y_and_heterozygosity_passes_by_its_normal(of):
    stated = {"individual": "1", "sex": "male"}
    tumour = of(PEOPLE.tumour(BOB, 0.95, 1), "tumour", qc=with_copies(1, 0), **stated)
    normal = of(BOB, "normal", qc=exome(male=True), **stated)
    assert reasons(run_of([tumour, normal])) == {"tumour": [], "normal": []}


@pytest.mark.parametrize(
    ("father", "depth", "male", "codes"),
    [
        (BOB, 30, True, []),
        (EVE, 30, True, ["parent_differs"]),
        (SIBLING, 30, True, ["parent_differs"]),
        (BOB, 0.05, True, ["parent_unchecked"]),
        (BOB, 30, False, ["parent_sex"]),
    ],
)
def test_a_stated_father_is_checked_and_the_mother_is_not_blamed(of, father, depth, male, codes):
    run = run_of(
        [
            of(KID, "child", father="dad", mother="mum"),
            of(father, "dad", depth=depth, qc=exome(male=male)),
            of(ANN, "mum"),
        ]
    )
    assert reasons(run) == {"child": codes, "dad": codes, "mum": []}
    assert [row["expected"] for row in table(run, "pairs")] == ["parent and child"] * 2 + [""]


def test_a_parent_that_failed_leaves_the_child_unchecked(of):
    run = run_of([of(KID, "child", mother="mum"), sample("mum", failure="Cut short.")])
    assert reasons(run) == {"child": ["parent_unchecked"], "mum": ["failed"]}


def test_a_parent_who_is_not_in_the_run_leaves_the_child_unchecked():
    (row,) = table(run_of([sample("child", absent_parents=["father"])]))
    assert (row["verdict"], row["reason_codes"]) == ("check", "parent_unchecked")
