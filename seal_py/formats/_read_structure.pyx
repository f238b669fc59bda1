"""Copies barcodes from reads' bases into their tags."""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t
from libc.string cimport memcmp, memcpy

from seal_py.core.buffers cimport address

import numpy as np

from seal_py.core.batch import Column
from seal_py.formats.reads import Reads

cdef extern from "formats/reads.h" nogil:
    ctypedef struct read_fields:
        uint32_t bases
        uint16_t length
        uint8_t name_length

cdef extern from "formats/bam_record.h" nogil:
    uint8_t *bam_next_tag(const uint8_t *tag, const uint8_t *end)

ctypedef struct mate_view:
    const uint8_t *text
    const read_fields *fields

cdef uint8_t[256] LETTERS = [
    code & ~32 if chr(code) in "ACGTacgt" else ord("N") for code in range(256)
]


cdef uint8_t *put_barcode(
    uint8_t *to, const mate_view *mates, int64_t row, const int32_t[:, ::1] parts
) noexcept nogil:
    """Each part, and then a dash or the NUL."""
    cdef const read_fields *read
    cdef const uint8_t *bases
    cdef int part, at, start, length
    for part in range(parts.shape[0]):
        read = mates[parts[part, 0]].fields + row
        bases = mates[parts[part, 0]].text + read.bases
        start, length = parts[part, 1], parts[part, 2]
        for at in range(start, start + length if length >= 0 else read.length):
            to[0] = LETTERS[bases[at] if at < read.length else 0]
            to += 1
        to[0] = c"-" if part + 1 < parts.shape[0] else 0
        to += 1
    return to


cdef uint8_t *put_other_tags(
    uint8_t *to, const uint8_t *tag, const uint8_t *end, const char *name
) noexcept nogil:
    cdef const uint8_t *after = bam_next_tag(tag, end)
    while after:
        if memcmp(tag, name, 2):
            memcpy(to, tag, after - tag)
            to += after - tag
        tag, after = after, bam_next_tag(after, end)
    return to


cdef tagged(reads, const mate_view *mates, bytes name, const int32_t[:, ::1] parts, int64_t size):
    cdef int64_t row, count = len(reads)
    old = reads.tags or Column(np.empty(1, np.uint8), np.zeros(count + 1, np.int64))
    data, offsets = np.empty(size + len(old.data), np.uint8), np.zeros(count + 1, np.int64)
    cdef const read_fields *fields = <read_fields *>address(reads.fields)
    cdef const uint8_t *tags = <uint8_t *>address(old.data)
    cdef const int64_t[::1] starts = old.offsets
    cdef int64_t[::1] ends = offsets[1:]
    cdef uint8_t *start = <uint8_t *>address(data)
    cdef uint8_t *to = start
    cdef const char *head = name
    with nogil:
        for row in range(count):
            if fields[row].name_length:
                to[0], to[1], to[2] = head[0], head[1], c"Z"
                to = put_barcode(to + 3, mates, row, parts)
                to = put_other_tags(to, tags + starts[row], tags + starts[row + 1], head)
            ends[row] = to - start
    return Reads(reads.text, reads.fields, Column(data[:to - start], offsets))


def with_barcodes(mates, bytes tag, parts):
    cdef mate_view views[2]
    if len(mates) > 2 or len(mates[0]) != len(mates[len(mates) - 1]):
        raise ValueError("These are not mates")
    for number, reads in enumerate(mates):
        views[number].text = <uint8_t *>address(reads.text)
        views[number].fields = <read_fields *>address(reads.fields)
    size = len(mates[0]) * (3 + len(parts))
    for mate, _, length in parts.tolist():
        size += len(mates[0]) * length if length >= 0 else int(mates[mate].fields["length"].sum())
    return tuple([tagged(reads, views, tag, parts, size) for reads in mates])
