"""Aligns batches of reads. Any number of threads may share one index."""

import numpy as np

from seal_py.core.batch import Column
from seal_py.formats.reads import MAX_READ_LENGTH, Reads
from seal_py.tools.seqal.index_file import Index
from seal_py.tools.seqal.inserts import InsertSizes
from seal_py.tools.seqal.options import AlignerOptions

# Bytes in a usual record, apart from its name, bases, qualities and read group.
RECORD_OVERHEAD = 100
# Room for one template's records at their very largest.
SPARE_BYTES = 1 << 17
# Pairs placed less surely say nothing of their insert size.
SURE_MAPQ = 30

# The start of `bam_record` in formats/bam_record.h, as far as insert sizes need it.
RECORD_START = np.dtype(
    {"names": ["mapq", "flag", "tlen"], "formats": ["u1", "<u2", "<i4"], "offsets": [13, 18, 32]}
)
PAIRED, REVERSE, MATE_REVERSE, SUPPLEMENTARY = 0x1, 0x10, 0x20, 0x800


def align(
    index: Index,
    first: Reads,
    second: Reads | None,
    inserts: InsertSizes | None,
    read_group: str,
    options: AlignerOptions | None = None,
    *,
    plain_kernels: bool = False,
) -> Column:
    """BAM records in input order: for each read, its primary and then its supplementaries.

    A template's records depend on nothing else in the batch, nor on which kernels run.
    """
    mates = [first] if second is None else [first, second]
    expected_bytes = SPARE_BYTES
    for reads in mates:
        lengths = reads.fields["length"]
        if len(reads) != len(first) or lengths.max(initial=0) > MAX_READ_LENGTH:
            raise ValueError("The reads have not been checked")
        fixed = len(reads) * (RECORD_OVERHEAD + len(read_group))
        names = reads.fields["name_length"].sum() + reads.fields["umi_length"].sum()
        expected_bytes += fixed + int(names) + int(lengths.sum()) * 3 // 2
        expected_bytes += len(reads.tags.data) if reads.tags else 0
    inserts, options = inserts or InsertSizes(), options or AlignerOptions()
    return index.aligner.align(
        mates, inserts, read_group.encode(), options, expected_bytes, plain_kernels
    )


def estimate_inserts(index: Index, first: Reads, second: Reads) -> InsertSizes:
    """From the pairs that face each other, and whose reads are both surely placed."""
    records = align(index, first, second, None, "")
    starts = records.data[records.offsets[:-1, None] + np.arange(RECORD_START.itemsize)]
    fields = starts.reshape(-1).view(RECORD_START)
    pairs = fields[fields["flag"] & (PAIRED | SUPPLEMENTARY) == PAIRED].reshape(-1, 2)
    sure = pairs[pairs["mapq"].min(axis=1) >= SURE_MAPQ].reshape(-1)
    sizes = sure["tlen"][sure["flag"] & (REVERSE | MATE_REVERSE) == MATE_REVERSE]
    return InsertSizes.of(sizes[sizes > 0])
