"""The little that the figures need of a reference: where it has bases, and their GC content."""

from array import array
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from seal_py.core.batch import Bytes, Offsets
from seal_py.core.errors import InputError
from seal_py.formats.alignments.header import Header
from seal_py.formats.fasta import read_fasta
from seal_py.tools.qc._gather import TILE
from seal_py.tools.qc._reference import gc_of_tiles, known_runs
from seal_py.tools.qc.cache import Arrays, cached


class Reference(NamedTuple):
    known: Offsets
    """Rows of start and end: the places that are not N."""
    tiles: Bytes
    """How many of each tile's bases are G or C."""
    contig_tiles: Offsets
    """For each contig of the header, the first and the end of its tiles."""


def read_reference(url: str | None, header: Header) -> Reference:
    """A contig that the FASTA lacks, or any without a FASTA, is taken to have no N."""
    lengths = dict(zip(header.contig_names, header.contig_lengths, strict=True))
    if url is None:
        return Reference(**_summary(iter(()), lengths))
    arrays = cached(
        [url], ("reference", lengths), lambda: _summary(_contigs(url, lengths), lengths)
    )
    return Reference(**arrays)


def _contigs(url: str, lengths: dict[str, int]) -> Iterator[tuple[str, Bytes]]:
    for contig in read_fasta(url):
        if contig.name not in lengths:
            continue
        if len(contig.bases) != lengths[contig.name]:
            raise InputError(
                f"{url} is not the reference that the reads were aligned to: its {contig.name} "
                f"has {len(contig.bases):,} bases, not {lengths[contig.name]:,}. Give that one."
            )
        yield contig.name, contig.bases


def _summary(contigs: Iterator[tuple[str, Bytes]], lengths: dict[str, int]) -> Arrays:
    numbers = {name: number for number, name in enumerate(lengths)}
    turns, tiles, contig_tiles = array("q"), bytearray(), np.zeros((len(lengths), 2), np.int64)
    for name, bases in contigs:
        number, first = numbers.pop(name), len(tiles)
        turns.extend(known_runs(bases, number << 32))
        tiles += gc_of_tiles(bases, TILE)
        contig_tiles[number] = first, len(tiles)
    for name, number in numbers.items():
        turns.extend([number << 32, number << 32 | lengths[name]])
    return {
        "known": np.sort(np.array(turns, np.int64)).reshape(-1, 2),
        "tiles": np.frombuffer(tiles, np.uint8),
        "contig_tiles": contig_tiles,
    }
