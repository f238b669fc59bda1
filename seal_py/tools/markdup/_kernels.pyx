# distutils: sources = seal_py/tools/markdup/*.c
"""The work on each record, without the GIL. markdup.h has the steps and the layouts."""

from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy

from seal_py.core.buffers cimport address

import numpy as np

from seal_py.core.batch import Batch, Column

cdef extern from "formats/bam_record.h" nogil:
    ctypedef struct bam_record:
        uint16_t flag
    enum: BAM_DUPLICATE

cdef extern from "tools/markdup/markdup.h" nogil:
    ctypedef struct column:
        uint8_t *data
        int64_t *offsets
        int64_t count

    ctypedef struct marking_rules:
        column read_group_ids
        const uint16_t *libraries
        const uint32_t *optical_distances
        char umi_tag[2]
        bint whole_templates, ties_as_sorted

    ctypedef struct template_id
    ctypedef struct read_facts
    ctypedef struct merit
    ctypedef struct spot
    enum:
        COUNT_KINDS
        ID_BYTES "sizeof(template_id)"
        READ_BYTES "sizeof(read_facts)"
        KEY_BYTES "sizeof(signature_key)"
        MERIT_BYTES "sizeof(merit)"
        SPOT_BYTES "sizeof(spot)"
        KIND_OFFSET "offsetof(signature_key, kind)"

    ctypedef struct open_set:
        const merit *best
        int64_t best_bytes
        spot *spots
        int64_t spot_count

    ctypedef struct verdicts:
        uint64_t *duplicates
        int64_t duplicate_count
        int64_t *sets
        int64_t set_count, lone_pairs
        int64_t *counts

    int64_t describe_reads(const marking_rules *rules, column records, uint64_t first_position,
                           template_id *ids, read_facts *reads, int64_t *counts,
                           int64_t *first_rows)
    int64_t sign_templates(const marking_rules *rules, const template_id *ids,
                           const read_facts *reads, int64_t count, bint last, column *keys,
                           column *values)
    int64_t sign_neighbours(const marking_rules *rules, template_id *ids, read_facts *reads,
                            int64_t count, column *keys, column *values)
    void judge_signatures(const marking_rules *rules, open_set *set, column keys, column values,
                          verdicts *out)
    void close_set(const marking_rules *rules, open_set *set, verdicts *out)

cdef extern from * nogil:
    uint64_t swap_bytes "__builtin_bswap64" (uint64_t number)

END_BYTES = KIND_OFFSET


cdef column view_of(items) except *:
    return column(<uint8_t *>address(items.data), <int64_t *>address(items.offsets), len(items))


cdef class Signing:
    """Reads, and room for a signature for each."""

    cdef template_id *ids
    cdef read_facts *reads
    cdef int64_t count
    cdef column keys, values
    cdef object room

    def __init__(self, reads):
        self.ids = <template_id *>address(reads.keys.data)
        self.reads = <read_facts *>address(reads.values.data)
        self.count = len(reads)
        self.room = Batch(*[
            Column(np.empty(self.count * size, np.uint8), np.zeros(self.count + 1, np.int64))
            for size in (KEY_BYTES, MERIT_BYTES + 8)
        ])
        self.keys, self.values = view_of(self.room.keys), view_of(self.room.values)
        self.keys.count = self.values.count = 0

    cdef signatures(self):
        return self.room.first(self.keys.count)


