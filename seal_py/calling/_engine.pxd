"""native/engine.h and native/lines.h, for a model's binding, which compiles their C files."""

from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize
from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memcpy

from seal_py.core.buffers cimport address


cdef extern from "calling/native/lines.h" nogil:
    enum:
        CALL_MARGIN
        MAX_READ_LENGTH
        CALL_NO_MEMORY
        CALL_UNSORTED
        CALL_NO_QUALITIES
        CALL_LONG_READ
        CALL_UNKNOWN_CONTIG
        CALL_WRONG_REFERENCE

    ctypedef struct call_settings:
        const void *reference
        const void *contigs
        const char *names
        const void *targets
        const void *primers
        int64_t target_count, primer_count, own_start, own_end
        bint pcr_free, is_amplicon, plain_kernels

    ctypedef struct line_rows:
        const void *items
        int count

    ctypedef struct vcf_lines:
        const char *text
        size_t text_size
        line_rows rows

    ctypedef struct stream

    int stream_add(
        stream *, const uint8_t *records, const int64_t *offsets, const uint8_t *samples, int64_t
    )
    int stream_finish(stream *)
    int64_t stream_failed_row(const stream *)
    int stream_contig(const stream *)


cdef inline call_settings settings_of(given, interval) except *:
    """`given` is a `Settings`, and must outlive the result."""
    cdef call_settings settings
    territory = given.territory
    settings.reference, settings.names = address(given.codes), <const char *>address(given.names)
    settings.contigs, settings.targets = address(territory.rows), address(territory.targets)
    settings.primers = address(given.primers)
    settings.target_count, settings.primer_count = len(territory.targets), len(given.primers)
    settings.own_start, settings.own_end = interval
    settings.pcr_free, settings.is_amplicon = given.pcr_free, given.is_amplicon
    settings.plain_kernels = given.plain_kernels
    return settings


cdef inline int checked(int status) except -1:
    if status == CALL_NO_MEMORY:
        raise MemoryError
    return status


cdef inline bytes copied(const char *data, size_t size):
    """Without the GIL, as a genome's gVCF is some 70 GB of text."""
    content = PyBytes_FromStringAndSize(NULL, size)
    cdef char *room = PyBytes_AS_STRING(content)
    with nogil:
        memcpy(room, data, size)
    return content


cdef inline take_lines(vcf_lines *lines, size_t least_bytes):
    """The bytes of their text and of their rows, unless there are too few."""
    if not lines.rows.count or lines.text_size < least_bytes:
        return None
    cdef const char *rows = <const char *>lines.rows.items
    cdef size_t row_bytes = lines.rows.count * 4 * sizeof(int64_t)
    taken = copied(lines.text, lines.text_size), copied(rows, row_bytes)
    lines.text_size = lines.rows.count = 0
    return taken
