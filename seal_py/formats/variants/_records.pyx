"""The records of a VCF, for compiled code to walk without the GIL:

    while batch.next():
        use(&batch.record)
"""

from libc.string cimport memchr, memcmp, memcpy, memmove, memset

import numpy as np

from seal_py.core.errors import InputError

cdef extern from "<string.h>" nogil:
    void *memrchr(const void *, int, size_t)

# Bytes in a record, or in a header. A line with half a million genotypes takes some 20 MB.
MAX_RECORD_BYTES = 128 << 20


cdef class Records:
    def __init__(self, str url, str unit):
        self.url, self.unit = url, unit
        self.contigs, self.numbers, self.text = [], {}, np.empty(0, np.uint8)

    def feed(self, const unsigned char[::1] piece):
        cdef int64_t held = self.unfinished.size, size = held + len(piece)
        if held > MAX_RECORD_BYTES:
            raise InputError(
                f"{self.url} has a line of over {MAX_RECORD_BYTES:,} bytes. Is it a VCF?"
            )
        cdef unsigned char[::1] room = self.text
        if len(room) < size + VCF_SLACK:
            room = np.empty(size + size // 8 + VCF_SLACK, np.uint8)
        cdef char *text = <char *>&room[0]
        cdef const char *last
        with nogil:
            if held:
                memmove(text, self.unfinished.start, held)
            if size > held:
                memcpy(text + held, &piece[0], size - held)
                end_lines_with_line_feeds(text + max(held - 1, 0), text + size - 1)
            memset(text + size, 0, VCF_SLACK)
            last = <const char *>memrchr(text, c"\n", size)
        self.text = room
        self.rest = vcf_text(text, last + 1 - text if last else 0)
        self.unfinished = vcf_text(text + self.rest.size, size - self.rest.size)

    cdef int next(self) except -1 nogil:
        cdef vcf_text line, name
        cdef const char *fault
        while self.rest.size:
            line = self.line = vcf_cut(&self.rest, c"\n")
            self.lines += 1
            while line.size and <unsigned char>line.start[line.size - 1] <= c" ":
                line.size -= 1
            if not line.size or line.start[0] == c"#":
                continue
            fault = vcf_split(line, &self.record)
            if fault:
                with gil:
                    raise self.error(fault.decode())
            name = self.record.fields[VCF_CHROM]
            if name.size != self.contig.size or memcmp(name.start, self.contig.start, name.size):
                with gil:
                    self.enter(name)
            return True
        return False

    cdef int enter(self, vcf_text name) except -1:
        cdef bytes contig = bytes_of(name)
        self.record.contig = self.numbers.setdefault(contig, len(self.contigs))
        if self.record.contig == len(self.contigs):
            self.contigs.append(contig)
        self.contig = vcf_text(<bytes>self.contigs[self.record.contig], name.size)
        return 0

    def __iter__(self):
        while self.next():
            fields = [bytes_of(self.record.fields[i]) for i in range(VCF_FIELDS)]
            yield self.record.contig, self.record.start, self.record.end, fields

    def error(self, str cause):
        return InputError(f"{self.url}, {self.unit.format(self.lines)} is not usable: {cause}.")


cdef bytes bytes_of(vcf_text text):
    return text.start[:text.size]


cdef void end_lines_with_line_feeds(char *at, char *last) noexcept nogil:
    """The last byte waits for the next piece, which shows whether a line feed follows it."""
    while (at := <char *>memchr(at, c"\r", last - at)) != NULL:
        at[0] = c" " if at[1] == c"\n" else c"\n"
