import pytest

from seal_py.report.charts import Axis
from seal_py.report.page import report_page
from seal_py.report.plots import coverage_chart, insert_chart, measure_chart, quality_chart
from seal_py.report.timing import stage_times
from tests.report.browser import FITS, open_report
from tests.report.runs import exome, plate, run_of, sample

CUT_OFF = "boxes => boxes.filter(box => box.scrollWidth > box.clientWidth).length"
# A4 less its margins, in CSS pixels.
PAPER = 703


@pytest.fixture(scope="module")
def opened(tmp_path_factory):
    report = tmp_path_factory.mktemp("report") / "report.html"
    report.write_text(report_page(plate(96)))
    with open_report(report) as page:
        yield page


@pytest.fixture
def page(opened):
    opened.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    yield opened
    opened.emulate_media(media="screen", color_scheme="light")
    opened.set_viewport_size({"width": 1160, "height": 900})
    opened.fill("search input", "x")
    opened.click("search button")


def numbers(names):
    return [int(name[-4:]) for name in names.all_inner_texts()]


def test_every_flagged_sample_is_in_view_and_the_worst_come_first(page):
    assert page.inner_text("h1") == "61 of 96 samples pass"
    flagged = numbers(page.locator("#attention button:visible"))
    assert flagged == [5, *range(50, 60), 13, 12, 11, 9, *range(39, 19, -1)]
    assert page.locator("#attention .scroll").count() == 0


def test_a_table_sorts_by_any_column(page):
    for _ in range(2):
        page.click("#samples th:has-text('Duplicates')")
    assert numbers(page.locator("#samples tbody th"))[:2] == [39, 38]


def test_choosing_or_finding_a_sample_marks_it_in_every_plot(page):
    plots = page.locator("figure").count()
    assert plots == 13
    page.click("#attention button:has-text('0009')")
    assert page.locator("figure:has(svg .marked)").count() == plots
    assert page.locator(".marks:has-text('0009')").count() == plots
    page.fill("search input", "plt_007")
    assert sorted(numbers(page.locator("#samples tbody tr:visible th"))) == list(range(70, 80))
    assert page.locator("svg .marked").count() == 10 * plots


def test_a_search_that_finds_nothing_says_so(page):
    page.fill("search input", "<b>nobody")
    assert "no sample or project matches “<b>nobody”" in page.inner_text("[role=status]")


def test_no_column_is_cut_off_on_a_wide_screen_or_on_paper(page):
    assert page.locator(".scroll").evaluate_all(CUT_OFF) == 0
    page.set_viewport_size({"width": PAPER, "height": 900})
    page.emulate_media(media="print")
    assert page.locator(".scroll").evaluate_all(CUT_OFF) == 0


def test_paper_has_every_flagged_sample_and_says_that_it_is_filtered(page):
    page.fill("search input", "0070")
    page.emulate_media(media="print")
    assert page.locator("#attention button:visible").count() == 35
    assert page.locator("[role=status]:visible").inner_text().startswith("Filtered: ")


def test_paper_has_the_tables_that_are_closed_on_screen(page):
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = false)")
    shown = "tables => tables.filter(table => table.checkVisibility()).length"
    tables = page.locator("table")
    on_screen = tables.evaluate_all(shown)
    page.emulate_media(media="print")
    assert on_screen < tables.evaluate_all(shown) == tables.count()
    page.emulate_media(media="screen")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert tables.evaluate_all(shown) == tables.count()
    page.evaluate("dispatchEvent(new Event('afterprint'))")
    assert tables.evaluate_all(shown) == on_screen


def test_the_furthest_of_many_samples_are_named_inside_the_plot(page):
    figure = page.locator("figure:has(h3:text-is('Mean depth'))")
    box, callouts = figure.locator("svg").bounding_box(), figure.locator(".callout")
    assert [text[-10:] for text in callouts.all_text_contents()][:1] == ["0011: 0.0×"]
    for each in (callout.bounding_box() for callout in callouts.all()):
        assert box["x"] <= each["x"] < each["x"] + each["width"] <= box["x"] + box["width"]


def test_on_a_phone_reasons_have_room_and_names_stay_beside_their_figures(page):
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate(FITS)
    assert page.locator("#attention .reason").first.bounding_box()["width"] > 300
    page.locator("#samples .scroll").evaluate("box => box.scrollLeft = 1000")
    name = page.locator("#samples tbody th").first.bounding_box()
    assert 0 <= name["x"] < name["x"] + name["width"] < 195


