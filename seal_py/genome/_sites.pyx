"""Mark the sites of VCF and BCF records in a mask, and count how well they fit its reference."""

from collections import Counter

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t
from libc.string cimport memchr, memcmp, memcpy


cdef extern from "genome/reference.h" nogil:
    int reference_base(const uint8_t *mask, int64_t at)
    int base_of_letter(uint8_t letter)
    void reference_add_site(uint8_t *mask, int64_t start, int64_t end)
    void reference_pack(uint8_t *mask, const uint8_t *letters, int64_t count)


cdef enum:
    CHROM = 0
    POS = 1
    REF = 3
    ALT = 4
    INFO = 7
    MAX_DIGITS = 18
    BCF_FIXED_BYTES = 24
    BCF_TEXT = 7


cdef struct Text:
    const uint8_t *start
    const uint8_t *end


cdef inline Text text_at(const uint8_t *start, int64_t size) noexcept:
    cdef Text text
    text.start, text.end = start, start + size
    return text


def pack(const uint8_t[::1] letters):
    cdef bytearray codes = bytearray((letters.shape[0] + 1) // 2)
    reference_pack(codes, &letters[0], letters.shape[0])
    return codes


cdef class SiteWriter:
    cdef uint8_t[::1] codes
    cdef dict contigs
    cdef bytes contig
    cdef int64_t offset, length
    cdef readonly object strays
    cdef readonly int64_t records, placed, past_end, checked, wrong, lines

    def __init__(self, uint8_t[::1] codes, dict contigs):
        self.codes = codes
        self.contigs = contigs
        self.strays = Counter()

    def mark(self, bytes contig, int64_t start, int64_t end):
        self.select(contig)
        self.add(start, end, text_at(b"", 0))

    def mark_vcf(self, bytes lines):
        cdef Text rest = text_at(lines, len(lines))
        cdef Text line
        while rest.start < rest.end:
            line = cut(&rest, c"\n")
            self.lines += 1
            while line.end > line.start and (line.end - 1)[0] <= c" ":
                line.end -= 1
            if line.start < line.end and line.start[0] != c"#":
                self.add_vcf_line(line)

    def mark_bcf(self, bytes data, dict names):
        cdef const uint8_t *bytes_ = data
        cdef int64_t at = 0, size = len(data), end, selected = -(1LL << 40)
        cdef uint32_t sizes[2]
        cdef int32_t place[3]
        cdef Text rest
        while size - at >= 8:
            memcpy(sizes, bytes_ + at, 8)
            end = at + 8 + sizes[0] + sizes[1]
            if end > size:
                break
            if sizes[0] < BCF_FIXED_BYTES:
                raise ValueError("it is too short")
            memcpy(place, bytes_ + at + 8, 12)
            if place[0] != selected:
                if place[0] not in names:
                    raise ValueError("its contig is not in the header")
                selected = place[0]
                self.select(names[selected])
            rest = text_at(bytes_ + at + 8 + BCF_FIXED_BYTES, sizes[0] - BCF_FIXED_BYTES)
            cut_bcf_text(&rest)  # The ID, which comes before REF.
            self.add(place[1], <int64_t>place[1] + place[2], cut_bcf_text(&rest))
            at = end
        return at

    cdef int add_vcf_line(self, Text line) except -1:
        cdef Text fields[INFO + 1]
        cdef int i
        for i in range(INFO + 1):
            fields[i] = cut(&line, c"\t")
        if size_of(fields[REF]) == 0 or size_of(fields[ALT]) == 0:
            raise ValueError("it needs CHROM, POS, ID, REF and ALT, with tabs between them")
        cdef int64_t position = number(fields[POS]), end = info_end(fields[INFO])
        if position < 0:
            raise ValueError("POS is not a whole number")
        if self.contig is None or not equals(fields[CHROM], self.contig, len(self.contig)):
            self.select(fields[CHROM].start[:size_of(fields[CHROM])])
        if end < position:
            end = position - 1 + size_of(fields[REF])
        return self.add(position - 1, end, fields[REF])

    cdef int select(self, bytes contig) except -1:
        self.contig = contig
        self.offset, self.length = self.contigs.get(contig, (-1, 0))
        return 0

    cdef int add(self, int64_t start, int64_t end, Text allele) except -1:
        self.records += 1
        if self.offset < 0:
            self.strays[self.contig] += 1
        elif start >= self.length:
            self.past_end += 1
        else:
            self.placed += 1
            if start >= 0:
                self.check(start, allele)
            reference_add_site(
                &self.codes[0], self.offset + max(start, 0), self.offset + min(end, self.length)
            )
        return 0

    cdef void check(self, int64_t start, Text allele) noexcept:
        cdef bint compared = False, differs = False
        cdef int64_t i
        cdef int ours, theirs
        for i in range(min(size_of(allele), self.length - start)):
            ours = reference_base(&self.codes[0], self.offset + start + i)
            theirs = base_of_letter(allele.start[i])
            if ours and theirs:
                compared = True
                differs |= ours != theirs
        self.checked += compared
        self.wrong += differs


cdef inline int64_t size_of(Text text) noexcept:
    return text.end - text.start


cdef inline bint equals(Text text, const char *other, int64_t size) noexcept:
    return size_of(text) == size and memcmp(text.start, other, size) == 0


cdef inline Text cut(Text *rest, uint8_t separator) noexcept:
    """Take what comes before the separator off `rest`, and the separator too."""
    cdef const uint8_t *found = <const uint8_t *>memchr(rest.start, separator, size_of(rest[0]))
    cdef Text first = rest[0]
    rest.start = rest.end
    if found:
        first.end, rest.start = found, found + 1
    return first


cdef int64_t number(Text text) noexcept:
    """-1 for anything but digits."""
    cdef int64_t value = 0, i
    if not 0 < size_of(text) <= MAX_DIGITS:
        return -1
    for i in range(size_of(text)):
        if not c"0" <= text.start[i] <= c"9":
            return -1
        value = value * 10 + text.start[i] - c"0"
    return value


cdef int64_t info_end(Text info) noexcept:
    cdef Text entry
    while info.start < info.end:
        entry = cut(&info, c";")
        if size_of(entry) > 4 and memcmp(entry.start, b"END=", 4) == 0:
            return number(text_at(entry.start + 4, size_of(entry) - 4))
    return -1


cdef Text cut_bcf_text(Text *rest) except *:
    """A typed string: a byte of length and type, with a length of 15 or more in an integer."""
    cdef uint32_t size = 0
    cdef int64_t head = 1, width
    if size_of(rest[0]) >= 1:
        size = rest.start[0] >> 4
    if size == 15 and size_of(rest[0]) >= 6 and 1 <= rest.start[1] & 15 <= 3:
        width = 1 << (rest.start[1] & 15) - 1
        size = 0
        memcpy(&size, rest.start + 2, width)
        head = 2 + width
    if head + size > size_of(rest[0]) or (size and rest.start[0] & 15 != BCF_TEXT):
        raise ValueError("its ID or REF is malformed")
    rest.start += head + size
    return text_at(rest.start - size, size)
