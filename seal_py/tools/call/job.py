"""Calling from a sorted file, as a job: each task calls an interval, and the run joins them."""

from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from itertools import pairwise
from typing import Any

from seal_py.core.options import JobOptions, on_its_cluster
from seal_py.core.run import Run
from seal_py.core.storage import Location, absolute
from seal_py.core.task import Task
from seal_py.formats.alignments.header import Header
from seal_py.formats.variants.writer import VariantWriter
from seal_py.genome.copies import SexSurvey
from seal_py.genome.loci import END_OF_GENOME
from seal_py.genome.reference_folder import ReferenceFiles
from seal_py.genome.sex import Copies
from seal_py.stages.alignment_input import AlignmentSplit, open_alignments
from seal_py.stages.assay import find_assay_of_sorted
from seal_py.stages.correction import Correction
from seal_py.stages.sorted_input import SortedInput, read
from seal_py.stages.steps import Steps
from seal_py.tools.call.options import CallOptions
from seal_py.tools.call.plan import CallPlan


@on_its_cluster
def call_sorted(
    alignments: Location,
    output: Location,
    reference: Location,
    calling: CallOptions | None,
    correction: Correction | None,
    options: JobOptions | None,
    plan_for: Callable[[Header], type[CallPlan]],
) -> dict[str, Any]:
    genome = ReferenceFiles.of(reference)
    url, target, fasta = absolute(alignments), absolute(output), genome.fasta
    calling, source = genome.fill(calling or CallOptions()), "standard input" if url == "-" else url
    VariantWriter.for_name(target, None)

    def plan(run: Run) -> dict[str, Any]:
        reads = open_alignments(run, [url], fasta)
        before = [correction.step(reads.header, source)] if correction else []
        planned = plan_for(reads.header)(run, reads.header, fasta, target, calling, source=source)
        ordered = SortedInput.survey(run, reads.splits, source)
        assay = find_assay_of_sorted(run, calling.stated_assay, ordered.splits)
        survey = planned.sex_survey()
        copies = _measure_copies(run, survey, ordered) if survey else None
        step = planned.step(assay.is_amplicon, copies)
        splits = ordered.assignments(step.margin)
        figures = Steps([*before, step]).over_splits(run, "call", splits, read)
        return run.write_record({"assay": asdict(assay), **figures})

    inputs, record = [url, fasta, *calling.files], f"{target}.job.json"
    inputs += [correction.url] if correction else []
    options = options or JobOptions()
    run = Run("call", options, inputs=inputs, output=target, settings=calling, record=record)
    return run.perform(plan)


def _measure_copies(run: Run, survey: SexSurvey, reads: SortedInput) -> Copies:
    """From only those splits that lie where the survey counts."""
    spans = zip(reads.splits, pairwise([*reads.firsts, END_OF_GENOME]), strict=True)
    splits = [split for split, span in spans if survey.needs(*span)]
    return survey.copies(run.map("copies", splits, partial(_count_copies, survey)).tallies)


def _count_copies(survey: SexSurvey, split: AlignmentSplit, task: Task) -> None:
    for records in task.until_cancelled(split.records()):
        survey.count(records, task)
