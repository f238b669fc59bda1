from libc.stdint cimport int64_t, uint8_t

from seal_py.formats.variants._records cimport Records, vcf_text


cdef class ContigFinder:
    cdef readonly object contigs
    cdef int64_t selected, number, uncounted
    cdef str name

    cdef int64_t find(self, Records batch) except -2
    cdef int count(self) except -1


cdef class SiteChecker(ContigFinder):
    cdef const uint8_t[::1] codes
    cdef const int64_t[:, ::1] extents
    cdef readonly int64_t placed, past_end, checked, wrong

    cdef int take(self, int64_t contig, Records batch) except -1
    cdef bint lies_on(self, int64_t contig, int64_t start) noexcept
    cdef void check(self, int64_t contig, int64_t start, vcf_text allele) noexcept
