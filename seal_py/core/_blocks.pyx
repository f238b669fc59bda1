# distutils: sources = seal_py/core/merge.c seal_py/core/planes.c
"""A spill's blocks: packing sorted rows into them and merging them again, without the GIL.

A block is one checksummed zstd frame. It holds little-endian 32-bit numbers, and bytes:

    count | each key's size | each value's size | keys | values

At the level `STORED` the frame ends after the keys, and is laid out as in planes.c. The values
follow as they are, in a frame of the kind that zstd skips, and a merge reads them where they lie:

    magic | size of the rest | CRC-32 of the values | values
"""

from cpython.mem cimport PyMem_Calloc, PyMem_Free
from libc.errno cimport EINTR, ENOENT, errno
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy
from posix.fcntl cimport O_CLOEXEC, O_RDONLY, open as open_file
from posix.unistd cimport close, pread

from seal_py.core._rows cimport (
    Rows, allocate_batch, batch_view, prefetch_key, prefetch_row, prefetch_value, row, view_of,
)

import os

import numpy as np

from seal_py.core.batch import Batch, Column
from seal_py.core.wheel_symbols import address_in

cdef extern from "core/rows.h" nogil:
    ctypedef struct merge_cursor:
        const uint32_t *key_size
        const uint32_t *value_size
        uint32_t rows_left

    ctypedef struct contender:
        pass

    ctypedef struct merger:
        merge_cursor *cursors
        contender *tree
        uint32_t count, unfinished, key_skip
        merge_cursor low, high

    ctypedef struct merge_room:
        int64_t rows, key_bytes, value_bytes

    void merge_bound(merge_cursor *bound, const uint8_t *key, const uint32_t *size)
    int merge_push(merger *m, uint32_t cursor, const uint8_t *block, int64_t size,
                   const uint8_t *values, int64_t value_bytes)
    const merge_cursor *merge_first(merger *m)
    int64_t merge_into(merger *m, batch_view *out, merge_room room)
    void to_planes(uint8_t *planes, const uint8_t *block, int64_t size)
    void from_planes(uint8_t *block, const uint8_t *planes, int64_t size)

# Levels of a spill. LIGHT keeps the scratch disk near the size of the finished file; FAST finds
# repeats but codes no entropy, like LZ4; STORED is for values that are compressed already.
LIGHT, FAST, STORED = 1, -3, -100_000

cdef enum:
    # Rows from which a merged batch's share of keys and values is judged.
    ROOM_SAMPLE_ROWS = 64
    # A frame that claims to be larger is damaged. A block passes its usual size by one record.
    MAX_BLOCK_BYTES = 1 << 30
    VALUES_MAGIC = 0x184D2A50
    VALUES_HEAD = 12
    # From `ZSTD_cParameter`, in zstd's stable interface.
    LEVEL = 100
    HASH_LOG = 102
    MIN_MATCH = 105
    CHECKSUM = 201

ctypedef void *(*NewContext)() noexcept nogil
ctypedef size_t (*FreeContext)(void *) noexcept nogil
ctypedef size_t (*SetParameter)(void *, int, int) noexcept nogil
ctypedef size_t (*Transform)(void *, void *, size_t, const void *, size_t) noexcept nogil
ctypedef size_t (*Bound)(size_t) noexcept nogil
ctypedef uint64_t (*FrameSize)(const void *, size_t) noexcept nogil
ctypedef unsigned (*IsError)(size_t) noexcept nogil
ctypedef uint32_t (*Crc32)(uint32_t, const void *, size_t) noexcept nogil


cdef void *zstd(str name) except NULL:
    return <void *><size_t>address_in("zstandard._cffi", "ZSTD_" + name)


cdef NewContext new_compressor = <NewContext>zstd("createCCtx")
cdef NewContext new_decompressor = <NewContext>zstd("createDCtx")
cdef FreeContext free_compressor = <FreeContext>zstd("freeCCtx")
cdef FreeContext free_decompressor = <FreeContext>zstd("freeDCtx")
cdef SetParameter set_parameter = <SetParameter>zstd("CCtx_setParameter")
cdef Transform compress = <Transform>zstd("compress2")
cdef Transform decompress = <Transform>zstd("decompressDCtx")
cdef Bound compress_bound = <Bound>zstd("compressBound")
cdef FrameSize frame_size = <FrameSize>zstd("findFrameCompressedSize")
cdef FrameSize content_size = <FrameSize>zstd("getFrameContentSize")
cdef IsError is_error = <IsError>zstd("isError")
cdef Crc32 crc32 = <Crc32><size_t>address_in("deflate._deflate", "libdeflate_crc32")

ctypedef struct buffer:
    uint8_t *data
    size_t capacity


