# distutils: sources = seal_py/formats/gzip_ranges/inflate.c
"""Finds and inflates deflate blocks, without the GIL. Positions count bits."""

from libc.stdint cimport int64_t, uint8_t

import numpy as np

cdef extern from "formats/gzip_ranges/inflate.h" nogil:
    enum:
        WINDOW_SYMBOLS, SPARE_SYMBOLS, MOST_TRAILERS

    ctypedef struct gzip_data:
        const uint8_t *bytes
        int64_t size
        int ends_file

    ctypedef struct gzip_trailer:
        int64_t text_before, crc32, length

    ctypedef struct inflated:
        void *symbols
        int symbol_bytes
        int64_t capacity, length
        gzip_trailer *trailers
        int trailer_count

    int64_t skip_member_header(gzip_data data, int64_t at)
    int64_t find_dynamic_block(gzip_data data, int64_t at, int64_t stop)
    int inflate_whole_blocks(gzip_data, int64_t *at, int64_t stop, int64_t wanted, inflated *out)

WINDOW = WINDOW_SYMBOLS


def first_block(const uint8_t[::1] head):
    """Where the first block of a file that starts with `head` does, or -1."""
    return skip_member_header(gzip_data(&head[0], head.shape[0], False), 0)


def guess_block(const uint8_t[::1] data, int64_t start, int64_t stop):
    """The first bit from `start` and before `stop` at which a dynamic block could start, or -1."""
    with nogil:
        start = find_dynamic_block(gzip_data(&data[0], data.shape[0], False), start, stop)
    return start


cdef class Inflater:
    """Inflates the blocks that follow `window`, into symbols of its type: uint8 or uint16."""

    cdef object symbols
    cdef inflated out
    cdef gzip_trailer found[MOST_TRAILERS]

    def __init__(self, window, int64_t most, bint keep_trailers=False):
        self.symbols = np.empty(WINDOW + most + SPARE_SYMBOLS, window.dtype)
        self.symbols[:WINDOW] = window
        cdef uint8_t[::1] raw = self.symbols.view(np.uint8)
        self.out = inflated(&raw[0], window.itemsize, len(self.symbols), 0, NULL, 0)
        if keep_trailers:
            self.out.trailers = self.found

    def inflate(
        self, const uint8_t[::1] data, bint ends_file, int64_t at, int64_t stop, int64_t wanted
    ):
        """Replace `text` by that of whole blocks from `at`: `wanted` symbols or more, unless a
        block is damaged or cut, or would pass `most`. Returns where they end, and whether that is
        the file's end, or a dynamic block at or after `stop`."""
        cdef bint arrived
        self.symbols[:WINDOW] = self.window
        with nogil:
            arrived = inflate_whole_blocks(
                gzip_data(&data[0], data.shape[0], ends_file), &at, stop, wanted, &self.out
            )
        return at, arrived

    @property
    def text(self):
        return self.symbols[WINDOW:WINDOW + self.out.length]

    @property
    def window(self):
        """What follows `text` may refer to this."""
        return self.symbols[self.out.length:WINDOW + self.out.length]

    @property
    def trailers(self):
        """Of each member that ends in `text`: where, its CRC-32, and its length modulo 2³²."""
        return [
            (each.text_before, each.crc32, each.length)
            for each in self.found[:self.out.trailer_count]
        ]
