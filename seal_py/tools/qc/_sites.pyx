"""Pick the SNPs, with their frequencies, out of VCF text."""

from libc.math cimport NAN, isnan
from libc.stdint cimport int64_t, uint8_t
from libc.stdlib cimport strtod, strtoll
from libc.string cimport memchr, strncmp

import numpy as np

cdef enum:
    CHROM = 0
    POS = 1
    REF = 3
    ALT = 4
    FILTER = 6
    INFO = 7
    FIELDS = 8
    SHORTEST_LINE = 10

cdef packed struct Site:
    int64_t place
    uint8_t reference, alternative
    float frequency

SITE = np.dtype([("place", "i8"), ("reference", "u1"), ("alternative", "u1"), ("frequency", "f4")])


cdef inline const char *after(const char *text, const char *end, char mark) noexcept:
    """What follows the first `mark`, or else one byte past `end`."""
    cdef const char *found = <const char *>memchr(text, mark, end - text) if text < end else NULL
    return (found if found else end) + 1


cdef inline uint8_t base_code(const char *allele) noexcept:
    """BAM's code if the allele is one base, or else 0."""
    cdef char letter = allele[0] | 0x20
    cdef uint8_t code = (letter == c"a") + 2 * (letter == c"c") + 4 * (letter == c"g")
    code += 8 * (letter == c"t")
    return code if code and (allele[1] == c"," or <uint8_t>allele[1] <= c" ") else 0


cdef const char *find_frequencies(const char *info, const char *end) noexcept:
    """Where those of the ALT alleles start. dbSNP's lists begin with the reference's."""
    while info < end:
        if strncmp(info, "AF=", 3) == 0:
            return info + 3
        if strncmp(info, "CAF=", 4) == 0 or strncmp(info, "FREQ=1000Genomes", 16) == 0:
            return after(info, end, c",")
        info = after(info, end, c";")
    return end


cdef void choose_alternative(Site *site, const char **fields) noexcept:
    """The commonest ALT that is one base, or the first where none has a frequency."""
    cdef const char *end = fields[FIELDS] - 1
    cdef const char *allele = fields[ALT]
    cdef const char *number = find_frequencies(fields[INFO], end)
    cdef char *stop
    cdef double frequency
    site.alternative, site.frequency = 0, NAN
    while allele < fields[ALT + 1]:
        frequency = NAN
        if number < end:
            frequency = strtod(number, &stop)
            if stop == number or not 0 <= frequency <= 1:
                frequency = NAN
            number = after(number, end, c",")
        if base_code(allele) and (
            not site.alternative
            or frequency > site.frequency
            or (isnan(site.frequency) and not isnan(frequency))
        ):
            site.alternative, site.frequency = base_code(allele), frequency
        allele = after(allele, fields[ALT + 1] - 1, c",")


def find_snps(bytes lines, dict contigs, double rarest, strays):
    found = np.empty(len(lines) // SHORTEST_LINE + 1, SITE)
    cdef Site[::1] sites = found
    cdef const char *text = lines
    cdef const char *text_end = text + len(lines)
    cdef const char *fields[FIELDS + 1]
    cdef const char *end
    cdef int64_t count = 0, position, i
    cdef Site site
    while text < text_end:
        fields[0] = text
        text = after(text, text_end, c"\n")
        end = text - 1
        for i in range(FIELDS):
            fields[i + 1] = after(fields[i], end, c"\t")
        if fields[0][0] == c"#" or fields[ALT] >= end:
            continue
        site.reference = base_code(fields[REF])
        if not site.reference or (
            fields[FILTER] < end
            and fields[FILTER][0] != c"."
            and strncmp(fields[FILTER], "PASS", 4) != 0
        ):
            continue
        choose_alternative(&site, fields)
        position = strtoll(fields[POS], NULL, 10)
        if not site.alternative or not 0 < position < 1LL << 31:
            continue
        if rarest and not rarest <= site.frequency <= 1 - rarest:
            continue
        name = fields[CHROM][:fields[POS] - 1 - fields[CHROM]]
        if name not in contigs:
            strays[name] += 1
            continue
        site.place = <int64_t>contigs[name] << 32 | position - 1
        sites[count] = site
        count += 1
    return found[:count].copy()
