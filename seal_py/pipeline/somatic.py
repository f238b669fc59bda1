"""`seal somatic`: the caller, with recalibration in front of files that kept their qualities."""

from typing import Any

from seal_py.core.errors import UsageError
from seal_py.core.options import JobOptions
from seal_py.core.storage import Location
from seal_py.pipeline.kept_qualities import Recalibration
from seal_py.tools.somatic.job import call_tumour
from seal_py.tools.somatic.options import SomaticOptions


def somatic(
    tumour: Location,
    output: Location,
    *,
    reference: Location,
    normal: Location | None = None,
    calling: SomaticOptions | None = None,
    recal_table: Location | None = None,
    normal_recal_table: Location | None = None,
    options: JobOptions | None = None,
) -> dict[str, Any]:
    """Call a tumour's variants, or a sample's heteroplasmy, from reads in coordinate order.

    With a table, the calls are those from a file that it had been applied to. Returns the job's
    record, with the counts under "somatic" or "mitochondrion". `OUTPUT.job.json` holds it too.
    """
    if normal_recal_table and not normal:
        raise UsageError("--normal-recal-table is the normal's table, so it needs --normal.")
    tables = (
        Recalibration.of(recal_table),
        Recalibration.of(normal_recal_table, "--normal-recal-table"),
    )
    return call_tumour(tumour, normal, output, reference, calling, tables, options)
