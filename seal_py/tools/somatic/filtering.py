"""The second stage: learn from the candidates, and then filter and write them."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from seal_py.core.run import Run
from seal_py.core.side_data import SideData
from seal_py.core.task import Task
from seal_py.core.work_file import WorkFile
from seal_py.formats.variants.writer import Encoder, VariantWriter
from seal_py.stages.variant_output import VariantPart, write_variants
from seal_py.tools.somatic._native import ALLELE_ROW, SNP_ROW
from seal_py.tools.somatic.chances import Rows
from seal_py.tools.somatic.clusters import Clusters
from seal_py.tools.somatic.contamination import Contamination
from seal_py.tools.somatic.filters import Judge, Model
from seal_py.tools.somatic.finding import Candidates, Found, Scope
from seal_py.tools.somatic.orientation import Orientation
from seal_py.tools.somatic.verdicts import Verdicts, figures_of

# Alleles, or SNPs, that a model learns from. More are sampled, which bounds time and memory.
MOST_LEARNT = 1 << 16
# Bytes of lines that one task filters. Each takes some twenty times that in memory.
FILTERED_BYTES = 1 << 19
# A duplex consensus read is of both strands, though it is always written as F1R2.
_NOT_FOR_DUPLEX = "strand_bias", "orientation"


class Filtered(NamedTuple):
    parts: list[VariantPart]
    figures: dict[str, Any]
    """For the job's record."""


def learn(
    found: Sequence[Found],
    filters: tuple[str, ...],
    orientation: Orientation | None = None,
    is_mitochondrion: bool = False,
) -> Judge:
    snps, _ = _sample((_rows_in(file, SNP_ROW) for each in found for file in each.snps), SNP_ROW)
    if next((each.is_duplex for each in found if each.is_duplex is not None), False):
        filters = tuple(name for name in filters if name not in _NOT_FOR_DUPLEX)
    contamination = Contamination.estimate(snps, has_normal="normal_artifact" in filters)
    model = Model(Clusters.first(is_mitochondrion), contamination, orientation)
    tables = (_rows_in(part.rows, ALLELE_ROW) for each in found for part in each.candidates)
    alleles, share = _sample((rows[rows["is_own"] > 0] for rows in tables), ALLELE_ROW)
    return Judge.learn(filters, model, alleles, share * sum(each.callable_bases for each in found))


def filter_candidates(
    run: Run, found: Sequence[Found], judge: Judge, scope: SideData, writer: VariantWriter
) -> Filtered:
    lots = list(_lots([part for each in found for part in each.candidates]))
    stage = run.map("filter", lots, partial(_filter, judge, scope, writer))
    contamination = judge.model.contamination
    figures = {
        **figures_of(stage.tallies),
        "callable_bases": sum(each.callable_bases for each in found),
        "threshold": _rounded(judge.threshold),
        "contamination": _rounded(contamination.share),
        "contamination_error": _rounded(contamination.error),
        "contamination_snps": contamination.snps,
    }
    return Filtered(list(stage.values), figures)


def write_calls(
    run: Run, url: str, writer: VariantWriter, scope: SideData, parts: Sequence[VariantPart]
) -> None:
    territory, header, *_ = scope.load(Scope.load)
    lengths = dict(zip(territory.names, territory.lengths, strict=True))
    write_variants(run, url, writer, Encoder(writer, header).start(), parts, lengths)


def verdicts_on(judge: Judge, lot: Sequence[Candidates]) -> Verdicts:
    rows = np.concatenate([_rows_in(part.rows, ALLELE_ROW) for part in lot])
    return Verdicts(judge, rows, b"".join(part.lines.read() for part in lot))


def _rows_in(file: WorkFile, kind: np.dtype[np.void]) -> Rows:
    return np.frombuffer(file.read(), kind)


def _sample(tables: Iterator[Rows], kind: np.dtype[np.void]) -> tuple[Rows, float]:
    """The rows in as large a share of the genome as has few enough, and that share.

    It is a half, a quarter... of the blocks of 256 bases, by a hash, so it depends on no cut.
    """
    kept, count, halvings = [np.empty(0, kind)], 0, 0

    def sampled(rows: Rows) -> Rows:
        hashes = (rows["locus"] >> 8).astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
        return rows.compress(hashes <= np.uint64((1 << 64 - halvings) - 1))

    for rows in tables:
        kept.append(sampled(rows))
        count += len(kept[-1])
        while count > MOST_LEARNT:
            halvings += 1
            kept = [sampled(np.concatenate(kept))]
            count = len(kept[0])
    return np.concatenate(kept), 1 / (1 << halvings)


def _lots(parts: Sequence[Candidates]) -> Iterator[list[Candidates]]:
    lot: list[Candidates] = []
    size = 0
    for part in parts:
        if lot and size + part.lines.size > FILTERED_BYTES:
            yield lot
            lot, size = [], 0
        lot.append(part)
        size += part.lines.size
    if lot:
        yield lot


def _filter(
    judge: Judge, scope: SideData, writer: VariantWriter, lot: list[Candidates], task: Task
) -> VariantPart:
    verdicts = verdicts_on(judge, lot)
    for name, counts in verdicts.tallies().items():
        task.tally(name, counts)
    content, entries = Encoder(writer, scope.load(Scope.load).header).part(verdicts.lines())
    with task.create(".variants") as out:
        out.write(content)
    return VariantPart(out.file, entries)


def _rounded(value: float | None) -> float | None:
    return None if value is None else round(value, 5)
