"""SAM, BAM and CRAM inputs, told apart by their content, as one header and a row of splits."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import BinaryIO

from seal_py.core import storage
from seal_py.core.batch import Column
from seal_py.core.errors import InputError, UsageError
from seal_py.core.run import Run
from seal_py.core.split import Extent, WrappedSplit
from seal_py.core.task import Task
from seal_py.core.work_file import WorkFile
from seal_py.formats import bgzf
from seal_py.formats.alignments import bam_reader, sam
from seal_py.formats.alignments.cram_containers import MAGIC as CRAM_MAGIC
from seal_py.formats.alignments.header import BAM_MAGIC, Header
from seal_py.formats.alignments.merge import Translation, merge_headers
from seal_py.formats.alignments.source import BATCH_BYTES, AlignmentSplit, Source
from seal_py.formats.text_stream import TextStream, is_compressed
from seal_py.formats.unzipped import PIECE_BYTES, as_file, to_marked_end
from seal_py.stages.contig_memory import set_aside_for_contigs

__all__ = [
    "AlignmentInputs",
    "AlignmentSplit",
    "open_alignments",
    "open_apart",
    "stream_alignments",
]


@dataclass(frozen=True)
class AlignmentInputs:
    header: Header
    """The header of the inputs end to end, so several inputs are never said to be sorted."""
    headers: list[Header]
    """Each input's own header."""
    splits: list[AlignmentSplit]


def open_alignments(
    run: Run, urls: Sequence[str], reference: str | None = None, name: str = "input"
) -> AlignmentInputs:
    """Inputs for any number of passes: a pipe is first copied into work files.

    `name` names the stages that do so, and must differ if a run calls this twice.
    """
    return _for_many_passes(run, _open_sources(run, urls, reference), name)


def stream_alignments(
    run: Run, urls: Sequence[str], reference: str | None = None, *, infer_header: bool = False
) -> tuple[Header, Iterable[AlignmentSplit]]:
    """The header and the splits for a single pass, which spares a pipe its copy where it can.

    With `infer_header`, a SAM file that has none gets one that is fit for reading it, and no more.
    """
    sources = _open_sources(run, urls, reference, infer_header)
    if not run.executor.in_process:
        inputs = _for_many_passes(run, sources, "input")
        return inputs.header, inputs.splits
    header, translations = merge_headers(sources)
    splits = (
        _translated(split, translation)
        for source, translation in zip(sources, translations, strict=True)
        for split in source.splits
    )
    return header, list(splits) if all(isinstance(s.splits, list) for s in sources) else splits


def open_apart(
    run: Run, url: str, reference: str | None, flag: str, name: str, peeked: TextStream | None
) -> Source:
    """One input for a single pass, with its own header. `flag` names `reference` to users."""
    source = _open_source(run, url, reference, flag=flag, peeked=peeked)
    if run.executor.in_process:
        return source
    return replace(source, splits=_repeatable(run, source, name))


def _for_many_passes(run: Run, sources: list[Source], name: str) -> AlignmentInputs:
    header, translations = merge_headers(sources)
    splits = [
        _translated(split, translation)
        for number, (source, translation) in enumerate(zip(sources, translations, strict=True), 1)
        for split in _repeatable(run, source, f"{name}-{number}")
    ]
    return AlignmentInputs(header, [source.header for source in sources], splits)


@dataclass(frozen=True)
class _TranslatedSplit(WrappedSplit, AlignmentSplit):
    split: AlignmentSplit
    translation: Translation

    def records(self, batch_bytes: int = BATCH_BYTES) -> Iterator[Column]:
        return map(self.translation.apply, self.split.records(batch_bytes))


