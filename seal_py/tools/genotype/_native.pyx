# distutils: sources = seal_py/tools/genotype/native/*.c
"""The map's and the reduce's kernels. native/track.h describes what passes between them."""

from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport calloc, free
from libc.string cimport memcpy

from seal_py.core.buffers cimport address
from seal_py.formats.variants._records cimport Records, vcf_record, vcf_text

import numpy as np

from seal_py.core.batch import Batch, Column
from seal_py.core.errors import InputError
from seal_py.formats.alignments.header import decode
from seal_py.formats.variants.writer import Lines

cdef extern from "core/buffer.h" nogil:
    ctypedef struct buffer:
        char *data
        size_t size, capacity
        bint failed

    void put_bytes(buffer *, const void *, size_t)

cdef extern from "tools/genotype/native/tracker.h" nogil:
    enum: MOST_WINDOW

    ctypedef struct interval:
        int64_t start, end

    ctypedef struct long_block:
        pass

    ctypedef struct tracker:
        interval own
        int64_t width, contig, contig_offset, contig_length, longest, window, last_start
        const uint8_t *reference
        uint32_t sample
        buffer tracks, windows, ends, long_blocks

    int64_t contig_of(int64_t)
    const char *tracker_add(tracker *, const vcf_record *)
    int64_t tracker_add_usual(tracker *, vcf_text, vcf_text *)
    void tracker_end_contig(tracker *)
    bint tracker_has_failed(const tracker *)
    void tracker_free(tracker *)

cdef extern from "tools/genotype/native/genotyper.h" nogil:
    enum: SITE_COUNTS, SAMPLE_COUNTS, TRIO_COUNTS

    ctypedef struct trio:
        pass

    ctypedef struct names:
        const char *text
        const int64_t *offsets

    ctypedef struct intervals:
        const interval *rows
        int64_t count

    ctypedef struct known_ids:
        const void *entries
        const int64_t *ranges
        const char *texts

    ctypedef struct cohort:
        int64_t sample_count, trio_count, width, long_block_count
        interval own
        intervals targets, maternal, paternal, outside_pars
        names contigs, children
        const trio *trios
        const uint8_t *is_founder
        const long_block *long_blocks
        known_ids ids
        bint filters, is_amplicon
        int64_t *site_counts
        int64_t *sample_counts
        int64_t *trio_counts
        int64_t *spectrum

    ctypedef struct genotyper:
        cohort cohort
        int64_t deleted_until, window
        buffer text, spans, tracks

    bint genotyper_init(genotyper *)
    void open_window(genotyper *)
    bint call_sites(genotyper *, size_t)
    void genotyper_free(genotyper *)

cdef extern from "calling/native/frequencies.h" nogil:
    enum: MOST_PLOIDY

    uint64_t word_at(const void *)

cdef extern from "<endian.h>" nogil:
    uint64_t be64toh(uint64_t)

WIDEST_WINDOW = MOST_WINDOW
LONG_BLOCK = np.dtype([(name, np.int64) for name in ("start", "end", "sample", "entry")])


cdef take(buffer *source, dtype):
    """A copy of the content, which leaves the buffer empty."""
    if source.failed:
        raise MemoryError
    content = np.empty(source.size, np.uint8)
    cdef void *start = address(content)
    if source.size:
        with nogil:
            memcpy(start, source.data, source.size)
    source.size = 0
    return content.view(dtype)


cdef class Tracker:
    cdef tracker *state
    cdef object codes, contigs
    cdef str source
    cdef int64_t entered

    def __cinit__(self, codes, contigs, int64_t start, int64_t end, int64_t width):
        self.state = <tracker *>calloc(1, sizeof(tracker))
        if not self.state:
            raise MemoryError
        self.codes, self.contigs = codes, contigs
        self.state.own, self.state.width, self.state.window = interval(start, end), width, -1
        self.state.reference = <const uint8_t *>address(codes)

    def __dealloc__(self):
        if self.state:
            tracker_free(self.state)
        free(self.state)

    @property
    def longest(self):
        return self.state.longest

    def tracks(self, uint32_t sample, str source, batches):
        self.state.sample, self.source, self.entered = sample, source, -1
        is_on_one_contig = contig_of(self.state.own.start) == contig_of(self.state.own.end)
        for batch in batches:
            self.add(batch)
            if self.state.windows.size:
                yield self.take_tracks()
            if is_on_one_contig and self.state.last_start >= self.state.own.end:
                break  # An index's spans may go on for some megabases.
        tracker_end_contig(self.state)
        yield self.take_tracks()

    def take_long_blocks(self):
        return take(&self.state.long_blocks, LONG_BLOCK)

    cdef int add(self, Records batch) except -1:
        cdef const char *fault = NULL
        with nogil:
            while not fault and batch.next():
                if batch.record.contig != self.entered:
                    with gil:
                        fault = self.enter(batch)
                if not fault and self.state.contig >= 0:
                    fault = tracker_add(self.state, &batch.record)
                    batch.lines += tracker_add_usual(self.state, batch.contig, &batch.rest)
        if fault:
            place = f"{decode(batch.contigs[batch.record.contig])}:{batch.record.start + 1}"
            raise InputError(f"{self.source}, at {place}: {fault.decode()}.")
        return 0

    cdef const char *enter(self, Records batch) except? NULL:
        if batch.record.contig < self.entered:
            return "it is out of order. Sort the file with bcftools sort"
        tracker_end_contig(self.state)
        self.entered = batch.record.contig
        found = self.contigs.get(decode(batch.contigs[self.entered]), (-1, 0, 0))
        self.state.contig, self.state.contig_offset, self.state.contig_length = found
        return NULL

    cdef take_tracks(self):
        if tracker_has_failed(self.state):
            raise MemoryError
        keys = Column.of_rows(take(&self.state.windows, np.int64).astype(">i8"))
        offsets = np.zeros(len(keys) + 1, np.int64)
        offsets[1:] = take(&self.state.ends, np.int64)
        return Batch(keys, Column(take(&self.state.tracks, np.uint8), offsets))