cdef bint reserve(buffer *space, size_t size) noexcept nogil:
    """The content is lost if it has to grow."""
    if size >= space.capacity:
        free(space.data)
        space.capacity = size + size // 8 + 1
        space.data = <uint8_t *>malloc(space.capacity)
    return space.data != NULL


cdef inline int64_t packed_bound(int64_t size) noexcept nogil:
    return compress_bound(size + 1024) + VALUES_HEAD


cdef class Packer:
    """Yields the rows as even blocks of about `block_bytes`, some `batch_bytes` of them at a time.

    Each item is the frames, their sizes, their contents' sizes, and their first and last keys.
    """

    cdef Rows rows
    cdef void *compressor
    cdef buffer block, planes
    cdef bint stores
    cdef int64_t start, left, block_bytes, batch_bytes

    def __cinit__(self, Rows rows, int level, int64_t block_bytes, int64_t batch_bytes):
        self.rows, self.batch_bytes, self.left = rows, batch_bytes, rows.size + 8 * len(rows)
        self.block_bytes = self.left // (self.left // block_bytes + 1) + 1
        self.compressor = new_compressor()
        if not self.compressor:
            raise MemoryError
        self.stores = level == STORED
        set_parameter(self.compressor, LEVEL, FAST if self.stores else level)
        set_parameter(self.compressor, CHECKSUM, 1)
        # Neighbouring records share long strings or none. Seeking only those, in a table that fits
        # the L1 cache, takes 60% of the time of zstd's level 1, for a spill 2% larger.
        set_parameter(self.compressor, MIN_MATCH, 7)
        set_parameter(self.compressor, HASH_LOG, 11)

    def __dealloc__(self):
        free_compressor(self.compressor)
        free(self.block.data)
        free(self.planes.data)

    def __iter__(self):
        return self

    def __next__(self):
        if not self.left:
            raise StopIteration
        cdef int64_t most = min(self.left, 4 * self.batch_bytes) // self.block_bytes + 1
        cdef int64_t size, stop, used = 0, count = 0
        stop = self.block_end(&size)
        cdef int64_t room = min(self.left, self.batch_bytes) + packed_bound(size)
        frames, table = np.empty(room, np.uint8), np.empty((4, most), np.int64)
        cdef uint8_t[::1] out = frames
        cdef int64_t[:, ::1] facts = table
        cdef int64_t packed
        with nogil:
            while self.left and count < most and used + packed_bound(size) <= room:
                if not reserve(&self.block, size):
                    raise MemoryError
                packed = self.pack(stop, size, &out[used], room - used)
                facts[0, count], facts[1, count] = packed, size
                facts[2, count], facts[3, count] = self.start, stop - 1
                used, count = used + packed, count + 1
                self.start, self.left = stop, self.left - (size - 4)
                stop = self.block_end(&size)
        first_keys, last_keys = self.keys_of(facts[2, :count]), self.keys_of(facts[3, :count])
        return frames[:used], table[0, :count], table[1, :count], first_keys, last_keys

    cdef inline const row *at(self, int64_t rank) noexcept nogil:
        return self.rows.rows + self.rows.ranked[rank]

    cdef int64_t block_end(self, int64_t *size) noexcept nogil:
        """The row after the next block, whose `size` it sets."""
        cdef int64_t stop = self.start, held = 0
        while held < min(self.block_bytes, self.left):
            prefetch_row(self.rows.rows, &self.rows.ranked[0], stop, self.rows.ranked.shape[0])
            held += <int64_t>8 + self.at(stop).key_size + self.at(stop).value_size
            stop += 1
        size[0] = 4 + held
        return stop

    cdef int64_t pack(self, int64_t stop, int64_t size, uint8_t *out, int64_t room) except -1 nogil:
        """Write the next block, whose content has `size` bytes. Returns its own size."""
        cdef int64_t head = self.gather_keys(stop), packed
        if not self.stores:
            self.gather_values(stop, self.block.data + head)
            packed = compress(self.compressor, out, room, self.block.data, size)
        elif reserve(&self.planes, head):
            to_planes(self.planes.data, self.block.data, head)
            packed = compress(self.compressor, out, room, self.planes.data, head)
        else:
            raise MemoryError
        if is_error(packed):
            raise MemoryError
        if not self.stores:
            return packed
        cdef uint8_t *values = out + packed + VALUES_HEAD
        self.gather_values(stop, values)
        cdef uint32_t[3] numbers = [VALUES_MAGIC, 4 + size - head, crc32(0, values, size - head)]
        memcpy(out + packed, numbers, VALUES_HEAD)
        return packed + VALUES_HEAD + size - head

    cdef int64_t gather_keys(self, int64_t stop) noexcept nogil:
        cdef uint32_t *numbers = <uint32_t *>self.block.data
        cdef int64_t count = stop - self.start, i
        cdef uint8_t *keys = self.block.data + 4 + 8 * count
        cdef const row *source
        numbers[0] = count
        for i in range(count):
            prefetch_key(self.rows.rows, &self.rows.ranked[0], self.start + i, stop)
            source = self.at(self.start + i)
            numbers[1 + i], numbers[1 + count + i] = source.key_size, source.value_size
            memcpy(keys, source.key, source.key_size)
            keys += source.key_size
        return keys - self.block.data

    cdef void gather_values(self, int64_t stop, uint8_t *values) noexcept nogil:
        cdef int64_t i
        for i in range(self.start, stop):
            prefetch_value(self.rows.rows, &self.rows.ranked[0], i, stop)
            memcpy(values, self.at(i).value, self.at(i).value_size)
            values += self.at(i).value_size

    cdef list keys_of(self, const int64_t[:] ranks):
        cdef int64_t i
        return [self.at(ranks[i]).key[:self.at(ranks[i]).key_size] for i in range(ranks.shape[0])]


