"""Copies records from one file to another through pysam's htslib, without the GIL."""

import os

from seal_py.core.wheel_symbols import address_in

cdef extern from "<errno.h>" nogil:
    int errno

ctypedef void *(*Open)(const char *, const char *) noexcept nogil
ctypedef void *(*New)() noexcept nogil
ctypedef void *(*ReadHeader)(void *) noexcept nogil
ctypedef void (*Free)(void *) noexcept nogil
ctypedef int (*Close)(void *) noexcept nogil
ctypedef int (*Give)(void *, const void *) noexcept nogil
ctypedef int (*Move)(void *, void *, void *) noexcept nogil


cdef void *_function(str name) except NULL:
    return <void *><size_t>address_in("pysam.libchtslib", name)


cdef Open hts_open = <Open>_function("hts_open")
cdef Close hts_close = <Close>_function("hts_close")
cdef Give hts_opt_add = <Give>_function("hts_opt_add")
cdef Give hts_opt_apply = <Give>_function("hts_opt_apply")
cdef Free hts_opt_free = <Free>_function("hts_opt_free")
cdef Give hts_set_fai_filename = <Give>_function("hts_set_fai_filename")
cdef ReadHeader sam_hdr_read = <ReadHeader>_function("sam_hdr_read")
cdef Give sam_hdr_write = <Give>_function("sam_hdr_write")
cdef Free sam_hdr_destroy = <Free>_function("sam_hdr_destroy")
cdef New bam_init1 = <New>_function("bam_init1")
cdef Free bam_destroy1 = <Free>_function("bam_destroy1")
cdef Move sam_read1 = <Move>_function("sam_read1")
cdef Move sam_write1 = <Move>_function("sam_write1")

cdef enum:
    END_OF_FILE = -1


cdef class HtsFile:
    cdef void *file

    def __cinit__(self, str path, str mode, options, fasta):
        self.file = hts_open(os.fsencode(path), mode.encode())
        if not self.file:
            raise failure()
        cdef void *parsed = NULL
        refused = [each for each in map(os.fsencode, options) if hts_opt_add(&parsed, <char *>each)]
        cdef bint failed = refused or hts_opt_apply(self.file, parsed)
        hts_opt_free(parsed)
        if not failed and fasta:
            failed = self.use_reference(os.fsencode(fasta))
        if failed:
            raise failure()

    cdef int use_reference(self, const char *path):
        with nogil:
            return hts_set_fai_filename(self.file, path)

    def __dealloc__(self):
        if self.file:
            hts_close(self.file)


def copy_records(HtsFile source, HtsFile target):
    global errno
    cdef void *header
    cdef void *record
    cdef int status = 0
    cdef bint failed
    with nogil:
        errno = 0
        header, record = sam_hdr_read(source.file), bam_init1()
        failed = not header or not record or sam_hdr_write(target.file, header) < 0
        while not failed:
            status = sam_read1(source.file, header, record)
            if status < 0:
                break
            failed = sam_write1(target.file, header, record) < 0
        failed |= hts_close(target.file) < 0 or status < END_OF_FILE
        target.file = NULL
        bam_destroy1(record)
        sam_hdr_destroy(header)
    if failed:
        raise failure()


cdef failure():
    return OSError(errno, os.strerror(errno) if errno else "htslib refuses it")
