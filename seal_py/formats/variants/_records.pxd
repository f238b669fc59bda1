from libc.stdint cimport int64_t


cdef extern from "formats/variants/records.h" nogil:
    enum:
        VCF_CHROM, VCF_ID, VCF_REF, VCF_ALT, VCF_FILTER, VCF_INFO, VCF_SAMPLES, VCF_FIELDS
        VCF_SLACK

    ctypedef struct vcf_text:
        const char *start
        int64_t size

    ctypedef struct vcf_record:
        vcf_text fields[VCF_FIELDS]
        int64_t contig, start, end

    vcf_text vcf_cut(vcf_text *rest, char separator)
    bint vcf_is(vcf_text text, const char *word)
    int64_t vcf_number(vcf_text text)
    vcf_text vcf_info(const vcf_record *record, const char *key)
    bint vcf_passes(const vcf_record *record)
    const char *vcf_split(vcf_text line, vcf_record *record)


cdef class Records:
    cdef vcf_record record
    cdef readonly list contigs
    cdef readonly int64_t lines
    cdef str url, unit
    cdef dict numbers
    cdef unsigned char[::1] text
    cdef vcf_text rest, contig, unfinished
    cdef vcf_text line  # The record's, without its line feed.

    cdef int next(self) except -1 nogil
    cdef int enter(self, vcf_text name) except -1