class BadBlock(ValueError):
    """A block is damaged or missing. Its argument is the stream's number."""


cdef class LocalBlocks:
    """A stream that a merge reads without the GIL: the blocks between a local file's `offsets`,
    up to `read_bytes` at a time. No file stays open in between."""

    cdef bytes name
    cdef const char *path
    cdef const int64_t[::1] offsets
    cdef int64_t read_bytes, done
    cdef buffer frames

    def __cinit__(self, path, offsets, int64_t read_bytes):
        self.path = self.name = os.fsencode(path)
        self.offsets, self.read_bytes = offsets, read_bytes

    def __dealloc__(self):
        free(self.frames.data)

    cdef int64_t read(self, uint32_t number) except -1 nogil:
        """Fill `frames`, and return how many bytes it got: 0 at the end."""
        cdef int64_t start = self.offsets[self.done], last = self.offsets.shape[0] - 1
        if self.done == last:
            return 0
        self.done += 1
        while self.done < last and self.offsets[self.done + 1] - start <= self.read_bytes:
            self.done += 1
        cdef int64_t size = self.offsets[self.done] - start
        if not reserve(&self.frames, size):
            raise MemoryError
        cdef int error = EINTR
        while error == EINTR:
            error = read_part(self.path, start, size, self.frames.data)
        if error:
            with gil:
                if error == ENOENT:
                    raise BadBlock(number)
                raise OSError(error, os.strerror(error), os.fsdecode(self.name))
        return size


cdef int read_part(const char *path, int64_t start, int64_t size, uint8_t *out) noexcept nogil:
    """Returns 0 or an `errno`, which is ENOENT too if the file ends early."""
    cdef int file = open_file(path, O_RDONLY | O_CLOEXEC)
    if file < 0:
        return errno
    cdef int64_t got = pread(file, out, size, start)
    cdef int error = errno if got < 0 else ENOENT if got < size else 0
    close(file)
    return error


# A stream's frames that have been read but not opened, and the block that its cursor is in.
ctypedef struct source:
    void *local  # Its LocalBlocks, or NULL.
    const uint8_t *frames
    size_t frame_bytes
    buffer block


cdef bint take_values(
    source *stream, size_t packed, const uint8_t **values, uint32_t *size
) noexcept nogil:
    """Pass the frame of `packed` bytes, and any stored values behind it. False if those are bad."""
    cdef uint32_t[3] numbers = [0, 0, 0]
    cdef size_t left = stream.frame_bytes - packed
    if left >= VALUES_HEAD:
        memcpy(numbers, stream.frames + packed, VALUES_HEAD)
    if numbers[0] == VALUES_MAGIC:
        values[0], size[0] = stream.frames + packed + VALUES_HEAD, numbers[1] - 4
        if size[0] > left - VALUES_HEAD or crc32(0, values[0], size[0]) != numbers[2]:
            return False
        packed += VALUES_HEAD + size[0]
    stream.frames, stream.frame_bytes = stream.frames + packed, stream.frame_bytes - packed
    return True


