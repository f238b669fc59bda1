"""Calling from a sorted file, as a job: each task calls an interval, and the run joins them."""

from typing import Any

from seal_py.core.options import JobOptions, on_its_cluster
from seal_py.core.run import Run
from seal_py.core.storage import Location, absolute
from seal_py.formats.variants.writer import VariantWriter
from seal_py.stages.alignment_input import open_alignments
from seal_py.stages.sorted_input import SortedInput, read
from seal_py.stages.steps import Steps
from seal_py.tools.call.options import CallOptions
from seal_py.tools.call.step import CallStep


@on_its_cluster
def call(
    alignments: Location,
    output: Location,
    *,
    reference: Location,
    calling: CallOptions | None = None,
    options: JobOptions | None = None,
) -> dict[str, Any]:
    """Call the SNPs and indels of one sample from a SAM, BAM or CRAM in coordinate order.

    Returns the job's record, with the counts under "variants". `OUTPUT.job.json` holds it too.
    """
    url, target, fasta = absolute(alignments), absolute(output), absolute(reference)
    calling, source = calling or CallOptions(), "standard input" if url == "-" else url
    VariantWriter.for_name(target, None)

    def plan(run: Run) -> dict[str, Any]:
        reads = open_alignments(run, [url], fasta)
        step = CallStep.prepare(run, reads.header, fasta, target, calling, source=source)
        tasks = SortedInput.survey(run, reads.splits, source).assignments(step.margin)
        return run.write_record(Steps([step]).over_splits(run, "call", tasks, read))

    inputs, record = [url, fasta, *calling.files], f"{target}.job.json"
    options = options or JobOptions()
    run = Run("call", options, inputs=inputs, output=target, settings=calling, record=record)
    return run.perform(plan)
