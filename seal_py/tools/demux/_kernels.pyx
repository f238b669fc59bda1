# distutils: sources = seal_py/tools/demux/*.c
"""Binds the demultiplexing kernels, and checks the sizes that they rely on."""

import numpy as np

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t
from libc.string cimport memcpy

from seal_py.core.buffers cimport address

from seal_py.formats.reads import READ_FIELDS


cdef extern from "tools/demux/demux.h" nogil:
    enum:
        MAX_READS, MAX_SPANS, MAX_INDEX, MAX_CYCLES, MAX_PREFIX, MAX_ADAPTER, MAX_RECORD
        STRIP_CYCLES, BUCKET_BASES, SLACK, QUALITY_FIGURES

    ctypedef struct read_fields:
        pass

    ctypedef struct barcode:
        pass

    ctypedef struct run_read:
        int first_cycle, cycles
        const uint8_t *text
        const read_fields *fields

    ctypedef struct cluster_set:
        int64_t count, stride
        run_read reads[MAX_READS]
        const uint8_t *calls
        const int32_t *xy
        char prefix[MAX_PREFIX]
        int prefix_length
        const uint8_t *failed

    ctypedef struct span:
        int read, start, length, reversed

    ctypedef struct barcode_pool:
        span spans[2]
        int parts
        const int32_t *part_starts
        const int32_t *bucket_starts
        const barcode *barcodes

    ctypedef struct trimming:
        const uint8_t *adapters
        int adapters_length, mask, stringency, least_overlap, least_length, least_real_bases

    ctypedef struct recipe:
        span body[MAX_SPANS]
        span umis[MAX_SPANS]
        span indexes[2]
        int read_number
        trimming trim

    void warm_up(const cluster_set *, const int64_t *, int64_t, const int32_t *)
    void fetch_index(const cluster_set *, int64_t, span, uint8_t *)
    void unpack_nibbles(const uint8_t *, int, const uint8_t *, int64_t, uint8_t *)
    void pick_calls(const uint8_t *, const uint32_t *, int64_t, uint8_t *)
    void transpose_strip(const uint8_t *, int64_t, int64_t, uint8_t *, int64_t)
    void match_clusters(const cluster_set *, const barcode_pool *, int, int32_t *, uint8_t *)
    uint8_t *write_record(const cluster_set *, int64_t, const recipe *, int, uint8_t *, int64_t *)
    void describe_read(
        const uint8_t *, const read_fields *, int32_t *, uint8_t *, read_fields *, read_fields *
    )

MOST_READS, MOST_SPANS, LONGEST_INDEX = MAX_READS, MAX_SPANS, MAX_INDEX
LONGEST_ADAPTER, STRIP, BASES_IN_BUCKET = MAX_ADAPTER, STRIP_CYCLES, BUCKET_BASES
FIGURES = QUALITY_FIGURES

# Clusters whose rows fill a third of the first cache.
cdef enum:
    WARMED_AT_ONCE = 32


cdef require(bint condition):
    if not condition:
        raise ValueError("A demultiplexing kernel was given arrays that don't fit")


cdef set_spans(span *target, int room, spans, int longest):
    require(len(spans) <= room)
    for i in range(room):
        read, start, length, turned = spans[i] if i < len(spans) else (0, 0, 0, False)
        require(0 <= read < MAX_READS and start >= 0 and 0 <= length <= longest)
        target[i].read, target[i].start = read, start
        target[i].length, target[i].reversed = length, turned


def unpack(const uint8_t[::1] data, int skip, const uint8_t[::1] table, uint8_t[::1] calls):
    """Fill `calls` from CBCL's half bytes, but for the first `skip`."""
    cdef int64_t count = len(calls)
    require(len(table) == 16 and 0 <= skip <= 1 and 2 * len(data) >= skip + count)
    with nogil:
        unpack_nibbles(&data[0], skip, &table[0], count, &calls[0])


