# distutils: sources = seal_py/tools/qc/*.c seal_py/genome/depth.c
"""Binds gather.c, which says how the figures are gathered."""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memcpy

import numpy as np
import zstandard

cdef extern from "tools/qc/gather.h" nogil:
    enum:
        DEPTH_REACH
        MAX_COUNTED_DEPTH
        QC_MAX_LENGTH
        QC_MAX_MISMATCHES
        QC_MAX_INSERT
        QC_CATEGORIES
        QC_ORIENTATIONS
        QC_FLAG_VALUES
        GC_TILE
        QC_GC_VALUES
        QC_UNSORTED
        QC_NO_MEMORY

    ctypedef struct interval:
        pass

    ctypedef struct qc_site:
        pass

    ctypedef struct depth_edge:
        pass

    ctypedef struct depth_floor:
        pass

    ctypedef struct depth_track:
        const interval *interval
        int64_t *bases
        depth_floor *floor
        int64_t *histogram
        int64_t last_step
        depth_edge head, tail

    ctypedef struct waiting_mate:
        uint64_t key

    ctypedef struct mate_table:
        waiting_mate *slots
        int64_t first, latest

    ctypedef struct read_totals:
        int64_t reads, bases, q30_bases, with_adapter
        int64_t mapped, forward, improper, with_mapped_mate, judged_for_chimeras, chimeras
        int64_t aligned_bases, inserted_bases, indels, edits, mismatches, without_edits
        int64_t good_reads, good_bases, good_q20_bases, good_mismatches
        int64_t hard_clipped, soft_clipped, clipped_3_prime, reads_clipped_3_prime

    ctypedef struct read_figures:
        read_totals *totals
        int64_t **lengths
        int64_t **mismatches
        int64_t **inserts
        int64_t *largest_insert

    ctypedef struct qc_totals:
        int64_t bases, mapq_20, on_target, mate_on_other_contig, mate_on_other_contig_mapq_5
        int64_t aligned, on_bait, near_bait
        int64_t duplicate, low_mapq, unpaired, low_quality, overlap, good

    ctypedef struct qc_state:
        bint has_targets, has_begun
        const interval *target
        const interval *territory
        const uint8_t *tiles
        const int64_t *contig_tiles
        int64_t contig_count
        const qc_site *site
        int32_t *alleles
        const char *groups
        int group_count
        qc_totals totals
        read_figures reads
        int64_t *flags
        int64_t *reads_by_gc
        depth_track plain, strict
        mate_table mates

    int qc_add(qc_state *state, const uint8_t *records, const int64_t *offsets, int64_t count)
    void qc_count_tiles(const qc_state *state, int64_t *counts)
    void depth_add_edge(depth_track *track, const depth_edge *edge)
    void depth_advance(depth_track *track, int64_t locus)
    void depth_settle(depth_track *track, int64_t end)
    void depth_close_range(depth_track *track, int64_t last)
    int64_t mates_meet(mate_table *table, const waiting_mate *read, int wait, depth_track *track)
    int64_t mates_left_over(mate_table *table)

REACH = DEPTH_REACH
MAX_DEPTH = MAX_COUNTED_DEPTH
MAX_LENGTH = QC_MAX_LENGTH
MAX_INSERT = QC_MAX_INSERT
TILE = GC_TILE


cdef void *address(array):
    return <void *><size_t>array.ctypes.data


cdef object table(void *counts, int rows, int columns):
    return np.asarray(<int64_t[:rows, :columns]><int64_t *>counts)


