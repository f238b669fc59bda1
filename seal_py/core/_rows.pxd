from libc.stdint cimport int64_t, uint8_t, uint32_t

cdef extern from "core/rows.h" nogil:
    ctypedef struct row:
        const uint8_t *key
        const uint8_t *value
        uint32_t key_size, value_size

    ctypedef struct batch_view:
        uint8_t *keys
        uint8_t *values
        int64_t *key_offsets
        int64_t *value_offsets
        int64_t count

    void prefetch_row(const row *rows, const uint32_t *order, int64_t at, int64_t count)
    void prefetch_key(const row *rows, const uint32_t *order, int64_t at, int64_t count)
    void prefetch_value(const row *rows, const uint32_t *order, int64_t at, int64_t count)


cdef batch_view view_of(batch) except *
cdef allocate_batch(int64_t rows, int64_t key_bytes, int64_t value_bytes)


cdef class Rows:
    cdef row *rows
    cdef uint32_t[::1] ranked
    cdef int64_t size
    cdef object batches
    cdef readonly object order
