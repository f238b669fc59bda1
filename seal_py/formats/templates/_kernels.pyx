# distutils: sources = seal_py/formats/templates/*.c
"""Binds templates.h, which runs without the GIL."""

from libc.stdint cimport UINT32_MAX, int32_t, int64_t, uint8_t, uint64_t

from seal_py.core.buffers cimport address

import numpy as np

from seal_py.core.batch import Batch, Column
from seal_py.formats.reads import MAX_READ_LENGTH, READ_FIELDS, Reads

# Included, as two modules can't be built from one source at once.
cdef extern from "formats/alignments/sam_parse.c":
    pass

cdef extern from "formats/alignments/records.c":
    pass

cdef extern from "formats/templates/templates.h" nogil:
    cpdef enum:
        LANE_BYTES, KEY_PREFIX_BYTES, NO_LANE

    cpdef enum Oddity "oddity":
        HARD_CLIPPED, WITHOUT_QUALITIES, UNLISTED_GROUP

    enum:
        TAG_BYTES_PER_BYTE, TAG_SPARE_BYTES, ODDITIES, SUM_KINDS

    ctypedef struct read_fields:
        int name, bases
    ctypedef struct bam_record:
        pass
    ctypedef struct name_table:
        const uint8_t *text
        const int64_t *offsets
        const int32_t *numbers
        int64_t count
    ctypedef struct tagged_reads:
        const uint8_t *text
        const read_fields *fields
        uint8_t *tags
        int64_t *tag_offsets
    ctypedef struct lane_counts:
        pass
    ctypedef struct stripping:
        name_table groups
        int32_t other_lane
        int is_aligned, max_length
        lane_counts *lane_reads
        int64_t *oddities
    ctypedef struct keyed_reads:
        uint8_t *keys
        uint8_t *values
        int64_t *key_offsets
        int64_t *value_offsets
        int64_t count
    ctypedef struct joined_reads:
        uint8_t *text
        uint8_t *tags[2]
        read_fields *fields[2]
        int64_t *tag_offsets[2]
        int64_t count, text_size, pairs

    void tag_templates(const tagged_reads *mates, int mate_count, int64_t count, int copy_comments)
    bint c_are_mates "are_mates"(const uint8_t *text, read_fields a, read_fields b)
    int64_t c_pair_neighbours "pair_neighbours"(
        const uint8_t *, const read_fields *, int64_t, read_fields *, read_fields *
    )
    const char *strip_record(const bam_record *record, const stripping *rules, keyed_reads *out)
    int64_t c_join_mates "join_mates"(const keyed_reads *rows, joined_reads *out)
    void c_sum_rows "sum_rows"(const keyed_reads *rows, uint8_t *room, uint64_t *sums)
    void sum_fastq_reads(const tagged_reads *, int64_t, int, uint8_t *, uint64_t *)


class BadRow(ValueError):
    """Its arguments are the row, and perhaps what is wrong with it."""


cdef room(int64_t size, int64_t rows):
    """For a column. Pages that aren't reached cost nothing."""
    return np.empty(size, np.uint8), np.zeros(rows + 1, np.int64)


cdef filled(column, int64_t rows):
    data, offsets = column
    return Column(data[:offsets[rows]], offsets[:rows + 1])


cdef keyed_reads rows_of(keys, values, int64_t count) except *:
    return keyed_reads(
        <uint8_t *>address(keys[0]), <uint8_t *>address(values[0]),
        <int64_t *>address(keys[1]), <int64_t *>address(values[1]), count,
    )


def are_mates(reads, int64_t row):
    cdef const read_fields *fields = <read_fields *>address(reads.fields)
    if not 0 <= row < len(reads) - 1:
        return False
    return c_are_mates(<uint8_t *>address(reads.text), fields[row], fields[row + 1])


def pair_neighbours(reads):
    cdef int64_t count = len(reads), made
    first, second = np.empty(count, READ_FIELDS), np.empty(count, READ_FIELDS)
    cdef const uint8_t *text = <uint8_t *>address(reads.text)
    cdef const read_fields *fields = <read_fields *>address(reads.fields)
    cdef read_fields *firsts = <read_fields *>address(first)
    cdef read_fields *seconds = <read_fields *>address(second)
    with nogil:
        made = c_pair_neighbours(text, fields, count, firsts, seconds)
    if made < 0:
        raise BadRow(-1 - made)
    if made == count:
        return (reads,)
    return Reads(reads.text, first[:made]), Reads(reads.text, second[:made])


