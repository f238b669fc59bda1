"""The geometry of the page's charts. The template draws it as SVG, and escapes the text."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Literal

# The plotting area within the template's view box, in its units.
LEFT, RIGHT, TOP, BOTTOM = 54, 500, 10, 200
LETTER_WIDTH, LINE_HEIGHT = 7, 14
MOST_CALLOUTS = 3
# Up to this many lines have a colour each.
FEW = 8
# With more bars than this, an outlier would be a hairline, so each is drawn as a dot.
MANY = 48

Point = tuple[float, float]


@dataclass(frozen=True)
class Axis:
    title: str
    low: float
    high: float
    start: int
    end: int
    names: Sequence[str] = ()
    """The labels of an axis of things that are numbered from 0."""

    @classmethod
    def spanning(cls, title: str, low: float, high: float, *, upright: bool) -> "Axis":
        """An axis from `low` to `high`, widened to whole ticks."""
        step = _tick_step(high - low or 1)
        low = step * math.floor(low / step)
        high = max(step * math.ceil(high / step - 1e-9), low + step)
        return cls(title, low, high, *((BOTTOM, TOP) if upright else (LEFT, RIGHT)))

    @classmethod
    def naming(cls, title: str, names: Sequence[str]) -> "Axis":
        return cls(title, -0.5, len(names) - 0.5, LEFT, RIGHT, names)

    def place(self, value: float, beyond: float = 0) -> float:
        """A value past an end is drawn at that end, or at most `beyond` axes' lengths further."""
        share = min(max((value - self.low) / (self.high - self.low), 0), 1 + beyond)
        return round(self.start + (self.end - self.start) * share, 1)

    @property
    def ticks(self) -> list[tuple[float, str]]:
        if self.names:
            return [(self.place(n), name) for n, name in enumerate(self.names)]
        step = _tick_step(self.high - self.low)
        numbers = range(math.ceil(self.low / step - 1e-9), math.floor(self.high / step + 1e-9) + 1)
        return [(self.place(n * step), _tick_text(n * step, self.high)) for n in numbers]


@dataclass(frozen=True)
class Series:
    label: str
    style: str
    """A CSS class."""
    points: Sequence[Point]
    sample: int | None = None
    """The number by which the page marks it."""


@dataclass(frozen=True)
class Bar:
    label: str
    style: str
    value: float
    text: str
    sample: int | None = None
    level: float | None = None
    """Where the chart's rule crosses it."""


@dataclass(frozen=True)
class Callout:
    text: str
    left: float
    right: float
    y: float
    is_on_the_right: bool

    def touches(self, other: "Callout") -> bool:
        is_level = abs(self.y - other.y) < LINE_HEIGHT
        return is_level and self.left < other.right and other.left < self.right


@dataclass(frozen=True)
class LineChart:
    x: Axis
    y: Axis
    series: Sequence[Series]
    legend: dict[str, str]
    """A style for each label."""
    dots: bool = False
    kind: Literal["lines"] = "lines"

    def path(self, series: Series) -> str:
        """A curve that is too high leaves the picture, since at the top it would look flat."""
        return " ".join(f"{self.x.place(x):.0f},{self.y.place(y, 99):g}" for x, y in series.points)


@dataclass(frozen=True)
class BarChart:
    y: Axis
    bars: Sequence[Bar]
    rule: str = ""
    """The name of the bars' levels."""
    x_title: str = ""
    """The axis's title, if the bars are not samples."""
    kind: Literal["bars"] = "bars"

    @property
    def pitch(self) -> float:
        return (RIGHT - LEFT) / len(self.bars)

    @property
    def width(self) -> float:
        return round(min(0.75 * self.pitch, 56), 2)

    @property
    def dots(self) -> bool:
        return len(self.bars) > MANY

    @property
    def named(self) -> bool:
        """Whether every bar has room for its whole name. Cut short, names often look alike."""
        return all(len(bar.label) * LETTER_WIDTH <= self.pitch for bar in self.bars)

    @property
    def legend(self) -> dict[str, str]:
        has_outliers = any(bar.style == "outlier" for bar in self.bars)
        legend = {"Far from the rest": "outlier"} if has_outliers else {}
        return legend | ({self.rule: "ideal"} if self.rule_path else {})

    @property
    def rule_path(self) -> str:
        """A level line over each run of bars that share one."""
        path, left = "", float(LEFT)
        for level, bars in groupby(bar.level for bar in self.bars):
            length = len(list(bars)) * self.pitch
            if level is not None:
                path += f"M{left:.1f},{self.y.place(level):g}h{length:.1f}"
            left += length
        return path

    @property
    def callouts(self) -> list[Callout]:
        """The names of the bars that stand out most, where the axis has no room for names."""
        middle = statistics.median(bar.value for bar in self.bars)
        odd = [(n, bar) for n, bar in enumerate(self.bars) if bar.style != "plain"]
        odd.sort(key=lambda each: min(each[1].value, middle) / (max(each[1].value, middle) or 1))
        callouts: list[Callout] = []
        for number, bar in [] if self.named else odd[:MOST_CALLOUTS]:
            x, y = self.middle(number), min(self.y.place(bar.value) + 4, BOTTOM - 4)
            text, gap = f"{bar.label}: {bar.text}", self.width / 2 + 5
            width = len(text) * LETTER_WIDTH
            left = x + gap if x < (LEFT + RIGHT) / 2 else x - gap - width
            callout = Callout(text, left, left + width, y, is_on_the_right=left > x)
            if not any(map(callout.touches, callouts)):
                callouts.append(callout)
        return callouts

    def middle(self, number: int) -> float:
        return round(LEFT + (number + 0.5) * self.pitch, 2)


def _tick_text(value: float, highest: float) -> str:
    """A tick's label, short enough to stay clear of the axis's title."""
    unit, letter = (1e6, "M") if highest >= 1e6 else (1e3, "k") if highest >= 1e4 else (1, "")
    return f"{value / unit:,.6g}{letter if value else ''}"


def _tick_step(span: float) -> float:
    """1, 2 or 5 times a power of ten, for at most six steps."""
    power = 10.0 ** math.floor(math.log10(span / 6))
    return next(power * factor for factor in (1, 2, 5, 10) if span / (power * factor) <= 6 + 1e-9)