def sorted_lines(batches):
    cdef Records batch
    cdef int64_t contig = 0, start = -1
    cdef int64_t span[4]
    cdef buffer text = buffer(NULL, 0, 0, False), spans = text
    try:
        for batch in batches:
            while batch.next():
                if batch.record.contig < contig or (
                    batch.record.contig == contig and batch.record.start < start
                ):
                    raise batch.error("it is out of order. Sort the file with bcftools sort")
                contig, start = batch.record.contig, batch.record.start
                if start < 0 or batch.record.end >= 1LL << 32:
                    raise batch.error("it lies outside its contig")
                put_bytes(&text, batch.line.start, batch.line.size + 1)
                span[:] = [contig, start, batch.record.end, text.size]
                put_bytes(&spans, span, sizeof(span))
            if spans.size:
                yield take_lines(&text, &spans), batch.contigs
    finally:
        free(text.data)
        free(spans.data)


cdef take_lines(buffer *text, buffer *spans):
    rows = take(spans, np.int64).reshape(-1, 4)
    return Lines(Column(take(text, np.uint8), np.append(0, rows[:, 3])), rows)


cdef intervals intervals_of(given) except *:
    return intervals(<const interval *>address(given.rows), len(given))


cdef names names_of(given) except *:
    return names(<const char *>address(given.data), <const int64_t *>address(given.offsets))


cdef class Genotyper:
    cdef genotyper state
    cdef object inputs
    cdef readonly dict counts

    def __cinit__(self, people, ids, long_blocks, own, int64_t deleted_until, int64_t width):
        self.inputs = people, ids, long_blocks
        cdef cohort *c = &self.state.cohort
        c.sample_count, c.trio_count, c.width = len(people.samples), len(people.trios), width
        c.own.start, c.own.end = own
        c.targets, c.outside_pars = intervals_of(people.targets), intervals_of(people.outside_pars)
        c.maternal, c.paternal = intervals_of(people.maternal), intervals_of(people.paternal)
        c.contigs, c.children = names_of(people.contig_names), names_of(people.child_names)
        c.trios = <const trio *>address(people.trios)
        c.is_founder = <const uint8_t *>address(people.is_founder)
        c.long_blocks = <const long_block *>address(long_blocks)
        c.long_block_count = len(long_blocks)
        c.filters, c.is_amplicon = people.filters, people.is_amplicon
        if ids:
            c.ids.entries, c.ids.texts = address(ids.entries), <const char *>address(ids.texts)
            c.ids.ranges = <const int64_t *>address(people.id_ranges)
        self.counts = {
            "sites": np.zeros(SITE_COUNTS, np.int64),
            "samples": np.zeros((c.sample_count, SAMPLE_COUNTS), np.int64),
            "trios": np.zeros((c.trio_count, TRIO_COUNTS), np.int64),
            "spectrum": np.zeros(c.sample_count * MOST_PLOIDY + 1, np.int64),
        }
        c.site_counts = <int64_t *>address(self.counts["sites"])
        c.sample_counts = <int64_t *>address(self.counts["samples"])
        c.trio_counts = <int64_t *>address(self.counts["trios"])
        c.spectrum = <int64_t *>address(self.counts["spectrum"])
        self.state.deleted_until = deleted_until
        if not genotyper_init(&self.state):
            raise MemoryError

    def __dealloc__(self):
        genotyper_free(&self.state)

    @property
    def deleted_until(self):
        return self.state.deleted_until

    def lines(self, batches, size_t text_bytes):
        cdef int64_t row
        for batch in batches:
            row = 0
            while (row := self.add(batch, row, text_bytes)) < len(batch):
                yield take_lines(&self.state.text, &self.state.spans)
        while not self.finish_window(text_bytes):
            yield take_lines(&self.state.text, &self.state.spans)
        if self.state.text.size:
            yield take_lines(&self.state.text, &self.state.spans)

    cdef int64_t add(self, batch, int64_t first, size_t text_bytes) except -1:
        """Returns the row that it got to, when the text was full."""
        cdef const uint8_t[::1] keys = batch.keys.data, tracks = batch.values.data
        cdef const int64_t[::1] offsets = batch.values.offsets
        cdef int64_t window, row, size, count = len(batch)
        with nogil:
            for row in range(first, count):
                window = be64toh(word_at(&keys[8 * row]))
                if window != self.state.window and not self.finish_window(text_bytes):
                    return row
                self.state.window = window
                size = offsets[row + 1] - offsets[row]
                put_bytes(&self.state.tracks, &tracks[offsets[row]], size)
        return count

    cdef int finish_window(self, size_t text_bytes) except -1 nogil:
        """Whether all its sites are called, and the text has room for more."""
        if self.state.tracks.size and not self.state.tracks.failed:
            open_window(&self.state)
            self.state.tracks.size = 0
        if self.state.tracks.failed or not call_sites(&self.state, text_bytes):
            with gil:
                raise MemoryError
        return self.state.text.size < text_bytes