def with_tags(mates, bint copy_comments):
    cdef tagged_reads views[2]
    cdef int mate, mate_count = len(mates)
    cdef int64_t row, count = len(mates[0]), size = TAG_SPARE_BYTES * (count + 1)
    if mate_count > 2 or len(mates[mate_count - 1]) != count:
        raise ValueError("These are not mates")
    for mate in range(mate_count):
        views[mate].text = <uint8_t *>address(mates[mate].text)
        views[mate].fields = <read_fields *>address(mates[mate].fields)
        with nogil:
            for row in range(count):
                size += TAG_BYTES_PER_BYTE * (
                    views[mate].fields[row].bases - views[mate].fields[row].name
                )
    tags = [room(size, count) for _ in mates]
    for mate in range(mate_count):
        views[mate].tags = <uint8_t *>address(tags[mate][0])
        views[mate].tag_offsets = <int64_t *>address(tags[mate][1])
    with nogil:
        tag_templates(views, mate_count, count, copy_comments)
    return tuple(
        Reads(reads.text, reads.fields, filled(each, count)) if each[1][count] else reads
        for reads, each in zip(mates, tags)
    )


def strip_records(records, groups, bint is_aligned):
    cdef const uint8_t *data = <uint8_t *>address(records.data)
    cdef const int64_t[::1] offsets = records.offsets
    cdef int64_t row = 0, count = len(records)
    lane_reads = np.zeros((groups.lanes.max(initial=groups.other_lane) + 1, 2), np.int64)
    oddities = np.zeros(ODDITIES, np.int64)
    cdef name_table table = name_table(
        <uint8_t *>address(groups.ids.data), <int64_t *>address(groups.ids.offsets),
        <int32_t *>address(groups.lanes), len(groups.ids),
    )
    cdef stripping rules = stripping(
        table, groups.other_lane, is_aligned, MAX_READ_LENGTH,
        <lane_counts *>address(lane_reads), <int64_t *>address(oddities),
    )
    keys, values = room(len(records.data), count), room(len(records.data), count)
    cdef keyed_reads out = rows_of(keys, values, 0)
    cdef const char *problem = NULL
    with nogil:
        for row in range(count):
            problem = strip_record(<const bam_record *>(data + offsets[row]), &rules, &out)
            if problem:
                break
    if problem:
        raise BadRow(row, problem.decode())
    return Batch(filled(keys, out.count), filled(values, out.count)), lane_reads, oddities


def join_mates(batch):
    cdef int64_t bad, count = len(batch), size = 2 * batch.nbytes
    if size > UINT32_MAX:
        raise OverflowError("too much text for one batch of reads")
    cdef keyed_reads rows = rows_of(
        (batch.keys.data, batch.keys.offsets), (batch.values.data, batch.values.offsets), count
    )
    text, tags = np.empty(size, np.uint8), [room(size, count), room(size, count)]
    fields = [np.empty(count, READ_FIELDS), np.empty(count, READ_FIELDS)]
    cdef joined_reads out
    out.text, out.count, out.text_size, out.pairs = <uint8_t *>address(text), 0, 0, 0
    for mate in range(2):
        out.fields[mate] = <read_fields *>address(fields[mate])
        out.tags[mate] = <uint8_t *>address(tags[mate][0])
        out.tag_offsets[mate] = <int64_t *>address(tags[mate][1])
    with nogil:
        bad = c_join_mates(&rows, &out)
    if bad >= 0:
        raise BadRow(bad)
    return tuple([
        Reads(text[:out.text_size], fields[mate][:out.count], filled(tags[mate], out.count))
        for mate in range(2 if out.pairs else 1)
    ])


def sum_rows(batch, int lane_count):
    cdef keyed_reads rows = rows_of(
        (batch.keys.data, batch.keys.offsets), (batch.values.data, batch.values.offsets), len(batch)
    )
    sums = np.zeros((lane_count, SUM_KINDS), np.int64)
    cdef uint64_t *totals = <uint64_t *>address(sums)
    cdef uint8_t[::1] text = np.empty(2 * MAX_READ_LENGTH, np.uint8)
    with nogil:
        c_sum_rows(&rows, &text[0], totals)
    return sums


def sum_mates(mates):
    sums = np.zeros(SUM_KINDS, np.int64)
    cdef uint64_t *totals = <uint64_t *>address(sums)
    cdef uint8_t[::1] text = np.empty(MAX_READ_LENGTH, np.uint8)
    cdef tagged_reads view
    cdef int64_t count = len(mates[0])
    cdef int mate
    for mate, reads in enumerate(mates, len(mates) - 1):
        view.text, view.tags = <uint8_t *>address(reads.text), NULL
        view.fields = <read_fields *>address(reads.fields)
        if reads.tags:
            view.tags = <uint8_t *>address(reads.tags.data)
            view.tag_offsets = <int64_t *>address(reads.tags.offsets)
        with nogil:
            sum_fastq_reads(&view, count, mate, &text[0], totals)
    return sums
