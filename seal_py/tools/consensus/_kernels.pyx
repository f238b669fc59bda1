# distutils: sources = seal_py/tools/consensus/*.c
"""Binds consensus.h, which runs without the GIL."""

from libc.stdint cimport int64_t, uint8_t, uint16_t, uint64_t
from libc.stdlib cimport calloc, free
from libc.string cimport memcpy

from seal_py.core.buffers cimport address

import numpy as np

from seal_py.core.batch import Batch, Column
from seal_py.formats.reads import MAX_READ_LENGTH, READ_FIELDS, Reads

cdef extern from "tools/consensus/consensus.h" nogil:
    cpdef enum:
        MOST_TEMPLATES, LONGEST_PREFIX

    cpdef enum TemplateFate "template_fate":
        USED, WITHOUT_UMI, UMI_WITH_N, FAILED_QC, UNPLACED, ALREADY_CONSENSUS

    cpdef enum FamilyFate "family_fate":
        CALLED, ONE_STRAND, TOO_FEW_READS, TOO_MANY_ERRORS, TOO_MANY_NO_CALLS

    enum:
        TEMPLATE_FATES, FAMILY_FATES, LONGEST_READ

    ctypedef struct template_key
    ctypedef struct family_key
    ctypedef struct buffer:
        char *data
        size_t size
        bint failed
    ctypedef struct prepared:
        template_key *keys
        uint8_t *values
        int64_t *offsets
        int64_t count
        int64_t *fates
    ctypedef struct called_reads:
        buffer text
        buffer fields[2]
        buffer tags[2]
        buffer tag_ends[2]
    ctypedef struct family_caller:
        bint is_duplex, names_strands
        int least_reads
        const char *prefix
        buffer templates
        called_reads out
        int64_t *fates

    void prepare_templates(const uint8_t *, const int64_t *, int64_t, uint64_t, uint16_t,
                           prepared *)
    void add_templates(family_caller *, const family_key *, const uint8_t *, const int64_t *,
                       int64_t)
    void close_family(family_caller *)

# The same layouts as `template_key` and `family_key`.
TEMPLATE_KEY = np.dtype([("position", ">u8"), ("library", ">u2"), ("name_hash", ">u4")])
FAMILY_KEY = np.dtype(
    [("library", ">u2"), ("molecule", ">u4"), ("strand", "u1"), ("name_hash", ">u4")]
)

if LONGEST_READ < MAX_READ_LENGTH:
    raise ImportError("LONGEST_READ in consensus.h is less than MAX_READ_LENGTH")


def prepare(records, uint64_t first_position, uint16_t library):
    cdef int64_t count = len(records)
    cdef const uint8_t *data = <uint8_t *>address(records.data)
    cdef const int64_t *offsets = <int64_t *>address(records.offsets)
    keys, fates = np.empty(count, TEMPLATE_KEY), np.zeros(TEMPLATE_FATES, np.int64)
    values = Column(np.empty(len(records.data), np.uint8), np.zeros(count + 1, np.int64))
    cdef prepared out = prepared(
        <template_key *>address(keys), <uint8_t *>address(values.data),
        <int64_t *>address(values.offsets), 0, <int64_t *>address(fates),
    )
    with nogil:
        prepare_templates(data, offsets, count, first_position, library, &out)
    return Batch(Column.of_rows(keys[:out.count]), values.first(out.count)), fates


cdef emptied(buffer *source, dtype):
    """What it held, as an array."""
    if source.failed:
        raise MemoryError
    content = np.empty(source.size, np.uint8)
    if source.size:
        memcpy(address(content), source.data, source.size)
    source.size = 0
    return content.view(dtype)


cdef class Caller:
    cdef family_caller *state
    cdef bytes prefix

    def __cinit__(self, bint is_duplex, bint names_strands, int least_reads, bytes prefix):
        if least_reads < 1 or len(prefix) > LONGEST_PREFIX:
            raise ValueError("These options have not been checked")
        self.state = <family_caller *>calloc(1, sizeof(family_caller))
        if not self.state:
            raise MemoryError
        self.state.prefix = self.prefix = prefix
        self.state.is_duplex, self.state.names_strands = is_duplex, names_strands
        self.state.least_reads = least_reads

    def __dealloc__(self):
        if not self.state:
            return
        for end in range(2):
            free(self.state.out.fields[end].data)
            free(self.state.out.tags[end].data)
            free(self.state.out.tag_ends[end].data)
        free(self.state.out.text.data)
        free(self.state.templates.data)
        free(self.state)

    @property
    def fates(self):
        return np.array([self.state.fates[fate] for fate in range(FAMILY_FATES)], np.int64)

    def add(self, templates):
        cdef const family_key *keys = <family_key *>address(templates.keys.data)
        cdef const uint8_t *values = <uint8_t *>address(templates.values.data)
        cdef const int64_t *offsets = <int64_t *>address(templates.values.offsets)
        cdef int64_t count = len(templates)
        with nogil:
            add_templates(self.state, keys, values, offsets, count)
        return self.take_reads()

    def finish(self):
        with nogil:
            close_family(self.state)
        return self.take_reads()

    cdef take_reads(self):
        if self.state.templates.failed:
            raise MemoryError
        cdef called_reads *out = &self.state.out
        text, mates = emptied(&out.text, np.uint8), []
        for end in range(2):
            offsets = np.concatenate([[0], emptied(&out.tag_ends[end], np.int64)])
            tags = Column(emptied(&out.tags[end], np.uint8), offsets)
            mates.append(Reads(text, emptied(&out.fields[end], READ_FIELDS), tags))
        return tuple(mates if len(mates[1].tags.data) else mates[:1])
