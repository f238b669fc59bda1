from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from seal_py.calling.engine import Settings
from seal_py.core.batch import Bytes, Column

_Rows = NDArray[np.void]
_Table = tuple[Bytes, NDArray[np.int64]]

ALLELE_ROW: np.dtype[np.void]
SNP_ROW: np.dtype[np.void]

def is_duplex_consensus(record: bytes) -> bool:
    """Whether it has fgbio's tag for the depth of a second strand."""

class _Circle(Protocol):
    @property
    def lead(self) -> int: ...
    @property
    def length(self) -> int: ...

class Caller:
    failed_sample: int
    least_fitting: int
    contig: int
    callable_bases: int
    held_bytes: int
    def __init__(
        self,
        settings: Settings,
        own: tuple[int, int],
        has_normal: bool,
        population: _Table | None = None,
        panel: _Table | None = None,
        circle: _Circle | None = None,
    ) -> None: ...
    def add(self, tumour: Column, normal: Column) -> tuple[int, tuple[int, int]]:
        """The status, and the records of each that it used. An empty batch is a sample's end."""
    def finish(self) -> int: ...
    def take(self) -> tuple[bytes, _Rows, _Rows, _Rows]:
        """The lines, and the rows of alleles, of SNPs and of orientations."""

def unroll(records: Column, bases: Bytes, contig: int, lead: int) -> Column: ...
