"""Turn the lines of a VCF into the entries of known_ids.h, and count how well they fit."""

from collections import Counter

from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memchr, memcmp


cdef extern from "genome/known_ids.h" nogil:
    uint64_t ID_IS_TEXT

    ctypedef struct id_entry:
        uint32_t position, hash
        uint64_t id

    uint32_t allele_hash(const char *ref, int64_t ref_length, const char *alt, int64_t alt_length)

cdef extern from "genome/reference.h" nogil:
    int reference_base(const uint8_t *mask, int64_t at)
    int base_of_letter(uint8_t letter)

cdef enum:
    CHROM = 0
    POS = 1
    ID = 2
    REF = 3
    ALT = 4
    FILTER = 6
    MAX_DIGITS = 18

ENTRY_BYTES = sizeof(id_entry)


cdef struct Field:
    const char *start
    int64_t size


cdef class IdParser:
    cdef const uint8_t[::1] mask
    cdef dict contigs
    cdef bytes contig
    cdef int64_t offset, length, position, entry_count, text_bytes
    cdef bytearray entries, texts
    cdef readonly dict firsts
    cdef readonly object strays
    cdef readonly int64_t lines, placed, wrong

    def __init__(self, const uint8_t[::1] mask, dict contigs):
        self.mask, self.contigs = mask, contigs
        self.firsts, self.strays = {}, Counter()
        self.contig = b""

    def parse(self, bytes lines):
        cdef Field rest = Field(lines, len(lines))
        cdef Field line
        self.entries, self.texts = bytearray(), bytearray()
        while rest.size:
            line = next_field(&rest, c"\n")
            self.lines += 1
            while line.size and <uint8_t>line.start[line.size - 1] <= c" ":
                line.size -= 1
            if line.size and line.start[0] != c"#":
                self.add_line(line)
        return self.entries, self.texts

    cdef int add_line(self, Field line) except -1:
        cdef Field fields[FILTER + 1]
        cdef int i
        for i in range(FILTER + 1):
            fields[i] = next_field(&line, c"\t")
        cdef int64_t position = whole_number(fields[POS]) - 1
        if not (fields[CHROM].size and fields[REF].size and fields[ALT].size) or position < -1:
            raise ValueError("it needs CHROM, a whole POS, ID, REF and ALT, with tabs between them")
        if not is_text(fields[CHROM], self.contig, len(self.contig)):
            self.select(fields[CHROM].start[:fields[CHROM].size])
        if self.offset < 0:
            self.strays[self.contig.decode(errors="replace")] += 1
            return 0
        if position < self.position:
            raise ValueError("it is out of order. Sort the file with bcftools sort")
        self.position = position
        self.placed += 1
        if not 0 <= position < self.length or self.misfits(position, fields[REF].start[0]):
            self.wrong += 1
        elif is_given(fields[ID]) and (
            not is_given(fields[FILTER]) or is_text(fields[FILTER], b"PASS", 4)
        ):
            self.add_alleles(position, self.number_for(fields[ID]), fields[REF], fields[ALT])
        return 0

    cdef int select(self, bytes contig) except -1:
        self.contig, self.position = contig, -1
        self.offset, self.length = self.contigs.get(contig, (-1, 0))
        if contig in self.firsts:
            raise ValueError("its contig has come before. Sort the file with bcftools sort")
        if self.offset >= 0:
            self.firsts[contig] = self.entry_count
        return 0

    cdef bint misfits(self, int64_t position, uint8_t letter) noexcept:
        cdef int ours = reference_base(&self.mask[0], self.offset + position)
        cdef int theirs = base_of_letter(letter)
        return ours and theirs and ours != theirs

    cdef uint64_t number_for(self, Field name) except 0:
        cdef int64_t number = -1
        if name.size > 2 and memcmp(name.start, b"rs", 2) == 0 and name.start[2] != c"0":
            number = whole_number(Field(name.start + 2, name.size - 2))
        if number > 0:
            return number
        cdef bytes text = b"_".join(name.start[:name.size].split()) + b"\0"
        self.texts += text
        self.text_bytes += len(text)
        return (self.text_bytes - len(text)) | ID_IS_TEXT

    cdef int add_alleles(self, int64_t position, uint64_t id, Field ref, Field alts) except -1:
        cdef Field alt
        cdef id_entry entry
        entry.position, entry.id = position, id
        while alts.size:
            alt = next_field(&alts, c",")
            entry.hash = allele_hash(ref.start, ref.size, alt.start, alt.size)
            self.entries += (<char *>&entry)[:sizeof(id_entry)]
            self.entry_count += 1
        return 0


cdef inline Field next_field(Field *rest, char separator) noexcept:
    cdef const char *end = <const char *>memchr(rest.start, separator, rest.size)
    cdef Field field = Field(rest.start, end - rest.start if end else rest.size)
    cdef int64_t passed = min(field.size + 1, rest.size)
    rest[0] = Field(rest.start + passed, rest.size - passed)
    return field


cdef inline bint is_text(Field field, const char *text, int64_t size) noexcept:
    return field.size == size and memcmp(field.start, text, size) == 0


cdef inline bint is_given(Field field) noexcept:
    return field.size and not is_text(field, b".", 1)


cdef int64_t whole_number(Field field) noexcept:
    """Or -1."""
    cdef int64_t i, number = 0 if 0 < field.size <= MAX_DIGITS else -1
    for i in range(field.size):
        if number < 0 or not c"0" <= field.start[i] <= c"9":
            return -1
        number = 10 * number + field.start[i] - c"0"
    return number
