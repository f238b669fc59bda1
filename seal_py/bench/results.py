"""What a suite reports: figures with their targets, and plots."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from seal_py.report.charts import Point


@dataclass(frozen=True)
class Target:
    side: Literal["≥", "≤"]
    must: float
    aim: float | None = None

    def verdict(self, value: float) -> str:
        sign = 1 if self.side == "≥" else -1
        if sign * value < sign * self.must:
            return "missed"
        return "aim met" if self.aim is not None and sign * value >= sign * self.aim else "met"


def at_least(must: float, aim: float | None = None) -> Target:
    return Target("≥", must, aim)


def at_most(must: float, aim: float | None = None) -> Target:
    return Target("≤", must, aim)


@dataclass(frozen=True)
class Figure:
    name: str
    value: float | None
    """None if it needs a program or data that is absent."""
    unit: str = ""
    target: Target | None = None
    basis: str = ""
    """What a ratio divides by what, as in "bwa mem's CPU time over Seal's". Each × needs one."""

    def as_json(self) -> dict[str, Any]:
        target = self.target
        verdict = "absent" if self.value is None else target.verdict(self.value) if target else ""
        return {
            "name": self.name,
            "value": None if self.value is None else float(self.value),
            "unit": self.unit,
            "basis": self.basis,
            "target": target and vars(target),
            "verdict": verdict,
        }


@dataclass(frozen=True)
class Bars:
    title: str
    unit: str
    values: Mapping[str, float]


@dataclass(frozen=True)
class Lines:
    title: str
    x_title: str
    y_title: str
    series: Mapping[str, Sequence[Point]]
    level: tuple[str, float] | None = None
    """A named baseline to draw across."""


# A string is a note on the data or the method.
Findings = Iterator[Figure | Bars | Lines | str]


def ratio(above: float | None, below: float | None) -> float | None:
    return None if above is None or not below else above / below


def difference(ours: float, theirs: float | None) -> float | None:
    return None if theirs is None else ours - theirs
