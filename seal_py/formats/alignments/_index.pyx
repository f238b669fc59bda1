"""What a BAM's index needs to know of each batch of records.

A virtual offset is a block's offset in the file, times 2¹⁶, plus an offset in its content. The
reference is divided into windows of 2¹⁴ bases, which are the bins of level 0; each level's bins
are eight times as wide as those below. A record belongs to the narrowest bin that holds it.
"""

from libc.stdint cimport INT64_MAX, UINT32_MAX, int32_t, int64_t, uint8_t, uint16_t

import numpy as np

cdef extern from "formats/alignments/records.h" nogil:
    enum: BAM_UNMAPPED

    ctypedef struct bam_record:
        int32_t contig, position
        uint16_t flag

    void bam_prefetch_start(const uint8_t *, const int64_t *, int64_t, int64_t)
    int64_t indexed_end(const bam_record *)

cdef enum:
    WINDOW_BITS = 14
    LEVELS = 7

cdef packed struct chunk:
    int64_t contig, level, number, start, end, mapped, unmapped

cdef packed struct reach:
    int64_t window, start

CHUNK = np.dtype(
    [(name, np.int64) for name in "contig level number start end mapped unmapped".split()]
)
REACH = np.dtype([("window", np.int64), ("start", np.int64)])


def index_entries(records, const int64_t[::1] cuts, const int64_t[::1] block_offsets):
    """What an index needs of records whose content from `cuts[i]` is at `block_offsets[i]`.

    Returns the chunks, which are stretches of the file with one bin's records; the records that
    reach a window (contig × 2³² + window) that none before them does; and the first and last
    record's place, which is None unless the records are in coordinate order.
    """
    cdef const uint8_t[::1] data = records.data
    cdef const int64_t[::1] offsets = records.offsets
    cdef int64_t i, count = len(records)
    all_chunks, all_reaches = np.empty(count, CHUNK), np.empty(count, REACH)
    cdef chunk[::1] chunks = all_chunks
    cdef reach[::1] reaches = all_reaches
    cdef chunk *latest[LEVELS]
    cdef chunk *current
    cdef const bam_record *record
    cdef int64_t chunk_count = 0, reach_count = 0, block = 0, farthest = -1
    cdef int64_t first_place = 0, last_place = -1, place, contig, low, high, level
    cdef int64_t start, end = block_offsets[0] << 16
    cdef bint in_order = True
    for level in range(LEVELS):
        latest[level] = NULL
    with nogil:
        for i in range(count):
            bam_prefetch_start(&data[0], &offsets[0], i, count)
            while block + 1 < cuts.shape[0] and offsets[i + 1] >= cuts[block + 1]:
                block += 1
            start, end = end, block_offsets[block] << 16 | offsets[i + 1] - cuts[block]
            record = <const bam_record *>&data[offsets[i]]
            contig, place, low, high = record.contig, INT64_MAX, 0, 0
            if contig >= 0:
                low = max(record.position, 0)
                place = contig << 32 | low
                high = min(max(indexed_end(record) - 1, low), <int64_t>UINT32_MAX) >> WINDOW_BITS
                low >>= WINDOW_BITS
                if contig << 32 | high > farthest:
                    farthest = contig << 32 | high
                    reaches[reach_count] = reach(farthest, start)
                    reach_count += 1
            in_order &= place >= last_place
            first_place, last_place = first_place if i else place, place

            level = 0
            while low != high:
                low, high, level = low >> 3, high >> 3, level + 1
            current = latest[level]
            # A reader inflates whole blocks, so a gap inside one is not worth a new chunk.
            if not (
                current and current.contig == contig and current.number == low
                and current.end >> 16 == start >> 16
            ):
                current = latest[level] = &chunks[chunk_count]
                current[0] = chunk(contig, level, low, start, end, 0, 0)
                chunk_count += 1
            current.end = end
            if record.flag & BAM_UNMAPPED:
                current.unmapped += 1
            else:
                current.mapped += 1
    places = (first_place, last_place) if in_order else None
    return all_chunks[:chunk_count].copy(), all_reaches[:reach_count].copy(), places
