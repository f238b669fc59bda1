"""Lay a file's records on a compiled reference, count how well they fit, and mark them."""

from libc.stdint cimport int64_t, uint8_t

from seal_py.formats.variants._records cimport VCF_REF, Records, vcf_text


cdef extern from "genome/reference.h" nogil:
    int reference_base(const uint8_t *codes, int64_t at)
    int base_of_letter(uint8_t letter)
    void reference_add_site(uint8_t *codes, int64_t start, int64_t end)
    void reference_pack(uint8_t *codes, const uint8_t *letters, int64_t count)


def pack(const uint8_t[::1] letters):
    cdef bytearray codes = bytearray((letters.shape[0] + 1) // 2)
    reference_pack(codes, &letters[0], letters.shape[0])
    return codes


cdef class ContigFinder:
    def __init__(self, contigs):
        self.contigs, self.selected = contigs, -1

    cdef int64_t find(self, Records batch) except -2:
        """The reference's number for the record's contig, or -1. Call `count` after a batch."""
        if batch.record.contig != self.selected:
            self.count()
            self.selected = batch.record.contig
            self.name = batch.contigs[self.selected].decode(errors="replace")
            self.number = self.contigs.number_of(self.name)
        self.uncounted += 1
        return self.number

    cdef int count(self) except -1:
        if self.uncounted:
            self.contigs.count(self.name, self.uncounted)
        self.uncounted = 0
        return 0


cdef class SiteChecker(ContigFinder):
    def __init__(self, contigs, const uint8_t[::1] codes, const int64_t[:, ::1] extents):
        super().__init__(contigs)
        self.codes, self.extents = codes, extents

    def add(self, Records batch):
        cdef int64_t contig
        while batch.next():
            contig = self.find(batch)
            if contig >= 0 and self.lies_on(contig, batch.record.start):
                self.check(contig, batch.record.start, batch.record.fields[VCF_REF])
                self.take(contig, batch)
        self.count()

    cdef int take(self, int64_t contig, Records batch) except -1:
        return 0

    cdef bint lies_on(self, int64_t contig, int64_t start) noexcept:
        cdef bint inside = start < self.extents[contig, 1]
        self.placed += inside
        self.past_end += not inside
        return inside

    cdef void check(self, int64_t contig, int64_t start, vcf_text allele) noexcept:
        cdef bint compared = False, differs = False
        cdef int64_t i
        cdef int ours, theirs
        for i in range(min(allele.size, self.extents[contig, 1] - start) if start >= 0 else 0):
            ours = reference_base(&self.codes[0], self.extents[contig, 0] + start + i)
            theirs = base_of_letter(allele.start[i])
            if ours and theirs:
                compared = True
                differs |= ours != theirs
        self.checked += compared
        self.wrong += differs


cdef class SiteWriter(SiteChecker):
    def add_interval(self, str name, int64_t start, int64_t end):
        cdef int64_t contig = self.contigs.number_of(name)
        self.contigs.count(name, 1)
        if contig >= 0 and self.lies_on(contig, start):
            self.mark(contig, start, end)

    cdef int take(self, int64_t contig, Records batch) except -1:
        self.mark(contig, max(batch.record.start, 0), batch.record.end)
        return 0

    cdef void mark(self, int64_t contig, int64_t start, int64_t end) noexcept:
        cdef int64_t offset = self.extents[contig, 0], length = self.extents[contig, 1]
        reference_add_site(<uint8_t *>&self.codes[0], offset + start, offset + min(end, length))
