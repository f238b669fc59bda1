"""Read GATK's report, ours or its own. Qualities depend only on the rows for mismatches."""

import io
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import islice, pairwise

import numpy as np

from seal_py.core.errors import InputError, UsageError
from seal_py.formats.unzipped import open_unzipped
from seal_py.tools.recab._kernels import MAX_QUALITY, MAX_READ_LENGTH
from seal_py.tools.recab.options import CountOptions
from seal_py.tools.recab.report_writer import COVARIATES, context_names
from seal_py.tools.recab.table import QUALITIES, Counts, Table

MAX_LINE_LENGTH = 1 << 16
MAX_COUNT = 2**53

Row = Mapping[str, str]


def read_report(url: str) -> Table:
    stream = open_unzipped(url)
    with io.TextIOWrapper(stream, encoding="utf-8-sig", errors="surrogateescape") as file:
        lines = filter(str.strip, iter(partial(file.readline, MAX_LINE_LENGTH), ""))
        if not next(lines, "").startswith("#:GATKReport.v1."):
            raise InputError(
                f"{url} is not a recalibration table: it does not start with #:GATKReport. "
                "Make one with `seal recab table`, without --format seal."
            )
        try:
            return _table(dict(_sections(lines)))
        except KeyError as error:
            cause = f"it lacks {error}"
        except (ValueError, UsageError) as error:
            cause = str(error).rstrip(".")
    raise InputError(f"Can't use the recalibration table {url}: {cause}. Make it again.")


def _sections(lines: Iterator[str]) -> Iterator[tuple[str, list[Row]]]:
    for first in lines:
        size = re.match(r"#:GATKTable:\d+:(\d{1,10}):", first)
        title = re.match(r"#:GATKTable:(\w+)", next(lines, ""))
        if not size or not title:
            raise ValueError(f"{first.strip()[:80]!r} does not start a table")
        heading = next(lines, "")
        # A read group's name may hold spaces, so columns are told by where their headings start.
        starts = [word.start() for word in re.finditer(r"\S+", heading)]
        columns = list(zip(heading.split(), pairwise([*starts, None]), strict=True))
        rows: list[Row] = []
        for line in islice(lines, int(size[1])):
            rows.append({name: line[start:end].strip() for name, (start, end) in columns})
            if not re.search(r"\n|\.\d\d\s*$", line):
                raise ValueError("its last line is cut short")
        if len(rows) != int(size[1]):
            raise ValueError(f"{title[1]} ends after {len(rows):,} of its {int(size[1]):,} rows")
        yield title[1], rows


def _table(sections: Mapping[str, list[Row]]) -> Table:
    arguments = {row["Argument"]: row["Value"] for row in sections["Arguments"]}
    if arguments["covariate"] != COVARIATES:
        raise ValueError(f"its covariates are not {COVARIATES}")
    options = CountOptions(
        mismatches_context_size=int(arguments["mismatches_context_size"]),
        low_quality_tail=int(arguments["low_quality_tail"]),
    )
    histogram = [int(_number(row, "Count", MAX_COUNT)) for row in sections["Quantized"]]
    bins = [int(_number(row, "QuantizedScore", MAX_QUALITY)) for row in sections["Quantized"]]
    if len(bins) != len(QUALITIES):
        raise ValueError(f"Quantized needs {len(QUALITIES)} rows")
    rows: dict[str, list[Row]] = defaultdict(list)
    for row in (*sections["RecalTable1"], *sections["RecalTable2"]):
        if row["EventType"] == "M":
            rows[row["ReadGroup"]].append(row)
    counts = {
        (row["ReadGroup"], "M"): _counts(row, rows[row["ReadGroup"]], options)
        for row in sections["RecalTable0"]
        if row["EventType"] == "M"
    }
    longest = max((each.by_cycle.shape[-1] for each in counts.values()), default=0)
    return Table(options, counts, histogram, bins, longest)


def _counts(overall: Row, rows: list[Row], options: CountOptions) -> Counts:
    contexts = {name: i for i, name in enumerate(context_names(options.mismatches_context_size))}
    cycles = [int(row["CovariateValue"]) for row in rows if row.get("CovariateName") == "Cycle"]
    longest = max(map(abs, cycles), default=0)
    if longest > MAX_READ_LENGTH or 0 in cycles:
        raise ValueError(f"its cycles must be from 1 to {MAX_READ_LENGTH:,}")
    counts = Counts(
        _number(overall, "EstimatedQReported", MAX_QUALITY),
        np.array(_figures(overall)),
        np.zeros((2, len(QUALITIES))),
        np.zeros((2, len(QUALITIES), len(contexts))),
        np.zeros((2, 2, len(QUALITIES), longest)),
    )
    for row in rows:
        quality = int(_number(row, "QualityScore", MAX_QUALITY))
        if "CovariateName" not in row:
            counts.by_quality[:, quality] = _figures(row)
        elif row["CovariateName"] == "Cycle":
            cycle = int(row["CovariateValue"])
            counts.by_cycle[:, int(cycle < 0), quality, abs(cycle) - 1] = _figures(row)
        elif row["CovariateValue"] in contexts:
            counts.by_context[:, quality, contexts[row["CovariateValue"]]] = _figures(row)
        elif row["CovariateValue"]:
            raise ValueError(f"{row['CovariateValue'][:40]!r} is not one of its contexts")
    return counts


def _figures(row: Row) -> tuple[float, float]:
    observations = _number(row, "Observations", MAX_COUNT)
    return observations, _number(row, "Errors", observations)


def _number(row: Row, column: str, most: float) -> float:
    text = row[column]
    if not re.fullmatch(r"\d+(\.\d+)?", text) or float(text) > most:
        raise ValueError(f"{column} can't be {text!r}, in the row {' '.join(row.values())[:80]!r}")
    return float(text)
