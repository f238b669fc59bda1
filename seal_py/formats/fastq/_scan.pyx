# distutils: sources = seal_py/formats/fastq/scan.c
"""Finds, parses and pairs FASTQ records, without the GIL."""

from libc.stdint cimport INT64_MAX, UINT32_MAX, int64_t, uint8_t, uint32_t

import numpy as np

from seal_py.formats.reads import MAX_READ_LENGTH, READ_FIELDS

cdef extern from "formats/fastq/scan.h" nogil:
    enum:
        SCAN_STATES

    cpdef enum Fault "read_fault":
        READ_OK, NO_AT_SIGN, CUT_SHORT, BAD_NAME, NAME_TOO_LONG, READ_TOO_LONG, NO_PLUS_SIGN
        UNEQUAL_LENGTHS, BAD_BASE, BAD_QUALITY, OTHER_ENCODING

    ctypedef struct read_fields:
        uint32_t name

    ctypedef struct read_rules:
        int max_length
        uint8_t offset, highest_usual

    int64_t scan_records(
        const uint8_t *text, int64_t size, int64_t *at, int *state, int64_t limit, int64_t *ends
    )
    void scan_from_each_state(const uint8_t *text, int64_t size, int64_t (*outcomes)[2])
    int parse_read(uint8_t *text, int64_t start, int64_t end, read_rules rules, read_fields *read)
    int match_names(const uint8_t *a, read_fields *first, const uint8_t *b, read_fields *second)
    void prefetch "__builtin_prefetch"(const void *)

cdef enum:
    # A split's text has left the cache by the time that its task reads it.
    ROWS_AHEAD = 16
    USUAL_CACHE_LINES = 6


def skip_records(const uint8_t[::1] text, int state, int64_t limit=INT64_MAX):
    """Scan past `limit` records at most. Returns how many ended, the offset and the state."""
    cdef int64_t at = 0, found
    with nogil:
        found = scan_records(&text[0], text.shape[0], &at, &state, limit, NULL)
    return found, at, state


def scan_outcomes(const uint8_t[::1] text):
    """For each state that a scan may start in: the records that end, and the last state."""
    outcomes = np.empty((SCAN_STATES, 2), np.int64)
    cdef int64_t[:, ::1] rows = outcomes
    with nogil:
        scan_from_each_state(&text[0], text.shape[0], <int64_t (*)[2]>&rows[0, 0])
    return outcomes


def record_offsets(const uint8_t[::1] text):
    """0, then the end of each whole record; and whether another record has begun after those."""
    # The shortest record has four bytes. Pages that aren't reached cost nothing.
    offsets = np.empty(text.shape[0] // 4 + 1, np.int64)
    cdef int64_t[::1] ends = offsets
    cdef int64_t at = 0, found
    cdef int state = 0
    ends[0] = 0
    with nogil:
        found = scan_records(&text[0], text.shape[0], &at, &state, INT64_MAX, &ends[0] + 1)
    return offsets[:found + 1].copy(), state != 0


def parse_records(records, uint8_t offset, uint8_t highest_usual):
    """Each record's fields, or else the first faulty record's number and its fault."""
    cdef const uint8_t[::1] text = records.data
    cdef const int64_t[::1] offsets = records.offsets
    if text.shape[0] > UINT32_MAX:
        raise OverflowError("too much text for one batch of reads")
    fields = np.empty(len(records), READ_FIELDS)
    cdef uint8_t[::1] raw = fields.view(np.uint8)
    cdef read_fields *reads = <read_fields *>&raw[0]
    cdef read_rules rules = read_rules(MAX_READ_LENGTH, offset, highest_usual)
    cdef int64_t row = 0, line
    cdef int fault = 0
    with nogil:
        for row in range(offsets.shape[0] - 1):
            if row + ROWS_AHEAD < offsets.shape[0]:
                for line in range(USUAL_CACHE_LINES):
                    prefetch(&text[offsets[row + ROWS_AHEAD]] + 64 * line)
            fault = parse_read(
                <uint8_t *>&text[0], offsets[row], offsets[row + 1], rules, reads + row
            )
            if fault:
                break
    return fields, row, Fault(fault)


def first_unmatched(first, second):
    """The first row at which two Reads of equal length have different names, or -1."""
    cdef const uint8_t[::1] first_text = first.text, second_text = second.text
    cdef uint8_t[::1] first_raw = first.fields.view(np.uint8)
    cdef uint8_t[::1] second_raw = second.fields.view(np.uint8)
    cdef read_fields *a = <read_fields *>&first_raw[0]
    cdef read_fields *b = <read_fields *>&second_raw[0]
    cdef int64_t count = min(len(first), len(second)), row = 0
    with nogil:
        while row < count and match_names(&first_text[0], a + row, &second_text[0], b + row):
            row += 1
            if row + ROWS_AHEAD < count:
                prefetch(&first_text[a[row + ROWS_AHEAD].name])
                prefetch(&second_text[b[row + ROWS_AHEAD].name])
    return row if row < count else -1
