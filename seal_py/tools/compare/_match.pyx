"""Matching the primary records of two files, read by read, without the GIL.

A key is a read's name, a NUL and which mate it is. A value is a `summary`, then the CIGAR, then the
qualities in the order of sequencing. CIGARs have M for = and X, and S for H.
"""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t
from libc.stdlib cimport llabs
from libc.string cimport memcmp, memcpy

import numpy as np

from seal_py.core.batch import Batch, Column

cdef extern from "formats/bam_record.h" nogil:
    ctypedef uint32_t bam_cigar_op
    ctypedef struct bam_record:
        int32_t contig, position, length
        uint8_t name_size, mapq
        uint16_t cigar_count, flag
    enum:
        BAM_UNMAPPED, BAM_REVERSE, BAM_SECOND, BAM_SECONDARY, BAM_DUPLICATE, BAM_SUPPLEMENTARY
        CIGAR_MATCH, CIGAR_SOFT_CLIP, CIGAR_HARD_CLIP, CIGAR_EQUAL, CIGAR_DIFFERENT
    char *bam_name(const bam_record *r)
    bam_cigar_op *bam_cigar(const bam_record *r)
    uint8_t *bam_bases(const bam_record *r)
    uint8_t *bam_qualities(const bam_record *r)
    int64_t bam_reference_span(const bam_record *r)
    int cigar_kind(uint32_t op)
    uint32_t cigar_length(uint32_t op)

cdef packed struct summary:
    int64_t unclipped_start, unclipped_end
    int32_t contig, position, cigar_count, quality_count
    uint32_t first_bases
    uint16_t flag
    uint8_t mapq, side

cpdef enum Finding:
    ONLY_IN_A, ONLY_IN_B, IN_BOTH
    SAME_PLACE, SHIFTED, MOVED, MOVED_CONFIDENT, MAPPED_ONLY_IN_A, MAPPED_ONLY_IN_B, UNMAPPED
    SAME_MAPQ, OTHER_MAPQ, CONFIDENT_ONLY_IN_A, CONFIDENT_ONLY_IN_B
    SAME_CIGAR, OTHER_CIGAR
    DUPLICATE_IN_NEITHER, DUPLICATE_IN_BOTH, DUPLICATE_ONLY_IN_A, DUPLICATE_ONLY_IN_B
    SAME_QUALITIES, OTHER_QUALITIES, OTHER_LENGTH

cdef enum:
    # Bases by which an unclipped end may move: an indel or a clip, not another locus.
    SHIFT_BASES = 20
    # The MAPQ from which variant callers commonly use a read.
    CONFIDENT_MAPQ = 20
    # Counts of changes run from -255 to 255.
    NO_CHANGE = 255
    # Enough to tell apart the reads of different lanes that share a name.
    FIRST_BASES = 32
    ABSENT_QUALITY = 255

cdef const char *COMPLEMENT = b"\x00\x08\x04\x0c\x02\x0a\x06\x0e\x01\x09\x05\x0d\x03\x0b\x07\x0f"


cdef inline bam_cigar_op *cigar_of(const summary *read) noexcept nogil:
    return <bam_cigar_op *>(read + 1)


cdef inline uint8_t *qualities_of(const summary *read) noexcept nogil:
    return <uint8_t *>(cigar_of(read) + read.cigar_count)


cdef int64_t write_key(const bam_record *record, uint8_t *key) noexcept nogil:
    cdef int64_t size = record.name_size - 1
    cdef uint8_t mate = 2 if record.flag & BAM_SECOND else 1
    memcpy(key, bam_name(record), size)
    if size > 2 and key[size - 2] == b"/" and (key[size - 1] == b"1" or key[size - 1] == b"2"):
        mate = key[size - 1] - c"0"
        size -= 2
    key[size], key[size + 1] = 0, mate
    return size + 2


