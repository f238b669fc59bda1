# distutils: sources = seal_py/formats/*.c
"""BGZF blocks, many to a call and without the GIL.

A block is a gzip member: 12 bytes of header, extra fields among which `BC` gives the block's
size, a deflate stream, and the CRC-32 and length of the content.
"""

import numpy as np

from seal_py.core.wheel_symbols import address_in

from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t
from libc.string cimport memcmp, memcpy

cdef extern from "formats/repeats.h" nogil:
    ctypedef struct quick_deflater:
        pass

    size_t deflate_records(quick_deflater *, const uint8_t *, size_t, uint8_t *)
    size_t deflate_lines(quick_deflater *, const uint8_t *, size_t, uint8_t *)

cdef extern from "formats/fastq_deflate.h" nogil:
    ctypedef struct fastq_deflater:
        pass

    size_t deflate_fastq(fastq_deflater *, const uint8_t *, size_t, uint8_t *)

cdef enum Kind:
    ANYTHING, RECORDS, FASTQ, LINES

cdef enum:
    GZIP_HEADER = 12
    HEADER = 18
    FOOTER = 8
    STORED_HEADER = 5
    MAX_BLOCK = 65536
    # Bytes of content in a block: few enough to fit even when they don't compress.
    CONTENT = 0xff00
    # The level at which BAM records, FASTQ and lines get Seal's own encoders.
    FASTEST = 1

CONTENT_BYTES = CONTENT

cdef const char *HEADER_START = b"\x1f\x8b\x08\x04\0\0\0\0\0\xff\x06\0BC\x02\0"
# In place of the time in the header of each block of FASTQ, where no reader minds it. bcl2fastq
# writes no end-of-file block, so only this shows that one of our files was cut between blocks.
cdef const char *MARK = b"Seal"
FASTQ_MARK = MARK[:4]

ctypedef void *(*NewCompressor)(int) noexcept nogil
ctypedef void *(*NewDecompressor)() noexcept nogil
ctypedef void (*Free)(void *) noexcept nogil
ctypedef size_t (*Compress)(void *, const void *, size_t, void *, size_t) noexcept nogil
ctypedef int (*Decompress)(void *, const void *, size_t, void *, size_t, size_t *) noexcept nogil
ctypedef uint32_t (*Crc32)(uint32_t, const void *, size_t) noexcept nogil


cdef void *_function(str name) except NULL:
    return <void *><size_t>address_in("deflate._deflate", "libdeflate_" + name)


cdef NewCompressor new_compressor = <NewCompressor>_function("alloc_compressor")
cdef NewDecompressor new_decompressor = <NewDecompressor>_function("alloc_decompressor")
cdef Free free_compressor = <Free>_function("free_compressor")
cdef Free free_decompressor = <Free>_function("free_decompressor")
cdef Compress compress = <Compress>_function("deflate_compress")
cdef Decompress decompress = <Decompress>_function("deflate_decompress")
cdef Crc32 crc32 = <Crc32>_function("crc32")


cdef inline uint16_t get16(const uint8_t *at) noexcept nogil:
    return at[0] | at[1] << 8


cdef inline uint32_t get32(const uint8_t *at) noexcept nogil:
    return get16(at) | <uint32_t>get16(at + 2) << 16


cdef size_t store(const uint8_t *content, uint16_t size, uint8_t *out) noexcept nogil:
    cdef uint16_t complement = ~size
    out[0] = 1
    memcpy(out + 1, &size, 2)
    memcpy(out + 3, &complement, 2)
    memcpy(out + STORED_HEADER, content, size)
    return STORED_HEADER + size


cdef size_t frame(
    const uint8_t *content, uint32_t size, uint8_t *block, size_t deflated
) noexcept nogil:
    """Finish the block whose deflate stream is in place. With none, store the content."""
    if deflated == 0:
        deflated = store(content, size, block + HEADER)
    cdef uint16_t last = HEADER + deflated + FOOTER - 1
    cdef uint32_t crc = crc32(0, content, size)
    memcpy(block, HEADER_START, HEADER - 2)
    memcpy(block + HEADER - 2, &last, 2)
    memcpy(block + HEADER + deflated, &crc, 4)
    memcpy(block + HEADER + deflated + 4, &size, 4)
    return <size_t>last + 1


