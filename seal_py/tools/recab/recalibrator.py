"""New qualities for BAM records, from a table."""

from dataclasses import dataclass, replace
from itertools import groupby
from typing import Self

import numpy as np
from numpy.typing import NDArray

from seal_py.core.batch import Bytes, Column
from seal_py.core.task import Task
from seal_py.formats.alignments.header import Header, encode
from seal_py.tools.recab import _kernels as kernels
from seal_py.tools.recab.estimate import empirical_quality, quantize, static_bins
from seal_py.tools.recab.header import is_marked_group
from seal_py.tools.recab.options import ApplyOptions
from seal_py.tools.recab.read_groups import ReadGroups, table_names
from seal_py.tools.recab.refusals import length_of, refusal
from seal_py.tools.recab.table import QUALITIES, Counts, Table

RECALIBRATED = "recab_reads_recalibrated"
KEPT_WITHOUT_READ_GROUP = "recab_reads_kept_without_read_group"

Terms = NDArray[np.int8]


@dataclass(frozen=True)
class Recalibrator:
    """The look-up tables of recab.h. It pickles, and threads may share it."""

    options: ApplyOptions
    groups: ReadGroups
    missing: tuple[str, ...]
    """The IDs of the header's read groups that the table lacks."""
    context_size: int
    low_quality_tail: int
    by_context: Terms
    by_cycle: Terms
    bins: Bytes | None
    just_aligned: bool = False
    """Whether the records come from Seal's aligner, so that no tag holds earlier qualities."""

    @classmethod
    def build(cls, table: Table, header: Header, options: ApplyOptions) -> Self:
        kept = {
            each["ID"]: kernels.GROUP_KEPT for each in header.read_groups if is_marked_group(each)
        }
        names = {each: name for each, name in table_names(header).items() if each not in kept}
        listed = sorted({name for name in names.values() if (name, "M") in table.counts})
        numbers = {name: number for number, name in enumerate(listed)}
        allowed = options.allow_missing_read_group
        absent = kernels.GROUP_KEPT if allowed else kernels.GROUP_NOT_IN_TABLE
        size = table.options.mismatches_context_size
        by_context = np.zeros((len(listed), kernels.QUALITY_ROWS, 4**size + 1), np.int8)
        by_cycle = np.zeros((len(listed), 2, table.longest_read, kernels.QUALITY_ROWS), np.int8)
        for name, number in numbers.items():
            cycles_last = by_cycle[number].swapaxes(1, 2)
            _fill(by_context[number], cycles_last, table.counts[name, "M"], options)
        return cls(
            options,
            ReadGroups.of({each: numbers.get(name, absent) for each, name in names.items()} | kept),
            tuple(each for each, name in names.items() if name not in numbers),
            size,
            table.options.low_quality_tail,
            by_context,
            by_cycle,
            _bins(table, options),
        )

    @property
    def changes_qualities(self) -> bool:
        """Whether the table has any of the header's read groups."""
        return len(self.by_context) > 0

    def apply(self, records: Column, task: Task | None = None) -> Column:
        """The records with their new qualities, which `task` counts. They may change in place."""
        data = records.data
        if self.options.emit_original_quals:
            data = np.empty(2 * len(data), np.uint8)
        elif not data.flags.writeable:
            data = np.empty_like(data)
        out = Column(data, np.zeros_like(records.offsets))
        verdicts = np.zeros(kernels.STOPS, np.int64)
        row, verdict = kernels.recalibrate(self, records, 0, out, verdicts)
        while row < len(records):
            length = length_of(records[row])
            if verdict != kernels.TOO_LONG or length > kernels.MAX_READ_LENGTH:
                raise refusal(verdict, records[row], self._missing_among(records[row]))
            wider = self._with_cycles(min(2 * length, kernels.MAX_READ_LENGTH))
            row, verdict = kernels.recalibrate(wider, records, row, out, verdicts)
        if task:
            task.count(RECALIBRATED, verdicts[kernels.USED])
            task.count(KEPT_WITHOUT_READ_GROUP, verdicts[kernels.NO_READ_GROUP])
        return Column(data[: out.offsets[-1]], out.offsets)

    def _with_cycles(self, cycles: int) -> Self:
        """A cycle that the table never saw changes nothing."""
        more = cycles - self.by_cycle.shape[2]
        return replace(self, by_cycle=np.pad(self.by_cycle, [(0, 0), (0, 0), (0, more), (0, 0)]))

    def _missing_among(self, record: bytes) -> str:
        return ", ".join(each for each in self.missing if encode(f"RGZ{each}\0") in record)


def _fill(by_context: Terms, by_cycle: Terms, counts: Counts, options: ApplyOptions) -> None:
    """The read group's estimate is the prior for each quality's, and that for its cells'.

    The new quality is its quality's estimate, moved by as much as its context's and its cycle's
    differ from that.
    """
    prior = options.global_qscore_prior
    overall = empirical_quality(
        counts.total[:, None], prior if prior > 0 else counts.reported_quality
    )
    by_quality = empirical_quality(counts.by_quality, overall)[:, None]
    rows, (seen, cycles) = len(QUALITIES), counts.by_cycle.shape[-2:]
    by_context[:rows, :-1] = empirical_quality(counts.by_context, by_quality)
    by_context[:rows, -1:] = by_quality
    priors = by_quality[:seen]
    by_cycle[:, :seen, :cycles] = empirical_quality(counts.by_cycle, priors) - priors


def _bins(table: Table, options: ApplyOptions) -> Bytes | None:
    if options.static_quantized_quals:
        levels = static_bins(options.static_quantized_quals, options.round_down_quantized)
        return np.array(levels, np.uint8)
    if not options.quantize_quals:
        return None
    bins = np.arange(256, dtype=np.uint8)
    if options.quantize_quals in (-1, len(list(groupby(table.bins)))):
        bins[QUALITIES] = table.bins
    else:
        bins[QUALITIES] = quantize(table.histogram, options.quantize_quals)
    return bins