@dataclass(frozen=True)
class _StagedSplit(AlignmentSplit):
    """A work file of records, in BGZF blocks."""

    file: WorkFile
    contigs: int

    def __str__(self) -> str:
        return self.file.url

    def extent(self) -> Extent:
        return Extent(self.file.url, 0, self.file.size)

    def records(self, batch_bytes: int = BATCH_BYTES) -> Iterator[Column]:
        groups = bgzf.blocks_in([self.file.read()], self.file.url, content_bytes=batch_bytes)
        content = (blocks.inflate() for blocks in groups)
        return bam_reader.records_in(content, self.contigs, self.file.url)


def _translated(split: AlignmentSplit, translation: Translation | None) -> AlignmentSplit:
    return _TranslatedSplit(split, translation) if translation else split


def _repeatable(run: Run, source: Source, stage: str) -> list[AlignmentSplit]:
    if isinstance(source.splits, list):
        return source.splits
    files = run.map(stage, source.splits, _stage).values
    return [_StagedSplit(file, len(source.header.contigs)) for file in files]


def _stage(split: AlignmentSplit, task: Task) -> WorkFile:
    deflater = bgzf.deflater(1)
    with task.create(".records") as out:
        for batch in task.until_cancelled(split.records(task.budget.batch_bytes)):
            out.write(deflater.compress_records(batch)[0])
    return out.file


def _open_sources(
    run: Run, urls: Sequence[str], reference: str | None, infer_header: bool = False
) -> list[Source]:
    if not urls:
        raise UsageError("Name at least one SAM, BAM or CRAM file to read.")
    storage.refuse_repeats(urls)
    sources = [_open_source(run, storage.absolute(url), reference, infer_header) for url in urls]
    for source in sources:
        set_aside_for_contigs(run, source.header, is_cram=False)
    return sources


def _open_source(
    run: Run,
    url: str,
    reference: str | None,
    infer_header: bool = False,
    flag: str = "-r",
    peeked: TextStream | None = None,
) -> Source:
    split_bytes = run.budget.split_bytes
    if not storage.is_stream(url):
        head = storage.read_range(url, 0, 2 * bgzf.MAX_BLOCK_BYTES)
        if _is_cram(head):
            return _open_cram(run, url, reference, flag)
        if bgzf.is_bgzf(head) and _first_content(head, url).startswith(BAM_MAGIC):
            return bam_reader.open_file(url, split_bytes)
        if head and not (is_compressed(head) or head.startswith(BAM_MAGIC)):
            return sam.open_file(url, split_bytes, infer_header)
    # What is left can only be read in order: a pipe, or a file that is compressed as a whole.
    name = "standard input" if url == "-" else url
    text = peeked or TextStream(url, min(run.budget.batch_bytes, PIECE_BYTES))
    head, content = text.peek()[:8].tobytes(), to_marked_end(text)
    if not head:
        raise InputError(f"{name} is empty. Check the command that was to write it.")
    if _is_cram(head):
        return _open_cram(run, name, reference, flag, as_file(content))
    reader = bam_reader if head.startswith(BAM_MAGIC) else sam
    source: Source = reader.open_stream(content, name, split_bytes)
    return source


def _open_cram(
    run: Run, url: str, reference: str | None, flag: str, stream: BinaryIO | None = None
) -> Source:
    # Importing htslib would slow every other job's start.
    from seal_py.formats.alignments import cram_reader
    from seal_py.stages.cram_reference import share_reference

    shared, split_bytes = share_reference(run, reference, flag), run.budget.split_bytes
    if stream:
        source = cram_reader.open_stream(stream, url, split_bytes, shared)
    else:
        source = cram_reader.open_file(url, split_bytes, shared)
    set_aside_for_contigs(run, source.header, is_cram=True)
    for note in source.notes:
        run.note(note)
    return source


def _is_cram(head: bytes) -> bool:
    """Whether it starts as CRAM. A read's name may too, but without a version number."""
    return head.startswith(CRAM_MAGIC) and head[4:5] < b"\t"


def _first_content(head: bytes, url: str) -> bytes:
    pieces = bgzf.Blocks.find(head, url).pieces(len(BAM_MAGIC))
    return next((piece.inflate().tobytes() for piece in pieces), b"")
