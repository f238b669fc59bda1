from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from seal_py.core.batch import Bytes, Column
from seal_py.formats.reads import Reads
from seal_py.tools.seqal.index_file import GenomeSections
from seal_py.tools.seqal.inserts import InsertSizes
from seal_py.tools.seqal.options import AlignerOptions

MARGIN_BASES: int
BLOCK_BASES: int
WORD_BASES: int
MAX_GENOME_BASES: int
MAX_INSERT_SIZE: int
KERNELS: str
"""The kernels that this CPU runs: neon, avx2 or plain."""

EVIDENCE_INTS: int
MAPQ_MODEL: dict[str, int]

def mapqs(model: dict[str, int], rows: NDArray[np.int32]) -> NDArray[np.int64]:
    """What another model makes of rows of evidence. native/doubt.h describes both."""

def pack(letters: Bytes, start: int) -> tuple[NDArray[np.uint64], NDArray[np.int64]]:
    """A contig's words, and a row of start, end and letter for each ambiguous run."""

class Genome:
    def __init__(self, file: Bytes, sections: GenomeSections, contig_count: int) -> None: ...
    def shards(
        self, first: int, count: int, shard_count: int
    ) -> Iterator[tuple[int, NDArray[np.uint64], Bytes]]:
        """The homes, slots and lists of `count` shards, from one pass over the genome."""

class Aligner:
    def __init__(self, genome: Genome, shards_offset: int, shard_count: int) -> None: ...
    def align(
        self,
        mates: Sequence[Reads],
        inserts: InsertSizes,
        read_group: bytes,
        options: AlignerOptions,
        expected_bytes: int,
        plain: bool,
        rows: NDArray[np.int32] | None,
    ) -> Column: ...