cdef class Signer:
    """Applies a `DuplicateRules` to records. `counts` adds up over all of its calls."""

    cdef marking_rules rules
    cdef object arrays
    cdef readonly object counts

    def __init__(self, rules):
        groups = rules.numbered_read_groups()
        numbers = {library: number for number, library in enumerate(rules.libraries())}
        ids = Column.of(sorted(group.raw_id for group in rules.read_groups))
        libraries = np.array([numbers[group.library] for group in groups], np.uint16)
        distances = np.array([group.optical_distance for group in groups], np.uint32)
        self.arrays = ids, libraries, distances
        self.counts = np.zeros((len(numbers), COUNT_KINDS), np.int64)
        self.rules.read_group_ids = view_of(ids)
        self.rules.libraries = <uint16_t *>address(libraries)
        self.rules.optical_distances = <uint32_t *>address(distances)
        self.rules.umi_tag = (rules.umi_tag or "\0\0").encode()
        self.rules.whole_templates = rules.whole_templates
        self.rules.ties_as_sorted = rules.ties_as_sorted

    def describe(self, records, uint64_t first_position):
        """Each read's facts, keyed by its template; and each read group's first row, or -1."""
        ids = np.empty((len(records), ID_BYTES), np.uint8)
        reads = np.empty((len(records), READ_BYTES), np.uint8)
        first_rows = np.full(self.rules.read_group_ids.count + 1, -1, np.int64)
        cdef column source = view_of(records)
        cdef void *id_room = address(ids)
        cdef void *read_room = address(reads)
        cdef int64_t *counts = <int64_t *>address(self.counts)
        cdef int64_t *rows = <int64_t *>address(first_rows)
        cdef int64_t count
        with nogil:
            count = describe_reads(&self.rules, source, first_position, <template_id *>id_room,
                                   <read_facts *>read_room, counts, rows)
        return Batch(Column.of_rows(ids[:count]), Column.of_rows(reads[:count])), first_rows

    def sign(self, reads, bint last):
        """The signatures of reads that lie together by template, and the reads left for later."""
        cdef Signing s = Signing(reads)
        cdef int64_t used
        with nogil:
            used = sign_templates(&self.rules, s.ids, s.reads, s.count, last, &s.keys, &s.values)
        return s.signatures(), reads.slice(used, s.count)

    def sign_neighbours(self, reads):
        """The signatures of templates found whole, and the other reads. It uses up `reads`."""
        cdef Signing s = Signing(reads)
        cdef int64_t left
        with nogil:
            left = sign_neighbours(&self.rules, s.ids, s.reads, s.count, &s.keys, &s.values)
        return s.signatures(), reads.first(left)


cdef class Judge(Signer):
    """Reads one range of sorted signatures, a batch at a time."""

    cdef open_set set
    cdef bytes best
    cdef object spots
    cdef readonly int64_t lone_pairs

    def judge(self, signatures, bint last):
        """The duplicates' positions; and the size and optical copies of each set that ended."""
        self.make_room_for_spots(len(signatures))
        duplicates = np.empty((len(signatures.values.data) + self.set.best_bytes) // 8, ">u8")
        sets = np.empty((len(signatures) + 1, 2), np.int64)
        cdef column keys = view_of(signatures.keys), values = view_of(signatures.values)
        cdef verdicts out = verdicts(<uint64_t *>address(duplicates), 0, <int64_t *>address(sets),
                                     0, 0, <int64_t *>address(self.counts))
        with nogil:
            judge_signatures(&self.rules, &self.set, keys, values, &out)
            if last:
                close_set(&self.rules, &self.set, &out)
        self.best = (<const char *>self.set.best)[:self.set.best_bytes]  # It outlives its batch.
        self.set.best = <const merit *><const char *>self.best
        self.lone_pairs += out.lone_pairs
        return duplicates[:out.duplicate_count].copy(), sets[:out.set_count]

    cdef make_room_for_spots(self, int64_t more):
        if self.spots is None or len(self.spots) < self.set.spot_count + more:
            spots = np.empty((2 * self.set.spot_count + more, SPOT_BYTES), np.uint8)
            if self.set.spot_count:
                memcpy(address(spots), self.set.spots, self.set.spot_count * SPOT_BYTES)
            self.spots = spots
            self.set.spots = <spot *>address(spots)


def mark(batch, const int64_t[::1] starts, const uint8_t[::1] bits):
    """Set or clear each record's flag, in place. Split `i` has `bits[starts[i]:starts[i + 1]]`."""
    marked = np.empty(len(batch), np.bool_)
    cdef uint8_t *is_marked = <uint8_t *>address(marked)
    cdef column keys = view_of(batch.keys), records = view_of(batch.values)
    cdef bam_record *record
    cdef uint64_t position
    cdef int64_t row, split, byte
    with nogil:
        for row in range(keys.count):
            memcpy(&position, keys.data + keys.offsets[row + 1] - 8, 8)
            position = swap_bytes(position)
            split, byte = position >> 32, <uint32_t>position >> 3
            is_marked[row] = (split + 1 < starts.shape[0]
                              and starts[split] + byte < starts[split + 1]
                              and bits[starts[split] + byte] >> (position & 7) & 1)
            record = <bam_record *>(records.data + records.offsets[row])
            record.flag = record.flag & ~BAM_DUPLICATE | (BAM_DUPLICATE if is_marked[row] else 0)
    return marked


def without(items, const uint8_t[::1] dropped):
    """A copy of a column, less the rows that are dropped."""
    kept = Column(np.empty_like(items.data), np.zeros_like(items.offsets))
    cdef column source = view_of(items), target = view_of(kept)
    cdef int64_t row, size, count = 0
    with nogil:
        for row in range(source.count):
            if not dropped[row]:
                size = source.offsets[row + 1] - source.offsets[row]
                memcpy(target.data + target.offsets[count], source.data + source.offsets[row], size)
                target.offsets[count + 1] = target.offsets[count] + size
                count += 1
    return kept.slice(0, count)
