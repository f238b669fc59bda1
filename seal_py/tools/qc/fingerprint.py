"""A sample's reads of each allele at common SNPs. It identifies a person, as the reads do."""

import zlib
from typing import NamedTuple, Self
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from seal_py.core.batch import Bytes, Offsets
from seal_py.core.errors import InputError
from seal_py.core.storage import Location
from seal_py.formats.alignments.header import encode
from seal_py.genome.arrays import packed, unpacked
from seal_py.genome.contigs import plain_name
from seal_py.genome.loci import Loci, contig_of, position_of

# The name of the file's first array, which holds its version.
MARK, VERSION = "seal_fingerprint", 1
DEEPEST = 255


class Fingerprint(NamedTuple):
    sites: NDArray[np.uint64]
    """A checksum of the contig's name times 2³², plus the position. Each has two reads or more."""
    alleles: Bytes
    """Reads of the reference's allele and of the other, scaled down to fit."""

    @classmethod
    def of(cls, sites: NDArray[np.uint64], alleles: Offsets) -> Self:
        depths = alleles.sum(1)
        enough = depths >= 2
        scaled = alleles[enough] * np.minimum(DEEPEST / depths[enough], 1)[:, None]
        return cls(sites[enough], np.rint(scaled).astype(np.uint8))

    @classmethod
    def read(cls, path: Location) -> Self:
        try:
            arrays = unpacked(path)
            if arrays.pop(MARK) == VERSION and arrays["alleles"].shape == (len(arrays["sites"]), 2):
                return cls(**arrays)
        except (BadZipFile, EOFError, KeyError, TypeError, ValueError):
            pass
        raise InputError(f"{path} is damaged, or is from a later Seal. Make it again with seal qc.")

    def to_bytes(self) -> bytes:
        return packed({MARK: VERSION, **self._asdict()})


def site_names(loci: Loci, contigs: list[str]) -> NDArray[np.uint64]:
    """The sites' names, which hold across references that order or prefix contigs differently."""
    numbers, rows = np.unique(contig_of(loci), return_inverse=True)
    sums = np.array([zlib.crc32(encode(plain_name(contigs[n]))) for n in numbers], np.uint64)
    return np.asarray(sums[rows] << np.uint64(32) | position_of(loci).astype(np.uint64))
