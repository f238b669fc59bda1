"""`seal somatic`: tasks find the candidates, the run learns from them, and tasks filter them."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np

from seal_py.calling.engine import MARGIN
from seal_py.core import storage
from seal_py.core.errors import InputError, UsageError
from seal_py.core.options import JobOptions, on_its_cluster
from seal_py.core.run import Run
from seal_py.core.shuffle import FAST, Shuffle
from seal_py.core.storage import Location, absolute
from seal_py.core.task import Task
from seal_py.core.versions import version
from seal_py.formats.variants.writer import VariantWriter
from seal_py.genome.contigs import lengths_in
from seal_py.genome.reference_folder import fasta_of
from seal_py.stages.alignment_input import open_alignments
from seal_py.stages.assay import find_assay_of_sorted
from seal_py.stages.correction import Correction
from seal_py.stages.sorted_input import SortedInput
from seal_py.stages.steps import Step, Steps
from seal_py.stages.variant_output import reserve_variants
from seal_py.tools.somatic.circle import mitochondrion_in
from seal_py.tools.somatic.filtering import filter_candidates, learn, write_calls
from seal_py.tools.somatic.finding import ORIENTATIONS, Finder, Finding, Found
from seal_py.tools.somatic.mitochondria import MitochondrionStep
from seal_py.tools.somatic.options import SomaticOptions
from seal_py.tools.somatic.orientation import Orientation, sum_counts, summed
from seal_py.tools.somatic.pairs import PairSplit, split_pair
from seal_py.tools.somatic.plan import Reads, SomaticPlan

NO_NORMAL = (
    "With no normal, the calls can't tell the tumour's own variants from inherited ones, nor from "
    "artefacts that the normal would show. "
)
_WITH_RESOURCE = "Rare inherited variants may pass."
_WITHOUT_RESOURCE = "Most inherited variants may pass: give gnomAD as --germline-resource."
# Of the reads. From here on, the user is told.
NOTED_CONTAMINATION = 0.02


@on_its_cluster
def call_tumour(
    tumour: Location,
    normal: Location | None,
    output: Location,
    reference: Location,
    calling: SomaticOptions | None,
    corrections: Sequence[Correction | None],
    options: JobOptions | None,
) -> dict[str, Any]:
    """`corrections` are the tumour's and the normal's."""
    urls = [absolute(each) for each in (tumour, normal) if each]
    target, fasta, calling = absolute(output), fasta_of(reference), calling or SomaticOptions()
    VariantWriter.for_name(target, None)
    if normal and calling.mitochondria:
        raise UsageError("--mitochondria calls one sample, so it can't go with --normal.")
    inputs, record = [*urls, fasta, *calling.files], f"{target}.job.json"
    inputs += [each.url for each in corrections if each]
    options, key = options or JobOptions(), (len(urls), calling, [*map(bool, corrections)])
    run = Run("somatic", options, inputs=inputs, output=target, settings=key, record=record)
    return run.perform(partial(_plan, urls, fasta, target, calling, corrections))


def _plan(
    urls: Sequence[str],
    fasta: str,
    output: str,
    calling: SomaticOptions,
    corrections: Sequence[Correction | None],
    run: Run,
) -> dict[str, Any]:
    _refuse_one_file_as_both(urls)
    roles = dict(zip(("tumour", "normal"), urls, strict=False))
    files = [open_alignments(run, [url], fasta, role) for role, url in roles.items()]
    sources = ["standard input" if url == "-" else url for url in urls]
    samples = [Reads(source, file.header) for source, file in zip(sources, files, strict=True)]
    before = [
        [each.step(sample.header, sample.source)] if each else []
        for each, sample in zip(corrections, samples, strict=False)
    ]
    circle = _mitochondrion(samples[0]) if calling.mitochondria else None
    plan, writer = SomaticPlan(run, samples, fasta, calling, circle), reserve_variants(run, output)
    reads = []
    for role, file, source in zip(roles, files, sources, strict=False):
        with run.scope(role):
            reads.append(SortedInput.survey(run, file.splits, source))
    assay = find_assay_of_sorted(run, calling.stated_assay, reads[0].splits)
    if circle:
        step = MitochondrionStep(*plan.finder(assay.is_amplicon), output, writer)
        figures = Steps([*before[0], step]).over_splits(run, "unroll", reads[0].splits)
        return run.write_record({"assay": asdict(assay), **figures})

    finder, filters = plan.finder(assay.is_amplicon)
    shuffles = {ORIENTATIONS: Shuffle(spill_level=FAST)}
    splits = split_pair(run, reads, MARGIN)
    found = run.map("find", splits, partial(_find, finder, before), shuffles)
    counts = run.reduce("orientations", found.shuffled[ORIENTATIONS], sum_counts).values
    orientation = Orientation.learn(summed(*np.hstack([np.empty((2, 0), np.int64), *counts])))
    judge = learn(found.values, filters, orientation)
    parts, figures = filter_candidates(run, found.values, judge, finder.scope, writer)
    write_calls(run, output, writer, finder.scope, parts)

    names = {"normal": None, **dict(zip(roles, plan.names, strict=True))}
    if not names["normal"]:
        run.note(NO_NORMAL + (_WITH_RESOURCE if calling.germline_resource else _WITHOUT_RESOURCE))
    if (share := figures["contamination"] or 0) >= NOTED_CONTAMINATION:
        run.note(
            f"About {share:.1%} of the reads of {names['tumour']} are from other people, "
            f"give or take {figures['contamination_error']:.1%}."
        )
    return run.write_record({"assay": asdict(assay), "somatic": names | figures})


def _find(
    finder: Finder, before: Sequence[Sequence[Step[Any]]], split: PairSplit, task: Task
) -> Found:
    samples = [split.records(0, task), split.records(1, task)]
    for number, steps in enumerate(before):
        for step in steps:
            samples[number] = map(step.start(split.interval, task).add_margin, samples[number])
    finding = Finding(finder, split.interval, task)
    finding.add_samples(*samples)
    return finding.finish()


def _refuse_one_file_as_both(urls: Sequence[str]) -> None:
    is_file = not any(map(storage.is_stream, urls))
    if len(urls) > len({version(url) if is_file else url for url in urls}):
        raise InputError(
            f"The tumour, {urls[0]}, and the normal, {urls[1]}, are the same file. "
            "Give --normal the normal's own reads, or leave it out."
        )


def _mitochondrion(reads: Reads) -> str:
    lengths = lengths_in(reads.header)
    if name := mitochondrion_in(lengths) or (len(lengths) == 1 and next(iter(lengths))):
        return name
    raise InputError(
        f"{reads.source} has no mitochondrial contig, such as chrM or MT. "
        "Align the reads to a reference that has one."
    )
