"""Where on the genome the figures are counted."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from seal_py.core.batch import Bytes, Offsets
from seal_py.core.run import Run
from seal_py.core.storage import absolutes
from seal_py.formats.alignments.header import Header, decode, encode
from seal_py.genome.arrays import packed, unpacked
from seal_py.genome.composition import read_composition
from seal_py.genome.contigs import is_primary, lengths_in
from seal_py.genome.intervals import Intervals, read_intervals
from seal_py.tools.qc.options import QcOptions
from seal_py.tools.qc.sites import Sites, choose_sites

# The kernel's lists end with an item at this locus.
BEYOND = np.iinfo(np.int64).max
# Bases. A chromosome's typical depth is the median of such pieces, which no pile of reads moves.
PIECE = 100_000
# Read groups that get a fingerprint of their own. Any more share one.
MOST_READ_GROUPS = 64


@dataclass(frozen=True)
class Layout:
    plain: Offsets
    """Rows of start and end: the primary bases, or those of the targets, that are not N."""
    strict: Offsets
    """Picard's territory: the targets as they are, or else all bases that are not N."""
    has_targets: bool
    tiles: Bytes
    contig_tiles: Offsets
    sites: Sites
    names: Bytes
    """The contigs' and then the read groups', with a tab after each."""
    genome_size: int

    @classmethod
    def plan(cls, run: Run, header: Header, reference: str | None, options: QcOptions) -> Self:
        lengths, urls = lengths_in(header), absolutes(options.intervals)
        targets = read_intervals(urls[0], lengths, run.note) if urls else None
        known, tiles, contig_tiles = read_composition(reference, lengths)
        primary = Intervals.whole(lengths, [is_primary(contig) for contig in header.contigs])
        strict = targets or known
        wanted = strict & known & primary or strict & known or strict
        sites = choose_sites(options, header, reference, targets)
        groups = [group["ID"] for group in header.read_groups[:MOST_READ_GROUPS]]
        return cls(
            np.vstack([wanted.in_pieces(PIECE), [BEYOND, BEYOND]]),
            np.vstack([strict.rows, [BEYOND, BEYOND]]),
            targets is not None,
            tiles,
            contig_tiles,
            np.append(sites, np.array((BEYOND, 0, 0, 0), sites.dtype)),
            np.frombuffer(encode("\t".join([*header.contig_names, *groups, ""])), np.uint8),
            sum(header.contig_lengths),
        )

    def to_bytes(self) -> bytes:
        return packed({name: getattr(self, name) for name in self.__dataclass_fields__})

    @cached_property
    def _names(self) -> list[bytes]:
        return self.names.tobytes().split(b"\t")[:-1]

    @cached_property
    def contigs(self) -> list[str]:
        return [decode(name) for name in self._names[: len(self.contig_tiles)]]

    @property
    def read_groups(self) -> list[bytes]:
        return self._names[len(self.contig_tiles) :]

    @property
    def territories(self) -> tuple[Offsets, Offsets]:
        return self.plain, self.strict


def read_layout(path: str) -> Layout:
    fields: dict[str, Any] = unpacked(path)
    return Layout(**{name: each if each.ndim else each.item() for name, each in fields.items()})


def lengths_of(territory: Offsets) -> Offsets:
    return territory[:-1, 1] - territory[:-1, 0]