def pick(const uint8_t[::1] data, const uint32_t[::1] picks, uint8_t[::1] calls):
    """`calls[:] = data[picks]`, where `picks` ascend."""
    cdef int64_t count = len(picks)
    require(len(calls) == count and (not count or picks[count - 1] < len(data)))
    with nogil:
        pick_calls(&data[0], &picks[0], count, &calls[0])


def transpose(const uint8_t[:, ::1] strip, int64_t count, uint8_t[:, ::1] rows, int first_cycle):
    """`rows[:count, first_cycle:][:, :STRIP] = strip.T[:count]`, and up to 15 rows more."""
    require(strip.shape[0] == STRIP_CYCLES and 0 <= first_cycle <= rows.shape[1] - STRIP_CYCLES)
    require(((count + 15) & ~15) <= min(strip.shape[1], rows.shape[0]))
    with nogil:
        transpose_strip(&strip[0, 0], strip.shape[1], count, &rows[0, first_cycle], rows.shape[1])


def describe_reads(reads):
    """From each read's first line: its lane or 0, whether it failed, and its two indexes."""
    cdef int64_t i, count = len(reads)
    lane_array, failed_array = np.empty(count, np.int32), np.empty(count, np.bool_)
    indexes = np.empty((2, count), READ_FIELDS)
    cdef const uint8_t *text = <uint8_t *>address(reads.text)
    cdef const read_fields *fields = <read_fields *>address(reads.fields)
    cdef int32_t *lanes = <int32_t *>address(lane_array)
    cdef uint8_t *failed = <uint8_t *>address(failed_array)
    cdef read_fields *found = <read_fields *>address(indexes)
    with nogil:
        for i in range(count):
            describe_read(text, &fields[i], &lanes[i], &failed[i], &found[i], &found[count + i])
    return lane_array, failed_array, indexes


cdef class Pool:
    """Look-up tables for barcodes in the same cycles. `barcodes.py` builds them."""

    cdef barcode_pool pool
    cdef tuple arguments

    def __init__(self, spans, part_starts, bucket_starts, barcodes):
        self.arguments = spans, part_starts, bucket_starts, barcodes
        require(barcodes.itemsize == sizeof(barcode))
        set_spans(self.pool.spans, 2, spans, MAX_INDEX)
        self.pool.parts = len(bucket_starts)
        self.pool.part_starts = <int32_t *>address(part_starts)
        self.pool.bucket_starts = <int32_t *>address(bucket_starts)
        self.pool.barcodes = <barcode *>address(barcodes)

    def __reduce__(self):
        return Pool, self.arguments


cdef class Recipe:
    """How to write the records of one FASTQ file."""

    cdef recipe how
    cdef bytes adapters

    def __init__(self, read, layout):
        set_spans(self.how.body, MAX_SPANS, read.body, MAX_CYCLES)
        set_spans(self.how.umis, MAX_SPANS, layout.umis, MAX_CYCLES)
        set_spans(self.how.indexes, 2, layout.indexes, MAX_INDEX)
        self.how.read_number = int(read.label[1])
        require(all(len(adapter) <= MAX_ADAPTER for adapter in read.adapters))
        self.adapters = "".join([adapter + "+" for adapter in read.adapters]).encode()
        self.how.trim.adapters = self.adapters
        self.how.trim.adapters_length = len(self.adapters)
        self.how.trim.mask = layout.trimming.mask
        self.how.trim.stringency = round(1000 * layout.trimming.stringency)
        self.how.trim.least_overlap = layout.trimming.least_overlap
        self.how.trim.least_length = layout.trimming.least_length
        self.how.trim.least_real_bases = layout.trimming.least_real_bases


