"""From a contig's bins in a TBI or CSI to where each window's records lie in the file."""

from libc.stdint cimport INT64_MAX, int64_t, uint8_t, uint64_t
from libc.string cimport memcpy

import numpy as np

cdef enum:
    WINDOW_BITS = 14


cdef class Bins:
    cdef const uint8_t[::1] data
    cdef int64_t at
    cdef int leaf_bits, depth
    cdef bint is_csi

    def __init__(self, data, int64_t at, bint is_csi, int leaf_bits, int depth):
        if not (0 <= leaf_bits <= 30 and 0 <= depth <= 10):
            raise ValueError
        self.data, self.at, self.is_csi = data, at, is_csi
        self.leaf_bits, self.depth = leaf_bits, depth

    cdef int64_t take(self, int size) except -1 nogil:
        cdef uint64_t number = 0
        if self.at + size <= self.data.shape[0]:
            memcpy(&number, &self.data[self.at], size)
        self.at += size
        if self.at > self.data.shape[0] or number >= INT64_MAX:
            with gil:
                raise ValueError
        return number

    cdef int64_t start_of(self, int64_t number) noexcept nogil:
        """The bin's first position, or -1 for the bin that holds the contig's totals."""
        cdef int level
        for level in range(self.depth + 1):
            if number < 1LL << 3 * level:
                return number << self.leaf_bits + 3 * (self.depth - level)
            number -= 1LL << 3 * level
        return -1

    def next_contig(self, int64_t length):
        cdef int64_t bins = self.take(4), windows = (length >> WINDOW_BITS) + 2
        bounds = np.zeros((2, windows if bins else 0), np.int64)
        bounds[1] = INT64_MAX
        cdef int64_t[:, ::1] at = bounds
        cdef int64_t start, reach, chunks, offset, window, first = INT64_MAX, last = 0, _
        with nogil:
            for _ in range(bins):
                start = self.start_of(self.take(4))
                reach = self.take(8) if self.is_csi else 0
                chunks = self.take(4)
                if start < 0:
                    self.at += 16 * chunks
                    continue
                window = start + (1 << WINDOW_BITS) - 1 >> WINDOW_BITS
                if window < windows:
                    at[0, window] = max(at[0, window], reach)
                window = min(start >> WINDOW_BITS, windows - 2)
                for _ in range(chunks):
                    offset = self.take(8)
                    first, at[1, window] = min(first, offset), min(at[1, window], offset)
                    offset = self.take(8)
                    last = max(last, offset)
            for window in range(0 if self.is_csi else self.take(4)):
                offset = self.take(8)
                if bins and window < windows:
                    at[0, window] = offset
            if not last:
                with gil:
                    return None
            at[0, 0], at[1, windows - 1] = first, last
            for window in range(1, windows):
                at[0, window] = max(at[0, window], at[0, window - 1])
            for window in range(windows - 2, -1, -1):
                at[1, window] = min(at[1, window], at[1, window + 1])
        return bounds
