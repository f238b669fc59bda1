// htslib's functions, as pointers into pysam's copy. A manylinux wheel may not link to a library of
// another wheel. Include this after htslib's headers, and call find_htslib_functions on import.
// A function that is missing from either list below is an undefined symbol on import.
#pragma once

#include <Python.h>

#define HTSLIB_FUNCTIONS(X) \
    X(bam_destroy1) X(bam_init1) X(bcf_destroy) X(bcf_hdr_destroy) X(bcf_hdr_format) \
    X(bcf_hdr_init) X(bcf_hdr_parse) X(bcf_hdr_read) X(bcf_hdr_set_samples) X(bcf_index_build3) \
    X(bcf_init) X(bcf_read) X(hclose_abruptly) X(hdopen) X(hflush) X(hopen) X(hts_close) \
    X(hts_hopen) X(hts_opt_add) X(hts_opt_apply) X(hts_opt_free) X(hts_set_fai_filename) \
    X(sam_hdr_destroy) X(sam_hdr_read) X(sam_hdr_write) X(sam_read1) X(sam_write1) X(vcf_format) \
    X(vcf_parse)

#define DECLARE_POINTER(name) static __typeof__(name) *found_##name;
HTSLIB_FUNCTIONS(DECLARE_POINTER)

static void *htslib_address(PyObject *address_in, const char *name) {
    PyObject *number = PyObject_CallFunction(address_in, "ss", "pysam.libchtslib", name);
    void *address = number ? PyLong_AsVoidPtr(number) : NULL;
    Py_XDECREF(number);
    return address;
}

// `address_in` is that of core/wheel_symbols.py. Returns -1 if it raises an error.
static int find_htslib_functions(PyObject *address_in) {
#define FIND_POINTER(name) if (!(found_##name = htslib_address(address_in, #name))) return -1;
    HTSLIB_FUNCTIONS(FIND_POINTER)
    return 0;
}

#define bam_destroy1 found_bam_destroy1
#define bam_init1 found_bam_init1
#define bcf_destroy found_bcf_destroy
#define bcf_hdr_destroy found_bcf_hdr_destroy
#define bcf_hdr_format found_bcf_hdr_format
#define bcf_hdr_init found_bcf_hdr_init
#define bcf_hdr_parse found_bcf_hdr_parse
#define bcf_hdr_read found_bcf_hdr_read
#define bcf_hdr_set_samples found_bcf_hdr_set_samples
#define bcf_index_build3 found_bcf_index_build3
#define bcf_init found_bcf_init
#define bcf_read found_bcf_read
#define hclose_abruptly found_hclose_abruptly
#define hdopen found_hdopen
#define hflush found_hflush
#define hopen found_hopen
#define hts_close found_hts_close
#define hts_hopen found_hts_hopen
#define hts_opt_add found_hts_opt_add
#define hts_opt_apply found_hts_opt_apply
#define hts_opt_free found_hts_opt_free
#define hts_set_fai_filename found_hts_set_fai_filename
#define sam_hdr_destroy found_sam_hdr_destroy
#define sam_hdr_read found_sam_hdr_read
#define sam_hdr_write found_sam_hdr_write
#define sam_read1 found_sam_read1
#define sam_write1 found_sam_write1
#define vcf_format found_vcf_format
#define vcf_parse found_vcf_parse
