from dataclasses import replace

from seal_py.report.cohort import CohortFigures
from seal_py.report.files import project_page
from seal_py.report.page import report_page
from seal_py.report.plots import spectrum_chart
from tests.report.runs import run_of, sample, table

COUNTS = {"called": 980, "missing": 20, "heterozygous": 300, "homozygous": 200}
COUNTS |= {"singletons": 4321, "transitions": 420, "transversions": 200}
TRIO = {"child": "KID", "father": "DAD", "mother": "MUM", "sites": 800}
TRIO |= {"mendelian_errors": 7654, "de_novo_high": 2, "de_novo_low": 1}


def family(*projects):
    stems = {name: name.lower() for name in ("KID", "DAD", "MUM")}
    recorded = {"sites": 1111, "passing": 1000, "spectrum": {"1": 9876, "6": 5}, "trios": [TRIO]}
    cohort = CohortFigures.of("Study", recorded | {"samples": dict.fromkeys(stems, COUNTS)}, stems)
    pairs = zip(stems.values(), projects, strict=True)
    samples = [sample(stem, project=project) for stem, project in pairs]
    return replace(run_of([*samples, sample("alone", project="Other")]), cohorts=[cohort])


def test_each_sample_has_its_cohorts_figures_and_the_child_its_trios():
    keys = "call_rate_percent singletons joint_het_hom joint_ti_tv mendelian_errors de_novo"
    kid, dad, _, alone = ([row[key] for key in keys.split()] for row in table(family(*"AAA")))
    assert kid == ["98.0", "4321", "1.5", "2.1", "7654", "2"]
    assert dad == [*kid[:4], "", ""]
    assert not any(alone)


def test_a_project_sees_a_cohort_of_its_own_whole_and_nothing_of_anothers():
    shown = ["4,321", "7,654", "9,876", "1,111", "Study", "dad"]
    run, mixed = family(*"AAA"), family(*"ABA")
    for page in (project_page(run, "A"), report_page(mixed)):
        assert all(text in page for text in shown)
    assert "Joint genotypes" not in project_page(run, "Other")
    page = project_page(mixed, "A")
    assert "98.00%" in page
    assert not [text for text in shown if text in page]


def test_a_large_cohorts_spectrum_has_every_allele_in_bins_that_double():
    chart = spectrum_chart({1: 50, 2: 20, 3: 10, 1024: 3, 20_000: 1})
    assert chart.named
    filled = {bar.label: bar.value for bar in chart.bars if bar.value}
    assert filled == {"1": 50, "2": 30, "1k": 3, "16k": 1}
    assert [bar.value for bar in spectrum_chart({1: 4, 3: 2}).bars] == [4, 0, 2]
