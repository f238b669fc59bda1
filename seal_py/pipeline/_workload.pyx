"""Count, along the genome, the reads that will make the caller assemble."""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t

cdef extern from "formats/bam_record.h" nogil:
    enum: BAM_UNMAPPED

    ctypedef struct bam_record:
        int32_t contig, position
        uint8_t mapq
        uint16_t cigar_count, flag

    uint8_t *bam_find_tag(const bam_record *, const char *)

cdef enum:
    # The caller takes no read below this.
    LEAST_MAPQ = 20
    # Fewer edits are common from sequencing errors alone.
    LEAST_EDITS = 3


def add_doubtful(
    records, int64_t stride, const int64_t[::1] contig_starts, int64_t bin_bases, int64_t[::1] bins
):
    cdef const uint8_t[::1] data = records.data
    cdef const int64_t[::1] offsets = records.offsets
    cdef const bam_record *record
    cdef const uint8_t *edits
    cdef int64_t sample, at
    with nogil:
        for sample in range((offsets.shape[0] - 1) // stride):
            record = <const bam_record *>&data[offsets[sample * stride]]
            if record.flag & BAM_UNMAPPED or record.mapq < LEAST_MAPQ:
                continue
            edits = bam_find_tag(record, b"NM")
            if record.cigar_count > 1 or (edits and edits[3] >= LEAST_EDITS):
                at = (contig_starts[record.contig] + record.position) // bin_bases
                bins[min(at, bins.shape[0] - 1)] += stride