cdef class Gatherer:
    cdef qc_state state
    cdef object layout, bases, alleles
    cdef readonly object floors
    cdef bytes groups

    def __cinit__(self, layout):
        cdef qc_state *state = &self.state
        self.layout = layout
        self.groups = b"".join(each + b"\0" for each in layout.read_groups)
        self.bases = [np.zeros(len(each), np.int64) for each in layout.territories]
        self.alleles = np.zeros((len(layout.sites), len(layout.read_groups) + 1, 3), np.int32)
        state.has_targets = layout.has_targets
        state.territory = state.plain.interval = <interval *>address(layout.territories[0])
        state.target = <interval *>address(layout.strict)
        state.strict.interval = <interval *>address(layout.territories[1])
        state.plain.bases = <int64_t *>address(self.bases[0])
        state.strict.bases = <int64_t *>address(self.bases[1])
        self.floors = np.zeros((len(layout.segments) * layout.has_targets, 2), np.int64)
        state.strict.floor = <depth_floor *>address(self.floors) if layout.has_targets else NULL
        state.tiles = <uint8_t *>address(layout.tiles)
        state.contig_tiles = <int64_t *>address(layout.contig_tiles)
        state.contig_count = len(layout.contig_tiles)
        state.site = <qc_site *>address(layout.sites)
        state.alleles = <int32_t *>address(self.alleles)
        state.groups = self.groups
        state.group_count = len(layout.read_groups)

    def __dealloc__(self):
        free(self.state.mates.slots)

    def add(self, const uint8_t[::1] records, const int64_t[::1] offsets):
        cdef int status
        with nogil:
            status = qc_add(&self.state, &records[0], &offsets[0], offsets.shape[0] - 1)
        if status == QC_NO_MEMORY:
            raise MemoryError
        return status != QC_UNSORTED

    def close_range(self):
        cdef qc_state *state = &self.state
        if not state.has_begun:
            return None
        edges = []
        cdef depth_track *track
        for number in range(2):
            track = &state.strict if number else &state.plain
            depth_close_range(track, state.mates.latest)
            edges.append((<char *>&track.head)[:sizeof(depth_edge)])
            edges.append((<char *>&track.tail)[:sizeof(depth_edge)])
        cdef int64_t size = mates_left_over(&state.mates) * sizeof(waiting_mate)
        mates = (<char *>state.mates.slots)[:size] if size else b""
        packed = [bytes(memoryview(zstandard.compress(each, 1))) for each in edges]
        return state.mates.first, state.mates.latest, packed, mates

    def add_edges(self, int64_t first, int64_t last, list packed, bytes mates):
        cdef qc_state *state = &self.state
        if first < state.mates.latest:
            return False
        edges = list(map(zstandard.decompress, packed))
        state.mates.first, state.mates.latest = -1, first
        self.add_edge(first, edges[0], edges[2])
        cdef waiting_mate mate
        cdef size_t number
        cdef int64_t shared
        for number in range(len(mates) // sizeof(mate)):
            memcpy(&mate, <char *>mates + number * sizeof(mate), sizeof(mate))
            shared = mates_meet(&state.mates, &mate, True, &state.strict)
            if shared < 0:
                raise MemoryError
            state.totals.overlap += shared
        state.mates.latest = last
        self.add_edge(last, edges[1], edges[3])
        return True

    cdef void add_edge(self, int64_t locus, bytes plain, bytes strict) noexcept:
        cdef depth_edge edge
        cdef depth_track *track
        for number in range(2):
            track = &self.state.strict if number else &self.state.plain
            memcpy(&edge, <char *>strict if number else <char *>plain, sizeof(edge))
            depth_advance(track, locus)
            depth_add_edge(track, &edge)

    def close_edges(self):
        depth_settle(&self.state.plain, self.state.plain.last_step + 1)
        depth_settle(&self.state.strict, self.state.strict.last_step + 1)

    def count_tiles(self):
        counts = np.zeros(QC_GC_VALUES, np.int64)
        qc_count_tiles(&self.state, <int64_t *>address(counts))
        return counts

    def totals(self):
        return [self.state.totals, *[self.state.reads.totals[n] for n in range(QC_CATEGORIES)]]

    def largest_inserts(self):
        return [self.state.reads.largest_insert[n] for n in range(QC_ORIENTATIONS)]

    def counts(self):
        cdef qc_state *state = &self.state
        return {
            "flags": table(state.flags, 1, QC_FLAG_VALUES)[0],
            "lengths": table(state.reads.lengths, QC_CATEGORIES, QC_MAX_LENGTH + 1),
            "mismatches": table(state.reads.mismatches, QC_CATEGORIES, QC_MAX_MISMATCHES + 1),
            "inserts": table(state.reads.inserts, QC_ORIENTATIONS, QC_MAX_INSERT + 1),
            "reads_by_gc": table(state.reads_by_gc, 1, QC_GC_VALUES)[0],
            "plain_depths": table(state.plain.histogram, 1, MAX_COUNTED_DEPTH + 1)[0],
            "strict_depths": table(state.strict.histogram, 1, MAX_COUNTED_DEPTH + 1)[0],
            "plain_bases": self.bases[0],
            "strict_bases": self.bases[1],
            "alleles": self.alleles,
        }
