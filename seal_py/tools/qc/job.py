"""The figures of a sorted file: a reader in front of the step that the fused run has."""

from typing import Any

from seal_py.core.options import JobOptions
from seal_py.core.run import Run
from seal_py.core.storage import Location, Locations, absolute, absolutes, is_stream
from seal_py.genome.reference_folder import ReferenceFiles
from seal_py.stages.alignment_input import stream_alignments
from seal_py.stages.steps import Steps
from seal_py.tools.qc.options import QcOptions
from seal_py.tools.qc.step import QcStep


def qc(
    alignments: Location,
    output: Location = "-",
    *,
    intervals: Location | None = None,
    reference: Location | None = None,
    fingerprint_sites: Location | None = None,
    known_sites: Locations = (),
    options: JobOptions | None = None,
) -> dict[str, Any]:
    """Measure a SAM, BAM or CRAM in coordinate order, and return the figures.

    `output` gets the job's record as JSON, with the figures under "qc", as `seal seqal` gives it.
    Picard's metrics files and the fingerprint go beside it.
    """
    url, target = absolute(alignments), absolute(output)
    fasta, settings = None, QcOptions(intervals, fingerprint_sites, known_sites)
    if reference is not None:
        genome = ReferenceFiles.of(reference)
        fasta, settings = genome.fasta, genome.fill(settings)

    def plan(run: Run) -> dict[str, Any]:
        run.outputs.reserve(target)
        header, splits = stream_alignments(run, [url], fasta)
        bases = fasta if fasta and not is_stream(fasta) else None
        if bases is None:
            run.note("Give the reference file with -r to leave its N's out, and to get GC bias.")
        step = QcStep.plan(run, header, bases, settings, url, target)
        figures = Steps([step]).over_splits(run, "measure", splits)
        counters = {**run.counters, "records": figures["qc"]["counts"]["records"]}
        run.write_record(figures | {"counters": counters})
        return dict(figures["qc"])

    inputs = [url, *absolutes(fasta), *settings.files]
    options = options or JobOptions()
    run = Run("qc", options, inputs=inputs, output=target, settings=settings, record=target)
    return run.perform(plan)