cdef class Clusters:
    """Clusters of one lane, as rows of calls or as FASTQ records."""

    cdef cluster_set set
    cdef object kept_alive

    @staticmethod
    def of_calls(calls, cycles, bytes name_prefix, xy):
        cdef Clusters self = Clusters()
        require(len(cycles) <= MAX_READS and sum(cycles) <= calls.shape[1])
        require(len(calls) > len(xy) and calls.shape[1] >= SLACK and xy.dtype == np.int32)
        require(len(name_prefix) <= MAX_PREFIX)
        self.kept_alive = calls, xy
        self.set.count, self.set.stride = len(xy), calls.shape[1]
        self.set.calls, self.set.xy = <uint8_t *>address(calls), <int32_t *>address(xy)
        self.set.prefix_length = len(name_prefix)
        memcpy(self.set.prefix, <char *>name_prefix, len(name_prefix))
        for i, count in enumerate(cycles):
            self.set.reads[i].first_cycle, self.set.reads[i].cycles = sum(cycles[:i]), count
        return self

    @staticmethod
    def of_reads(reads, failed):
        cdef Clusters self = Clusters()
        require(0 < len(reads) <= MAX_READS and all(len(each) == len(failed) for each in reads))
        self.kept_alive = reads, failed
        self.set.count, self.set.failed = len(failed), <uint8_t *>address(failed)
        for i in range(MAX_READS):
            each = reads[min(i, len(reads) - 1)]
            self.set.reads[i].text = <uint8_t *>address(each.text)
            self.set.reads[i].fields = <read_fields *>address(each.fields)
        return self

    def __len__(self):
        return self.set.count

    def match(self, list pools, int32_t no_row):
        """Each cluster's row or `no_row`, and the mismatches in its worse index."""
        rows, errors = np.full(len(self), no_row, np.int32), np.zeros(len(self), np.uint8)
        cdef int count = len(pools)
        space = np.empty(count * sizeof(barcode_pool), np.uint8)
        cdef barcode_pool *tables = <barcode_pool *>address(space)
        for i, pool in enumerate(pools):
            tables[i] = (<Pool?>pool).pool
        cdef int32_t *row_data = <int32_t *>address(rows)
        cdef uint8_t *error_data = <uint8_t *>address(errors)
        with nogil:
            match_clusters(&self.set, tables, count, row_data, error_data)
        return rows, errors

    def bases(self, where, const int64_t[::1] members):
        """The letters of an index, with a row for each of the clusters `members`."""
        cdef span wanted
        set_spans(&wanted, 1, [where], MAX_INDEX)
        letters = np.empty((len(members), wanted.length), np.uint8)
        cdef uint8_t *out = <uint8_t *>address(letters)
        cdef uint8_t one[MAX_INDEX + SLACK]
        cdef int64_t i
        with nogil:
            for i in range(members.shape[0]):
                fetch_index(&self.set, members[i], wanted, one)
                memcpy(out + i * wanted.length, one, wanted.length)
        return letters

    def write(
        self,
        const int64_t[::1] members,
        const int32_t[::1] rows,
        tuple recipes,
        int first_row,
        int sample_number,
        int64_t[:, ::1] figures,
        uint8_t[::1] text,
    ):
        """Write records for the first of `members` into `text`: how many, and how many bytes.

        A cluster of row `first_row + i` follows `recipes[i]`, and adds to `figures[first_row + i]`.
        """
        require(len(text) >= MAX_RECORD and figures.shape[1] == QUALITY_FIGURES)
        space = np.empty(len(recipes), np.uintp)
        cdef const recipe **hows = <const recipe **>address(space)
        for i, each in enumerate(recipes):
            hows[i] = &(<Recipe?>each).how
        cdef uint8_t *out = &text[0]
        cdef uint8_t *full = out + len(text) - MAX_RECORD
        cdef int64_t done = 0, cluster, count = len(members)
        cdef int32_t row
        with nogil:
            while done < count and out <= full:
                if self.set.calls and done % WARMED_AT_ONCE == 0:
                    warm_up(&self.set, &members[done], min(WARMED_AT_ONCE, count - done), &rows[0])
                cluster = members[done]
                row = rows[cluster]
                out = write_record(
                    &self.set, cluster, hows[row - first_row], sample_number, out, &figures[row, 0]
                )
                done += 1
        return done, out - &text[0]
