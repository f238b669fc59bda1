"""The little that the figures need of a reference: where it has bases, and their GC content."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from seal_py.core.batch import Bytes, Offsets
from seal_py.core.errors import InputError
from seal_py.formats.alignments.header import Header
from seal_py.formats.fasta import read_fasta
from seal_py.tools.qc._gather import TILE
from seal_py.tools.qc.cache import Arrays, cached

# A tile with more unknown bases than this has no GC content, as in Picard.
MOST_UNKNOWN, NO_GC = 4, 255
CHUNK_BASES = 10_000 * TILE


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
    known = [np.array([0, length]).tobytes() for length in lengths.values()]
    tiles, contig_tiles = bytearray(), np.zeros((len(lengths), 2), np.int64)
    for name, bases in contigs:
        turns, first, was_known = [], len(tiles), False
        for start, end in pairwise([*range(0, len(bases), CHUNK_BASES), len(bases)]):
            is_known = bases[start:end] != ord("N")
            turns.append(start + np.flatnonzero(np.diff(is_known, prepend=was_known)))
            was_known = is_known[-1]
            tiles += _gc_of_tiles(bases[start:end], is_known.view(np.uint8)).tobytes()
        turns.append(np.full(int(was_known), len(bases)))
        known[numbers[name]] = np.concatenate(turns).tobytes()
        contig_tiles[numbers[name]] = first, len(tiles)
    owners = np.repeat(np.arange(len(known)), [len(each) // 8 for each in known])
    places = owners << 32 | np.frombuffer(b"".join(known), np.int64)
    return {
        "known": places.reshape(-1, 2),
        "tiles": np.frombuffer(tiles, np.uint8),
        "contig_tiles": contig_tiles,
    }


def _gc_of_tiles(bases: Bytes, is_known: Bytes) -> Bytes:
    def by_tile(marks: Bytes) -> Bytes:
        return marks[: len(marks) // TILE * TILE].reshape(-1, TILE).sum(1, np.uint8)

    gc = by_tile(((bases == ord("G")) | (bases == ord("C"))).view(np.uint8))
    gc[by_tile(is_known) < TILE - MOST_UNKNOWN] = NO_GC
    return gc
