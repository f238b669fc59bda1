"""The files in Reports/, with BCL Convert's names and columns."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from seal_py.core.batch import Offsets
from seal_py.core.secrets import masked
from seal_py.core.task import Tallies
from seal_py.formats.identity import CHECKSUM_COLUMN, FOLDER_COLUMN, fastq_list, listed_checksums
from seal_py.formats.tables import table_bytes
from seal_py.tools.demux._kernels import FIGURES
from seal_py.tools.demux.hopping import Hops, single_indexes
from seal_py.tools.demux.lane import Lane, LaneSample
from seal_py.tools.demux.options import MAX_MISMATCHES
from seal_py.tools.demux.plan import Plan
from seal_py.tools.demux.unknown import Counted

Rows = Iterator[list[object]]


def matches_of(lane: Lane, tallies: Tallies) -> Offsets:
    """Clusters by row, with the undetermined last, and by mismatches."""
    none = np.zeros((len(lane.rows) + 1, MAX_MISMATCHES + 1), np.int64)
    return tallies.get(f"matches-{lane.number}", none)


@dataclass(frozen=True)
class Reports:
    plan: Plan
    tallies: Tallies
    unknown: Counted
    hops: Hops

    def files(self, folder: str, checksums: Mapping[str, str]) -> dict[str, bytes]:
        """By their names in `plan.REPORTS`. `checksums` are those of the FASTQ files' text."""
        return {
            "RunInfo.xml": self.plan.run.to_xml(),
            "fastq_list.csv": table_bytes(self._fastq_list(masked(folder), checksums)),
            "Top_Unknown_Barcodes.csv": table_bytes(self._unknown_barcodes()),
            "Index_Hopping_Counts.csv": self._table(self._index_hopping()),
            "Adapter_Metrics.csv": self._table(self._adapter_metrics()),
            "Quality_Metrics.csv": self._table(self._quality_metrics()),
            "Demultiplex_Stats.csv": self._table(self._demultiplex_stats()),
        }

    def _fastq_list(self, folder: str, checksums: Mapping[str, str]) -> Rows:
        """Its paths count from Reports/, so that it follows its folder."""
        listed = [
            (identity, [own.files[read] for read in ("R1", "R2") if read in own.files])
            for identity, own in self.plan.listed
        ]
        header, *rows = fastq_list([(each, [f"../{p}" for p in paths]) for each, paths in listed])
        yield [*header, FOLDER_COLUMN, CHECKSUM_COLUMN]
        for row, (_, paths) in zip(rows, listed, strict=True):
            yield [*row, folder, listed_checksums(checksums[path] for path in paths)]

    def _table(self, rows: Rows) -> bytes:
        """The third column is the project, which a sheet without any leaves out."""
        has_projects = any(output.project for output in self.plan.samples)
        return table_bytes(rows if has_projects else (row[:2] + row[3:] for row in rows))

    def _demultiplex_stats(self) -> Rows:
        kinds = [f"{kind} Index Reads" for kind in ("Perfect", "One Mismatch", "Two Mismatch")]
        figures = (f"{sign} {kind}" for sign in "#%" for kind in ("Reads", *kinds))
        yield ["Lane", "SampleID", "Sample_Project", "Index", *figures]
        for lane in self.plan.lanes.values():
            matches = matches_of(lane, self.tallies)
            total = int(matches.sum())
            for row, sample, indexes in _rows(lane):
                counts = matches[row].tolist()
                yield [
                    *_whose(lane, sample),
                    "-".join(filter(None, indexes)),
                    sum(counts),
                    *counts,
                    _ratio(sum(counts), total, 4),
                    *(_ratio(count, sum(counts), 4) for count in counts),
                ]

    def _quality_metrics(self) -> Rows:
        yield [
            *("Lane", "SampleID", "Sample_Project", "index", "index2", "ReadNumber", "Yield"),
            *("YieldQ30", "QualityScoreSum", "Mean Quality Score (PF)", "% Q30"),
        ]
        for names, (bases, good, total, _, _) in self._by_read():
            yield [*names, bases, good, total, _ratio(total, bases, 2), _ratio(good, bases, 2)]

    def _adapter_metrics(self) -> Rows:
        yield [
            *("Lane", "Sample_ID", "Sample_Project", "index", "index2", "ReadNumber"),
            *("AdapterBases", "SampleBases", "% Adapter Bases"),
        ]
        for names, (*_, adapter, own) in self._by_read():
            yield [*names, adapter, own, _ratio(adapter, adapter + own, 3)]

    def _by_read(self) -> Iterator[tuple[list[object], list[int]]]:
        """For each sequence read of each row: what names it, and the figures of demux.h."""
        for lane in self.plan.lanes.values():
            none = np.zeros((len(lane.labels), len(lane.rows) + 1, FIGURES), np.int64)
            figures = self.tallies.get(f"quality-{lane.number}", none)
            for row, sample, indexes in _rows(lane):
                for label in sample.output.labels:
                    if label.startswith("R"):
                        own = figures[lane.labels.index(label), row].tolist()
                        yield [*_whose(lane, sample), *indexes, label[1]], own

    def _index_hopping(self) -> Rows:
        yield [
            *("Lane", "SampleID", "Sample_Project", "index", "index2"),
            *("# Reads", "% of Hopped Reads", "% of All Reads"),
        ]
        for lane in filter(single_indexes, self.plan.lanes.values()):
            reads = matches_of(lane, self.tallies).sum(axis=1).tolist()
            total, hops = sum(reads), self.hops.get(lane.number, Counter())
            for row, sample, indexes in _rows(lane):
                if all(indexes):
                    count = reads[row]
                    yield [*_whose(lane, sample), *indexes, count, "", _ratio(count, total, 6)]
            hopped = sum(hops.values())
            for indexes, count in sorted(hops.items()):
                shares = (_ratio(count, whole, 6) for whole in (hopped, total))
                yield [lane.number, "", "", *indexes, count, *shares]

    def _unknown_barcodes(self) -> Rows:
        yield ["Lane", "index", "index2", "# Reads", "% of Unknown Barcodes", "% of All Reads"]
        for lane in self.plan.lanes.values():
            matches = matches_of(lane, self.tallies)
            wholes = int(matches[-1].sum()), int(matches.sum())
            for negated, barcode in self.unknown.get(lane.number, []):
                i7, _, i5 = barcode.decode().partition("+")
                yield [lane.number, i7, i5, -negated, *(_ratio(-negated, n, 6) for n in wholes)]


def _rows(lane: Lane) -> Iterator[tuple[int, LaneSample, tuple[str, str]]]:
    for sample in lane.samples:
        for row in range(sample.first_row, sample.first_row + len(sample.layouts)):
            yield row, sample, lane.rows[row].source.indexes if row < len(lane.rows) else ("", "")


def _whose(lane: Lane, sample: LaneSample) -> list[object]:
    return [lane.number, sample.output.sample, sample.output.project]


def _ratio(part: int, whole: int, digits: int) -> str:
    return f"{part / whole if whole else 0:.{digits}f}"
