"""Turn the records of a VCF into the entries of known_ids.h."""

from libc.stdint cimport int64_t, uint32_t, uint64_t
from libc.string cimport memcmp

from seal_py.formats.variants._records cimport (
    VCF_ALT, VCF_ID, VCF_REF, Records, vcf_cut, vcf_is, vcf_number, vcf_passes, vcf_text
)
from seal_py.genome._sites cimport SiteChecker


cdef extern from "genome/known_ids.h" nogil:
    uint64_t ID_IS_TEXT

    ctypedef struct id_entry:
        uint32_t position, hash
        uint64_t id

    uint32_t allele_hash(const char *ref, int64_t ref_length, const char *alt, int64_t alt_length)

ENTRY_BYTES = sizeof(id_entry)


cdef class IdParser(SiteChecker):
    cdef int64_t contig, position, text_bytes
    cdef readonly int64_t entry_count
    cdef bytearray entries, texts
    cdef readonly dict firsts

    def __cinit__(self, *_):
        self.firsts, self.contig = {}, -1

    def parse(self, Records batch):
        self.entries, self.texts = bytearray(), bytearray()
        self.add(batch)
        return self.entries, self.texts

    cdef int take(self, int64_t contig, Records batch) except -1:
        cdef vcf_text *fields = batch.record.fields
        cdef vcf_text name = fields[VCF_ID]
        if contig != self.contig:
            if contig in self.firsts:
                raise batch.error("its contig has come before. Sort the file with bcftools sort")
            self.firsts[contig], self.contig = self.entry_count, contig
        elif batch.record.start < self.position:
            raise batch.error("it is out of order. Sort the file with bcftools sort")
        self.position = batch.record.start
        if self.position >= 0 and name.size and not vcf_is(name, ".") and vcf_passes(&batch.record):
            self.add_alleles(self.number_for(name), fields[VCF_REF], fields[VCF_ALT])
        return 0

    cdef uint64_t number_for(self, vcf_text name) except 0:
        cdef int64_t number = -1
        if name.size > 2 and memcmp(name.start, b"rs", 2) == 0 and name.start[2] != c"0":
            number = vcf_number(vcf_text(name.start + 2, name.size - 2))
        if number > 0:
            return number
        cdef bytes text = b"_".join(name.start[:name.size].split()) + b"\0"
        self.texts += text
        self.text_bytes += len(text)
        return (self.text_bytes - len(text)) | ID_IS_TEXT

    cdef int add_alleles(self, uint64_t id, vcf_text ref, vcf_text alts) except -1:
        cdef vcf_text alt
        cdef id_entry entry
        entry.position, entry.id = self.position, id
        while alts.size:
            alt = vcf_cut(&alts, c",")
            entry.hash = allele_hash(ref.start, ref.size, alt.start, alt.size)
            self.entries += (<char *>&entry)[:sizeof(id_entry)]
            self.entry_count += 1
        return 0
