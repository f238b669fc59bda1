"""Calling, as a step of `seal call` and of the fused run."""

import pickle
from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from seal_py.calling.alleles import Allele
from seal_py.calling.engine import MARGIN, Settings, as_lines
from seal_py.calling.refusals import refusal
from seal_py.core import storage
from seal_py.core.batch import Column
from seal_py.core.run import Run
from seal_py.core.side_data import SideData
from seal_py.core.task import Tallies, Task
from seal_py.formats.variants.writer import Encoder, Lines, VariantWriter
from seal_py.genome.known_ids import KnownIds
from seal_py.genome.reference import Reference
from seal_py.genome.territory import Territory
from seal_py.stages.steps import Interval, Pass, Step
from seal_py.stages.variant_output import VariantPart, write_variants
from seal_py.tools.call._native import Caller
from seal_py.tools.call.blocks import Block
from seal_py.tools.call.consensus import consensus_fasta
from seal_py.tools.call.mitochondrion import Amender
from seal_py.tools.call.options import CONSENSUS_SUFFIX, UNCALLED_SUFFIX, CallOptions, beside_calls
from seal_py.tools.call.uncalled import Coverage, Uncalled

# Bytes of text that a task gathers for one work file, at least.
PART_BYTES = 1 << 20


class Shared(NamedTuple):
    """What grows with the contigs and the targets, and so doesn't travel with every task."""

    territory: Territory
    header: bytes
    id_ranges: NDArray[np.int64]
    primers: NDArray[np.int64]


class _Written(NamedTuple):
    contig: int
    """That of its first line. No part has lines on both sides of the mitochondrion."""
    part: VariantPart


_Piece = _Written | Block | Lines


class Called(NamedTuple):
    pieces: list[_Piece]
    counts: dict[str, int]
    coverage: Coverage
    edits: Lines | None


@dataclass(frozen=True)
class CallStep(Step[Called]):
    options: CallOptions
    source: str
    sample: str
    reference: str
    output: str
    writer: VariantWriter
    codes: SideData
    ids: SideData | None
    shared: SideData
    is_amplicon: bool
    mitochondrion: int | None = None
    """A contig whose lines are kept as they are until `join`, which may amend them."""

    @property
    def margin(self) -> int:
        return MARGIN

    def start(self, interval: Interval, task: Task) -> Pass[Called]:
        return _Calling(self, interval, task)

    def join(
        self,
        run: Run,
        results: Sequence[Called],
        tallies: Tallies,
        heteroplasmy: Sequence[Allele] = (),
    ) -> dict[str, Any]:
        shared, counts = self.shared.load(_load_shared), Counter[str]()
        for result in results:
            counts.update(result.counts)
        territory, encoder = shared.territory, Encoder(self.writer, shared.header)
        start = encoder.start()
        pieces = [
            each.as_lines(territory.names) if isinstance(each, Block) else each
            for each in _joined(results)
        ]
        if heteroplasmy and (contig := self.mitochondrion) is not None:
            amender = Amender(contig, territory, self.codes.load(Reference), self.options)
            first, end = (bisect_left(pieces, contig + n, key=_contig_of) for n in (0, 1))
            amended = amender.amended(cast(list[Lines], pieces[first:end]), heteroplasmy, counts)
            pieces[first:end] = [amended] if len(amended.text) else []
        parts = [
            VariantPart(*encoder.part(each)) if isinstance(each, Lines) else each.part
            for each in pieces
        ]
        lengths = dict(zip(territory.names, territory.lengths, strict=True))
        write_variants(run, self.output, self.writer, start, parts, lengths)
        uncalled = Uncalled.of(territory, [each.coverage for each in results])
        if uncalled.low_mapq:
            run.note(uncalled.mapq_note(territory.names))
        if not storage.is_stream(self.output):
            run.outputs.append(
                beside_calls(self.output, UNCALLED_SUFFIX), uncalled.bed(territory.names)
            )
        if self.options.consensus_fasta:
            edits = [each.edits for each in results if each.edits]
            reference = self.codes.load(Reference)
            contigs = consensus_fasta(
                reference, territory.names, self.sample, uncalled.called, edits
            )
            run.outputs.append(beside_calls(self.output, CONSENSUS_SUFFIX), *contigs)
        return {"variants": self._figures(counts, uncalled), "ploidy": territory.ploidy_record}

    def _figures(self, counts: Counter[str], uncalled: Uncalled) -> dict[str, Any]:
        def ratio(above: str, below: str) -> float | None:
            return round(counts[above] / counts[below], 3) if counts[below] else None

        has_targets = bool(self.options.intervals)
        return {
            **counts,
            **(dict.fromkeys(("passing", "filtered")) if self.options.no_filter else {}),
            "target_bases": uncalled.wanted.bases if has_targets else None,
            "uncalled_target_bases": uncalled.bases if has_targets else None,
            "mapq0_stretches": len(uncalled.low_mapq),
            "mapq0_bases": uncalled.low_mapq.bases,
            "known": counts["known"] if self.ids else None,
            "ti_tv": ratio("transitions", "transversions"),
            "het_hom": ratio("heterozygous", "homozygous"),
        }


