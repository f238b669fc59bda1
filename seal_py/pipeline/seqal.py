"""`seal seqal`: FASTQ to a sorted, duplicate-marked, recalibrated and indexed BAM."""

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from functools import partial
from typing import Any

from seal_py.core import storage
from seal_py.core.errors import UsageError
from seal_py.core.job_record import RecordFile
from seal_py.core.options import JobOptions, on_its_cluster
from seal_py.core.run import Run
from seal_py.core.storage import Location, Locations, absolute, absolutes
from seal_py.formats.alignments.header import Header
from seal_py.genome.known_sites import check_known_sites
from seal_py.genome.reference_folder import ReferenceFiles
from seal_py.pipeline.consensus import consensus_figures, library_lanes
from seal_py.pipeline.held_lanes import find_held
from seal_py.pipeline.inputs import open_reads
from seal_py.pipeline.lanes import Lane
from seal_py.pipeline.options import SeqalOptions
from seal_py.pipeline.plan import METRICS_SUFFIX, TABLE_SUFFIX, FusedPlan
from seal_py.stages.alignment_output import output_format
from seal_py.tools.call.options import CONSENSUS_SUFFIX, MITO_SUFFIX, UNCALLED_SUFFIX
from seal_py.tools.seqal import Index, ensure_index

CALL_SUFFIXES = ("vcf.gz", "g.vcf.gz", MITO_SUFFIX, CONSENSUS_SUFFIX, UNCALLED_SUFFIX)


@on_its_cluster
def seqal(
    reference: Location,
    first: Locations,
    second: Locations | None,
    output: Location,
    settings: SeqalOptions | None = None,
    *,
    options: JobOptions | None = None,
    command_line: str | None = None,
) -> dict[str, Any]:
    """Align one sample's lanes, and return the job's record, which `x.job.json` holds too.

    `first` and `second` are the R1 and R2 files, one for each lane; `second` is None for single
    or interleaved reads, and for alignments. `command_line` is for the header's @PG line.
    """
    settings, options = settings or SeqalOptions(), options or JobOptions()
    genome = ReferenceFiles.of(reference)
    if not settings.unsorted:
        settings = replace(genome.fill(settings), call=settings.call and genome.fill(settings.call))
    lanes = settings.lanes(first, second)
    target = absolute(output)
    output_format(target)
    if settings.call and storage.is_stream(target):
        raise UsageError("--call writes its VCF beside the output, so give -o a file, not a pipe.")
    sites = absolutes(settings.known_sites)
    with _readable_twice(genome.fasta) as fasta:
        held = find_held(lanes, settings.held_in)
        inputs = [url for number, files in enumerate(lanes) if number not in held for url in files]
        inputs += dict.fromkeys(each.alignments for each in held.values())
        inputs += [fasta, *settings.files]
        inputs += filter(storage.exists, [f"{fasta}.alt", f"{fasta}.64.alt"])
        record = RecordFile(storage.beside(target, "job.json"), older_list=_files_of_0_1)
        key = lanes, settings
        run = Run("seqal", options, inputs=inputs, output=target, settings=key, record=record)
        if sites:
            check_known_sites(fasta, sites)
        index = ensure_index(fasta, options)
        return run.perform(partial(_plan, fasta, index, lanes, target, settings, command_line))


def _plan(
    reference: str,
    index_url: str,
    files: Sequence[tuple[str, ...]],
    output: str,
    settings: SeqalOptions,
    command_line: str | None,
    run: Run,
) -> dict[str, Any]:
    index = run.share(index_url)
    reads = open_reads(run, files, index, reference, settings, output)
    lanes = library_lanes(reads.lanes) if settings.consensus else reads.lanes
    header = alignment_header(index.load(Index), lanes).with_program("seal-seqal", command_line)
    plan = FusedPlan(run, settings, reference, header, reads, output)
    if settings.unsorted:
        plan.align_only()
    else:
        plan.align_and_finish()

    record = {
        "command_line": command_line,
        "reference": reference,
        "options": {**asdict(settings), "compression_level": run.options.compression_level},
        "lanes": list(map(asdict, reads.lanes)),
        **plan.figures,
        **consensus_figures(run, settings),
    }
    return run.write_record(record, keeps=_earlier_calls(run, output).__contains__)


def _earlier_calls(run: Run, output: str) -> set[str]:
    """Finished variants stay, with what was written beside them, unless new ones replace them."""
    earlier, stem = run.earlier_record(), storage.beside(storage.base_name(output), "")
    written = {storage.base_name(url) for url in run.outputs.sizes()}
    is_called = any(name.endswith(".vcf.gz") for name in written)
    kept = {
        name
        for name in earlier.sizes.keys() - written
        if not (is_called and name.removeprefix(stem).startswith(MITO_SUFFIX))
        if name.removeprefix(stem).startswith(CALL_SUFFIXES)
        and name.rpartition(".")[0] not in written
        and earlier.wrote(earlier.file.url_of(name))
    }
    if kept:
        run.note(f"These are from an earlier job's calls, and stay: {', '.join(sorted(kept))}.")
    return kept


def _files_of_0_1(record: dict[str, Any]) -> list[str]:
    """Seal 0.1 listed no side files, but wrote one for each of these figures."""
    suffixes = {"duplication": METRICS_SUFFIX, "recalibration": TABLE_SUFFIX}
    return [storage.beside(record["output"], suffixes[key]) for key in suffixes if key in record]


def alignment_header(index: Index, lanes: Sequence[Lane]) -> Header:
    contigs = tuple(
        {"SN": name, "LN": str(length), "M5": md5, **({"AH": "*"} if is_alt else {})}
        for name, length, md5, is_alt in index.contigs
    )
    groups = {lane.read_group["ID"]: lane.read_group for lane in lanes}
    return Header(contigs, tuple(groups.values()))


@contextmanager
def _readable_twice(reference: str) -> Iterator[str]:
    """The index, the known sites' mask and CRAM each read the reference, so a pipe is copied."""
    if not storage.is_stream(reference):
        yield reference
        return
    with tempfile.TemporaryDirectory(prefix="seal-reference-") as folder:
        copy = f"{folder}/piped-reference.fa"
        with storage.open_read(reference) as source, storage.open_write(copy) as target:
            shutil.copyfileobj(source, target)
        yield copy
