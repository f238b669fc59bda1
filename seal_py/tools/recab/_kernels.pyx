# distutils: sources = seal_py/tools/recab/*.c
"""Bind the kernels of recab.h."""

from libc.stdint cimport int8_t, int32_t, int64_t, uint8_t, uint32_t


cdef extern from "tools/recab/recab.h" nogil:
    cpdef enum:
        MAX_QUALITY
        QUALITY_ROWS
        MAX_READ_LENGTH
        MAX_CONTEXT_SIZE
        ERROR_UNIT
        DINUCLEOTIDES
        GROUP_NOT_IN_TABLE
        GROUP_KEPT
        USED
        FILTERED
        OFF_TARGET
        NO_READ_GROUP
        MALFORMED
        STOPS
        TOO_LONG
        UNKNOWN_CONTIG
        BAD_QUALITY_TAG
        BAD_MD_TAG
        NOT_IN_TABLE
        NO_MEMORY

    enum:
        WINDOW_BINS

    ctypedef struct interval:
        pass

    ctypedef struct read_groups:
        const uint8_t *ids
        const int64_t *offsets
        const int32_t *groups
        int count

    ctypedef struct event_counts:
        int64_t *contexts
        int64_t *cycles
        int context_size

    ctypedef struct counter:
        read_groups read_groups
        const uint8_t *mask
        const int64_t *contig_extents
        const interval *targets
        int64_t target_count
        int least_quality, low_quality_tail
        bint use_original_qualities, baq
        double baq_gap_open
        uint32_t sample_limit
        int event_count, cycle_capacity
        event_counts *events
        int64_t *joint
        bint errors_from_md
        uint8_t *pending
        uint8_t *group_seen
        int64_t *verdicts
        int64_t *windows
        int longest_read

    ctypedef struct recalibration:
        read_groups read_groups
        const int8_t *by_context
        const int8_t *by_cycle
        const uint8_t *bins
        int context_size, cycles, least_quality, low_quality_tail
        bint use_original_qualities, emit_original_qualities, just_aligned

    int count_records(counter *, const uint8_t *, const int64_t *, int64_t, int64_t *)
    void add_pending(counter *, int group)
    int recalibrate_records(
        const recalibration *, const uint8_t *, const int64_t *, int64_t, int64_t *,
        uint8_t *, int64_t *, int64_t *,
    )


cdef read_groups read_groups_of(groups) except *:
    cdef const uint8_t[::1] ids = groups.ids.data
    cdef const int64_t[::1] offsets = groups.ids.offsets
    cdef const int32_t[::1] numbers = groups.numbers
    cdef read_groups found
    found.ids, found.offsets, found.groups = &ids[0], &offsets[0], &numbers[0]
    found.count = numbers.shape[0]
    return found


cdef int64_t *start_of(array) except? NULL:
    cdef int64_t[::1] flat = array.reshape(-1)
    return &flat[0]


cdef class CountKernel:
    cdef counter state
    cdef object inputs, tables

    def __init__(
        self,
        groups,
        const uint8_t[::1] mask,
        const int64_t[:, ::1] contig_extents,
        const int64_t[::1] targets,
        options,
        uint32_t sample_limit,
        uint8_t[::1] group_seen,
    ):
        self.inputs = groups, mask, contig_extents, targets, group_seen
        self.state.read_groups = read_groups_of(groups)
        self.state.mask = &mask[0]
        self.state.contig_extents = &contig_extents[0, 0]
        self.state.targets = <const interval *>&targets[0]
        self.state.target_count = targets.shape[0] // 2
        self.state.least_quality = options.preserve_qscores_less_than
        self.state.low_quality_tail = options.low_quality_tail
        self.state.use_original_qualities = options.use_original_qualities
        self.state.baq = options.enable_baq
        self.state.baq_gap_open = 10.0 ** (-<double>options.bqsr_baq_gap_open_penalty / 10)
        self.state.sample_limit = sample_limit
        self.state.group_seen = &group_seen[0]

    @property
    def windows(self):
        return (<char *>self.state.windows)[:WINDOW_BINS * sizeof(int64_t)]

    def count_apart(self, list tables, int cycles, uint8_t[::1] pending):
        self.tables = tables, pending
        self.state.pending = NULL if pending is None else &pending[0]
        self.state.event_count = len(tables)
        self.state.cycle_capacity = cycles
        for event, (context_size, by_context, by_cycle) in enumerate(tables):
            self.state.events[event].context_size = context_size
            self.state.events[event].contexts = start_of(by_context)
            self.state.events[event].cycles = start_of(by_cycle)

    def count_jointly(self, table, int cycles, bint errors_from_md):
        self.tables = table
        self.state.joint = start_of(table)
        self.state.cycle_capacity = cycles
        self.state.errors_from_md = errors_from_md

    def add_pending(self, int group):
        if self.state.pending:
            with nogil:
                add_pending(&self.state, group)

    def count(self, records, int64_t row):
        cdef const uint8_t[::1] data = records.data
        cdef const int64_t[::1] offsets = records.offsets
        cdef int verdict
        with nogil:
            verdict = count_records(&self.state, &data[0], &offsets[0], offsets.shape[0] - 1, &row)
        return row, verdict

    @property
    def verdicts(self):
        return [self.state.verdicts[verdict] for verdict in range(<int>STOPS)]

    @property
    def longest_read(self):
        return self.state.longest_read


def recalibrate(recalibrator, records, int64_t row, out, int64_t[::1] verdicts):
    cdef const uint8_t[::1] data = records.data
    cdef const int64_t[::1] offsets = records.offsets
    cdef uint8_t[::1] out_data = out.data
    cdef int64_t[::1] out_offsets = out.offsets
    cdef const int8_t[:, :, ::1] by_context = recalibrator.by_context
    cdef const int8_t[:, :, :, ::1] by_cycle = recalibrator.by_cycle
    cdef const uint8_t[::1] bins = recalibrator.bins
    cdef recalibration table
    cdef int verdict
    table.read_groups = read_groups_of(recalibrator.groups)
    table.by_context = &by_context[0, 0, 0]
    table.by_cycle = &by_cycle[0, 0, 0, 0]
    table.bins = NULL
    if bins is not None:
        table.bins = &bins[0]
    table.cycles = by_cycle.shape[2]
    table.context_size = recalibrator.context_size
    table.low_quality_tail = recalibrator.low_quality_tail
    table.least_quality = recalibrator.options.preserve_qscores_less_than
    table.use_original_qualities = recalibrator.options.use_original_qualities
    table.emit_original_qualities = recalibrator.options.emit_original_quals
    table.just_aligned = recalibrator.just_aligned
    with nogil:
        verdict = recalibrate_records(
            &table, &data[0], &offsets[0], offsets.shape[0] - 1, &row,
            &out_data[0], &out_offsets[0], &verdicts[0],
        )
    return row, verdict
