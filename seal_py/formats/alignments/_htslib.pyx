# distutils: libraries = htslib
"""Copies records from one file to another through pysam's htslib, without the GIL."""

import os

from libc cimport errno
from pysam cimport libchtslib as hts

cdef enum:
    END_OF_FILE = -1


cdef class HtsFile:
    cdef hts.htsFile *file

    def __cinit__(self, str path, str mode, options, fasta):
        self.file = hts.hts_open(os.fsencode(path), mode.encode())
        if not self.file:
            raise failure()
        cdef hts.hts_opt *parsed = NULL
        refused = [each for each in map(os.fsencode, options) if hts.hts_opt_add(&parsed, each)]
        cdef bint failed = refused or hts.hts_opt_apply(self.file, parsed)
        hts.hts_opt_free(parsed)
        if not failed and fasta:
            failed = self.use_reference(os.fsencode(fasta))
        if failed:
            raise failure()

    cdef int use_reference(self, const char *path):
        with nogil:
            return hts.hts_set_fai_filename(self.file, path)

    def __dealloc__(self):
        if self.file:
            hts.hts_close(self.file)


def copy_records(HtsFile source, HtsFile target):
    cdef hts.sam_hdr_t *header
    cdef hts.bam1_t *record
    cdef int status = 0
    cdef bint failed
    with nogil:
        errno.errno = 0
        header, record = hts.sam_hdr_read(source.file), hts.bam_init1()
        failed = not header or not record or hts.sam_hdr_write(target.file, header) < 0
        while not failed:
            status = hts.sam_read1(source.file, header, record)
            if status < 0:
                break
            failed = hts.sam_write1(target.file, header, record) < 0
        failed |= hts.hts_close(target.file) < 0 or status < END_OF_FILE
        target.file = NULL
        hts.bam_destroy1(record)
        hts.sam_hdr_destroy(header)
    if failed:
        raise failure()


cdef failure():
    cdef int number = errno.errno
    return OSError(number, os.strerror(number) if number else "htslib refuses it")