cdef void write_cigar(const bam_record *record, summary *read) noexcept nogil:
    cdef bam_cigar_op *cigar = cigar_of(read)
    cdef int i, kind, count = 0
    for i in range(record.cigar_count):
        kind = cigar_kind(bam_cigar(record)[i])
        if kind == CIGAR_EQUAL or kind == CIGAR_DIFFERENT:
            kind = CIGAR_MATCH
        elif kind == CIGAR_HARD_CLIP:
            kind = CIGAR_SOFT_CLIP
        if not count or cigar_kind(cigar[count - 1]) != kind:
            cigar[count] = kind
            count += 1
        cigar[count - 1] += cigar_length(bam_cigar(record)[i]) << 4
    read.cigar_count = count
    read.unclipped_start = record.position
    read.unclipped_end = record.position + bam_reference_span(record)
    if count and cigar_kind(cigar[0]) == CIGAR_SOFT_CLIP:
        read.unclipped_start -= cigar_length(cigar[0])
    if count and cigar_kind(cigar[count - 1]) == CIGAR_SOFT_CLIP:
        read.unclipped_end += cigar_length(cigar[count - 1])


cdef void write_sequence(const bam_record *record, summary *read) noexcept nogil:
    cdef const uint8_t *given = bam_qualities(record)
    cdef uint8_t *qualities = qualities_of(read)
    cdef bint reverse = record.flag & BAM_REVERSE
    cdef int64_t i, at, length = record.length
    cdef uint8_t base
    read.first_bases = 0
    for i in range(min(length, FIRST_BASES)):
        at = length - 1 - i if reverse else i
        base = bam_bases(record)[at // 2] >> (0 if at & 1 else 4) & 15
        read.first_bases = read.first_bases * 31 + (COMPLEMENT[base] if reverse else base)
    read.quality_count = length if length and given[0] != ABSENT_QUALITY else 0
    if reverse:
        for i in range(read.quality_count):
            qualities[i] = given[length - 1 - i]
    else:
        memcpy(qualities, given, read.quality_count)


def summarise(records, uint8_t side, const int32_t[::1] contig_numbers):
    """A key and a value for each primary record. `side` is 0 for A and 1 for B."""
    cdef const uint8_t[::1] data = records.data
    cdef const int64_t[::1] offsets = records.offsets
    # Names and qualities are parts of the records, so there is room for them.
    key_column, value_column = [
        Column(np.empty(len(data) + sizeof(summary) * len(records), np.uint8),
               np.zeros_like(records.offsets))
        for _ in range(2)
    ]
    cdef uint8_t[::1] keys = key_column.data, values = value_column.data
    cdef int64_t[::1] key_ends = key_column.offsets, value_ends = value_column.offsets
    cdef const bam_record *record
    cdef summary *read
    cdef int64_t row, count = 0
    with nogil:
        for row in range(offsets.shape[0] - 1):
            record = <const bam_record *>&data[offsets[row]]
            if record.flag & (BAM_SECONDARY | BAM_SUPPLEMENTARY):
                continue
            read = <summary *>&values[value_ends[count]]
            read.contig = contig_numbers[record.contig] if record.contig >= 0 else -1
            read.position, read.flag, read.mapq = record.position, record.flag, record.mapq
            read.side = side
            write_cigar(record, read)
            write_sequence(record, read)
            key_ends[count + 1] = key_ends[count] + write_key(record, &keys[key_ends[count]])
            value_ends[count + 1] = qualities_of(read) + read.quality_count - &values[0]
            count += 1
    # A copy, as a sort buffer counts no slack.
    return Batch(key_column, value_column).first(count)


def unpack(bytes value):
    """A value's contig, position, flag, MAPQ, CIGAR operations and qualities."""
    cdef const summary *read = <const summary *><const char *>value
    cigar = [cigar_of(read)[i] for i in range(read.cigar_count)]
    qualities = qualities_of(read)[:read.quality_count]
    return read.contig, read.position, read.flag, read.mapq, cigar, qualities


cdef Finding compare_places(const summary *a, const summary *b) noexcept nogil:
    if a.flag & BAM_UNMAPPED:
        return UNMAPPED if b.flag & BAM_UNMAPPED else MAPPED_ONLY_IN_B
    if b.flag & BAM_UNMAPPED:
        return MAPPED_ONLY_IN_A
    if a.contig == b.contig and not (a.flag ^ b.flag) & BAM_REVERSE:
        if a.position == b.position:
            return SAME_PLACE
        if min(llabs(a.unclipped_start - b.unclipped_start),
               llabs(a.unclipped_end - b.unclipped_end)) <= SHIFT_BASES:
            return SHIFTED
    return MOVED_CONFIDENT if max(a.mapq, b.mapq) >= CONFIDENT_MAPQ else MOVED


cdef Finding compare_mapqs(const summary *a, const summary *b) noexcept nogil:
    if (a.mapq >= CONFIDENT_MAPQ) != (b.mapq >= CONFIDENT_MAPQ):
        return CONFIDENT_ONLY_IN_A if a.mapq > b.mapq else CONFIDENT_ONLY_IN_B
    return SAME_MAPQ if a.mapq == b.mapq else OTHER_MAPQ


cdef Finding compare_cigars(const summary *a, const summary *b) noexcept nogil:
    if a.cigar_count != b.cigar_count or memcmp(cigar_of(a), cigar_of(b), 4 * a.cigar_count):
        return OTHER_CIGAR
    return SAME_CIGAR


cdef Finding compare_duplicates(const summary *a, const summary *b) noexcept nogil:
    if a.flag & BAM_DUPLICATE:
        return DUPLICATE_IN_BOTH if b.flag & BAM_DUPLICATE else DUPLICATE_ONLY_IN_A
    return DUPLICATE_ONLY_IN_B if b.flag & BAM_DUPLICATE else DUPLICATE_IN_NEITHER


cdef Finding compare_qualities(const summary *a, const summary *b, int64_t *changes) noexcept nogil:
    cdef int64_t i
    if a.quality_count != b.quality_count:
        return OTHER_LENGTH
    if not memcmp(qualities_of(a), qualities_of(b), a.quality_count):
        changes[NO_CHANGE] += a.quality_count
        return SAME_QUALITIES
    for i in range(a.quality_count):
        changes[NO_CHANGE + qualities_of(b)[i] - qualities_of(a)[i]] += 1
    return OTHER_QUALITIES


cdef class Matcher:
    """Compares batches in which each key's records are whole, with A's before B's."""

    cdef const uint8_t[::1] data
    cdef const int64_t[::1] offsets
    cdef int64_t[::1] partners
    cdef int64_t[:, ::1] counts
    # How often B less A has each value: a row for MAPQs, and one for base qualities.
    cdef readonly object changes

    def __init__(self):
        self.counts = self.changes = np.zeros((2, 2 * NO_CHANGE + 1), np.int64)

    def match(self, values, const int64_t[::1] bounds):
        """Each row's partner, or -1, and a bit for each Finding. A pair's are on its row of A."""
        self.data, self.offsets = values.data, values.offsets
        self.partners = partners = np.full(len(values), -1, np.int64)
        findings = np.zeros(len(values), np.uint32)
        cdef uint32_t[::1] found = findings
        cdef int64_t group, row
        with nogil:
            for group in range(bounds.shape[0] - 1):
                self.pair_up(bounds[group], bounds[group + 1], True)
                self.pair_up(bounds[group], bounds[group + 1], False)
            for row in range(found.shape[0]):
                if self.partners[row] < 0:
                    found[row] = 1 << (ONLY_IN_B if self.read(row).side else ONLY_IN_A)
                elif not self.read(row).side:
                    found[row] = self.compare(self.read(row), self.read(self.partners[row]))
        return partners, findings

    cdef inline const summary *read(self, int64_t row) noexcept nogil:
        return <const summary *>&self.data[self.offsets[row]]

    cdef void pair_up(self, int64_t start, int64_t stop, bint by_bases) noexcept nogil:
        cdef int64_t a, b
        for a in range(start, stop):
            for b in range(a + 1, stop):
                if self.read(a).side or self.partners[a] >= 0:
                    break
                if self.read(b).side and self.partners[b] < 0 and (
                        not by_bases or self.read(a).first_bases == self.read(b).first_bases):
                    self.partners[a], self.partners[b] = b, a

    cdef uint32_t compare(self, const summary *a, const summary *b) noexcept nogil:
        cdef Finding place = compare_places(a, b)
        cdef uint32_t found = 1 << IN_BOTH | 1 << place
        found |= 1 << compare_qualities(a, b, &self.counts[1, 0])
        if place == SAME_PLACE or place == SHIFTED:
            found |= 1 << compare_cigars(a, b)
        if not (a.flag | b.flag) & BAM_UNMAPPED:
            found |= 1 << compare_mapqs(a, b) | 1 << compare_duplicates(a, b)
            self.counts[0, NO_CHANGE + b.mapq - a.mapq] += 1
        return found
