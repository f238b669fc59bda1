"""What a reference is made of: where it has bases, and their GC content."""

from array import array
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from seal_py.core.batch import Bytes, Offsets
from seal_py.formats.fasta import Contig, read_fasta
from seal_py.genome._composition import TILE, gc_of_tiles, known_runs
from seal_py.genome.arrays import Arrays, cached
from seal_py.genome.contigs import Lengths, check_same_length
from seal_py.genome.intervals import Intervals
from seal_py.genome.loci import locus

__all__ = ["TILE", "Composition", "read_composition"]


class Composition(NamedTuple):
    known: Intervals
    """The loci that are not N."""
    tiles: Bytes
    """How many of each tile's bases are G or C. A tile with many N's has more than TILE."""
    contig_tiles: Offsets
    """For each contig, the first and the end of its tiles."""


def read_composition(fasta: str | None, lengths: Lengths) -> Composition:
    """A contig that the FASTA lacks, or any without a FASTA, is taken to have no N."""
    if fasta is None:
        arrays = _summary((), lengths)
    else:
        facts = "composition", list(lengths.items())
        arrays = cached([fasta], facts, lambda: _summary(_contigs(fasta, lengths), lengths))
    return Composition(Intervals(arrays["known"]), arrays["tiles"], arrays["contig_tiles"])


def _contigs(fasta: str, lengths: Lengths) -> Iterator[Contig]:
    for contig in read_fasta(fasta):
        if contig.name in lengths:
            check_same_length(contig.name, lengths[contig.name], len(contig.bases), fasta)
            yield contig


def _summary(contigs: Iterable[Contig], lengths: Lengths) -> Arrays:
    numbers = {name: number for number, name in enumerate(lengths)}
    turns, tiles, contig_tiles = array("q"), bytearray(), np.zeros((len(lengths), 2), np.int64)
    for contig in contigs:
        number, first = numbers.pop(contig.name), len(tiles)
        turns.extend(known_runs(contig.bases, locus(number)))
        tiles += gc_of_tiles(contig.bases)
        contig_tiles[number] = first, len(tiles)
    for name, number in numbers.items():
        turns.extend([locus(number), locus(number, lengths[name])])
    return {
        "known": np.sort(np.array(turns, np.int64)).reshape(-1, 2),
        "tiles": np.frombuffer(tiles, np.uint8),
        "contig_tiles": contig_tiles,
    }
