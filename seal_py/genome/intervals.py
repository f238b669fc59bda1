"""Stretches of a reference: BED, Picard's interval lists, and lists of `chr1:100-200`."""

import io
import re
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from seal_py.core.errors import InputError
from seal_py.formats.unzipped import open_unzipped

MAX_LINE_LENGTH = 1 << 20
# Lines of title and column names that may stand above the first interval.
MAX_TITLE_LINES = 20

_SEPARATORS = re.compile(r"\s*[,;|]\s*|\s+")
_REGION = re.compile(r"(\S+):([\d,]+)(?:-([\d,]+))?")
# 1,000 from a spreadsheet, 1000.0 from pandas and 1e+03 from R. Excel's 1.2E+08 has lost digits.
_NUMBER = re.compile(r"\d{1,12}(\.00?)?|\d{1,3}(,\d{3}){1,3}|\d(\.\d{1,4})?e\+0[4-9]", re.ASCII)


class Interval(NamedTuple):
    """From 0, and without its end, as in BED."""

    contig: str
    start: int
    end: int
    line: int


@dataclass(frozen=True)
class Intervals:
    """Sorted intervals that neither overlap nor touch: from 0, and without their ends."""

    contigs: NDArray[np.int32]
    """Each one's contig, by its number in the reference."""
    starts: NDArray[np.int64]
    ends: NDArray[np.int64]
    note: str | None = None
    """What to tell the user about intervals that were left out."""

    @property
    def bases(self) -> int:
        return int((self.ends - self.starts).sum())


def read_intervals(url: str, contigs: Mapping[str, int], padding: int = 0) -> Intervals:
    """The file's intervals, padded and merged. `contigs` gives each one's length, in order."""
    numbers = {name: number for number, name in enumerate(contigs)}
    strays: Counter[str] = Counter()
    rows = []
    with open_unzipped(url) as stream:
        for name, start, end, line in parse_intervals(url, stream, contigs):
            if name not in numbers:
                strays[name] += 1
            elif end > contigs[name]:
                raise InputError(
                    f"{url}, line {line:,}: the interval ends at {end:,}, but {name} has only "
                    f"{contigs[name]:,} bases. Is the file for another build of the reference?"
                )
            else:
                rows.append(
                    (numbers[name], max(start - padding, 0), min(end + padding, contigs[name]))
                )
    note = check_contig_names(url, strays, len(rows), contigs)
    if not rows:
        raise InputError(f"{url} holds no intervals. Each line needs a contig, a start and an end.")
    return _merged(np.array(rows, np.int64), note)


def _merged(rows: NDArray[np.int64], note: str | None) -> Intervals:
    starts, ends = (np.sort(rows[:, 0] << 32 | rows[:, column]) for column in (1, 2))
    gaps = starts[1:] > ends[:-1]
    starts, ends = starts[np.append(True, gaps)], ends[np.append(gaps, True)]
    return Intervals((starts >> 32).astype(np.int32), starts % 2**32, ends % 2**32, note)


def check_contig_names(
    url: str, strays: Counter[str], fitting: int, contigs: Mapping[str, int]
) -> str | None:
    """Refuse a file that names its contigs in another way. Else describe its strays, if any."""
    if not strays:
        return None
    ours = {_plain_name(name): name for name in contigs}
    renamed = Counter({name: n for name, n in strays.items() if _plain_name(name) in ours})
    # Real files mix up chrM and MT; anything more would leave out a whole chromosome unseen.
    for name, _ in renamed.most_common():
        if _plain_name(name) != "m" or not fitting:
            raise InputError(
                f"{url} has the contig {name} where the reference has {ours[_plain_name(name)]}. "
                "Use a file made for this reference, or rename its contigs."
            )
    if not fitting:
        raise InputError(
            f"None of the contigs in {url} ({_some(strays)}) is in the reference "
            f"({_some(contigs)}). Use a file made for this reference, or rename its contigs."
        )
    return (
        f"{url}: left out {strays.total():,} of {strays.total() + fitting:,} records, "
        f"on contigs that the reference lacks ({_some(strays)})."
    )


def _plain_name(contig: str) -> str:
    name = contig.lower().removeprefix("chr")
    return "m" if name == "mt" else name


def _some(names: Iterable[str]) -> str:
    listed = [name[:40] for name in names]
    return ", ".join(listed[:3]) + (", ..." if len(listed) > 3 else "")


def parse_intervals(url: str, stream: BinaryIO, contigs: Mapping[str, int]) -> Iterator[Interval]:
    """Every interval that holds a base, in the file's order and on any contig."""
    from_one = url.lower().removesuffix(".gz").endswith(".interval_list")
    titles_left = MAX_TITLE_LINES
    for line, text in _lines(url, stream):
        fields = _fields(text)
        if not fields or fields[0].startswith("#") or fields[0].split()[0] in ("track", "browser"):
            continue
        if text.startswith("@"):
            from_one = True
            _check_dictionary_line(f"{url}, line {line:,}", fields, contigs)
            continue
        found = _columns(fields, from_one) or _region(text.strip('" \t\n'), contigs)
        if found is None and titles_left and _is_title(fields, contigs):
            titles_left -= 1
            continue
        if found is None or not 0 <= found[1] <= found[2]:
            raise InputError(
                f"{url}, line {line:,}: {text.strip()[:80]!r} is not an interval. It needs a "
                "contig, then a start and an end that are whole numbers, the smaller first."
            )
        titles_left = 0
        if found[1] < found[2]:
            yield Interval(*found, line)


def _lines(url: str, stream: BinaryIO) -> Iterator[tuple[int, str]]:
    with io.TextIOWrapper(stream, encoding="utf-8-sig", errors="replace") as file:
        for line, text in enumerate(iter(partial(file.readline, MAX_LINE_LENGTH), ""), 1):
            if "\0" in text or len(text) == MAX_LINE_LENGTH:
                raise InputError(
                    f"{url}, line {line:,}, is not plain text or is longer than "
                    f"{MAX_LINE_LENGTH:,} characters. Save the file as UTF-8 text."
                )
            yield line, text


def _fields(text: str) -> list[str]:
    fields = text.split("\t") if "\t" in text.strip() else _SEPARATORS.split(text)
    return [bare for field in fields if (bare := field.strip().strip('"'))]


def _number(text: str) -> int | None:
    return round(float(text.replace(",", ""))) if _NUMBER.fullmatch(text) else None


def _columns(fields: list[str], from_one: bool) -> tuple[str, int, int] | None:
    if len(fields) < 3 or (start := _number(fields[1])) is None:
        return None
    return None if (end := _number(fields[2])) is None else (fields[0], start - from_one, end)


def _region(text: str, contigs: Mapping[str, int]) -> tuple[str, int, int] | None:
    if text in contigs:
        return text, 0, contigs[text]
    match = _REGION.fullmatch(text)
    return match and _columns([match[1], match[2], match[3] or match[2]], from_one=True)


def _is_title(fields: list[str], contigs: Container[str]) -> bool:
    return not any(field in contigs for field in fields[:2])


def _check_dictionary_line(where: str, fields: list[str], contigs: Mapping[str, int]) -> None:
    tags = {field[:2]: field[3:] for field in fields[1:]}
    name, length = tags.get("SN", ""), _number(tags.get("LN", ""))
    if fields[0] == "@SQ" and length and length != contigs.get(name, length):
        raise InputError(
            f"{where}: {name} has {length:,} bases here, but {contigs[name]:,} in the reference. "
            "The file is for another build."
        )
