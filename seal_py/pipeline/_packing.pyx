# distutils: sources = seal_py/pipeline/packing.c
"""Bind the kernels of packing.h."""

from libc.stdint cimport int64_t, uint8_t, uint64_t

import numpy as np

from seal_py.core.batch import Column

cdef extern from "pipeline/packing.h" nogil:
    enum:
        MOST_PACKING_GROWTH

    ctypedef struct record_model:
        pass

    ctypedef struct stretch:
        pass

    ctypedef struct packed_genome:
        const uint64_t *bases
        const stretch *contigs

    ctypedef struct column:
        uint8_t *data
        int64_t *offsets
        int64_t count

    void choose_model(record_model *, column)
    void pack_records(packed_genome, const record_model *, column, column)
    int64_t unpacked_bound(const uint8_t *, int64_t)
    int64_t unpack_records(
        packed_genome, const record_model *, const uint8_t *, column, column, int64_t
    )

MODEL_BYTES = sizeof(record_model)


cdef column view_of(items) except *:
    cdef const uint8_t[::1] data = items.data
    cdef const int64_t[::1] offsets = items.offsets
    return column(<uint8_t *>&data[0], <int64_t *>&offsets[0], offsets.shape[0] - 1)


cdef packed_genome genome_of(index) except *:
    cdef const uint8_t[::1] file = index.file
    cdef int64_t bases = index.sections.packed, contigs = index.sections.contigs
    return packed_genome(<const uint64_t *>&file[bases], <const stretch *>&file[contigs])


def model_of(records):
    cdef record_model model
    choose_model(&model, view_of(records))
    return (<char *>&model)[:sizeof(model)]


def pack(records, index, const char *model):
    count = len(records)
    data = np.empty(len(records.data) + MOST_PACKING_GROWTH * count, np.uint8)
    offsets = np.empty(count + 1, np.int64)
    cdef packed_genome genome = genome_of(index)
    cdef column source = view_of(records), out = view_of(Column(data, offsets))
    with nogil:
        pack_records(genome, <const record_model *>model, source, out)
    data.resize(offsets[count], refcheck=False)  # A sort buffer counts no slack.
    return Column(data, offsets)


def unpack(batch, int64_t start, index, const uint8_t[::1] models, int64_t room):
    """The batch's records from row `start` on: about `room` bytes of them, and at least one."""
    cdef packed_genome genome = genome_of(index)
    cdef column keys = view_of(batch.keys), packed = view_of(batch.values)
    packed.offsets, packed.count = packed.offsets + start, packed.count - start
    room += unpacked_bound(packed.data + packed.offsets[0], packed.offsets[1] - packed.offsets[0])
    records = Column(np.empty(room, np.uint8), np.empty(packed.count + 1, np.int64))
    cdef column out = view_of(records)
    cdef int64_t count
    with nogil:
        count = unpack_records(
            genome, <const record_model *>&models[0], keys.data + keys.offsets[start],
            packed, out, room,
        )
    return Column(records.data[:out.offsets[count]], records.offsets[:count + 1])