def _contig_of(piece: _Written | Lines) -> int:
    return int(piece.spans[0, 0]) if isinstance(piece, Lines) else piece.contig


def _joined(results: Sequence[Called]) -> list[_Piece]:
    joined: list[_Piece] = []
    for piece in (piece for result in results for piece in result.pieces):
        last = joined[-1] if joined else None
        if isinstance(last, Block) and isinstance(piece, Block) and last.is_continued_by(piece):
            joined[-1] = last.joined(piece)
        else:
            joined.append(piece)
    return joined


def _load_shared(path: str) -> Shared:
    return cast(Shared, pickle.loads(Path(path).read_bytes()))


class _Calling(Pass[Called]):
    def __init__(self, step: CallStep, interval: Interval, task: Task) -> None:
        self._step, self._task = step, task
        self._shared = shared = step.shared.load(_load_shared)
        known = step.ids.load(KnownIds) if step.ids else None
        ids = (known.entries, shared.id_ranges, known.texts) if known else None
        codes, pcr_free = step.codes.load(Reference).codes, step.options.pcr_free
        settings = Settings(codes, shared.territory, pcr_free, step.is_amplicon, shared.primers)
        self._caller = Caller(settings, interval, step.options, ids)
        self._encoder = Encoder(step.writer, shared.header)
        self._parts: list[_Piece] = []

    def add(self, records: Column) -> Column:
        self._check(self._caller.add(records), records)
        self._write(max(self._task.budget.batch_bytes, PART_BYTES))
        return records

    def add_margin(self, records: Column) -> Column:
        return self.add(records)

    def finish(self) -> Called:
        self._check(self._caller.finish(), None)
        self._write(0)
        first, last = (
            [Block(*b)] if (b := self._caller.edge_block(side)) else [] for side in (0, 1)
        )
        coverage, taken = Coverage(*self._caller.coverage()), self._caller.take_edits()
        edits = as_lines(*taken) if taken else None
        return Called([*first, *self._parts, *last], self._caller.counts, coverage, edits)

    def _check(self, status: int, records: Column | None) -> None:
        if status:
            names, step = self._shared.territory.names, self._step
            record = records[self._caller.failed_row] if records else b""
            raise refusal(status, record, names, self._caller.contig, step.source, step.reference)

    def _write(self, least_bytes: int) -> None:
        if not (taken := self._caller.take_lines(least_bytes)):
            return
        (text, spans), held = as_lines(*taken), self._step.mitochondrion
        cuts = [] if held is None else spans[:, 0].searchsorted([held, held + 1]).tolist()
        for start, end in pairwise(sorted({0, *cuts, len(text)})):
            lines = Lines(text.slice(start, end), spans[start:end])
            if _contig_of(lines) == held:
                self._parts.append(lines)
                continue
            content, entries = self._encoder.part(lines)
            with self._task.create(".variants") as out:
                out.write(content)
            self._parts.append(_Written(_contig_of(lines), VariantPart(out.file, entries)))
