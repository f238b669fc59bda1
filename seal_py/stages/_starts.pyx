"""Where reads start, as keys that sort by contig, then by strand, then by position."""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t

import numpy as np

cdef extern from "formats/five_prime.h" nogil:
    enum:
        BAM_UNMAPPED, BAM_REVERSE, BAM_SECONDARY, BAM_QC_FAIL, BAM_SUPPLEMENTARY

    ctypedef struct bam_record:
        int32_t contig
        uint16_t flag

    int32_t unclipped_five_prime(const bam_record *record, const uint8_t *long_cigar)
    const uint8_t *bam_find_tag(const bam_record *record, const char *name)

cdef enum:
    STRAND_SHIFT = 31
    # Added to each position, since a clipped read may start before its contig does.
    OVERHANG = 1024

REVERSE = 1 << <object>STRAND_SHIFT


def read_starts(records):
    """The key of each primary alignment's first base, clipped or not; and if any has a UMI."""
    cdef const uint8_t[::1] data = records.data
    cdef const int64_t[::1] offsets = records.offsets
    starts = np.empty(len(records), np.int64)
    cdef int64_t[::1] keys = starts
    cdef const bam_record *r
    cdef int64_t row, count = 0, strand
    cdef uint32_t position
    cdef bint has_umi = False
    with nogil:
        for row in range(keys.shape[0]):
            r = <const bam_record *>&data[offsets[row]]
            if r.flag & (BAM_UNMAPPED | BAM_SECONDARY | BAM_QC_FAIL | BAM_SUPPLEMENTARY):
                continue
            if r.contig < 0:
                continue
            position = (<uint32_t>unclipped_five_prime(r, NULL) + OVERHANG) << 1 >> 1
            strand = r.flag & BAM_REVERSE != 0
            keys[count] = (2 * <int64_t>r.contig + strand) << STRAND_SHIFT | position
            count += 1
            has_umi = has_umi or bam_find_tag(r, "RX") != NULL or bam_find_tag(r, "MI") != NULL
    return starts[:count], has_umi
