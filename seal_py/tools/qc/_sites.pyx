"""Pick the SNPs, with their frequencies, out of a VCF's records."""

from libc.math cimport NAN, isnan
from libc.stdint cimport INT32_MAX, int64_t, uint8_t
from libc.stdlib cimport strtod
from libc.string cimport memchr, strncmp

from seal_py.formats.variants._records cimport (
    VCF_ALT, VCF_INFO, VCF_REF, Records, vcf_cut, vcf_passes, vcf_record, vcf_text
)
from seal_py.genome._sites cimport ContigFinder

import numpy as np

cdef extern from "genome/loci.h":
    int64_t locus_of(int64_t contig, int64_t position)

cdef packed struct Site:
    int64_t place
    uint8_t reference, alternative
    float frequency

SITE = np.dtype([("place", "i8"), ("reference", "u1"), ("alternative", "u1"), ("frequency", "f4")])


cdef inline uint8_t base_code(vcf_text allele) noexcept:
    """BAM's code if the allele is one base, or else 0."""
    cdef char letter = allele.start[0] | 0x20 if allele.size == 1 else 0
    return (letter == c"a") + 2 * (letter == c"c") + 4 * (letter == c"g") + 8 * (letter == c"t")


cdef vcf_text find_frequencies(vcf_text info) noexcept:
    """Those of the ALT alleles. dbSNP's lists begin with the reference's."""
    cdef const char *end = info.start + info.size
    cdef const char *at = info.start
    cdef const char *key
    cdef vcf_text rest, entry
    # Each key that is wanted has an F, as few others do.
    while (at := <const char *>memchr(at, c"F", end - at)) != NULL:
        key = at
        while key > info.start and (key - 1)[0] != c";":
            key -= 1
        rest = vcf_text(key, end - key)
        entry = vcf_cut(&rest, c";")
        if strncmp(key, "AF=", 3) == 0:
            vcf_cut(&entry, c"=")
            return entry
        if strncmp(key, "CAF=", 4) == 0 or strncmp(key, "FREQ=1000Genomes", 16) == 0:
            vcf_cut(&entry, c",")
            return entry
        at = rest.start
    return vcf_text(end, 0)


cdef void choose_alternative(Site *site, const vcf_record *record) noexcept:
    """The commonest ALT that is one base, or the first where none has a frequency."""
    cdef vcf_text alleles = record.fields[VCF_ALT], number
    cdef vcf_text numbers = find_frequencies(record.fields[VCF_INFO])
    cdef char *stop
    cdef double frequency
    cdef uint8_t base
    site.alternative, site.frequency = 0, NAN
    while alleles.size:
        base, number = base_code(vcf_cut(&alleles, c",")), vcf_cut(&numbers, c",")
        frequency = strtod(number.start, &stop) if number.size else NAN
        if not 0 <= frequency <= 1 or stop == number.start:
            frequency = NAN
        if base and (
            not site.alternative
            or frequency > site.frequency
            or (isnan(site.frequency) and not isnan(frequency))
        ):
            site.alternative, site.frequency = base, frequency


cdef class SnpFinder(ContigFinder):
    cdef double rarest

    def __init__(self, contigs, double rarest):
        super().__init__(contigs)
        self.rarest = rarest

    def snps(self, Records batch):
        cdef bytearray found = bytearray()
        cdef const vcf_record *record = &batch.record
        cdef int64_t contig
        cdef Site site
        while batch.next():
            contig, site.reference = self.find(batch), base_code(record.fields[VCF_REF])
            if contig >= 0 and site.reference and vcf_passes(record):
                choose_alternative(&site, record)
                if site.alternative and 0 <= record.start < INT32_MAX and (
                    not self.rarest or self.rarest <= site.frequency <= 1 - self.rarest
                ):
                    site.place = locus_of(contig, record.start)
                    found += (<char *>&site)[:sizeof(site)]
        self.count()
        return np.frombuffer(found, SITE)