cdef class Merge:
    """Sorted streams as one stream of batches, of the keys from `low` up to `high`.

    A stream yields one or more whole frames at a time. Of equal keys, an earlier stream's go first.
    """

    cdef merger state
    cdef source *sources
    cdef void *decompressor
    cdef buffer planes
    cdef list streams, held
    cdef bytes low, high
    cdef uint32_t low_size, high_size
    cdef int64_t batch_bytes

    def __cinit__(
        self, streams, int64_t batch_bytes, bytes low=None, bytes high=None, uint32_t key_skip=0
    ):
        self.streams = [each if type(each) is LocalBlocks else iter(each) for each in streams]
        self.held = [None] * len(self.streams)
        self.batch_bytes = batch_bytes
        self.state.key_skip = key_skip
        if low is not None:
            self.low, self.low_size = low, len(low)
            merge_bound(&self.state.low, low, &self.low_size)
        if high is not None:
            self.high, self.high_size = high, len(high)
            merge_bound(&self.state.high, high, &self.high_size)
        self.state.cursors = <merge_cursor *>PyMem_Calloc(len(self.streams), sizeof(merge_cursor))
        self.state.tree = <contender *>PyMem_Calloc(len(self.streams), sizeof(contender))
        self.sources = <source *>PyMem_Calloc(len(self.streams), sizeof(source))
        self.decompressor = new_decompressor()
        if not (self.state.cursors and self.state.tree and self.sources and self.decompressor):
            raise MemoryError
        self.state.count = len(self.streams)
        cdef uint32_t number
        for number, stream in enumerate(self.streams):
            if type(stream) is LocalBlocks:
                self.sources[number].local = <void *>stream
        with nogil:
            for number in range(self.state.count):
                self.open_next_block(number)

    def __dealloc__(self):
        cdef uint32_t number
        for number in range(self.state.count):
            free(self.sources[number].block.data)
        free_decompressor(self.decompressor)
        PyMem_Free(self.sources)
        PyMem_Free(self.state.cursors)
        PyMem_Free(self.state.tree)
        free(self.planes.data)

    cdef bint read_frames(self, uint32_t number) except -1 with gil:
        self.held[number] = None
        cdef bytes frames = next(self.streams[number], None)
        if frames is not None:
            self.held[number] = frames
            self.sources[number].frames, self.sources[number].frame_bytes = frames, len(frames)
        return frames is not None

    cdef int open_next_block(self, uint32_t number) except -1 nogil:
        cdef source *stream = self.sources + number
        cdef buffer *block = &stream.block
        if not stream.frame_bytes and stream.local:
            stream.frame_bytes = (<LocalBlocks>stream.local).read(number)
            stream.frames = (<LocalBlocks>stream.local).frames.data
            if not stream.frame_bytes:
                return 0
        elif not stream.frame_bytes and not self.read_frames(number):
            return 0
        cdef const uint8_t *frame = stream.frames
        cdef size_t packed = frame_size(frame, stream.frame_bytes)
        cdef uint64_t size = content_size(frame, stream.frame_bytes)
        cdef const uint8_t *values = NULL
        cdef uint32_t value_bytes = 0
        cdef bint whole = (
            not is_error(packed)
            and size <= MAX_BLOCK_BYTES
            and take_values(stream, packed, &values, &value_bytes)
        )
        cdef buffer *content = &self.planes if values else block
        if whole and not (reserve(block, size) and reserve(content, size)):
            raise MemoryError
        whole = whole and decompress(self.decompressor, content.data, size, frame, packed) == size
        if whole and values:
            from_planes(block.data, content.data, size)
        if not (whole and merge_push(&self.state, number, block.data, size, values, value_bytes)):
            with gil:
                raise BadBlock(number)
        return 0

    cdef merge_room room(self) noexcept:
        """About `batch_bytes`, shared out as in the first cursor's next rows, of which one fits."""
        cdef const merge_cursor *first = merge_first(&self.state)
        cdef int64_t count = min(<int64_t>first.rows_left, ROOM_SAMPLE_ROWS)
        cdef int64_t keys = 0, values = 0, i
        for i in range(count):
            keys += first.key_size[i]
            values += first.value_size[i]
        cdef double scale = <double>self.batch_bytes / (keys + values + 16 * count)
        return merge_room(
            <int64_t>(count * scale) + 1,
            <int64_t>(keys * scale) + first.key_size[0],
            <int64_t>(values * scale) + first.value_size[0],
        )

    def __iter__(self):
        return self

    def __next__(self):
        while self.state.unfinished:
            if len(batch := self.next_batch()):
                return batch
        raise StopIteration

    cdef next_batch(self):
        cdef merge_room room = self.room()
        batch = allocate_batch(room.rows, room.key_bytes, room.value_bytes)
        cdef batch_view out = view_of(batch)
        cdef int64_t ended
        out.count = 0
        with nogil:
            while (ended := merge_into(&self.state, &out, room)) >= 0:
                self.open_next_block(ended)
        return Batch(
            Column(batch.keys.data[:out.key_offsets[out.count]],
                   batch.keys.offsets[:out.count + 1]),
            Column(batch.values.data[:out.value_offsets[out.count]],
                   batch.values.offsets[:out.count + 1]),
        )
