/* A line of VCF, cut into its columns. Nothing is copied, and only POS and END are parsed.
 *
 * On real gVCFs this takes 25 ns a line, and inflating the line 34. htslib's vcf_parse, which
 * converts every value, takes 430. */
#pragma once
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#if defined(__SSE2__)
#include <emmintrin.h>
#elif defined(__ARM_NEON)
#include <arm_neon.h>
#endif

enum { VCF_CHROM, VCF_POS, VCF_ID, VCF_REF, VCF_ALT, VCF_QUAL, VCF_FILTER, VCF_INFO, VCF_FORMAT,
       VCF_SAMPLES, VCF_FIELDS };
enum {
    VCF_SLACK = 128, /* bytes after a line that must be readable */
    VCF_MAX_DIGITS = 18,
};

typedef struct {
    const char *start;
    int64_t size;
} vcf_text;

typedef struct {
    vcf_text fields[VCF_FIELDS]; /* empty where the line has none */
    int64_t contig, start, end; /* from 0; END, or else REF, says where it ends */
} vcf_record;

/* Takes what comes before the separator off `rest`, and the separator too. */
static inline vcf_text vcf_cut(vcf_text *rest, char separator) {
    const char *found = rest->size > 0 ? memchr(rest->start, separator, rest->size) : NULL;
    vcf_text first = {rest->start, found ? found - rest->start : rest->size};
    int64_t passed = first.size + !!found;
    if (passed) *rest = (vcf_text){rest->start + passed, rest->size - passed};
    return first;
}

static inline bool vcf_is(vcf_text text, const char *word) {
    return text.size == (int64_t)strlen(word) && !memcmp(text.start, word, strlen(word));
}

/* -1 for anything but digits. */
static inline int64_t vcf_number(vcf_text text) {
    if (text.size < 1 || text.size > VCF_MAX_DIGITS) return -1;
    int64_t number = 0;
    for (int i = 0; i < text.size; i++) {
        unsigned digit = (uint8_t)text.start[i] - '0';
        if (digit > 9) return -1;
        number = 10 * number + digit;
    }
    return number;
}

/* The value of a key in INFO. Its start is NULL if there is none. */
static inline vcf_text vcf_info(const vcf_record *record, const char *key) {
    int64_t size = strlen(key);
    for (vcf_text rest = record->fields[VCF_INFO]; rest.size > size;) {
        vcf_text entry = vcf_cut(&rest, ';');
        if (entry.size > size && entry.start[size] == '=' && !memcmp(entry.start, key, size))
            return (vcf_text){entry.start + size + 1, entry.size - size - 1};
    }
    return (vcf_text){NULL, 0};
}

static inline bool vcf_passes(const vcf_record *record) {
    vcf_text filter = record->fields[VCF_FILTER];
    return !filter.size || vcf_is(filter, ".") || vcf_is(filter, "PASS");
}

typedef uint8_t vcf_bytes __attribute__((vector_size(16), aligned(1), may_alias));

/* A bit for each of so many bytes, a multiple of 16, that lies from `low` to `high`. */
static inline uint64_t vcf_find(const char *text, int count, uint8_t low, uint8_t high) {
    uint64_t bits = 0;
    for (int i = 0; i < count; i += 16) {
        vcf_bytes above = *(const vcf_bytes *)(text + i) - low;
        vcf_bytes found = (vcf_bytes)(above <= (uint8_t)(high - low));
#if defined(__SSE2__)
        bits |= (uint64_t)_mm_movemask_epi8((__m128i)found) << i;
#elif defined(__ARM_NEON)
        uint8x16_t set = (uint8x16_t)found & vreinterpretq_u8_u64(vdupq_n_u64(0x8040201008040201));
        bits |= (uint64_t)(vaddv_u8(vget_low_u8(set)) | vaddv_u8(vget_high_u8(set)) << 8) << i;
#else
        for (int j = 0; j < 16; j++) bits |= (uint64_t)(found[j] & 1) << (i + j);
#endif
    }
    return bits;
}

static inline uint64_t vcf_tabs(const char *text) { return vcf_find(text, 64, '\t', '\t'); }

/* Fills in all but the contig. Returns what is wrong with the line, or NULL. */
static inline const char *vcf_split(vcf_text line, vcf_record *record) {
    vcf_text *fields = record->fields;
    int64_t start = 0, window = 0;
    uint64_t tabs = vcf_tabs(line.start);
#pragma GCC unroll 9
    for (int field = 0; field < VCF_SAMPLES; field++) {
        while (!tabs && window + 64 < line.size) tabs = vcf_tabs(line.start + (window += 64));
        int64_t end = tabs ? window + __builtin_ctzll(tabs) : line.size;
        if (end > line.size) end = line.size;
        fields[field] = (vcf_text){line.start + start, end - start};
        start = end + (end < line.size), tabs &= tabs - 1;
    }
    fields[VCF_SAMPLES] = (vcf_text){line.start + start, line.size - start};
    if (!fields[VCF_CHROM].size || !fields[VCF_REF].size || !fields[VCF_ALT].size)
        return "it needs CHROM, POS, ID, REF and ALT, with tabs between them";
    record->start = vcf_number(fields[VCF_POS]) - 1;
    if (record->start < -1) return "POS is not a whole number";
    record->end = vcf_number(vcf_info(record, "END"));
    if (record->end <= record->start) record->end = record->start + fields[VCF_REF].size;
    return NULL;
}
