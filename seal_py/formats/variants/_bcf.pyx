# distutils: include_dirs = pysam
"""Between VCF and BCF, not compressed, through pysam's htslib and without the GIL."""

from libc.stdint cimport int64_t, uint8_t, uint32_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy
from pysam cimport libchtslib as hts

import struct

import numpy as np

from seal_py.core.batch import Column
from seal_py.core.wheel_symbols import address_in

cdef extern from "formats/htslib_functions.h":
    int find_htslib_functions(object address_in) except -1

find_htslib_functions(address_in)

cdef enum:
    END_OF_FILE = -1
    FIXED_WORDS = 8
    # A byte of VCF becomes at most so many of BCF: a digit and a comma may become 32 bits.
    GROWTH = 3


cdef class BcfEncoder:
    cdef hts.bcf_hdr_t *header
    cdef hts.bcf1_t *record

    def __cinit__(self, bytes header):
        self.header, self.record = hts.bcf_hdr_init(b"r"), hts.bcf_init()
        cdef bytearray text = bytearray(header)
        if not self.header or not self.record or hts.bcf_hdr_parse(self.header, text) < 0:
            raise ValueError("htslib refuses the VCF's header")

    def __dealloc__(self):
        if self.header:
            hts.bcf_hdr_destroy(self.header)
        if self.record:
            hts.bcf_destroy(self.record)

    def start(self):
        cdef hts.kstring_t text = hts.kstring_t(0, 0, NULL)
        try:
            if hts.bcf_hdr_format(self.header, True, &text) < 0:
                raise MemoryError
            return b"BCF\2\2" + struct.pack("<I", text.l + 1) + text.s[:text.l + 1]
        finally:
            free(text.s)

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
        cdef hts.kstring_t line = hts.kstring_t(0, copy.shape[0], <char *>&copy[0])
        with nogil:
            for i in range(count):
                line.l = starts[i + 1] - starts[i] - 1  # no-cython-lint
                memcpy(line.s, &text[starts[i]], line.l)
                line.s[line.l] = 0
                if hts.vcf_parse(&line, self.header, self.record) < 0:
                    raise ValueError("htslib refuses a line of VCF")
                ends[i + 1] = ends[i] + put_record(self.record, &out[ends[i]])
        return Column(data[:ends[count]], offsets)


cdef int64_t put_record(const hts.bcf1_t *record, uint8_t *out) noexcept nogil:
    cdef uint32_t fixed[FIXED_WORDS]
    fixed[0], fixed[1] = 4 * (FIXED_WORDS - 2) + record.shared.l, record.indiv.l
    fixed[2], fixed[3], fixed[4] = record.rid, record.pos, record.rlen
    memcpy(&fixed[5], &record.qual, 4)
    fixed[6] = <uint32_t>record.n_allele << 16 | record.n_info
    fixed[7] = <uint32_t>record.n_fmt << 24 | record.n_sample
    memcpy(out, fixed, sizeof(fixed))
    memcpy(out + sizeof(fixed), record.shared.s, record.shared.l)
    memcpy(out + sizeof(fixed) + record.shared.l, record.indiv.s, record.indiv.l)
    return sizeof(fixed) + record.shared.l + record.indiv.l


def whole_records_end(const uint8_t[::1] data):
    cdef uint32_t sizes[2]
    cdef int64_t at = 0
    while at + 8 <= len(data):
        memcpy(sizes, &data[at], 8)
        if at + 8 + sizes[0] + sizes[1] > len(data):
            break
        at += <int64_t>8 + sizes[0] + sizes[1]
    return at


def as_vcf(bytes content, bint samples):
    cdef void *copy = malloc(len(content))  # The file owns it.
    if not copy:
        raise MemoryError
    memcpy(copy, <char *>content, len(content))
    cdef hts.hFILE *memory = hts.hopen(b"mem:", b"r:", copy, <size_t>len(content))
    cdef hts.htsFile *file = hts.hts_hopen(memory, b"mem:", b"r") if memory else NULL
    if not file:
        if memory:
            hts.hclose_abruptly(memory)
        return b"", False
    cdef hts.bcf_hdr_t *header = hts.bcf_hdr_read(file)
    cdef hts.bcf1_t *record = hts.bcf_init()
    cdef hts.kstring_t text = hts.kstring_t(0, 0, NULL)
    cdef int64_t size = 0
    cdef int status = 0
    with nogil:
        if header and record and (samples or not hts.bcf_hdr_set_samples(header, NULL, False)):
            while (status := hts.bcf_read(file, header, record)) >= 0:
                if hts.vcf_format(header, record, &text) < 0:
                    break
                size = text.l
    try:
        return text.s[:size] if size else b"", status == END_OF_FILE
    finally:
        free(text.s)
        hts.bcf_destroy(record)
        hts.bcf_hdr_destroy(header)
        hts.hts_close(file)


def build_index(bytes path, bytes index, int window_bits):
    cdef const char *source = path
    cdef const char *target = index
    with nogil:
        status = hts.bcf_index_build3(source, target, window_bits, 0)
    return status == 0
