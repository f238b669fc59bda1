# distutils: include_dirs = pysam
"""Records into and out of CRAM, through pysam's htslib and without the GIL."""

import os

from libc cimport errno
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t
from libc.stdlib cimport realloc
from libc.string cimport memcpy, memset
from pysam cimport libchtslib as hts

from seal_py.core.wheel_symbols import address_in

cdef extern from "formats/htslib_functions.h":
    int find_htslib_functions(object address_in) except -1

find_htslib_functions(address_in)

cdef extern from "formats/bam_record.h" nogil:
    ctypedef struct bam_record:
        uint32_t block_size
        int32_t contig, position, length, mate_contig, mate_position, template_length
        uint8_t name_size, mapq
        uint16_t bin, cigar_count, flag

cdef enum:
    END_OF_FILE = -1


cdef class HtsFile:
    cdef hts.htsFile *file
    cdef hts.hFILE *stream

    def __cinit__(self, int descriptor, str mode, options, fasta):
        self.stream = hts.hdopen(os.dup(descriptor), mode.encode())
        if not self.stream:
            raise failure()
        self.file = hts.hts_hopen(self.stream, b"-", mode.encode())
        if not self.file:
            error = failure()
            hts.hclose_abruptly(self.stream)
            raise error
        self.configure(options)
        if fasta and self.use_reference(os.fsencode(fasta)):
            raise failure()

    def configure(self, options):
        cdef hts.hts_opt *parsed = NULL
        refused = [each for each in map(os.fsencode, options) if hts.hts_opt_add(&parsed, each)]
        cdef bint failed = refused or hts.hts_opt_apply(self.file, parsed)
        hts.hts_opt_free(parsed)
        if failed:
            raise failure()

    cdef int use_reference(self, const char *path):
        with nogil:
            return hts.hts_set_fai_filename(self.file, path)

    def __dealloc__(self):
        if self.file:
            hts.hts_close(self.file)


cdef class RecordWriter:
    cdef HtsFile source, target
    cdef hts.sam_hdr_t *header
    cdef hts.bam1_t *record

    def __cinit__(self, HtsFile source, HtsFile target):
        self.source, self.target = source, target
        cdef bint failed
        with nogil:
            errno.errno = 0
            self.header, self.record = hts.sam_hdr_read(source.file), hts.bam_init1()
            failed = not self.header or not self.record
            failed = failed or hts.sam_hdr_write(target.file, self.header) < 0
        if failed or hts.hflush(target.stream) < 0:
            raise failure()

    def __dealloc__(self):
        hts.bam_destroy1(self.record)
        hts.sam_hdr_destroy(self.header)

    def write(self, records):
        cdef const uint8_t[::1] data = records.data
        cdef const int64_t[::1] offsets = records.offsets
        cdef int64_t row = 0
        cdef bint failed = False
        with nogil:
            errno.errno = 0
            while row < offsets.shape[0] - 1 and not failed:
                failed = not fill(self.record, <const bam_record *>&data[offsets[row]])
                failed = failed or hts.sam_write1(self.target.file, self.header, self.record) < 0
                row += 1
            failed = failed or hts.hflush(self.target.stream) < 0
        if failed:
            raise failure()

    def copy(self, int64_t size):
        cdef int status = 0
        cdef bint failed = False
        with nogil:
            errno.errno = 0
            while size > 0 and not failed:
                status = hts.sam_read1(self.source.file, self.header, self.record)
                if status < 0:
                    break
                failed = hts.sam_write1(self.target.file, self.header, self.record) < 0
                size -= sizeof(bam_record) + self.record.l_data
            failed = failed or status < END_OF_FILE or hts.hflush(self.target.stream) < 0
        if failed:
            raise failure()
        return status != END_OF_FILE

    def close(self):
        cdef bint failed
        with nogil:
            errno.errno = 0
            failed = hts.hts_close(self.target.file) < 0
            self.target.file = NULL
        if failed:
            raise failure()


cdef bint fill(hts.bam1_t *out, const bam_record *record) noexcept nogil:
    """htslib pads the name, so that the CIGAR is aligned. False without memory."""
    cdef const uint8_t *name = <const uint8_t *>(record + 1)
    cdef uint32_t padding = -record.name_size & 3, name_size = record.name_size
    cdef uint32_t size = record.block_size + 4 - sizeof(bam_record) + padding
    if size > out.m_data:
        data = <uint8_t *>realloc(out.data, size)
        if not data:
            return False
        out.data, out.m_data = data, size
    memcpy(out.data, name, name_size)
    memset(out.data + name_size, 0, padding)
    memcpy(out.data + name_size + padding, name + name_size, size - name_size - padding)
    out.l_data, out.core.l_qname, out.core.l_extranul = size, name_size + padding, padding
    out.core.tid, out.core.pos, out.core.bin = record.contig, record.position, record.bin
    out.core.qual, out.core.flag = record.mapq, record.flag
    out.core.n_cigar, out.core.l_qseq = record.cigar_count, record.length
    out.core.mtid, out.core.mpos = record.mate_contig, record.mate_position
    out.core.isize = record.template_length
    return True


cdef failure():
    cdef int number = errno.errno
    return OSError(number, os.strerror(number) if number else "htslib refuses it")
