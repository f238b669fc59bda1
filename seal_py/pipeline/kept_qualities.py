"""Recalibration in front of a caller, for a file that was written with `--keep-qualities`."""

from dataclasses import dataclass
from typing import Self

from seal_py.core.errors import InputError
from seal_py.core.storage import Location, absolute
from seal_py.formats.alignments.header import Header
from seal_py.stages.steps import Step


@dataclass(frozen=True)
class Recalibration:
    url: str
    flag: str

    @classmethod
    def of(cls, table: Location | None, flag: str = "--recal-table") -> Self | None:
        return None if table is None else cls(absolute(table), flag)

    def step(self, header: Header, source: str) -> Step[None]:
        """Its imports would be a tenth of a small job that has no table."""
        from seal_py.tools.recab.header import is_recalibrated
        from seal_py.tools.recab.options import ApplyOptions
        from seal_py.tools.recab.recalibrator import Recalibrator
        from seal_py.tools.recab.report_reader import read_report
        from seal_py.tools.recab.step import Recalibrate

        if is_recalibrated(header):
            raise InputError(
                f"{source} is recalibrated already, as its header says. Leave out {self.flag}, "
                "which is for a file that was written with --keep-qualities."
            )
        # As in the fused run, a read group that had no usable bases keeps its qualities.
        table, rules = read_report(self.url), ApplyOptions(allow_missing_read_group=True)
        recalibrator = Recalibrator.build(table, header, rules)
        if table.counts and not recalibrator.changes_qualities:
            raise InputError(
                f"{self.url} has none of the read groups of {source}. Give the table that was "
                "made from these reads."
            )
        return Recalibrate(recalibrator)
