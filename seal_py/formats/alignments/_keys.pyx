"""Sort keys: bytes that compare as samtools compares records. Each ends in the input position.

By coordinate: the contig, with none last, then twice the position plus the strand.

By name: the name, then a NUL, then the flags for first and second read. A run of digits compares
as a number, so it is written as a digit that gives its length, the digits without leading zeros,
and a byte that puts more zeros first:

    r007:12  ->  r  '1' 7 fd  :  '2' 12 ff
"""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy

import numpy as np

from seal_py.core.batch import Column

cdef extern from "formats/bam_record.h" nogil:
    enum:
        BAM_REVERSE
        BAM_FIRST
        BAM_SECOND

    ctypedef struct bam_record:
        int32_t contig, position
        uint8_t name_size
        uint16_t flag

    void bam_prefetch_start(const uint8_t *, const int64_t *, int64_t, int64_t)
    char *bam_name(const bam_record *)
    uint64_t swap_bytes "__builtin_bswap64" (uint64_t)


cdef inline uint8_t *put_big_endian(uint8_t *out, uint64_t value) noexcept nogil:
    value = swap_bytes(value)
    memcpy(out, &value, 8)
    return out + 8


def coordinate_keys(records, uint64_t first_position):
    cdef const uint8_t[::1] data = records.data
    cdef const int64_t[::1] offsets = records.offsets
    cdef int64_t i, count = len(records)
    keys = Column(np.empty(16 * count, np.uint8), np.empty(count + 1, np.int64))
    cdef uint8_t[::1] out = keys.data
    cdef int64_t[::1] ends = keys.offsets
    cdef const bam_record *record
    cdef uint64_t place
    ends[0] = 0
    with nogil:
        for i in range(count):
            bam_prefetch_start(&data[0], &offsets[0], i, count)
            record = <const bam_record *>&data[offsets[i]]
            place = (<uint64_t><uint32_t>record.contig << 32) + 2 * (<int64_t>record.position + 1)
            place += record.flag & BAM_REVERSE != 0
            put_big_endian(put_big_endian(&out[16 * i], place), first_position + i)
            ends[i + 1] = 16 * (i + 1)
    return keys


cdef inline bint is_digit(char c) noexcept nogil:
    return c'0' <= c <= c'9'


cdef uint8_t *put_name(uint8_t *out, const char *name) noexcept nogil:
    cdef int zeros, digits
    while name[0]:
        if not is_digit(name[0]):
            out[0] = name[0]
            out, name = out + 1, name + 1
            continue
        zeros = digits = 0
        while name[zeros] == c'0':
            zeros += 1
        name += zeros
        while is_digit(name[digits]):
            digits += 1
        out[0] = c'0' + min(digits, 9)
        if digits >= 9:
            out += 1
            out[0] = digits
        memcpy(out + 1, name, digits)
        out[1 + digits] = 255 - zeros
        out, name = out + digits + 2, name + digits
    out[0] = 0
    return out + 1


def name_keys(records, uint64_t first_position):
    cdef const uint8_t[::1] data = records.data
    cdef const int64_t[::1] offsets = records.offsets
    cdef int64_t i, count = len(records), room = 0
    with nogil:
        for i in range(count):
            room += 2 * (<const bam_record *>&data[offsets[i]]).name_size + 9
    keys, starts = np.empty(room, np.uint8), np.zeros(count + 1, np.int64)
    cdef uint8_t[::1] out = keys
    cdef int64_t[::1] ends = starts
    cdef const bam_record *record
    cdef uint8_t *end = &out[0]
    with nogil:
        for i in range(count):
            record = <const bam_record *>&data[offsets[i]]
            end = put_name(end, bam_name(record))
            end[0] = record.flag & (BAM_FIRST | BAM_SECOND)
            end = put_big_endian(end + 1, first_position + i)
            ends[i + 1] = end - &out[0]
    return Column(keys[: ends[count]], starts)
