"""Add up the bases that BAM records, in any order, lay on each piece of a few sorted intervals."""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t

cdef extern from "formats/bam_record.h" nogil:
    enum:
        BAM_UNMAPPED, BAM_SECONDARY, BAM_QC_FAIL, BAM_SUPPLEMENTARY

    ctypedef struct bam_record:
        int32_t contig, position
        uint16_t flag

    int64_t bam_reference_span(const bam_record *record)

cdef extern from "genome/loci.h" nogil:
    ctypedef struct interval:
        int64_t start, end

    int64_t locus_of(int64_t contig, int64_t position)
    int64_t find_ending_after(const interval *intervals, int64_t count, int64_t locus)

cdef enum:
    # Bases. What a read covers further from its start is left out.
    LONGEST_SPAN = 2048

REACH = LONGEST_SPAN


def add_bases(records, const int64_t[:, ::1] rows, const int64_t[::1] pieces, int64_t[::1] sums):
    cdef const uint8_t[::1] data = records.data
    cdef const int64_t[::1] offsets = records.offsets
    cdef const interval *wanted = <const interval *>&rows[0, 0]
    cdef const bam_record *record
    cdef int64_t count = rows.shape[0], first = 0, reads = 0, bases = 0, row, at, start, end
    with nogil:
        for row in range(offsets.shape[0] - 1):
            record = <const bam_record *>&data[offsets[row]]
            if record.flag & (BAM_UNMAPPED | BAM_SECONDARY | BAM_QC_FAIL | BAM_SUPPLEMENTARY):
                continue
            start = locus_of(record.contig, record.position)
            # Sorted records seldom need a new search.
            if (first < count and wanted[first].end <= start) or (
                first and wanted[first - 1].end > start
            ):
                first = find_ending_after(wanted, count, start)
            if first == count or wanted[first].start >= start + LONGEST_SPAN:
                continue
            end, at = start + min(bam_reference_span(record), LONGEST_SPAN), first
            while at < count and wanted[at].start < end:
                sums[pieces[at]] += min(end, wanted[at].end) - max(start, wanted[at].start)
                at += 1
            if at > first:
                reads += 1
                bases += end - start
    return reads, bases
