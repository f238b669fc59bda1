"""`seal call`: the caller, with recalibration in front of it for a file that kept its qualities."""

from typing import Any

from seal_py.core.options import JobOptions
from seal_py.core.storage import Location
from seal_py.formats.alignments.header import Header
from seal_py.genome.contigs import lengths_in
from seal_py.pipeline.kept_qualities import Recalibration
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
    table = Recalibration.of(recal_table)
    return call_sorted(alignments, output, reference, calling, table, options, _plan_for)


def _plan_for(header: Header) -> type[CallPlan]:
    """Loading the somatic caller would be a tenth of a small job's time."""
    if not mitochondrion_in(lengths_in(header)):
        return CallPlan
    from seal_py.pipeline.heteroplasmy import SamplePlan

    return SamplePlan
