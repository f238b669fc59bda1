"""Where on the genome the figures are counted."""

import pickle
from dataclasses import dataclass
from pathlib import Path
from typing import Self, cast

import numpy as np

from seal_py.core.batch import Bytes, Offsets
from seal_py.core.run import Run
from seal_py.core.storage import absolutes
from seal_py.formats.alignments.header import Header, encode
from seal_py.genome.composition import read_composition
from seal_py.genome.contigs import is_primary, lengths_in
from seal_py.genome.copies import CopyCounter
from seal_py.genome.intervals import Intervals
from seal_py.genome.loci import Loci
from seal_py.genome.sex import SexChromosome
from seal_py.genome.targets import Targets
from seal_py.tools.qc.options import QcOptions
from seal_py.tools.qc.sites import Sites, choose_sites

# The kernel's lists end with an item at this locus.
BEYOND = np.iinfo(np.int64).max
# Read groups that get a fingerprint of their own. Any more share one.
MOST_READ_GROUPS = 64


@dataclass(frozen=True)
class Layout:
    plain: Loci
    """Rows of start and end: the primary bases, or those of the targets, that are not N."""
    strict: Loci
    """Picard's territory: the merged targets, or else all bases that are not N."""
    segments: Loci
    """The same, cut wherever a target starts or ends."""
    targets: Targets | None
    tiles: Bytes
    contig_tiles: Offsets
    sites: Sites
    copy_counter: CopyCounter | None
    contigs: list[str]
    y_contig: int | None
    read_groups: list[bytes]
    genome_size: int

    @classmethod
    def plan(cls, run: Run, header: Header, reference: str | None, options: QcOptions) -> Self:
        lengths, urls = lengths_in(header), absolutes(options.intervals)
        targets = Targets.read(urls[0], lengths, run.note) if urls else None
        merged = targets.merged if targets else None
        known, tiles, contig_tiles = read_composition(reference, lengths)
        primary = Intervals.whole(lengths, [is_primary(contig) for contig in header.contigs])
        strict = merged or known
        plain = strict & known & primary or strict & known or strict
        sites = choose_sites(options, header, reference, merged)
        y = SexChromosome.find("y", lengths)
        return cls(
            _ended(plain.rows),
            _ended(strict.rows),
            _ended(strict.cut_at(targets.rows) if targets else strict.rows),
            targets,
            tiles,
            contig_tiles,
            np.append(sites, np.array((BEYOND, 0, 0, 0), sites.dtype)),
            CopyCounter.plan(header, known if reference else None, merged),
            header.contig_names,
            y.number if y else None,
            [encode(group["ID"]) for group in header.read_groups[:MOST_READ_GROUPS]],
            sum(header.contig_lengths),
        )

    def to_bytes(self) -> bytes:
        return pickle.dumps(self)

    @property
    def has_targets(self) -> bool:
        return self.targets is not None

    @property
    def territories(self) -> tuple[Loci, Loci]:
        """Those of the plain and the strict depth."""
        return self.plain, self.segments


def read_layout(path: str) -> Layout:
    return cast(Layout, pickle.loads(Path(path).read_bytes()))


def lengths_of(territory: Loci) -> Offsets:
    return territory[:-1, 1] - territory[:-1, 0]


def _ended(rows: Loci) -> Loci:
    return np.vstack([rows, [BEYOND, BEYOND]])
