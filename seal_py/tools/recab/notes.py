"""Tell the user of reads that recalibration had to pass over, or could not learn from."""

from collections.abc import Sequence

import numpy as np

from seal_py.core.run import Run
from seal_py.core.task import Tallies
from seal_py.tools.recab import _kernels as kernels
from seal_py.tools.recab.counting import COUNTERS, WINDOWS, Counting, tally_name
from seal_py.tools.recab.recalibrator import KEPT_WITHOUT_READ_GROUP, Recalibrator

MOST_NAMES = 16
# Places, which are windows of 16 bases in which reads start. With fewer, one variant that is not a
# known site is over a thousandth of a context's bases, or of a cycle's in amplicons: as much as
# all true errors at quality 30.
FEWEST_PLACES = 1000
# Reads at a place, about 100× in a shotgun library. Fewer can't move a table far from its prior.
PILE_READS = 10
NOT_RECALIBRATED = "The qualities are left as they are."


def too_few_places(tallies: Tallies) -> str | None:
    """Why a table from these counts would take the sample's variants for errors, if it would.

    Places are weighed by their reads, so that stray reads hide nothing.
    """
    bins = np.asarray(tallies.get(WINDOWS, ()), np.float64)
    if not (reads := bins.sum()):
        return None
    # The reads at a read's own place, less those that only share its bin.
    pile = ((bins**2).sum() / reads - reads / len(bins)) / (1 - 1 / len(bins))
    if pile < max(PILE_READS, reads / FEWEST_PLACES):
        return None
    return (
        f"Most reads start at about {max(reads / pile, 1):,.0f} places. That is too few to "
        "learn base qualities from, since the sample's own variants would count as errors."
    )


def note_counting(run: Run, counting: Counting, tallies: Tallies) -> None:
    if count := run.counters[COUNTERS[kernels.NO_READ_GROUP]]:
        run.note(f"{count:,} reads were not counted: they are in none of the header's read groups.")
    if count := run.counters[COUNTERS[kernels.MALFORMED]]:
        run.note(
            f"{count:,} reads were not counted: they lack bases or qualities, or have a CIGAR "
            "that is spliced, malformed or past the end of its contig."
        )
    table = "joint" if counting.format == "seal" else "M-context"
    if empty := [name for name in counting.names if tally_name(name, table) not in tallies]:
        run.note(f"The table leaves out read groups that have no usable bases: {_some(empty)}.")


def note_applying(run: Run, recalibrator: Recalibrator) -> None:
    if count := run.counters[KEPT_WITHOUT_READ_GROUP]:
        run.note(
            f"{count:,} reads keep their qualities: they are in none of the header's read groups."
        )
    if recalibrator.missing and recalibrator.options.allow_missing_read_group:
        run.note(
            "These read groups keep their qualities, as the table has no usable bases for them: "
            f"{_some(recalibrator.missing)}."
        )


def _some(names: Sequence[str]) -> str:
    more = len(names) - MOST_NAMES
    return ", ".join(names[:MOST_NAMES]) + (f" and {more:,} more" if more > 0 else "")
