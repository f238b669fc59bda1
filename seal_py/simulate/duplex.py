"""A duplex library of one region: molecules with a UMI at each end, damage and errors in PCR.

Each read starts with its end's UMI and a spacer. Damage is to one strand, and all that strand's
copies have it. An error in PCR is in the copies that descend from the cycle that made it.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from seal_py.core.batch import Bytes, Offsets
from seal_py.simulate.genome import Genome, to_codes
from seal_py.simulate.pairs import ADAPTERS, Library, Sequencer, write_fragments

UMI_LENGTH, SPACER = 6, b"CT"
HEAD = UMI_LENGTH + len(SPACER)
READ_STRUCTURE = f"{UMI_LENGTH}M{len(SPACER)}S+T"
SHORTEST_INSERT, LONGEST_INSERT = 60, 400
# Cycles whose errors copies may share. Those of later cycles are each copy's own.
EARLY_CYCLES, LATE_CYCLES = 3, 9
MOLECULES_AT_ONCE = 2048
C, G, T = 1, 2, 3


@dataclass(frozen=True)
class RareAlleles:
    """SNVs, each in a `share` of the molecules that cover it."""

    places: Offsets
    codes: Bytes
    share: float


class _CopySequencer(Sequencer):
    """Its fragments hold their own bases."""

    def read(self, fragments: NDArray[np.void], mate: int) -> Bytes:
        return self.call(fragments["mates"][:, mate])


@dataclass(frozen=True)
class DuplexLibrary:
    read_length: int = 150
    insert_mean: int = 200
    insert_deviation: int = 50
    copies: float = 4
    """The mean number of read pairs of a strand. Some strands get none."""
    damage_rate: float = 2e-4
    """Of a C being read as T, and of a G as T."""
    pcr_error_rate: float = 1e-5
    """For a base in a cycle."""

    def write(
        self,
        first: Path,
        second: Path,
        genome: Genome,
        molecules: int,
        alleles: RareAlleles | None = None,
        seed: int = 0,
    ) -> int:
        """Molecules from the genome's first contig. Returns the number of read pairs."""
        sequencer, sizes = _CopySequencer(genome, Library(self.read_length), seed), []

        def batches() -> Iterator[NDArray[np.void]]:
            for done in range(0, molecules, MOLECULES_AT_ONCE):
                count = min(MOLECULES_AT_ONCE, molecules - done)
                pairs = np.hstack(self._reads(sequencer.random, genome, count, alleles))
                sizes.append(len(pairs))
                yield pairs.view([("mates", np.uint8, (2, self.read_length))])[:, 0]

        write_fragments(first, second, sequencer, batches())
        return sum(sizes)

    def _reads(
        self, random: np.random.Generator, genome: Genome, count: int, alleles: RareAlleles | None
    ) -> list[Bytes]:
        tops, lengths = self._molecules(random, genome, count, alleles)
        strands, lengths = np.vstack([tops, _other_strands(tops, lengths)]), np.tile(lengths, 2)
        rows, columns = _scattered(random, strands, self.damage_rate)
        hit = strands[rows, columns]
        strands[rows, columns] = np.where((hit == C) | (hit == G), T, hit)
        parents = random.permutation(
            np.repeat(range(2 * count), random.poisson(self.copies, 2 * count))
        )
        copies, lengths = self._amplified(random, strands, parents), lengths[parents]
        columns = np.arange(self.read_length)
        reads = []
        for codes, adapter in zip([copies, _other_strands(copies, lengths)], ADAPTERS, strict=True):
            beyond = columns - lengths[:, None]
            tail = to_codes(adapter + b"G").take(beyond, mode="clip")
            reads.append(np.where(beyond < 0, codes.take(columns, 1, mode="clip"), tail))
        return reads

    def _molecules(
        self, random: np.random.Generator, genome: Genome, count: int, alleles: RareAlleles | None
    ) -> tuple[Bytes, Offsets]:
        """A row for each top strand, with its UMIs and spacers, and its length."""
        sizes = random.normal(self.insert_mean, self.insert_deviation, count).astype(np.int64)
        sizes = sizes.clip(SHORTEST_INSERT, LONGEST_INSERT)
        starts = random.integers(0, genome.offsets[1] - sizes + 1) - HEAD
        tops = genome.codes.take(
            starts[:, None] + np.arange(LONGEST_INSERT + 2 * HEAD), mode="clip"
        )
        if alleles:
            columns = alleles.places - starts[:, None]
            rows, which = np.nonzero((columns >= 0) & (columns < tops.shape[1]))
            carried = random.random(len(rows)) < alleles.share
            rows, which = rows[carried], which[carried]
            tops[rows, columns[rows, which]] = alleles.codes[which]
        heads = random.integers(0, 4, (2, count, HEAD), np.uint8)
        heads[:, :, UMI_LENGTH:] = to_codes(SPACER)
        tops[:, :HEAD] = heads[0]
        np.put_along_axis(tops, sizes[:, None] + HEAD + np.arange(HEAD), heads[1, :, ::-1] ^ 3, 1)
        return tops, sizes + 2 * HEAD

    def _amplified(self, random: np.random.Generator, strands: Bytes, parents: Offsets) -> Bytes:
        """In each early cycle a strand is kept and copied, and a read descends from either."""
        lines = strands
        for _ in range(EARLY_CYCLES):
            lines = np.vstack([lines, _miscopied(random, lines, self.pcr_error_rate)])
        chosen = parents + len(strands) * random.integers(0, 1 << EARLY_CYCLES, len(parents))
        return _miscopied(random, lines[chosen], self.pcr_error_rate * LATE_CYCLES / 2)


def _other_strands(strands: Bytes, lengths: Offsets) -> Bytes:
    columns = np.maximum(lengths[:, None] - 1 - np.arange(strands.shape[1]), 0)
    return np.take_along_axis(strands, columns, 1) ^ np.uint8(3)


def _scattered(
    random: np.random.Generator, rows: Bytes, rate: float
) -> tuple[NDArray[np.intp], ...]:
    return np.unravel_index(
        random.integers(0, rows.size, random.poisson(rate * rows.size)), rows.shape
    )


def _miscopied(random: np.random.Generator, strands: Bytes, rate: float) -> Bytes:
    copies, places = strands.copy(), _scattered(random, strands, rate)
    copies[places] ^= random.integers(1, 4, len(places[0]), np.uint8)
    return copies
