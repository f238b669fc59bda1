"""The limits and statuses of native/engine.h, and the names of native/filters.h."""


cdef extern from "calling/native/filters.h":
    enum:
        HARD_FILTERS

    ctypedef struct hard_filter:
        const char *name
        const char *description

    const hard_filter *FILTER_NAMES


FILTERS = {
    FILTER_NAMES[i].name.decode(): FILTER_NAMES[i].description.decode() for i in range(HARD_FILTERS)
}
MARGIN, LONGEST_READ = CALL_MARGIN, MAX_READ_LENGTH
UNSORTED, NO_QUALITIES, LONG_READ = CALL_UNSORTED, CALL_NO_QUALITIES, CALL_LONG_READ
UNKNOWN_CONTIG, WRONG_REFERENCE = CALL_UNKNOWN_CONTIG, CALL_WRONG_REFERENCE
