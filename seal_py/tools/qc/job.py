"""The figures of a sorted file, as a job: map gathers each split's, and the run joins them."""

import json
from functools import partial
from typing import Any

from seal_py.core.options import JobOptions
from seal_py.core.run import Run
from seal_py.core.storage import Location, absolute
from seal_py.core.task import Task
from seal_py.stages.alignment_input import AlignmentSplit, stream_alignments
from seal_py.tools.qc.collect import RangeFigures
from seal_py.tools.qc.plan import QcPlan


def qc(
    alignments: Location,
    output: Location = "-",
    *,
    intervals: Location | None = None,
    reference: Location | None = None,
    options: JobOptions | None = None,
) -> dict[str, Any]:
    """Measure a SAM, BAM or CRAM in coordinate order, and return the figures.

    `output` gets the job's record as JSON, with the figures under "qc", as `seal seqal` gives it.
    """
    url, target = absolute(alignments), absolute(output)
    bed, fasta = (None if each is None else absolute(each) for each in (intervals, reference))

    def plan(run: Run) -> dict[str, Any]:
        run.outputs.reserve(target)
        header, splits = stream_alignments(run, [url], fasta)
        measure = QcPlan.prepare(run, header, bed)
        figures = measure.figures(run.map("measure", splits, partial(gather, measure)).values)
        run.outputs.append(target, json.dumps(run.record() | {"qc": figures}).encode(), b"\n")
        return figures

    inputs = [each for each in (url, bed, fasta) if each]
    return Run("qc", options or JobOptions(), inputs=inputs, output=target).perform(plan)


def gather(measure: QcPlan, split: AlignmentSplit, task: Task) -> RangeFigures:
    collector = measure.collector()
    for records in task.until_cancelled(split.records(task.budget.batch_bytes)):
        collector.add(records)
        task.count("records", len(records))
    return collector.finish()
