"""Aligns batches of reads. Any number of threads may share one index."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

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
# If fewer are placed surely, they say nothing of how far the sample is from the reference.
LEAST_SURE_READS, LEAST_SURE_SHARE = 100, 0.2
MISMATCH_COST = 5
# Points in 100 bases. Errors and a human's variants seldom cost the usual read more.
USUAL_DIVERGENCE = 15
# A harder search is worth its time if it places this share of the reads more surely.
LEAST_GAIN = 0.003

# The start of `bam_record` in formats/bam_record.h, as far as insert sizes need it.
RECORD_START = np.dtype(
    {
        "names": ["at", "name_size", "mapq", "cigar_count", "flag", "length", "tlen"],
        "formats": ["<i8", "u1", "u1", "<u2", "<u2", "<i4", "<i4"],
        "offsets": [0, 12, 13, 16, 18, 20, 32],
    }
)
PAIRED, REVERSE, MATE_REVERSE, SECOND, SUPPLEMENTARY = 0x1, 0x10, 0x20, 0x80, 0x800


def align(
    index: Index,
    first: Reads,
    second: Reads | None,
    inserts: InsertSizes | None,
    read_group: str,
    options: AlignerOptions | None = None,
    *,
    plain_kernels: bool = False,
    evidence: NDArray[np.int32] | None = None,
) -> Column:
    """BAM records in input order: for each read, its primary and then its supplementaries.

    A template's records depend on nothing else in the batch, nor on which kernels run.
    `evidence` takes a row for each read, of what its MAPQ is made from.
    """
    mates = [first] if second is None else [first, second]
    expected_bytes = SPARE_BYTES
    for reads in mates:
        lengths = reads.fields["length"]
        if len(reads) != len(first) or lengths.max(initial=0) > MAX_READ_LENGTH:
            raise ValueError("The reads have not been checked")
        fixed = len(reads) * (RECORD_OVERHEAD + len(read_group))
        names = reads.fields["name_length"].sum()
        expected_bytes += fixed + int(names) + int(lengths.sum()) * 3 // 2
        expected_bytes += len(reads.tags.data) if reads.tags else 0
    inserts, options = inserts or InsertSizes(), options or AlignerOptions()
    return index.aligner.align(
        mates, inserts, read_group.encode(), options, expected_bytes, plain_kernels, evidence
    )


def estimate_inserts(index: Index, first: Reads, second: Reads | None = None) -> InsertSizes:
    """Sizes from the sure pairs that face each other, and divergence from all the sure reads."""
    records = align(index, first, second, None, "")
    reads = _primaries(records)
    pairs = reads[reads["flag"] & PAIRED > 0].reshape(-1, 2)
    ends = pairs[pairs["mapq"].min(axis=1) >= SURE_MAPQ].reshape(-1)
    sizes = ends["tlen"][ends["flag"] & (REVERSE | MATE_REVERSE) == MATE_REVERSE]
    inserts = InsertSizes.of(sizes[sizes > 0])

    is_sure = reads["mapq"] >= SURE_MAPQ
    if is_sure.sum() < max(LEAST_SURE_READS, LEAST_SURE_SHARE * len(reads)):
        return inserts
    usual, poorer = np.quantile(_divergences(records, reads[is_sure]), [0.5, 0.75])
    inserts = replace(inserts, divergence=int(usual), diverged=int(usual) > USUAL_DIVERGENCE)
    if inserts.diverged or not poorer:
        return inserts
    # The usual read may be close while stretches of the genome are far, as in a recombinant virus.
    starts = np.flatnonzero(reads["flag"] & SECOND == 0)
    rows = np.flatnonzero(~np.logical_and.reduceat(is_sure, starts))
    gain = _gain_from_harder_search(index, first, second, rows, inserts)
    return replace(inserts, diverged=gain >= LEAST_GAIN * len(reads))


def _primaries(records: Column) -> NDArray[np.void]:
    starts = records.data[records.offsets[:-1, None] + np.arange(RECORD_START.itemsize)]
    fields = starts.reshape(-1).view(RECORD_START)
    fields["at"] = records.offsets[:-1]
    return np.asarray(fields[fields["flag"] & SUPPLEMENTARY == 0])


def _gain_from_harder_search(
    index: Index, first: Reads, second: Reads | None, rows: NDArray[np.intp], inserts: InsertSizes
) -> int:
    """How many more reads of these templates it places surely."""
    first = Reads(first.text, first.fields[rows])
    second = None if second is None else Reads(second.text, second.fields[rows])
    usual, harder = (
        _primaries(align(index, first, second, replace(inserts, diverged=diverged), ""))["mapq"]
        for diverged in (False, True)
    )
    return int(np.count_nonzero(harder >= SURE_MAPQ) - np.count_nonzero(usual >= SURE_MAPQ))


def _divergences(records: Column, sure: NDArray[np.void]) -> NDArray[np.float64]:
    """From NM, which follows the bases, the qualities and an empty RG."""
    tags = sure["name_size"] + 4 * sure["cigar_count"] + (3 * sure["length"] + 1) // 2
    edits = records.data[sure["at"] + RECORD_START.itemsize + tags + len(b"RGZ\0NMC")]
    return np.asarray(100 * MISMATCH_COST * (edits / sure["length"]))
