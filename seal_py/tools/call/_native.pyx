# distutils: sources = seal_py/tools/call/native/*.c seal_py/calling/native/*.c
"""Binds native/caller.h, which says how germline variants are called."""

from libc.stdint cimport int64_t, uint8_t, uint32_t

cimport seal_py.calling._engine as engine
from seal_py.core.buffers cimport address

import numpy as np

from seal_py.tools.call.header import band_bounds


cdef extern from "tools/call/native/caller.h" nogil:
    enum:
        BLOCK_BYTES
        COVERAGE_KINDS
        DEPTH_STEP
        HIGHEST_GQ

    ctypedef struct interval:
        int64_t start, end

    ctypedef struct known_ids:
        const void *entries
        const void *ranges
        const void *texts

    ctypedef struct germline_options:
        known_ids ids
        bint gvcf, filters, consensus
        uint8_t bands[HIGHEST_GQ + 1]

    ctypedef struct reference_block:
        int64_t start, end
        int ploidy, band, least_depth, most_depth
        int likelihoods[3]
        char base
        uint32_t *depths

    ctypedef struct variant_counts:
        int64_t records, snps, indels, insertions, deletions, multiallelic
        int64_t heterozygous, homozygous, haploid, transitions, transversions, known
        int64_t passing, filtered, mixed_sites, mixed_calls

    ctypedef struct caller

    caller *caller_new(const engine.call_settings *, const germline_options *)
    void caller_free(caller *)
    engine.stream *caller_stream(caller *)
    engine.vcf_lines *caller_lines(caller *)
    engine.vcf_lines *caller_edits(caller *)
    int caller_coverage(const caller *, int kind, const interval **)
    const reference_block *caller_edge_block(const caller *, int side)
    variant_counts caller_counts(const caller *)
    char *put_block(char *at, const reference_block *)

MARGIN = engine.CALL_MARGIN


cdef class Caller:
    cdef caller *state
    cdef engine.stream *stream
    cdef tuple kept_alive

    def __cinit__(self, settings, own, options, ids=None):
        cdef engine.call_settings given = engine.settings_of(settings, own)
        cdef germline_options germline
        germline.gvcf, germline.filters = options.gvcf, not options.no_filter
        germline.consensus, germline.ids = options.consensus_fasta, known_ids(NULL, NULL, NULL)
        bounds = np.array(band_bounds(options))
        germline.bands = np.repeat(bounds[:len(bounds) - 1], np.diff(bounds)).tolist()
        self.kept_alive = settings, ids
        if ids:
            germline.ids = known_ids(address(ids[0]), address(ids[1]), address(ids[2]))
        self.state = caller_new(&given, &germline)
        if not self.state:
            raise MemoryError
        self.stream = caller_stream(self.state)

    def __dealloc__(self):
        caller_free(self.state)

    def add(self, records):
        cdef const uint8_t[::1] data = records.data
        cdef const int64_t[::1] offsets = records.offsets
        cdef int64_t count = offsets.shape[0] - 1
        cdef int status
        with nogil:
            status = engine.stream_add(self.stream, &data[0], &offsets[0], NULL, count)
        return engine.checked(status)

    def finish(self):
        cdef int status
        with nogil:
            status = engine.stream_finish(self.stream)
        return engine.checked(status)

    @property
    def failed_row(self):
        return engine.stream_failed_row(self.stream)

    @property
    def contig(self):
        return engine.stream_contig(self.stream)

    @property
    def counts(self):
        return caller_counts(self.state)

    def take_lines(self, size_t least_bytes):
        return engine.take_lines(caller_lines(self.state), least_bytes)

    def take_edits(self):
        return engine.take_lines(caller_edits(self.state), 0)

    def coverage(self):
        cdef const interval *found
        kinds = []
        for kind in range(COVERAGE_KINDS):
            size = caller_coverage(self.state, kind, &found) * sizeof(interval)
            kinds.append(np.frombuffer((<const char *>found)[:size], np.int64).reshape(-1, 2))
        return kinds

    def edge_block(self, int side):
        cdef const reference_block *b = caller_edge_block(self.state, side)
        if not b:
            return None
        likelihoods = tuple([b.likelihoods[i] for i in range(b.ploidy + 1)])
        depths = {d: b.depths[d] for d in range(b.least_depth, b.most_depth + 1) if b.depths[d]}
        return b.start, b.end, chr(b.base), b.band, likelihoods, depths


def block_fields(block):
    cdef reference_block b
    cdef char text[BLOCK_BYTES]
    b.start, b.end, b.base = block.start, block.end, ord(block.base)
    b.ploidy, b.least_depth = len(block.likelihoods) - 1, min(block.depths)
    for number, likelihood in enumerate(block.likelihoods):
        b.likelihoods[number] = likelihood
    depths = np.zeros(max(block.depths) + 1 + DEPTH_STEP, np.uint32)
    depths[list(block.depths)] = list(block.depths.values())
    b.depths = <uint32_t *>address(depths)
    return text[:put_block(text, &b) - text]