cdef class Deflater:
    """Makes blocks at one level, for one thread."""

    cdef int level
    cdef void *compressor
    cdef quick_deflater for_records, for_lines
    cdef fastq_deflater for_fastq

    def __cinit__(self, int level):
        self.level = level
        self.compressor = new_compressor(level)
        if self.compressor == NULL:
            raise MemoryError

    def __dealloc__(self):
        free_compressor(self.compressor)

    cdef size_t put_block(
        self, const uint8_t *content, size_t size, Kind kind, uint8_t *block
    ) noexcept nogil:
        cdef size_t deflated = 0
        if self.level == FASTEST and kind == RECORDS:
            deflated = deflate_records(&self.for_records, content, size, block + HEADER)
        elif self.level == FASTEST and kind == FASTQ:
            deflated = deflate_fastq(&self.for_fastq, content, size, block + HEADER)
        elif self.level == FASTEST and kind == LINES:
            deflated = deflate_lines(&self.for_lines, content, size, block + HEADER)
        elif self.level:
            deflated = compress(self.compressor, content, size, block + HEADER, size)
        cdef size_t framed = frame(content, size, block, deflated if deflated <= size else 0)
        if kind == FASTQ:
            memcpy(block + 4, MARK, 4)
        return framed

    def compress(self, const uint8_t[::1] content, *, bint fastq=False, bint lines=False):
        cdef Kind kind = FASTQ if fastq else LINES if lines else ANYTHING
        cdef int64_t start = 0, end = 0, size = content.shape[0]
        blocks = np.empty(room_for(size, size // CONTENT + 1), np.uint8)
        cdef uint8_t[::1] out = blocks
        with nogil:
            while start < size:
                end += self.put_block(&content[start], min(size - start, CONTENT), kind, &out[end])
                start += CONTENT
        return blocks[:end]

    def compress_records(self, records):
        """Blocks that cut a BAM record only if it is longer than one. Also returns the offsets of
        their contents and of themselves."""
        cdef const uint8_t[::1] content = records.data
        cdef const int64_t[::1] offsets = records.offsets
        cdef int64_t size = content.shape[0], most = 2 * (size // CONTENT) + 2
        blocks, bounds = np.empty(room_for(size, most), np.uint8), np.zeros((2, most + 1), np.int64)
        cdef uint8_t[::1] out = blocks
        cdef int64_t[:, ::1] at = bounds
        cdef int64_t start = 0, stop, row = 0, count = 0
        cdef Kind kind
        with nogil:
            while start < size:
                kind = RECORDS if offsets[row] == start else ANYTHING
                while offsets[row] < size and offsets[row + 1] - start <= CONTENT:
                    row += 1
                stop = offsets[row]
                if stop <= start:
                    stop, kind = start + CONTENT, ANYTHING
                at[1, count + 1] = at[1, count] + self.put_block(
                    &content[start], stop - start, kind, &out[at[1, count]]
                )
                count += 1
                at[0, count] = start = stop
        return blocks[: at[1, count]], bounds[0, : count + 1], bounds[1, : count + 1]


cdef int64_t room_for(int64_t size, int64_t blocks) noexcept:
    """Every block may be stored, and the last may first have been tried at twice that size."""
    return size + blocks * (HEADER + STORED_HEADER + FOOTER) + 2 * MAX_BLOCK


cdef int64_t block_size(const uint8_t *block, int64_t room) noexcept nogil:
    """0 if the block doesn't end within `room`, and -1 if this is no block."""
    if memcmp(block, HEADER_START, min(room, 4)):
        return -1
    if room < GZIP_HEADER or room < GZIP_HEADER + get16(block + 10):
        return 0
    cdef int64_t size, field = GZIP_HEADER, fields_end = GZIP_HEADER + get16(block + 10)
    while field + 6 <= fields_end:
        if memcmp(block + field, b"BC\x02\0", 4) == 0:
            size = get16(block + field + 4) + 1
            if size < fields_end + FOOTER:
                return -1
            if size > room:
                return 0
            return size if get32(block + size - 4) <= MAX_BLOCK else -1
        field += 4 + get16(block + field + 2)
    return -1


def find_blocks(const uint8_t[::1] data):
    """The offsets of the whole blocks at the start of `data` and of their contents, and whether
    what follows could be a block."""
    cdef int64_t i, size = 0, at = 0, count = 0, total = len(data)
    with nogil:
        while at < total:
            size = block_size(&data[at], total - at)
            if size <= 0:
                break
            at += size
            count += 1
    found = np.zeros((2, count + 1), np.int64)
    cdef int64_t[:, ::1] offsets = found
    for i in range(count):
        offsets[0, i + 1] = offsets[0, i] + block_size(&data[offsets[0, i]], at - offsets[0, i])
        offsets[1, i + 1] = offsets[1, i] + get32(&data[offsets[0, i + 1] - 4])
    return found[0], found[1], size >= 0


def inflate_blocks(const uint8_t[::1] data, const int64_t[::1] offsets, uint8_t[::1] out):
    """Inflate what `find_blocks` found. Returns how many blocks come before a corrupt one."""
    cdef Py_ssize_t done = 0, count = len(offsets) - 1
    cdef const uint8_t *stream
    cdef const uint8_t *footer
    cdef uint8_t *content = &out[0]
    cdef size_t size
    cdef void *decompressor = new_decompressor()
    if decompressor == NULL:
        raise MemoryError
    with nogil:
        while done < count:
            stream = &data[offsets[done]] + GZIP_HEADER + get16(&data[offsets[done] + 10])
            footer = &data[offsets[done + 1] - FOOTER]
            size = get32(footer + 4)
            if decompress(decompressor, stream, footer - stream, content, size, NULL):
                break
            if crc32(0, content, size) != get32(footer):
                break
            content += size
            done += 1
        free_decompressor(decompressor)
    return done
