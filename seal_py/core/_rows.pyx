# distutils: sources = seal_py/core/sort.c
"""The shuffle's work on records in memory: sorting, gathering and hashing, without the GIL."""

from cpython.mem cimport PyMem_Free, PyMem_Malloc
from libc.stdint cimport UINT32_MAX, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcmp, memcpy

import numpy as np

from seal_py.core.batch import Batch, Column

cdef extern from "core/rows.h" nogil:
    int sort_rows(const row *rows, uint32_t count, uint32_t *order)


cdef batch_view view_of(batch) except *:
    """The caller keeps `batch` alive for as long as it uses the view."""
    cdef const uint8_t[::1] keys = batch.keys.data, values = batch.values.data
    cdef const int64_t[::1] key_offsets = batch.keys.offsets, value_offsets = batch.values.offsets
    return batch_view(
        <uint8_t *>&keys[0], <uint8_t *>&values[0],
        <int64_t *>&key_offsets[0], <int64_t *>&value_offsets[0], key_offsets.shape[0] - 1,
    )


cdef allocate_batch(int64_t rows, int64_t key_bytes, int64_t value_bytes):
    offsets = np.empty((2, rows + 1), np.int64)
    offsets[:, 0] = 0
    return Batch(
        Column(np.empty(key_bytes, np.uint8), offsets[0]),
        Column(np.empty(value_bytes, np.uint8), offsets[1]),
    )


cdef class Rows:
    """The records of some batches, in key order. Equal keys keep the order that they came in."""

    def __cinit__(self, batches, bint in_order=False):
        cdef int64_t count = sum(map(len, batches)), i
        cdef batch_view view
        cdef bint sorted_ok
        if count > UINT32_MAX:
            raise OverflowError("too many records for one sort")
        self.batches = list(batches)
        self.ranked = self.order = (np.arange if in_order else np.empty)(count, dtype=np.uint32)
        self.rows = <row *>PyMem_Malloc(count * sizeof(row))
        if not self.rows:
            raise MemoryError
        cdef row *cursor = self.rows
        for batch in batches:
            view = view_of(batch)
            with nogil:
                for i in range(view.count):
                    cursor.key = view.keys + view.key_offsets[i]
                    cursor.value = view.values + view.value_offsets[i]
                    cursor.key_size = view.key_offsets[i + 1] - view.key_offsets[i]
                    cursor.value_size = view.value_offsets[i + 1] - view.value_offsets[i]
                    cursor += 1
            self.size += view.key_offsets[view.count] + view.value_offsets[view.count]
        with nogil:
            sorted_ok = in_order or sort_rows(self.rows, count, &self.ranked[0])
        if not sorted_ok:
            raise MemoryError

    def __dealloc__(self):
        PyMem_Free(self.rows)

    def __len__(self):
        return self.ranked.shape[0]

    def gather(self, int64_t start, int64_t max_bytes):
        """Copy rows from `start` on into a batch, until it holds `max_bytes`."""
        cdef int64_t stop = start, count = self.ranked.shape[0], key_bytes = 0, value_bytes = 0, i
        cdef const row *source
        with nogil:
            while stop < count and key_bytes + value_bytes + 16 * (stop - start) < max_bytes:
                prefetch_row(self.rows, &self.ranked[0], stop, count)
                key_bytes += self.rows[self.ranked[stop]].key_size
                value_bytes += self.rows[self.ranked[stop]].value_size
                stop += 1
        batch = allocate_batch(stop - start, key_bytes, value_bytes)
        cdef batch_view out = view_of(batch)
        with nogil:
            for i in range(stop - start):
                prefetch_row(self.rows, &self.ranked[0], start + i, count)
                prefetch_key(self.rows, &self.ranked[0], start + i, count)
                prefetch_value(self.rows, &self.ranked[0], start + i, count)
                source = self.rows + self.ranked[start + i]
                memcpy(out.keys + out.key_offsets[i], source.key, source.key_size)
                memcpy(out.values + out.value_offsets[i], source.value, source.value_size)
                out.key_offsets[i + 1] = out.key_offsets[i] + source.key_size
                out.value_offsets[i + 1] = out.value_offsets[i] + source.value_size
        return batch


def hash_keys(keys):
    """A 32-bit hash of each key (FNV-1a, mixed), the same on every machine."""
    cdef const uint8_t[::1] data = keys.data
    cdef const int64_t[::1] offsets = keys.offsets
    result = np.empty(len(keys), np.uint32)
    cdef uint32_t[::1] hashes = result
    cdef int64_t i, at
    cdef uint64_t state
    with nogil:
        for i in range(hashes.shape[0]):
            state = 0xcbf29ce484222325ULL
            for at in range(offsets[i], offsets[i + 1]):
                state = (state ^ data[at]) * 0x100000001b3ULL
            hashes[i] = ((state ^ state >> 32) * 0x9e3779b97f4a7c15ULL) >> 32
    return result


def prefix_keys(keys, const uint32_t[::1] numbers):
    """Each key behind its number, as four big-endian bytes."""
    cdef const uint8_t[::1] data = keys.data
    cdef const int64_t[::1] offsets = keys.offsets
    cdef int64_t count = len(keys), i, byte
    if numbers.shape[0] != count:
        raise ValueError(f"{numbers.shape[0]} partition numbers for {count} keys")
    result = Column(np.empty(data.shape[0] + 4 * count, np.uint8), np.zeros(count + 1, np.int64))
    cdef uint8_t[::1] out = result.data
    cdef int64_t[::1] ends = result.offsets
    with nogil:
        for i in range(count):
            for byte in range(4):
                out[ends[i] + byte] = numbers[i] >> (24 - 8 * byte) & 0xff
            memcpy(&out[ends[i] + 4], &data[offsets[i]], offsets[i + 1] - offsets[i])
            ends[i + 1] = offsets[i + 1] + 4 * (i + 1)
    return result


def group_starts(keys, int64_t group_bytes=UINT32_MAX):
    """The rows of sorted `keys` whose first `group_bytes` differ from those of the row before."""
    cdef const uint8_t[::1] data = keys.data
    cdef const int64_t[::1] offsets = keys.offsets
    result = np.empty(len(keys), np.int64)
    cdef int64_t[::1] starts = result
    cdef int64_t found = 0, before = -1, size, i
    with nogil:
        for i in range(starts.shape[0]):
            size = min(offsets[i + 1] - offsets[i], group_bytes)
            if size != before or memcmp(&data[offsets[i]], &data[offsets[i - 1]], size):
                starts[found] = i
                found += 1
            before = size
    return result[:found]
