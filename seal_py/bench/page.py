"""The results as text: a row for each figure, and one HTML file that needs no network."""

from collections.abc import Mapping
from typing import Any

import jinja2

from seal_py.bench.catalogue import SUITES
from seal_py.bench.record import Suites
from seal_py.report import charts
from seal_py.report.charts import Axis, LineChart, Series

COLUMNS = ("Figure", "Measured", "Target", "Aim", "Verdict")


def figure_row(figure: Mapping[str, Any]) -> list[str]:
    """Cells under COLUMNS."""

    def amount(value: float | None) -> str:
        space = " " * (figure["unit"] not in ("×", "%", ""))
        return "" if value is None else f"{_number(value)}{space}{figure['unit']}"

    target = figure["target"]
    limits = [f"{target['side']} {amount(target['must'])}", amount(target["aim"])] if target else []
    return [figure["name"], amount(figure["value"]), *(limits or ["", ""]), figure["verdict"]]


def report_page(suites: Suites) -> str:
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader(
            [jinja2.PackageLoader("seal_py.bench"), jinja2.PackageLoader("seal_py.report")]
        ),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"number": _number, "row": figure_row, "chart": _chart}
    environment.globals |= {"area": charts}
    verdicts = [each["verdict"] for suite in suites.values() for each in suite["figures"]]
    return environment.get_template("bench.html").render(
        suites=suites, descriptions=SUITES, columns=COLUMNS, verdicts=verdicts
    )


def _number(value: float) -> str:
    """Four significant digits, and no exponent."""
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{round(value, 4) + 0.0:.4g}"


def _chart(plot: Mapping[str, Any]) -> LineChart:
    series = [
        Series(name, f"colour-{number}", points)
        for number, (name, points) in enumerate(plot["series"].items())
    ]
    right = max(x for each in series for x, _ in each.points)
    if plot["level"]:
        name, level = plot["level"]
        series.append(Series(name, "ideal", [(0, level), (right, level)]))
    top = max(y for each in series for _, y in each.points)
    return LineChart(
        Axis.spanning(plot["x_title"], 0, right, upright=False),
        Axis.spanning(plot["y_title"], 0, top, upright=True),
        series,
        {each.label: each.style for each in series},
    )