def test_the_page_is_dark_on_a_dark_screen_but_never_on_paper(page):
    background = "getComputedStyle(document.body).backgroundColor"
    page.emulate_media(color_scheme="dark")
    assert page.evaluate(background) == "rgb(20, 25, 31)"
    page.emulate_media(media="print")
    assert page.evaluate(background) == "rgb(255, 255, 255)"


def test_a_full_plate_makes_a_page_small_enough_to_mail():
    assert len(report_page(plate(384))) < 3 << 20


@pytest.mark.parametrize("chart", [insert_chart, coverage_chart])
@pytest.mark.parametrize("others", [1, 20])
def test_a_tiny_sample_changes_no_axis(chart, others):
    samples = [sample(f"s{n}") for n in range(others)]
    tiny = sample("tiny", exome(0.001, insert=1900, spread=0.2))
    alone, beside = (chart(run_of(each).judged) for each in (samples, [*samples, tiny]))
    assert (alone.x, alone.y) == (beside.x, beside.y)


def test_among_50_samples_the_deepest_and_the_shallowest_stand_out_though_they_pass():
    depths = [*(30 + n / 4 for n in range(48)), 198, 0.5]
    samples = run_of([sample(f"at {d:g}", exome(d), thresholds={}) for d in depths]).judged
    chart = measure_chart(samples, "mean_depth")
    assert [bar.style for bar in chart.bars] == ["plain"] * 48 + ["outlier"] * 2
    assert [each.text for each in chart.callouts] == ["at 0.5: 0.5×", "at 198: 198.0×"]
    curves = coverage_chart(samples)
    assert list(curves.legend)[2:] == ["at 0.5", "at 198"]
    assert {each.style for each in curves.series[-2:]} == set(list(curves.legend.values())[2:])


def test_a_curve_that_is_too_high_leaves_the_plot_and_is_named():
    samples = [*(sample(f"s{n}") for n in range(20)), sample("narrow", exome(spread=4))]
    chart = insert_chart(run_of(samples).judged)
    assert "narrow" in chart.legend
    assert min(float(point.split(",")[1]) for point in chart.path(chart.series[-1]).split()) < 0


def test_each_projects_limit_is_drawn_over_its_own_samples():
    limits = [{"min_mean_depth": 30}] * 2 + [{"min_mean_depth": 100}, {}]
    samples = [sample(f"s{n}", thresholds=each) for n, each in enumerate(limits)]
    chart = measure_chart(run_of(samples).judged, "mean_depth")
    assert chart.rule_path == f"M54.0,{chart.y.place(30):g}h223.0M277.0,10h111.5"


def test_empirical_quality_is_pooled_and_left_out_where_errors_are_too_few():
    counts = {"before": [[30, 499_999, 4_999], [40, 100, 0]], "after": [[20, 999_998, 9_999]]}
    samples = [sample("a", record={"recalibration": counts})] * 2
    _, before, after, *_ = quality_chart(run_of(samples).judged).series
    assert before.points == [(30, pytest.approx(20, abs=0.01))]
    assert after.points == [(20, pytest.approx(20, abs=0.01))]


def test_the_parts_of_a_stage_count_its_pairs_once():
    names = ["align", "align-merge-main", "write"]
    record = {"stages": [{"name": name, "wall_seconds": 2, "cpu_seconds": 3} for name in names]}
    assert [time.pairs_per_second for time in stage_times(record, 100)] == [25, 50]


def test_a_stage_that_counts_reads_is_not_taken_for_recalibration():
    names = ["survey-gzip", "count-reads", "count"]
    record = {"stages": [{"name": name, "wall_seconds": 2, "cpu_seconds": 3} for name in names]}
    found = [(time.name, time.wall_seconds) for time in stage_times(record, 100)]
    assert found == [("Prepare the reads", 4), ("Count errors", 2)]


@pytest.mark.parametrize("high", [0, 0.003, 0.3, 1, 7.4, 100, 601, 20_000])
def test_an_axis_holds_its_values_between_few_ticks(high):
    axis = Axis.spanning("", 0, high, upright=False)
    assert axis.start == axis.place(0) <= axis.place(high) <= axis.end
    assert 2 <= len(axis.ticks) <= 7
