from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from seal_py.core.batch import Bytes, Offsets
from seal_py.formats.reads import Reads
from seal_py.tools.demux.layout import CycleLayout, OutputRead, Span

FIGURES: int
MOST_READS: int
MOST_SPANS: int
LONGEST_INDEX: int
LONGEST_ADAPTER: int
STRIP: int
BASES_IN_BUCKET: int

def unpack(data: bytes, skip: int, table: bytes, calls: Bytes) -> None: ...
def pick(data: bytes | Bytes, picks: NDArray[np.uint32], calls: Bytes) -> None: ...
def transpose(strip: Bytes, count: int, rows: Bytes, first_cycle: int) -> None: ...
def describe_reads(
    reads: Reads,
) -> tuple[NDArray[np.int32], NDArray[np.bool_], NDArray[np.void]]: ...

class Pool:
    def __init__(
        self,
        spans: Sequence[Span],
        part_starts: NDArray[np.int32],
        bucket_starts: NDArray[np.int32],
        barcodes: NDArray[np.void],
    ) -> None: ...

class Recipe:
    def __init__(self, read: OutputRead, layout: CycleLayout) -> None: ...

class Clusters:
    @staticmethod
    def of_calls(
        calls: Bytes, cycles: Sequence[int], name_prefix: bytes, xy: NDArray[np.int32]
    ) -> Clusters: ...
    @staticmethod
    def of_reads(reads: Sequence[Reads], failed: NDArray[np.bool_]) -> Clusters: ...
    def __len__(self) -> int: ...
    def match(self, pools: list[Pool], no_row: int) -> tuple[NDArray[np.int32], Bytes]: ...
    def bases(self, where: Span, members: Offsets) -> Bytes: ...
    def write(
        self,
        members: Offsets,
        rows: NDArray[np.int32],
        recipes: tuple[Recipe, ...],
        first_row: int,
        sample_number: int,
        figures: Offsets,
        text: Bytes,
    ) -> tuple[int, int]: ...
