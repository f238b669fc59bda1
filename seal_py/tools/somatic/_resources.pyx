"""Turn the records of a VCF into the entries of native/resources.h."""

from libc.stdint cimport int64_t, uint8_t, uint32_t
from libc.stdlib cimport strtof

from seal_py.formats.variants._records cimport (
    VCF_ALT, VCF_REF, Records, vcf_cut, vcf_info, vcf_text
)
from seal_py.genome._sites cimport SiteChecker

import numpy as np


cdef extern from "calling/native/region.h":
    enum:
        MAX_OVERHANG


cdef extern from "tools/somatic/native/resources.h" nogil:
    enum:
        OTHER_KIND, INDEL_KIND, MOST_DELETED

    ctypedef struct resource_entry:
        uint32_t position, hash, deleted, kind
        float frequency

    uint32_t entry_hash(const char *ref, int64_t ref_length, const char *alt, int64_t alt_length)


cdef extern from "genome/reference.h" nogil:
    int base_of_letter(uint8_t letter)

cdef enum:
    HELD = 4096

ENTRY = np.dtype([("position", "u4"), ("rest", f"V{sizeof(resource_entry) - sizeof(uint32_t)}")])
# Bases outside a target at which entries are looked up, for a deletion that reaches into it.
REACH = max(<int>MAX_OVERHANG, <int>MOST_DELETED)


cdef class AlleleParser(SiteChecker):
    cdef int64_t contig, position, held
    cdef readonly int64_t entry_count, frequency_count
    cdef readonly dict firsts
    cdef resource_entry entries[HELD]
    cdef list pieces

    def __cinit__(self, *_):
        self.firsts, self.contig = {}, -1

    def parse(self, Records batch):
        self.pieces = []
        self.add(batch)
        self.pass_on()
        return self.pieces

    cdef int pass_on(self) except -1:
        self.pieces.append((<char *>self.entries)[:self.held * sizeof(resource_entry)])
        self.held = 0
        return 0

    cdef int take(self, int64_t contig, Records batch) except -1:
        if contig != self.contig and contig not in self.firsts:
            self.firsts[contig], self.contig = self.entry_count, contig
        elif contig != self.contig or batch.record.start < self.position:
            raise batch.error("it is out of order. Sort the file with bcftools sort")
        self.position = batch.record.start
        cdef vcf_text ref = batch.record.fields[VCF_REF], alts = batch.record.fields[VCF_ALT]
        cdef vcf_text frequencies = vcf_info(&batch.record, "AF")
        cdef bint is_snp = ref.size == alts.size == 1
        while alts.size and self.position >= 0:
            self.add_allele(ref, vcf_cut(&alts, c","), vcf_cut(&frequencies, c","), is_snp)
        return 0

    cdef int add_allele(self, vcf_text ref, vcf_text alt, vcf_text number, bint is_snp) except -1:
        cdef resource_entry *entry = &self.entries[self.held]
        cdef char *end = NULL
        cdef float frequency = strtof(number.start, &end) if number.size else -1
        cdef bint is_stated = number.size and end == number.start + number.size
        cdef int base = base_of_letter(alt.start[0]) if is_snp else 0
        entry.position, entry.deleted = self.position, min(ref.size - 1, MOST_DELETED)
        entry.hash = entry_hash(ref.start, ref.size, alt.start, alt.size)
        entry.kind = 1 << base - 1 if base else INDEL_KIND if ref.size != alt.size else OTHER_KIND
        entry.frequency = frequency if is_stated and 0 <= frequency <= 1 else -1
        self.frequency_count += entry.frequency >= 0
        self.entry_count += 1
        self.held += 1
        return self.pass_on() if self.held == HELD else 0
