"""A genome to draw reads from, and the SNPs by which a donor differs from it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import BinaryIO, Self

import numpy as np
from numpy.typing import NDArray

from seal_py.core.batch import Bytes, Offsets
from seal_py.formats.fasta import read_fasta

LETTERS = np.frombuffer(b"ACGTN", np.uint8)
N = 4
FASTA_WIDTH = 60


def to_codes(letters: bytes | Bytes) -> Bytes:
    table = np.full(256, N, np.uint8)
    table[LETTERS] = range(len(LETTERS))
    return table[np.frombuffer(memoryview(letters), np.uint8)]  # type: ignore[arg-type]


@dataclass(frozen=True)
class Genome:
    """Contig `i` is `codes[offsets[i]:offsets[i + 1]]`, where 0 to 4 stand for ACGTN."""

    names: tuple[str, ...]
    offsets: Offsets
    codes: Bytes

    @classmethod
    def random(cls, lengths: Sequence[int] = (150_000, 50_000), seed: int = 0) -> Self:
        names = tuple(f"chr{number}" for number in range(1, len(lengths) + 1))
        codes = np.random.default_rng([seed, 1]).integers(0, 4, sum(lengths), np.uint8)
        return cls(names, np.cumsum([0, *lengths]), codes)

    @classmethod
    def read(cls, fasta: str | Path) -> Self:
        contigs = {contig.name: to_codes(contig.bases) for contig in read_fasta(str(fasta))}
        offsets = np.cumsum([0, *map(len, contigs.values())])
        return cls(tuple(contigs), offsets, np.concatenate(list(contigs.values())))

    def write(self, fasta: str | Path) -> None:
        with open(fasta, "wb") as file:
            self.write_to(file)

    def write_to(self, file: BinaryIO) -> None:
        letters = LETTERS.tobytes().ljust(256, b"\n")
        for name, codes in zip(self.names, np.split(self.codes, self.offsets[1:-1]), strict=True):
            whole, rest = np.split(codes, [len(codes) - len(codes) % FASTA_WIDTH])
            lines = np.pad(whole.reshape(-1, FASTA_WIDTH), ((0, 0), (0, 1)), constant_values=255)
            file.write(f">{name}\n".encode())
            file.write(lines.tobytes().translate(letters))
            if len(rest):
                file.write(rest.tobytes().translate(letters) + b"\n")

    def vcf_header(self, definitions: str = "") -> str:
        contigs = zip(self.names, np.diff(self.offsets), strict=True)
        return (
            f"##fileformat=VCFv4.2\n{definitions}"
            + "".join(f"##contig=<ID={name},length={length}>\n" for name, length in contigs)
            + "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n"
        )

    def locate(self, places: Offsets) -> tuple[NDArray[np.intp], Offsets]:
        """The contig of each place in `codes`, and the position in it, from 0."""
        contigs = np.searchsorted(self.offsets, places, "right") - 1
        return contigs, places - self.offsets[contigs]


@dataclass(frozen=True)
class Variants:
    """Homozygous SNPs: draw reads from `donor()`, and give `write_vcf`'s file as known sites."""

    reference: Genome
    places: Offsets
    alternatives: Bytes

    @classmethod
    def random(cls, reference: Genome, rate: float = 0.001, seed: int = 0) -> Self:
        random = np.random.default_rng([seed, 2])
        length = len(reference.codes)
        places = np.unique(random.integers(0, length, round(length * rate)))
        places = places[reference.codes[places] != N]
        shifts = random.integers(1, 4, len(places), np.uint8)
        return cls(reference, places, (reference.codes[places] + shifts) % np.uint8(4))

    def donor(self) -> Genome:
        codes = self.reference.codes.copy()
        codes[self.places] = self.alternatives
        return replace(self.reference, codes=codes)

    def write_vcf(self, path: str | Path) -> None:
        genome = self.reference
        with open(path, "w") as file:
            file.write(genome.vcf_header())
            for contig, position, old, new in zip(
                *genome.locate(self.places),
                genome.codes[self.places],
                self.alternatives,
                strict=True,
            ):
                alleles = f"{chr(LETTERS[old])}\t{chr(LETTERS[new])}"
                file.write(f"{genome.names[contig]}\t{position + 1}\t.\t{alleles}\t.\tPASS\t.\n")
