"""`seal markdup`: join each template's records by name, find the duplicates, and write them out."""

from dataclasses import asdict
from functools import partial

from seal_py.core import storage
from seal_py.core.errors import UsageError
from seal_py.core.job import Job
from seal_py.core.options import JobOptions
from seal_py.core.run import Run
from seal_py.core.storage import Location, Locations, absolute, absolutes
from seal_py.formats.alignments.header import Header
from seal_py.stages.alignment_input import AlignmentInputs, open_alignments
from seal_py.stages.alignment_output import AlignmentOutput, output_format
from seal_py.stages.assay import file_records, find_assay
from seal_py.tools.markdup.metrics import DuplicationMetrics
from seal_py.tools.markdup.options import MarkdupOptions as MarkdupOptions
from seal_py.tools.markdup.rules import UNKNOWN_LIBRARY, DuplicateRules, ReadGroupRule
from seal_py.tools.markdup.stages import find_duplicates
from seal_py.tools.markdup.tasks import emit_marked, join_templates, write_marked, write_merged


def markdup(
    inputs: Locations,
    output: Location,
    settings: MarkdupOptions | None = None,
    *,
    metrics: Location | None = None,
    record: Location | None = None,
    reference: Location | None = None,
    options: JobOptions | None = None,
    command_line: str | None = None,
) -> DuplicationMetrics:
    """Mark the duplicates in SAM, BAM or CRAM files, and write them as one.

    `metrics` is Picard's file, by default `x.duplicates.txt` beside `x.bam`. `record` gets the
    job's record as JSON. `reference` is for CRAM, and `command_line` for the header's @PG line.
    """
    urls = absolutes(inputs)
    target, settings = absolute(output), settings or MarkdupOptions()
    fasta = None if reference is None else absolute(reference)
    output_format(target)
    metrics_url = _metrics_url(target, metrics)
    record_url = None if record is None else absolute(record)
    if record_url and (record_url in (target, metrics_url) or storage.is_stream(target)):
        raise UsageError("--record needs a file of its own, and an output that is not a pipe.")

    def plan(run: Run) -> DuplicationMetrics:
        source = open_alignments(run, urls, fasta)
        by_coordinate = all(header.sort_order == "coordinate" for header in source.headers)
        header = source.header.with_order("coordinate") if by_coordinate else source.header
        out = AlignmentOutput(run, target, header.with_program("seal-markdup", command_line), fasta)
        if metrics_url:
            run.outputs.reserve(metrics_url)
        if record_url:
            run.outputs.reserve(record_url)

        rules = _choose_rules(source, by_coordinate, settings)
        assay = partial(find_assay, run, settings.assay, source.splits, file_records)
        found = find_duplicates(run, *join_templates(run, rules, source.splits), find_assay=assay)
        if by_coordinate and len(urls) > 1:
            mark, write = partial(emit_marked, found.marker), partial(write_merged, out.writer)
            run.job(Job("merge", source.splits, mark, write), deliver=out.add)
        else:
            rewrite = partial(write_marked, found.marker, out.writer)
            run.map("write", source.splits, rewrite, deliver=out.add)

        out.finish()
        if metrics_url:
            name = target if urls[0] == "-" or len(urls) > 1 else urls[0]
            run.outputs.append(metrics_url, found.metrics.picard_text(name))
        if record_url:
            run.write_record({"assay": asdict(found.assay), **found.metrics.figures()})
        return found.metrics

    read = [*urls, fasta] if fasta else urls
    options = options or JobOptions()
    run = Run("markdup", options, inputs=read, output=target, settings=settings, record=record_url)
    return run.perform(plan)


def _metrics_url(output: str, metrics: Location | None) -> str | None:
    if metrics is None:
        return None if storage.is_stream(output) else f"{output.rpartition('.')[0]}.duplicates.txt"
    url = absolute(metrics)
    if storage.identity(url) == storage.identity(output):
        raise UsageError(f"The output and the metrics are both {url}. Name two files.")
    return url


def _choose_rules(
    source: AlignmentInputs, by_coordinate: bool, settings: MarkdupOptions
) -> DuplicateRules:
    """Picard's, but what `seal seqal` aligned is marked as it would have marked it."""
    from_seqal = all(map(_is_from_seqal, source.headers))
    umi_tag = settings.umi_tag or ("RX" if from_seqal or settings.asks_for_umis else "none")
    in_aligner_order = not by_coordinate and source.header.sort_order != "queryname"
    return DuplicateRules(
        tuple(
            ReadGroupRule(group["ID"], group.get("LB", UNKNOWN_LIBRARY))
            for group in source.header.read_groups
        ),
        settings,
        umi_tag=None if umi_tag.lower() == "none" else umi_tag,
        whole_templates=not by_coordinate,
        ties_as_sorted=len(source.headers) > 1
        if by_coordinate
        else from_seqal and in_aligner_order,
    )


def _is_from_seqal(header: Header) -> bool:
    return any(program["ID"].startswith("seal-seqal") for program in header.programs)
