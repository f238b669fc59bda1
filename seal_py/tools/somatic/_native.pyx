# distutils: sources = seal_py/tools/somatic/native/*.c seal_py/calling/native/*.c
"""Binds native/somatic.h, which says how candidates are found, and native/circle.h."""

from libc.stdint cimport int32_t, int64_t, uint8_t

cimport seal_py.calling._engine as engine
from seal_py.core.buffers cimport address

import numpy as np

from seal_py.core.batch import Column


cdef extern from "formats/bam_record.h" nogil:
    ctypedef struct bam_record
    const uint8_t *bam_find_tag(const bam_record *, const char *)


def is_duplex_consensus(bytes record):
    return bam_find_tag(<const bam_record *><const char *>record, "bD") != NULL


cdef extern from "tools/somatic/native/somatic.h" nogil:
    ctypedef struct resource:
        const void *entries
        const void *ranges

    ctypedef struct somatic_options:
        resource population, panel
        bint has_normal, is_mitochondrion
        int64_t lead, circumference

    ctypedef struct allele_row:
        pass

    ctypedef struct snp_row:
        pass

    ctypedef struct any_list:
        const void *items
        int count

    ctypedef struct findings:
        engine.vcf_lines lines
        any_list alleles, snps, orientations
        int64_t callable_bases
        int least_fitting

    ctypedef struct sample_batch:
        const uint8_t *records
        const int64_t *offsets
        int64_t count, used

    ctypedef struct somatic

    somatic *somatic_new(const engine.call_settings *, const somatic_options *)
    void somatic_free(somatic *)
    int somatic_add(somatic *, sample_batch *batches, int32_t *failed)
    engine.stream *somatic_stream(somatic *)
    findings *somatic_findings(somatic *)


cdef extern from "tools/somatic/native/circle.h" nogil:
    ctypedef struct circle:
        const uint8_t *bases
        int64_t contig, length, lead

    int64_t unroll_records(
        const circle *, const uint8_t *records, const int64_t *offsets, int64_t count,
        uint8_t *unrolled, int64_t *unrolled_offsets
    )


def _fields(kind, names):
    return [(name, kind) for name in names.split()]


ALLELE_ROW = np.dtype([
    *_fields("i8", "locus haplotype"),
    *_fields("i4", """
        is_own filter_offset number indel_length replaced depth reference_reads reads normal_depth
        normal_reads forward reverse all_forward all_reverse base_quality reference_base_quality
        mapq reference_mapq from_end fragment_gap region_events haplotype_events repeat_bases slips
        in_panel f1r2 f2r1 reference_fragments
    """),
    ("changes", "i4", 4),
    *_fields("f4", "odds normal_odds artifact_odds frequency share"),
    ("is_substitution", "i4"),
])
SNP_ROW = np.dtype([("locus", "i8"), ("frequency", "f4"), ("base", "i4"), ("counts", "i4", (2, 3))])
ORIENTATION_ROW = np.dtype(_fields("i8", "key count"))
assert (ALLELE_ROW.itemsize, SNP_ROW.itemsize) == (sizeof(allele_row), sizeof(snp_row))


cdef resource resource_of(table) except *:
    return resource(address(table[0]), address(table[1])) if table else resource(NULL, NULL)


cdef taken(const void *items, int *count, kind):
    rows = np.frombuffer((<const char *>items)[:<size_t>count[0] * kind.itemsize], kind)
    count[0] = 0
    return rows


cdef class Caller:
    cdef somatic *state
    cdef findings *found
    cdef tuple kept_alive
    cdef readonly int32_t failed_sample

    def __cinit__(self, settings, own, has_normal, population=None, panel=None, circle=None):
        cdef engine.call_settings given = engine.settings_of(settings, own)
        cdef somatic_options options
        options.population, options.panel = resource_of(population), resource_of(panel)
        options.has_normal, options.is_mitochondrion = has_normal, circle is not None
        options.lead, options.circumference = (circle.lead, circle.length) if circle else (0, 0)
        self.kept_alive = settings, population, panel
        self.state = somatic_new(&given, &options)
        if not self.state:
            raise MemoryError
        self.found = somatic_findings(self.state)

    def __dealloc__(self):
        somatic_free(self.state)

    def add(self, tumour, normal):
        cdef sample_batch batches[2]
        cdef int status
        for sample, records in enumerate([tumour, normal]):
            batches[sample] = sample_batch(
                <const uint8_t *>address(records.data), <const int64_t *>address(records.offsets),
                len(records), 0
            )
        with nogil:
            status = somatic_add(self.state, batches, &self.failed_sample)
        return engine.checked(status), (batches[0].used, batches[1].used)

    def finish(self):
        cdef int status
        with nogil:
            status = engine.stream_finish(somatic_stream(self.state))
        return engine.checked(status)

    @property
    def contig(self):
        return engine.stream_contig(somatic_stream(self.state))

    @property
    def callable_bases(self):
        return self.found.callable_bases

    @property
    def least_fitting(self):
        return self.found.least_fitting

    @property
    def held_bytes(self):
        cdef findings *found = self.found
        return (
            found.lines.text_size + found.alleles.count * sizeof(allele_row)
            + found.snps.count * sizeof(snp_row) + found.orientations.count * 2 * sizeof(int64_t)
        )

    def take(self):
        cdef findings *found = self.found
        text, _ = engine.take_lines(&found.lines, 0) or (b"", None)
        return (
            text,
            taken(found.alleles.items, &found.alleles.count, ALLELE_ROW),
            taken(found.snps.items, &found.snps.count, SNP_ROW),
            taken(found.orientations.items, &found.orientations.count, ORIENTATION_ROW),
        )


def unroll(records, const uint8_t[::1] bases, int64_t contig, int64_t lead):
    cdef circle given = circle(&bases[0], contig, bases.shape[0] - 2 * lead, lead)
    cdef const uint8_t[::1] data = records.data
    cdef const int64_t[::1] offsets = records.offsets
    cdef int64_t count = len(records)
    text = np.empty(2 * (offsets[count] - offsets[0]), np.uint8)
    ends = np.empty(2 * count + 1, np.int64)
    cdef uint8_t[::1] unrolled = text
    cdef int64_t[::1] limits = ends
    with nogil:
        count = unroll_records(&given, &data[0], &offsets[0], count, &unrolled[0], &limits[0])
    return Column(text, ends).first(count)
