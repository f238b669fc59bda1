"""Where on the genome the figures are counted. A place is `contig << 32 | position`."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from seal_py.core.batch import Bytes, Offsets
from seal_py.core.run import Run
from seal_py.core.storage import absolutes
from seal_py.formats.alignments.header import Header, decode, encode
from seal_py.genome.contigs import is_primary
from seal_py.genome.intervals import read_intervals
from seal_py.tools.qc.cache import packed, unpacked
from seal_py.tools.qc.options import QcOptions
from seal_py.tools.qc.reference import read_reference
from seal_py.tools.qc.sites import Sites, choose_sites

# The kernel's lists end with an item at this place.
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
        targets = next((_targets(run, url, header) for url in absolutes(options.intervals)), None)
        known, tiles, contig_tiles = read_reference(reference, header)
        primary = np.array([is_primary(contig) for contig in header.contigs], bool)
        wanted = strict = known if targets is None else targets
        for narrower in (known, known[primary[known[:, 0] >> 32]]):
            if len(common := _intersection(wanted, narrower)):
                wanted = common
        sites = choose_sites(options, header, reference, targets)
        groups = [group["ID"] for group in header.read_groups[:MOST_READ_GROUPS]]
        return cls(
            np.vstack([_in_pieces(wanted), [BEYOND, BEYOND]]),
            np.vstack([strict, [BEYOND, BEYOND]]),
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


def _targets(run: Run, url: str, header: Header) -> Offsets:
    targets = read_intervals(
        url, dict(zip(header.contig_names, header.contig_lengths, strict=True))
    )
    if targets.note:
        run.note(targets.note)
    contigs = targets.contigs.astype(np.int64) << 32
    return np.column_stack([contigs | targets.starts, contigs | targets.ends])


def _intersection(ours: Offsets, theirs: Offsets) -> Offsets:
    """With starts and ends sorted apart, two stretches overlap where a start precedes an end."""
    starts, ends = np.sort(np.vstack([ours, theirs]), axis=0).T
    return np.column_stack([starts[1:], ends[:-1]]).compress(starts[1:] < ends[:-1], axis=0)


def _in_pieces(stretches: Offsets) -> Offsets:
    counts = -((stretches[:, 0] - stretches[:, 1]) // PIECE)
    starts, ends = np.repeat(stretches, counts, axis=0).T
    starts = starts + PIECE * (
        np.arange(len(starts)) - np.repeat(np.cumsum(counts) - counts, counts)
    )
    return np.column_stack([starts, np.minimum(starts + PIECE, ends)])
