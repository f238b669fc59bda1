# distutils: sources = seal_py/tools/call/native/*.c
"""Binds native/caller.h, which says how variants are called."""

from libc.stdint cimport int64_t, uint8_t, uint32_t

from seal_py.core.buffers cimport address

import numpy as np


cdef extern from "tools/call/native/caller.h" nogil:
    enum:
        CALL_MARGIN
        MAX_READ_LENGTH
        CALL_NO_MEMORY
        CALL_UNSORTED
        CALL_NO_QUALITIES
        CALL_LONG_READ
        CALL_UNKNOWN_CONTIG
        CALL_WRONG_REFERENCE

    ctypedef struct known_ids:
        const void *entries
        const void *ranges
        const void *texts

    ctypedef struct call_settings:
        const void *mask
        const void *contigs
        const char *names
        const void *targets
        int64_t target_count, own_start, own_end
        known_ids ids
        bint gvcf, pcr_free, plain_kernels

    ctypedef struct line_row:
        int64_t text_end

    ctypedef struct call_lines:
        const char *text
        const line_row *lines
        int line_count

    ctypedef struct reference_block:
        int64_t start, end
        int ploidy, band, least_depth, most_depth
        int likelihoods[3]
        char base
        uint32_t *depths

    ctypedef struct variant_counts:
        int64_t records, snps, insertions, deletions, multiallelic
        int64_t heterozygous, homozygous, haploid, transitions, transversions, known

    ctypedef struct caller

    caller *caller_new(const call_settings *settings)
    void caller_free(caller *)
    int caller_add(caller *, const uint8_t *records, const int64_t *offsets, int64_t count)
    int caller_finish(caller *)
    int64_t caller_failed_row(const caller *)
    int caller_contig(const caller *)
    call_lines caller_take_lines(caller *, size_t least_bytes)
    const reference_block *caller_edge_block(const caller *, int side)
    variant_counts caller_counts(const caller *)

MARGIN, LONGEST_READ = CALL_MARGIN, MAX_READ_LENGTH
UNSORTED, NO_QUALITIES, LONG_READ = CALL_UNSORTED, CALL_NO_QUALITIES, CALL_LONG_READ
UNKNOWN_CONTIG, WRONG_REFERENCE = CALL_UNKNOWN_CONTIG, CALL_WRONG_REFERENCE


cdef class Caller:
    cdef caller *state
    cdef tuple kept_alive

    def __cinit__(self, mask, territory, ids, interval, options, bint plain=False):
        cdef call_settings settings
        cdef bytes names = territory.name_bytes
        self.kept_alive = mask, territory, names, ids
        settings.mask, settings.names = address(mask), names
        settings.contigs, settings.targets = address(territory.rows), address(territory.targets)
        settings.target_count = len(territory.targets)
        settings.own_start, settings.own_end = interval
        settings.ids = known_ids(NULL, NULL, NULL)
        if ids:
            settings.ids = known_ids(address(ids[0]), address(ids[1]), address(ids[2]))
        settings.gvcf, settings.pcr_free = options.gvcf, options.pcr_free
        settings.plain_kernels = plain
        self.state = caller_new(&settings)
        if not self.state:
            raise MemoryError

    def __dealloc__(self):
        caller_free(self.state)

    def add(self, records):
        cdef const uint8_t[::1] data = records.data
        cdef const int64_t[::1] offsets = records.offsets
        cdef int status
        with nogil:
            status = caller_add(self.state, &data[0], &offsets[0], offsets.shape[0] - 1)
        return checked(status)

    def finish(self):
        cdef int status
        with nogil:
            status = caller_finish(self.state)
        return checked(status)

    @property
    def failed_row(self):
        return caller_failed_row(self.state)

    @property
    def contig(self):
        return caller_contig(self.state)

    @property
    def counts(self):
        return caller_counts(self.state)

    def take_lines(self, size_t least_bytes):
        cdef call_lines taken = caller_take_lines(self.state, least_bytes)
        if not taken.line_count:
            return None
        rows = np.array(<const int64_t[:taken.line_count, :4]><const int64_t *>taken.lines)
        return taken.text[:taken.lines[taken.line_count - 1].text_end], rows

    def edge_block(self, int side):
        cdef const reference_block *b = caller_edge_block(self.state, side)
        if not b:
            return None
        likelihoods = tuple([b.likelihoods[i] for i in range(b.ploidy + 1)])
        depths = {depth: b.depths[depth] for depth in range(b.least_depth, b.most_depth + 1)}
        return b.start, b.end, chr(b.base), b.band, likelihoods, depths


cdef int checked(int status) except -1:
    if status == CALL_NO_MEMORY:
        raise MemoryError
    return status
