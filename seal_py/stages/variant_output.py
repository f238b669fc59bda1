"""A VCF or BCF as a run's output: parts that tasks wrote, joined by copying, and their index."""

from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

from seal_py.core import storage
from seal_py.core.run import Run
from seal_py.core.stretches import Piece, size_of
from seal_py.formats.alignments.index import IndexEntries
from seal_py.formats.variants.writer import VariantWriter


class VariantPart(NamedTuple):
    content: Piece
    entries: IndexEntries | None


def reserve_variants(run: Run, url: str) -> VariantWriter:
    """Refuse a bad name before the work."""
    writer = VariantWriter.for_name(url, run.options.compression_level)
    if not storage.is_stream(url):
        run.outputs.reserve(url)
        for extension in ("tbi", "csi") if writer.is_compressed else ():
            run.outputs.remove(f"{url}.{extension}")
    return writer


def write_variants(
    run: Run,
    url: str,
    writer: VariantWriter,
    start: bytes,
    parts: Sequence[VariantPart],
    lengths: Mapping[str, int],
) -> None:
    """`start` is the encoded header, and `lengths` are of its contigs."""
    run.outputs.append(url, start, *(part.content for part in parts), writer.end)
    if writer.is_compressed and not storage.is_stream(url):
        offsets = list(accumulate((size_of(part.content) for part in parts), initial=len(start)))
        entries = IndexEntries.join([part.entries for part in parts if part.entries], offsets[:-1])
        extension, index = writer.index(entries, list(lengths), list(lengths.values()))
        run.outputs.append(f"{url}.{extension}", index)
