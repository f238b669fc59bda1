"""A table as GATK's report, version 1.1: five tables in columns of fixed width."""

import io
import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, product

import numpy as np
from numpy.typing import ArrayLike, NDArray

from seal_py.formats.alignments.header import encode
from seal_py.tools.recab.estimate import empirical_quality
from seal_py.tools.recab.table import QUALITIES, Counts, Table

COVARIATES = "ReadGroupCovariate,QualityScoreCovariate,ContextCovariate,CycleCovariate"
# GATK's default. Its ApplyBQSR refuses a read that is longer than the report says.
LEAST_MAXIMUM_CYCLE = 500

_FORMATS = {
    "QualityScore": "%d",
    "Count": "%d",
    "QuantizedScore": "%d",
    "EmpiricalQuality": "%.4f",
    "EstimatedQReported": "%.4f",
    "Observations": "%d",
    "Errors": "%.2f",
}
_NUMBER = re.compile(r"-?\d+(\.\d+)?|null|NA")

Row = tuple[object, ...]


def report_bytes(table: Table) -> bytes:
    groups: list[Row] = []
    qualities: list[Row] = []
    for (group, event), counts in table.counts.items():
        overall = empirical_quality(counts.total[:, None], counts.reported_quality)[0]
        groups.append((group, event, overall, counts.reported_quality, *counts.total))
        qualities += [(group, q, event, *rest) for q, *rest in _cells(counts.by_quality, QUALITIES)]
    figures = "Observations Errors"
    sections = [
        _section(
            "Arguments:Recalibration argument collection values used in this run",
            "Argument Value",
            partial(_arguments, table),
        ),
        _section(
            "Quantized:Quality quantization map",
            "QualityScore Count QuantizedScore",
            lambda: list(zip(QUALITIES, table.histogram, table.bins, strict=True)),
        ),
        _section(
            "RecalTable0:",
            f"ReadGroup EventType EmpiricalQuality EstimatedQReported {figures}",
            lambda: groups,
        ),
        _section(
            "RecalTable1:",
            f"ReadGroup QualityScore EventType EmpiricalQuality {figures}",
            lambda: qualities,
        ),
        _section(
            "RecalTable2:",
            "ReadGroup QualityScore CovariateValue CovariateName EventType EmpiricalQuality "
            + figures,
            *(partial(_group_rows, table, group) for group in sorted({g for g, _ in table.counts})),
        ),
    ]
    report = io.BytesIO()
    report.writelines(map(encode, chain([f"#:GATKReport.v1.1:{len(sections)}\n"], *sections)))
    return report.getvalue()


def context_names(size: int) -> list[str]:
    return ["".join(bases) for bases in product("ACGT", repeat=size)]


def _cells(counts: NDArray[np.float64], prior: ArrayLike) -> Iterator[tuple[int, ...]]:
    """The indexes, empirical quality, observations and errors of each cell that has any."""
    filled = np.nonzero(counts[0])
    figures = empirical_quality(counts, prior), counts[0], counts[1]
    columns = *filled, *(figure[filled] for figure in figures)
    return zip(*(column.tolist() for column in columns), strict=True)


def _group_rows(table: Table, group: str) -> list[Row]:
    return [
        row
        for event, size in table.options.context_sizes.items()
        if (group, event) in table.counts
        for row in _covariate_rows(group, event, table.counts[group, event], size)
    ]


def _covariate_rows(group: str, event: str, counts: Counts, context_size: int) -> Iterator[Row]:
    contexts = context_names(context_size)
    for quality, context, *figures in _cells(counts.by_context, QUALITIES[:, None]):
        yield group, quality, contexts[context], "Context", event, *figures
    seen = QUALITIES[: counts.by_cycle.shape[-2], None]
    for mate, quality, cycle, *figures in _cells(counts.by_cycle, seen):
        yield group, quality, f"{'-' * mate}{cycle + 1}", "Cycle", event, *figures


def _arguments(table: Table) -> list[Row]:
    arguments = {
        "binary_tag_name": "null",
        "covariate": COVARIATES,
        "default_platform": "null",
        "deletions_default_quality": 45,
        "force_platform": "null",
        "indels_context_size": table.options.indels_context_size,
        "insertions_default_quality": 45,
        "low_quality_tail": table.options.low_quality_tail,
        "maximum_cycle_value": max(table.longest_read, LEAST_MAXIMUM_CYCLE),
        "mismatches_context_size": table.options.mismatches_context_size,
        "mismatches_default_quality": -1,
        "no_standard_covs": "false",
        "quantizing_levels": table.options.quantizing_levels,
        "recalibration_report": "null",
        "run_without_dbsnp": "false",
        "solid_nocall_strategy": "THROW_EXCEPTION",
        "solid_recal_mode": "SET_Q_ZERO",
    }
    return [(name, str(value)) for name, value in arguments.items()]


def _section(title: str, column_names: str, *parts: Callable[[], list[Row]]) -> Iterator[str]:
    """Each part's rows are made twice, to measure and to print, so that only one's are held."""
    names = column_names.split()
    formats = [_FORMATS.get(name, "%s") for name in names]
    widths, is_text, count = list(map(len, names)), [False] * len(names), 0
    for rows in (part() for part in parts):
        count += len(rows)
        for number, values in enumerate(zip(*rows, strict=True)):
            texts = [formats[number] % value for value in set(values)]
            widths[number] = max(widths[number], *map(len, texts))
            is_text[number] |= formats[number] == "%s" and not all(map(_NUMBER.fullmatch, texts))
    fields = zip(is_text, widths, formats, strict=True)
    line = "  ".join(f"%{'-' * text}{width}{form[1:]}" for text, width, form in fields) + "\n"
    yield f"#:GATKTable:{len(names)}:{count}:{':'.join(formats)}:;\n#:GATKTable:{title}\n"
    yield "  ".join(map(str.ljust, names, widths)) + "\n"
    for part in parts:
        yield "".join([line % row for row in sorted(part())])
    yield "\n"
