"""`seal call`: the caller, with recalibration in front of it for a file that kept its qualities."""

from dataclasses import dataclass
from typing import Any

from seal_py.core.errors import InputError
from seal_py.core.options import JobOptions
from seal_py.core.storage import Location, absolute
from seal_py.formats.alignments.header import Header
from seal_py.genome.contigs import lengths_in
from seal_py.stages.steps import Step
from seal_py.tools.call.job import call_sorted
from seal_py.tools.call.options import CallOptions
from seal_py.tools.call.plan import CallPlan
from seal_py.tools.somatic.circle import mitochondrion_in


def call(
    alignments: Location,
    output: Location,
    *,
    reference: Location,
    calling: CallOptions | None = None,
    recal_table: Location | None = None,
    options: JobOptions | None = None,
) -> dict[str, Any]:
    """Call the SNPs and indels of one sample from a SAM, BAM or CRAM in coordinate order.

    With `recal_table`, the calls are those from a file that it had been applied to. Returns the
    job's record, with the counts under "variants". `OUTPUT.job.json` holds it too.

    A mitochondrion with enough reads gets `x.mito.vcf.gz`, and its counts under "mitochondrion".
    """
    table = None if recal_table is None else _Recalibration(absolute(recal_table))
    return call_sorted(alignments, output, reference, calling, table, options, _plan_for)


def _plan_for(header: Header) -> type[CallPlan]:
    """Loading the somatic caller would be a tenth of a small job's time."""
    if not mitochondrion_in(lengths_in(header)):
        return CallPlan
    from seal_py.pipeline.heteroplasmy import SamplePlan

    return SamplePlan


@dataclass(frozen=True)
class _Recalibration:
    url: str

    def step(self, header: Header, source: str) -> Step[None]:
        from seal_py.tools.recab.header import is_recalibrated
        from seal_py.tools.recab.options import ApplyOptions
        from seal_py.tools.recab.recalibrator import Recalibrator
        from seal_py.tools.recab.report_reader import read_report
        from seal_py.tools.recab.step import Recalibrate

        if is_recalibrated(header):
            raise InputError(
                f"{source} is recalibrated already, as its header says. Leave out --recal-table, "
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
