"""The first stage's work: from an interval's reads to its candidates, and to counts of bases."""

import pickle
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self, cast

import numpy as np
from numpy.typing import NDArray

from seal_py.calling._engine import WRONG_REFERENCE
from seal_py.calling.engine import Settings
from seal_py.calling.refusals import refusal
from seal_py.core.batch import Column
from seal_py.core.run import Run
from seal_py.core.side_data import SideData
from seal_py.core.task import Task
from seal_py.core.work_file import WorkFile
from seal_py.genome.reference import Reference
from seal_py.genome.territory import Territory
from seal_py.stages.steps import Interval, Pass
from seal_py.tools.somatic._native import Caller, is_duplex_consensus
from seal_py.tools.somatic.circle import Circle
from seal_py.tools.somatic.orientation import as_batch
from seal_py.tools.somatic.resources import Resource

# Bytes of findings that a task gathers for one work file.
HELD_BYTES = 1 << 20
NO_RECORDS = Column.of([])
ORIENTATIONS = "orientations"
"""The shuffle that sums the counts for the model of orientation."""


class Scope(NamedTuple):
    """What grows with the contigs and the targets, and so doesn't travel with every task."""

    territory: Territory
    header: bytes
    primers: NDArray[np.int64]
    population: Resource | None = None
    panel: Resource | None = None
    circle: Circle | None = None

    def share(self, run: Run) -> SideData:
        return run.share_bytes("somatic-scope", pickle.dumps(self))

    @classmethod
    def load(cls, path: str) -> Self:
        return cast(Self, pickle.loads(Path(path).read_bytes()))


class Candidates(NamedTuple):
    """Those of some whole regions."""

    lines: WorkFile
    rows: WorkFile


class Found(NamedTuple):
    candidates: list[Candidates]
    snps: list[WorkFile]
    callable_bases: int
    is_duplex: bool | None
    """Whether the tumour's first read here is a duplex consensus. None if it has no reads here."""


@dataclass(frozen=True)
class Finder:
    sources: tuple[str, ...]
    """The names of the tumour's reads and of any normal's, for messages."""
    reference: str
    codes: SideData
    scope: SideData
    pcr_free: bool
    is_amplicon: bool


class Finding(Pass[Found]):
    def __init__(self, finder: Finder, interval: Interval, task: Task) -> None:
        self._finder, self._task = finder, task
        scope, codes = finder.scope.load(Scope.load), finder.codes.load(Reference).codes
        territory, primers, self._names = scope.territory, scope.primers, scope.territory.names
        if circle := scope.circle:
            codes, interval = circle.codes, circle.own_part(interval)
            territory, primers = circle.unrolled(territory), circle.moved(primers)
        settings = Settings(codes, territory, finder.pcr_free, finder.is_amplicon, primers)
        population, panel = (each and each.table() for each in (scope.population, scope.panel))
        has_normal = len(finder.sources) > 1
        self._caller = Caller(settings, interval, has_normal, population, panel, circle)
        self._candidates: list[Candidates] = []
        self._snps: list[WorkFile] = []
        self._is_duplex: bool | None = None

    def add(self, records: Column) -> Column:
        self.add_samples(iter([records]), iter([]))
        return records

    def add_margin(self, records: Column) -> Column:
        return self.add(records)

    def add_samples(self, *samples: Iterator[Column]) -> None:
        """All of the tumour's batches and the normal's, which it merges."""
        batches = [next(samples[0], NO_RECORDS), next(samples[1], NO_RECORDS)]
        if self._is_duplex is None and batches[0]:
            self._is_duplex = is_duplex_consensus(batches[0][0])
        while any(batches):
            status, used = self._caller.add(*batches)
            if status:
                failed = self._caller.failed_sample
                raise self._refusal(status, batches[failed][used[failed]], failed)
            batches = [
                batch.slice(count, len(batch)) or next(more, NO_RECORDS)
                for batch, count, more in zip(batches, used, samples, strict=True)
            ]
            if self._caller.held_bytes > HELD_BYTES:
                self._write()

    def finish(self) -> Found:
        if status := self._caller.finish():
            raise self._refusal(status, b"", 0)
        self._write()
        return Found(self._candidates, self._snps, self._caller.callable_bases, self._is_duplex)

    def _refusal(self, status: int, record: bytes, sample: int) -> Exception:
        if status == WRONG_REFERENCE:
            sample = self._caller.least_fitting
        source, reference = self._finder.sources[sample], self._finder.reference
        return refusal(status, record, self._names, self._caller.contig, source, reference)

    def _write(self) -> None:
        lines, alleles, snps, orientations = self._caller.take()
        if lines:
            self._candidates.append(Candidates(self._file(lines), self._file(alleles.tobytes())))
        if len(snps):
            self._snps.append(self._file(snps.tobytes()))
        if len(orientations):
            self._task.emit(as_batch(orientations), ORIENTATIONS)

    def _file(self, content: bytes) -> WorkFile:
        with self._task.create() as out:
            out.write(content)
        return out.file
