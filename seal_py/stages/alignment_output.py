"""An output of alignments: tasks write its parts, and the plan puts them in order.

    output = AlignmentOutput(run, url, header)
    run.reduce("write", shuffled, partial(write, output.writer), deliver=output.add)
    output.finish()

where `write(writer, batches, task)` returns `writer.write_part(records, task)`.
"""

import os
from collections.abc import Callable
from itertools import accumulate

from seal_py.core import storage
from seal_py.core.errors import UsageError
from seal_py.core.run import Run
from seal_py.formats.alignments.bam_writer import BamWriter
from seal_py.formats.alignments.header import Header
from seal_py.formats.alignments.part import AlignmentWriter, Part
from seal_py.formats.alignments.sam import SamWriter
from seal_py.stages.contig_memory import set_aside_for_contigs

__all__ = ["AlignmentOutput", "AlignmentWriter", "Part", "output_format"]


def output_format(url: str) -> str:
    """`sam`, `bam` or `cram`, by the extension. A pipe that has none gets SAM."""
    extension = url.rpartition(".")[2].lower()
    if "." in url and extension in ("sam", "bam", "cram"):
        return extension
    if storage.is_stream(url):
        return "sam"
    raise UsageError(
        f"Can't tell what format {url} should have. End its name in .bam, .cram or .sam."
    )


def _index_stems(url: str) -> set[str]:
    """Where readers look for an index: `x.bam` and `x`, also for the file behind a link."""
    names = {url, os.path.realpath(url)} if storage.is_local(url) else {url}
    stems = {name.rpartition(".")[0] for name in names if name.lower().endswith((".bam", ".cram"))}
    # The index of `x.bam` is not that of `x.bam.bam`.
    return names | {stem for stem in stems if not stem.endswith((".bam", ".cram"))}


class AlignmentOutput:
    """A file whose header claims coordinate order gets an index beside it."""

    def __init__(self, run: Run, url: str, header: Header, reference: str | None = None) -> None:
        self._run, self._url = run, url
        self._is_file = not storage.is_stream(url)
        self._indexed = self._is_file and header.sort_order == "coordinate"
        set_aside_for_contigs(run, header, output_format(url) == "cram")
        self.writer, self._header = self._choose_writer(header, reference)
        self._start = self.writer.start(self._header)
        self._parts: list[Part] = []
        # A pipe gets nothing yet, so that a bad input leaves it empty.
        if self._is_file:
            run.outputs.reserve(url)
            for stem in _index_stems(url):
                for extension in self.writer.index_extensions:
                    run.outputs.remove(f"{stem}.{extension}")

    def change_header(self, change: Callable[[Header], Header]) -> None:
        """Before the first part is added. The contigs and read groups must stay."""
        self._header = change(self._header)
        self._start = self.writer.start(self._header)

    def add(self, part: Part) -> None:
        """Append the next part."""
        self._run.outputs.append(self._url, b"" if self._parts else self._start, part.file)
        self._parts.append(part)

    def finish(self) -> None:
        self._run.outputs.append(self._url, b"" if self._parts else self._start, self.writer.end)
        if self._indexed and self.writer.index_extensions:
            self._add_index()

    def _choose_writer(
        self, header: Header, reference: str | None
    ) -> tuple[AlignmentWriter, Header]:
        options = self._run.options
        match output_format(self._url):
            case "bam":
                return BamWriter(options.compression_level, self._indexed), header
            case "cram":
                from seal_py.formats.alignments.cram_writer import CramWriter
                from seal_py.stages.cram_reference import share_reference

                # In any other order, every task would load the whole genome.
                is_sorted = header.sort_order == "coordinate"
                shared = share_reference(self._run, reference if is_sorted else None)
                return CramWriter.prepare(self._url, header, shared, options, self._indexed)
            case _:
                return SamWriter.of(header), header

    def _add_index(self) -> None:
        places = [place for part in self._parts for place in part.places]
        if places != sorted(places) or any(part.entries is None for part in self._parts):
            self._run.note(
                f"{self._url} has no index: the header claims coordinate order, but the records "
                "are not in it. Sort it with seal readsort."
            )
            return
        sizes = (part.file.size for part in self._parts)
        offsets = list(accumulate(sizes, initial=len(self._start)))[:-1]
        extension, content = self.writer.index(self._header, self._parts, offsets)
        self._run.outputs.append(f"{self._url}.{extension}", content)
