"""The geometry of the page's charts. The template draws it as SVG, and escapes the text."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

# The plotting area within the template's view box, in its units.
LEFT, RIGHT, TOP, BOTTOM = 54, 500, 10, 200
LETTER_WIDTH = 7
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
    """For an axis of things that are numbered from 0."""

    @classmethod
    def spanning(cls, title: str, low: float, high: float, *, upright: bool) -> "Axis":
        """Widened to whole ticks."""
        step = _tick_step(high - low or 1)
        low = step * math.floor(low / step)
        high = max(step * math.ceil(high / step - 1e-9), low + step)
        return cls(title, low, high, *((BOTTOM, TOP) if upright else (LEFT, RIGHT)))

    @classmethod
    def naming(cls, title: str, names: Sequence[str]) -> "Axis":
        return cls(title, -0.5, len(names) - 0.5, LEFT, RIGHT, names)

    def place(self, value: float) -> float:
        """A value past an end is drawn at that end."""
        share = min(max((value - self.low) / (self.high - self.low), 0), 1)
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
        return " ".join(f"{self.x.place(x):.0f},{self.y.place(y):g}" for x, y in series.points)


@dataclass(frozen=True)
class BarChart:
    y: Axis
    bars: Sequence[Bar]
    rule: tuple[str, float] | None = None
    """A named level to draw across the bars."""
    x_title: str = ""
    """For bars that are not samples."""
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
        """Names that are cut short would often look alike."""
        return all(len(bar.label) * LETTER_WIDTH <= self.pitch for bar in self.bars)

    @property
    def legend(self) -> dict[str, str]:
        return {self.rule[0]: "ideal"} if self.rule else {}

    def middle(self, number: int) -> float:
        return round(LEFT + (number + 0.5) * self.pitch, 2)


def _tick_text(value: float, highest: float) -> str:
    """Short enough to stay clear of the axis's title."""
    unit, letter = (1e6, "M") if highest >= 1e6 else (1e3, "k") if highest >= 1e4 else (1, "")
    return f"{value / unit:,.6g}{letter if value else ''}"


def _tick_step(span: float) -> float:
    """1, 2 or 5 times a power of ten, for at most six steps."""
    power = 10.0 ** math.floor(math.log10(span / 6))
    return next(power * factor for factor in (1, 2, 5, 10) if span / (power * factor) <= 6 + 1e-9)
