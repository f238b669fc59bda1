"""From VCF to BCF, not compressed, through pysam's htslib and without the GIL."""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t
from libc.stdlib cimport free
from libc.string cimport memcpy

import struct

import numpy as np

from seal_py.core.batch import Column
from seal_py.core.wheel_symbols import address_in


cdef struct Text:
    size_t length, room
    char *start

# The start of htslib's bcf1_t. `counts` has the two words that follow QUAL in a file.
cdef struct Record:
    int64_t position, length
    int32_t contig
    uint32_t quality
    uint32_t counts[2]
    Text shared, sample

ctypedef void *(*NewHeader)(const char *) noexcept nogil
ctypedef int (*ParseHeader)(void *, char *) noexcept nogil
ctypedef int (*FormatHeader)(void *, int, Text *) noexcept nogil
ctypedef Record *(*NewRecord)() noexcept nogil
ctypedef int (*Parse)(Text *, void *, Record *) noexcept nogil
ctypedef void (*Free)(void *) noexcept nogil


cdef void *_function(str name) except NULL:
    return <void *><size_t>address_in("pysam.libchtslib", name)


cdef NewHeader bcf_hdr_init = <NewHeader>_function("bcf_hdr_init")
cdef ParseHeader bcf_hdr_parse = <ParseHeader>_function("bcf_hdr_parse")
cdef FormatHeader bcf_hdr_format = <FormatHeader>_function("bcf_hdr_format")
cdef Free bcf_hdr_destroy = <Free>_function("bcf_hdr_destroy")
cdef NewRecord bcf_init = <NewRecord>_function("bcf_init")
cdef Parse vcf_parse = <Parse>_function("vcf_parse")
cdef Free bcf_destroy = <Free>_function("bcf_destroy")

cdef enum:
    FIXED_WORDS = 8
    # A byte of VCF becomes at most so many of BCF: a digit and a comma may become 32 bits.
    GROWTH = 3


cdef class BcfEncoder:
    cdef void *header
    cdef Record *record

    def __cinit__(self, bytes header):
        self.header, self.record = bcf_hdr_init(b"r"), bcf_init()
        cdef bytearray text = bytearray(header)
        if not self.header or not self.record or bcf_hdr_parse(self.header, text) < 0:
            raise ValueError("htslib refuses the VCF's header")

    def __dealloc__(self):
        if self.header:
            bcf_hdr_destroy(self.header)
        if self.record:
            bcf_destroy(self.record)

    def start(self):
        cdef Text text = Text(0, 0, NULL)
        try:
            if bcf_hdr_format(self.header, True, &text) < 0:
                raise MemoryError
            return b"BCF\2\2" + struct.pack("<I", text.length + 1) + text.start[:text.length + 1]
        finally:
            free(text.start)

    def records(self, lines):
        cdef int64_t i, count = len(lines)
        data = np.empty(GROWTH * len(lines.data) + 4 * FIXED_WORDS * count, np.uint8)
        offsets = np.zeros(count + 1, np.int64)
        # htslib cuts a line up in place, and clears a few bytes after it.
        cdef uint8_t[::1] copy = np.empty(np.diff(lines.offsets).max() + 16, np.uint8)
        cdef const uint8_t[::1] text = lines.data
        cdef uint8_t[::1] out = data
        cdef const int64_t[::1] starts = lines.offsets
        cdef int64_t[::1] ends = offsets
        cdef Text line = Text(0, copy.shape[0], <char *>&copy[0])
        with nogil:
            for i in range(count):
                line.length = starts[i + 1] - starts[i] - 1
                memcpy(line.start, &text[starts[i]], line.length)
                line.start[line.length] = 0
                if vcf_parse(&line, self.header, self.record) < 0:
                    raise ValueError("htslib refuses a line of VCF")
                ends[i + 1] = ends[i] + put_record(self.record, &out[ends[i]])
        return Column(data[:ends[count]], offsets)


cdef int64_t put_record(const Record *record, uint8_t *out) noexcept nogil:
    cdef uint32_t fixed[FIXED_WORDS]
    fixed[0], fixed[1] = 4 * (FIXED_WORDS - 2) + record.shared.length, record.sample.length
    fixed[2], fixed[3], fixed[4] = record.contig, record.position, record.length
    fixed[5], fixed[6] = record.quality, record.counts[0]
    # In memory the count of FORMAT fields is the low byte, and in a file the high one.
    fixed[7] = record.counts[1] << 24 | record.counts[1] >> 8
    memcpy(out, fixed, sizeof(fixed))
    memcpy(out + sizeof(fixed), record.shared.start, record.shared.length)
    memcpy(out + sizeof(fixed) + record.shared.length, record.sample.start, record.sample.length)
    return sizeof(fixed) + record.shared.length + record.sample.length
