"""Choose a sample's ploidy, from its copies of X and Y, its stated sex and the user's regions."""

from collections.abc import Iterable
from typing import Any, NamedTuple, Protocol

import numpy as np

from seal_py.core.errors import InputError
from seal_py.core.storage import Location
from seal_py.formats.tables import whole_number
from seal_py.genome.contigs import Lengths
from seal_py.genome.interval_files import Note, Row, read_rows
from seal_py.genome.intervals import Intervals
from seal_py.genome.ploidy import Ploidy
from seal_py.genome.sex import Copies, SexChromosome

Regions = dict[int, Intervals]
"""By their ploidy."""

_CALLED = {0: "not called", 1: "called as haploid", 2: "called as diploid"}
_UNKNOWN_PARS = (
    " Seal knows the pseudoautosomal regions only of GRCh37, GRCh38 and T2T: for a male, give the "
    "rest of X and Y as --haploid-regions."
)


class PloidyOptions(Protocol):
    @property
    def ploidy(self) -> int: ...
    @property
    def sex(self) -> str: ...
    @property
    def sex_ploidy(self) -> str: ...
    @property
    def haploid_regions(self) -> Location | None: ...
    @property
    def ploidy_regions(self) -> Location | None: ...


class Choice(NamedTuple):
    ploidy: Ploidy
    record: dict[str, Any] | None
    """The ploidy of "x" and "y", a "note" and any "conflict". None if there is no X or Y."""


def choose_ploidy(
    options: PloidyOptions, lengths: Lengths, copies: Copies, regions: Regions
) -> Choice:
    """`regions` are from `read_regions`. They outrank the sex, except on a woman's X and Y."""
    x, y = (SexChromosome.find(kind, lengths) for kind in "xy")
    follows_sex = options.sex_ploidy == "auto" and options.ploidy == 2
    is_human = any(each and each.build for each in (x, y))
    of_x, of_y = ploidy_of_x_and_y(copies, options.sex) if follows_sex and is_human else (2, 2)
    ploidy = Ploidy(options.ploidy)
    if x and x.build and of_x == 1:
        ploidy = ploidy.with_region(x.own, 1)
    if y and of_y == 1:
        ploidy = ploidy.with_region(y.own, 1)

    has_two_x = options.ploidy == 2 and (options.sex == "female" or copies.has_more_x)
    unfit = x.whole & regions[1] if x and has_two_x and 1 in regions else Intervals.of()
    for number, region in regions.items():
        ploidy = ploidy.with_region(region - unfit if follows_sex else region, number)
    if y and of_y == 0:
        ploidy = ploidy.with_region(y.whole, 0)
    if not (x or y):
        return Choice(ploidy, None)

    called = {name: _commonest(ploidy, each) for name, each in (("X", x), ("Y", y)) if each}
    note = ", and ".join(f"{name} was {_CALLED[n]}" for name, n in called.items())
    if not follows_sex:
        note += ", as the options say."
        conflict = "stated to be female, but its X was called as haploid" if unfit else None
    else:
        note += f". {_evidence(copies, options.sex)}"
        if is_human and 1 in called.values():
            note += " The pseudoautosomal regions are diploid."
        if unfit:
            note += " The haploid regions on X don't fit this sample, and were left out."
        elif not (is_human or regions or has_two_x):
            note += _UNKNOWN_PARS
        conflict = copies.conflict(options.sex)
    record = {"x": called.get("X"), "y": called.get("Y"), "note": note, "conflict": conflict}
    return Choice(ploidy, record)


def ploidy_of_x_and_y(copies: Copies, stated: str) -> tuple[int, int]:
    """Clear copies decide, and else the stated sex. In doubt they are diploid, which loses nothing.

    One X alone is not enough for a haploid X: capture bias or a tumour can give a woman that.
    """
    if stated == "female":
        return 2, 2 if copies.has_y else 0
    if stated == "male":
        if not copies.has_one_x and not copies.has_y and copies.conflict(stated):
            return 2, 2
        return 2 if copies.has_more_x else 1, 1
    if copies.has_y:
        return 1 if copies.has_one_x else 2, 1
    return 2, 0 if copies.sex == "female" else 2


def _evidence(copies: Copies, stated: str) -> str:
    found = f"The sample has {copies}" if str(copies) else "The reads don't show the sample's sex"
    return f"{found}." if stated == "unknown" else f"{found}, and it is stated to be {stated}."


def _commonest(ploidy: Ploidy, chromosome: SexChromosome) -> int:
    starts, ends, copies = ploidy.over(chromosome.own).T
    bases = np.bincount(copies, ends - starts, 3)
    bases[0] = chromosome.own.bases - bases.sum()
    return int(bases.argmax())


def read_regions(options: PloidyOptions, lengths: Lengths, note: Note = str) -> Regions:
    if options.ploidy_regions:
        return read_ploidy_regions(str(options.ploidy_regions), lengths, note)
    if options.haploid_regions:
        return read_haploid_regions(str(options.haploid_regions), lengths, note)
    return {}


def read_haploid_regions(url: str, lengths: Lengths, note: Note) -> Regions:
    rows = list(read_rows(url, lengths, note))
    ploidies = [(_ploidy_in(row), row.line) for *_, row in rows]
    if all(n is not None for n, _ in ploidies) and (odd := [x for x in ploidies if x[0] != 1]):
        raise InputError(
            f"{url}, line {odd[0][1]:,}, seems to give a ploidy of {odd[0][0]}, but "
            "--haploid-regions makes every row haploid. Give the file as --ploidy-regions, or "
            "remove its fourth column."
        )
    return {1: _merged(rows)}


def read_ploidy_regions(url: str, lengths: Lengths, note: Note) -> Regions:
    by_ploidy: dict[int, list[tuple[int, int, Row]]] = {}
    ends: dict[int, tuple[int, int]] = {}
    for start, end, row in sorted(read_rows(url, lengths, note)):
        if (copies := _ploidy_in(row)) is None or copies > 2:
            raise InputError(
                f"{url}, line {row.line:,}: the fourth column must give a ploidy of 0, 1 or 2, "
                f"not {row.name[:40]!r}."
            )
        for other, (last_end, line) in ends.items():
            if other != copies and start < last_end:
                raise InputError(
                    f"{url}, lines {line:,} and {row.line:,}, overlap and give different ploidies."
                )
        ends[copies] = max(ends.get(copies, (0, 0)), (end, row.line))
        by_ploidy.setdefault(copies, []).append((start, end, row))
    return {copies: _merged(rows) for copies, rows in by_ploidy.items()}


def _ploidy_in(row: Row) -> int | None:
    number = whole_number(row.name)
    return number if number is not None and number < 10 else None


def _merged(rows: Iterable[tuple[int, int, Row]]) -> Intervals:
    return Intervals.of([(start, end) for start, end, _ in rows])
